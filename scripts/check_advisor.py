"""Plant each fault in real runs. It must be the first warning, and its fix and the healthy twin must draw none.

Run: python -m scripts.check_advisor [FAMILY ...]   (about five minutes, on an otherwise idle machine)
"""

from __future__ import annotations

import sys
import time
import warnings
from collections.abc import Callable
from typing import Any

import keras
import numpy as np
import tensorflow as tf

import tfprof_widgets as tw

from . import models

BATCH, STEPS = 128, 24
Run = Callable[[], object]


def fit(family: str, data: Any = None, callbacks: Any = None, **options: Any) -> Run:
    model = models.build(family, **options)
    data = batches(family) if data is None else data
    return lambda: model.fit(data, verbose=0, shuffle=False, callbacks=callbacks)


def batches(family: str, size: int = BATCH, steps: int = STEPS) -> Any:
    return tf.data.Dataset.from_tensor_slices(models.examples(family, size * steps)).batch(size)


def slow_input(family: str, is_fixed: bool) -> Run:
    def read(x: Any) -> Any:
        time.sleep(0.08)
        return x

    def prepare(x: Any, y: Any) -> Any:
        scaled = x / 2 if is_fixed else tf.ensure_shape(tf.numpy_function(read, [x], x.dtype), x.shape)
        return scaled, y

    data = batches(family).map(prepare, num_parallel_calls=tf.data.AUTOTUNE if is_fixed else None)
    return fit(family, data.prefetch(tf.data.AUTOTUNE) if is_fixed else data)


def own_loop(family: str, inputs: list[tuple[Any, Any, Any]], **function_options: Any) -> Run:
    model = models.build(family)

    @tf.function(**function_options)  # type: ignore[untyped-decorator]
    def step(x: Any, y: Any, rate: Any) -> None:
        with tf.GradientTape() as tape:
            loss = model.loss(y, model(x, training=True))
        for weight, gradient in zip(model.trainable_weights, tape.gradient(loss, model.trainable_weights), strict=True):
            weight.assign_sub(rate * gradient)

    return lambda: [step(*each) for each in inputs]


def retracing(family: str, is_fixed: bool) -> Run:
    x, y = map(tf.constant, models.examples(family, BATCH))
    rates = [0.1 / number for number in range(1, 9)]
    return own_loop(family, [(x, y, tf.constant(rate) if is_fixed else rate) for rate in rates])


def recompilation(family: str, is_fixed: bool) -> Run:
    x, y = models.examples(family, BATCH)
    sizes = [BATCH if is_fixed else BATCH - number for number in range(6)]
    signature = [tf.TensorSpec((None, *x.shape[1:])), tf.TensorSpec((None,), tf.int64), tf.TensorSpec(())]
    inputs = [(tf.constant(x[:size]), tf.constant(y[:size]), tf.constant(0.01)) for size in sizes]
    return own_loop(family, inputs, jit_compile=True, input_signature=signature)


def eager(family: str, is_fixed: bool) -> Run:
    return fit(family, batches(family, steps=8), run_eagerly=not is_fixed)


def tiny_steps(family: str, is_fixed: bool) -> Run:
    """A narrow model of the family, on batches of two."""
    shape = {"mlp": (4,), "cnn": (4, 4, 1)}.get(family, (3, 2))
    first = {
        "mlp": lambda x: keras.layers.Dense(4, "relu")(x),
        "cnn": keras.layers.Conv2D(2, 3),
        "rnn": keras.layers.SimpleRNN(2),
        "attention": lambda x: keras.layers.MultiHeadAttention(1, 2)(x, x),
    }[family]
    x = keras.layers.Flatten()(first(inputs := keras.Input(shape)))
    model = keras.Model(inputs, keras.layers.Dense(1)(keras.layers.Dense(4, "relu")(x)))
    model.compile("adam", "mse", steps_per_execution=32 if is_fixed else 1, jit_compile=is_fixed)
    data = np.ones((640, *shape), np.float32), np.ones((640, 1), np.float32)
    return lambda: model.fit(*data, batch_size=2, verbose=0)


def outlier(family: str, is_fixed: bool) -> Run:
    stall = keras.callbacks.LambdaCallback(on_train_batch_begin=lambda batch, logs: time.sleep(batch == STEPS // 2))
    return fit(family, callbacks=None if is_fixed else [stall])


def healthy(family: str) -> Run:
    """With what can look like a fault: validation, two epochs, and a last batch that is smaller."""
    model, (x, y) = models.build(family), models.examples(family, BATCH * STEPS + 5)
    return lambda: model.fit(x, y, BATCH, epochs=2, validation_data=(x[:300], y[:300]), verbose=0)


FAULTS = {
    "InputPipelineChecker": slow_input,
    "RetracingChecker": retracing,
    "RecompilationChecker": recompilation,
    "EagerExecutionChecker": eager,
    "DispatchOverheadChecker": tiny_steps,
    "OutlierStepChecker": outlier,
}


def profile_of(run: Run) -> tw.Profile:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", tw.ProfileWarning)
        with tw.capture() as capture:
            run()
    return capture.profile


def is_as_expected(title: str, run: Run, first: str | None) -> bool:
    found = profile_of(run).advise().warnings
    is_right = (found[0].checker if found else None) == first
    print(f"{'ok    ' if is_right else 'WRONG '} {title}: {found[0].message if found else 'no warning'}", flush=True)
    return is_right


def main() -> None:
    results = []
    for family in sys.argv[1:] or models.FAMILIES:
        results.append(is_as_expected(f"{family}, healthy", healthy(family), None))
        for checker, plant in FAULTS.items():
            results.append(is_as_expected(f"{family}, {plant.__name__}", plant(family, False), checker))
            results.append(is_as_expected(f"{family}, {plant.__name__} fixed", plant(family, True), None))
    print(f"{sum(results)} of {len(results)} as expected")
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
