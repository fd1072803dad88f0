"""Runs each contender in a fresh process, and reports ratios against a target."""

from __future__ import annotations

import json
import os
import statistics
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
DATA = ROOT / "benchmarks" / "data"

# Writing 5 to clear_refs resets the peak, so that imports are left out of memory as they are of time.
_HARNESS = """
import json, time
def _kilobytes(field):
    return int(next(line for line in open("/proc/self/status") if line.startswith(field)).split()[1])
{setup}
open("/proc/self/clear_refs", "w").write("5")
_before, _cpu, _wall = _kilobytes("VmRSS"), time.process_time(), time.perf_counter()
{work}
_cpu, _wall = time.process_time() - _cpu, time.perf_counter() - _wall
print("\\n" + json.dumps([_cpu, _wall, (_kilobytes("VmHWM") - _before) * 1024]), flush=True)
"""


@dataclass(frozen=True)
class Cost:
    cpu_s: float
    wall_s: float
    added_bytes: float

    def __str__(self) -> str:
        return f"{self.cpu_s:.2f} s CPU, {self.wall_s:.2f} s wall, +{self.added_bytes / 1e6:.0f} MB"


def run_python(code: str) -> str:
    environment = {**os.environ, "PYTHONPATH": str(ROOT), "TF_CPP_MIN_LOG_LEVEL": "3"}
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, env=environment, check=False)
    if done.returncode:
        sys.exit(done.stderr[-3000:])
    return done.stdout


def measure(setup: str, work: str, repeats: int = 3) -> Cost:
    """The median cost of `work`, after `setup`. Needs Linux."""
    code = _HARNESS.format(setup=setup, work=work)
    runs = [json.loads(run_python(code).splitlines()[-1]) for _ in range(repeats)]
    return Cost(*(statistics.median(column) for column in zip(*runs, strict=True)))


def report(what: str, ratio: float, at_least: float | None = None, at_most: float | None = None) -> None:
    is_met = ratio >= at_least if at_least is not None else at_most is not None and ratio <= at_most
    target = f"at least {at_least}x" if at_least is not None else f"at most {at_most}x"
    print(f"  {what}: {ratio:.2f}x ({target}: {'met' if is_met else 'MISSED'})", flush=True)
