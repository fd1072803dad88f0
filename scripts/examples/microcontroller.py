"""Write the serial log of notebooks/microcontroller.ipynb. Its ticks are constructed, not measured on a board.

Each layer of a small keyword-spotting network costs its operations times an assumed number of cycles for each.
Run: python scripts/examples/microcontroller.py
"""

import random
from pathlib import Path

LOG = Path(__file__).resolve().parents[2] / "notebooks" / "data" / "keyword_spotting.log"
CYCLES_PER_MS = 64_000
INVOCATIONS = 20
_PLACES = 25 * 5  # of the feature map

# The tag, the operations, and the cycles for each.
_LAYERS = [
    ("QUANTIZE", 49 * 10, 40),
    ("CONV_2D", _PLACES * 10 * 4 * 32, 4.0),
    ("DEPTHWISE_CONV_2D", _PLACES * 9 * 32, 7.0),
    ("CONV_2D", _PLACES * 32 * 32, 2.2),
    ("DEPTHWISE_CONV_2D", _PLACES * 9 * 32, 7.0),
    ("CONV_2D", _PLACES * 9 * 32 * 48, 2.2),  # 3x3, where 1x1 was meant
    ("DEPTHWISE_CONV_2D", _PLACES * 9 * 48, 7.0),
    ("CONV_2D", _PLACES * 48 * 48, 2.2),
    ("AVERAGE_POOL_2D", _PLACES * 48, 9),
    ("RESHAPE", 48, 8),
    ("FULLY_CONNECTED", 48 * 12, 5),
    ("SOFTMAX", 12, 400),
]


def main() -> None:
    chance = random.Random(0)
    clock = 400
    lines = ["*** Booting ***", "[00:00:00.012,000] <inf> app: arena 23,104 of 24,576 bytes"]

    def say(level: str, module: str, text: str) -> None:
        lines.append(
            f"[00:00:{clock // 1000:02}.{clock % 1000:03},{chance.randrange(1000):03}] <{level}> {module}: {text}"
        )

    for _ in range(INVOCATIONS):
        for tag, operations, cycles in _LAYERS:
            is_interrupted = chance.random() < 0.04
            ticks = int(operations * cycles * chance.uniform(1, 1.02)) + 9000 * is_interrupted
            clock += 1
            say("inf", "tflm", f"{tag} took {ticks} ticks ({ticks // CYCLES_PER_MS} ms).")
            if is_interrupted:
                say("wrn", "radio", "connection event missed")
        say("inf", "app", f"heard {chance.choice(['yes', 'no', 'silence'])}, score {chance.uniform(0.6, 1):.2f}")
        clock += 988
    LOG.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
