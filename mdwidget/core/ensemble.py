"""Which stretches of a run sample one ensemble, so that an average may span them."""

import math
from collections.abc import Mapping
from typing import Any

from ..forces.interaction import Interaction, same_setting
from .context import Context
from .coupling import Coupling
from .ledger import WORK

# The least edit of the energy that starts a new ensemble, in thermal fluctuations of the kinetic energy.
# Frequent edits are a thermostat of the user's own, which lets the energy fluctuate as a real one does.
_LEAST_EDIT, _LEAST_WITH_THERMOSTAT, _LEAST_IF_FREQUENT = 0.5, 4.0, 8.0
_FREQUENT = 500  # steps between edits
# Likewise a box that is set every so many steps has a barostat, while its volume stays within this factor.
_STRETCHING, _SAME_VOLUME = 25, 1.03


class Ensemble:
    """`number` grows whenever the terms, the integrator, the coupling, the box or the energy are changed.

    `number_ignoring_strain` does too, but not for a box that is stretched bit by bit.
    """

    def __init__(self) -> None:
        self.number = self.number_ignoring_strain = 0
        self._set_up: tuple[Any, ...] = ()
        self._terms: list[Interaction] = []
        self._energy = self._last_energy = self._edits = self._volume = math.nan
        self._edited_at = self._resized_at = -math.inf
        self._box: Any = None

    def update(
        self,
        context: Context,
        coupling: Coupling,
        temperature: float | None,
        ledger: Mapping[str, float],
        step: int,
    ) -> None:
        """`temperature` is the last that the velocities were scaled to."""
        straining = coupling.straining
        moving = [(group.atoms.tobytes(), group.velocity) for group in coupling.groups if any(group.velocity)]
        field, totals, isolated = context.forcefield, context.totals(), context.integrator.temperature is None
        terms = [term for term in field.interactions if term.name in field.enabled]
        set_up = context.integrator, straining, moving, temperature if isolated else None
        same_terms = len(terms) == len(self._terms) and all(map(_same, terms, self._terms))
        same = set_up == self._set_up and same_terms
        box, stretched = None if straining or context.box is None else context.box.tolist(), False
        if box != self._box:
            same &= 0 <= step - self._resized_at <= _STRETCHING
            stretched = not 1 / _SAME_VOLUME < context.volume / self._volume < _SAME_VOLUME
            self._box, self._resized_at = box, step if self._set_up else -math.inf

        energy = totals.energy - sum(ledger.get(key, 0) for key in ("error", "cutoffs", "box", "heat", WORK))
        fluctuation = totals.kinetic * math.sqrt(2 / max(context.degrees_of_freedom, 1))
        if abs(energy - self._last_energy) > 1e-3 * fluctuation:
            edit = energy - self._energy if isolated else ledger["edits"] - self._edits
            least = _LEAST_EDIT if isolated else _LEAST_WITH_THERMOSTAT
            frequent = 0 <= step - self._edited_at <= _FREQUENT
            same &= abs(edit) <= (_LEAST_IF_FREQUENT if frequent else least) * fluctuation
            self._edited_at = step
        self._last_energy, self._edits = energy, ledger["edits"]
        self.number_ignoring_strain += not same
        if stretched or not same:
            self.number, self._set_up, self._terms = self.number + 1, set_up, terms
            self._energy, self._volume = energy, context.volume


def _same(one: Interaction, other: Interaction) -> bool:
    return one is other or (
        same_setting(one.traced, other.traced) and same_setting(one.settings, other.settings)
    )
