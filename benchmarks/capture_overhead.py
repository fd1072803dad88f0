"""A cell under tw.capture(), against the same under tf.profiler. Run: python -m benchmarks.capture_overhead"""

from __future__ import annotations

import statistics
import tempfile
import time
from typing import Any

import tensorflow as tf

import tfprof_widgets as tw
from scripts import models

from .measuring import report

ROUNDS, STEPS = 11, 100


def timed_fit(model: Any, data: Any) -> float:
    start = time.perf_counter()
    model.fit(data, verbose=0, shuffle=False)
    return time.perf_counter() - start


def main() -> None:
    # Small batches make many quick calls, which is where watching the calls costs most.
    for family, batch in (("mlp", 8), ("cnn", 32)):
        model = models.build(family)
        data = tf.data.Dataset.from_tensor_slices(models.examples(family, batch * STEPS)).batch(batch)
        timed_fit(model, data)
        bare, ours, waits = [], [], []
        for _ in range(ROUNDS):
            with tempfile.TemporaryDirectory() as folder, tf.profiler.experimental.Profile(folder):
                bare.append(timed_fit(model, data))
            with tw.capture() as run:
                ours.append(timed_fit(model, data))
                ended = time.perf_counter()
            run.profile.dashboard().close()
            waits.append(time.perf_counter() - ended)
        bare_s, ours_s, wait_s = map(statistics.median, (bare, ours, waits))
        print(
            f"{family}, {STEPS} steps: bare {bare_s:.3f} s, ours {ours_s:.3f} s, then {wait_s:.2f} s to the dashboard"
        )
        report("our cell over the bare one", ours_s / bare_s, at_most=1.1)


if __name__ == "__main__":
    main()
