"""A recording with the results computed from it so far. Profile, widgets and advisor share one."""

from __future__ import annotations

from functools import cached_property
from typing import Protocol

import numpy as np
import pandas as pd

from ..model.arrays import Floats
from ..model.errors import ProfileError
from ..model.graph import TRAINABLE
from ..model.recording import Recording
from ..model.schema import ACCELERATOR, HOST
from ..model.units import counted, format_time
from . import recording_tables, tables


class Study:
    """Its frames are shared: never change one."""

    def __init__(self, recording: Recording) -> None:
        self.recording = recording

    @cached_property
    def ops(self) -> pd.DataFrame:
        return recording_tables.ops(self.recording)

    @cached_property
    def kernels(self) -> pd.DataFrame:
        return recording_tables.kernels(self.recording)

    @cached_property
    def events(self) -> pd.DataFrame:
        return recording_tables.events(self.recording)

    @cached_property
    def steps(self) -> pd.DataFrame:
        return recording_tables.steps(self.recording)

    def ops_in_step(self, step: int) -> pd.DataFrame:
        return recording_tables.ops(self.recording, step)

    def op_durations(self, host: str, device: str, name: str, step: int | None = None) -> Floats:
        own = [each for each in self.recording.hosts if each.name == host]
        return tables.op_durations(own[0].trace(), name, device, step) if own else np.zeros(0)

    @cached_property
    def summary(self) -> list[str]:
        """The profile in a few short facts."""
        recording, ops, steps = self.recording, self.ops, self.steps
        facts = [recording.format, counted(ops["name"].nunique(), "op")]
        if len(recording.hosts) > 1:
            facts.append(counted(len(recording.hosts), "host"))
        if len(steps):
            steady = steps.loc[~steps["warmup"], "duration_us"].dropna()
            typical = f" of {format_time(steady.median())}" if len(steady) else ""
            facts.append(counted(len(steps), "step") + typical)
        timed = ops.dropna(subset="self_us")
        for placement in (ACCELERATOR, HOST):
            own = timed.loc[timed["placement"] == placement, "self_us"]
            if len(own):
                facts.append(f"{format_time(own.sum())} in {placement} ops")
        if timed.empty:
            facts.append("no timings")
        nodes = recording.graph.nodes if recording.graph else []
        if trainable := sum(node.params or 0 for node in nodes if TRAINABLE in node.types):
            facts.append(counted(trainable, "trainable parameter"))
        elif ops["params"].sum():
            facts.append(counted(int(ops["params"].sum()), "parameter"))
        return facts


class HasStudy(Protocol):
    """A Profile, for the layers that cannot import it."""

    _study: Study


def study_of(profile: HasStudy) -> Study:
    if not isinstance(getattr(profile, "_study", None), Study):
        raise ProfileError(f"Expected a Profile, not a {type(profile).__name__}. Get one from load().")
    return profile._study
