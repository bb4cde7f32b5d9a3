"""Removes overlaps by the descent of `relaxation.overlaps`, after a term has come back or has changed."""

import math
from typing import Any

from ....relaxation.overlaps import (
    EASED,
    EASED_WORK,
    GAIN,
    LEAST_KT,
    LONGER,
    LONGEST_MOVE,
    MOST_MOVES,
    MOST_THOROUGH_MOVES,
    OVERLAP_WORK,
    ROOM_KT,
    SAFE,
    SHORTER,
    SLOWED,
    STRAINED,
    TOO_FAST,
    UNSAFE,
    UNSTRAINED,
)
from ...cpu.simd.access import call, load_row, state_at, store
from ...cpu.simd.vectors import larger, smaller, total, widen
from ...cpu.state import ROW
from .atoms import centre_velocity, load_atoms, project, thermal_energy, update_forces, with_no_force
from .placement import AT_FIRST, AT_KEPT, choose_images, keep_first_images, use_images

_WITH_CONSTRAINTS = 0.25  # of the longest move, which RATTLE must be able to follow
_PER_ROW = 2.0  # kT: four times what heat leaves in a bond


def _length(row: Any) -> float:
    return math.sqrt(total(row * row))


def _find_shifts(s: Any) -> None:
    """Put how far its force would move each atom in one step into `velocity`."""
    call(s.draw_noise, s, 0, 0)
    for at in range(0, ROW * s.n_atoms, ROW):
        weight = widen(load_row(s.weight, at))
        shift = widen(load_row(s.force, at)) * weight * (s.dt * s.dt)
        if not _length(shift) < 1e30:  # on top of another atom, where the force has no direction
            shift = widen(load_row(s.noise, at)) * smaller(weight * 1e30, 1.0) * s.atom_size
        store(s.velocity, at, shift)
    project(s)


def _limits(s: Any, i: int, kT: float) -> tuple[float, float, float]:
    """For the atom in that place: the tolerable shift, the settled one, and that with no bonded terms."""
    stiffness, size, mobility = 0.0, s.atom_size, s.weight[ROW * i] * s.dt * s.dt
    for k in range(s.n_layers):
        stiffness += state_at(s, s.layers[k]).stiffness[s.order[i]]
    thermal = larger(kT, LEAST_KT) * mobility / (size * size)
    bonded = math.sqrt(2 * stiffness * larger(kT, ROOM_KT)) * mobility
    tolerable = size * smaller(larger(OVERLAP_WORK * thermal, SAFE), UNSAFE) + STRAINED**0.5 * bonded
    thorough = size * smaller(EASED_WORK * thermal, EASED)
    return tolerable, thorough + UNSTRAINED**0.5 * bonded, thorough


def _move(s: Any, kT: float, is_first: bool) -> None:
    longest = LONGEST_MOVE * s.atom_size * (_WITH_CONSTRAINTS if s.n_kinds else 1.0)
    for i in range(s.n_atoms):
        shift, own = widen(load_row(s.velocity, ROW * i)), ROW * s.order[i]
        overshot = total(shift * load_row(s.last_moves, own)) < 0
        reach = (
            longest
            if is_first
            else smaller((SHORTER if overshot else LONGER) * s.last_moves[own + 3], longest)
        )
        _, _, thorough = _limits(s, i, kT)
        gain = GAIN * larger(EASED * s.atom_size / larger(thorough, 1e-30), 1.0)
        move = shift * smaller(gain, reach / larger(_length(shift), 1e-200))
        store(s.last_moves, own, move)
        s.last_moves[own + 3] = reach
        store(s.velocity, ROW * i, move / s.drift_time)
        if not s.n_kinds:
            store(s.moved, ROW * i, widen(load_row(s.moved, ROW * i)) + move)
    if s.n_kinds:  # a drift with no force and no noise
        add_noise, s.add_noise = s.add_noise, 0
        with_no_force(s, s.drift)
        s.add_noise = add_noise
    if s.n_sites:
        call(s.place_sites, s, 0, 0)
    call(s.place, s, 0, 0)
    update_forces(s)


def _descend(s: Any, kT: float) -> int:
    """Returns the number of moves, or -1 if it is stuck."""
    for move in range(MOST_MOVES):
        if s.exploded:
            return -1
        _find_shifts(s)
        is_eased = True
        for i in range(s.n_atoms):
            tolerable, settled, _ = _limits(s, i, kT)
            limit = settled if 0 < move <= MOST_THOROUGH_MOVES else tolerable
            is_eased &= _length(widen(load_row(s.velocity, ROW * i))) <= limit
        if is_eased:
            return move
        _move(s, kT, move == 0)
    return -1


def _take_velocities(s: Any, slows: bool) -> None:
    """The kept ones, as `slow_down` leaves them if it `slows`."""
    for atom in range(s.n_atoms):
        store(s.velocity, ROW * s.rank[atom], load_row(s.kept_velocities, ROW * atom))
    if not slows:
        return
    drift, fastest, per_step = centre_velocity(s), 0.0, s.dt / s.atom_size
    for at in range(0, ROW * s.n_atoms, ROW):
        fastest = larger(fastest, _length(widen(load_row(s.velocity, at)) - drift) * per_step)
    for at in range(0, ROW * s.n_atoms if fastest > TOO_FAST else 0, ROW):
        own = widen(load_row(s.velocity, at)) - drift
        if s.mass[at]:
            store(s.velocity, at, own * (SLOWED / larger(_length(own) * per_step, SLOWED)) + drift)
    project(s)


def _load(s: Any, afresh: bool) -> None:
    use_images(s, AT_FIRST if afresh else AT_KEPT)
    load_atoms(s, s.first_positions if afresh else s.kept_positions)


def _restart_if_apart(s: Any, kT: float) -> bool:
    """Load the first positions, if the term that is back has far less energy there."""
    if s.ticked < 0 or not s.term_rows[s.ticked]:
        return False
    energy, most = s.energies[s.ticked], larger(kT, ROOM_KT) * (STRAINED + _PER_ROW * s.term_rows[s.ticked])
    if -most < energy < most:
        return False
    _load(s, True)
    call(s.measure, s, 0, 0)
    if energy - s.energies[s.ticked] < most:
        _load(s, False)
        return False
    return True


def relax(s: Any) -> None:
    """Where molecules have come apart, or the descent fails, the atoms start from their first positions."""
    kT = thermal_energy(s)
    if choose_images(s, s.ticked):
        _load(s, False)
        call(s.measure, s, 0, 0)
    restarts = _restart_if_apart(s, kT)
    while True:
        moves = _descend(s, kT)
        if moves >= 0:
            break
        # A descent into a bottomless attraction has met no overlap, and a run will report the collapse.
        collapses = False
        if not s.exploded:
            _take_velocities(s, False)
            call(s.measure, s, 0, 0)
            collapses = s.continuous < s.kinetic and (s.ticked < 0 or s.energies[s.ticked] < 0)
        gives_up, restarts = collapses or restarts, restarts or not collapses
        _load(s, restarts)
        if gives_up:
            break
    s.has_restarted = restarts
    if restarts:
        keep_first_images(s)
    _take_velocities(s, restarts or moves > 0)
    call(s.settle, s, 0, 0)
