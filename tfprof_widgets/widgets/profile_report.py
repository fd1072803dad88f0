"""What goes into a profile's report."""

from __future__ import annotations

from ..advisor.advice import advise
from ..analysis.study import HasStudy, Study, study_of
from ..model.errors import ProfileError
from ..render.cells import printable, printable_lines
from ..render.source_lines import source_lines
from ..render.tensor_text import stored_tensor_text
from .report import report_html
from .tabs import Subject, heading_of, tabs_of

_NEED_A_KERNEL = ("scope", "code", "graph", "tensors")
_MOST_SOURCE_LINES = 200


def profile_report(profile: HasStudy, include_source: bool = False, include_tensors: bool = False) -> str:
    study = study_of(profile)
    subject = Subject(profile, advise(profile))
    plans = {key: page for key, page in tabs_of(subject).items() if key not in _NEED_A_KERNEL}
    texts = {}
    if include_source:
        texts["Source"] = _source(study) or [("No source", "No node of this profile has a stack whose file is here.")]
    if include_tensors:
        texts["Tensors"] = _tensors(study)
    return report_html(heading_of(subject), plans, texts)


def _source(study: Study) -> list[tuple[str, str]]:
    """The user's lines behind the ops, most expensive first."""
    graph = study.recording.graph
    nodes = (graph.get(name) for name in study.ops["name"]) if graph else ()
    frames = dict.fromkeys(node.source_frame for node in nodes if node)
    sections = []
    for frame in list(filter(None, frames))[:_MOST_SOURCE_LINES]:
        if lines := [
            f"{'>' if number == frame.line else ' '}{number:5}  {text}" for number, text in source_lines(frame)
        ]:
            sections.append((printable(f"{frame.file}:{frame.line}"), "\n".join(lines)))
    return sections


def _tensors(study: Study) -> list[tuple[str, str]]:
    store = study.recording.tensors
    if store is None:
        raise ProfileError("Tensor values need a checkpoint. Give load() checkpoint=, or --checkpoint_path.")
    return [(printable(store[key].label), printable_lines(stored_tensor_text(store, key))) for key in store]
