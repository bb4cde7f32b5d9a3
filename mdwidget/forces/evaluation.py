"""The energies of single pairs and rows, in NumPy, for work that is not done at every step."""

import numpy as np

from ..base.checks import Floats, Indices
from ..expr.evaluate import evaluate
from ..model.box import Cell
from ..model.neighbours import row_vectors
from ..model.system import System
from .fading import faded
from .geometry import GEOMETRIES
from .pair import values_for_pairs
from .parts import ListedPart, PairPart


def pair_energies(part: PairPart, system: System, pairs: Indices, r: Floats | float) -> Floats:
    """The energy of each pair at the distance `r`, which is zero beyond the cutoff."""
    values = values_for_pairs(part.energy, part.values, system, pairs)
    return np.where(r < values.get("cutoff", np.inf), evaluate(part.energy, {**values, "r": r}), 0.0)


def row_coordinates(part: ListedPart, positions: Floats, cell: Cell) -> dict[str, Floats]:
    """Each row's length, angle, dihedral or position, under the symbol that the energy has for it."""
    geometry = GEOMETRIES[part.geometry]
    known = dict(
        zip(geometry.components, np.hstack(row_vectors(part.indices, positions, cell)).T, strict=True)
    )
    for name, helper in geometry.helpers.items():
        known[name] = evaluate(helper, known)
    return {name: evaluate(graph, known) for name, graph in geometry.coordinates.items()}


def row_energies(part: ListedPart, positions: Floats, cell: Cell) -> Floats:
    """The energy of each row, as the kernels have it."""
    part = faded(part)
    energies = evaluate(part.energy, {**part.values, **row_coordinates(part, positions, cell)})
    return np.broadcast_to(energies, len(part.indices))
