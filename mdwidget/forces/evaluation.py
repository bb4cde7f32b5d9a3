"""The energies of single pairs and rows, in NumPy, for work that is not done at every step."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..base.checks import Floats, Indices
from ..expr.autodiff import derivative
from ..expr.evaluate import evaluate
from ..expr.graph import Real
from ..model.box import Cell
from ..model.neighbours import row_vectors
from ..model.system import System
from .compound import geometry_of
from .fading import faded
from .pair import values_for_pairs
from .parts import ListedPart, PairPart


def pair_energies(part: PairPart, system: System, pairs: Indices, r: Floats | float) -> Floats:
    """The energy of each pair at the distance `r`, which is zero beyond the cutoff."""
    values = values_for_pairs(part.energy, part.values, system, pairs)
    return np.where(r < values.get("cutoff", np.inf), evaluate(part.energy, {**values, "r": r}), 0.0)


def row_coordinates(part: ListedPart, positions: Floats, cell: Cell) -> dict[str, Floats]:
    """Each row's length, angle, dihedral or position, under the symbol that the energy has for it."""
    geometry = geometry_of(part.geometry, part.energy)
    chains = [part.indices[:, list(link)] for link in geometry.links] or [part.indices]
    components = np.hstack([vector for rows in chains for vector in row_vectors(rows, positions, cell)]).T
    known = dict(zip(geometry.components, components, strict=True))
    for name, helper in geometry.helpers.items():
        known[name] = evaluate(helper, known)
    return {name: evaluate(graph, known) for name, graph in geometry.coordinates.items()}


def energies_at(part: ListedPart, **coordinates: Any) -> Any:
    """The rows' energies at these coordinates, such as phi=0.3, which broadcast against the rows."""
    return evaluate(part.energy, {**part.values, **coordinates})


def row_energies(part: ListedPart, positions: Floats, cell: Cell) -> Floats:
    """The energy of each row, as the kernels have it."""
    energies = energies_at(faded(part), **row_coordinates(part, positions, cell))
    return np.broadcast_to(energies, len(part.indices))


def external_energies(energy: Real, values: Mapping[str, Any], points: Floats) -> Floats:
    """An external energy at each of the points, (N, 3)."""
    coordinates = dict(zip("xyz", points.T, strict=True))
    return np.broadcast_to(evaluate(energy, {**values, **coordinates}), len(points))


def external_gradients(energy: Real, values: Mapping[str, Any], points: Floats) -> Floats:
    """(3, N): the derivatives of an external energy by x, y and z."""
    return np.array([external_energies(derivative(energy, axis), values, points) for axis in "xyz"])


@np.errstate(all="ignore")
def bend_sines(part: ListedPart, positions: Floats, cell: Cell) -> Floats:
    """(rows, inner atoms): the sine of the angle at each inner atom of a row, and 0 where an arm vanishes."""
    arms = np.stack(row_vectors(part.indices, positions, cell), axis=1)
    along = arms / np.linalg.norm(arms, axis=2, keepdims=True)
    return np.asarray(np.nan_to_num(np.linalg.norm(np.cross(along[:, :-1], along[:, 1:]), axis=2)))
