"""The object that scripts and the widget both drive."""

from __future__ import annotations

import dataclasses
import logging
import warnings
from collections.abc import Callable, Iterable
from importlib import import_module
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from ..backends.choice import choose, engine_class
from ..physics import checks
from ..physics.checks import Floats
from ..physics.integrators import Integrator, VelocityVerlet
from ..physics.interaction import Interaction
from ..physics.system import System
from ..physics.units import BOLTZMANN
from . import forcefield
from .dynamics import Dynamics
from .forcefield import Compilation, ForceField
from .history import Event, History
from .lock import FairLock
from .views import StateView

# Atom-steps between two checks for an explosion: some tens of milliseconds, so that other threads get a turn.
_CHUNK_WORK = {"cpu": 200_000, "cuda": 100_000_000}
_LONGEST_CHUNK, _SHORTEST_CHUNK = 2000, 50
_DEFAULT_INTEGRATOR = VelocityVerlet()
_HOW_TO_SET = {
    "temperature": "call sim.set_temperature(...)",
    "enabled": "call sim.select([...]) or sim.toggle(...)",
    "interactions": "call sim.add(...) or sim.update(...)",
    "dt": "assign sim.integrator, as in md.VelocityVerlet(dt=0.002)",
}


class Simulation:
    """A system that moves under a tuple of interactions, each of which can be switched at any time.

    Args:
        system: the atoms and their starting state.
        interactions: all start switched on.
        integrator: md.VelocityVerlet or md.Langevin.
        backend: "auto", "cuda" (or "gpu"), which never falls back, or "cpu".
        precision: "single" or "double".
        seed: the same seed and calls give the same trajectory on the same machine.

    Any thread may call any method; it takes effect between steps.
    """

    def __init__(
        self,
        system: System,
        interactions: Iterable[Interaction] | Interaction = (),
        integrator: Integrator = _DEFAULT_INTEGRATOR,
        backend: str = "auto",
        precision: str = "single",
        seed: int = 0,
    ) -> None:
        if not isinstance(system, System):
            raise TypeError(
                f"system is a {type(system).__name__}: build one with md.System(positions, box=...)"
            )
        terms = forcefield.as_interactions(interactions)
        _check_integrator(integrator)
        checks.one_of("precision", precision, ("single", "double"))
        seed = checks.whole_number("seed", seed) % 2**64
        self._choice = choose(backend)
        if self._choice.wasted_gpu:
            warnings.warn(self._choice.reason, RuntimeWarning, stacklevel=2)
        logging.getLogger("mdwidget").info(self._choice.reason)
        engine = engine_class(self.backend)(system, system._inverse_mass, system.dimensions, precision, seed)
        field = forcefield.build(engine, system.box, terms, [term.name for term in terms])
        chunk = int(np.clip(_CHUNK_WORK[self.backend] // system.n_atoms, _SHORTEST_CHUNK, _LONGEST_CHUNK))
        self._dynamics = Dynamics(engine, field, integrator, chunk)
        self._lock = FairLock()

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
            "a Simulation holds compiled code and cannot be copied or pickled: make another from "
            "sim.system.replace(positions=sim.positions, velocities=sim.velocities) and sim.interactions"
        )

    def run(self, steps: int) -> None:
        """Advance. If the run explodes, raise UnstableError and keep the last sound state."""
        remaining = checks.whole_number("steps", steps)
        while remaining:
            with self._lock:
                remaining -= self._dynamics.advance(remaining)

    def reset(self, *, relax: bool = False) -> None:
        """Return to the starting state at step 0, with the present tuple and integrator.

        `relax` then eases apart any atoms that overlap at the start.
        """
        relax = checks.flag("relax", relax)
        with self._lock:
            self._dynamics.restart()
            if relax:
                self._dynamics.relax()

    # The tuple

    @property
    def interactions(self) -> tuple[Interaction, ...]:
        """Every interaction, on or off."""
        return self._dynamics.forcefield.interactions

    @property
    def enabled(self) -> tuple[str, ...]:
        """The names of the interactions that are on."""
        return self._dynamics.forcefield.enabled

    @property
    def kernel_source(self) -> str:
        """The code that was generated and compiled for the enabled tuple."""
        return self._dynamics.forcefield.program.source

    @property
    def compilation(self) -> Compilation:
        """How many seconds the present kernel took to get, and whether it came from the cache."""
        kernels = self._dynamics.forcefield.kernels
        return Compilation(kernels.seconds, kernels.cached)

    def toggle(self, name: str, on: bool | None = None, *, relax: bool = False) -> None:
        """Switch one interaction on or off, or over. `relax` first eases overlapping atoms apart."""
        name = self._dynamics.forcefield.named(name).name
        on = name not in self.enabled if on is None else checks.flag("on", on)
        self._change(
            lambda old: (old.interactions, {*old.enabled, name} - ({name} if not on else set())), relax
        )

    def select(self, names: Iterable[str], *, relax: bool = False) -> None:
        """Switch exactly these interactions on, with one compilation."""
        chosen = self._known(names)
        self._change(lambda old: (old.interactions, chosen), relax)

    def prepare(self, names: Iterable[str]) -> None:
        """Compile the kernel for these interactions now, so that switching to them later is instant."""
        forcefield.build(self._dynamics.engine, self.box, self.interactions, self._known(names))

    def update(self, name: str, /, **parameters: Any) -> None:
        """Change parameters or options of one interaction. A new value of a number compiles nothing."""
        name = self._dynamics.forcefield.named(name).name

        def edit(old: ForceField) -> tuple[tuple[Interaction, ...], Iterable[str]]:
            terms = (term.replace(**parameters) if term.name == name else term for term in old.interactions)
            return tuple(terms), old.enabled

        self._change(edit, relax=False)

    def add(self, interaction: Interaction, *, relax: bool = False) -> None:
        """Add an interaction, switched on."""
        (term,) = forcefield.as_interactions([interaction])
        self._change(
            lambda old: (forcefield.as_interactions([*old.interactions, term]), [*old.enabled, term.name]),
            relax,
        )

    def _known(self, names: Iterable[str]) -> list[str]:
        return [
            self._dynamics.forcefield.named(name).name
            for name in ([names] if isinstance(names, str) else names)
        ]

    def _change(
        self, edit: Callable[[ForceField], tuple[tuple[Interaction, ...], Iterable[str]]], relax: bool
    ) -> None:
        """Compile without the lock, so that the old kernel keeps running; then swap."""
        dynamics, relax = self._dynamics, checks.flag("relax", relax)
        while True:
            old = dynamics.forcefield
            new = forcefield.build(dynamics.engine, self.box, *edit(old))
            with self._lock:
                if dynamics.forcefield is not old:
                    continue  # another thread got in first: apply this edit on top of its result
                try:
                    dynamics.install(new)
                    if relax:
                        dynamics.relax()
                except BaseException:
                    dynamics.install(old)
                    raise
                for term in new.interactions:
                    if (term.name in new.enabled) != (term.name in old.enabled):
                        dynamics.history._mark(
                            Event(self.step, self.time, term.name, term.name in new.enabled)
                        )
                return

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
            with self._lock:
                return self._dynamics.array(name)

        return StateView(read, lambda values: self._write(name, values), self._lock)

    def _write(self, name: str, value: ArrayLike) -> None:
        with self._lock:
            state = {key: self._dynamics.array(key) for key in ("positions", "velocities")}
            self._dynamics.load(**state | {name: checks.vectors(name, value, self.system.n_atoms)})

    @property
    def integrator(self) -> Integrator:
        """Assign another to change the time step or the thermostat."""
        return self._dynamics.integrator

    @integrator.setter
    def integrator(self, integrator: Integrator) -> None:
        _check_integrator(integrator)
        with self._lock:
            self._dynamics.set_integrator(integrator)

    def set_temperature(self, temperature: float) -> None:
        """Scale the velocities to this temperature in K, and aim the thermostat, if any, at it."""
        temperature = checks.number("temperature", temperature, at_least=0)
        with self._lock:
            dynamics = self._dynamics
            velocities = dynamics.array("velocities")
            if not self.kinetic_energy() > 1e-12 * BOLTZMANN * temperature:
                rng = np.random.default_rng([dynamics.engine.seed, self.step])
                velocities = rng.normal(size=velocities.shape) * np.sqrt(dynamics.mobility)
                if dynamics.degrees_of_freedom < np.count_nonzero(dynamics.mobility):
                    velocities -= np.average(velocities, axis=0, weights=self.system.mass)
            twice_kinetic = np.sum(self.system.mass[:, None] * velocities**2)
            wanted = dynamics.degrees_of_freedom * BOLTZMANN * temperature
            self.velocities = velocities * np.sqrt(wanted / twice_kinetic if twice_kinetic else 0.0)
            if self.integrator.temperature is not None:
                self.integrator = dataclasses.replace(self.integrator, temperature=temperature)

    @property
    def system(self) -> System:
        """The atoms, in their starting state."""
        return self._dynamics.engine.system

    @property
    def box(self) -> Floats | None:
        """Three row vectors in nm, or None in open space."""
        return self._dynamics.box

    @property
    def step(self) -> int:
        return self._dynamics.step

    @property
    def time(self) -> float:
        """In ps."""
        return self._dynamics.time

    @property
    def history(self) -> History:
        return self._dynamics.history

    @property
    def backend(self) -> str:
        return self._choice.name

    @property
    def backend_reason(self) -> str:
        """Why this backend runs, with the remedy if a GPU is present but unusable."""
        return self._choice.reason

    @property
    def precision(self) -> str:
        return self._dynamics.engine.precision

    @property
    def lock(self) -> FairLock:
        """`with sim.lock:` holds the atoms still, to read several things at one instant."""
        return self._lock

    @property
    def revision(self) -> int:
        """Grows with every change that is not a step."""
        return self._dynamics.revision

    # Measurements

    def energies(self) -> dict[str, float]:
        """The potential energy of each enabled term, in kJ/mol."""
        with self._lock:
            return dict(self._dynamics.totals().energies)

    def potential_energy(self) -> float:
        return float(sum(self.energies().values()))

    def kinetic_energy(self) -> float:
        with self._lock:
            return self._dynamics.totals().kinetic

    def temperature(self) -> float:
        """In K, from the kinetic energy."""
        return 2 * self.kinetic_energy() / (self._dynamics.degrees_of_freedom * BOLTZMANN)

    def virial(self) -> float:
        """The sum over pairs of r_ij . f_ij, in kJ/mol."""
        with self._lock:
            return self._dynamics.totals().virial

    def pressure(self) -> float:
        """(2 K + virial) / 3 V, in kJ/mol/nm^3. One of those is 16.6054 bar."""
        if self.box is None:
            raise ValueError("open space has no volume and so no pressure: give the System a box")
        with self._lock:
            return (2 * self.kinetic_energy() + self.virial()) / (3 * self._dynamics.volume)

    def forces(self) -> Floats:
        """(N, 3) in kJ/mol/nm."""
        with self._lock:
            return self._dynamics.engine.forces()

    # These two belong to a later layer, and load only when called.

    def plot(self) -> Any:
        """A matplotlib figure of the energies so far."""
        return import_module("mdwidget.uses.figures").energy_figure(self)

    def snapshot(self) -> Any:
        """A py3Dmol view of the atoms that stays in a saved notebook and works offline."""
        return import_module("mdwidget.uses.snapshot").snapshot(self)


def _check_integrator(integrator: object) -> None:
    if not isinstance(integrator, Integrator):
        raise TypeError(f"{integrator!r} is no integrator: give one such as md.VelocityVerlet(dt=0.002)")
