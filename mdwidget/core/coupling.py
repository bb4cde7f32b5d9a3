"""Temperature and pressure coupling: the thermostat and the barostat, applied between steps.

They act at fixed step numbers and draw random numbers by step number, so it makes no difference how
the steps are divided among calls.
"""

import math
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from ..backends.engine import Exploded, Motion
from ..base import interrupts
from ..base.checks import Floats
from ..integrate.barostat import RESCALINGS_PER_TAU, BulkModulus
from ..integrate.integrators import Barostat
from ..model.constraints import ConstraintError
from .context import AT_REST, Context

THERMOSTAT_STREAM, _BAROSTAT_STREAM = 1, 2  # streams of random numbers
_MESH_FITS = 0.9, 1.02  # the sizes of box that a mesh serves, as shares of the one that it was made for
_CENTRE_DRIFT = 0.02  # nm along an axis: how far the centre of mass typically gets before it is put back
_FEWEST_STEPS = 20  # between two times that it is put back
MOST_GROWTH = 100.0  # of a side


class BoxError(Exploded):
    """The barostat has taken the box as far as it can go."""


@dataclass
class Coupling:
    """The state of the thermostat and the barostat. A chunk of steps works on a copy."""

    barostat: Barostat | None
    given_side: float  # the box's first side before the barostat moved it
    chain: tuple[float, ...] = ()  # the Nose-Hoover chain's frictions
    bulk_modulus: BulkModulus = field(default_factory=BulkModulus)
    may_drift: bool = True  # something other than steps has happened since the thermostat last acted
    remove_drift: bool = False
    centre: Floats | None = None  # where `remove_drift` keeps the centre of mass, once the atoms have moved

    def advance(self, context: Context, step: int, steps: int) -> tuple[int, float, float]:
        """Returns the step reached, the thermostat's heat and the barostat's work."""
        motion, end, heat, work = motion_of(context), step + steps, 0.0, 0.0
        thermostat = context.integrator.rescaling_interval
        barostat = self.barostat and self.barostat.interval(motion.dt)
        recentring = self._recentring_interval(context)
        intervals = [interval for interval in (thermostat, barostat, recentring) if interval]
        if self.remove_drift and context.integrator.temperature is None:
            heat += self.zero_momentum(context)
        while step < end:
            stop = min([end, interrupts.next_check(step), *(step - step % n + n for n in intervals)])
            context.invalidate()
            heat += context.engine.advance(stop - step, motion, step)
            step = stop
            if thermostat and step % thermostat == 0:
                heat += self.zero_momentum(context)
                heat += self.apply_thermostat(context, step)
            if self.barostat and barostat and step % barostat == 0:
                work += self._apply_barostat(self.barostat, context, step)
            if recentring and self.centre is not None and step % recentring == 0:
                positions, velocities = context.atoms()
                context.load(positions + (self.centre - _centre(context)), velocities)
            if interrupts.must_yield():
                break
        context.on_constraints = True
        return step, heat, work

    def _recentring_interval(self, context: Context) -> int | None:
        """Steps between two times that the centre of mass is put back; None if it never is.

        With no force from outside, Langevin's noise moves the centre and nothing else depends on it. So
        moving all atoms alike changes no average, and the centre's velocity stays part of the temperature.
        """
        friction, system = context.integrator.atom_friction, context.system
        held = context.forcefield.is_external or len(system.fixed)
        if friction is None or held or not (self.remove_drift and context.thermal_energy):
            self.centre = None
            return None
        if self.centre is None:
            self.centre = _centre(context)
        flight = _CENTRE_DRIFT / math.sqrt(context.thermal_energy / system.mass.sum())
        return max(int(max(flight, friction * flight**2 / 2) / context.integrator.dt), _FEWEST_STEPS)

    def zero_momentum(self, context: Context) -> float:
        """Stop the centre of mass, whose motion rescaling would count as temperature. Returns the heat."""
        check, self.may_drift = self.may_drift, False
        if not check or context.degrees_of_freedom == context.free:
            return 0.0
        velocities, mass = context.array("velocities"), context.system.mass
        drift = np.average(velocities, axis=0, weights=mass)
        energy = float(mass.sum() * drift @ drift / 2)
        if not 1e-3 * context.kT < energy < math.inf:
            return 0.0
        context.load(context.array("positions"), velocities - drift)
        return -energy

    def apply_thermostat(self, context: Context, step: int) -> float:
        """Rescale the velocities, and return the heat."""
        kT, freedom = context.thermal_energy, context.degrees_of_freedom
        kinetic = context.engine.kinetic_energy()
        rng = partial(random_stream, context, step, THERMOSTAT_STREAM)
        if not math.isfinite(kinetic):
            raise Exploded
        if kinetic <= AT_REST * freedom * kT:  # no factor would warm these atoms
            if freedom * kT:
                context.load(context.array("positions"), context.velocities_at(kT, rng()))
            return context.engine.kinetic_energy() - kinetic
        self.chain, factor = context.integrator.rescale(self.chain, kinetic, kT, freedom, rng)
        context.scale(factor)
        return float((factor**2 - 1) * kinetic)

    def _apply_barostat(self, barostat: Barostat, context: Context, step: int) -> float:
        """Rescale the box, and return the work."""
        before, pressure = context.totals().continuous, context.pressure(scaling=True)
        if not math.isfinite(before + pressure):
            raise Exploded
        kT = context.kinetic_kT() if context.integrator.temperature is None else context.thermal_energy
        time = barostat.interval(context.integrator.dt) * context.integrator.dt
        strain = self.bulk_modulus.strain(
            pressure - barostat.pressure,
            max(context.system.n_atoms * kT / context.volume / 2, abs(barostat.pressure)),
            kT / context.volume,
            time / barostat.tau if barostat.tau else 1 / RESCALINGS_PER_TAU,
            random_stream(context, step, _BAROSTAT_STREAM).standard_normal(),
        )
        factor = math.exp(strain / context.engine.dimensions)
        if factor == 1:
            return 0.0
        self._check_box_size(context, factor)
        try:
            context.scale(1 / factor, factor)
        except ConstraintError as error:
            raise BoxError(f"The barostat cannot change the box: {error}.") from None
        self.bulk_modulus = self.bulk_modulus.learn(strain, context.pressure(scaling=True) - pressure)
        if self.centre is not None:
            self.centre = self.centre * np.where(np.arange(3) < context.engine.dimensions, factor, 1.0)
        _refit_mesh(context)
        return context.totals().continuous - before

    def check_barostat(self, context: Context) -> None:
        """Refuse a barostat together with walls."""
        if not (self.barostat and context.forcefield.is_external):
            return
        if names := context.walls.enclosing(context.kT):
            raise ValueError(
                f"a barostat cannot hold the pressure within {', '.join(names)}, which would stay put as the "
                "box changes: set sim.barostat = None and move the walls with sim.update, or leave them out"
            )

    def _check_box_size(self, context: Context, factor: float) -> None:
        side, (cutoff, name) = context.side * factor, context.forcefield.longest_cutoff
        if context.rigid and context.cell.longest_cutoff * factor <= context.rigid.lengths.max():
            raise BoxError(
                "The barostat would shrink the box to less than twice the longest constraint. "
                "Use more atoms or a lower pressure."
            )
        if context.cell.longest_cutoff * factor < cutoff:
            raise BoxError(
                f"The barostat would shrink the box to less than twice the cutoff of {name} ({cutoff:g} nm). "
                "Use a shorter cutoff, more atoms or a lower pressure."
            )
        if side > MOST_GROWTH * self.given_side:
            raise BoxError(
                f"The barostat has stretched the box to {MOST_GROWTH:g} times its length, and it goes on. "
                "Use a higher pressure, or start from a larger box."
            )
        if side < self.given_side / MOST_GROWTH:
            raise BoxError(
                f"The barostat has crushed the box to 1/{MOST_GROWTH:g} of its length, and it still shrinks. "
                "Switch on a repulsive term, or use a lower pressure."
            )


def _centre(context: Context) -> Floats:
    return np.asarray(np.average(context.array("positions"), axis=0, weights=context.system.mass))


def _refit_mesh(context: Context) -> None:
    old = context.forcefield
    assert old.box is not None
    growth = context.side / np.linalg.norm(old.box[0])
    if old.program.mesh_slots and not _MESH_FITS[0] < growth < _MESH_FITS[1]:
        try:
            context.install(old.rebuilt(context.engine, context.box))
        except ValueError as error:
            raise BoxError(f"The barostat has stretched the box too far: {error}.") from None


def motion_of(context: Context) -> Motion:
    dt, friction = context.integrator.dt, context.integrator.atom_friction
    return Motion(dt) if friction is None else Motion(dt, math.exp(-friction * dt), context.thermal_energy)


def random_stream(context: Context, step: int, stream: int) -> np.random.Generator:
    return np.random.default_rng([stream, step, context.engine.seed])
