"""A cell as the first of a step's variables, which is how the engines keep it."""

import numpy as np

from ..base.checks import Floats
from ..integrate.variables import CELL_SIZE, HEIGHTS, PLANES, ROW, VECTORS
from ..model.box import Cell


def values_of(cell: Cell, origin: Floats | None = None) -> Floats:
    inverse = np.divide(1, cell.heights, out=np.zeros(3), where=cell.heights > 0)
    rows = np.zeros((CELL_SIZE // ROW, ROW))
    origin = np.zeros(3) if origin is None else origin
    rows[:, :3] = np.vstack([cell.vectors, cell.planes, cell.heights, inverse, cell.reciprocal, origin])
    return rows.ravel()


def cell_from(values: Floats, tilted: bool) -> Cell:
    vectors, planes = (
        values[start:end].reshape(3, ROW)[:, :3] for start, end in ((VECTORS, PLANES), (PLANES, HEIGHTS))
    )
    return Cell(np.array(vectors), np.array(planes), tilted)


def are_of_lattice(values: Floats, cell: Cell) -> bool:
    """Whether values from a file are a whole cell of the same lattice as `cell`, in any of its bases."""
    with np.errstate(all="ignore"):
        given = cell_from(values, cell.tilted)
        if not np.array_equal(given.periodic, cell.periodic) or given.tilted != cell.tilted:
            return False
        steps = given.vectors @ cell.reciprocal.T + np.diag(~cell.periodic)
        if not (np.abs(steps - np.rint(steps)).max() < 1e-9 and abs(abs(np.linalg.det(steps)) - 1) < 1e-6):
            return False
        rebuilt = values_of(Cell.of_vectors(given.vectors, cell.tilted), values[-ROW:-1])
        return bool(np.allclose(values, rebuilt, 1e-9, 1e-12))


def are_near(values: Floats, others: Floats) -> bool:
    """Whether one cell could have become the other within the life of a neighbour list."""
    heights = slice(HEIGHTS, HEIGHTS + 3)
    alike = np.allclose(values[:HEIGHTS], others[:HEIGHTS], 0, np.abs(others[:HEIGHTS]).max())
    return bool(alike and np.allclose(values[heights], others[heights], 0.5, 0))
