"""The recent past of a run, in bounded memory, and the way back into it."""

import contextlib
import time
from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

from ..physics.interaction import Interaction
from ..simulation.moment import Moment
from ..simulation.simulation import Simulation
from ..uses.appearance import HAND, shown

MOST_MOMENTS = 300
MOST_BYTES = 64_000_000  # but two moments are kept however large they are
_SPAN = 30.0  # seconds of play over which the moments are spread, as the plots' rows are
_PROVEN = 10  # a set-up that has lasted for this many moments counts as sound


class Entry(NamedTuple):
    moment: Moment
    branch: Moment | None  # while comparing
    era: int  # entries of one era have nothing but steps between them


def restore(simulation: Simulation, moment: Moment) -> None:
    """Take up a moment, with no hand on its atoms. Terms added since then stay, unticked."""
    with simulation.lock:
        present = simulation.interactions
        simulation._rewind(moment)
        install(simulation, moment.forcefield.interactions, moment.forcefield.enabled, keeping=present)


def install(
    simulation: Simulation,
    terms: Iterable[Interaction],
    enabled: Iterable[str],
    *,
    keeping: Iterable[Interaction] = (),
) -> None:
    """Make these the simulation's terms. Those of `keeping` that have other names follow them, unticked."""
    own, on = shown(terms), [name for name in enabled if name != HAND]
    others = [term for term in shown(keeping) if term.name not in {t.name for t in own}]

    def change(wanted: list[Interaction]) -> None:
        if ([*map(id, wanted)], on) != ([*map(id, simulation.interactions)], list(simulation.enabled)):
            simulation._change(lambda _: (tuple(wanted), on), relax=False)

    change(own)
    with contextlib.suppress(ValueError):  # a later term's cutoff may not fit an earlier box
        change(own + others)


class Timeline:
    """Use it on the runner's thread, with the simulation's lock. `entries` may be read anywhere."""

    def __init__(self, simulation: Simulation) -> None:
        self._simulation = simulation
        self.branch: Simulation | None = None
        self.entries: list[Entry] = []  # oldest first
        self.cursor: int | None = None  # the entry that the run has gone back to, until it moves on
        self.era = self._eras = 0
        self._kept_at = 0.0
        self._note()

    @property
    def first(self) -> int:
        """The earliest entry within reach: a comparison goes back no further than its fork."""
        if self.branch is None:
            return 0
        return next((i for i, entry in enumerate(self.entries) if entry.branch), 0)

    def follow(self, *, playing: bool) -> None:
        """Notice steps and changes, and keep a moment if one is due."""
        sim = self._simulation
        if sim.history is not self._history:
            self.clear()
        changed = self._set_up() != self._seen
        if changed:
            self.era = self._eras = self._eras + 1
        if self.cursor is not None and (changed or sim.step != self.entries[self.cursor].moment.step):
            self.entries, self.cursor = self.entries[: self.cursor + 1], None
        self._note()
        due = not playing or time.monotonic() - self._kept_at >= _SPAN / self._capacity
        if not self.entries or (self.cursor is None and due and sim.step != self.entries[-1].moment.step):
            self._keep()

    def keep_the_present(self) -> None:
        self.follow(playing=False)
        if self.cursor is None and self.entries[-1].era != self.era:
            self._keep()

    def go_to(self, index: int) -> None:
        """The later entries stay until the run moves on from this one."""
        entry = self.entries[index]
        restore(self._simulation, entry.moment)
        if self.branch and entry.branch:
            restore(self.branch, entry.branch)
        self.cursor, self.era = index, entry.era
        self._note()

    def before_the_trouble(self) -> int:
        """The last entry of the latest earlier set-up that ran well, or else of the first set-up."""
        reach = range(self.first, len(self.entries) if self.cursor is None else self.cursor + 1)
        eras = [list(run) for era, run in groupby(reach, lambda i: self.entries[i].era) if era != self.era]
        proven = [era for era in eras if len(era) >= _PROVEN * self._capacity / MOST_MOMENTS]
        return (proven or eras[:1] or [[self.first]])[-1][-1]

    def fork(self, branch: Simulation) -> None:
        self.branch = branch
        self.keep_the_present()

    def join(self, *, keep_branch: bool) -> None:
        """End a comparison. The past that stays is that of the run that stays."""
        self.follow(playing=False)
        if keep_branch and self.branch:
            restore(self._simulation, self.branch._moment())
        self.entries = [
            Entry((keep_branch and branch) or moment, None, era) for moment, branch, era in self.entries
        ]
        self.branch = None
        self._note()

    def clear(self) -> None:
        self.entries, self.cursor = [], None

    @property
    def _capacity(self) -> int:
        each = 48 * self._simulation.system.n_atoms * (2 if self.branch else 1)  # six float64 per atom
        return min(max(MOST_BYTES // each, 2), MOST_MOMENTS)

    def _keep(self) -> None:
        entry = Entry(self._simulation._moment(), self.branch._moment() if self.branch else None, self.era)
        self.entries = [*self.entries[1 - self._capacity :], entry]
        self._kept_at = time.monotonic()

    def _set_up(self) -> object:
        return self._simulation.revision, self.branch and self.branch.enabled

    def _note(self) -> None:
        self._history, self._seen = self._simulation.history, self._set_up()
