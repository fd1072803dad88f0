"""Tells tfprof's binary messages apart. Most of them parse as each other, so their layout decides."""

from __future__ import annotations

from ..wire import DELIMITED, VARINT, Outline


def is_graph(outline: Outline) -> bool:
    nodes = outline.children(1)[:3]
    return bool(nodes) and all(node.text(1) and node.text(2).replace(">", "_").isidentifier() for node in nodes)


def is_meta_graph(outline: Outline) -> bool:
    return outline.starts_with(1, 2) and is_graph(outline.child(2))


def is_saved_model(outline: Outline) -> bool:
    return outline.starts_with(1, 2) and not outline.has(1, DELIMITED) and is_meta_graph(outline.child(2))


def is_step_stats(outline: Outline) -> bool:
    lines = outline.children(1)
    if not lines or not all(line.text(1) or line.has(2, DELIMITED) for line in lines):
        return False
    has_records = any(line.child(2).has(1, DELIMITED) and not line.text(2) for line in lines)
    return has_records or all(line.text(1).startswith("/") and not line.text(2) for line in lines)


def is_run_metadata(outline: Outline) -> bool:
    functions = outline.child(4)
    graphs = (outline.child(3), functions.child(1), functions.child(2))
    return outline.starts_with(1, 2, 3, 4) and (is_step_stats(outline.child(1)) or any(map(is_graph, graphs)))


def is_op_log(outline: Outline) -> bool:
    entries = outline.children(1)
    return (
        outline.starts_with(1)
        and bool(entries)
        and all(entry.text(1) and not entry.has(2, DELIMITED) for entry in entries)
        and any(entry.has(2, VARINT) or entry.text(3) or entry.has(4, DELIMITED) for entry in entries)
    )


def is_profile(outline: Outline) -> bool:
    entries = outline.children(1)[:3]
    return bool(entries) and all(not entry.has(1, DELIMITED) and _is_profile_node(entry.child(2)) for entry in entries)


def _is_profile_node(node: Outline) -> bool:
    # A node with many inputs has its op further on than an outline reaches.
    return bool(node.text(1) and (node.text(9) or node.text(5) or len(node.children(2)) > 10))
