"""The positions at chosen steps within a chunk, which are copied out while the chunk goes on."""

import itertools
import sys
from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..backends.engine import Watch
from ..base.checks import Floats
from ..model.box import Cell
from .context import Context


class CopiedFrame(NamedTuple):
    step: int
    positions: Floats
    box: Floats | None


class WatchedFrames(NamedTuple):
    steps: range
    positions: Floats  # (steps, the watch's atoms, 3)
    cell: Cell


class FrameCopies:
    """For one chunk: all atoms at some steps, and those of a watch at its own.

    `frames` and `watched` stay empty unless the chunk passes its stability check.
    """

    def __init__(self, steps: Iterable[int] = (), watch: Watch | None = None) -> None:
        self._due, self.watch = deque(steps), watch  # ascending
        self._started: tuple[list[CopiedFrame], list[WatchedFrames]] = [], []
        self.frames: list[CopiedFrame] = []
        self.watched: list[WatchedFrames] = []

    def next_stop(self, step: int, engine_watches: bool) -> int:
        stop = self._due[0] if self._due else sys.maxsize
        return min(stop, self.watch.due(step, 0).start) if self.watch and not engine_watches else stop

    def take(self, context: Context, start: int, step: int, watched: Floats | None) -> None:
        """After the steps from `start`, with what the engine has watched, if it has."""
        if self._due and step == self._due[0]:
            self._started[0].append(CopiedFrame(self._due.popleft(), context.copy_positions(), context.box))
        if self.watch and (due := self.watch.due(start, step - start)):
            positions = context.some_positions(self.watch.atoms)[None] if watched is None else watched
            self._started[1].append(WatchedFrames(due, positions, context.engine.cell))

    def accept(self, context: Context) -> None:
        if self._started[0]:
            context.engine.finish_copies()
        for frame in self._started[0]:
            context.put_back_fixed(frame.positions)
        self.frames, watched = self._started
        for _, alike in itertools.groupby(watched, lambda each: each.cell.vectors.tobytes()):
            steps, positions, cells = zip(*alike, strict=True)
            joined = range(steps[0].start, steps[-1].stop, steps[0].step)
            self.watched.append(WatchedFrames(joined, np.concatenate(positions), cells[0]))
