"""One timeline request on a large trace, against one on a small one. Run: python -m benchmarks.timeline"""

from __future__ import annotations

import statistics
import time
import timeit
from functools import partial

import tfprof_widgets as tw

from .measuring import report
from .xspace_load import recorded_trace


def request_cost(events: int) -> float:
    """The mean over zoom levels from the whole trace to a thousandth, with all events shown."""
    path, count = recorded_trace(events)
    start = time.perf_counter()
    profile = tw.load(path)
    profile.dashboard()
    opened = time.perf_counter()
    widget = tw.Timeline(profile, wrappers=True)
    built, whole = time.perf_counter(), widget._shown["extent"][1]
    requests = [
        partial(widget._on_spans, whole * (1 - share) / 2, whole * (1 + share) / 2, 500, 0, 34)
        for share in (1, 0.1, 0.01, 0.001)
    ]
    costs = [statistics.median(timeit.repeat(request, number=1, repeat=21)) for request in requests]
    listed = ", ".join(f"{1000 * cost:.1f}" for cost in costs)
    print(f"{count:,} events: dashboard in {opened - start:.2f} s, timeline in {built - opened:.2f} s")
    print(f"  requests: {listed} ms")
    return statistics.mean(costs)


def main() -> None:
    tw.load(tw.example_path()).dashboard()  # leaves the imports out
    small, large = request_cost(100_000), request_cost(5_000_000)
    report("a request on the large trace over one on the small", large / small, at_most=3)


if __name__ == "__main__":
    main()
