"""A large ProfileProto, against the C++ tfprof. Run: python -m benchmarks.tfprof_views"""

from __future__ import annotations

from .measuring import DATA, measure, report, run_python

PATH = str(DATA / "profile_20000")
# The real tfprof writes the file, from a constructed graph with shapes, stacks and memory records.
_WRITE = f"""
import random
from tensorflow.core.framework.graph_pb2 import GraphDef
from tensorflow.core.profiler.tfprof_log_pb2 import OpLogProto
from tensorflow.core.protobuf.config_pb2 import RunMetadata
from tensorflow.python.util import _pywrap_tfprof as tfprof
random.seed(0)
names = [f"net/block{{at // 400}}/unit{{at // 20 % 20}}/op{{at % 20}}" for at in range(20_000)]
graph, log = GraphDef(), OpLogProto(id_to_string={{key: f"text{{key}}" for key in range(60)}})
for at, name in enumerate(names):
    node = graph.node.add(name=name, op=f"Op{{at % 40}}", input=[names[at // 2], names[at // 3]] if at else [])
    node.attr["_output_shapes"].list.shape.add(dim=[{{"size": 32}}, {{"size": 64}}])
    frames = [{{"file_id": depth, "function_id": 20 + depth, "lineno": at % (1 + depth)}} for depth in range(12)]
    log.log_entries.add(name=name, float_ops=at, code_def={{"traces": frames}})
tfprof.NewProfiler(graph.SerializeToString(), log.SerializeToString())
for step in range(10):
    run = RunMetadata()
    line = run.step_stats.dev_stats.add(device="/job:localhost/replica:0/task:0/device:CPU:0")
    for at, name in enumerate(names):
        start = 1_700_000_000_000_000 + step * 10**7 + at * 100
        record = line.node_stats.add(node_name=name, all_start_micros=start, op_end_rel_micros=random.randint(1, 99))
        changes = [{{"alloc_micros": start, "alloc_bytes": 8192}}, {{"alloc_micros": start + 9, "alloc_bytes": -8192}}]
        record.memory.add(allocator_name="cpu", total_bytes=8192, peak_bytes=8192, allocation_records=changes)
        record.output.add().tensor_description.allocation_description.requested_bytes = 8192
    tfprof.AddStep(step, b"", run.SerializeToString(), b"")
tfprof.WriteProfile({PATH!r}.encode())
"""
_THEIRS = """
from tensorflow.core.profiler.tfprof_options_pb2 import OptionsProto
from tensorflow.python.util import _pywrap_tfprof as tfprof
def query(view, step=-1):
    every = dict.fromkeys(["account_type_regexes", "start_name_regexes", "show_name_regexes"], [".*"])
    options = OptionsProto(max_depth=100, step=step, order_by="micros", select=["micros"], output="none", **every)
    assert tfprof.Profile(view.encode(), options.SerializeToString())
"""
_OURS = """
import tfprof_widgets as tw; tw.load
def query(view, step=-1):
    assert len(profile.query(f"{view} -max_depth 100 -order_by micros -step {step}")) > 1
"""
_CONTENDERS = {
    "ours": (_OURS, f"profile = tw.load({PATH!r})"),
    "tfprof": (_THEIRS, f"tfprof.ProfilerFromFile({PATH!r}.encode())"),
}


def main() -> None:
    if not (DATA / "profile_20000").exists():
        DATA.mkdir(exist_ok=True)
        run_python(_WRITE)
    ours, theirs = (measure(setup, f"{load}; query('op')") for setup, load in _CONTENDERS.values())
    print(f"File to op view\n  ours: {ours}\n  tfprof: {theirs}")
    report("tfprof's CPU time over ours", theirs.cpu_s / ours.cpu_s, at_least=2)
    report("our memory over tfprof's", ours.added_bytes / theirs.added_bytes, at_most=0.5)
    for view in ("op", "scope", "graph", "code"):
        later = f"query({view!r}); query({view!r}, 3)"
        ours, theirs = (measure(f"{setup}\n{load}; query('op')", later, 1) for setup, load in _CONTENDERS.values())
        print(f"Two later {view} queries: ours {ours.cpu_s:.3f} s, tfprof {theirs.cpu_s:.3f} s")
        report("tfprof's CPU time over ours", theirs.cpu_s / ours.cpu_s, at_least=1)


if __name__ == "__main__":
    main()
