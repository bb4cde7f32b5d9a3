"""A run that has blown up: what led to it, and the ways on."""

from __future__ import annotations

import contextlib
import dataclasses
from typing import TYPE_CHECKING

from ...core.checkpoint import Checkpoint
from ...core.stability import UnstableError
from ...model.box import volume
from ...simulation import Simulation
from ..physics.changes import Change, femtoseconds, listed, risky_changes, temperature_of
from ..physics.diagnosis import in_plain_words, is_collapse, suggested_step
from .timeline import Entry

if TYPE_CHECKING:
    from .session import Session

_ADVICE = {  # by the kind of change: its control, and how that undoes it
    "ticks": ("checkboxes", "put the ticks back"),
    "parameters": ("terms", "press Restore under Terms"),
}
_RECKLESS = 2.0  # a step this many times the opening one is a suspect, whatever else has changed
_SAME_VOLUME, _REMEMBERED = 1.2, 3


class BlowUp:
    """Make and use it on the runner's thread, with the simulation's lock."""

    def __init__(self, session: Session, simulation: Simulation, error: UnstableError) -> None:
        self._session, self.simulation, self.error = session, simulation, error
        self._at, self._history = simulation.stepper.checkpoint(), simulation.history
        self._revision, self._scaled_to = simulation.revision, simulation.stepper.scaled_to
        self._step_of_a, dt = session.simulation.integrator.dt, self._at.integrator.dt
        session.timeline.keep_the_present()
        earlier = session.timeline.earlier_set_ups()
        self._usual_step = earlier[0].moment.integrator.dt
        self._reckless = dt >= _RECKLESS * self._usual_step and not is_collapse(error)
        self._sound, self._changes = self._last_sound(earlier)
        session.failures[:] = [*session.failures[1 - _REMEMBERED :], self._at]
        self._kinds = {change.kind for change in self._changes}
        before = self._moment(self._sound)
        self.calm_temperature = temperature_of(before, simulation)
        self._step: float | None = None
        if "step" in self._kinds and (self._reckless or not any(change.term for change in self._changes)):
            self._step = before.integrator.dt
        elif self._kinds <= {"temperature"}:
            self._step = suggested_step(error, dt)
        # A barostat may have crushed or swollen the box on the way. No tick undoes that.
        self._same_box = (
            before.box is None
            or self._at.coupling.barostat is None
            or 1 / _SAME_VOLUME < simulation.context.volume / volume(before.box) < _SAME_VOLUME
        )

    def _moment(self, entry: Entry) -> Checkpoint:
        return (self.simulation is self._session.branch and entry.branch) or entry.moment

    def _last_sound(self, earlier: list[Entry]) -> tuple[Entry, list[Change]]:
        """The end of the latest set-up that ran well and lacks changes that could do this, and those.

        Too long a step may run for a while, so a lengthened one is trusted only if a term is to blame.
        """
        sim, timeline, found = self.simulation, self._session.timeline, []
        for entry in earlier:
            moment = self._moment(entry)
            changes = risky_changes(moment, self._at, sim)
            trusted = moment.integrator.dt <= self._usual_step or (
                any(change.term for change in changes) and not self._reckless
            )
            if changes and trusted and all(risky_changes(moment, bad, sim) for bad in self._session.failures):
                found.append((entry, changes))
        proven = [each for each in found if each[0].ran_well]
        proven = proven or [each for each in found if each[0].era == found[0][0].era]
        return proven[-1] if proven else (timeline.entries[timeline.first], [])

    def show(self, aside: str = "") -> None:
        session = self._session
        who = "The run" if session.branch is None else f"Branch {'AB'[self.simulation is session.branch]}"
        ways, others = ["shorten the step"] * bool(self._step), self._kinds - {"step"}
        own = _ADVICE.get(min(others)) if len(others) == 1 else None
        if own and self._same_box and not self._step and session.shows(own[0]):
            ways.append(own[1])
        if self._changes:
            ways += ["rewind", *["press Reset"] * session.shows("reset")]
        advice = f" You can {listed(ways, 'or')}." * bool(ways)
        text = f"{in_plain_words(self.error, self.simulation, self._changes)}{advice} {aside}".strip()
        shorter = f"Use {femtoseconds(self._step)}" if self._step else ""
        session.alert.show(f"{who} blew up.", text, rewind=True, shorten=shorter)

    def follow(self) -> None:
        """Go on, once a control or another cell has changed something that was to blame."""
        sim, session = self.simulation, self._session
        if self._step and (dt := session.simulation.integrator.dt) < self._step_of_a:
            self._shorten_to(dt)  # the slider reaches only A, and B may have its step from before the fork
        if sim.history is not self._history:  # it was reset
            session.blow_up = None
            session.alert.clear()
        elif sim.revision != self._revision:
            self._revision = sim.revision
            undone = {change.kind for change in risky_changes(sim.stepper.checkpoint(), self._at, sim)} - {
                "drag"
            }
            if undone & {*(self._kinds or undone), "step", "ticks", "parameters"}:
                both = self._step and session.branch  # then each has taken the long steps
                for each in (session.simulation, both) if both else (sim,):
                    self._calm_down(each)
                session.play()

    @property
    def new_temperature(self) -> float | None:
        """One that the user has set since, if the heat was not to blame."""
        scaled_to = self.simulation.stepper.scaled_to
        return None if scaled_to == self._scaled_to or "temperature" in self._kinds else scaled_to

    def shorten_the_step(self) -> None:
        if self._step:
            self._shorten_to(self._step)

    def _shorten_to(self, dt: float) -> None:
        for sim in filter(None, (self._session.simulation, self._session.branch)):
            if sim.integrator.dt > dt:
                sim.integrator = dataclasses.replace(sim.integrator, dt=dt)

    def _calm_down(self, sim: Simulation) -> None:
        """The last sound state is already on its way to the blow-up."""
        with sim.lock, contextlib.suppress(ValueError), sim.stepper.transaction(moves_atoms=True):
            if not self._same_box and (box := self._moment(self._sound).box) is not None:
                sim.stepper.set_box(box)
            sim.stepper.open_account("edits")
            sim.stepper.relax()
        target, scaled_to = sim.integrator.temperature, sim.stepper.scaled_to
        own = self.calm_temperature if scaled_to is None or scaled_to == self._scaled_to else scaled_to
        sim.set_temperature(own if target is None else target)

    def rewind(self) -> None:
        session = self._session
        session.pause()
        session.go_back(session.timeline.index_of(self._sound))
        place = f"Back at {session.simulation.time:,.3f} ps"
        if self._changes:
            session.inform(
                f"{place}, before you {listed([c.words for c in self._changes])}. Press Play to go on."
            )
        else:
            session.inform(f"{place}. Change something before you press Play, or it may blow up again.")
