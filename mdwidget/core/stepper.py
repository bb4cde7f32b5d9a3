"""A state through time: chunks of steps that are each checked for an explosion, and changes between them."""

from __future__ import annotations

import copy
import math

import numpy as np

from ..backends.engine import Exploded
from ..base.checks import Floats
from ..forces.listed import External
from ..forces.placement import after_edit
from ..integrate.integrators import Barostat, Integrator
from ..integrate.time_step import suited
from ..model.box import cell_of
from ..relaxation.lbfgs import Descent
from . import forcefield, minimization
from .checkpoint import Moment
from .context import State
from .coupling import Baths, BoxError
from .ensemble import Conditions
from .forcefield import ForceField
from .history import History, Sample
from .ledger import Ledger
from .sampling import FIRST_CHUNK
from .seeding import are_unrelated, seed_of
from .stability import REFERENCE_STEPS, Reference, UnstableError, likely_cause, nearest_pairs
from .transaction import Transaction


class Dynamics:
    """The caller holds the simulation's lock, has checked its input, and makes each change a Transaction."""

    def __init__(self, state: State, barostat: Barostat | None, seed_given: bool, remove_drift: bool) -> None:
        self.state, self.engine, self.revision, self.seed_given = state, state.engine, 0, seed_given
        self._origin, self._conditions, self._followed = object(), Conditions(), -1
        self.displaced: Floats | None = None  # how far edits but those of the box have moved each atom
        self.scaled_to: float | None = None  # the last temperature that the velocities were scaled to
        self.booking: str | None = None  # while it is set, the account of every change
        self.off_since: dict[str, int] = {}  # the step at which each term was last switched off
        self._begin(barostat, remove_drift)
        self._check_barostat()

    def _begin(self, barostat: Barostat | None, remove_drift: bool) -> None:
        self.step = 0
        self._epoch = (0, 0.0)  # the step and time at which the time step last changed
        self.history, self.baths = History(), Baths(barostat, self._side(), remove_drift=remove_drift)
        self._ledger = Ledger.empty()
        self._unbooked: str | None = "edits"  # the account of the last change, until it is measured
        self._changed()
        self._reseed()

    def _reseed(self, *, afresh: bool = False) -> None:
        """Runs that shared their noise would fall into step, however differently they started."""
        if (afresh or self.step == 0) and not self.seed_given:
            state = self.state
            atoms = state.array("positions"), state.array("velocities")
            self.engine.seed = seed_of(*atoms, state.box, state.thermal_energy)

    def _side(self) -> float:
        return math.inf if self.state.box is None else float(np.linalg.norm(self.state.box[0]))

    def restart(self, atoms: tuple[Floats, Floats] | None = None) -> None:
        """From the System's positions and velocities, unless others are given."""
        system, field = self.state.system, self.state.forcefield
        if system.box is not field.box or field.placements:
            field = forcefield.build(self.engine, system.box, field.interactions, field.enabled)
        self._load_in(system.box, *(atoms or (system.positions, system.velocities)), field)
        self.scaled_to, self.off_since = None, {}
        self._begin(self.baths.barostat, self.baths.remove_drift)

    def _load_in(self, box: Floats | None, positions: Floats, velocities: Floats, field: ForceField) -> None:
        state = self.state
        state.box = box
        state.load(positions, velocities)
        if field is not state.forcefield:
            state.install(field)

    @property
    def time(self) -> float:
        return self._epoch[1] + (self.step - self._epoch[0]) * self.state.integrator.dt

    def ledger(self) -> dict[str, float]:
        if self._unbooked:
            self._ledger = self._ledger.after_change(self._unbooked, self.state.totals().energy)
            self._unbooked = None
        return dict(self._ledger.accounts)

    def moment(self) -> Moment:
        state = self.state
        self.ledger()
        return Moment(
            self.step,
            self._epoch,
            state.array("positions"),
            state.array("velocities"),
            state.box,
            state.forcefield,
            state.integrator,
            copy.copy(self.baths),
            self._ledger,
            self.history._bookmark(),
            self._origin,
            self.engine.seed,
            self.seed_given,
            state.on_constraints,
        )

    def go_to(self, moment: Moment) -> None:
        """Take up a moment of this run, or of another of the same atoms."""
        state, field = self.state, moment.forcefield
        if moment.origin is not self._origin:
            field = field.rebuilt(self.engine, field.box)
        state.integrator, self.engine.seed, self.seed_given = (
            moment.integrator,
            moment.seed,
            moment.seed_given,
        )
        self._load_in(moment.box, moment.positions, moment.velocities, field)
        state.on_constraints |= moment.on_constraints
        self.step, self._epoch, self.history = moment.step, moment.epoch, moment.history.reopen()
        self._ledger, self._unbooked = moment.ledger, None
        self._changed()
        self.baths = copy.copy(moment.baths)

    # Changes

    def _changed(self) -> None:
        """After anything but a step: what came before says nothing about stability now."""
        self.revision += 1
        self.baths.may_drift = True
        self._reference: Reference | None = None
        self._calm_since = self.step

    def open_account(self, account: str) -> None:
        """Call before a change of the energy. Changes of one kind in a row are measured once."""
        account = self.booking or account
        if account != self._unbooked or self._ledger.level is None:
            self.ledger()
        self._unbooked = account
        self._changed()

    def load(self, positions: Floats, velocities: Floats) -> None:
        state, before, field = self.state, self.state.array("positions"), self.state.forcefield
        old = state.array("velocities")
        self.open_account("edits")
        state.load(positions, velocities)
        self._edited(before)
        if velocities is not old and self.step and are_unrelated(old, velocities):
            self._reseed(afresh=True)
        if positions is not before:
            now = {
                term.name: after_edit(
                    term, field.placements[term.name], state.system, before, positions, state.box
                )
                for term in field.interactions
                if isinstance(term, External)
            }
            if now != field.placements:
                state.install(
                    forcefield.build(self.engine, state.box, field.interactions, field.enabled, now)
                )

    def _edited(self, before: Floats) -> None:
        """After the atoms have changed by anything but steps. `before` are the positions that they had."""
        if (positions := self.state.array("positions")) is not before:
            self.displaced = positions - before + (0.0 if self.displaced is None else self.displaced)
            self.baths.centre = None
        self._reseed()

    def relax(self) -> bool:
        """Ease overlaps apart, and say whether there were any."""
        before = self.state.array("positions")
        if moved := minimization.relax(self.state, self.step):
            self._edited(before)
        return moved

    def minimize(self, tolerance: float | None, most: int) -> Descent:
        before = self.state.array("positions")
        self.open_account("edits")
        descent = minimization.minimize(self.state, self.step, tolerance, most)
        self._edited(before)
        return descent

    def switch(self, new: ForceField, relax: bool) -> None:
        state, old = self.state, self.state.forcefield
        account = "parameters" if new.enabled == old.enabled else "toggles"
        self.ledger()
        self.open_account(account)
        state.install(new)
        self._check_barostat()
        if new.interactions != old.interactions:
            integrator = suited(state.integrator, new.every, state.system)
            if integrator is not state.integrator:
                self.set_integrator(integrator)
        self.off_since = self.off_since | dict.fromkeys({*old.enabled} - {*new.enabled}, self.step)
        if relax and self.relax():
            # Booked as if the atoms had moved first, so that no account holds the overlaps' vast energy.
            state.install(old)
            self._unbooked = "edits"
            self.open_account(account)
            state.install(new)

    def set_box(self, box: Floats) -> None:
        state = self.state
        assert state.box is not None
        positions = np.einsum("ai,ij->aj", state.array("positions"), np.linalg.solve(state.box, box))
        velocities = state.array("velocities")
        if state.rigid:
            cell = cell_of(box, state.engine.dimensions)
            positions = state.rigid.positions(positions, cell)
            velocities = state.rigid.velocities(velocities, positions, cell)
        self.open_account("box")
        self._load_in(box, positions, velocities, state.forcefield.rebuilt(self.engine, box))
        state.on_constraints = True
        self.baths.given_side, self.baths.centre = self._side(), None
        self._reseed()

    def set_integrator(self, integrator: Integrator) -> None:
        integrator = suited(integrator, self.state.forcefield.every, self.state.system)
        if type(integrator) is not type(self.state.integrator):
            self.baths.frictions = ()
        self._epoch = (self.step, self.time)
        self.state.integrator = integrator
        self._changed()
        self._reseed()

    def set_barostat(self, barostat: Barostat | None) -> None:
        self.baths.barostat = barostat
        self._check_barostat()
        self._changed()

    def _check_barostat(self) -> None:
        state = self.state
        if (
            self.baths.barostat
            and state.forcefield.is_external
            and (names := state.walls.enclosing(state.kT))
        ):
            raise ValueError(
                f"a barostat cannot hold the pressure within {', '.join(names)}, which would stay put as the "
                "box changes: set sim.barostat = None and move the walls with sim.update, or leave them out"
            )

    def conditions(self) -> Conditions:
        if self._followed != self.revision:
            self._conditions.follow(self.state, self.baths.barostat, self.scaled_to, self.ledger(), self.step)
            self._followed = self.revision
        return self._conditions

    # Steps

    def _record(self) -> None:
        totals = self.state.totals()
        self.history._record(
            Sample(self.step, self.time, totals.kinetic, dict(totals.energies), self.ledger())
        )

    def _renew_reference(self) -> Reference:
        totals, n_atoms = self.state.totals(), self.state.system.n_atoms
        kinetic = totals.kinetic + 1.5 * n_atoms * self.state.thermal_energy
        scale = sum(map(abs, totals.energies.values()))
        return Reference.of(self.step, self.ledger()["error"], kinetic, scale, n_atoms)

    def advance(self, most: int) -> int:
        """Take one chunk of at most `most` steps, and say how many. Chunks grow while all is calm."""
        if not self.state.on_constraints:
            with Transaction(self, moves_atoms=True):
                self.open_account("edits")
                self.state.constrain(self.state.array("positions"), self.state.array("velocities"))
        self.conditions()
        steps = min(most, max(FIRST_CHUNK, self.step - self._calm_since))
        if self._reference is None:
            self._calm_kT = self.state.kinetic_kT()
        if self._reference is None or self.step - self._reference.step >= REFERENCE_STEPS:
            self._reference = self._renew_reference()
        state, baths, before = self.state, copy.copy(self.baths), self.state.totals()
        if math.isfinite(before.continuous):
            self._record()
        state.checkpoint()
        try:
            reached, heat, work = baths.advance(state, self.step, steps)
            after = state.totals()
            error = after.continuous - before.continuous - heat - work
            ledger = self._ledger.after_steps(
                after.energy, heat=heat, box=work, cutoffs=after.jump - before.jump, error=error
            )
            if self._reference.is_broken_by(ledger.accounts["error"], after.kinetic):
                raise Exploded
        except BaseException as trouble:  # an interrupt too must leave a whole step behind
            state.restore()
            if not isinstance(trouble, Exploded):
                raise
            if steps > FIRST_CHUNK:
                self._calm_since = self.step  # close in on the trouble in short chunks
                return 0
            cause = str(trouble) if isinstance(trouble, BoxError) else self._explain(steps)
            raise UnstableError(f"{cause} It is back at step {self.step}, the last sound state.") from None
        steps, self.step, self.baths, self._ledger = reached - self.step, reached, baths, ledger
        self._record()
        return steps

    def _explain(self, steps: int) -> str:
        state = self.state
        for name, energy in state.totals().energies.items():
            if (
                math.isnan(energy)
                and nearest_pairs(state.array("positions"), state.box, state.system)[1].all()
            ):
                return (
                    f"The energy of {name} is not a number here. Look for a root or a logarithm "
                    "of something negative, or a division by zero, in it; or ease overlaps with relax=True."
                )
        thermal = max(state.kinetic_kT(), state.thermal_energy, 0.1)
        positions, dt = state.array("positions"), state.integrator.dt
        calm = min(thermal, max(self._calm_kT, state.thermal_energy))  # before any bond snapped back
        cause = likely_cause(state.forcefield.parts, state.system, positions, state.box, dt, thermal, calm)
        what = "its energy ran away"
        if state.rigid:
            what += ", or its constraints could not be kept"
            cause = state.rigid.trouble(state.array("velocities"), positions, state.cell, dt) or cause
        return f"The simulation exploded before step {self.step + steps + 1}: {what}. {cause}"
