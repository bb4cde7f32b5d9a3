"""The whole step of a simulation, its state between calls, and the little of it that the host does.

The engine runs the thermostat, the barostat and the deformation. They act at fixed step numbers and draw
random numbers by step number, so it makes no difference how the steps are divided among calls.
"""

import functools
import math
from collections.abc import Container, Mapping
from dataclasses import dataclass, field

import numpy as np

from ..backends.engine import Advanced, Clock, Exploded, Watch
from ..base import interrupts
from ..base.checks import Floats, read_only
from ..compiler.step import STRAINS, Step, compile_step
from ..compiler.timetable import MOST_TIMED_STEPS
from ..integrate.barostat import Barostat
from ..integrate.deformation import Deformation
from ..integrate.integrators import Integrator
from ..integrate.motion import Groups, Shifts
from ..integrate.operations import Operation
from ..integrate.variables import SIZE, matrix_names, vector_names
from ..model.box import sides_of
from . import straining
from .context import Context
from .frames import FrameCopies

_CENTRE_DRIFT = 0.02  # nm along an axis: how far the centre of mass typically gets before it is put back
_SMALL_SYSTEM = 300  # atoms: beyond that it may get farther, in proportion to the system's width
_FEWEST_STEPS = 20  # between two times that it is put back
_BOX, _CENTRE = [name for row in matrix_names("box") for name in row], vector_names("centre")


@dataclass
class Coupling:
    """What acts on the whole system beside the integrator, and the state of both. Chunks work on a copy."""

    barostat: Barostat | None = None
    deformation: Deformation | None = None
    given_box: Floats | None = None  # before steps changed it
    state: Mapping[str, float] = field(default_factory=dict)  # what the operations keep, by name
    may_drift: bool = True  # something other than steps has happened since the momentum was looked at
    remove_drift: bool = False
    centre: Floats | None = None  # where `remove_drift` keeps the centre of mass, once the atoms have moved
    groups: Groups = ()  # that move at a set velocity

    @property
    def given_sides(self) -> Floats:
        return sides_of(self.given_box)

    @property
    def straining(self) -> dict[str, Barostat | Deformation]:
        """What changes the box, by the Simulation's name for it."""
        both: dict[str, Barostat | Deformation | None] = {
            "deformation": self.deformation,
            "barostat": self.barostat,
        }
        return {name: each for name, each in both.items() if each}

    def shears(self, dimensions: int) -> bool:
        return any(straining.shears(each, dimensions) for each in self.straining.values())

    def operations(self, integrator: Integrator, dimensions: int) -> tuple[Operation, ...]:
        return _operations(integrator, tuple(self.straining.values()), dimensions)

    def step_with(self, integrator: Integrator, dimensions: int, precision: str) -> Step:
        return _step(integrator, tuple(self.straining.values()), self.groups, dimensions, precision)

    def forget(self, names: Container[str]) -> None:
        """Let these variables start from 0 again."""
        self.state = {name: value for name, value in self.state.items() if name not in names}

    def check(self, context: Context) -> None:
        """Refuse a barostat or a deformation that does not suit the atoms, their terms, or each other."""
        straining.check_interfaces(context.box, self.barostat)
        straining.check_rates(self.deformation, context.integrator.dt)
        modes = []
        for cause, each in self.straining.items():
            straining.check_system(context, cause)
            straining.check_terms(context, cause)
            modes.append(np.abs(np.reshape(each.modes(context.engine.dimensions), (-1, 3, 3))).sum(axis=0))
        if len(modes) == 2 and len(shared := np.argwhere(modes[0] * modes[1])):
            a, b = shared[0]
            pressures = ", ".join("None" if axis == a else "p" for axis in range(context.engine.dimensions))
            remedy = f"hold that axis, as in md.Barostat(({pressures}))" if a == b else "use another coupling"
            raise ValueError(
                f"the barostat and the deformation would both change {'xyz'[b]}{'xyz'[a]}: {remedy}"
            )

    def advance(
        self, context: Context, clock: Clock, step: int, steps: int, copies: FrameCopies
    ) -> tuple[int, float, float, float]:
        """Returns the step reached, the thermostat's heat, and the work of the box and of the time."""
        program, driving = context.forcefield.program, 0.0
        longest = 1 if program.host_slots else steps if program.timed_constants is None else MOST_TIMED_STEPS
        watch = None if self.straining else copies.watch  # a strain comes after the engine's copy
        end, heat, work = step + steps, self.stop_drift(context), 0.0
        recentring = self._recentring_interval(context)
        while step < end:
            if context.forcefield.box is not context.box and not straining.fits(context):
                work += self._refit(context)
            stop = min(end, step + longest, interrupts.next_check(step), copies.next_stop(step, bool(watch)))
            stop = min(stop, step - step % recentring + recentring) if recentring else stop
            advanced, values = self.take_steps(context, clock, step, stop - step, watch)
            start, step, driving = step, step + advanced.steps, driving + advanced.work
            heat, work = heat + advanced.heat + values.get("heat", 0.0), work + values.get("work", 0.0)
            if values.get("halt"):
                heat += self.warm_if_at_rest(context, step, values)
                work += self._refit(context) if self.straining else 0.0
            if recentring and self.centre is not None and step % recentring == 0:
                context.translate(self.centre - _centre(context))
            copies.take(context, start, step, advanced.watched)
            if interrupts.must_yield():
                break
        context.on_constraints = True
        return step, heat, work, driving

    def inputs(self, context: Context) -> dict[str, float]:
        """The variables that the operations start from, but for those that the engine fills in."""
        integrator, (tail_energy, tail_virial) = context.integrator, context.forcefield.tail
        values = {
            "kT": -1.0 if integrator.temperature is None else context.thermal_energy,
            "freedom": context.degrees_of_freedom,
            "atoms": context.system.n_atoms,
            "tail_energy": tail_energy,
            "tail_virial": tail_virial,
        }
        for operation in self.operations(integrator, context.engine.dimensions):
            values |= {**operation.numbers, **{name: self.state.get(name, 0.0) for name in operation.state}}
        if self.straining and context.box is not None:
            values |= straining.limits(context) | dict(zip(_BOX, context.box.ravel(), strict=True))
            values |= {} if self.centre is None else dict(zip(_CENTRE, self.centre, strict=True))
        return values

    def take_steps(
        self, context: Context, clock: Clock, step: int, steps: int, watch: Watch | None = None
    ) -> tuple[Advanced, dict[str, float]]:
        """In one call of the engine. Returns what that does, and the global operations' variables."""
        engine = context.engine
        compiled = self.step_with(context.integrator, engine.dimensions, engine.precision)
        places, variables = compiled.program.places, None
        if compiled.program.operations:
            variables, inputs = np.zeros(SIZE), self.inputs(context)
            for name in inputs.keys() & places.keys():
                variables[places[name]] = inputs[name]
        context.invalidate()
        context.expect_shifts(compiled.shifts)
        advanced = engine.advance(steps, compiled, step, variables, clock, watch)
        if variables is None:
            return advanced, {}
        values = dict(zip(places, variables[list(places.values())].tolist(), strict=True))
        operations = self.operations(context.integrator, engine.dimensions)
        kept = {name: values[name] for operation in operations for name in operation.state}
        if values.get("failed") or not all(map(math.isfinite, kept.values())):
            raise Exploded
        self.state = {**self.state, **kept}
        if compiled.program.any_has(STRAINS):
            box = np.reshape([values[name] for name in _BOX], (3, 3))
            context.box = context.box if np.array_equal(box, context.box) else read_only(box)  # type: ignore[arg-type]
            self.centre = None if self.centre is None else np.array([values[name] for name in _CENTRE])
        return advanced, values

    def _refit(self, context: Context) -> float:
        flip = straining.shears(self.deformation, context.engine.dimensions)
        rates = self.deformation
        stretches = rates is not None and (self.barostat is None or any((rates.xx, rates.yy, rates.zz)))
        return straining.refit(context, "deformation" if stretches else "barostat", self.given_sides, flip)

    def warm_if_at_rest(self, context: Context, step: int, values: Mapping[str, float]) -> float:
        """Draw velocities, if a thermostat has found none to rescale. Returns the heat."""
        if not values.get("at_rest"):
            return 0.0
        before, rng = context.engine.kinetic_energy(), np.random.default_rng([1, step, context.engine.seed])
        context.load(context.array("positions"), context.velocities_at(context.thermal_energy, rng))
        return context.engine.kinetic_energy() - before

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
        drift = _CENTRE_DRIFT * max(system.n_atoms / _SMALL_SYSTEM, 1) ** (1 / 3)
        flight = drift / math.sqrt(context.thermal_energy / system.mass.sum())
        return max(int(max(flight, friction * flight**2 / 2) / context.integrator.dt), _FEWEST_STEPS)

    def stop_drift(self, context: Context) -> float:
        """Stop the centre of mass, if asked or if rescaling would count its motion. Returns the heat."""
        integrator = context.integrator
        if integrator.atom_friction is not None or not (
            self.remove_drift or integrator.temperature is not None
        ):
            return 0.0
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


@functools.lru_cache(maxsize=16)
def _operations(
    integrator: Integrator, straining: tuple[Barostat | Deformation, ...], dimensions: int
) -> tuple[Operation, ...]:
    return sum((each.operations(integrator.dt, dimensions) for each in straining), integrator.operations())


@functools.lru_cache(maxsize=64)
def _step(
    integrator: Integrator,
    causes: tuple[Barostat | Deformation, ...],
    groups: Groups,
    dimensions: int,
    precision: str,
) -> Step:
    shifts = Shifts.of(groups, integrator.dt) if groups else None
    return compile_step(integrator.moves(), _operations(integrator, causes, dimensions), precision, shifts)


def _centre(context: Context) -> Floats:
    """No atom is fixed, so the engine's positions are the context's."""
    mass = context.system.mass
    return np.asarray(np.einsum("i,ia->a", mass, context.engine.positions()) / mass.sum())
