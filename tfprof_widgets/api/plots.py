"""`profile.plot`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..analysis.study import Study
from ..render import figures

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Plots:
    """matplotlib figures of a profile. Each draws on `ax`, or on a new figure, and returns the Axes."""

    def __init__(self, study: Study) -> None:
        self._study = study

    def __call__(self, *, ax: Axes | None = None) -> Axes:
        """The same as `top_ops`."""
        return self.top_ops(ax=ax)

    def top_ops(self, n: int = 15, *, by: str | None = None, ax: Axes | None = None) -> Axes:
        """The `n` ops with the most self time, or the most of the `.ops` column `by`."""
        return figures.ranked_bars(self._study.ops, "name", by, n, ax)

    def time_by_type(self, n: int = 15, *, by: str | None = None, ax: Axes | None = None) -> Axes:
        """The `n` op types with the most self time, or the most of the `.ops` column `by`."""
        return figures.ranked_bars(self._study.ops, "op_type", by, n, ax)
