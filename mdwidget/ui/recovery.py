"""A run that has blown up: what led to it, and the ways on."""

from __future__ import annotations

import contextlib
import dataclasses
from typing import TYPE_CHECKING

from ..simulation.moment import Moment
from ..simulation.relax import StuckError
from ..simulation.simulation import Simulation
from ..simulation.stability import UnstableError
from ..simulation.transaction import Transaction
from .blowups import in_plain_words, suggested_step
from .changes import Change, femtoseconds, listed, risky_changes, temperature_of
from .timeline import Entry

if TYPE_CHECKING:
    from .session import Session

_ADVICE = {  # by the kind of change: its control, and how that undoes it
    "ticks": ("checkboxes", "put the ticks back"),
    "parameters": ("terms", "press Restore under Terms"),
}


class BlowUp:
    """Make and use it on the runner's thread, with the simulation's lock."""

    def __init__(self, session: Session, simulation: Simulation, error: UnstableError) -> None:
        self._session, self.simulation, self.error = session, simulation, error
        self._at, self._history = simulation._moment(), simulation.history
        self._revision, self._scaled_to = simulation.revision, simulation._dynamics.scaled_to
        self._sound, self._changes = self._last_sound()
        self._kinds = {change.kind for change in self._changes}
        before = self._moment(self._sound)
        self._calm = temperature_of(before, simulation)
        if "step" in self._kinds:
            self._step: float | None = before.integrator.dt
        else:
            blamed = self._kinds <= {"temperature"}
            self._step = suggested_step(error, self._at.integrator.dt) if blamed else None

    def _moment(self, entry: Entry) -> Moment:
        return (self.simulation is self._session.branch and entry.branch) or entry.moment

    def _last_sound(self) -> tuple[Entry, list[Change]]:
        """The end of the latest set-up that ran well and lacks changes that could do this, and those.

        Too long a step may run for a while, so unless a term has changed, no lengthened one is trusted.
        """
        timeline, found = self._session.timeline, []
        timeline.keep_the_present()
        earlier = timeline.earlier_set_ups()
        usual = self._moment(earlier[0]).integrator.dt
        for entry in earlier:
            changes = risky_changes(self._moment(entry), self._at, self.simulation)
            if any(change.term for change in changes) or (
                changes and self._moment(entry).integrator.dt <= usual
            ):
                found.append((entry, changes))
        proven = [each for each in found if each[0].ran_well] or [
            e for e in found if e[0].era == found[0][0].era
        ]
        return proven[-1] if proven else (timeline.entries[timeline.first], [])

    def show(self) -> None:
        session = self._session
        who = "The run" if session.branch is None else f"Branch {'AB'[self.simulation is session.branch]}"
        ways = ["shorten the step"] * bool(self._step)
        if len(self._kinds) == 1 and (own := _ADVICE.get(min(self._kinds))) and session.shows(own[0]):
            ways.append(own[1])
        if self._changes:
            ways += ["rewind", *["press Reset"] * session.shows("reset")]
        advice = f" You can {listed(ways, 'or')}." * bool(ways)
        text = in_plain_words(self.error, self.simulation, self._changes) + advice
        shorter = f"Use {femtoseconds(self._step)}" if self._step else ""
        session.alert.show(f"{who} blew up.", text, rewind=True, shorten=shorter)

    def follow(self) -> None:
        """Go on, once a control or another cell has changed something that was to blame."""
        sim, session = self.simulation, self._session
        if sim.history is not self._history:  # it was reset
            session.blow_up = None
            session.alert.clear()
        elif sim.revision != self._revision:
            self._revision = sim.revision
            undone = {change.kind for change in risky_changes(sim._moment(), self._at, sim)} - {"drag"}
            if undone & {*(self._kinds or undone), "step", "ticks", "parameters"}:
                self._calm_down()
                session.play()

    @property
    def new_temperature(self) -> float | None:
        """One that the user has set since, if the heat was not to blame."""
        scaled_to = self.simulation._dynamics.scaled_to
        return None if scaled_to == self._scaled_to or "temperature" in self._kinds else scaled_to

    def shorten_the_step(self) -> None:
        if self._step:
            self.simulation.integrator = dataclasses.replace(self.simulation.integrator, dt=self._step)

    def _calm_down(self) -> None:
        """The last sound state is already on its way to the blow-up."""
        sim = self.simulation
        with contextlib.suppress(StuckError), Transaction(sim._dynamics, moves_atoms=True):
            sim._dynamics.open_account("edits")
            sim._dynamics.relax()
        target, scaled_to = sim.integrator.temperature, sim._dynamics.scaled_to
        own = self._calm if scaled_to is None or scaled_to == self._scaled_to else scaled_to
        sim.set_temperature(own if target is None else target)

    def rewind(self) -> None:
        session = self._session
        session.pause()
        session.go_back(session.timeline.index_of(self._sound))
        place = f"Back at {session.simulation.time:,.3f} ps"
        if self._changes:
            session.inform(f"{place}, with the settings of that moment. Press Play to go on.")
        else:
            session.inform(f"{place}. Change something before you press Play, or it may blow up again.")
