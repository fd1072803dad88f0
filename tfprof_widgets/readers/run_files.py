"""The files of a run."""

from __future__ import annotations

from .folders import _XSPACE_NAME, Run, _entries


def is_xspace_name(name: str) -> bool:
    return bool(_XSPACE_NAME.search(name))


def host_files(run: Run) -> tuple[int, int]:
    """How many hosts a run has, and the size of its files."""
    entries = _entries(run.folder)
    hosts = sum(is_xspace_name(location.name) for location, _ in entries)
    return max(1, hosts), sum(info.get("size") or 0 for _, info in entries if info["type"] != "directory")
