"""TensorFlow profiles as DataFrames and Jupyter widgets.

Start with :func:`load`, or with ``%load_ext tfprof_widgets`` and ``%tfprof PATH``.
"""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .model.errors import ProfileError, ProfileWarning

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

    from .api.loading import load
    from .api.profile import Profile
    from .widgets.dashboard import Dashboard
    from .widgets.op_table import OpTable

__version__ = "0.1.0"

__all__ = [
    "Dashboard",
    "OpTable",
    "Profile",
    "ProfileError",
    "ProfileWarning",
    "load",
]

# Imported on first use, so that importing the package loads neither pandas nor ipywidgets.
_HOMES = {
    "Dashboard": "widgets.dashboard",
    "OpTable": "widgets.op_table",
    "Profile": "api.profile",
    "load": "api.loading",
}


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
