"""The one schedule of a run. It cuts the steps into chunks, for all that follows them.

The history is sampled where a chunk ends. Recordings and collective variables have positions copied out
within a chunk, and a user's function ends one. None of them changes the trajectory.
"""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..backends.engine import Watch
from ..base.checks import Indices
from ..base.interrupts import HeldInterrupt, resume, stride_for
from .chunks import advance
from .frames import FrameCopies
from .sampling import CALCULATOR_CHUNK, chunk_for
from .stepper import Stepper

# A chunk's frames wait in memory for its stability check, and so do those of the chunk before for the disk.
_MOST_BYTES, _MOST_FRAMES = 2**23, 64


class Trigger(NamedTuple):
    """The steps that are a multiple of `every` from `first`, before it too."""

    every: int
    first: int

    def is_due(self, step: Any) -> Any:
        return (step - self.first) % self.every == 0

    def after(self, step: int, steps: int) -> range:
        return range(step + self.every - (step - self.first) % self.every, step + steps + 1, self.every)


class Task:
    """What follows a run at its trigger's steps. The lock is held for all but `finish`."""

    trigger: Trigger
    wants_frames = False
    atoms: Indices | None = None  # to watch, with a trigger that counts from step 0
    wants_stops = False
    is_over = False

    def before(self, stepper: Stepper) -> None:
        """Each chunk. A reset or a rewind may have landed on one of its steps."""

    def after(self, stepper: Stepper, copies: FrameCopies, is_last: bool) -> None:
        """Each chunk that has proved stable."""

    def at_stop(self, stepper: Stepper, subject: object) -> None:
        """Between any two chunks, where Ctrl-C gets through."""

    def finish(self) -> None:
        """However a run ends. It may raise what has gone wrong meanwhile."""


class Schedule:
    def __init__(self, stepper: Stepper) -> None:
        self._stepper = stepper
        self.tasks: list[Task] = []
        self._shown: set[str] = set()
        self._watching: tuple[list[Task], Watch | None] = [], None

    def run(
        self, steps: int, subject: object, show: Callable[[int], None], callback: tuple[Any, int] | None
    ) -> None:
        """Users' functions are called on `subject`; a callback after every so many of these steps."""
        stepper, done = self._stepper, 0
        backend, n_atoms = stepper.choice.name, stepper.context.system.n_atoms
        function, every = callback or (None, steps + 1)
        try:
            while done < steps:
                with stepper.lock:
                    resume()
                    self._stop(subject)
                    with HeldInterrupt(stride_for(backend, n_atoms)):
                        chunk = chunk_for(backend, n_atoms, steps, len(stepper.history.samples))
                        chunk = CALCULATOR_CHUNK if stepper.context.forcefield.program.host_slots else chunk
                        done += (taken := self._advance(min(chunk, every - done % every), steps - done))
                    self._stop(subject)
                    if (warning := stepper.warning) and warning not in self._shown:
                        self._shown.add(warning)
                        warnings.warn(warning, RuntimeWarning, stacklevel=3)
                    if function and taken and done % every == 0:
                        function(subject)
                show(done)
        finally:
            self._finish()

    def _stop(self, subject: object) -> None:
        for task in tuple(self.tasks):
            task.at_stop(self._stepper, subject)

    def _finish(self) -> None:
        failures: list[Exception] = []
        with HeldInterrupt():
            for task in tuple(self.tasks):
                try:
                    task.finish()
                except Exception as failure:
                    failures.append(failure)
        for other in failures[1:]:
            failures[0].add_note(str(other))
        if failures:
            raise failures[0]

    def _advance(self, chunk: int, left: int) -> int:
        stepper, most = self._stepper, min(chunk, left)
        if not self.tasks:
            return advance(stepper, most)
        for task in tuple(self.tasks):
            task.before(stepper)
        tasks = self.tasks = [task for task in self.tasks if not task.is_over]
        step, watch = stepper.step, self._watch([task for task in tasks if task.atoms is not None])
        most = min([most, *(task.trigger.after(step, 0).start - step for task in tasks if task.wants_stops)])
        most = min(most, watch.room * watch.period) if watch else most
        room = min(max(_MOST_BYTES // (24 * stepper.context.system.n_atoms), 1), _MOST_FRAMES)
        framed = (task.trigger.after(step, most)[: room + 1] for task in tasks if task.wants_frames)
        due = sorted({each for own in framed for each in own})
        copies = FrameCopies(due[:room], watch)
        steps = advance(stepper, due[room - 1] - step if len(due) > room else most, copies)
        for task in tasks:
            task.after(stepper, copies, is_last=steps == left)
        return steps

    def _watch(self, tasks: list[Task]) -> Watch | None:
        """One for all of them."""
        if tasks != self._watching[0]:
            watch = None
            if tasks:
                atoms = np.unique(np.concatenate([task.atoms for task in tasks if task.atoms is not None]))
                watch = Watch(atoms, math.gcd(*(task.trigger.every for task in tasks)))
            self._watching = tasks, watch
        return self._watching[1]
