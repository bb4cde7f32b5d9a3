"""Which steps of a run are written to a file."""

from __future__ import annotations

import os

from ...core.stepper import Stepper
from .file import TrajectoryFile
from .format import Frame


class Recorder:
    """A recording of a simulation to a trajectory file, as `sim.record` returns it.

    The file is complete at all times, whether it is closed or not. A `with` block closes it.
    """

    def __init__(self, file: TrajectoryFile, every: int) -> None:
        self._file, self._every = file, every
        self._first_step = file.last_step  # frames are due a multiple of `every` steps from it
        self._written: int | None = file.last_step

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
        return self._file.paths[-1]

    @property
    def paths(self) -> tuple[str, ...]:
        """All of its files, oldest first. A DCD goes on in a new one when its times stop being even."""
        return tuple(self._file.paths)

    @property
    def frames(self) -> int:
        """The number of frames in the file at `path`."""
        return self._file.frames

    @property
    def closed(self) -> bool:
        """Whether it has stopped writing."""
        return self._file.closed

    def close(self) -> None:
        """Write no more frames."""
        self._file.close()

    def _steps_to_next(self, step: int) -> int:
        return self._every - (step - self._first_step) % self._every

    def _write_if_due(self, stepper: Stepper) -> None:
        if self._written is not None and stepper.step < self._written:
            self._written = None  # after a rewind, that step may turn out differently
        if stepper.step != self._written and (stepper.step - self._first_step) % self._every == 0:
            self._written = stepper.step
            self._file.append(_frame(stepper))


def start(
    stepper: Stepper, recorders: list[Recorder], path: str | os.PathLike[str], every: int, append: bool
) -> Recorder:
    file = TrajectoryFile(path, stepper.context.system, _frame(stepper), every, append)
    recorders.append(Recorder(file, every))
    return recorders[-1]


def advance(stepper: Stepper, most: int, recorders: list[Recorder]) -> int:
    """Take steps up to the next frame, which is written only once it has passed the stability check."""
    recorders[:] = [recorder for recorder in recorders if not recorder.closed]
    _write(stepper, recorders)  # a reset or a rewind may have landed on a frame
    steps = stepper.advance(min([most, *(each._steps_to_next(stepper.step) for each in recorders)]))
    _write(stepper, recorders)
    return steps


def _write(stepper: Stepper, recorders: list[Recorder]) -> None:
    failures = []
    for recorder in recorders:
        try:
            recorder._write_if_due(stepper)
        except OSError as error:  # the other files still get their frame
            failures.append(error)
    if failures:
        for other in failures[1:]:
            failures[0].add_note(str(other))
        raise failures[0]


def _frame(stepper: Stepper) -> Frame:
    context = stepper.context
    return Frame(stepper.step, stepper.time, context.integrator.dt, context.array("positions"), context.box)
