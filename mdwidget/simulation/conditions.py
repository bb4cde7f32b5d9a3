"""Which stretches of a run sample one ensemble, so that an average may span them."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..physics.integrators import Barostat
from ..physics.interaction import Interaction
from .state import State

# An edit of the total energy that counts, in thermal fluctuations of the kinetic energy. Edits that keep
# coming are a thermostat of the user's own, which lets the energy fluctuate as a real one does.
_NOTICED, _NOTICED_IF_FREQUENT, _FREQUENT = 0.5, 8.0, 500  # the last in steps
_STRETCHING = 25  # steps: a box that is set this often has a barostat of the user's own


class Conditions:
    """`number` grows whenever the terms, the integrator, the barostat, the box or the energy are others."""

    def __init__(self) -> None:
        self.number = 0
        self._set_up: tuple[Any, ...] = ()
        self._terms: list[Interaction] = []
        self._energy = self._last_energy = math.nan
        self._edited_at = self._resized_at = -math.inf
        self._box: Any = None

    def follow(
        self,
        state: State,
        barostat: Barostat | None,
        temperature: float | None,
        ledger: Mapping[str, float],
        step: int,
    ) -> None:
        """`temperature` is the last that the velocities were scaled to."""
        field, totals, isolated = state.forcefield, state.totals(), state.integrator.temperature is None
        terms = [term for term in field.interactions if term.name in field.enabled]
        box = None if barostat or state.box is None else state.box.tolist()
        set_up = state.integrator, barostat, temperature if isolated else None
        same = (
            set_up == self._set_up and len(terms) == len(self._terms) and all(map(_same, terms, self._terms))
        )
        if box != self._box:
            same &= 0 <= step - self._resized_at <= _STRETCHING
            self._box, self._resized_at = box, step if self._set_up else -math.inf

        energy = totals.energy - sum(ledger[key] for key in ("error", "cutoffs", "box", "heat"))
        fluctuation = totals.kinetic * math.sqrt(2 / max(state.degrees_of_freedom, 1))
        if isolated and abs(energy - self._last_energy) > 1e-3 * fluctuation:
            limit = _NOTICED_IF_FREQUENT if 0 <= step - self._edited_at <= _FREQUENT else _NOTICED
            same &= abs(energy - self._energy) <= limit * fluctuation
            self._edited_at = step
        self._last_energy = energy
        if not same:
            self.number, self._set_up, self._terms, self._energy = self.number + 1, set_up, terms, energy


def _same(one: Interaction, other: Interaction) -> bool:
    first, second = one._settings, other._settings
    return one is other or (
        one._form.energy.key == other._form.energy.key
        and first.keys() == second.keys()
        and all(np.array_equal(first[key], second[key]) for key in first)
    )
