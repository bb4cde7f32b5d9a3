"""Steps in chunks that are checked for stability, as in `core.chunks`, and what follows any other change."""

import math
from typing import Any

from ....base.constants import BOLTZMANN
from ....integrate.stability import FLOOR_PER_ATOM, OF_KINETIC, OF_POTENTIAL, REFERENCE_STEPS
from ....integrate.variables import HALT
from ...cpu.simd.access import call, state_at
from ...cpu.simd.vectors import larger, smaller
from ..numbers import TEMPERATURE
from .atoms import keep, load_atoms, rescale, stop_drift, update_forces
from .hills import deposit
from .layers import adopt, enter, measure_temperature


def _refer(s: Any) -> None:
    """As `core.stability.Reference.of`."""
    allowance = s.kinetic + s.n_atoms * (1.5 * s.has_thermostat * BOLTZMANN * s.numbers[TEMPERATURE])
    for k in range(s.n_terms):
        allowance += OF_POTENTIAL * larger(s.energies[k], -s.energies[k])
    s.allowance, s.error, s.reference_step = allowance + FLOOR_PER_ATOM * s.n_atoms, 0.0, s.draw


def settle(s: Any) -> None:
    """After anything but steps. The forces must be current."""
    call(s.measure, s, 0, 0)
    _refer(s)
    keep(s)


def resume(s: Any) -> None:
    """From the kept state, with the present layers and numbers."""
    adopt(s)
    load_atoms(s, s.kept_positions)
    measure_temperature(s)
    stop_drift(s)
    call(s.settle, s, 0, 0)


def set_temperature(s: Any) -> None:
    call(s.derive, s, 0, 0)
    rescale(s)
    call(s.settle, s, 0, 0)


def _take_steps(s: Any, end: int) -> None:
    s.heat = s.work_done = s.variables[s.heat_place] = 0.0
    while s.draw < end and not s.exploded:
        s.steps_left, s.variables[HALT] = end - s.draw, 0.0
        call(s.advance, s, 0, 0)
        if s.variables[HALT] and not s.exploded:  # a thermostat has found the atoms at rest
            before = s.kinetic
            rescale(s)
            call(s.sum_kinetic, s, 0, 0)
            s.heat += s.kinetic - before


def run(s: Any) -> None:
    """Take `steps_left` steps, or up to the next hill. If it `has_failed`, it is back where it began."""
    steps, before = s.steps_left, s.continuous
    for k in range(s.n_layers):
        every = state_at(s, s.layers[k]).hill_every
        steps = smaller(steps, every - s.draw % every) if every else steps
    _take_steps(s, s.draw + steps)
    given = s.heat + s.work_done + s.variables[s.heat_place]
    if not s.exploded:
        call(s.measure, s, 0, 0)
    error, limit = s.error + s.continuous - before - given, larger(s.allowance, OF_KINETIC * s.kinetic)
    s.has_failed = s.exploded or not -limit <= error <= limit < math.inf
    if s.has_failed:
        load_atoms(s, s.kept_positions)
        call(s.measure, s, 0, 0)
        return
    s.error, has_hills = error, False
    for k in range(s.n_layers):
        layer = state_at(s, s.layers[k])
        if layer.hill_every and s.draw % layer.hill_every == 0:
            enter(s, s.layers[k])
            deposit(s, layer)
            has_hills = True
    if has_hills:
        update_forces(s)
        call(s.measure, s, 0, 0)
    if s.draw - s.reference_step >= REFERENCE_STEPS:
        _refer(s)
    keep(s)
