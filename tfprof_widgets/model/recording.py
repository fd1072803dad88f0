"""Everything known about one profiled run."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

import pandas as pd

from .graph import Graph, NodeRuns
from .tensors import TensorStore
from .trace import Trace


@dataclass
class Reading:
    """What a reader makes of its files."""

    traces: list[Trace] = field(default_factory=list)
    graph: Graph | None = None
    node_runs: NodeRuns | None = None
    warnings: list[str] = field(default_factory=list)


@dataclass
class Host:
    """One host's reduced tables, and the way to its spans."""

    name: str
    ops: pd.DataFrame
    kernels: pd.DataFrame
    steps: pd.DataFrame
    trace: Callable[[], Trace]


@dataclass
class Recording:
    format: str
    title: str  # the sources, as the user would name them
    hosts: list[Host]
    graph: Graph | None = None
    node_runs: NodeRuns | None = None
    warnings: list[str] = field(default_factory=list)
    tensors: TensorStore | None = None
    runs: tuple[str, ...] = ()  # of the log directory, newest first
    run: str | None = None
    inputs: tuple[str, ...] = ()  # the addresses of the files read, which no output may replace
