"""Keeping and loading the atoms, and changing their velocities."""

import math
from typing import Any

from ....base.constants import BOLTZMANN
from ....integrate.thermostats import AT_REST
from ....integrate.variables import SIZE
from ...cpu.loops.coupling import unwrapped
from ...cpu.simd.access import call, load, load_row, store
from ...cpu.simd.vectors import lane, larger, repeat, square_root, total, widen
from ...cpu.state import LANES, ROW
from ..numbers import FREEDOM, TEMPERATURE

_LEAST_DRIFT = 1e-3  # kT, as in `core.coupling`


def thermal_energy(s: Any) -> float:
    """The thermostat's kT, or without one that of the last measurement."""
    wanted = s.has_thermostat * s.numbers[TEMPERATURE]
    return BOLTZMANN * (wanted if wanted else s.temperature)  # type: ignore[no-any-return]


def keep(s: Any) -> None:
    for atom in range(s.n_atoms):
        store(s.kept_positions, ROW * atom, unwrapped(s, atom))
        store(s.kept_velocities, ROW * atom, load_row(s.velocity, ROW * s.rank[atom]))
    for at in range(0, SIZE, LANES):
        store(s.kept_variables, at, load(s.variables, at))
    s.kept_draw = s.draw


def load_atoms(s: Any, positions: Any) -> None:
    """With the kept velocities, variables and step."""
    for at in range(0, ROW * (s.padded + LANES), LANES):
        store(s.moved, at, repeat(0.0))
        store(s.velocity, at, repeat(0.0))
    for atom in range(s.n_atoms):
        s.order[atom] = s.rank[atom] = atom
        store(s.anchor, ROW * atom, load_row(positions, ROW * atom))
        store(s.velocity, ROW * atom, load_row(s.kept_velocities, ROW * atom))
    for at in range(0, SIZE, LANES):
        store(s.variables, at, load(s.kept_variables, at))
    store(s.next_origin, 0, load_row(positions, ROW * (s.n_atoms // 2)))
    s.draw, s.exploded, s.list_is_whole = s.kept_draw, 0, 0
    call(s.derive, s, 0, 0)
    call(s.sort, s, 0, 0)
    update_forces(s)


def update_forces(s: Any) -> None:
    if not s.exploded:
        call(s.forces, s, 0, 0)
        if s.n_sites:
            call(s.spread_sites, s, 0, 0)


def with_no_force(s: Any, move: int) -> None:
    """Call the kernel of a move."""
    force, s.force = s.force, s.layer_force
    for at in range(0, ROW * s.padded, LANES):
        store(s.force, at, repeat(0.0))
    call(move, s, 0, 0)
    s.force = force


def project(s: Any) -> None:
    """The velocities, along the constraints."""
    if s.n_kinds:
        with_no_force(s, s.kick)


def centre_velocity(s: Any) -> Any:
    momentum = mass = load_row(s.stretch, 0) * 0.0
    for at in range(0, ROW * s.n_atoms, ROW):
        own = widen(load_row(s.mass, at))
        momentum, mass = momentum + own * load_row(s.velocity, at), mass + own
    return momentum / larger(mass, 1e-300)


def add_velocity(s: Any, change: Any) -> None:
    for at in range(0, ROW * s.n_atoms, ROW):
        if s.mass[at]:
            store(s.velocity, at, widen(load_row(s.velocity, at)) + change)


def stop_drift(s: Any) -> None:
    """As `Coupling.stop_drift`."""
    drift, mass = centre_velocity(s), 0.0
    for at in range(0, ROW * s.n_atoms, ROW):
        mass += lane(load_row(s.mass, at), 0)
    if (
        s.stops_drift
        and not s.is_external
        and mass * total(drift * drift) / 2 > _LEAST_DRIFT * thermal_energy(s)
    ):
        add_velocity(s, drift * -1.0)


def rescale(s: Any) -> None:
    """Scale the velocities to the given temperature; atoms at rest get fresh ones."""
    wanted = s.numbers[FREEDOM] * BOLTZMANN * s.numbers[TEMPERATURE] / 2
    project(s)
    call(s.sum_kinetic, s, 0, 0)
    if not s.kinetic > 2 * AT_REST * wanted:
        call(s.draw_noise, s, 0, 0)
        for at in range(0, ROW * s.padded, LANES):
            store(s.velocity, at, load(s.noise, at) * square_root(load(s.weight, at)))
        project(s)
        if not s.is_external and s.n_atoms > 1:
            add_velocity(s, centre_velocity(s) * -1.0)
        call(s.sum_kinetic, s, 0, 0)
    factor = math.sqrt(wanted / s.kinetic) if s.kinetic else 0.0
    for at in range(0, ROW * s.padded, LANES):
        store(s.velocity, at, load(s.velocity, at) * factor)
