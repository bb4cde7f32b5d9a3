"""The derivatives of one term's energy by its parameters."""

from typing import Any

import numpy as np

from ..base.interrupts import HeldInterrupt
from ..core.stepper import Stepper
from ..forces.by_species import names_in
from ..forces.evaluation import row_energies
from ..forces.interaction import Interaction
from ..model.box import cell_of
from .workspace import Workspace


def parameter_gradient(stepper: Stepper, name: str) -> dict[str, Any]:
    with stepper.lock, HeldInterrupt():
        now = Workspace(stepper.context)
    term = now.enabled_term(name)
    return _of_rows(now, term) if term.BY_ROW else _of_totals(now, term)


def _of_totals(now: Workspace, term: Interaction) -> dict[str, Any]:
    """Each derivative is a term of a scratch tuple, so one pass over the neighbours gives them all."""
    given: dict[str, Any] = {key: term.settings.get(key) for key in term.variable_names()}
    tables = [key for key in given if isinstance(given[key], dict)]
    gradient: dict[str, Any] = dict.fromkeys(given, 0.0)
    gradient |= {key: dict.fromkeys(given[key], 0.0) for key in tables}
    context = None
    if numbers := [key for key in given if key not in tables]:
        context = now.with_parts({key: now.slope(term, key) for key in numbers})
        gradient |= context.totals().energies
    present = set(now.system.species[0])
    every = dict.fromkeys(species for key in tables for species in given[key])
    for species in (each for each in every if present.issuperset(names_in(each))):
        slopes = {key: now.slope(term, key, species) for key in tables if species in given[key]}
        context = now.with_parts(slopes, context)
        for key, slope in context.totals().energies.items():
            gradient[key][species] = slope
    return gradient


def _of_rows(now: Workspace, term: Interaction) -> dict[str, Any]:
    """On the host, since an engine gives only sums over rows."""
    gradient: dict[str, Any] = {}
    for key in term.variable_names():
        slope = now.slope(term, key)
        (part,) = slope.listed + slope.compound
        slopes = np.array(row_energies(part, now.positions, cell_of(now.box, now.system.dimensions)))
        gradient[key] = slopes if np.ndim(part.values[key]) else float(slopes.sum())
    return gradient
