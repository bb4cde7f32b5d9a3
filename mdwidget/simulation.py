"""The object that scripts and the widget both drive."""

from __future__ import annotations

import dataclasses
import logging
import os
import warnings
from collections.abc import Iterable
from importlib import import_module
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from .backends.choice import choose, engine_class
from .base import checks
from .base.checks import Floats
from .base.constants import BOLTZMANN
from .base.interrupts import HeldInterrupt, stride_for
from .base.locking import FairLock
from .base.progress import Progress
from .core import forcefield
from .core.checkpoint import Moment
from .core.context import State
from .core.derivatives import Derivatives
from .core.minimization import USUAL_TOLERANCE
from .core.replication import replicated
from .core.sampling import chunk_for
from .core.sensitivity import Sensitivity
from .core.stepper import Dynamics
from .core.switching import Switching
from .core.transaction import Transaction
from .core.views import StateView
from .forces.interaction import Interaction
from .integrate.integrators import Barostat, Integrator, VelocityVerlet
from .integrate.time_step import suited
from .io.trajectory import recorder
from .model.box import as_box
from .model.replicate import as_counts
from .model.system import System, as_vectors

_DEFAULT_INTEGRATOR = VelocityVerlet()
_HOW_TO_SET = {
    "temperature": "call sim.set_temperature(...)",
    "enabled": "call sim.select([...]) or sim.toggle(...)",
    "interactions": "call sim.add(...) or sim.update(...)",
    "dt": "assign sim.integrator, as in md.VelocityVerlet(dt=0.002)",
    "pressure": "assign sim.barostat, as in md.Barostat(1 * md.units.bar)",
}
_SHORT_OF_MINIMUM = {
    "single": "single precision cannot resolve these forces any better. "
    "Pass precision='double' to the Simulation, or ask for less",
    "double": "double precision cannot resolve these forces any better. Ask for less",
    "stalled": "it makes no more progress. A pair may rest at a cutoff where the force jumps: "
    "use truncation='force-shifted', or ask for less",
    "unfinished": "the energy was still falling. Call it again, or raise max_evaluations",
}


class Simulation(Switching, Derivatives, Sensitivity):
    """A system that moves under a tuple of interactions, each of which can be switched at any time.

    Args:
        system: the atoms and their starting state.
        interactions: all start switched on.
        integrator: md.VelocityVerlet, md.Langevin, md.VelocityRescaling or md.NoseHoover.
        backend: "auto", "cuda" (or "gpu") for the GPU of either vendor, which never falls back, or "cpu".
        precision: "single" or "double".
        seed: of the random numbers. Left out, it follows from the state at step 0, or fresh velocities,
            so runs that start differently are independent. The same calls give the same bits.
        barostat: an md.Barostat holds the pressure; None holds the volume.
        remove_drift: keep the centre of mass where it is, unless a force from outside moves it.

    Any thread may call any method; it takes effect between steps.
    """

    _preset: str | None = None  # the name of the preset that this was loaded as

    def __init__(
        self,
        system: System,
        interactions: Iterable[Interaction] | Interaction = (),
        integrator: Integrator = _DEFAULT_INTEGRATOR,
        backend: str = "auto",
        precision: str = "single",
        seed: int | None = None,
        *,
        barostat: Barostat | None = None,
        remove_drift: bool = False,
    ) -> None:
        if not isinstance(system, System):
            raise TypeError(
                f"system is a {type(system).__name__}: build one with md.System(positions, box=...)"
            )
        terms = forcefield.as_interactions(interactions)
        _check_integrator(integrator)
        _check_barostat(barostat, system)
        checks.one_of("precision", precision, ("single", "double"))
        key, remove_drift = 0 if seed is None else as_seed(seed), checks.flag("remove_drift", remove_drift)
        self._choice = choose(backend)
        if self._choice.wasted_gpu:
            warnings.warn(self._choice.reason, RuntimeWarning, stacklevel=2)
        logging.getLogger("mdwidget").info(self._choice.reason)
        engine_class(self.backend).check_room(system, forcefield.given_reach(terms), precision)
        engine = engine_class(self.backend)(system, system._inverse_mass, system.dimensions, precision, key)
        field = forcefield.build(engine, system.box, terms, [term.name for term in terms])
        self._state = State(engine, field, suited(integrator, field.every, system))
        self._dynamics = Dynamics(self._state, barostat, seed is not None, remove_drift)
        self._lock = FairLock()
        self._recorders: list[recorder.Recorder] = []

    def __repr__(self) -> str:
        return (
            f"<Simulation of {self.system.n_atoms} atoms at step {self.step}, {self.enabled}, "
            f"{self.backend}, {self.precision} precision>"
        )

    def __setattr__(self, name: str, value: object) -> None:
        """Refuse what Python would store without any effect, such as a misspelt name."""
        settable = [key for key, member in vars(Simulation).items() if getattr(member, "fset", None)]
        wraps_method = callable(value) and callable(getattr(Simulation, name, None))
        if not (name.startswith("_") or name in settable or wraps_method):
            remedy = _HOW_TO_SET.get(name) or checks.suggest(name, settable)
            raise AttributeError(f"{name!r} of a Simulation cannot be set: {remedy}")
        super().__setattr__(name, value)

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "a Simulation holds compiled code and cannot be copied or pickled: sim.fork() makes another"
        )

    def run(self, steps: int, *, progress: bool = True) -> None:
        """Advance. If the run explodes, raise UnstableError and keep the last sound state.

        An interrupt stops it on a whole step. A long run shows a bar, unless `progress` is False.
        """
        steps, done, n_atoms = checks.whole_number("steps", steps), 0, self.system.n_atoms
        bar = Progress(steps, checks.flag("progress", progress))
        with bar:
            while done < steps:
                with self._lock, HeldInterrupt(stride_for(self.backend, n_atoms)):
                    chunk = chunk_for(self.backend, n_atoms, steps, len(self.history.samples))
                    done += recorder.advance(self._dynamics, min(steps - done, chunk), self._recorders)
                bar.show(done)

    def record(
        self, path: str | os.PathLike[str], every: int = 100, *, append: bool = False
    ) -> recorder.Recorder:
        """Write the atoms to a .dcd, .xtc or .xyz file now, and after every `every` steps from now on.

        The file is complete at all times. One that is there already is kept under a numbered name,
        or with `append` is continued.
        """
        every = checks.whole_number("every", every, at_least=1)
        append = checks.flag("append", append)
        with self._lock, HeldInterrupt():
            return recorder.start(self._dynamics, self._recorders, path, every, append)

    def reset(self, *, relax: bool = False) -> None:
        """Return to the starting state and box at step 0, with the present tuple, integrator and barostat.

        `relax` then eases apart any atoms that overlap at the start.
        """
        relax = checks.flag("relax", relax)
        with self._lock, Transaction(self._dynamics, moves_atoms=True):
            self._dynamics.restart()
            if relax:
                self._dynamics.relax()

    def fork(self, *, seed: int | None = None) -> Simulation:
        """Another Simulation that goes on from here by itself, with the same history.

        It draws the same random numbers as this one, unless it is given a `seed`.
        """
        moment = self._moment()
        if seed is not None:
            moment = dataclasses.replace(moment, seed=as_seed(seed), seed_given=True)
        field = moment.forcefield
        terms = [term for term in field.interactions if term.name in field.enabled]
        same_box = self.system.box is field.box  # or else the terms may not fit the starting box
        other = Simulation(
            self.system, terms if same_box else (), moment.integrator, self.backend, self.precision, 0
        )
        other._choice, other._preset = self._choice, self._preset
        other._rewind(moment)
        return other

    def replicate(self, nx: int | Iterable[int], ny: int | None = None, nz: int | None = None) -> Simulation:
        """Another Simulation, at step 0, of copies of the present state side by side, each with its terms.

        The counts and the atoms' order are those of `System.replicate`.
        """
        now, counts = self._moment(), as_counts(nx, ny, nz, self.system.dimensions)
        system, terms = replicated(self.system, now, counts)
        seed, baths = now.seed if now.seed_given else None, now.baths
        larger = Simulation(
            system, (), now.integrator, self.backend, self.precision, seed, remove_drift=baths.remove_drift
        )
        larger._choice = self._choice
        larger._change(lambda _: (tuple(terms), now.forcefield.enabled), relax=False)
        larger.barostat = baths.barostat
        larger.reset()  # so that the history shows no toggle
        return larger

    def _moment(self) -> Moment:
        with self._lock, HeldInterrupt():
            return self._dynamics.moment()

    def _rewind(self, moment: Moment) -> None:
        with self._lock, Transaction(self._dynamics, moves_atoms=True):
            self._dynamics.go_to(moment)

    # The state

    @property
    def positions(self) -> StateView:
        """(N, 3) in nm, unwrapped, in the system's order. Assign to it or to its items."""
        return self._view("positions")

    @positions.setter
    def positions(self, value: ArrayLike) -> None:
        self._write("positions", value)

    @property
    def velocities(self) -> StateView:
        """(N, 3) in nm/ps, at the same time as the positions. Assign to it or to its items."""
        return self._view("velocities")

    @velocities.setter
    def velocities(self, value: ArrayLike) -> None:
        self._write("velocities", value)

    def _view(self, name: str) -> StateView:
        def read() -> Floats:
            with self._lock, HeldInterrupt():
                return self._state.array(name)

        return StateView(name, read, lambda values: self._write(name, values), self._lock)

    def _write(self, name: str, value: ArrayLike) -> None:
        if isinstance(value, StateView) and (value._name, value._lock) == (name, self._lock):
            return  # as at the end of `sim.velocities *= 2`, which has written already
        values = as_vectors(name, value, self.system.dimensions, self.system.n_atoms)
        with self._lock, Transaction(self._dynamics, moves_atoms=True):
            state = {key: self._state.array(key) for key in ("positions", "velocities")}
            self._dynamics.load(**state | {name: values})

    @property
    def integrator(self) -> Integrator:
        """Assign another to change the time step or the thermostat."""
        return self._state.integrator

    @integrator.setter
    def integrator(self, integrator: Integrator) -> None:
        _check_integrator(integrator)
        with self._lock, Transaction(self._dynamics):
            self._dynamics.set_integrator(integrator)

    @property
    def barostat(self) -> Barostat | None:
        """Assign an md.Barostat to hold the pressure, or None to hold the volume."""
        return self._dynamics.baths.barostat

    @barostat.setter
    def barostat(self, barostat: Barostat | None) -> None:
        _check_barostat(barostat, self.system)
        with self._lock, Transaction(self._dynamics):
            self._dynamics.set_barostat(barostat)

    @property
    def box(self) -> Floats | None:
        """Three row vectors in nm, or None in open space. Assign another, and the atoms scale with it."""
        with self._lock:
            return self._state.box

    @box.setter
    def box(self, value: ArrayLike) -> None:
        box = as_box(value, self.system.dimensions)
        if box is None or self.system.box is None:
            raise ValueError(
                "a Simulation cannot change between open space and a periodic box: make another from "
                "sim.system.replace(positions=sim.positions, velocities=sim.velocities, box=...)"
            )
        with self._lock, Transaction(self._dynamics, moves_atoms=True):
            self._dynamics.set_box(box)

    def set_temperature(self, temperature: float) -> None:
        """Scale the velocities to this temperature in K, and aim the thermostat, if any, at it."""
        temperature = checks.number("temperature", temperature, at_least=0)
        with self._lock, Transaction(self._dynamics, moves_atoms=True):
            state, integrator, self._dynamics.scaled_to = self._state, self.integrator, temperature
            if integrator.temperature is not None:
                self.integrator = dataclasses.replace(integrator, temperature=temperature)
            rng = np.random.default_rng([state.engine.seed, self.step])
            self.velocities = state.velocities_at(BOLTZMANN * temperature, rng)

    def minimize(self, tolerance: float | None = None, *, max_evaluations: int = 10_000) -> float:
        """Move the atoms downhill until no force component is above `tolerance`, in kJ/mol/nm.

        Left out, that is 1e-3, or what rounding leaves, or up to 1 if it makes no more progress.
        Returns the largest that is left, and warns if that is more. Velocities and fixed atoms stay.
        """
        tolerance = None if tolerance is None else checks.number("tolerance", tolerance, above=0)
        most = checks.whole_number("max_evaluations", max_evaluations, at_least=1)
        with self._lock, Transaction(self._dynamics, moves_atoms=True):
            end, outcome = self._dynamics.minimize(tolerance, most)
        if outcome != "reached":
            reason = _SHORT_OF_MINIMUM[self.precision if outcome == "rounded" else outcome]
            aim = tolerance or USUAL_TOLERANCE
            stop = f"minimize stopped at a force of {end.force:.2g} kJ/mol/nm, above {aim:g}"
            warnings.warn(f"{stop}: {reason}", RuntimeWarning, stacklevel=2)
        return end.force

    # These belong to a later layer, and load only when called.

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the whole state to one file, atomically. `md.load` reads it."""
        import_module("mdwidget.io.save").save(self, path)

    def plot(self) -> Any:
        """A matplotlib figure of the energies so far."""
        return import_module("mdwidget.plotting.figures").energy_figure(self)

    def snapshot(self) -> Any:
        """A py3Dmol view of the atoms that stays in a saved notebook and works offline."""
        return import_module("mdwidget.plotting.snapshot").snapshot(self)

    def replay(self, steps: int, *, every: int = 10) -> Any:
        """Run, and return a py3Dmol animation of it that stays in a saved notebook and works offline."""
        return import_module("mdwidget.plotting.replay").run_and_replay(self, steps, every)

    def to_python(self) -> str:
        """The text of a script that builds the present set-up again."""
        return str(import_module("mdwidget.io.script").script(self))


def as_seed(seed: object) -> int:
    return checks.whole_number("seed", seed) % 2**64


def _check_integrator(integrator: object) -> None:
    if not isinstance(integrator, Integrator):
        raise TypeError(f"{integrator!r} is no integrator: give one such as md.VelocityVerlet(dt=0.002)")


def _check_barostat(barostat: object, system: System) -> None:
    if barostat is None:
        return
    if not isinstance(barostat, Barostat):
        raise TypeError(
            f"{barostat!r} is no barostat: give one such as md.Barostat(1 * md.units.bar), or None"
        )
    if system.box is None:
        raise ValueError("open space has no volume for a barostat to change: give the System a box")
    if len(system.fixed):
        raise ValueError("a barostat would move the fixed atoms with the box: free them, or leave it out")
