"""Which steps of a run are written to a file."""

from __future__ import annotations

import os
from importlib import import_module
from typing import NamedTuple, Protocol

from ...base.checks import Floats
from ...core.stepper import Dynamics


class Frame(NamedTuple):
    step: int
    time: float
    dt: float
    positions: Floats
    box: Floats | None

    @classmethod
    def of(cls, dynamics: Dynamics) -> Frame:
        state = dynamics.state
        return cls(dynamics.step, dynamics.time, state.integrator.dt, state.array("positions"), state.box)


class Sink(Protocol):
    paths: list[str]
    frames: int
    last_step: int
    closed: bool

    def append(self, frame: Frame) -> None:
        """Add the whole frame, or else close and raise OSError."""

    def close(self) -> None: ...


class Recorder:
    """What `sim.record` returns. Its file is complete at all times, whether it is closed or not."""

    def __init__(self, sink: Sink, every: int) -> None:
        self._sink, self._every = sink, every
        self._first_step = sink.last_step  # frames are due a multiple of `every` steps from it
        self._written: int | None = sink.last_step

    def __repr__(self) -> str:
        doing = "closed" if self.closed else f"one every {self._every} steps"
        earlier = f"; earlier frames are in {', '.join(map(repr, self.paths[:-1]))}" * (len(self.paths) > 1)
        return f"<Recorder of {self.path!r}: {self.frames} frame{'s' * (self.frames != 1)}, {doing}{earlier}>"

    def __enter__(self) -> Recorder:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    @property
    def path(self) -> str:
        """The file that has the newest frame."""
        return self._sink.paths[-1]

    @property
    def paths(self) -> tuple[str, ...]:
        """All of its files, oldest first. A DCD goes on in a new one when its times stop being even."""
        return tuple(self._sink.paths)

    @property
    def frames(self) -> int:
        """How many the file at `path` holds."""
        return self._sink.frames

    @property
    def closed(self) -> bool:
        return self._sink.closed

    def close(self) -> None:
        """Write no more frames."""
        self._sink.close()

    def _steps_to_next(self, step: int) -> int:
        return self._every - (step - self._first_step) % self._every

    def _follow(self, dynamics: Dynamics) -> None:
        if self._written is not None and dynamics.step < self._written:
            self._written = None  # after a rewind, that step may turn out differently
        if dynamics.step != self._written and (dynamics.step - self._first_step) % self._every == 0:
            self._written = dynamics.step
            self._sink.append(Frame.of(dynamics))


def start(
    dynamics: Dynamics, recorders: list[Recorder], path: str | os.PathLike[str], every: int, append: bool
) -> Recorder:
    files = import_module("mdwidget.io.trajectory.file")
    file = files.TrajectoryFile(path, dynamics.state.system, Frame.of(dynamics), every, append)
    recorders.append(Recorder(file, every))
    return recorders[-1]


def advance(dynamics: Dynamics, most: int, recorders: list[Recorder]) -> int:
    """Take one chunk, which ends at the next frame: so a frame is written only once it has proved sound."""
    recorders[:] = [recorder for recorder in recorders if not recorder.closed]
    _write(dynamics, recorders)  # a reset or a rewind may have landed on a frame
    steps = dynamics.advance(min([most, *(each._steps_to_next(dynamics.step) for each in recorders)]))
    _write(dynamics, recorders)
    return steps


def _write(dynamics: Dynamics, recorders: list[Recorder]) -> None:
    failures = []
    for recorder in recorders:
        try:
            recorder._follow(dynamics)
        except OSError as error:  # the other files still get their frame
            failures.append(error)
    if failures:
        for other in failures[1:]:
            failures[0].add_note(str(other))
        raise failures[0]
