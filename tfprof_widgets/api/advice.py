"""What `Profile.advise` returns."""

from __future__ import annotations

from ..advisor.advice import Findings
from ..analysis.study import HasStudy
from ..render.findings import static_findings


class Advice(Findings):
    """A sequence of `Finding`: warnings first, by the most time that each could save.

    In a notebook it displays as the advisor panel.

    Attributes:
        skipped: For each checker that could not run, the reason.
        passed: The checkers that ran and found nothing.
    """

    __module__ = "tfprof_widgets"

    def __init__(self, profile: HasStudy, findings: Findings) -> None:
        super().__init__(findings, findings.skipped, findings.passed)
        self._profile = profile

    def __repr__(self) -> str:
        return static_findings(self).text

    def _ipython_display_(self) -> None:
        from ..widgets.dashboard import Dashboard
        from ..widgets.display import show_for_this_cell

        show_for_this_cell(Dashboard(self._profile, tab="advice", advice=self))
