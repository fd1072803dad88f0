"""The dashboard: a header over one widget per tab, each built when it is first opened."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import ipywidgets
import traitlets

from ..analysis.study import HasStudy, Study, study_of
from ..model.errors import unknown_name
from ..render import static
from ..render.cells import printable
from .base import Json, KernelWidget
from .display import show
from .profile_tables import ProfileOpTable
from .tabs import TABS, Tab

_MOST_WARNINGS = 50


class Header(KernelWidget):
    bundle = "header"

    tab = traitlets.Unicode("ops").tag(shapes_view=True)

    def __init__(self, study: Study, tabs: Iterable[Tab]) -> None:
        self._study = study
        self._tabs = [[tab.key, tab.title] for tab in tabs]
        super().__init__()

    def _warnings(self) -> list[str]:
        warnings = self._study.recording.warnings
        rest = [f"… and {len(warnings) - _MOST_WARNINGS:,} more in .warnings"] if warnings[_MOST_WARNINGS:] else []
        return [*map(printable, warnings[:_MOST_WARNINGS]), *rest]

    def _describe(self) -> Json:
        return {
            "title": printable(self._study.recording.title),
            "facts": self._study.summary,
            "warnings": self._warnings(),
            "tabs": self._tabs,
            "tab": self.tab,
        }

    def _static(self) -> static.Static:
        summary = static.paragraph(" · ".join(self._study.summary), lead=self._study.recording.title)
        return sum((static.paragraph(text, lead="Warning:") for text in self._warnings()), summary)


class Dashboard(ipywidgets.VBox):  # type: ignore[misc]
    """A profile's summary, warnings and views. Displaying a Profile shows one.

    Attributes:
        profile: The profile shown.
        tab: The key of the open tab, one of `tabs`. Observable.
    """

    children: tuple[Any, ...]
    tab = traitlets.Unicode("ops")

    def __init__(self, profile: HasStudy, tab: str = "ops", **traits: Any) -> None:
        self.profile = profile
        self._study = study_of(profile)
        self._tabs = {each.key: each for each in TABS if each.applies(self._study)}
        self._pages: dict[str, Any] = {}
        self._header = Header(self._study, self._tabs.values())
        super().__init__(tab=tab, **traits)
        self._header.observe(lambda change: setattr(self, "tab", change["new"]), "tab")
        self.observe(lambda _: self._show_tab(), "tab")
        self._show_tab()

    @property
    def tabs(self) -> list[str]:
        """The keys of the tabs that this profile has."""
        return list(self._tabs)

    @property
    def table(self) -> ProfileOpTable:
        """The op table, whose `view` and `selected` are frames."""
        table: ProfileOpTable = self.page("ops")
        return table

    def page(self, tab: str) -> Any:
        """The widget of a tab."""
        if tab not in self._tabs:
            raise unknown_name("tab", tab, self._tabs)
        if tab not in self._pages:
            self._pages[tab] = self._tabs[tab].build(self._study, self._select_ops)
        return self._pages[tab]

    @traitlets.validate("tab")
    def _buildable(self, proposal: Any) -> str:
        self.page(proposal["value"])
        return str(proposal["value"])

    def _show_tab(self) -> None:
        shown = self.page(self.tab)
        for page in self._pages.values():
            page.layout.display = None if page is shown else "none"
        # Pages stay in place when hidden, so that each keeps its scroll position.
        self.children = tuple(dict.fromkeys([self._header, *self.children, shown]))
        self._header.tab = self.tab

    def _select_ops(self, names: Iterable[str]) -> None:
        self.table.select_ops(names)
        self.tab = "ops"

    def close(self) -> None:
        """Close the dashboard and all its pages, which lets the profile go."""
        parts = [
            getattr(self, "_header", None),
            *getattr(self, "_pages", {}).values(),
            self._trait_values.get("layout"),
        ]
        for part in filter(None, parts):
            part.close()
        super().close()

    def __repr__(self) -> str:
        return f"Dashboard({self.profile!r})"

    def _ipython_display_(self) -> None:
        show(self, self._header._static() + self.page(self.tab)._static())
