"""The periodic box: a 3x3 matrix of row vectors in nm, or None for open space."""

from typing import Any

import numpy as np

from .checks import Floats, finite_array


def as_box(value: Any) -> Floats | None:
    if value is None:
        return None
    array = finite_array("box", value)
    if array.shape == (3,):
        array = np.diag(array)
    if array.shape != (3, 3):
        raise ValueError(f"box has shape {array.shape}: give three lengths, a 3x3 of row vectors, or None")
    if np.count_nonzero(array - np.diag(np.diag(array))):
        raise ValueError("box is not rectangular: give vectors along x, y and z, or their three lengths")
    if (np.diag(array) <= 0).any():
        raise ValueError(f"box has sides {np.diag(array).tolist()} nm: give positive lengths, or None")
    array.flags.writeable = False
    return array


def side_lengths(box: Floats | None) -> Floats:
    """Zero stands for an open direction."""
    return np.zeros(3) if box is None else np.diag(box).copy()


def minimum_image(separations: Floats, box: Floats | None) -> Floats:
    if box is None:
        return separations
    lengths = np.diag(box)
    nearest: Floats = separations - lengths * np.rint(separations / lengths)
    return nearest
