"""The recent past of a run, in bounded memory, and the way back into it."""

import contextlib
import time
from collections.abc import Callable
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from ...base.constants import BOLTZMANN
from ...core import switching
from ...core.checkpoint import Checkpoint
from ...core.forcefield import ForceField
from ...forces.interaction import Interaction
from ...simulation import Simulation

MOST_ENTRIES = 300
MOST_BYTES = 64_000_000  # but two entries are kept however large they are
_SPAN = 30.0  # seconds of play over which the entries are spread, as the plots' rows are
_PROVEN = 10  # a set-up that has lasted for this many entries counts as stable
_LANDMARKS = 6


class Entry(NamedTuple):
    checkpoint: Checkpoint
    branch: Checkpoint | None  # while comparing
    setup: int  # entries with the same number have nothing but steps between them
    stable: bool = False  # whether its set-up had lasted for about a second


def restore(simulation: Simulation, checkpoint: Checkpoint) -> None:
    """Go back to a checkpoint, less its drag spring. Terms added since then stay, switched off."""
    with simulation.lock:
        present = simulation.context.forcefield
        simulation.stepper.restore(checkpoint)
        install(simulation, checkpoint.forcefield, keeping=present)


def install(simulation: Simulation, field: ForceField, *, keeping: ForceField) -> None:
    """Give the simulation the terms of `field`, then those of `keeping` with other names, switched off."""
    own, on = field.persistent()
    others = [term for term in keeping.persistent()[0] if term.name not in {t.name for t in own}]

    def change(wanted: list[Interaction]) -> None:
        if ([*map(id, wanted)], on) != ([*map(id, simulation.interactions)], list(simulation.enabled)):
            switching.change(simulation.stepper, lambda _: (tuple(wanted), on), relax=False)

    change(own)
    with contextlib.suppress(ValueError):  # a later term's cutoff may not fit an earlier box
        change(own + others)


class Timeline:
    """Use it on the runner's thread, with the simulation's lock. `entries` may be read anywhere."""

    def __init__(self, simulation: Simulation) -> None:
        self.simulation = simulation
        self.branch: Simulation | None = None
        self.entries: list[Entry] = []  # oldest first
        self.cursor: int | None = None  # the entry that the run has gone back to, until it moves on
        self.setup = self._setups = 0
        self._kept_at, self._kept_of_setup = 0.0, 0
        self.initial, self._initial_scaled_to = simulation.stepper.checkpoint(), simulation.stepper.scaled_to
        self._initial_entry = Entry(self.initial, None, 0)
        self.failures: list[Checkpoint] = []  # of the last few blow-ups, whose set-ups are no way out
        self._landmarks: list[Entry] = []  # the ends of set-ups that ran well, older than all entries
        self._fork: Entry | None = None  # the comparison's first, before B got its difference
        self.on_keep: Callable[[Entry], None] = lambda entry: None
        self.on_return: Callable[[Entry], None] = lambda entry: None
        self._remember()

    @property
    def first(self) -> int:
        """The earliest entry within reach: a comparison goes back no further than its fork."""
        if self.branch is None:
            return 0
        paired = [i for i, entry in enumerate(self.entries) if entry.branch]
        return next((i for i in paired if self.entries[i] is not self._fork), paired[0] if paired else 0)

    def follow(self, *, playing: bool) -> None:
        """Notice steps and changes, and add an entry if one is due."""
        sim = self.simulation
        if sim.history is not self._history:
            self.clear()
        changed = self._signature() != self._seen
        if changed:
            self.setup = self._setups = self._setups + 1
            self._kept_of_setup = 0
        if self.cursor is not None and (changed or sim.step != self.entries[self.cursor].checkpoint.step):
            self.entries, self.cursor = self.entries[: self.cursor + 1], None
        self._remember()
        due = not playing or time.perf_counter() - self._kept_at >= _SPAN / self._capacity
        if not self.entries or (self.cursor is None and due and sim.step != self.entries[-1].checkpoint.step):
            self._keep()

    def keep_the_present(self) -> None:
        self.follow(playing=False)
        if self.cursor is None and self.entries[-1].setup != self.setup:
            self._keep()

    def go_to(self, index: int) -> None:
        """Restore an entry. The later ones stay until the run moves on from this one."""
        entry = self.entries[index]
        restore(self.simulation, entry.checkpoint)
        if self.branch:
            restore(self.branch, entry.branch or entry.checkpoint)
        self.cursor, self.setup = index, entry.setup
        self._remember()
        self.on_return(entry)

    def earlier_set_ups(self) -> list[Entry]:
        """The last entry of each set-up, oldest first. Some outlive the rest of the past."""
        past = [*self._landmarks, *self.entries[: None if self.cursor is None else self.cursor + 1]]
        ends = ([*run][-1] for _, run in groupby(past, lambda entry: entry.setup))
        return [self._initial_entry, *ends]

    def index_of(self, entry: Entry) -> int:
        """An entry's index. One that is no longer among the entries is put back in front of them."""
        if not any(each is entry for each in self.entries):
            self._landmarks = [each for each in self._landmarks if each.setup < entry.setup]
            self.entries, self.cursor = [entry, *self.entries], None
        return next(i for i, each in enumerate(self.entries) if each is entry)

    def fork(self, branch: Simulation, differ: Callable[[], None]) -> None:
        """Start a comparison with `branch`, which `differ` makes different from the simulation.

        Recovery from a blow-up can go back to before `differ`, and the Rewind slider to just after it.
        """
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
            self.on_keep(Entry(self.simulation.stepper.checkpoint(), kept, self.setup))
            restore(self.simulation, kept)
        for past in (self.entries, self._landmarks):
            past[:] = [
                e._replace(checkpoint=(keep_branch and e.branch) or e.checkpoint, branch=None) for e in past
            ]
        self._fork = self.branch = None
        self._remember()
        if kept:
            self.on_return(Entry(kept, None, self.setup))

    def restart(self, sim: Simulation) -> None:
        """Reset a branch: to the initial state if that was at step 0, or else to its temperature."""
        initial, scaled_to, stepper = self.initial, self._initial_scaled_to, sim.stepper
        at_start = initial.step == 0 and initial.box is sim.system.box
        with sim.lock, stepper.transaction(moves_atoms=True):
            stepper.restart((initial.positions, initial.velocities) if at_start else None)
            stepper.relax()
            if not at_start and scaled_to is None and not sim.system.velocities.any():
                scaled_to = initial.integrator.temperature
            if not at_start and scaled_to is not None:
                rng = np.random.default_rng(sim.stepper.seed)
                velocities = sim.context.velocities_at(BOLTZMANN * scaled_to, rng)
                stepper.restart((sim.context.array("positions"), velocities))
            stepper.scaled_to = scaled_to

    @property
    def branches(self) -> list[Simulation]:
        """The simulation, and while comparing its fork."""
        return [self.simulation, *filter(None, [self.branch])]

    def clear(self) -> None:
        self.entries, self.cursor, self._landmarks = [], None, []

    @property
    def _capacity(self) -> int:
        hills = sum(each.nbytes for each in self.simulation.context.forcefield.hills.values())
        each = (48 * self.simulation.system.n_atoms + hills) * len(self.branches)  # six float64 per atom
        return min(max(MOST_BYTES // each, 2), MOST_ENTRIES)

    def _keep(self) -> None:
        self._kept_of_setup += 1
        stable = self._kept_of_setup >= _PROVEN * self._capacity / MOST_ENTRIES
        branch = self.branch.stepper.checkpoint() if self.branch else None
        entry = Entry(self.simulation.stepper.checkpoint(), branch, self.setup, stable)
        every = [*self.entries, entry]
        ends = [
            old for old, new in pairwise(every[: 1 - self._capacity]) if old.stable and old.setup != new.setup
        ]
        self._landmarks = [*self._landmarks, *ends][-min(_LANDMARKS, self._capacity // 2) :]
        self.entries, self._kept_at = every[-self._capacity :], time.perf_counter()
        self.on_keep(entry)

    def _signature(self) -> object:
        return self.simulation.revision, self.branch and self.branch.enabled

    def _remember(self) -> None:
        self._history, self._seen = self.simulation.history, self._signature()
