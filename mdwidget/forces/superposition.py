"""The rotation that lays one set of points best on another, as stages (Horn's quaternion method)."""

import itertools
from collections.abc import Sequence

from ..expr.graph import Real, symbol, weighted_sum
from ..expr.math import sqrt
from .geometry import TINY
from .stages import Iteration, Scalars, Stage, Vector

_SQUARINGS = 32  # the largest eigenvalue is then good to 1e-10, however near the next one is
_UPPER = list(itertools.combinations_with_replacement(range(4), 2))


def best_overlap(name: str, products: Sequence[Vector], dimensions: int) -> tuple[list[Stage], Real]:
    """The largest mean of x . (rotated y), given the means of x_a y_b; and the stages that it needs.

    That is the largest eigenvalue of a 4 x 4 matrix. Squaring it again and again leaves the projector onto
    its eigenvector, with no branch, and also where the eigenvalue is degenerate, as for atoms in a line.
    """
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = products
    if dimensions == 2:  # a rotation out of the plane would be a reflection within it
        return [], sqrt((xx + yy) ** 2 + (xy - yx) ** 2 + TINY)
    entries = xx + yy + zz, yz - zy, zx - xz, xy - yx, xx - yy - zz, xy + yx, zx + xz
    key = dict(zip(_UPPER, (*entries, yy - xx - zz, yz + zy, zz - xx - yy), strict=True))

    def entry(i: int, j: int) -> Real:
        return symbol(f"{name} projector {min(i, j)}{max(i, j)}")

    def inner_product(other: dict[tuple[int, int], Real]) -> Real:
        return weighted_sum((key[i, j] * other[i, j], 1 if i == j else 2) for i, j in _UPPER)

    shift, trace = symbol(f"{name} shift"), weighted_sum((entry(k, k), 1) for k in range(4))
    start = {shift.name: sqrt(inner_product(key) + TINY)}  # so that no eigenvalue is negative
    start |= {entry(i, j).name: key[i, j] + shift * (i == j) for i, j in _UPPER}
    squared = {
        entry(i, j).name: weighted_sum((entry(i, k) * entry(k, j), 1) for k in range(4)) / trace**2
        for i, j in _UPPER
    }
    overlap = inner_product({place: entry(*place) for place in _UPPER}) / trace
    return [Scalars(start), Iteration(squared, _SQUARINGS)], overlap
