"""The dashboard's tabs: which profiles have each, and how to build it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from ..analysis.study import Study
from .profile_tables import ProfileOpTable, TidyTable

SelectOps = Callable[[Iterable[str]], None]


@dataclass(frozen=True)
class Tab:
    key: str
    title: str
    applies: Callable[[Study], bool]
    build: Callable[[Study, SelectOps], Any]  # the callback shows ops in the op table


TABS = (
    Tab("ops", "Ops", lambda _: True, lambda study, _: ProfileOpTable(study)),
    Tab(
        "kernels",
        "Kernels",
        lambda study: len(study.kernels) > 0,
        lambda study, _: TidyTable(study.kernels, sort_by="total_us"),
    ),
    Tab("steps", "Steps", lambda study: len(study.steps) > 0, lambda study, _: TidyTable(study.steps)),
)
