"""The forces and energies of a tuple, as the sum over its layers, and the numbers that those read."""

import math
from typing import Any

from ....base.constants import BOLTZMANN
from ...cpu.engine import FOLD_DISTANCE, LEAST_RADIUS, SKIN
from ...cpu.simd.access import call, load, load_row, state_at, store
from ...cpu.simd.vectors import larger, repeat, total
from ...cpu.state import FIRST_ENERGY, JUMP, LANES, ROW
from ..numbers import EARLY, FREEDOM, LATE, NOW
from .primitives import array_at

# In `patches`: an array, the places in it, theirs among the numbers, how many, and whether it is of doubles.
PATCH_WORDS = 5
IN_SUMS, IN_COLUMN, IN_STAGES, IS_FIXED = range(4)  # the kinds in `energy_sources`


def enter(s: Any, address: int) -> None:
    """Give the state that layer's words."""
    layer = state_at(s, address)
    if s.layer != address:
        if s.layer:
            state_at(s, s.layer).candidates_sort = s.candidates_sort
        words, own, places = s.words, layer.words, s.layer_words
        for k in range(s.n_layer_words):
            words[places[k]] = own[places[k]]
        s.layer = address
    if layer.columns_sort != s.sorts:
        layer.columns_sort, set_size = s.sorts, ROW * (s.padded + LANES)
        for start in range(0, s.column_sets * set_size, set_size):
            for i in range(s.n_atoms):
                store(s.columns, start + ROW * i, load_row(s.given_columns, start + ROW * s.order[i]))


def _patch(s: Any, owner: Any) -> None:
    numbers, table = s.numbers, owner.patches
    for at in range(0, PATCH_WORDS * owner.n_patches, PATCH_WORDS):
        reals, doubles = array_at(s.force, table[at]), array_at(numbers, table[at])
        targets, sources = array_at(s.order, table[at + 1]), array_at(s.order, table[at + 2])
        for k in range(table[at + 3]):
            if table[at + 4]:
                doubles[targets[k]] = numbers[sources[k]]
            else:
                reals[targets[k]] = numbers[sources[k]]


def derive(s: Any) -> None:
    """Work out all numbers from the given ones and the time, and put each where it is read."""
    numbers, places, slopes, now = s.numbers, s.share_places, s.share_slopes, s.time_at_zero + s.draw * s.dt
    numbers[NOW], numbers[EARLY], numbers[LATE] = now, now - s.dt / 2, now + s.dt / 2
    for k in range(s.n_shares):
        numbers[places[2 * k]] = 0.0
    for k in range(s.n_shares):
        numbers[places[2 * k]] += slopes[k] * numbers[places[2 * k + 1]]
    call(s.work_out_constants, s, 0, 0)
    _patch(s, s)
    for k in range(s.n_measured):
        _patch(s, state_at(s, s.layers[k]))


def adopt(s: Any) -> None:
    """After new layers or a new given number. The atoms must then be loaded."""
    s.layer = s.is_driven = s.is_external = 0
    freedom = reach = 0.0
    for k in range(s.n_layers):
        layer = state_at(s, s.layers[k])
        s.is_driven, s.is_external = s.is_driven | layer.is_driven, s.is_external | layer.is_external
        freedom, layer.candidates_sort = larger(freedom, layer.freedom), -1
    s.numbers[FREEDOM] = freedom
    call(s.derive, s, 0, 0)
    for k in range(s.n_layers):
        for j in range(state_at(s, s.layers[k]).n_cutoffs):
            reach = larger(reach, state_at(s, s.layers[k]).cutoffs[j])
    s.radius = larger((1 + SKIN) * reach, LEAST_RADIUS) if reach else math.inf
    s.skin = s.radius - reach if s.radius < math.inf else FOLD_DISTANCE
    enter(s, s.layers[0])


def forces(s: Any) -> None:
    """It takes the place of the CPU's kernel of this name, which it calls for each layer."""
    if s.is_driven:
        call(s.derive, s, 0, 0)
        store(s.work, 0, repeat(0.0))
    force, own = s.force, s.layer_force
    for k in range(s.n_layers):
        enter(s, s.layers[k])
        call(s.layer_forces, s, 0, 0)
        s.force = own
        for at in range(0, ROW * s.padded if k else 0, LANES):
            store(force, at, load(force, at) + load(own, at))
    s.force = force
    if s.is_driven:
        s.work_done += total(load(s.work, 0))


def _energy(s: Any, kind: int, place: int) -> float:
    if kind == IN_SUMS:
        return total(load(s.sums, LANES * (FIRST_ENERGY + place)))  # type: ignore[no-any-return]
    if kind == IN_STAGES:
        return s.stage_variables[place]  # type: ignore[no-any-return]
    if kind == IS_FIXED:
        return state_at(s, s.layer).fixed_energies[place]  # type: ignore[no-any-return]
    energy, first = 0.0, place // ROW * ROW * (s.padded + LANES) + place % ROW
    for i in range(s.n_atoms):
        energy += s.columns[first + ROW * i]
    return energy


def idle(s: Any) -> None:
    """It takes the place of a kernel whose result is not needed."""


def measure_temperature(s: Any) -> None:
    call(s.sum_kinetic, s, 0, 0)
    s.temperature = 2 * s.kinetic / (BOLTZMANN * larger(s.numbers[FREEDOM], 1.0))


def measure(s: Any) -> None:
    """Fill `energies`, `kinetic`, `temperature` and `continuous`, which is as in `core.context.Totals`.

    The forces must be current, since it takes the columns as their passes have left them.
    """
    force, energies = s.force, s.energies
    for k in range(s.n_energies + 1):
        energies[k] = 0.0
    measure_temperature(s)
    s.force, s.measuring, continuous = s.layer_force, 1, s.kinetic
    for k in range(s.n_measured):
        enter(s, s.layers[k])
        for at in range(0, s.sums_size, LANES):
            store(s.sums, at, repeat(0.0))
        passes, pair_force = s.n_passes, s.pair_force
        s.n_passes, s.pair_force = 0, s.idle if pair_force else 0
        s.with_virial = s.n_meshes > 0  # a mesh's energy comes with that
        call(s.layer_forces, s, 0, 0)
        s.n_passes, s.pair_force, s.with_virial = passes, pair_force, 0
        sources = state_at(s, s.layer).energy_sources
        for at in range(0, 3 * state_at(s, s.layer).n_energy_sources, 3):
            energies[sources[at]] += _energy(s, sources[at + 1], sources[at + 2])
        continuous -= total(load(s.sums, LANES * JUMP))
    continuous += energies[s.n_energies]
    for k in range(s.n_terms):
        continuous += energies[k]
    s.force, s.measuring, s.continuous = force, 0, continuous
