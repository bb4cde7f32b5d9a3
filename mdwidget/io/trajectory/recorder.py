"""Which steps of a run are written to a file."""

from __future__ import annotations

import os

from ...core.frames import FrameCopies
from ...core.schedule import Schedule, Task, Trigger
from ...core.stepper import Stepper
from .file import TrajectoryFile
from .format import Frame

_WORTH_A_THREAD = 2**19  # bytes


class Recorder:
    """A recording of a simulation to a trajectory file, as `sim.record` returns it.

    The file has every frame whenever `run` ends, whether it is closed or not. While another thread runs,
    each property waits for the frames that are on their way. A `with` block closes it.
    """

    def __init__(self, file: TrajectoryFile, every: int) -> None:
        self._file, self._every = file, every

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
        return self.paths[-1]

    @property
    def paths(self) -> tuple[str, ...]:
        """All of its files, oldest first. A DCD goes on in a new one when its times stop being even."""
        self._file.wait()
        return tuple(self._file.paths)

    @property
    def topology(self) -> str | None:
        """The PDB file that names the atoms of `path`, for MDAnalysis and MDTraj."""
        self._file.wait()
        return str(self._file.topology) if self._file.topology else None

    @property
    def frames(self) -> int:
        """The number of frames in the file at `path`."""
        self._file.wait()
        return self._file.frames

    @property
    def closed(self) -> bool:
        """Whether it has stopped writing."""
        self._file.wait()
        return self._file.closed

    def close(self) -> None:
        """Write no more frames."""
        self._file.close()


class _Recording(Task):
    wants_frames = True

    def __init__(self, file: TrajectoryFile, every: int) -> None:
        self.file, self.trigger = file, Trigger(every, file.last_step)
        self._written: int | None = file.last_step

    def before(self, stepper: Stepper) -> None:
        if self._written is not None and stepper.step < self._written:
            self._written = None  # after a rewind, that step may turn out differently
        if stepper.step != self._written and self.trigger.is_due(stepper.step):
            self._write([_frame(stepper)], overlap=False)
        if self.file.closed:
            self.finish()  # for the failure that may have closed it
            self.is_over = True
        self._raise_failure()

    def after(self, stepper: Stepper, copies: FrameCopies, is_last: bool) -> None:
        dt = stepper.context.integrator.dt
        frames = [Frame(step, stepper.time_at(step), dt, x, box) for step, x, box in copies.frames]
        self._write(frames, overlap=not is_last)

    def finish(self) -> None:
        self.file.wait()
        self._raise_failure()

    def _raise_failure(self) -> None:
        if failure := self.file.take_failure():
            raise failure

    def _write(self, frames: list[Frame], overlap: bool) -> None:
        if own := [frame for frame in frames if self.trigger.is_due(frame.step)]:
            self._written = own[-1].step
            self.file.append(own, overlap=overlap and len(own) * own[0].positions.nbytes >= _WORTH_A_THREAD)


def start(
    stepper: Stepper,
    schedule: Schedule,
    path: str | os.PathLike[str],
    every: int,
    append: bool,
    topology: bool,
) -> Recorder:
    file = TrajectoryFile(path, stepper.context.system, _frame(stepper), every, append, topology)
    schedule.tasks.append(_Recording(file, every))
    return Recorder(file, every)


def wait(schedule: Schedule) -> None:
    """For the frames that are on their way to the files."""
    for task in tuple(schedule.tasks):
        if isinstance(task, _Recording):
            task.file.wait()


def _frame(stepper: Stepper) -> Frame:
    context = stepper.context
    return Frame(stepper.step, stepper.time, context.integrator.dt, context.array("positions"), context.box)
