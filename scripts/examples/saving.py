"""Saving a capture so that it says nothing about the machine that made it."""

from __future__ import annotations

import gzip
import shutil
import tempfile
from pathlib import Path
from typing import Any

from tensorflow.compiler.xla.service import hlo_pb2
from tensorflow.core.profiler import tfprof_log_pb2
from tensorflow.tsl.profiler.protobuf import xplane_pb2

import tfprof_widgets as tw

ROOT = Path(__file__).resolve().parents[2]


def portable_path(path: str) -> str:
    """From the checkout's root, or from site-packages."""
    cut = path.find("site-packages")
    return path[cut:] if cut >= 0 else path.removeprefix(f"{ROOT}/") if path.startswith(str(ROOT)) else Path(path).name


def _anonymise(space: Any) -> None:
    """Also drops what only adds size: thread pool markers, and the XLA programs of earlier runs."""
    space.hostnames[:] = ["host"]
    has_xla = any(stat.name == "hlo_op" for plane in space.planes for stat in plane.stat_metadata.values())
    for plane in space.planes:
        if plane.name == "Task Environment" or (plane.name == "/host:metadata" and not has_xla):
            for field in ("stats", "stat_metadata", "event_metadata"):
                plane.ClearField(field)
        for stat in (stat for entry in plane.event_metadata.values() for stat in entry.stats if stat.bytes_value):
            program = hlo_pb2.HloProto(hlo_module=hlo_pb2.HloProto.FromString(stat.bytes_value).hlo_module)
            program.hlo_module.ClearField("stack_frame_index")
            for instruction in (each for body in program.hlo_module.computations for each in body.instructions):
                instruction.metadata.ClearField("source_file")
            stat.bytes_value = program.SerializeToString()
        markers = {key for key, entry in plane.event_metadata.items() if entry.name.startswith("ThreadpoolListener")}
        for line in plane.lines:
            kept = [event for event in line.events if event.metadata_id not in markers]
            line.ClearField("events")
            line.events.extend(kept)


def save_portably(profile: tw.Profile, folder: Path, with_graph: bool = True, compress: bool = True) -> None:
    """Replace `folder` with the capture's files."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch:
        files = {path.name: path.read_bytes() for path in profile.save(scratch).iterdir()}
    space = xplane_pb2.XSpace.FromString(files.pop(next(name for name in files if name.endswith(".xplane.pb"))))
    _anonymise(space)
    if with_graph and "tfprof_log" in files:
        log = tfprof_log_pb2.OpLogProto.FromString(files["tfprof_log"])
        log.id_to_string.update(
            {key: portable_path(text) for key, text in log.id_to_string.items() if text.startswith("/")}
        )
        files["tfprof_log"] = log.SerializeToString()
    for name, content in {"host.xplane.pb": space.SerializeToString(), **(files if with_graph else {})}.items():
        (folder / (f"{name}.gz" if compress else name)).write_bytes(
            gzip.compress(content, mtime=0) if compress else content
        )
