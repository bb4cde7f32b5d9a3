"""Which steps of a run are written to a file."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator

from ...base.interrupts import HeldInterrupt
from ...core.frames import FrameCopies
from ...core.stepper import Stepper
from .file import TrajectoryFile
from .format import Frame

# A chunk's frames wait in memory for its stability check, and so do those of the chunk before for the disk.
_MOST_BYTES, _MOST_FRAMES = 2**23, 64
_WORTH_A_THREAD = 2**19  # bytes


class Recorder:
    """A recording of a simulation to a trajectory file, as `sim.record` returns it.

    The file has every frame whenever `run` ends, whether it is closed or not. While another thread runs,
    each property waits for the frames that are on their way. A `with` block closes it.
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
        return self.paths[-1]

    @property
    def paths(self) -> tuple[str, ...]:
        """All of its files, oldest first. A DCD goes on in a new one when its times stop being even."""
        self._file.wait()
        return tuple(self._file.paths)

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

    def _is_due(self, step: int) -> bool:
        return (step - self._first_step) % self._every == 0

    def _due_after(self, step: int, steps: int) -> range:
        return range(
            step + self._every - (step - self._first_step) % self._every, step + steps + 1, self._every
        )

    def _catch_up(self, stepper: Stepper) -> None:
        """A reset or a rewind may have landed on a frame."""
        if self._written is not None and stepper.step < self._written:
            self._written = None  # after a rewind, that step may turn out differently
        if stepper.step != self._written and self._is_due(stepper.step):
            self._write([_frame(stepper)], overlap=False)

    def _write(self, frames: list[Frame], overlap: bool) -> None:
        if own := [frame for frame in frames if self._is_due(frame.step)]:
            self._written = own[-1].step
            self._file.append(own, overlap=overlap and len(own) * own[0].positions.nbytes >= _WORTH_A_THREAD)


def start(
    stepper: Stepper, recorders: list[Recorder], path: str | os.PathLike[str], every: int, append: bool
) -> Recorder:
    file = TrajectoryFile(path, stepper.context.system, _frame(stepper), every, append)
    recorders.append(Recorder(file, every))
    return recorders[-1]


def advance(stepper: Stepper, chunk: int, left: int, recorders: list[Recorder]) -> int:
    """Take a chunk of a run that has steps `left`. Its frames are written once it has proved stable."""
    most = min(chunk, left)
    if not recorders:
        return stepper.advance(most)
    for recorder in recorders:
        recorder._catch_up(stepper)
    still_open = [each for each in recorders if not each._file.closed]
    for recorder in recorders:
        if recorder not in still_open:
            recorder._file.wait()  # for the failure that may have closed it
    _raise_failures(recorders)
    recorders[:] = still_open

    context = stepper.context
    room = min(max(_MOST_BYTES // (24 * context.system.n_atoms), 1), _MOST_FRAMES)
    due = sorted({step for each in recorders for step in each._due_after(stepper.step, most)[: room + 1]})
    copies = FrameCopies(due[:room])
    steps = stepper.advance(due[room - 1] - stepper.step if len(due) > room else most, copies)
    dt = context.integrator.dt
    frames = [
        Frame(step, stepper.time_at(step), dt, positions, box) for step, positions, box in copies.frames
    ]
    for recorder in recorders:
        recorder._write(frames, overlap=steps < left)
    return steps


@contextlib.contextmanager
def completing(recorders: list[Recorder]) -> Iterator[None]:
    """However the block ends, the files have all their frames, or what kept one from it is raised."""
    try:
        yield
    finally:
        if recorders:
            with HeldInterrupt():
                wait(recorders)
                _raise_failures(recorders)


def wait(recorders: list[Recorder]) -> None:
    for recorder in tuple(recorders):
        recorder._file.wait()


def _raise_failures(recorders: list[Recorder]) -> None:
    failures = [failure for each in tuple(recorders) if (failure := each._file.take_failure())]
    if failures:
        for other in failures[1:]:
            failures[0].add_note(str(other))
        raise failures[0]


def _frame(stepper: Stepper) -> Frame:
    context = stepper.context
    return Frame(stepper.step, stepper.time, context.integrator.dt, context.array("positions"), context.box)
