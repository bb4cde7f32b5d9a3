"""The plan for a tuple with a calculator, whose forces the host gives to every step."""

from __future__ import annotations

import functools

from ..control_block import CLOCK, FRONT, LAST, PAUSE, REOPEN, STAGE_BITS
from . import turns
from .graph import Graph


class Lockstep(Graph):
    """The graph plan's launches, one turn at a time."""

    def _launch(self, control: list[int], phases: int) -> int:
        clock = control[CLOCK]
        if clock == control[PAUSE]:
            turn = turns.OPERATION
        else:
            turn = turns.REOPENING if clock & REOPEN == REOPEN else turns.FORCES
        if turn == turns.FORCES and control[LAST]:  # a run of no steps only builds the list
            self.launches.ask_host((control[FRONT] + (clock >> STAGE_BITS)) % 2)
        self._replay((turn, 0), functools.partial(self._launches_of, turn, 0))
        return int(turn != turns.OPERATION)
