"""Train a small Keras model until it diverges, and keep its checkpoints for notebooks/find_the_nan.ipynb.

The model predicts a price from eight measurements and a shop. One record has a measurement that was entered
in the wrong unit, and it arrives in the last batch but one of the third epoch.
"""

import shutil
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

FOLDER = Path(__file__).resolve().parents[2] / "notebooks" / "data" / "diverged"
RECORDS, MEASUREMENTS, SHOPS = 1024, 8, 200


def build_model() -> Any:
    measurements, shop = keras.Input((MEASUREMENTS,)), keras.Input((), dtype="int32")
    embedded = keras.layers.Embedding(SHOPS, 16, name="shop")(shop)
    hidden = keras.layers.Dense(32, "relu", name="hidden")(keras.layers.Concatenate()([measurements, embedded]))
    model = keras.Model([measurements, shop], keras.layers.Dense(1, name="price")(hidden))
    model.compile(keras.optimizers.SGD(0.02), "mse", jit_compile=False)
    return model


def main() -> None:
    keras.utils.set_random_seed(0)
    random = np.random.default_rng(0)
    measurements = random.normal(size=(RECORDS, MEASUREMENTS)).astype("float32")
    shops = random.integers(0, SHOPS, RECORDS)
    prices = measurements @ random.normal(size=MEASUREMENTS) + random.normal(size=SHOPS)[shops]

    model = build_model()
    shutil.rmtree(FOLDER, ignore_errors=True)
    checkpoint = tf.train.Checkpoint(model=model)
    for epoch in (1, 2, 3):
        if epoch == 3:
            measurements[-40, 5] = 3e12
        history = model.fit([measurements, shops], prices, batch_size=32, shuffle=False, verbose=0)
        print(f"epoch {epoch}: loss {history.history['loss'][0]:.3g}")
        if epoch > 1:
            checkpoint.write(str(FOLDER / f"epoch-{epoch}"))


if __name__ == "__main__":
    main()
