"""The Profile: a recording's tables, and the way to every view of them."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

import pandas as pd

from ..analysis.study import Study
from ..model.recording import Recording
from ..model.schema import detached

if TYPE_CHECKING:
    from ..widgets.dashboard import Dashboard
    from .plots import Plots


class Profile:
    """One profiled run, as returned by :func:`load`. In a notebook it displays as the dashboard.

    Every frame is the caller's own: changing it leaves the profile intact. Unknown values are NA.
    """

    __module__ = "tfprof_widgets"

    def __init__(self, recording: Recording) -> None:
        self._study = Study(recording)

    @property
    def format(self) -> str:
        """The format that was read, such as ``"xplane"`` or ``"tfprof"``."""
        return self._study.recording.format

    @property
    def warnings(self) -> list[str]:
        """What was skipped, cut short or guessed."""
        return list(self._study.recording.warnings)

    @property
    def ops(self) -> pd.DataFrame:
        """A row per host, device and op name, by falling self time."""
        return detached(self._study.ops)

    @property
    def kernels(self) -> pd.DataFrame:
        """A row per device, kernel and op, by falling time. `name` is NA where no op claims the kernel."""
        return detached(self._study.kernels)

    @property
    def events(self) -> pd.DataFrame:
        """A row per execution of an op; on a GPU, per kernel. Built on first use."""
        return detached(self._study.events)

    @property
    def steps(self) -> pd.DataFrame:
        """A row per step."""
        return detached(self._study.steps)

    @cached_property
    def plot(self) -> Plots:
        """matplotlib figures, such as ``profile.plot.top_ops()``."""
        from .plots import Plots

        return Plots(self._study)

    def dashboard(self) -> Dashboard:
        """A new dashboard widget, to keep in a variable or put in a box."""
        from ..widgets.dashboard import Dashboard

        return Dashboard(self)

    def __repr__(self) -> str:
        return f"<Profile {self._study.recording.title}: {' · '.join(self._study.summary)}>"

    def _ipython_display_(self) -> None:
        from ..widgets.display import show_for_this_cell

        show_for_this_cell(self.dashboard())
