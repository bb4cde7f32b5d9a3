"""Steps, with the thermostat and barostat taking their turns between them.

Turns fall on fixed step numbers and draw random numbers by step number, so it makes no difference how
the steps are divided among calls.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np

from ..backends.engine import Exploded, Motion
from ..base import interrupts
from ..base.checks import Floats
from ..integrate import thermostats
from ..integrate.integrators import Barostat, Langevin, NoseHoover, VelocityRescaling
from ..integrate.thermostats import Piston
from ..model.constraints import ConstraintError
from .context import AT_REST, State

_THERMOSTAT, _BAROSTAT = 1, 2  # streams of random numbers
_MESH_FITS = 0.9, 1.02  # the sizes of box that a mesh serves, as shares of the one that it was made for
_WANDER = 0.02  # nm along an axis: how far the centre of mass typically gets before it is put back
_FEWEST_STEPS = 20  # between two times that it is put back
MOST_GROWTH = 100.0  # of a side


class BoxError(Exploded):
    """The barostat has taken the box as far as it can go."""


@dataclass
class Baths:
    """What the thermostat and barostat remember. A chunk of steps works on a copy."""

    barostat: Barostat | None
    given_side: float  # the box's first side before the barostat moved it
    frictions: tuple[float, ...] = ()
    piston: Piston = field(default_factory=Piston)
    may_drift: bool = True  # something other than steps has happened since the thermostat's last turn
    remove_drift: bool = False
    centre: Floats | None = None  # where `remove_drift` keeps the centre of mass, once the atoms have moved

    def advance(self, state: State, step: int, steps: int) -> tuple[int, float, float]:
        """Returns the step reached, the thermostat's heat and the barostat's work."""
        motion, end, heat, work = _motion(state), step + steps, 0.0, 0.0
        warming = thermostats.thermostat_interval(state.integrator)
        pressing = self.barostat and thermostats.barostat_interval(self.barostat, motion.dt)
        centring = self._centring_interval(state)
        if self.remove_drift and state.integrator.temperature is None:
            heat += self._stop_drift(state)
        while step < end:
            turns = (step - step % every + every for every in (warming, pressing, centring) if every)
            stop = min([end, interrupts.next_look(step), *turns])
            state.moved()
            heat += state.engine.advance(stop - step, motion, step)
            step = stop
            if warming and step % warming == 0:
                heat += self._stop_drift(state)
                heat += self._warm(state, step, warming * motion.dt)
            if pressing and step % pressing == 0:
                work += self._press(state, step, pressing * motion.dt)
            if centring and self.centre is not None and step % centring == 0:
                state.load(
                    state.array("positions") + (self.centre - _centre(state)), state.array("velocities")
                )
            if interrupts.must_give_way():
                break
        state.on_constraints = True
        return step, heat, work

    def _centring_interval(self, state: State) -> int | None:
        """Steps between two times that the centre of mass is put back; None if it never is.

        With no force from outside, Langevin's noise moves the centre and nothing else depends on it. So
        moving all atoms alike changes no average, and the centre's velocity stays part of the temperature.
        """
        integrator, system = state.integrator, state.system
        wanders = isinstance(integrator, Langevin) and not (state.forcefield.is_external or len(system.fixed))
        if not (self.remove_drift and wanders and state.thermal_energy):
            self.centre = None
            return None
        if self.centre is None:
            self.centre = _centre(state)
        assert isinstance(integrator, Langevin)
        flight = _WANDER / math.sqrt(state.thermal_energy / system.mass.sum())
        return max(int(max(flight, integrator.friction * flight**2 / 2) / integrator.dt), _FEWEST_STEPS)

    def _stop_drift(self, state: State) -> float:
        """Rescaling would take a drift, which no force can turn into heat, for a part of the temperature."""
        check, self.may_drift = self.may_drift, False
        if not check or state.degrees_of_freedom == state.free:
            return 0.0
        velocities, mass = state.array("velocities"), state.system.mass
        drift = np.average(velocities, axis=0, weights=mass)
        energy = float(mass.sum() * drift @ drift / 2)
        if not 1e-3 * state.kT < energy < math.inf:
            return 0.0
        state.load(state.array("positions"), velocities - drift)
        return -energy

    def _warm(self, state: State, step: int, time: float) -> float:
        thermostat, kT, freedom = state.integrator, state.thermal_energy, state.degrees_of_freedom
        assert isinstance(thermostat, VelocityRescaling | NoseHoover)
        kinetic, taus = state.engine.kinetic_energy(), time / thermostat.tau
        if not math.isfinite(kinetic):
            raise Exploded
        if kinetic <= AT_REST * freedom * kT:  # no factor would warm these atoms
            if freedom * kT:
                state.load(state.array("positions"), state.velocities_at(kT, _rng(state, step, _THERMOSTAT)))
            return state.engine.kinetic_energy() - kinetic
        if isinstance(thermostat, NoseHoover):
            frictions = (*self.frictions, *[0.0] * thermostat.chain)[: thermostat.chain]
            self.frictions, factor = thermostats.advance_chain(
                frictions, 2 * kinetic / (freedom * kT), freedom, taus
            )
        else:
            wanted = thermostats.rescaled_kinetic(kinetic, kT, freedom, taus, _rng(state, step, _THERMOSTAT))
            factor = math.sqrt(wanted / kinetic)
        state.scale(factor)
        return (factor**2 - 1) * kinetic

    def _press(self, state: State, step: int, time: float) -> float:
        barostat, before, pressure = self.barostat, state.totals().continuous, state.pressure(scaling=True)
        assert barostat
        if not math.isfinite(before + pressure):
            raise Exploded
        kT = state.kinetic_kT() if state.integrator.temperature is None else state.thermal_energy
        strain = self.piston.strain(
            pressure - barostat.pressure,
            max(state.system.n_atoms * kT / state.volume / 2, abs(barostat.pressure)),
            kT / state.volume,
            time / barostat.tau if barostat.tau else 1 / thermostats.BAROSTAT_TURNS,
            _rng(state, step, _BAROSTAT).standard_normal(),
        )
        factor = math.exp(strain / state.engine.dimensions)
        if factor == 1:
            return 0.0
        self._check_room(state, factor)
        try:
            state.scale(1 / factor, factor)
        except ConstraintError as error:
            raise BoxError(f"The barostat cannot change the box: {error}.") from None
        self.piston = self.piston.learn(strain, state.pressure(scaling=True) - pressure)
        if self.centre is not None:
            self.centre = self.centre * np.where(np.arange(3) < state.engine.dimensions, factor, 1.0)
        _refit_mesh(state)
        return state.totals().continuous - before

    def _check_room(self, state: State, factor: float) -> None:
        assert state.box is not None
        side = float(np.linalg.norm(state.box[0])) * factor
        cutoff, name = state.forcefield.longest_cutoff
        if state.rigid and state.cell.longest_cutoff * factor <= state.rigid.lengths.max():
            raise BoxError(
                "The barostat would shrink the box to less than twice the longest constraint. "
                "Use more atoms or a lower pressure."
            )
        if state.cell.longest_cutoff * factor < cutoff:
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


def _centre(state: State) -> Floats:
    centre: Floats = np.average(state.array("positions"), axis=0, weights=state.system.mass)
    return centre


def _refit_mesh(state: State) -> None:
    old = state.forcefield
    assert state.box is not None and old.box is not None
    growth = np.linalg.norm(state.box[0]) / np.linalg.norm(old.box[0])
    if old.program.mesh_slots and not _MESH_FITS[0] < growth < _MESH_FITS[1]:
        try:
            state.install(old.rebuilt(state.engine, state.box))
        except ValueError as error:
            raise BoxError(f"The barostat has stretched the box too far: {error}.") from None


def _motion(state: State) -> Motion:
    integrator = state.integrator
    if not isinstance(integrator, Langevin):
        return Motion(integrator.dt)
    return Motion(integrator.dt, math.exp(-integrator.friction * integrator.dt), state.thermal_energy)


def _rng(state: State, step: int, stream: int) -> np.random.Generator:
    return np.random.default_rng([stream, step, state.engine.seed])
