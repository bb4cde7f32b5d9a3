"""The positions at chosen steps within a chunk, which are copied out while the chunk goes on."""

import sys
from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

from ..base.checks import Floats
from .context import Context


class CopiedFrame(NamedTuple):
    step: int
    positions: Floats
    box: Floats | None


class FrameCopies:
    """For one chunk. `frames` stays empty unless the chunk passes its stability check."""

    def __init__(self, steps: Iterable[int] = ()) -> None:
        self._due = deque(steps)  # ascending
        self._started: list[CopiedFrame] = []
        self.frames: list[CopiedFrame] = []

    @property
    def next_step(self) -> int:
        return self._due[0] if self._due else sys.maxsize

    def copy_if_due(self, context: Context, step: int) -> None:
        if step == self.next_step:
            self._started.append(CopiedFrame(self._due.popleft(), context.copy_positions(), context.box))

    def accept(self, context: Context) -> None:
        if self._started:
            context.engine.finish_copies()
        for frame in self._started:
            context.put_back_fixed(frame.positions)
        self.frames = self._started
