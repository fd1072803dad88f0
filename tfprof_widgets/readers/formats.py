"""The table of what we read, and how each kind is told from the others by its content."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ..model.errors import ProfileError, unknown_name
from ..model.recording import Reading
from . import text_proto
from .source import Part, Source
from .tfprof import read_tfprof, recognise
from .wire import Outline
from .xspace import looks_like_xspace, read_xspace


@dataclass(frozen=True)
class Kind:
    name: str
    format: str
    matches: Callable[[Source], bool]
    text_fields: tuple[str, ...] = ()  # for a proto: the fields that its text form can start with


def _proto(name: str, format_name: str, has_layout: Callable[[Outline], bool], text_fields: str) -> Kind:
    return Kind(name, format_name, lambda source: has_layout(Outline(source)), tuple(text_fields.split()))


# The first that matches wins, so containers come before what they hold.
KINDS = (
    _proto("SavedModel", "tfprof", recognise.is_saved_model, "saved_model_schema_version meta_graphs"),
    _proto("MetaGraphDef", "tfprof", recognise.is_meta_graph, "meta_info_def graph_def"),
    _proto("GraphDef", "tfprof", recognise.is_graph, "node library versions"),
    _proto("XSpace", "xplane", looks_like_xspace, "planes hostnames"),
    _proto("ProfileProto", "tfprof", recognise.is_profile, "nodes has_trace"),
    _proto(
        "RunMetadata",
        "tfprof",
        recognise.is_run_metadata,
        "step_stats cost_graph partition_graphs function_graphs",
    ),
    _proto("OpLogProto", "tfprof", recognise.is_op_log, "log_entries id_to_string"),
    _proto("StepStats", "tfprof", recognise.is_step_stats, "dev_stats"),
)


@dataclass(frozen=True)
class ReadOptions:
    """The arguments of `load` that a reader may need."""

    ticks_per_second: float | None = None


@dataclass(frozen=True)
class Format:
    read: Callable[[Sequence[Part], ReadOptions], Reading]
    file_per_host: bool = False  # then `read` is given one part at a time


FORMATS = {
    "xplane": Format(lambda parts, _: read_xspace(parts[0].source), file_per_host=True),
    "tfprof": Format(lambda parts, _: read_tfprof(parts)),
}

_FOREIGN = {
    b"\x89PNG": "a PNG image",
    b"\xff\xd8\xff": "a JPEG image",
    b"%PDF": "a PDF document",
    b"PK\x03\x04": "a zip archive; unpack it first",
    b"\x7fELF": "a program",
    b"\x1f\x8b": "gzipped twice; unpack it first",
    b"BZh": "a bzip2 archive; unpack it first",
    b"\xfd7zXZ": "an xz archive; unpack it first",
    b"\x28\xb5\x2f\xfd": "a zstd archive; unpack it first",
    b"version https://git-lfs": "a Git LFS pointer; run `git lfs pull` to get the file",
    b"<!doctype html": "a web page; download the raw file instead",
    b"<html": "a web page; download the raw file instead",
}


def kinds_named(name: str | None) -> tuple[Kind, ...]:
    """The kinds that `format=name` allows: a format's, or one kind by its own name."""
    if name is None:
        return KINDS
    chosen = tuple(kind for kind in KINDS if str(name).lower() in (kind.format, kind.name.lower()))
    if not chosen:
        raise unknown_name("format", name, [*FORMATS, *(kind.name for kind in KINDS)])
    return chosen


def find_kind(source: Source, kinds: Sequence[Kind] = KINDS) -> Kind | None:
    first_field = text_proto.first_field(source)
    by_text = (kind for kind in kinds if first_field in kind.text_fields)
    return next(by_text, None) or next((kind for kind in kinds if kind.matches(source)), None)


def identify(source: Source, kinds: Sequence[Kind] = KINDS) -> Part:
    """`source` with its kind; a text proto is made binary. If only one kind is allowed, it is that."""
    if not source.size and [kind.name for kind in kinds] != ["OpLogProto"]:
        raise ProfileError(
            f"{source.name}: it is empty (0 bytes). TensorFlow leaves an empty file when it is stopped while "
            "writing or when a profile passes 2 GB. Record it again, with fewer steps if need be."
        )
    kind = find_kind(source, kinds) or (kinds[0] if len(kinds) == 1 else None)
    if kind is None:
        raise _unrecognised(source, kinds)
    if kind.text_fields and text_proto.first_field(source):
        with source.explaining(f"a text {kind.name}"):
            source = text_proto.to_binary(source, kind.name)
    return Part(kind.name, kind.format, source)


def _unrecognised(source: Source, kinds: Sequence[Kind]) -> ProfileError:
    start = source.head.lstrip()[:32]
    for magic, what in _FOREIGN.items():
        if start.startswith(magic) or start.lower().startswith(magic):
            return ProfileError(f"{source.name}: not a profile: it is {what}.")
    if source.is_mangled:
        return source.mangled_error()
    return ProfileError(
        f"{source.name}: not a profile, or one that is damaged or cut at its start. Its content is none of: "
        f"{', '.join(kind.name for kind in kinds)}. If it is one of these, name it with format=."
    )
