"""A change of a simulation that is whole or absent."""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING

from ..base.interrupts import HeldInterrupt

if TYPE_CHECKING:
    from .stepper import Dynamics


class Transaction(HeldInterrupt):
    """Ctrl-C waits for its end, and any exception within it undoes it. Hold the simulation's lock."""

    def __init__(self, dynamics: Dynamics, *, moves_atoms: bool = False) -> None:
        super().__init__()
        self._dynamics, state = dynamics, dynamics.state
        with HeldInterrupt():
            self._atoms = (state.array("positions"), state.array("velocities")) if moves_atoms else None
        self._attributes = vars(dynamics) | {"baths": copy.copy(dynamics.baths)}
        self._events, self._seed = dynamics.history.events, state.engine.seed
        self._set_up = state.box, state.integrator, state.forcefield, state.on_constraints
        self._counts = state.loads, state.changes

    def __exit__(self, *error: object) -> None:
        try:
            if error[0] is not None:
                with HeldInterrupt():  # this one's own hold is over if a second Ctrl-C got through
                    self._undo()
        finally:
            self._end()

    def _undo(self) -> None:
        dynamics, state = self._dynamics, self._dynamics.state
        vars(dynamics).update(self._attributes)
        dynamics.history.events, state.engine.seed = self._events, self._seed
        state.box, state.integrator, forcefield, on_constraints = self._set_up
        if state.loads != self._counts[0]:
            assert self._atoms
            state.load(*self._atoms)
        if state.changes != self._counts[1]:
            state.install(forcefield)
        state.on_constraints = on_constraints
