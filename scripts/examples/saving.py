"""Saving a capture so that it says nothing about the machine that made it."""

from __future__ import annotations

import gzip
import shutil
import tempfile
from pathlib import Path

from tensorflow.core.profiler import tfprof_log_pb2
from tensorflow.tsl.profiler.protobuf import xplane_pb2

import tfprof_widgets as tw

ROOT = Path(__file__).resolve().parents[2]


def portable_path(path: str) -> str:
    """From the checkout's root, or from site-packages."""
    cut = path.find("site-packages")
    return path[cut:] if cut >= 0 else path.removeprefix(f"{ROOT}/") if path.startswith(str(ROOT)) else Path(path).name


def save_portably(profile: tw.Profile, folder: Path, with_graph: bool = True, compress: bool = True) -> None:
    """Replace `folder` with the capture's files."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch:
        files = {path.name: path.read_bytes() for path in profile.save(scratch).iterdir()}
    space = xplane_pb2.XSpace.FromString(files.pop(next(name for name in files if name.endswith(".xplane.pb"))))
    space.hostnames[:] = ["host"]
    if with_graph and "tfprof_log" in files:
        log = tfprof_log_pb2.OpLogProto.FromString(files["tfprof_log"])
        log.id_to_string.update({key: portable_path(text) for key, text in log.id_to_string.items() if text.startswith("/")})
        files["tfprof_log"] = log.SerializeToString()
    for name, content in {"host.xplane.pb": space.SerializeToString(), **(files if with_graph else {})}.items():
        (folder / (f"{name}.gz" if compress else name)).write_bytes(gzip.compress(content, mtime=0) if compress else content)
