"""The recent past of a run, in bounded memory, and the way back into it."""

import contextlib
import time
from collections.abc import Callable, Iterable
from itertools import groupby, pairwise
from typing import NamedTuple

from ...core import switching
from ...core.checkpoint import Checkpoint
from ...forces.interaction import Interaction
from ...forces.transient import is_transient, persistent
from ...simulation import Simulation

MOST_MOMENTS = 300
MOST_BYTES = 64_000_000  # but two moments are kept however large they are
_SPAN = 30.0  # seconds of play over which the moments are spread, as the plots' rows are
_PROVEN = 10  # a set-up that has lasted for this many moments counts as sound
_LANDMARKS = 6


class Entry(NamedTuple):
    moment: Checkpoint
    branch: Checkpoint | None  # while comparing
    era: int  # entries of one era have nothing but steps between them
    ran_well: bool  # whether its era had lasted for about a second


def restore(simulation: Simulation, moment: Checkpoint) -> None:
    """Take up a moment, with no hand on its atoms. Terms added since then stay, unticked."""
    with simulation.lock:
        present = simulation.interactions
        simulation.stepper.restore(moment)
        install(simulation, moment.forcefield.interactions, moment.forcefield.enabled, keeping=present)


def install(
    simulation: Simulation,
    terms: Iterable[Interaction],
    enabled: Iterable[str],
    *,
    keeping: Iterable[Interaction] = (),
) -> None:
    """Make these the simulation's terms. Those of `keeping` that have other names follow them, unticked."""
    own, on = persistent(terms), [name for name in enabled if not is_transient(name)]
    others = [term for term in persistent(keeping) if term.name not in {t.name for t in own}]

    def change(wanted: list[Interaction]) -> None:
        if ([*map(id, wanted)], on) != ([*map(id, simulation.interactions)], list(simulation.enabled)):
            switching.change(simulation.stepper, lambda _: (tuple(wanted), on), relax=False)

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
        self._kept_at, self._kept_in_era = 0.0, 0
        self._opening = Entry(simulation.stepper.checkpoint(), None, 0, ran_well=False)
        self._landmarks: list[Entry] = []  # the ends of set-ups that ran well, older than all entries
        self._fork: Entry | None = None  # the comparison's first, before B got its difference
        self.on_keep: Callable[[Entry], None] = lambda entry: None
        self.on_return: Callable[[Entry], None] = lambda entry: None
        self._note()

    @property
    def first(self) -> int:
        """The earliest entry within reach: a comparison goes back no further than its fork."""
        if self.branch is None:
            return 0
        paired = [i for i, entry in enumerate(self.entries) if entry.branch]
        return next((i for i in paired if self.entries[i] is not self._fork), paired[0] if paired else 0)

    def follow(self, *, playing: bool) -> None:
        """Notice steps and changes, and keep a moment if one is due."""
        sim = self._simulation
        if sim.history is not self._history:
            self.clear()
        changed = self._set_up() != self._seen
        if changed:
            self.era = self._eras = self._eras + 1
            self._kept_in_era = 0
        if self.cursor is not None and (changed or sim.step != self.entries[self.cursor].moment.step):
            self.entries, self.cursor = self.entries[: self.cursor + 1], None
        self._note()
        due = not playing or time.perf_counter() - self._kept_at >= _SPAN / self._capacity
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
        if self.branch:
            restore(self.branch, entry.branch or entry.moment)
        self.cursor, self.era = index, entry.era
        self._note()
        self.on_return(entry)

    def earlier_set_ups(self) -> list[Entry]:
        """The last entry of each, oldest first. Some outlive the rest of the past."""
        past = [*self._landmarks, *self.entries[: None if self.cursor is None else self.cursor + 1]]
        return [self._opening, *([*run][-1] for _, run in groupby(past, lambda entry: entry.era))]

    def index_of(self, entry: Entry) -> int:
        """One that is older than all others comes back in front of them."""
        if not any(each is entry for each in self.entries):
            self._landmarks = [each for each in self._landmarks if each.era < entry.era]
            self.entries, self.cursor = [entry, *self.entries], None
        return next(i for i, each in enumerate(self.entries) if each is entry)

    def fork(self, branch: Simulation, differ: Callable[[], None]) -> None:
        """A blow-up can be rewound to before `differ`, and the slider to just after it."""
        self.branch = branch
        self.keep_the_present()
        self._fork = self.entries[-1]
        differ()
        self.keep_the_present()
        self._fork = None if self._fork is self.entries[-1] else self._fork

    def join(self, *, keep_branch: bool) -> None:
        """End a comparison. The past that stays is that of the run that stays."""
        self.follow(playing=False)
        kept = self.branch.stepper.checkpoint() if keep_branch and self.branch else None
        if kept:
            self.on_keep(Entry(self._simulation.stepper.checkpoint(), kept, self.era, ran_well=False))
            restore(self._simulation, kept)
        self.entries, self._landmarks = (
            [
                entry._replace(moment=(keep_branch and entry.branch) or entry.moment, branch=None)
                for entry in past
            ]
            for past in (self.entries, self._landmarks)
        )
        self._fork = None
        self.branch = None
        self._note()
        if kept:
            self.on_return(Entry(kept, None, self.era, ran_well=False))

    def clear(self) -> None:
        self.entries, self.cursor, self._landmarks = [], None, []

    @property
    def _capacity(self) -> int:
        each = 48 * self._simulation.system.n_atoms * (2 if self.branch else 1)  # six float64 per atom
        return min(max(MOST_BYTES // each, 2), MOST_MOMENTS)

    def _keep(self) -> None:
        self._kept_in_era += 1
        ran_well = self._kept_in_era >= _PROVEN * self._capacity / MOST_MOMENTS
        entry = Entry(
            self._simulation.stepper.checkpoint(),
            self.branch.stepper.checkpoint() if self.branch else None,
            self.era,
            ran_well,
        )
        every = [*self.entries, entry]
        ends = [
            old for old, new in pairwise(every[: 1 - self._capacity]) if old.ran_well and old.era != new.era
        ]
        self._landmarks = [*self._landmarks, *ends][-min(_LANDMARKS, self._capacity // 2) :]
        self.entries, self._kept_at = every[-self._capacity :], time.perf_counter()
        self.on_keep(entry)

    def _set_up(self) -> object:
        return self._simulation.revision, self.branch and self.branch.enabled

    def _note(self) -> None:
        self._history, self._seen = self._simulation.history, self._set_up()
