"""The derivatives of one term's energy by its parameters."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..base.checks import Floats
from ..expr.evaluate import evaluate
from ..forces.fading import faded
from ..forces.geometry import GEOMETRIES
from ..forces.interaction import Interaction
from ..forces.pair import Pair
from ..forces.parts import ListedPart
from ..model.box import cell_of
from ..model.neighbours import row_vectors
from .workspace import Instant


def parameter_gradient(now: Instant, term: Interaction) -> dict[str, Any]:
    return _of_pairs(now, term) if isinstance(term, Pair) else _of_rows(now, term)


def _of_pairs(now: Instant, term: Pair) -> dict[str, Any]:
    """Each derivative is a term of a scratch tuple, so one pass over the neighbours gives them all."""
    given: dict[str, Any] = {key: term._settings.get(key) for key in term._variables()}
    tables = [key for key in given if isinstance(given[key], dict)]
    gradient: dict[str, Any] = {
        key: dict.fromkeys(given[key], 0.0) if key in tables else 0.0 for key in given
    }
    state = None
    if numbers := [key for key in given if key not in tables]:
        state = now.under({key: term._slope(now.given, now.box, key) for key in numbers})
        gradient |= state.totals().energies
    present = set(now.given._species[0])
    for species in filter(present.issuperset, given[tables[0]] if tables else ()):
        state = now.under({key: term._slope(now.given, now.box, key, species) for key in tables}, state)
        for key, slope in state.totals().energies.items():
            gradient[key][species] = slope
    return gradient


def _of_rows(now: Instant, term: Interaction) -> dict[str, Any]:
    """On the host, since an engine gives only sums over rows."""
    gradient: dict[str, Any] = {}
    coordinates = None
    for key in term._variables():
        (part,) = now.slope(term, key)
        assert isinstance(part, ListedPart)
        part = faded(part)
        coordinates = coordinates or _coordinates(now, part)
        slopes = np.zeros(len(part.indices)) + evaluate(part.energy, {**part.values, **coordinates})
        gradient[key] = slopes if np.ndim(part.values[key]) else float(slopes.sum())
    return gradient


def _coordinates(now: Instant, part: ListedPart) -> dict[str, Floats]:
    geometry = GEOMETRIES[part.geometry]
    vectors = row_vectors(part.indices, now.positions, cell_of(now.box, now.given.dimensions))
    known = dict(zip(geometry.components, np.hstack(vectors).T, strict=True))
    for name, helper in geometry.helpers.items():
        known[name] = evaluate(helper, known)
    return {name: evaluate(graph, known) for name, graph in geometry.coordinates.items()}
