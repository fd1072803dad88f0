"""TensorBoard's events files, opened into the graphs and steps that they hold."""

from __future__ import annotations

import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import google_crc32c

from ...model.errors import MalformedError, ProfileError, listing
from ...model.units import counted
from ..progress import progress_bar
from ..source import Part, Source
from ..text import decode_name
from ..wire import DELIMITED, Outline, parse

EVENTS_KIND = "Events"
_HEADER = struct.Struct("<QI")  # a record is its length, the length's checksum, its data and the data's checksum
_CHECKSUM_BYTES = 4
_WINDOW = 1 << 20
_RUN_PLUGINS = (b"graph_run_metadata", b"graph_run_metadata_graph")


@dataclass
class _Contents:
    graphs: list[Part] = field(default_factory=list)
    runs: list[Part] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    has_events: bool = False


def _checksum(data: bytes) -> int:
    crc: int = google_crc32c.value(data)
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF


def looks_like_events(source: Source) -> bool:
    head = source.head
    is_framed = len(head) >= _HEADER.size and _HEADER.unpack_from(head)[1] == _checksum(head[:8])
    return is_framed or head.startswith(b"brain.Event:", 23)


def _records(source: Source, notes: list[str]) -> Iterator[bytes]:
    window, base, offset = b"", 0, 0
    damaged = []

    def read(start: int, length: int) -> bytes:
        nonlocal window, base
        if start + length > base + len(window):
            window, base = source.read(start, max(length, _WINDOW)), start
            progress.reach(start)
        return window[start - base : start - base + length]

    with progress_bar(source.short_name, source.size) as progress:
        while offset < source.size:
            header = read(offset, _HEADER.size)
            length, checksum = _HEADER.unpack(header) if len(header) == _HEADER.size else (0, None)
            end = offset + _HEADER.size + length + _CHECKSUM_BYTES
            if checksum is not None and checksum != _checksum(header[:8]):
                notes.append(f"it is damaged from byte {offset:,}, where a length fails its checksum; read up to there")
                break
            if end > source.size:
                notes.append(f"its last record, at byte {offset:,}, is cut short; read those before it")
                break
            body = read(offset + _HEADER.size, length + _CHECKSUM_BYTES)
            data = body[:length]
            if int.from_bytes(body[length:], "little") == _checksum(data):
                yield data
            else:
                damaged.append(f"{offset:,}")
            offset = end
    if damaged:
        notes.append(f"left out {counted(len(damaged), 'damaged record')} (bad checksum) at byte {listing(damaged, 5)}")


def _parts(source: Source, contents: _Contents) -> Iterator[Part]:
    run_tags = set()

    def part(kind: str, title: str, data: bytes, step: int | None = None) -> Part:
        return Part(kind, "tfprof", Source.of_bytes(f"{source.name} ({title})", data), step)

    for record in _records(source, contents.notes):
        try:
            event = parse("Event", record)
        except MalformedError:
            continue  # its checksum holds, so it is whole, and a record of some other kind
        contents.has_events |= bool(event.file_version) or event.HasField("summary")
        if event.graph_def:
            yield part("GraphDef", "graph", event.graph_def)
        if event.meta_graph_def:
            yield part("MetaGraphDef", "meta graph", event.meta_graph_def)
        if (tagged := event.tagged_run_metadata).run_metadata:
            yield part("RunMetadata", decode_name(tagged.tag), tagged.run_metadata, event.step)
        for value in event.summary.value:
            if value.metadata.plugin_data.plugin_name in _RUN_PLUGINS:  # only a tag's first value need say so
                run_tags.add(value.tag)
            if value.tag in run_tags and value.tensor.string_val:
                yield part("RunMetadata", decode_name(value.tag), value.tensor.string_val[0], event.step)


def holds_profile(source: Source) -> bool:
    return next(_parts(source, _Contents()), None) is not None


def open_events(parts: Sequence[Part]) -> tuple[list[Part], list[str]]:
    """`parts` with each events file replaced by what it holds, and the warnings about them."""
    files = [(part.source, _Contents()) for part in parts if part.kind == EVENTS_KIND]
    for source, contents in files:
        for part in _parts(source, contents):
            (contents.runs if part.kind == "RunMetadata" else contents.graphs).append(part)
    others = [part for part in parts if part.kind != EVENTS_KIND]
    notes = [f"{source.name}: {note}." for source, contents in files for note in contents.notes]
    graphs = [part for _, contents in files for part in contents.graphs]
    runs = [part for _, contents in files for part in contents.runs]
    if files and not (graphs or runs or others):
        raise _no_profile(*files[0])
    if graphs and len({part.source.size for part in graphs if part.kind == graphs[-1].kind}) > 1:
        notes.append(f"{files[-1][0].name}: it holds several different graphs; this is the last.")
    # A meta graph is its graph again, with the trainable variables marked.
    graph = graphs[-2:] if [part.kind for part in graphs[-2:]] == ["GraphDef", "MetaGraphDef"] else graphs[-1:]

    timed = [part for part in runs if _is_timed(part)]
    if len({part.step for part in timed}) < len(timed) or any(
        part.kind in ("RunMetadata", "StepStats") for part in others
    ):
        for part in timed:
            part.step = None
    if files and not timed and not others:
        notes.append(
            f"{listing((source.name for source, _ in files), 3)}: it has a graph but no timings. TensorFlow 2 keeps "
            "those under plugins/profile/, so load the log directory; with Session.run, pass a FULL_TRACE "
            "RunMetadata to the writer's add_run_metadata."
        )
    return [*others, *graph, *(timed if timed or graph else runs)], notes


def _is_timed(part: Part) -> bool:
    return any(line.has(2, DELIMITED) for line in Outline(part.source).child(1).children(1))


def _no_profile(source: Source, contents: _Contents) -> ProfileError:
    if not contents.has_events and not contents.notes:
        return ProfileError(f"{source.name}: not a profile: it is a TFRecord file of data, not of TensorBoard events.")
    return ProfileError(
        f"{source.name}: this events file has no graph and no run metadata"
        f"{''.join(f'; {note}' for note in contents.notes)}. TensorFlow 2 keeps a profile under plugins/profile/ "
        "beside it, so load the log directory. To record one, set the TensorBoard callback's profile_batch."
    )
