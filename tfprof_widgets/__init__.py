"""TensorFlow profiles as DataFrames and Jupyter widgets.

Start with :func:`load`, or with ``%load_ext tfprof_widgets`` and ``%tfprof PATH``.
"""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .model.errors import ProfileError, ProfileWarning
from .version import __version__ as __version__

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

    from .advisor.checker import CannotCheckError, Checker, Finding
    from .api.advice import Advice
    from .api.capturing import Capture, capture, keras_callback
    from .api.comparing import Diff, diff
    from .api.example import example_path
    from .api.executor_dump import ExecutorDump, load_executor_dump
    from .api.loading import load, runs
    from .api.profile import Profile
    from .api.tensors import Tensors, format_tensor, load_tensors
    from .widgets.advisor_panel import AdvisorPanel
    from .widgets.dashboard import Dashboard
    from .widgets.diff_view import DiffView
    from .widgets.executor_dump import ExecutorDumpViewer
    from .widgets.flame_graph import FlameGraph
    from .widgets.graph_view import GraphView
    from .widgets.layer_table import LayerTable
    from .widgets.memory_view import MemoryView
    from .widgets.op_table import OpTable
    from .widgets.step_view import StepView
    from .widgets.tensor_viewer import TensorViewer
    from .widgets.timeline import Timeline
    from .widgets.tree_table import TreeTable

__all__ = [
    "Advice",
    "AdvisorPanel",
    "CannotCheckError",
    "Capture",
    "Checker",
    "Dashboard",
    "Diff",
    "DiffView",
    "ExecutorDump",
    "ExecutorDumpViewer",
    "Finding",
    "FlameGraph",
    "GraphView",
    "LayerTable",
    "MemoryView",
    "OpTable",
    "Profile",
    "ProfileError",
    "ProfileWarning",
    "StepView",
    "TensorViewer",
    "Tensors",
    "Timeline",
    "TreeTable",
    "capture",
    "diff",
    "example_path",
    "format_tensor",
    "keras_callback",
    "load",
    "load_executor_dump",
    "load_tensors",
    "runs",
]

# Imported on first use, so that importing the package loads neither pandas nor ipywidgets.
_HOMES = {
    "Advice": "api.advice",
    "AdvisorPanel": "widgets.advisor_panel",
    "CannotCheckError": "advisor.checker",
    "Capture": "api.capturing",
    "Checker": "advisor.checker",
    "Dashboard": "widgets.dashboard",
    "Diff": "api.comparing",
    "DiffView": "widgets.diff_view",
    "ExecutorDump": "api.executor_dump",
    "ExecutorDumpViewer": "widgets.executor_dump",
    "Finding": "advisor.checker",
    "FlameGraph": "widgets.flame_graph",
    "GraphView": "widgets.graph_view",
    "LayerTable": "widgets.layer_table",
    "MemoryView": "widgets.memory_view",
    "OpTable": "widgets.op_table",
    "Profile": "api.profile",
    "StepView": "widgets.step_view",
    "TensorViewer": "widgets.tensor_viewer",
    "Tensors": "api.tensors",
    "Timeline": "widgets.timeline",
    "TreeTable": "widgets.tree_table",
    "capture": "api.capturing",
    "diff": "api.comparing",
    "example_path": "api.example",
    "format_tensor": "api.tensors",
    "keras_callback": "api.capturing",
    "load": "api.loading",
    "load_executor_dump": "api.executor_dump",
    "load_tensors": "api.tensors",
    "runs": "api.loading",
}

# The package `capture` would hide the function once it is imported. That happens only once, so do it now.
import_module(".capture", __name__)
del globals()["capture"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


def load_ipython_extension(shell: InteractiveShell) -> None:
    """Register the magics; IPython calls this for ``%load_ext tfprof_widgets``."""
    from .magics import register

    register(shell)
