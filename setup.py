"""The metadata is in pyproject.toml. This puts the prebuilt extension where JupyterLab looks for it."""

from pathlib import Path

from setuptools import setup

BUILT = Path("tfprof_widgets/labextension")
INSTALLED = Path("share/jupyter/labextensions/tfprof-widgets-lab")

setup(
    data_files=[
        ((INSTALLED / folder).as_posix(), [path.as_posix() for path in sorted((BUILT / folder).glob("*.js*"))])
        for folder in (".", "static")
    ]
)
