"""A simulation's whole state: its checkpoints and its edits."""

from __future__ import annotations

import copy
import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from ..backends.choice import Choice, engine_class
from ..backends.engine import Clock, Engine
from ..base.checks import Floats, Indices
from ..base.constants import BOLTZMANN
from ..base.interrupts import HeldInterrupt
from ..base.locking import FairLock
from ..compiler.step import StepProgram
from ..forces.interaction import Interaction
from ..forces.parts import Parts
from ..integrate.barostat import PISTONS, Barostat
from ..integrate.deformation import STRAIN_TIME
from ..integrate.integrators import Integrator
from ..integrate.motion import Groups
from ..integrate.time_step import with_stable_step
from ..model.box import cell_of
from ..model.system import System, as_vectors
from ..relaxation.lbfgs import Descent
from . import forcefield, minimization, relaxing
from .checkpoint import Checkpoint
from .context import Context
from .coupling import Coupling
from .ensemble import Ensemble
from .forcefield import ForceField
from .history import History
from .ledger import Ledger
from .patches import Displacements
from .seeding import are_unrelated, seed_of
from .stability import Reference
from .straining import check_interfaces
from .transaction import Transaction


class Preset(NamedTuple):
    """The preset that a simulation was loaded as, with the set-up that it had then."""

    name: str
    interactions: tuple[Interaction, ...]
    enabled: tuple[str, ...]
    integrator: Integrator
    observed: Mapping[str, tuple[object, int]]  # each observable's variable, and the steps between samples


class Observing(Protocol):
    """An observable, as far as its samples concern the history."""

    def before_checkpoint(self, stepper: Stepper) -> None:
        """All that it knows is in the history after this."""

    def restored(self, stepper: Stepper) -> None: ...


def _kind_of_step(
    engine: Engine, integrator: Integrator, coupling: Coupling, box: Floats | None
) -> tuple[StepProgram, bool]:
    """What an engine compiles for: the step's program, and whether the cell is tilted."""
    step = coupling.step_with(integrator, engine.dimensions, engine.precision)
    return step.program, box is not None and (
        coupling.shears(engine.dimensions) or cell_of(box, engine.dimensions).tilted
    )


class Stepper:
    """All of a simulation's state. `checkpoint` and `restore` take the lock themselves.

    For every other method the caller has checked its input and holds `lock`, and for a change also
    a `transaction`. `chunks` steps it, `switching` changes its terms, and `replication` copies it.
    """

    @classmethod
    def create(
        cls,
        system: System,
        terms: Sequence[Interaction],
        integrator: Integrator,
        choice: Choice,
        precision: str,
        seed: int | None,
        coupling: Coupling,
        to_come: Sequence[Interaction] = (),
    ) -> Stepper:
        """Of `coupling` it takes the settings, and none of the state. Terms `to_come` must fit too."""
        kind = engine_class(choice.name)
        shears = system.box is not None and coupling.shears(system.dimensions)
        all_terms = *terms, *to_come
        parts = {term.name: forcefield.parts_of(term, system, system.box, shears) for term in all_terms}
        reach = forcefield.longest_given_cutoff(all_terms)
        kind.check_room(system, reach, sum(parts.values(), Parts()), precision)
        engine = kind(system, system.inverse_mass, system.dimensions, precision, seed or 0)
        engine.expected = _kind_of_step(engine, integrator, coupling, system.box)
        engine.shears = shears
        field = forcefield.build(engine, system.box, tuple(terms), [term.name for term in terms], made=parts)
        integrator = with_stable_step(integrator, field.all_parts, system)
        return cls(Context(engine, field, integrator), choice, coupling, seed is not None)

    def __init__(self, context: Context, choice: Choice, coupling: Coupling, seed_given: bool) -> None:
        self.context, self.engine, self.choice, self.lock = context, context.engine, choice, FairLock()
        self.revision, self.seed_given = 0, seed_given
        self.preset: Preset | None = None
        self.report = ""  # of how its atoms were prepared
        self._origin, self._ensemble, self._ensemble_revision = object(), Ensemble(), -1
        self.displacements = Displacements(context.system.n_atoms)  # by edits, but for those of the box
        self._seed_is_due = False  # whether it is yet to be derived from the state
        self.scaled_to: float | None = None  # the last temperature that the velocities were scaled to
        self.account: str | None = None  # while it is set, every change goes to this account of the ledger
        self.off_since: dict[str, int] = {}  # the step at which each term was last switched off
        self.warning: str | None = None  # the latest, for whoever runs the steps to show
        self.observables: list[Observing] = []
        self._begin(coupling)

    def _begin(self, settings: Coupling) -> None:
        self.step = 0
        self._epoch = (0, 0.0)  # the step and time at which the time step last changed
        self.context.set_time(0.0)
        self.coupling = Coupling(
            settings.barostat,
            settings.deformation,
            self.context.box,
            remove_drift=settings.remove_drift,
            groups=settings.groups,
        )
        self.history, self.books = History(), Ledger.empty()
        self.pending_account: str | None = "edits"  # of the last change, until its energy is measured
        self._changed()
        self._reseed()

    def _reseed(self, *, afresh: bool = False) -> None:
        """If the seed was left out, derive it from the state."""
        if (afresh or self.step == 0) and not self.seed_given:
            self.engine.seed = seed_of(*self.context.atoms(), self.context.box, self.context.thermal_energy)
            self._seed_is_due = False

    def settle_seed(self) -> None:
        """Deriving it takes all atoms, so a write to a few leaves that until it is needed."""
        if self._seed_is_due:
            self._reseed()

    @property
    def seed(self) -> int:
        self.settle_seed()
        return self.engine.seed

    def restart(self, atoms: tuple[Floats, Floats] | None = None) -> None:
        """Return to step 0, with the System's box, and its positions and velocities unless given others."""
        system, field = self.context.system, self.context.forcefield
        if system.box is not field.box or field.placements or field.hills:
            field = forcefield.build(self.engine, system.box, field.interactions, field.enabled)
        self._load_in(system.box, *(atoms or (system.positions, system.velocities)), field)
        self.scaled_to, self.off_since = None, {}
        self._begin(self.coupling)

    def _load_in(self, box: Floats | None, positions: Floats, velocities: Floats, field: ForceField) -> None:
        self.context.box = box
        self.context.load(positions, velocities)
        self._install(field)

    def _install(self, field: ForceField) -> None:
        if field is not self.context.forcefield:
            self.context.install(field)

    @property
    def time(self) -> float:
        return float(self.time_at(self.step))

    @property
    def clock(self) -> Clock:
        return Clock(*self._epoch, self.context.integrator.dt)

    def time_at(self, step: Any) -> Any:
        """For steps since the time step last changed."""
        return self.clock.at(step)

    def ledger(self) -> dict[str, float]:
        if self.pending_account:
            self.books = self.books.after_change(self.pending_account, self.context.totals().energy)
            self.pending_account = None
        return dict(self.books.accounts)

    def checkpoint(self) -> Checkpoint:
        with self.lock, HeldInterrupt():
            context = self.context
            self.ledger()
            for observable in self.observables:
                observable.before_checkpoint(self)
            return Checkpoint(
                self.step,
                self._epoch,
                *context.atoms(),
                context.box,
                context.forcefield,
                context.integrator,
                copy.copy(self.coupling),
                self.books,
                self.history.bookmark(),
                self._origin,
                self.seed,
                self.seed_given,
                context.on_constraints,
            )

    def restore(self, checkpoint: Checkpoint) -> None:
        """Go on from a checkpoint of this run, or of another of the same atoms."""
        with self.lock, self.transaction(moves_atoms=True):
            context, field = self.context, checkpoint.forcefield
            context.integrator = checkpoint.integrator
            self.engine.shears = checkpoint.coupling.shears(self.engine.dimensions)
            if checkpoint.origin is not self._origin:
                field = field.rebuilt(self.engine, field.box)
            self.engine.seed, self.seed_given = checkpoint.seed, checkpoint.seed_given
            self._seed_is_due = False
            self._load_in(checkpoint.box, checkpoint.positions, checkpoint.velocities, field)
            context.on_constraints |= checkpoint.on_constraints
            self.step, self._epoch = checkpoint.step, checkpoint.epoch
            context.set_time(self.time)
            self.history = checkpoint.history.reopen()
            self.books, self.pending_account = checkpoint.ledger, None
            self._changed()
            self.coupling = copy.copy(checkpoint.coupling)
            for observable in self.observables:
                observable.restored(self)

    # Changes

    def transaction(self, *, moves_atoms: bool = False) -> Transaction:
        """A block whose changes are undone if it raises. Say whether it may move atoms."""
        context = self.context
        with HeldInterrupt():
            atoms = context.atoms() if moves_atoms else None
        attributes = vars(self) | {"coupling": copy.copy(self.coupling)}
        events, seed, loads, changes = self.history.events, self.engine.seed, context.loads, context.changes
        set_up = (
            context.box,
            self.engine.shears,
            context.integrator,
            context.forcefield,
            context.on_constraints,
        )

        def undo() -> None:
            vars(self).update(attributes)
            self.history.events, self.engine.seed = events, seed
            context.box, self.engine.shears, context.integrator, field, on_constraints = set_up
            context.set_time(self.time)
            if context.loads != loads:
                assert atoms
                context.load(*atoms)
            if context.changes != changes:
                context.install(field)
            context.on_constraints = on_constraints

        return Transaction(undo)

    def _changed(self) -> None:
        """After anything but a step: what came before says nothing about stability now."""
        self.revision += 1
        self.coupling.may_drift = True
        self.reference: Reference | None = None
        self.stable_since, self.stable_kT = self.step, 0.0

    def open_account(self, account: str) -> None:
        """Call before a change of the energy. Changes of one kind in a row are measured once."""
        account = self.account or account
        if account != self.pending_account or self.books.level is None:
            self.ledger()
        self.pending_account = account
        self._changed()

    def load(self, positions: Floats, velocities: Floats) -> None:
        context, (before, old) = self.context, self.context.atoms()
        self.open_account("edits")
        context.load(positions, velocities)
        self._edited(before)
        if velocities is not old and self.step and are_unrelated(old, velocities):
            self._reseed(afresh=True)
        if positions is not before:
            self._install(context.forcefield.after_edit(self.engine, before, positions, context.box))

    def set_rows(self, name: str, atoms: Indices, before: Floats, values: Floats) -> None:
        """As `load`, for a few atoms. It needs no transaction, since nothing can fail once they are set."""
        self.open_account("edits")
        self.context.set_rows(name, atoms, values)
        self._seed_is_due = self.step == 0 and not self.seed_given
        if name == "positions":
            self.displacements.add_rows(atoms, values - before)
            self.coupling.centre = None

    def _edited(self, before: Floats) -> None:
        """After the atoms have changed by anything but steps. `before` are the positions that they had."""
        if (positions := self.context.array("positions")) is not before:
            self.displacements = self.displacements.plus(positions - before)
            self.coupling.centre = None
        self._reseed()

    def relax(self) -> bool:
        """Remove overlaps and rebuild broken molecules. Returns whether any atom moved."""
        self.settle_seed()
        before = self.context.array("positions")
        if moved := relaxing.relax(self.context, self.step):
            self._edited(before)
        return moved

    def minimize(
        self, tolerance: float | None, most: int, cell: Barostat | None, report: Callable[[int, float], None]
    ) -> Descent:
        before = self.context.array("positions")
        self.open_account("edits")
        descent = minimization.minimize(self.context, self.step, tolerance, most, cell, report)
        if cell:
            self._box_assigned()
        self._edited(before)
        return descent

    def set_box(self, box: Floats) -> None:
        context = self.context
        assert context.box is not None
        check_interfaces(box, self.coupling.barostat)
        positions = np.einsum("ai,ij->aj", context.array("positions"), np.linalg.solve(context.box, box))
        velocities = context.array("velocities")
        if context.rigid:
            cell = cell_of(box, context.engine.dimensions)
            positions = context.rigid.positions(positions, cell)
            velocities = context.rigid.velocities(velocities, positions, cell)
        self.open_account("box")
        field = context.forcefield.rebuilt(self.engine, box, strained_to=context.box)
        self._load_in(box, positions, velocities, field)
        context.on_constraints = True
        self._box_assigned()
        self._reseed()

    def _box_assigned(self) -> None:
        self.coupling.given_box, self.coupling.centre = self.context.box, None
        self.coupling.forget([STRAIN_TIME, *PISTONS])

    def set_integrator(self, integrator: Integrator) -> None:
        integrator = with_stable_step(integrator, self.context.forcefield.all_parts, self.context.system)
        if type(integrator) is not type(self.context.integrator):
            self.coupling.forget(
                [name for each in self.context.integrator.operations() for name in each.state]
            )
        self._epoch = (self.step, self.time)
        self.context.integrator = integrator
        self.context.set_time(self.time)
        self._changed()
        self._reseed()

    def set_temperature(self, temperature: float) -> None:
        context, self.scaled_to = self.context, temperature
        if context.integrator.temperature is not None:
            self.set_integrator(dataclasses.replace(context.integrator, temperature=temperature))
        rng = np.random.default_rng([self.seed, self.step])
        velocities = context.velocities_at(BOLTZMANN * temperature, rng)
        self.load(context.array("positions"), as_vectors("velocities", velocities, self.engine.dimensions))

    def set_straining(self, **settings: Any) -> None:
        """Replace the `barostat` or the `deformation`. The transaction must allow for moving the atoms."""
        context, coupling = self.context, dataclasses.replace(self.coupling, **settings)
        coupling.check(context)
        coupling.forget([STRAIN_TIME] if "deformation" in settings else PISTONS)
        self.coupling, shears = coupling, coupling.shears(self.engine.dimensions)
        if shears != self.engine.shears:
            self.engine.shears, on_constraints = shears, context.on_constraints
            context.load(*context.atoms())
            context.on_constraints = on_constraints
            self._install(context.forcefield.rebuilt(self.engine, context.box))
        self._changed()

    def set_groups(self, groups: Groups) -> None:
        self.coupling = dataclasses.replace(self.coupling, groups=groups)
        self._changed()

    def prepare_step(self, integrator: Integrator | None = None, **settings: Any) -> None:
        """Compile for this integrator, barostat, deformation or groups. It needs no lock."""
        coupling = dataclasses.replace(self.coupling, **settings)
        kind = _kind_of_step(self.engine, integrator or self.context.integrator, coupling, self.context.box)
        if kind != self.engine.expected:
            with HeldInterrupt():
                self.engine.compile_for(self.context.forcefield.program, *kind)
            self.engine.expected = kind

    def ensemble(self) -> Ensemble:
        if self._ensemble_revision != self.revision:
            self._ensemble.update(self.context, self.coupling, self.scaled_to, self.ledger(), self.step)
            self._ensemble_revision = self.revision
        return self._ensemble
