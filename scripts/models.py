"""Small Keras models of several families, for the scripts that record real runs."""

from __future__ import annotations

from typing import Any

import keras
import numpy as np
from keras import layers

FAMILIES = {"mlp": (256,), "cnn": (24, 24, 3), "rnn": (12, 32), "attention": (32, 32)}
CLASSES = 10


class Repeated(layers.Layer):  # type: ignore[misc]
    """Does the same work once or several times, with the same output shape."""

    def __init__(self, times: int, width: int, **keywords: Any) -> None:
        super().__init__(**keywords)
        self.parts = [layers.Dense(width, "relu") for _ in range(2 * times)]

    def call(self, x: Any) -> Any:
        for part in self.parts:
            x = part(x)
        return x


def build(family: str, repeats: int = 0, **compile_options: Any) -> Any:
    """Layers keep Keras's own numbered names. With `repeats`, a layer called `planted` does that much work."""
    x = inputs = keras.Input((None, 32) if family == "attention" else FAMILIES[family])
    if family == "mlp":
        x = layers.Dense(512, "relu")(layers.Dense(512, "relu")(x))
    elif family == "cnn":
        x = layers.Conv2D(32, 3, activation="relu")(x)
        x = layers.Flatten()(layers.Conv2D(32, 3, activation="relu")(layers.MaxPooling2D()(x)))
    elif family == "rnn":
        x = layers.LSTM(128)(x)
    else:
        x = layers.LayerNormalization()(x + layers.MultiHeadAttention(4, 16)(x, x))
        x = layers.GlobalAveragePooling1D()(layers.Dense(128, "relu")(x))
    if repeats:
        x = Repeated(repeats, 512, name="planted")(layers.Dense(512)(x))
    model = keras.Model(inputs, layers.Dense(CLASSES)(x))
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile("adam", loss, **{"jit_compile": False, **compile_options})
    return model


def examples(family: str, count: int) -> tuple[Any, Any]:
    random = np.random.default_rng(0)
    return random.random((count, *FAMILIES[family]), np.float32), random.integers(CLASSES, size=count)
