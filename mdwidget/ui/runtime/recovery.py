"""A run that has blown up: what led to it, and the ways to go on."""

import contextlib
import dataclasses
from collections.abc import Callable

from ...analysis.strain import stretches
from ...base.checks import Floats
from ...core.checkpoint import Checkpoint
from ...core.stability import UnstableError
from ...model.box import volume
from ...simulation import Simulation
from ..physics.changes import Change, femtoseconds, listed, risky_changes, temperature_of
from ..physics.diagnosis import in_plain_words, is_box_limit, is_collapse, suggested_step
from ..physics.straining import set_both
from .alert import Alert
from .timeline import Entry, Timeline, install

_ADVICE = {  # by the kind of change: its control, and how that undoes it
    "ticks": ("checkboxes", "put the ticks back"),
    "parameters": ("terms", "press Restore under Terms"),
}
_SUSPECT_STEP = 2.0  # a time step this many times the initial one is blamed, whatever else has changed
_SAME_VOLUME, _REMEMBERED = 1.2, 3


def _reshapes(checkpoint: Checkpoint) -> str:
    """What may change its box's shape without end, if anything."""
    barostat = checkpoint.coupling.barostat
    if stretches(checkpoint.coupling.deformation):
        return "deformation"
    return "barostat" if barostat and barostat.coupling != "isotropic" else ""


class BlowUp:
    """Make and use it on the runner's thread, with the simulation's lock. `simulation` may be branch B."""

    def __init__(self, timeline: Timeline, simulation: Simulation, error: UnstableError) -> None:
        self._timeline, self.simulation, self.error = timeline, simulation, error
        self._at, self._history = simulation.stepper.checkpoint(), simulation.history
        self._revision, self._scaled_to = simulation.revision, simulation.stepper.scaled_to
        self._step_of_a, dt = timeline.simulation.integrator.dt, self._at.integrator.dt
        timeline.keep_the_present()
        self._suspect_step = dt >= _SUSPECT_STEP * timeline.initial.integrator.dt and not is_collapse(error)
        # A box that is stretched, or drifts in shape, comes to its limit whatever else is undone.
        suspect = stretches(self._at.coupling.deformation) and not self._suspect_step
        self._reshaped = (
            bool(_reshapes(self._at)) and (is_box_limit(error) or suspect) and not is_collapse(error)
        )
        self._deformation_of_a = timeline.simulation.deformation
        self.last_stable, self._changes = self._find_last_stable()
        timeline.failures = [*timeline.failures[1 - _REMEMBERED :], self._at]
        self._kinds = {change.kind for change in self._changes}
        before = self._own(self.last_stable)
        self.temperature_before = temperature_of(before, simulation)
        self._step: float | None = None  # the shorter time step on offer
        others = any(change.term or change.kind == "deformation" for change in self._changes)
        if "step" in self._kinds and not is_box_limit(error) and (self._suspect_step or not others):
            self._step = before.integrator.dt
        elif self._kinds <= {"temperature", "thermostat"} and not self._reshaped:
            self._step = suggested_step(error, dt)
        # Steps may have crushed or swollen the box on the way. No checkbox undoes that.
        self._old_box = self._box_to_restore(before.box)
        to_blame = "deformation" in self._kinds or (suspect and not self._kinds)
        self._can_stop = to_blame and self._kinds <= {"deformation", "temperature", "pressure"}

    def _box_to_restore(self, box: Floats | None) -> Floats | None:
        """The last stable box, if the present one is no place to go on from."""
        coupling, context = self._at.coupling, self.simulation.context
        if box is None or not (coupling.barostat or stretches(coupling.deformation)):
            return None
        growth = context.volume / volume(box)
        if coupling.barostat is None and growth > 1:
            return None  # it was only stretched, and leaves the atoms room
        return box if self._reshaped or not 1 / _SAME_VOLUME < growth < _SAME_VOLUME else None

    def _own(self, entry: Entry) -> Checkpoint:
        return (self.simulation is self._timeline.branch and entry.branch) or entry.checkpoint

    def _find_last_stable(self) -> tuple[Entry, list[Change]]:
        """The end of the latest stable set-up that lacks changes that could do this, and those changes.

        Too long a step may run for a while, so a lengthened one is trusted only if a term is to blame.
        """
        sim, timeline, found = self.simulation, self._timeline, []
        for entry in timeline.earlier_set_ups():
            then = self._own(entry)
            changes = risky_changes(then, self._at, sim)
            term_to_blame = any(change.term for change in changes) and not self._suspect_step
            trusted = then.integrator.dt <= timeline.initial.integrator.dt or term_to_blame
            trusted = trusted and not (self._reshaped and _reshapes(then) == _reshapes(self._at))
            if changes and trusted and all(risky_changes(then, bad, sim) for bad in timeline.failures):
                found.append((entry, changes))
        proven = [each for each in found if each[0].stable]
        proven = proven or [each for each in found if each[0].setup == found[0][0].setup]
        return proven[-1] if proven else (timeline.entries[timeline.first], [])

    def show(self, alert: Alert, shows: Callable[[str], bool], aside: str = "") -> None:
        """Explain it, with advice that names only the controls that the widget `shows`."""
        branch = self._timeline.branch
        who = "The run" if branch is None else f"Branch {'AB'[self.simulation is branch]}"
        ways, others = ["shorten the step"] * bool(self._step), self._kinds - {"step"}
        own = _ADVICE.get(min(others)) if len(others) == 1 else None
        if own and self._old_box is None and not (self._step or self._reshaped) and shows(own[0]):
            ways.append(own[1])
        if self._can_stop and not self._step and shows("conditions"):
            ways.append("untick Deform under Conditions")
        if self._changes:
            ways += ["rewind", *["press Reset"] * shows("reset")]
        advice = f" You can {listed(ways, 'or')}." * bool(ways)
        text = f"{in_plain_words(self.error, self.simulation, self._changes)}{advice} {aside}".strip()
        shorter = f"Use {femtoseconds(self._step)}" if self._step else ""
        alert.show(f"{who} blew up.", text, rewind=True, shorten=shorter)

    def advice_after_rewind(self) -> str:
        if self._changes:
            return f", before you {listed([change.words for change in self._changes])}. Press Play to go on."
        return ". Change something before you press Play, or it may blow up again."

    @property
    def was_reset(self) -> bool:
        return self.simulation.history is not self._history

    def try_to_recover(self) -> bool:
        """If a control or a cell has undone a change that was to blame, make the run fit to go on."""
        sim, timeline = self.simulation, self._timeline
        if self._step and (dt := timeline.simulation.integrator.dt) < self._step_of_a:
            self.shorten_step(dt)  # the slider reaches only A, and B may have its step from before the fork
        stopped = self._deformation_of_a and not timeline.simulation.deformation and not self.was_reset
        if stopped and (branch := timeline.branch) and branch.deformation:  # the checkbox reaches only A
            set_both(branch, timeline.simulation.barostat, None)
        if self.was_reset or sim.revision == self._revision:
            return False
        self._revision = sim.revision
        undone = {c.kind for c in risky_changes(sim.stepper.checkpoint(), self._at, sim)} - {"drag"}
        if not undone & {*(self._kinds or undone), "step", "ticks", "parameters"}:
            return False
        for each in timeline.branches if self._step or stopped else [sim]:  # each has been through the same
            self._relax_and_cool(each)
        return True

    def shorten_step(self, dt: float | None = None) -> None:
        """Shorten the time step of both branches to `dt`, or else to the suggested one."""
        for sim in self._timeline.branches:
            if (dt := dt or self._step) and sim.integrator.dt > dt:
                sim.integrator = dataclasses.replace(sim.integrator, dt=dt)

    def _relax_and_cool(self, sim: Simulation) -> None:
        """Remove overlaps and excess heat, which the last stable state already has."""
        with sim.lock, contextlib.suppress(ValueError), sim.stepper.transaction(moves_atoms=True):
            if self._old_box is not None:
                sim.stepper.set_box(self._old_box)
                if self._reshaped:  # scaling them back to so different a shape would crush the atoms together
                    sim.stepper.load(self._own(self.last_stable).positions, sim.context.array("velocities"))
            sim.stepper.open_account("edits")
            sim.stepper.relax()
        target, scaled_to = sim.integrator.temperature, sim.stepper.scaled_to
        own = self.temperature_before if scaled_to is None or scaled_to == self._scaled_to else scaled_to
        sim.set_temperature(own if target is None else target)

    def restore_initial_setup(self) -> None:
        """Reset the atoms, terms, integrator, barostat, deformation and speeds, which would blow up again.

        A temperature that was set since the start stays, unless heat was to blame.
        """
        initial, temperature = self._timeline.initial, self.simulation.stepper.scaled_to
        for sim in self._timeline.branches:
            set_both(sim, None, None)
            sim.reset()  # first, since the initial cutoffs are known to fit the starting box only
            if sim is self.simulation:
                install(sim, initial.forcefield, keeping=sim.context.forcefield)
            set_both(sim, initial.coupling.barostat, initial.coupling.deformation)
            with sim.lock:
                sim.stepper.set_groups(initial.coupling.groups)
            sim.integrator = initial.integrator
            if temperature and temperature != self._scaled_to and "temperature" not in self._kinds:
                sim.set_temperature(temperature)
