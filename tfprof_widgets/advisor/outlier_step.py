"""Steps that take far longer than the others."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..analysis.study import Study
from ..model.errors import listing
from ..model.units import counted, format_time
from .checker import BuiltInChecker, CannotCheckError, Finding
from .pace import pace_of

LEAST_STEPS = 6
LEAST_SHARE = 0.2
LEAST_EXCESS_US = 50_000  # a busy machine can hold up any thread for less than this


class OutlierStepChecker(BuiltInChecker):
    formats = ("xplane", "chrome-trace", "tfprof")

    def inspect(self, study: Study) -> Iterator[Finding]:
        pace = pace_of(study)
        if len(pace.start) < LEAST_STEPS:
            raise CannotCheckError(f"It needs at least {LEAST_STEPS} steps after warm-up.")
        usual = float(np.median(pace.period))
        slow = pace.outliers & (pace.period - usual >= LEAST_EXCESS_US)
        excess = float((pace.period[slow] - usual).sum())
        if not slow.any() or excess < LEAST_SHARE * pace.period.sum():
            return
        parts = {
            "waiting for input": pace.wait,
            "between steps, where callbacks run": pace.gap,
            "in the step itself": pace.period - pace.wait - pace.gap,
        }
        where = max(parts, key=lambda name: (parts[name][slow] - np.median(parts[name])).sum())
        steps = pace.frame.assign(gap_before_us=pace.gap)[slow]
        first = steps["step"].iloc[int(pace.period[slow].argmax())]
        yield Finding(
            f"{counted(len(steps), 'step')} ({listing(steps['step'], 6)}) took up to "
            f"{format_time(pace.period[slow].max())}, against a usual {format_time(usual)}: "
            f"{excess / pace.period.sum():.0%} of the time, mostly {where}.",
            "Look at that step in the timeline. Usual causes are checkpoints, logging, a stall in reading, "
            "and an unusually large batch. Do such work less often, or in the background.",
            saving_us=excess,
            evidence=steps[["step", "duration_us", "input_wait_us", "gap_before_us"]].dropna(axis="columns", how="all"),
            snippet=f"%tfprof op -step {first} -order_by micros",
        )
