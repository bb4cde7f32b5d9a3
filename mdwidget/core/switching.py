"""Changing a simulation's tuple of interactions while other threads keep it running."""

from __future__ import annotations

from collections.abc import Callable, Iterable

import numpy as np

from ..base import checks
from ..base.interrupts import HeldInterrupt
from ..forces.interaction import Interaction
from ..forces.listed import External
from ..forces.placement import Placement, is_anchored, is_uniform, place
from . import forcefield
from .forcefield import ForceField
from .history import Event
from .stepper import Stepper

Edit = Callable[
    [ForceField], tuple[tuple[Interaction, ...], Iterable[str]]
]  # to the terms, and those that are on


def change(stepper: Stepper, edit: Edit, *, relax: bool = False, added: str | None = None) -> None:
    """Compile without the lock, so that the old kernel keeps running; then swap."""
    context, relax = stepper.context, checks.flag("relax", relax)
    while True:
        old, changes = context.forcefield, context.changes
        new = prepare(stepper, *edit(old), added)
        with stepper.lock, stepper.transaction(moves_atoms=relax):
            if context.forcefield is not old:
                continue  # another thread got in first: apply this edit on top of its result
            if new.box is not context.box or (new.placements and context.changes != changes):
                # The run went on meanwhile. The kernel is cached by now.
                new = prepare(stepper, new.interactions, new.enabled, added)
            stepper.switch(new, relax)
            for name in dict.fromkeys(term.name for term in (*new.interactions, *old.interactions)):
                if (name in new.enabled) != (name in old.enabled):
                    stepper.history.add_event(Event(stepper.step, stepper.time, name, name in new.enabled))
            return


def prepare(
    stepper: Stepper, interactions: tuple[Interaction, ...], enabled: Iterable[str], added: str | None = None
) -> ForceField:
    """Check and compile these terms for the present state, which stays as it is."""
    chosen, context = set(enabled), stepper.context
    placements = {
        term.name: _placement(stepper, term, term.name in chosen, term.name == added)
        for term in interactions
        if isinstance(term, External)
    }
    new = forcefield.build(context.engine, context.box, interactions, chosen, placements)
    if not new.kernels.cached:
        context.expect_changes()
    return new


def _placement(stepper: Stepper, term: External, on: bool, added: bool) -> Placement:
    """An external term locates its atoms anew when it is added, is given others, or returns after steps."""
    with stepper.lock, HeldInterrupt():
        context, start = stepper.context, None
        field = context.forcefield
        known = term.name in field.placements and (term.name in field.enabled or not added)
        if known and _placed_alike(field.named(term.name), term):
            kept, off_since = field.placements[term.name], stepper.off_since.get(term.name)
            returns = on and term.name not in field.enabled and off_since != stepper.step
            if not returns:
                return kept
            start = kept.start
        term.parts_in(context.system, context.box)  # raises if it does not fit these atoms
        return place(term, context.system, context.array("positions"), context.box, start)


def _placed_alike(one: Interaction, other: Interaction) -> bool:
    first, second = one.traced.energy, other.traced.energy
    same_kind = first is second or all(kind(first) == kind(second) for kind in (is_anchored, is_uniform))
    atoms, others = one.settings["indices"], other.settings["indices"]
    return same_kind and (atoms is others or np.array_equal(atoms, others))
