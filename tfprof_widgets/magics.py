"""`%tfprof`."""

from __future__ import annotations

from typing import Any


def register(shell: Any) -> None:
    from IPython.display import display

    from .api.loading import load

    shell.register_magic_function(lambda line: display(load(line)), magic_name="tfprof")
