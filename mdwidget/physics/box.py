"""The periodic box: a 3x3 matrix of row vectors in nm, or None for open space.

In two dimensions its third side is 1 and has no effect, so that its determinant is the area.
"""

from typing import Any

import numpy as np

from .checks import Floats, finite_array


def as_box(value: Any, dimensions: int = 3) -> Floats | None:
    if value is None:
        return None
    array = finite_array("box", value)
    if array.shape in ((3,), (dimensions,)):
        array = np.diag(array)
    if array.shape not in ((3, 3), (dimensions, dimensions)):
        wanted = "three lengths, a 3x3" if dimensions == 3 else "two lengths, a 2x2"
        raise ValueError(f"box has shape {array.shape}: give {wanted} of row vectors, or None")
    if np.count_nonzero(array - np.diag(np.diag(array))):
        raise ValueError("box is not rectangular: give vectors along x, y and z, or their three lengths")
    sides = np.diag(array)[:dimensions]
    if (sides <= 0).any():
        raise ValueError(f"box has sides {sides.tolist()} nm: give positive lengths, or None")
    array = np.diag([*sides, 1.0][:3])
    array.flags.writeable = False
    return array


def side_lengths(box: Floats | None, dimensions: int = 3) -> Floats:
    """Zero stands for an open direction."""
    return np.zeros(3) if box is None else np.diag(box) * (np.arange(3) < dimensions)


def nearest_image(separations: Floats, lengths: Floats) -> Floats:
    """`lengths` is zero along an open direction."""
    inverse = np.divide(1, lengths, out=np.zeros(3), where=lengths > 0)
    nearest: Floats = separations - lengths * np.rint(separations * inverse)
    return nearest


def minimum_image(separations: Floats, box: Floats | None) -> Floats:
    return nearest_image(separations, side_lengths(box))
