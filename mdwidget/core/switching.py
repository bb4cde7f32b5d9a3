"""Changing a simulation's tuple of interactions while other threads keep it running."""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

import numpy as np

from ..base import checks
from ..base.interrupts import HeldInterrupt
from ..forces.bias import OfVariables
from ..forces.interaction import Interaction, snake_case
from ..forces.listed import External
from ..forces.metadynamics import metadynamics_terms
from ..forces.placement import Placement, external_terms, is_anchored, is_uniform, place
from ..integrate.time_step import with_stable_step
from . import forcefield, straining
from .context import Context
from .forcefield import ForceField
from .history import Event
from .stepper import Stepper

# From the present force field to the new terms, and the names of those that are on.
Edit = Callable[[ForceField], tuple[tuple[Interaction, ...], Iterable[str]]]


def toggle(stepper: Stepper, name: str, on: bool, relax: bool) -> None:
    off = set() if on else {name}
    change(stepper, lambda old: (old.interactions, {*old.enabled, name} - off), relax=relax)


def update(stepper: Stepper, name: str, settings: Mapping[str, Any]) -> None:
    def updated(term: Interaction) -> Interaction:
        return term.replace(**settings).selected(stepper.context.system) if term.name == name else term

    change(stepper, lambda old: (tuple(map(updated, old.interactions)), old.enabled))


def add(stepper: Stepper, terms: Iterable[Interaction], relax: bool) -> None:
    new = {term.name: term.selected(stepper.context.system) for term in terms}
    for term in new.values():
        if isinstance(term, OfVariables):
            _check_bias(stepper.context, term)

    def edit(old: ForceField) -> tuple[tuple[Interaction, ...], Iterable[str]]:
        by_name = {other.name: other for other in old.interactions} | new
        return tuple(by_name.values()), [*old.enabled, *new]

    change(stepper, edit, relax=relax, added=new.keys())


def _check_bias(context: Context, term: OfVariables) -> None:
    old = next((each for each in context.forcefield.interactions if each.name == term.name), None)
    replaced: tuple[Any, ...] = old.variables if isinstance(old, OfVariables) else ()
    for variable in (each for each in term.variables if each not in replaced):
        variable.atoms_in(context.system)  # raises if it has no such atoms
        variable.check_start(context.system, context.box)
    is_other = replaced and [each.groups for each in replaced] != [each.groups for each in term.variables]
    if is_other and term.name == snake_case(term.traced.title):
        raise ValueError(
            f"there is a {term.name} on {replaced[0]!r} already: to have both, pass name= to this one, or "
            f"else call sim.remove({term.name!r}) first"
        )


def remove(stepper: Stepper, name: str) -> None:
    change(stepper, lambda old: (tuple(term for term in old.interactions if term.name != name), old.enabled))


def change(stepper: Stepper, edit: Edit, *, relax: bool = False, added: Collection[str] = ()) -> None:
    """Compile without the lock, so that the old kernel keeps running; then swap."""
    context, relax = stepper.context, checks.flag("relax", relax)
    while True:
        old, changes = context.forcefield, context.changes
        new = prepare(stepper, *edit(old), added)
        with stepper.lock, stepper.transaction(moves_atoms=relax):
            now = context.forcefield
            if now.interactions is not old.interactions or now.enabled != old.enabled:
                continue  # another thread got in first: apply this edit on top of its result
            if (
                now is not old
                or new.box is not context.box
                or (new.placements and context.changes != changes)
            ):
                # The run went on meanwhile. The kernel is cached by now.
                new = prepare(stepper, new.interactions, new.enabled, added)
            _switch(stepper, new, relax)
            for name in dict.fromkeys(term.name for term in (*new.interactions, *old.interactions)):
                if (name in new.enabled) != (name in old.enabled):
                    stepper.history.add_event(Event(stepper.step, stepper.time, name, name in new.enabled))
            return


def _switch(stepper: Stepper, new: ForceField, relax: bool) -> None:
    context, old = stepper.context, stepper.context.forcefield
    account = "parameters" if new.enabled == old.enabled else "toggles"
    if relax or account == "toggles":  # a slider's values in a row are measured once
        stepper.ledger()
    stepper.open_account(account)
    context.install(new)
    if new.program.host_slots:
        context.totals()  # a calculator that refuses these atoms says so now
    for cause in stepper.coupling.straining:
        straining.check_terms(context, cause)
    if new.interactions != old.interactions:
        integrator = with_stable_step(context.integrator, new.all_parts, context.system)
        if integrator is not context.integrator:
            stepper.set_integrator(integrator)
    stepper.off_since = stepper.off_since | dict.fromkeys({*old.enabled} - {*new.enabled}, stepper.step)
    if relax and stepper.relax():
        # Booked as if the atoms had moved first, so that no account holds the overlaps' vast energy.
        context.install(old)
        stepper.pending_account = "edits"
        stepper.open_account(account)
        context.install(new)


def prepare(
    stepper: Stepper,
    interactions: tuple[Interaction, ...],
    enabled: Iterable[str],
    added: Collection[str] = (),
) -> ForceField:
    """Check and compile these terms for the present state, which stays as it is."""
    chosen, context = set(enabled), stepper.context
    placements = {
        term.name: _placement(stepper, term, term.name in chosen, term.name in added)
        for term in external_terms(interactions)
    }
    old = context.forcefield
    hills = {
        term.name: old.hills[term.name].times_as_high(term.filling / old.named(term.name).filling)
        for term in metadynamics_terms(interactions)
        if term.name in old.hills
        and term.name not in added
        and term.variables == old.named(term.name).variables
    }
    return forcefield.build(context.engine, context.box, interactions, chosen, placements, old, hills)


def _placement(stepper: Stepper, term: External, on: bool, added: bool) -> Placement:
    """An external term is placed anew when it is added, gets other atoms, or is back on after some steps."""
    with stepper.lock, HeldInterrupt():
        context, start = stepper.context, None
        field = context.forcefield
        known = term.name in field.placements and (term.name in field.enabled or not added)
        if known and _placed_alike(field.named(term.name), term):
            kept, off_since = field.placements_in(context.box)[term.name], stepper.off_since.get(term.name)
            returns = on and term.name not in field.enabled and off_since != stepper.step
            if not returns:
                return kept
            start = kept.start
        term.parts_in(context.system, context.box)  # raises if it does not fit these atoms
        return place(term, context.system, context.array("positions"), context.box, start, context.time)


def _placed_alike(one: Interaction, other: Interaction) -> bool:
    first, second = one.traced.energy, other.traced.energy
    same_kind = first is second or all(kind(first) == kind(second) for kind in (is_anchored, is_uniform))
    atoms, others = one.settings["indices"], other.settings["indices"]
    return same_kind and (atoms is others or np.array_equal(atoms, others))
