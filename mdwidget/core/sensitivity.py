"""The part of a Simulation that differentiates by a term's parameters. Nothing here changes it."""

from __future__ import annotations

import copy
from typing import Any

from ..backends.engine import Exploded
from ..base import checks
from ..base.checks import Floats
from ..base.interrupts import HeldInterrupt
from ..derivatives.parameters import parameter_gradient
from ..derivatives.tangent import TangentRun
from ..derivatives.workspace import Instant
from ..forces.interaction import Interaction
from .readings import Readings
from .stability import UnstableError


class Sensitivity(Readings):
    def parameter_gradient(self, name: str) -> dict[str, Any]:
        """dU/d(parameter) for each parameter of a term that is on, as in {"D": dU/dD, ...}.

        Each has the form of its parameter: a float, an array with one per row, or a dict by pair of species.
        Where sigma and epsilon come from the atoms, theirs is for the same shift of every pair's value.
        """
        with self._lock, HeldInterrupt():
            term, now = self._enabled_term(name), Instant(self._state)
        return parameter_gradient(now, term)

    def sensitivity(self, name: str, parameter: str, steps: int) -> Floats:
        """(N, 3): the derivative by a term's parameter of the positions that `run(steps)` would end at.

        A parameter with a value per row or species shifts in all of them. The simulation stays as it is.
        """
        steps = checks.whole_number("steps", steps)
        self._refuse_constraints("sensitivity")
        with self._lock, HeldInterrupt():
            term, now = self._enabled_term(name), Instant(self._state)
            baths, step = copy.copy(self._dynamics.baths), self.step
        _check_variable(term, parameter)
        if baths.barostat is not None:
            raise ValueError("a sensitivity is taken at constant volume: set sim.barostat = None first")
        slope = now.under({parameter: now.slope(term, parameter)})
        run = TangentRun(now.twin(), slope, baths, step)
        try:
            return run.run(steps)
        except Exploded:
            raise UnstableError(
                f"The run would explode within {run.step - step + 1} steps, so it has no sensitivity. "
                f"The simulation is unchanged, and sim.run({steps}) names the likely cause."
            ) from None
        except OverflowError:
            raise ValueError(
                f"the derivative by {parameter} of {term.name} is not finite after {run.step - step} steps. "
                "Chaos makes it grow exponentially: take fewer steps. Or the energy has no slope at this "
                f"{parameter}, as a root has none at 0: look at sim.parameter_gradient({term.name!r})"
            ) from None

    def _enabled_term(self, name: str) -> Interaction:
        field = self._state.forcefield
        term = field.named(name)
        if term.name not in field.enabled:
            raise ValueError(
                f"{term.name} is off, so nothing depends on its parameters: "
                f"call sim.toggle({term.name!r}, True) first"
            )
        return term


def _check_variable(term: Interaction, parameter: object) -> None:
    known = term._variables()
    if not known:
        raise ValueError(f"{term.name} has no physical parameter to differentiate by: choose another term")
    if isinstance(parameter, str) and parameter in term._OPTIONS:
        raise ValueError(f"{parameter} is an option of {term.name}, not a parameter: use {', '.join(known)}")
    checks.one_of(f"parameter of {term.name}", parameter, known)
