"""Vectors, the periodic box, and sums across a warp."""

from typing import Any

from numba import int32

from ..records import Atoms, Space, Vector
from .primitives import device, exchange, like, load4, nearest, skip


@device
def add_scaled(a: Any, scale: float, b: Any) -> Vector:
    return a[0] + scale * b[0], a[1] + scale * b[1], a[2] + scale * b[2]


@device
def length2(d: Any) -> float:
    """Never zero, so that coincident atoms under a soft potential feel no force, rather than NaN."""
    return d[0] * d[0] + (d[1] * d[1] + (d[2] * d[2] + like(d[0], 1e-30)))  # type: ignore[no-any-return]


@device
def boxes_away(d: Any, space: Space) -> Vector:
    inverse = space.inverse_lengths
    return nearest(d[0], inverse[0]), nearest(d[1], inverse[1]), nearest(d[2], inverse[2])


@device
def less_boxes(d: Any, boxes: Vector, space: Space) -> Vector:
    sides = space.lengths
    return d[0] - boxes[0] * sides[0], d[1] - boxes[1] * sides[1], d[2] - boxes[2] * sides[2]


@device
def separation(a: Any, b: Any, space: Space) -> Vector:
    """a - b, to the nearest image."""
    d = a[0] - b[0], a[1] - b[1], a[2] - b[2]
    return less_boxes(d, boxes_away(d, space), space)  # type: ignore[no-any-return]


@device
def half(atoms: Atoms, which: int) -> Any:
    return skip(atoms.positions, (which & 1) * 4 * atoms.n)


@device
def described(atom: int, x: Any, atoms: Atoms) -> Any:
    """The compiler drops the load if the tuple does not read it."""
    return x[3:] + load4(atoms.properties, atom)


@device
def sum_over_lanes(value: Any, lanes: int) -> Any:
    """Every lane of each group gets the same bits."""
    mask = int32(lanes >> 1)
    while mask > 0:
        value += exchange(value, mask)
        mask = int32(mask >> 1)
    return value
