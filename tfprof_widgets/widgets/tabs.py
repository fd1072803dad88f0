"""A profile's heading and tabs: which it has, and how to build each."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from ..advisor.advice import Findings, advise
from ..advisor.expensive_operation import ExpensiveOperationChecker
from ..advisor.registry import CHECKERS
from ..advisor.tensor_health import TensorHealthChecker
from ..analysis.study import HasStudy, study_of
from ..analysis.ticks import has_ticks
from ..render.tensor_text import MAX_DISPLAY_LEN
from .advisor_panel import AdvisorPanel
from .flame_graph import FlameGraph
from .graph_view import GraphView
from .layer_table import LayerTable
from .memory_view import MemoryView
from .profile_tables import ProfileOpTable, TidyTable
from .step_view import StepView
from .tabbed import Heading, Page
from .tags import InvocationTable, TagTable
from .tensor_viewer import TensorViewer
from .timeline import Timeline
from .tree_table import TreeTable
from .view_columns import known_metrics

_SLOW = (TensorHealthChecker, ExpensiveOperationChecker)


@dataclass
class Subject:
    profile: HasStudy
    advice: Findings | None = None
    max_display_len: int = MAX_DISPLAY_LEN

    @cached_property
    def findings(self) -> Findings:
        """Those for the heading. The slow checks wait until the advice is opened."""
        return (
            advise(self.profile, [each for each in CHECKERS if each not in _SLOW])
            if self.advice is None
            else self.advice
        )


def heading_of(subject: Subject) -> Heading:
    study = study_of(subject.profile)
    recording, warnings = study.recording, subject.findings.warnings
    lead = warnings[0].message.partition("\n")[0] if warnings else ""
    runs = list(recording.runs)
    return Heading(recording.title, study.summary, recording.warnings, lead, "advice", runs=runs, run=recording.run)


def tabs_of(subject: Subject) -> dict[str, Page]:
    profile, study = subject.profile, study_of(subject.profile)
    recording, nodes = study.recording, study.views.nodes
    metrics = [
        name for name in known_metrics(nodes.known) if name in ("micros", "ticks", "params", "float_ops", "bytes")
    ]
    has_times = study.is_timed and recording.format not in ("tflite-benchmark", "tflm")
    has_scopes = any("/" in name for name in nodes.names) and not has_ticks(study)
    warnings = len(subject.findings.warnings)

    def tree(view: str, shown: list[str]) -> TreeTable:
        options = f"-order_by {shown[0]} -select {','.join(shown[:3])}" if shown else ""
        return TreeTable(profile, f"{view} -max_depth 1000 {options}")

    def panel() -> AdvisorPanel:
        return AdvisorPanel(advise(profile) if subject.advice is None else subject.advice)

    plans = {
        "ops": (True, Page("Ops", lambda: ProfileOpTable(study))),
        "tags": (has_ticks(study), Page("Tags", lambda: TagTable(study))),
        "order": (has_ticks(study), Page("Order", lambda: InvocationTable(study))),
        "advice": (True, Page(f"Advice ({warnings})" if warnings else "Advice", panel)),
        "hosts": (len(recording.hosts) > 1, Page("Hosts", lambda: TidyTable(study.hosts, sort_by="compute_us"))),
        "steps": (len(study.steps) > 0, Page("Steps", lambda: StepView(profile))),
        "layers": (has_scopes and recording.format != "tflite-benchmark", Page("Layers", lambda: LayerTable(profile))),
        "kernels": (len(study.kernels) > 0, Page("Kernels", lambda: TidyTable(study.kernels, sort_by="total_us"))),
        "timeline": (study.has_start_times, Page("Timeline", lambda: Timeline(profile))),
        "memory": (has_times, Page("Memory", lambda: MemoryView(profile))),
        "scope": (has_scopes, Page("Scopes", lambda: tree("scope", metrics))),
        "flame": (bool(metrics), Page("Flame graph", lambda: FlameGraph(profile))),
        "code": (nodes.has_stacks, Page("Code", lambda: tree("code", [each for each in metrics if each != "params"]))),
        "graph": (any(node.inputs for node in nodes.all), Page("Graph", lambda: GraphView(profile))),
        "tensors": (
            recording.tensors is not None,
            Page("Tensors", lambda: TensorViewer(recording.tensors, subject.max_display_len)),
        ),
    }
    return {key: page for key, (applies, page) in plans.items() if applies}
