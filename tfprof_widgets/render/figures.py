"""matplotlib figures of frames."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..model.errors import ProfileError
from ..model.schema import ACCELERATOR
from ..model.units import formatter_for
from .cells import printable, shortened, title_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

BLUE, ORANGE, GREY = "#3b7dd8", "#e8833a", "#9aa4b1"
_LONGEST_LABEL = 48


def literal(name: object) -> str:
    """`name` as a label that matplotlib will not read as mathematics."""
    return printable(shortened(str(name), _LONGEST_LABEL)).replace("$", r"\$")


def new_axes(ax: Axes | None, height: float = 3.5) -> Axes:
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.subplots(figsize=(8, height), layout="constrained")[1]
        ax.spines[["top", "right"]].set_visible(False)
    return ax


def with_units(axis: Any, column: str) -> None:
    show = formatter_for(column)
    axis.set_major_formatter(lambda value, _: show(float(value)))


def ranked_bars(ops: pd.DataFrame, label: str, by: str | None, count: int, ax: Axes | None) -> Axes:
    """The `count` largest sums of column `by` per `label`, split by placement."""
    usable = [name for name in ops.select_dtypes("number") if ops[name].notna().any()]
    by = by or next((name for name in ("self_us", "ticks", "params", "flops") if name in usable), "self_us")
    if by not in usable:
        raise ProfileError(f"This profile has no values for '{by}'. It has: {', '.join(map(str, usable)) or 'none'}.")
    rows = pd.DataFrame(
        {
            "label": ops[label].fillna("(unknown)"),
            "accelerator": ops[by].where(ops["placement"] == ACCELERATOR),
            "host": ops[by].where(ops["placement"] != ACCELERATOR),
        }
    )
    groups = rows.groupby("label")
    sums = (groups.max() if by == "peak_bytes" else groups.sum()).astype(np.float64).fillna(0)
    sums = sums.loc[sums.sum(axis=1).nlargest(count).index]

    ax = new_axes(ax, 1.1 + 0.28 * len(sums))
    places, left = np.arange(len(sums)), np.zeros(len(sums))
    parts = [name for name in ("accelerator", "host") if sums[name].any()] or ["host"]
    for name in parts:
        bars = ax.barh(places, sums[name], left=left, label=name, color=ORANGE if name == ACCELERATOR else BLUE)
        left = left + sums[name].to_numpy()
    ax.bar_label(bars, [formatter_for(by)(value) for value in left.tolist()], padding=3, fontsize="small")
    ax.set_yticks(places, [literal(name) for name in sums.index])
    ax.set_ylim(len(sums) - 0.4, -0.6)
    ax.set_xlim(0, 1.15 * left.max(initial=0) or 1)
    ax.set_xlabel(title_of(by))
    with_units(ax.xaxis, by)
    if len(parts) > 1:
        ax.legend(frameon=False, loc="lower right")
    return ax
