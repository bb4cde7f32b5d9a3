"""The coordinates in which a tilted cell is sorted and searched."""

import numpy as np

from ...base.checks import Floats
from ...model.box import Cell


def frames_of(cell: Cell) -> tuple[Floats, Floats]:
    """The distances between its opposite faces, and the state's `frames`."""
    open_axes = np.diag(~cell.periodic)
    widths = cell.periodic / np.linalg.norm(cell.reciprocal + open_axes, axis=1)
    skew = cell.reciprocal * widths[:, None] + open_axes
    upright = cell.planes * cell.heights[:, None] + open_axes
    _, b, c = (cell.vectors + open_axes) @ upright.T
    return widths, np.vstack([skew.T, upright.T, [b[0] / b[1], c[0] / c[2], c[1] / c[2]]])
