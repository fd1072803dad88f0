import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support import run_python


def pytest_collection_modifyitems(items):
    for item in items:
        if "written" in item.fixturenames:
            item.add_marker(pytest.mark.tensorflow)


@pytest.fixture(scope="session")
def written(tmp_path_factory):
    """The files of write_with_tensorflow.py, and what TensorFlow reads from them."""
    folder = tmp_path_factory.mktemp("written")
    run_python(Path(__file__).with_name("write_with_tensorflow.py").read_text(encoding="utf-8"), folder)
    return SimpleNamespace(folder=folder, expected=json.loads((folder / "expected.json").read_text()))
