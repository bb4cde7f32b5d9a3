"""Checks a checkpoint that comes from a file, since the kernels trust their indices and their box."""

from typing import Any

import numpy as np

from ...integrate.variables import PLANES
from ...model.box import Cell
from ..cell_values import are_of_lattice, cell_from
from ..engine import same_layout
from .state import LEAST, ROW


def fits(given: dict[str, Any], now: dict[str, Any], n_atoms: int, cell: Cell) -> bool:
    """Whether `given` is laid out like the engine's present arrays, and has the same box."""
    if not (same_layout(given, now) and are_of_lattice(given["cell"], cell)):
        return False
    stretch, least = given["stretch"][:3], given["stretch"].flat[LEAST]
    at_sort = cell_from(given["sorted_cell"], cell.tilted)
    return bool(
        np.array_equal(np.sort(given["rank"][:n_atoms]), np.arange(n_atoms))
        and np.allclose(at_sort.vectors @ stretch, given["cell"][:PLANES].reshape(3, ROW), 1e-9, 1e-9)
        and 0
        < least
        <= np.linalg.svd(stretch[:2, :3] if not cell.periodic[2] else stretch)[1].min() * (1 + 1e-9)
        and are_of_lattice(given["sorted_cell"], Cell.of_vectors(at_sort.vectors, cell.tilted))
    )
