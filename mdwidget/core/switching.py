"""The part of a Simulation that holds its tuple of interactions."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from ..base import checks
from ..base.interrupts import HeldInterrupt
from ..forces.interaction import Interaction
from ..forces.listed import External
from ..forces.placement import Placement, is_anchored, is_uniform, place
from . import forcefield
from .forcefield import Compilation, ForceField
from .history import Event
from .readings import Readings
from .transaction import Transaction


class Switching(Readings):
    @property
    def interactions(self) -> tuple[Interaction, ...]:
        """Every interaction, on or off."""
        return self._state.forcefield.interactions

    @property
    def enabled(self) -> tuple[str, ...]:
        """The names of the interactions that are on."""
        return self._state.forcefield.enabled

    @property
    def kernel_source(self) -> str:
        """The code that was generated and compiled for the enabled tuple."""
        return self._state.forcefield.program.source

    @property
    def compilation(self) -> Compilation:
        """How many seconds the present kernel took to get, and whether it came from the cache."""
        kernels = self._state.forcefield.kernels
        return Compilation(kernels.seconds, kernels.cached)

    def toggle(self, name: str, on: bool | None = None, *, relax: bool = False) -> None:
        """Switch one interaction on or off, or over. `relax` first eases overlapping atoms apart."""
        name = self._state.forcefield.named(name).name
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
        self._build(self.interactions, self._known(names))

    def _build(
        self, interactions: tuple[Interaction, ...], enabled: Iterable[str], added: str | None = None
    ) -> ForceField:
        chosen = set(enabled)
        placements = {
            term.name: self._placement(term, term.name in chosen, term.name == added)
            for term in interactions
            if isinstance(term, External)
        }
        new = forcefield.build(self._state.engine, self._state.box, interactions, chosen, placements)
        if not new.kernels.cached:
            self._expect_changes()
        return new

    def _placement(self, term: External, on: bool, added: bool) -> Placement:
        """A term finds its atoms when it is new, is given others, or returns after steps."""
        with self._lock, HeldInterrupt():
            state, start = self._state, None
            field = state.forcefield
            known = term.name in field.placements and (term.name in field.enabled or not added)
            old = field.named(term.name) if known else None
            if old is not None and _placed_alike(old, term) and _agree(old, term, "indices"):
                kept, off_since = field.placements[term.name], self._dynamics.off_since.get(term.name)
                returns = on and term.name not in field.enabled and off_since != self.step
                if not returns:
                    return kept
                start = kept.start
            term._parts(self.system, state.box)  # raises if it does not fit these atoms
            return place(term, self.system, state.array("positions"), state.box, start)

    def _expect_changes(self) -> None:
        self._state.engine.expect_changes(self._state.forcefield.program)

    def update(self, name: str, /, **parameters: Any) -> None:
        """Change parameters or options of one interaction. A new value of a number compiles nothing."""
        name = self._state.forcefield.named(name).name

        def edit(old: ForceField) -> tuple[tuple[Interaction, ...], Iterable[str]]:
            terms = (term.replace(**parameters) if term.name == name else term for term in old.interactions)
            return tuple(terms), old.enabled

        self._change(edit, relax=False)

    def add(self, interaction: Interaction, *, relax: bool = False) -> None:
        """Add an interaction, switched on. It replaces one of the same name, so a cell can be run again."""
        (term,) = forcefield.as_interactions([interaction])

        def edit(old: ForceField) -> tuple[tuple[Interaction, ...], Iterable[str]]:
            by_name = {other.name: other for other in (*old.interactions, term)}
            return tuple(by_name.values()), [*old.enabled, term.name]

        self._change(edit, relax, added=term.name)

    def remove(self, name: str) -> None:
        """Take an interaction away altogether. To keep it for later, toggle it off instead."""
        name = self._state.forcefield.named(name).name
        self._change(lambda old: (tuple(t for t in old.interactions if t.name != name), old.enabled), False)

    def _known(self, names: Iterable[str]) -> list[str]:
        return [
            self._state.forcefield.named(name).name for name in ([names] if isinstance(names, str) else names)
        ]

    def _change(
        self,
        edit: Callable[[ForceField], tuple[tuple[Interaction, ...], Iterable[str]]],
        relax: bool,
        added: str | None = None,
    ) -> None:
        """Compile without the lock, so that the old kernel keeps running; then swap."""
        dynamics, state, relax = self._dynamics, self._state, checks.flag("relax", relax)
        while True:
            old, changes = state.forcefield, state.changes
            new = self._build(*edit(old), added)
            with self._lock, Transaction(dynamics, moves_atoms=relax):
                if state.forcefield is not old:
                    continue  # another thread got in first: apply this edit on top of its result
                if new.box is not state.box or (new.placements and state.changes != changes):
                    # The run went on meanwhile. The kernel is cached by now.
                    new = self._build(new.interactions, new.enabled, added)
                dynamics.switch(new, relax)
                for name in dict.fromkeys(term.name for term in (*new.interactions, *old.interactions)):
                    if (name in new.enabled) != (name in old.enabled):
                        dynamics.history._mark(Event(self.step, self.time, name, name in new.enabled))
                return


def _placed_alike(one: Interaction, other: Interaction) -> bool:
    first, second = one._form.energy, other._form.energy
    return first is second or all(kind(first) == kind(second) for kind in (is_anchored, is_uniform))


def _agree(one: Interaction, other: Interaction, *keys: str) -> bool:
    values: list[tuple[Any, Any]] = [(one._settings.get(key), other._settings.get(key)) for key in keys]
    return all(a is b or np.array_equal(a, b) for a, b in values)
