"""The moving state: an engine with its forces, stepped in chunks that are each checked for an explosion."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ..backends.engine import Engine, Exploded, Motion
from ..physics.box import side_lengths
from ..physics.checks import Floats
from ..physics.integrators import Integrator, Langevin
from ..physics.units import BOLTZMANN
from .forcefield import ForceField
from .history import History, Sample
from .relax import StuckError, ease_apart, slow_down
from .stability import REFERENCE_STEPS, Reference, UnstableError, likely_cause

FIRST_CHUNK = 16
CRUSHING_ENERGY = 1e15  # kJ/mol


@dataclass(frozen=True)
class Totals:
    energies: dict[str, float]
    virial: float
    kinetic: float
    jump: float

    @property
    def continuous(self) -> float:
        """The total energy without its jumps at plain cutoffs: what the forces conserve."""
        return self.kinetic + sum(self.energies.values()) - self.jump


class Dynamics:
    """The caller holds the simulation's lock, and has checked its input."""

    def __init__(
        self, engine: Engine, forcefield: ForceField, integrator: Integrator, longest_chunk: int
    ) -> None:
        self.engine, self.forcefield, self.integrator = engine, forcefield, integrator
        self.box = engine.system.box
        self.mobility = engine.inverse_mass[:, None] * (np.arange(3) < engine.dimensions)
        self.revision = 0
        self._longest_chunk = longest_chunk
        self.restart()
        engine.install(forcefield.program, forcefield.kernels, forcefield.arguments)

    def restart(self) -> None:
        self.step = 0
        self._epoch = (0, 0.0)  # the step and time at which the time step last changed
        self._heat = 0.0
        self.history = History()
        self.load(self.engine.system.positions, self.engine.system.velocities)

    @property
    def time(self) -> float:
        return self._epoch[1] + (self.step - self._epoch[0]) * self.integrator.dt

    @property
    def volume(self) -> float:
        return math.inf if self.box is None else float(np.prod(np.diag(self.box)))

    @property
    def degrees_of_freedom(self) -> int:
        """A thermostat's kicks move the centre of mass too; Newton's equations leave it be."""
        free = int(np.count_nonzero(self.mobility))
        return free if isinstance(self.integrator, Langevin) or free <= 3 else free - 3

    def _changed(self) -> None:
        """After anything but a step: what came before says nothing about stability now."""
        self.revision += 1
        self._totals: Totals | None = None
        self._reference: Reference | None = None
        self._calm_since = self.step

    def load(self, positions: Floats, velocities: Floats) -> None:
        self.engine.load(positions, velocities, side_lengths(self.box))
        self._changed()
        # Until the next step, reading gives back exactly what was written, whatever the precision.
        self._arrays = {"positions": positions, "velocities": velocities}

    def install(self, forcefield: ForceField) -> None:
        self.engine.install(forcefield.program, forcefield.kernels, forcefield.arguments)
        self.forcefield = forcefield
        self._changed()

    def set_integrator(self, integrator: Integrator) -> None:
        self._epoch = (self.step, self.time)
        self.integrator = integrator
        self._changed()

    def array(self, name: str) -> Floats:
        if name not in self._arrays:
            self._arrays[name] = getattr(self.engine, name)()
        self._arrays[name].flags.writeable = False
        return self._arrays[name]

    def totals(self) -> Totals:
        if self._totals is None:
            measured, field = self.engine.measure(), self.forcefield
            by_name = dict(zip(field.program.names, measured.energies.tolist(), strict=True))
            energies, virial = {name: by_name[name] for name in field.enabled}, measured.virial
            for name in field.enabled:
                for part in field.constants(name):
                    energies[name] += part.energy + part.energy_volume / self.volume
                    virial += part.virial_volume / self.volume
            self._totals = Totals(energies, float(virial), float(measured.kinetic), float(measured.jump))
        return self._totals

    def relax(self) -> None:
        """Ease overlaps apart; on failure, leave the atoms where they were."""
        start, velocities = self.array("positions"), self.array("velocities")

        def forces_at(positions: Floats) -> Floats:
            if positions is not self._arrays.get("positions"):
                self.load(positions, velocities)
            return self.engine.forces()

        system, dt = self.engine.system, self.integrator.dt
        size = float(system.sigma.max()) or 0.3
        kT = self._motion().thermal_energy or self.engine.kinetic_energy() / (1.5 * system.n_atoms)
        rng = np.random.default_rng([self.engine.seed, self.step])
        try:
            # Two atoms on one spot have a vast energy, but their force has no direction and may be zero.
            crushed = not abs(self.totals().continuous) < CRUSHING_ENERGY
            nudged = rng.normal(start, 1e-4 * size * (self.mobility > 0)) if crushed else start
            eased = ease_apart(forces_at, nudged, self.mobility, size, dt, kT, rng)
            if eased is not start:
                self.load(eased, slow_down(velocities, system.mass, size, dt))
        except StuckError:
            # Downhill led into a bottomless attraction. That is no overlap: a run will report the collapse.
            collapsed = not sum(self.totals().energies.values()) > 0
            self.load(start, velocities)
            if not collapsed:
                raise
        except BaseException:
            self.load(start, velocities)
            raise

    def _motion(self) -> Motion:
        integrator = self.integrator
        if not isinstance(integrator, Langevin):
            return Motion(integrator.dt)
        damping = math.exp(-integrator.friction * integrator.dt)
        return Motion(integrator.dt, damping, BOLTZMANN * integrator.temperature)

    def _record(self) -> None:
        totals = self.totals()
        self.history._record(Sample(self.step, self.time, totals.kinetic, dict(totals.energies)))

    def _renew_reference(self) -> Reference:
        totals, n_atoms = self.totals(), self.engine.system.n_atoms
        kinetic = totals.kinetic + 1.5 * n_atoms * self._motion().thermal_energy
        scale = sum(map(abs, totals.energies.values()))
        return Reference.of(self.step, totals.continuous - self._heat, kinetic, scale, n_atoms)

    def advance(self, most: int) -> int:
        """Take one chunk of at most `most` steps, and say how many. Chunks grow while all is calm."""
        steps = min(most, self._longest_chunk, max(FIRST_CHUNK, self.step - self._calm_since))
        if self._reference is None or self.step - self._reference.step >= REFERENCE_STEPS:
            self._reference = self._renew_reference()
        if math.isfinite(self._reference.conserved):
            self._record()
        before = self._totals, self._arrays
        self.engine.checkpoint()
        try:
            self._totals, self._arrays = None, {}
            heat = self._heat + self.engine.advance(steps, self._motion(), self.step)
            if self._reference.is_broken_by(self.totals().continuous - heat, self.totals().kinetic):
                raise Exploded
        except BaseException as error:  # an interrupt too must leave a whole step behind
            self.engine.restore()
            self._totals, self._arrays = before
            if not isinstance(error, Exploded):
                raise
            if steps > FIRST_CHUNK:
                self._calm_since = self.step  # close in on the trouble in short chunks
                return 0
            raise UnstableError(self._explain(steps)) from None
        self.step, self._heat = self.step + steps, heat
        self._record()
        return steps

    def _explain(self, steps: int) -> str:
        system = self.engine.system
        thermal = max(self.totals().kinetic / (1.5 * system.n_atoms), self._motion().thermal_energy, 0.1)
        positions, dt = self.array("positions"), self.integrator.dt
        cause = likely_cause(self.forcefield.parts, system, positions, self.box, dt, thermal)
        return (
            f"The simulation exploded before step {self.step + steps + 1}: its energy ran away. {cause} "
            f"It is back at step {self.step}, the last sound state."
        )
