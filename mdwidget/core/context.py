"""An engine with its forces and box: what can be read from it, and changed between steps."""

from __future__ import annotations

import math
import weakref
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ..backends.engine import MOST_ROWS, Engine, tensor_of
from ..base.checks import Floats, Indices, read_only
from ..base.constants import BOLTZMANN
from ..forces.parts import ListedPart, Parts
from ..forces.walls import Walls
from ..integrate.integrators import Integrator
from ..integrate.motion import Shifts
from ..integrate.thermostats import AT_REST
from ..model.box import Cell, cell_of, sides_of, volume
from ..model.sites import LINEAR, extra_virial
from .forcefield import ForceField
from .patches import Patched

if TYPE_CHECKING:
    from ..model.projection import Projection

_MOST_FETCHES = 16  # of a few atoms each. Then it is a loop over the atoms, which is faster with all of them.
_WORTH_PICKING = 4096  # atoms: fewer come as fast all together


@dataclass(frozen=True)
class Totals:
    """In kJ/mol. `jump` is the sum of the pair energies at plain cutoffs, over the pairs within them."""

    energies: dict[str, float]
    virial: Floats  # (3, 3)
    impulse: Floats  # (3, 3): the virial of the jumps at plain cutoffs
    kinetic: float
    jump: float
    work_ahead: float  # these two are as in a Measurement
    variables: Floats

    @property
    def energy(self) -> float:
        return self.kinetic + sum(self.energies.values())

    @property
    def continuous(self) -> float:
        """The total energy without its jumps at plain cutoffs: what the forces conserve."""
        return self.energy - self.jump


class Context:
    """Caches what it reads from the engine until the atoms move. The caller holds the simulation's lock."""

    def __init__(self, engine: Engine, forcefield: ForceField, integrator: Integrator) -> None:
        self.engine, self.system, self.integrator = engine, engine.system, integrator
        self.box = engine.system.box
        self.mobility = engine.inverse_mass[:, None] * (np.arange(3) < engine.dimensions)
        self.changes = 0  # grows whenever the engine's atoms or forces do
        self.loads = 0
        self._walls: tuple[list[object], Walls] | None = None
        self._totals: Totals | None = None
        self._virial: tuple[int, Floats] | None = None
        self.rigid = self.projection(engine.inverse_mass)  # onto the constraints
        self.free = int(np.count_nonzero(self.mobility)) - (self.rigid.count if self.rigid else 0)
        self._still = self.system.fixed  # those that no step has moved
        self._shifts: Shifts | None = None
        self.load(self.system.positions, self.system.velocities)
        engine.set_time(engine.time, integrator.dt)
        self.install(forcefield)

    def projection(self, weight: Floats) -> Projection | None:
        """The projection onto the constraints, or None if none holds an atom that could move."""
        constraints = self.system.constraints
        if not weight[self.system.constrained_pairs].any():
            return None
        from ..model.projection import Projection  # SciPy's solvers are slow to import

        return Projection(constraints, weight, self.engine.dimensions)

    @property
    def cell(self) -> Cell:
        return cell_of(self.box, self.engine.dimensions)

    @property
    def volume(self) -> float:
        """In nm^3, or in two dimensions the area."""
        return math.inf if self.box is None else volume(self.box)

    @property
    def sides(self) -> Floats:
        return sides_of(self.box)

    @property
    def time(self) -> float:
        return self.engine.time

    def set_time(self, time: float) -> None:
        """Call it for a new time step too. Steps move the time on by themselves."""
        if (time, self.integrator.dt) != (self.engine.time, self.engine.dt):
            self.engine.set_time(time, self.integrator.dt)
            if self.forcefield.arguments.timetable:
                self.changes, self._totals = self.changes + 1, None

    @property
    def parts(self) -> dict[str, Parts]:
        """Those of the enabled terms at the present time, for the host to evaluate."""
        field = self.forcefield
        if not field.program.rows_are_driven:
            return field.parts
        return {name: own.at_time(self.time) for name, own in field.parts.items()}

    @property
    def fields(self) -> dict[str, ListedPart]:
        """The force field's, likewise."""
        return {name: part.at_time(self.time) for name, part in self.forcefield.fields.items()}

    def atoms(self) -> tuple[Floats, Floats]:
        return self.array("positions"), self.array("velocities")

    @property
    def degrees_of_freedom(self) -> int:
        """The number that the temperature is over. The centre of mass counts if something can move it."""
        return self.freedom_under(self.forcefield.is_external)

    def freedom_under(self, is_external: bool) -> int:
        """As `degrees_of_freedom`, with or without a force from outside."""
        pushed = self.integrator.atom_friction is not None or is_external
        alone = self.system.n_atoms == 1
        return self.free if pushed or alone or len(self.system.fixed) else self.free - self.engine.dimensions

    @property
    def thermal_energy(self) -> float:
        """The thermostat's kT, or 0 without one."""
        return BOLTZMANN * (self.integrator.temperature or 0.0)

    def kinetic_kT(self) -> float:
        return 2 * self.totals().kinetic / max(self.degrees_of_freedom, 1)

    def tail_virial(self) -> Floats:
        """(3, 3): that of the terms' parts that exert no force."""
        dimensions = self.engine.dimensions
        return np.diag(
            np.where(np.arange(3) < dimensions, self.forcefield.tail[1] / self.volume / dimensions, 0.0)
        )

    def virial(self) -> Floats:
        """(3, 3): the virial of the terms and of the constraints."""
        if name := self.forcefield.without_virial:
            raise ValueError(
                f"{name} gives no stress, so the pressure is unknown: use a calculator that has one, or "
                f"call sim.toggle({name!r}, False)"
            )
        if self.rigid is None:
            return self.totals().virial
        if self._virial is None or self._virial[0] != self.changes:
            moving = self.array("velocities"), self.array("positions"), self.cell
            with np.errstate(all="ignore"):
                self._virial = self.changes, self.rigid.virial(self.engine.forces(), *moving)
        return self.totals().virial + self._virial[1]

    @property
    def kT(self) -> float:
        """The thermostat's kT, or without one that of the kinetic energy."""
        return self.thermal_energy or self.kinetic_kT()

    @property
    def walls(self) -> Walls:
        assert self.box is not None
        field = self.forcefield
        key: list[object] = [self.box.tolist(), *(t for t in field.interactions if t.name in field.fields)]
        key += [self.time for part in field.fields.values() if part.driven]
        if self._walls is None or self._walls[0] != key:
            positions = partial(Context.array, weakref.proxy(self), "positions")  # no cycle holds the engine
            self._walls = key, Walls(self.fields, self.system, self.box, positions)
        return self._walls[1]

    def invalidate(self) -> None:
        """Drop the caches, as the engine moves the atoms."""
        self.changes += 1
        self._totals = None
        self._arrays: dict[str, Floats] = {}
        self._patched: dict[str, Patched] = {}  # of the arrays that are not known whole

    def load(self, positions: Floats, velocities: Floats) -> None:
        if sites := self.system.placed_sites:
            positions = sites.placed(positions, self.cell)
        if len(self.system.fixed) or sites:
            velocities = np.where(self.mobility > 0, velocities, 0.0)
        self.changes, self.loads = self.changes + 1, self.loads + 1
        self.engine.load(
            positions, velocities, replace(self.cell, shears=True) if self.engine.shears else self.cell
        )
        self.on_constraints = self.rigid is None  # known to be, so that steps may start from here
        self._still_positions = positions[self._still]
        # Until the next step, reading gives back exactly what was written, whatever the precision.
        self._totals, self._arrays = None, {"positions": positions, "velocities": velocities}
        self._patched = {}

    def expect_shifts(self, shifts: Shifts | None) -> None:
        """Before steps that move these fixed atoms. From then on only the engine knows where they are."""
        if shifts and shifts is not self._shifts:
            stays, self._shifts = ~np.isin(self._still, shifts.atoms), shifts
            self._still, self._still_positions = self._still[stays], self._still_positions[stays]

    def translate(self, shift: Floats) -> None:
        if self.engine.translate(shift):
            self.invalidate()
        else:
            self.load(self.array("positions") + shift, self.array("velocities"))

    def constrain(self, positions: Floats, velocities: Floats) -> None:
        """Load the nearby state that keeps the constraints. If there is none, nothing changes."""
        assert self.rigid
        positions = self.rigid.positions(positions, self.cell)
        self.load(positions, self.rigid.velocities(velocities, positions, self.cell))
        self.on_constraints = True

    def install(self, forcefield: ForceField) -> None:
        self.changes += 1
        self.engine.install(forcefield.program, forcefield.kernels, forcefield.arguments)
        self.forcefield, self._totals = forcefield, None

    def update_stages(self, forcefield: ForceField) -> None:
        """As `install`, for one that differs only in its stages' variables and table."""
        assert forcefield.arguments.stages
        self.changes += 1
        self.forcefield, self._totals = forcefield, None
        self.engine.update_stages(forcefield.arguments.stages)

    def set_savepoint(self) -> None:
        """Keep a copy of the atoms on the device, for `roll_back`."""
        self.engine.checkpoint()
        self._saved = (
            self.box,
            self.forcefield,
            self._totals,
            self._arrays,
            self._patched,
            self.on_constraints,
        )
        self._saved_time = self.time

    def roll_back(self) -> None:
        self.set_time(self._saved_time)
        self.engine.restore()
        self.changes += 1
        if self._saved[1] is not self.forcefield:
            self.install(self._saved[1])
        self.box, _, self._totals, self._arrays, self._patched, self.on_constraints = self._saved

    def array(self, name: str) -> Floats:
        """The "positions" or the "velocities". It stays the same object until they change."""
        if name not in self._arrays:
            self._arrays[name] = self._patched.get(name, Patched()).whole(partial(self._fetch, name))
            self._patched.pop(name, None)
        return read_only(self._arrays[name])

    def copy_positions(self) -> Floats:
        """As the engine's method, but the very positions that were loaded, if no step has come since."""
        loaded = self._arrays.get("positions")
        return self.engine.copy_positions() if loaded is None else loaded.copy()

    def _fetch(self, name: str) -> Floats:
        values: Floats = getattr(self.engine, name)()
        if name == "positions":
            self.put_back_fixed(values)
        return values

    def put_back_fixed(self, positions: Floats) -> None:
        """Give the fixed atoms their exact positions, which an engine's wrapping may have rounded."""
        if len(self._still):
            positions[self._still] = self._still_positions

    def _fixed_among(self, atoms: Indices) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Which of these atoms are fixed and have not been moved, and their places among such."""
        fixed = self._still
        places = np.minimum(np.searchsorted(fixed, atoms), len(fixed) - 1)
        found = np.flatnonzero(fixed[places] == atoms)
        return found, places[found]

    def _fetch_rows(self, name: str, atoms: Indices) -> Floats:
        values = self.engine.rows(name, atoms)
        if name == "positions" and len(self._still):
            found, places = self._fixed_among(atoms)
            values[found] = self._still_positions[places]
        return values

    def rows(self, name: str, atoms: Indices) -> Floats:
        """`array(name)[atoms]`, for a few atoms and without the rest."""
        if name in self._arrays:
            return self._arrays[name][atoms]
        patched = self._patched.setdefault(name, Patched())
        if patched.fetches < _MOST_FETCHES:
            return patched.rows(atoms, partial(self._fetch_rows, name))
        return self.array(name)[atoms]

    def some_positions(self, atoms: Indices) -> Floats:
        """Of distinct atoms, however many."""
        few = len(atoms) <= MOST_ROWS and self.system.n_atoms > _WORTH_PICKING
        return self.rows("positions", atoms) if few else self.array("positions")[atoms]

    def set_rows(self, name: str, atoms: Indices, values: Floats) -> None:
        """As `load`, for a few distinct atoms and one of the two arrays."""
        if name == "velocities" and len(self.system.fixed):
            values = np.where(self.mobility[atoms] > 0, values, 0.0)
        self.engine.set_rows(name, atoms, values)
        self.changes, self.loads = self.changes + 1, self.loads + 1
        self._totals, self.on_constraints = None, self.rigid is None
        if name == "positions" and len(self._still):
            found, places = self._fixed_among(atoms)
            self._still_positions[places] = values[found]
        self._patched.setdefault(name, Patched(self._arrays.pop(name, None))).put(atoms, values)

    def forces_at(self, positions: Floats) -> Floats:
        """The forces at these positions, which are loaded."""
        if positions is not self._arrays.get("positions"):
            self.load(positions, self.array("velocities"))
        return self.forces()

    def forces(self) -> Floats:
        """Minus the energy's gradient, which is zero for a virtual site."""
        forces = self.engine.forces()
        forces[self.system.sites] = 0
        return forces

    def totals(self) -> Totals:
        if self._totals is None:
            measured, field = self.engine.measure(), self.forcefield
            by_name = dict(zip(field.program.names, measured.energies.tolist(), strict=True))
            energies = {name: by_name[name] for name in field.enabled}
            for name in field.enabled:
                for part in field.parts[name].constant:
                    energies[name] += part.energy + part.energy_volume / self.volume
            virial = measured.virial + self.tail_virial()
            if (sites := self.system.placed_sites) and sites.kind != LINEAR:
                state = self.array("positions"), self.cell, self.engine.forces()
                virial += tensor_of(sites.evaluated(extra_virial(sites.kind), *state).sum(axis=0))
            kinetic, jump, work = map(float, (measured.kinetic, measured.jump, measured.work_ahead))
            self._totals = Totals(energies, virial, measured.impulse, kinetic, jump, work, measured.variables)
        return self._totals

    def _projected(self, velocities: Floats) -> Floats:
        if self.rigid is None:
            return velocities
        return self.rigid.velocities(velocities, self.array("positions"), self.cell)

    def velocities_at(self, kT: float, rng: np.random.Generator) -> Floats:
        """The present velocities scaled to that temperature, or fresh ones if the atoms are at rest."""
        velocities, mass = self._projected(self.array("velocities")), self.system.mass
        kinetic = np.sum(mass[:, None] * velocities**2) / 2 if self.rigid else self.engine.kinetic_energy()
        if not kinetic > AT_REST * self.degrees_of_freedom * kT:
            velocities = self._projected(rng.normal(size=velocities.shape) * np.sqrt(self.mobility))
            if self.degrees_of_freedom < self.free:
                velocities -= np.average(velocities, axis=0, weights=mass)
        twice_kinetic = float(np.sum(mass[:, None] * velocities**2))
        return velocities * math.sqrt(self.degrees_of_freedom * kT / twice_kinetic if twice_kinetic else 0.0)
