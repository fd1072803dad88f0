"""`load`: from whatever the user has to a Profile."""

from __future__ import annotations

import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any

from ..analysis.recording_tables import reduce_host
from ..model.errors import ProfileError, ProfileWarning, listing
from ..model.recording import Recording
from ..readers import folders
from ..readers.formats import FORMATS, KINDS, Kind, ReadOptions, identify, kinds_named
from ..readers.source import Location, Part, location_of, open_source
from ..readers.tfprof import GRAPH_KINDS
from .profile import Profile


def load(
    *sources: Any,
    format: str | None = None,  # noqa: A002
    run: str | None = None,
    ticks_per_second: float | None = None,
) -> Profile:
    """Read a profile. Formats are told apart by content, and may be gzipped.

    Args:
        *sources: Paths, folders, fsspec URLs, bytes, open files or TensorFlow's own messages.
            Several make one profile: RunMetadata become steps 0, 1, 2... and XSpaces become hosts.
        format: Read the sources as this format, such as ``"xplane"``, or this message, such as
            ``"GraphDef"``, whatever they look like.
        run: The run to take from a log directory, instead of the newest.
        ticks_per_second: The rate of the timer behind a TFLite Micro log, which turns its ticks into time.

    Raises:
        ProfileError: If a source is missing, empty, damaged or no profile.
    """
    inputs = _Inputs(kinds_named(format), run)
    for given in _flattened(sources):
        inputs.add(given)
    if not inputs.files:
        raise ProfileError("Nothing to load. Give a path, a folder, a URL, bytes, an open file or a message.")
    if run is not None and not inputs.has_runs:
        raise ProfileError(f"run='{run}' picks from a log directory, and {listing(inputs.titles)} has no runs.")
    recording = _read(inputs, ReadOptions(ticks_per_second))
    for text in recording.warnings:
        warnings.warn(text, ProfileWarning, stacklevel=2)
    return Profile(recording)


def _flattened(sources: Iterable[Any]) -> Iterator[Any]:
    for given in sources:
        yield from given if isinstance(given, list | tuple) else (given,)


@dataclass
class _Inputs:
    """The files behind the user's sources, with folders opened."""

    kinds: tuple[Kind, ...]
    run: str | None
    files: list[Any] = field(default_factory=list)
    titles: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    has_runs: bool = False

    def add(self, given: Any) -> None:
        location = location_of(given)
        if location is None or not folders.is_folder(location):
            self.files.append(location or given)
            self.titles.append(location.name if location else type(given).__name__)
            return
        title = location.name
        if runs := folders.find_runs(location):
            run, notes = folders.choose_run(location, runs, self.run)
            title = title if run.folder == location else f"{title}, run {run.name}"
            location, self.has_runs = run.folder, True
            self.warnings += notes
        files, notes = folders.profile_files(location, self.kinds)
        self.files += files
        self.titles.append(title)
        self.warnings += notes

    def kinds_for(self, given: Any, is_empty: bool) -> tuple[Kind, ...]:
        """A message says what it is. So does the name of an empty file, which only an op log may be."""
        name = getattr(getattr(given, "DESCRIPTOR", None), "name", None)
        if is_empty and len(self.files) > 1 and isinstance(given, Location) and "log" in given.name.lower():
            name = "OpLogProto"
        return tuple(kind for kind in KINDS if kind.name == name) or self.kinds


def _read(inputs: _Inputs, options: ReadOptions) -> Recording:
    notes = list(inputs.warnings)
    with ExitStack() as closer:
        parts = []
        for given in inputs.files:
            source = open_source(given, closer)
            parts.append(identify(source, inputs.kinds_for(given, is_empty=not source.size)))
            notes += source.warnings
        name = _format_of(parts)
        own = [part for part in parts if part.format == name]
        groups = [[part] for part in own] if FORMATS[name].file_per_host else [own]
        readings = [FORMATS[name].read(group, options) for group in groups]
        described = readings[0]
        if graph_parts := [part for part in parts if part.format != name]:
            described = FORMATS["tfprof"].read(graph_parts, options)
            described.node_runs = None
            notes += described.warnings
    traces = [trace for reading in readings for trace in reading.traces]
    names = _distinct([trace.host or "host" for trace in traces])
    hosts = [reduce_host(host, trace) for host, trace in zip(names, traces, strict=True)]
    notes += [text for reading in readings for text in reading.warnings]
    return Recording(name, listing(inputs.titles, 3), hosts, described.graph, described.node_runs, notes)


def _format_of(parts: list[Part]) -> str:
    timed = {part.format: part for part in parts if part.kind not in GRAPH_KINDS}
    if len(timed) > 1:
        mixed = " and ".join(f"{part.source.name} ({part.kind})" for part in timed.values())
        raise ProfileError(f"{mixed} are of different formats and cannot make one profile. Load them apart.")
    return next(iter(timed), "tfprof")


def _distinct(names: list[str]) -> list[str]:
    """Later hosts of the same name get a suffix."""
    seen: Counter[str] = Counter()
    distinct = []
    for name in names:
        unique = name
        while seen[unique] or (unique != name and unique in names):
            seen[name] += 1
            unique = f"{name} ({seen[name]})"
        seen[unique] += 1
        distinct.append(unique)
    return distinct
