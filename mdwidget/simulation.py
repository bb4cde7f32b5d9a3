"""The Simulation class, which checks its input, takes the lock and delegates to the packages below."""

from __future__ import annotations

import dataclasses
import logging
import os
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from .backends.choice import Choice, choose
from .base import checks
from .base.checks import Floats
from .base.constants import BOLTZMANN
from .base.interrupts import HeldInterrupt
from .base.locking import FairLock
from .base.progress import Progress
from .core import forcefield, minimization, pressure, replication, switching
from .core import observables as observing
from .core.atom_array import AtomArray
from .core.context import Context
from .core.coupling import Coupling
from .core.forcefield import Compilation
from .core.history import History
from .core.per_atom import PerAtom
from .core.schedule import Schedule
from .core.seeding import as_seed
from .core.stepper import Stepper
from .core.views import StateView
from .derivatives import parameters, tangent
from .derivatives.hessian import HessianCache, to_host
from .derivatives.modes import Modes, solve
from .forces.interaction import Interaction
from .forces.variables import CollectiveVariable
from .integrate import motion
from .integrate.barostat import Barostat, check_barostat
from .integrate.deformation import Deformation, check_deformation
from .integrate.integrators import Integrator, VelocityVerlet, check_integrator
from .integrate.motion import MovingGroup
from .io import save, script, write
from .io.trajectory import recorder
from .model.box import as_box
from .model.replicate import as_counts
from .model.system import Atoms, System
from .observing.free_energy import FreeEnergy, of_metadynamics
from .observing.series import TimeSeries

_DEFAULT_INTEGRATOR = VelocityVerlet()
_HOW_TO_SET = {
    "temperature": "call sim.set_temperature(...)",
    "enabled": "call sim.select([...]) or sim.toggle(...)",
    "interactions": "call sim.add(...) or sim.update(...)",
    "dt": "assign sim.integrator, as in md.VelocityVerlet(dt=0.002)",
    "moving_groups": "call sim.move(atoms, velocity)",
    "pressure": "assign sim.barostat, as in md.Barostat(1 * md.units.bar)",
}

# A page shows a Simulation as the widget does, so it comes later among the layers. The package names it here.
PAGE_WRITER: list[Callable[..., None]] = []


class Simulation:
    """A system that moves under a tuple of interactions, each of which can be switched at any time.

    Args:
        system: the atoms and their starting state.
        interactions: the terms of the energy, which all start switched on.
        integrator: md.VelocityVerlet, md.Langevin, md.VelocityRescaling, md.NoseHoover or md.Brownian.
        backend: "auto", "cuda" (or "gpu") for the GPU of either vendor, which never falls back, or "cpu".
        precision: "single" or "double".
        seed: the random seed. Left out, it follows from the state at step 0, or from fresh velocities,
            so runs that start differently are independent. The same calls give the same bits.
        barostat: an md.Barostat holds the pressure; None holds the volume.
        remove_drift: keep the centre of mass where it is, unless a force from outside moves it.

    Any thread may call any method; it takes effect between steps.
    """

    def __init__(
        self,
        system: System,
        interactions: Iterable[Interaction | Sequence[Interaction]] | Interaction = (),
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
        terms = [term.selected(system) for term in forcefield.as_interactions(interactions)]
        check_integrator(integrator)
        check_barostat(barostat)
        checks.one_of("precision", precision, ("single", "double"))
        seed = None if seed is None else as_seed(seed)
        remove_drift = checks.flag("remove_drift", remove_drift)
        _announce(choice := choose(backend))
        coupling = Coupling(barostat, remove_drift=remove_drift)
        stepper = Stepper.create(system, terms, integrator, choice, precision, seed, coupling)
        coupling.check(stepper.context)
        self._attach(stepper)

    def _attach(self, stepper: Stepper) -> Simulation:
        self._stepper, self._hessian = stepper, HessianCache(stepper.context)
        self._schedule = Schedule(stepper)
        self._schedule.tasks += observing.observables_of(stepper).values()
        return self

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

    # Running

    def run(
        self,
        steps: int,
        *,
        progress: bool = True,
        callback: Callable[[Simulation], object] | None = None,
        every: int = 100,
    ) -> None:
        """Advance by `steps` time steps, and call `callback(sim)` after every `every` of them.

        If the run explodes, it raises UnstableError and keeps the last stable state. Ctrl-C, or an error in
        the callback, stops it on a whole step. A long run shows a progress bar, unless `progress` is False.
        """
        steps, every = checks.whole_number("steps", steps), checks.whole_number("every", every, at_least=1)
        if not (callback is None or callable(callback)):
            raise TypeError(f"callback is a {type(callback).__name__}: give a function that takes sim")
        with Progress(steps, checks.flag("progress", progress)) as bar:
            self._schedule.run(steps, self, bar.show, None if callback is None else (callback, every))

    def observe(
        self, name: str, quantity: CollectiveVariable | Callable[[Simulation], Any], every: int = 50
    ) -> TimeSeries:
        """Sample a quantity whenever the step is a multiple of `every`, from now on. The run stays as it is.

        Args:
            name: for plots and tables. It replaces an observable of the same name.
            quantity: a collective variable from `md.cv`, or a function of this simulation that gives a
                number or a dict of numbers. If the function fails, it warns once, and the run goes on.
            every: the steps between samples.
        """
        with self.lock:
            observable = observing.start(self.stepper, name, quantity, every, self)
            self._schedule.tasks.append(observable)
            return TimeSeries(self.stepper, observable)

    @property
    def observables(self) -> dict[str, TimeSeries]:
        """The series of all that is observed, by name."""
        known = observing.observables_of(self.stepper)
        return {name: TimeSeries(self.stepper, observable) for name, observable in known.items()}

    def free_energy(self, name: str | None = None) -> FreeEnergy:
        """What the hills of an md.Metadynamics have found so far. With only one, its name may be left out."""
        found = of_metadynamics(self.stepper, name)
        if self.integrator.temperature is None:
            raise ValueError(
                "with no thermostat, hills heat the run, and their sum is no free energy: "
                "run it with md.Langevin"
            )
        return found

    def record(
        self, path: str | os.PathLike[str], every: int = 100, *, append: bool = False, topology: bool = True
    ) -> recorder.Recorder:
        """Write the atoms to a .dcd, .xtc or .xyz file now, and after every `every` steps from now on.

        The file has every frame whenever `run` ends. One that is there already is kept under a numbered
        name, or with `append` is continued. With `topology`, a PDB file beside it names the atoms.
        """
        every = checks.whole_number("every", every, at_least=1)
        append, topology = checks.flag("append", append), checks.flag("topology", topology)
        with self.lock, HeldInterrupt():
            return recorder.start(self.stepper, self._schedule, path, every, append, topology)

    def reset(self, *, relax: bool = False) -> None:
        """Return to the starting state and box at step 0, with the present tuple, integrator and coupling.

        `relax` then removes any overlaps between the atoms.
        """
        relax = checks.flag("relax", relax)
        with self.lock, self.stepper.transaction(moves_atoms=True):
            self.stepper.restart()
            if relax:
                self.stepper.relax()

    def fork(self, *, seed: int | None = None) -> Simulation:
        """Another Simulation that goes on from here by itself, with the same history.

        It draws the same random numbers as this one, unless it is given a `seed`.
        """
        return _simulation_of(replication.fork(self.stepper, None if seed is None else as_seed(seed)))

    def replicate(self, nx: int | Iterable[int], ny: int | None = None, nz: int | None = None) -> Simulation:
        """Another Simulation, at step 0, of a supercell of the present state, with the terms of each copy.

        The counts and the atoms' order are those of `System.replicate`.
        """
        counts = as_counts(nx, ny, nz, self.system.dimensions)
        return _simulation_of(replication.replicate(self.stepper, counts))

    # The state

    @property
    def positions(self) -> StateView:
        """The positions, (N, 3) in nm and unwrapped. Assign to it or to its items."""
        return self._view("positions")

    @positions.setter
    def positions(self, value: ArrayLike) -> None:
        self._write("positions", value)

    @property
    def velocities(self) -> StateView:
        """The velocities, (N, 3) in nm/ps, at the positions' time. Assign to it or to its items."""
        return self._view("velocities")

    @velocities.setter
    def velocities(self, value: ArrayLike) -> None:
        self._write("velocities", value)

    def _view(self, name: str) -> StateView:
        return StateView(AtomArray(self.stepper, name))

    def _write(self, name: str, value: ArrayLike) -> None:
        if isinstance(value, StateView) and value.shows(name, self.lock):
            return  # as at the end of `sim.velocities *= 2`, which has written already
        AtomArray(self.stepper, name).write(value)

    @property
    def integrator(self) -> Integrator:
        """The integrator. Assign another to change the time step or the thermostat."""
        return self.context.integrator

    @integrator.setter
    def integrator(self, integrator: Integrator) -> None:
        check_integrator(integrator)
        self.stepper.prepare_step(integrator)
        with self.lock, self.stepper.transaction():
            self.stepper.set_integrator(integrator)

    @property
    def barostat(self) -> Barostat | None:
        """The md.Barostat that holds the pressure, or None at constant volume. Assign to change it."""
        return self.stepper.coupling.barostat

    @barostat.setter
    def barostat(self, barostat: Barostat | None) -> None:
        check_barostat(barostat)
        self._set_straining(barostat=barostat)

    @property
    def deformation(self) -> Deformation | None:
        """The md.Deformation that stretches or shears the box, or None. A new one starts from this box."""
        return self.stepper.coupling.deformation

    @deformation.setter
    def deformation(self, deformation: Deformation | None) -> None:
        check_deformation(deformation)
        self._set_straining(deformation=deformation)

    def _set_straining(self, **settings: Any) -> None:
        with self.lock, HeldInterrupt():
            dataclasses.replace(self.stepper.coupling, **settings).check(self.context)
        self.stepper.prepare_step(**settings)
        with self.lock, self.stepper.transaction(moves_atoms=True):
            self.stepper.set_straining(**settings)

    def move(self, atoms: Atoms, velocity: ArrayLike) -> None:
        """From now on, move these fixed atoms at a set velocity, whatever the forces on them.

        Call it again to change the velocity, or with 0 to stop. The ledger books their work under "work".
        They are part of no temperature, and their rows of `velocities` stay zero.

        Args:
            atoms: a selection, indices or a mask, of atoms that are `fixed` in the System. A selection reads
                the starting positions, so it means the same atoms at any step.
            velocity: a vector in nm/ps. 1 m/s is 0.001 nm/ps.
        """
        indices = self.system.indices("atoms", atoms)
        vector = motion.as_velocity(velocity, self.system.dimensions)
        motion.check_speed(vector, self.integrator.dt)
        self.stepper.prepare_step(groups=motion.with_group((), self.system, indices, vector))
        with self.lock, self.stepper.transaction():
            self.stepper.set_groups(motion.with_group(self.moving_groups, self.system, indices, vector))

    @property
    def moving_groups(self) -> tuple[MovingGroup, ...]:
        """The groups that `move` has given a velocity, with those that it has stopped."""
        return self.stepper.coupling.groups

    @property
    def box(self) -> Floats | None:
        """The box as three row vectors in nm, or None in open space. Assigning one scales the positions."""
        with self.lock:
            return self.context.box

    @box.setter
    def box(self, value: ArrayLike) -> None:
        box = as_box(value, self.system.dimensions)
        if box is None or self.system.box is None:
            raise ValueError(
                "a Simulation cannot change between open space and a periodic box: make another from "
                "sim.current_system().replace(box=...)"
            )
        with self.lock, self.stepper.transaction(moves_atoms=True):
            self.stepper.set_box(box)

    def set_temperature(self, temperature: float) -> None:
        """Scale the velocities to this temperature in K, and aim the thermostat, if any, at it."""
        temperature = checks.number("temperature", temperature, at_least=0)
        with self.lock, self.stepper.transaction(moves_atoms=True):
            self.stepper.set_temperature(temperature)

    def minimize(
        self,
        tolerance: float | None = None,
        *,
        max_evaluations: int = 10_000,
        cell: bool | Barostat = False,
        progress: bool = True,
    ) -> float:
        """Minimise the potential energy by L-BFGS, and return the largest force component that is left.

        Velocities and fixed atoms stay as they are. It warns if it stops short of the tolerance.

        Args:
            tolerance: the largest force component to accept, in kJ/mol/nm. Left out, it is 1e-3, or what
                rounding leaves, or up to 1 if there is no more progress.
            max_evaluations: the most evaluations of the forces.
            cell: True relaxes the box too: as the barostat would change it and to its pressure or, without
                one, in size and shape to no stress. An md.Barostat stands in for the simulation's own.
            progress: whether a long descent shows a progress bar.
        """
        tolerance = None if tolerance is None else checks.number("tolerance", tolerance, above=0)
        most = checks.whole_number("max_evaluations", max_evaluations, at_least=1)
        if not isinstance(cell, Barostat) and checks.flag("cell", cell):
            cell = self.barostat or Barostat(0.0, coupling="full")
        bar = Progress(most, checks.flag("progress", progress), "evaluations")
        with bar, self.lock, self.stepper.transaction(moves_atoms=True):
            descent = self.stepper.minimize(
                tolerance,
                most,
                cell if isinstance(cell, Barostat) else None,
                lambda done, force: bar.show(done, f"force {force:.2g} kJ/mol/nm"),
            )
        if descent.outcome != "reached":
            message = minimization.shortfall(descent, tolerance, self.precision)
            warnings.warn(message, RuntimeWarning, stacklevel=2)
        return descent.force

    # The tuple of interactions

    @property
    def interactions(self) -> tuple[Interaction, ...]:
        """Every interaction, on or off."""
        return self.context.forcefield.interactions

    @property
    def enabled(self) -> tuple[str, ...]:
        """The names of the interactions that are on."""
        return self.context.forcefield.enabled

    @property
    def kernel_source(self) -> str:
        """The code that was generated and compiled for the enabled tuple."""
        return self.context.forcefield.program.source

    @property
    def compilation(self) -> Compilation:
        """How many seconds the present kernel took to get, and whether it came from the cache."""
        kernels = self.context.forcefield.kernels
        return Compilation(kernels.seconds, kernels.cached)

    def toggle(self, name: str, on: bool | None = None, *, relax: bool = False) -> None:
        """Switch one interaction on or off, or with `on` left out to the other state.

        `relax` first removes overlaps between atoms, and rebuilds molecules that have come apart.
        """
        name = self._name(name)
        on = name not in self.enabled if on is None else checks.flag("on", on)
        switching.toggle(self.stepper, name, on, relax)

    def select(self, names: Iterable[str], *, relax: bool = False) -> None:
        """Switch exactly these interactions on, with one compilation. `relax` is as for `toggle`."""
        chosen = self._known(names)
        switching.change(self.stepper, lambda old: (old.interactions, chosen), relax=relax)

    def prepare(self, names: Iterable[str]) -> None:
        """Compile the kernel for these interactions now, so that switching to them later is instant."""
        switching.prepare(self.stepper, self.interactions, self._known(names))

    def update(self, name: str, /, **parameters: Any) -> None:
        """Change parameters or options of one interaction. A new value of a number compiles nothing."""
        switching.update(self.stepper, self._name(name), parameters)

    def add(self, interaction: Interaction | Sequence[Interaction], *, relax: bool = False) -> None:
        """Add an interaction, or a potential's tuple of them, switched on.

        Each replaces one of the same name, so a cell can be run again.
        """
        switching.add(self.stepper, forcefield.as_interactions([interaction]), relax)

    def remove(self, name: str) -> None:
        """Take an interaction away altogether. To keep it for later, toggle it off instead."""
        switching.remove(self.stepper, self._name(name))

    def _name(self, name: str) -> str:
        return self.context.forcefield.named(name).name

    def _known(self, names: Iterable[str]) -> list[str]:
        return [self._name(name) for name in ([names] if isinstance(names, str) else names)]

    # Measurements

    @property
    def system(self) -> System:
        """The atoms, in their starting state."""
        return self.context.engine.system

    def current_system(self) -> System:
        """A System of these atoms, with the positions, the velocities and the box that they have now."""
        with self.lock, HeldInterrupt():
            (positions, velocities), box = self.context.atoms(), self.context.box
        return self.system.replace(positions=positions, velocities=velocities, box=box)

    @property
    def report(self) -> str:
        """What `md.protein` added and removed. It is empty for any other simulation."""
        return self.stepper.report

    @property
    def step(self) -> int:
        """The number of steps since the start."""
        return self.stepper.step

    @property
    def time(self) -> float:
        """The simulated time, in ps."""
        return self.stepper.time

    @property
    def history(self) -> History:
        """The energies that were sampled so far, and the toggles among them."""
        return self.stepper.history

    @property
    def backend(self) -> str:
        """Where it runs: "cpu", "cuda" or "hip"."""
        return self.stepper.choice.name

    @property
    def backend_reason(self) -> str:
        """Why this backend runs, with the remedy if a GPU is present but unusable."""
        return self.stepper.choice.reason

    @property
    def precision(self) -> str:
        """The floating-point precision: "single" or "double"."""
        return self.context.engine.precision

    @property
    def lock(self) -> FairLock:
        """The lock: `with sim.lock:` pauses other threads, to read several things at one step."""
        return self.stepper.lock

    @property
    def revision(self) -> int:
        """A counter that grows with every change that is not a step."""
        return self.stepper.revision

    def energies(self) -> dict[str, float]:
        """The potential energy of each enabled term, in kJ/mol."""
        with self.lock, HeldInterrupt():
            return dict(self.context.totals().energies)

    def potential_energy(self) -> float:
        """The sum of the enabled terms' energies, in kJ/mol."""
        return float(sum(self.energies().values()))

    def kinetic_energy(self) -> float:
        """The kinetic energy, in kJ/mol."""
        with self.lock, HeldInterrupt():
            return self.context.totals().kinetic

    def temperature(self) -> float:
        """The kinetic temperature in K: twice the kinetic energy over kB and the degrees of freedom."""
        with self.lock, HeldInterrupt():
            return self.context.kinetic_kT() / BOLTZMANN

    def virial(self) -> float:
        """The virial: the sum over pairs of r_ij . f_ij, in kJ/mol, with the forces of any constraints."""
        with self.lock, HeldInterrupt():
            return float(np.trace(self.context.virial()))

    def pressure(self) -> float:
        """The pressure (2 K + virial) / 3 V, in kJ/mol/nm^3: divide by `md.units.bar` for bar.

        V is the volume that walls leave, and in a plane 3 V becomes twice the area. Under a barostat,
        the virial includes that of tethers and traps.
        """
        self._require_volume()
        with self.lock, HeldInterrupt():
            return pressure.pressure(self.context, self.barostat)

    def pressure_tensor(self) -> Floats:
        """The pressure tensor (sum of m v_a v_b + virial_ab) / V, (3, 3) in kJ/mol/nm^3.

        It counts what `pressure` does, which is the mean of its diagonal; in a plane, of xx and yy.
        The stress is minus this.
        """
        self._require_volume()
        with self.lock, HeldInterrupt():
            return pressure.pressure_tensor(self.context, self.barostat)

    def atom_energies(self, terms: Any = None) -> Floats:
        """Each atom's share of the potential energy, (N,) in kJ/mol, as LAMMPS's `pe/atom` has it.

        Args:
            terms: an enabled term or its name, or several. With None they add up to `potential_energy`.
        """
        with self.lock, HeldInterrupt():
            state = PerAtom(self.context, terms, constraints=False)
        return state.energies()

    def atom_stresses(self, terms: Any = None, *, kinetic: bool = True) -> Floats:
        """Each atom's stress times its volume, (N, 3, 3) in kJ/mol, as LAMMPS's `stress/atom` has it.

        Tension is positive. Their sum over the box's volume is minus `pressure_tensor`.

        Args:
            terms: an enabled term or its name, or several. None is all, and the constraints too.
            kinetic: whether to count -m v v.
        """
        kinetic = checks.flag("kinetic", kinetic)
        with self.lock, HeldInterrupt():
            state = PerAtom(self.context, terms)
        return state.stresses(kinetic=kinetic)

    def _require_volume(self) -> None:
        if self.context.box is None:
            raise ValueError("open space has no volume and so no pressure: give the System a box")

    def forces(self) -> Floats:
        """The forces of the enabled terms, (N, 3) in kJ/mol/nm, without those of any constraints."""
        with self.lock, HeldInterrupt():
            forces = self.context.forces()
        forces[:, self.system.dimensions :] = 0
        return forces

    def force_on(self, atoms: Atoms) -> Floats:
        """The sum of `forces` over a group, (3,) in kJ/mol/nm. `atoms` are as for `move`, but may be free."""
        indices = self.system.indices("atoms", atoms)
        total: Floats = self.forces()[indices].sum(axis=0)
        return total

    def ledger(self) -> dict[str, float]:
        """Where the change of the total energy since the start came from, in kJ/mol. The values add up to it.

        "toggles", "parameters", "edits" and "box" are work done on the atoms, "heat" is the thermostat's,
        "cutoffs" the jumps at plain cutoffs, and "error" the rest: the integrator's error. "work" is there
        once an energy that depends on the time, a hill of metadynamics or a moving group has done any.
        """
        with self.lock, HeldInterrupt():
            return self.stepper.ledger()

    # Derivatives. None of these changes the simulation.

    def jvp(self, direction: Any) -> Any:
        """The derivative of the forces along `direction`, (N, 3) in kJ/mol/nm^2.

        This Jacobian-vector product is minus the Hessian times the direction, which is also (N, 3).
        On a GPU, a CuPy array in gives a CuPy array out. Constraints play no part in it.
        """
        n = self.system.n_atoms
        stays = self.backend != "cpu" and hasattr(direction, "__cuda_array_interface__")
        if not stays or direction.shape != (n, 3) or direction.dtype.kind != "f":
            direction = checks.finite_array("direction", direction)
            if self.system.dimensions == 2 and direction.shape == (n, 2):
                direction = np.pad(direction, ((0, 0), (0, 1)))
            direction = checks.vectors("direction", direction, n)
        with self.lock:
            change = self._hessian.get().jvp(direction)
        return change if stays else to_host(change).astype(np.float64, copy=False)

    def hessian(self, *, sparse: bool = False, device: bool = False) -> Any:
        """The energy's second derivatives, (3N, 3N) in kJ/mol/nm^2, with atom i's x, y and z from 3i on.

        A NumPy array, or with `sparse` a SciPy CSR matrix. On a GPU, `device` gives CuPy's counterpart.
        Constraints play no part in it.
        """
        sparse, device = checks.flag("sparse", sparse), checks.flag("device", device)
        with self.lock:
            return self._hessian.get().matrix(sparse, device)

    def normal_modes(self, count: int | None = None) -> Modes:
        """The normal modes at the present positions: all, or the lowest `count` from the sparse Hessian.

        Each constraint takes one away. Warns if the structure is not at a minimum.
        """
        count = None if count is None else checks.whole_number("count", count, at_least=1)
        with self.lock:
            modes, messages = solve(self._hessian.get(), self.context, count)
        for message in messages:
            warnings.warn(message, RuntimeWarning, stacklevel=2)
        return modes

    def parameter_gradient(self, name: str) -> dict[str, Any]:
        """The derivative of an enabled term's energy by each of its parameters, as in {"D": dU/dD, ...}.

        Each has the form of its parameter: a float, an array with one per row, or a dict by pair of species.
        Where sigma and epsilon come from the atoms, theirs is for the same shift of every pair's value.
        """
        return parameters.parameter_gradient(self.stepper, name)

    def sensitivity(self, name: str, parameter: str, steps: int) -> Floats:
        """The derivative by a term's parameter of the positions that `run(steps)` would end at, (N, 3).

        A parameter with a value per row or species shifts in all of them. The simulation stays as it is.
        """
        steps = checks.whole_number("steps", steps)
        if len(self.system.sites):
            raise ValueError("sensitivity cannot follow virtual sites: use a model that has none")
        if self.context.rigid:
            raise ValueError(
                "sensitivity cannot take constraints into account: use a System without them, "
                "and bond terms in their place"
            )
        return tangent.sensitivity(self.stepper, name, parameter, steps)

    # Files and figures. The plotting libraries are imported only when they are needed.

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the whole state to one file, atomically. `md.load` reads it."""
        save.save(self.stepper, path)
        recorder.wait(self._schedule)  # another thread may be running: leave no gap before the saved step

    def write(self, path: str | os.PathLike[str], *, wrap: bool = False) -> None:
        """Write the present structure to a .pdb, .cif, .gro or .xyz file, atomically, with molecules whole.

        `wrap` moves each molecule into the box. It warns of labels or bonds that the format cannot hold.
        """
        for note in write.write(self.stepper, path, checks.flag("wrap", wrap)):
            warnings.warn(note, UserWarning, stacklevel=2)

    def to_python(self) -> str:
        """The text of a script that builds the present set-up again."""
        return script.script(self.stepper)

    def to_html(
        self,
        path: str | os.PathLike[str],
        *,
        controls: Iterable[str] | None = None,
        title: str | None = None,
        caption: str | None = None,
        style: str | None = None,
        hide: str | None = None,
        water: bool | None = None,
    ) -> None:
        """Write one web page in which the simulation goes on from here, with no Python and no network.

        Args:
            path: of the file, which is replaced atomically.
            controls: those that show, among "caption", "play", "step", "reset", "temperature", "speed",
                "checkboxes", "drag", "plots", "observables", "terms", "source" and "status". None is all.
            title: above the atoms, and on the browser's tab.
            caption: a line after the title, such as what to try.
            style: as for `md.explore`.
            hide: a selection of atoms not to draw.
            water: whether water shows. Around a protein or a nucleic acid it does not.
        """
        view = {"style": style, "hide": hide, "water": water}
        PAGE_WRITER[0](self, path, controls=controls, title=title, caption=caption, **view)

    def plot(self) -> Any:
        """A matplotlib figure of the energies so far."""
        from .plotting.figures import energy_figure

        return energy_figure(self.stepper)

    def snapshot(self) -> Any:
        """A py3Dmol view of the atoms that stays in a saved notebook and works offline."""
        from .plotting.snapshot import snapshot

        return snapshot(self.stepper)

    def replay(self, steps: int, *, every: int = 10) -> Any:
        """Run, and return a py3Dmol animation of it that stays in a saved notebook and works offline."""
        from .plotting.replay import run_and_replay

        return run_and_replay(self.stepper, lambda n: self.run(n, progress=False), steps, every)

    @property
    def stepper(self) -> Stepper:
        """The whole state, for mdwidget's own packages. It is no part of the public API."""
        return self._stepper

    @property
    def context(self) -> Context:
        """The engine and its box, for mdwidget's own packages. It is no part of the public API."""
        return self._stepper.context


def load(
    path: str | os.PathLike[str],
    backend: str = "auto",
    *,
    precision: str | None = None,
    seed: int | None = None,
) -> Simulation:
    """The simulation that `sim.save` wrote, ready to go on.

    Unless they are given, its `precision` and its random `seed` are those of the saved run.
    """
    seed, choice = None if seed is None else as_seed(seed), choose(backend)
    if precision is not None:
        checks.one_of("precision", precision, ("single", "double"))
    stepper = save.load(path, choice, precision, seed)
    _announce(choice)
    return _simulation_of(stepper)


def _simulation_of(stepper: Stepper) -> Simulation:
    return Simulation.__new__(Simulation)._attach(stepper)


def _announce(choice: Choice) -> None:
    if choice.wasted_gpu:
        warnings.warn(choice.reason, RuntimeWarning, stacklevel=3)
    logging.getLogger("mdwidget").info(choice.reason)
