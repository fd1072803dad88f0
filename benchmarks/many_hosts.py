"""Runs of 8 and 64 hosts, and one Dask worker against two. Run: python -m benchmarks.many_hosts"""

from __future__ import annotations

import statistics
import tempfile
import timeit
from pathlib import Path

import tfprof_widgets as tw

from .measuring import measure, report
from .xspace_load import recorded_trace

_CLUSTER = """
import tfprof_widgets as tw; tw.load
from distributed import Client
executor = Client({address!r}).get_executor()
"""


def run_of(folder: Path, hosts: int) -> str:
    """Every host is the same real trace."""
    run = folder / str(hosts)
    run.mkdir()
    for number in range(hosts):
        (run / f"host{number}.xplane.pb").symlink_to(recorded_trace(500_000)[0])
    return str(run)


def main() -> None:
    from distributed import Client, LocalCluster

    settings = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with tempfile.TemporaryDirectory() as folder:
        few, some, many = (run_of(Path(folder), hosts) for hosts in (8, 16, 64))
        walls = []
        for workers in (1, 2):
            with LocalCluster(n_workers=workers, **settings) as cluster, Client(cluster) as client:  # type: ignore[no-untyped-call]
                times = timeit.repeat(lambda: tw.load(some, executor=client.get_executor()).ops, number=1, repeat=6)
                walls.append(statistics.median(times[1:]))
                if workers == 2:
                    setup = _CLUSTER.format(address=cluster.scheduler_address)
                    small, large = (
                        measure(setup, f"ops = (profile := tw.load({run!r}, executor=executor)).ops")
                        for run in (few, many)
                    )
        size = int(tw.load(many).ops.memory_usage(deep=True).sum())
    print(f"8 hosts: {small}\n64 hosts: {large}; .ops holds {size / 1e6:.0f} MB")
    report("wall time of 64 hosts over 8", large.wall_s / small.wall_s, at_most=10)
    report(
        "memory of 64 hosts over 1.5 times that of 8 plus .ops",
        large.added_bytes / (1.5 * small.added_bytes + size),
        at_most=1,
    )
    print(f"16 hosts: one worker {walls[0]:.2f} s, two {walls[1]:.2f} s")
    report("one worker over two", walls[0] / walls[1], at_least=1.3)


if __name__ == "__main__":
    main()
