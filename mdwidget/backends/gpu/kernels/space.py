"""Vectors, the periodic box, and sums across a warp."""

from typing import Any

from numba import int32, uint32

from ....integrate.variables import HEIGHTS, INVERSE_HEIGHTS, ORIGIN, PLANES, RECIPROCAL, ROW, VECTORS
from ..intrinsics.primitives import (
    device,
    exchange,
    floor_index,
    like,
    load4,
    nearest,
    skip,
    store4,
)
from ..records import SHRINKAGE, Atoms, Box, GridTilt, Lists, Matrix, Reals, Space, Tilt, Vector


@device
def divided(value: int, by: int) -> Any:
    """`divmod` of numbers that are not negative, in 32 bits."""
    quotient = int32(uint32(value) // uint32(by))
    return quotient, int32(value - quotient * by)


@device
def vector_at(values: Reals, at: int) -> Vector:
    x, y, z, _ = load4(values, at // ROW)
    return x, y, z


@device
def matrix_at(values: Reals, at: int) -> Matrix:
    return vector_at(values, at), vector_at(values, at + ROW), vector_at(values, at + 2 * ROW)


@device
def tilt_of(values: Reals, loaded: Tilt | None) -> Any:
    if loaded is None:
        return None
    x, y, z = vector_at(values, HEIGHTS)
    least = min(x, y, z) if z > like(z, 0) else min(x, y)
    return Tilt(
        matrix_at(values, VECTORS),
        matrix_at(values, PLANES),
        matrix_at(values, RECIPROCAL),
        like(z, 0.5) * least,
    )


@device
def space_of(box: Box) -> Space:
    values = box.values
    lengths, inverse = vector_at(values, HEIGHTS), vector_at(values, INVERSE_HEIGHTS)
    return Space(lengths, inverse, vector_at(values, ORIGIN), tilt_of(values, box.loaded.tilt))


@device
def stale_distance2(lists: Lists, box: Box) -> Any:
    """The square of how far from its origin an atom may be, before the list must be built anew."""
    left = lists.half_skin - like(lists.radius, 0.5) * box.values[SHRINKAGE] * lists.radius
    return left * left if left > like(left, 0) else like(left, 0)


@device
def atom_of(thread: int, atoms: Atoms, lists: Lists) -> Any:
    """The atom whose neighbours the thread shares. Threads past the end take the last, and write nothing."""
    return int32(min(thread >> lists.lane_bits, atoms.n - 1))


@device
def neighbour(k: int, thread: int, atoms: Atoms, lists: Lists) -> Any:
    """The k-th in the thread's column. Padding is the atom itself."""
    return lists.entries[4 * ((k >> 2) * (atoms.n << lists.lane_bits) + thread) + (k & 3)]


@device
def put(rows: Reals, row: int, vector: Any, fourth: float) -> None:
    store4(rows, row, (vector[0], vector[1], vector[2], fourth))


@device
def add_scaled(a: Any, scale: float, b: Any) -> Vector:
    return a[0] + scale * b[0], a[1] + scale * b[1], a[2] + scale * b[2]


@device
def length2(d: Any) -> float:
    """|d|^2, but never zero: coincident atoms under a soft potential feel no force, rather than NaN."""
    return d[0] * d[0] + (d[1] * d[1] + (d[2] * d[2] + like(d[0], 1e-30)))  # type: ignore[no-any-return]


@device
def dot(a: Any, b: Any) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]  # type: ignore[no-any-return]


@device
def project(x: Any, rows: Matrix) -> Vector:
    return dot(x, rows[0]), dot(x, rows[1]), dot(x, rows[2])


@device
def times(a: Any, b: Any) -> Vector:
    return a[0] * b[0], a[1] * b[1], a[2] * b[2]


@device
def fractional(x: Any, scales: Vector, tilt: Tilt | GridTilt | None) -> Any:
    """x in units of the box's vectors, or of the grid's cells."""
    if tilt is None:
        return times(x, scales)
    return project(x, tilt.reciprocal)


@device
def combine(shares: Any, rows: Matrix) -> Any:
    first = shares[0] * rows[0][0], shares[0] * rows[0][1], shares[0] * rows[0][2]
    return add_scaled(add_scaled(first, shares[1], rows[1]), shares[2], rows[2])


@device
def layers_away(d: Any, plane: Vector) -> Any:
    return nearest(dot(d, plane), like(d[0], 1))


@device
def nearest_image(d: Any, space: Space, tilt: Tilt | None) -> Any:
    """The minimum-image displacement, and the number of each box vector subtracted from d."""
    if tilt is None:
        inverse = space.inverse_lengths
        boxes = nearest(d[0], inverse[0]), nearest(d[1], inverse[1]), nearest(d[2], inverse[2])
        return minus_boxes(d, boxes, space, tilt), boxes
    c = layers_away(d, tilt.planes[2])
    in_layer = add_scaled(d, -c, tilt.vectors[2])
    b = layers_away(in_layer, tilt.planes[1])
    in_row = add_scaled(in_layer, -b, tilt.vectors[1])
    a = layers_away(in_row, tilt.planes[0])
    return add_scaled(in_row, -a, tilt.vectors[0]), (a, b, c)


@device
def minus_boxes(d: Any, boxes: Vector, space: Space, tilt: Tilt | None) -> Any:
    if tilt is None:
        sides = space.lengths
        return d[0] - boxes[0] * sides[0], d[1] - boxes[1] * sides[1], d[2] - boxes[2] * sides[2]
    return add_scaled(d, like(d[0], -1), combine(boxes, tilt.vectors))


@device
def separation(a: Any, b: Any, space: Space) -> Any:
    """a - b, to the nearest image."""
    return nearest_image(minus(a, b), space, space.tilt)[0]


@device
def is_near_a_face(x: Any, reach: float, space: Space, tilt: Tilt | None) -> Any:
    """Whether x is within `reach` of a face. If not, its neighbours need no minimum image."""
    if tilt is not None:
        return True
    inverse = space.inverse_lengths
    out = (abs(x[0]) + reach) * inverse[0], (abs(x[1]) + reach) * inverse[1], (abs(x[2]) + reach) * inverse[2]
    return max(out[0], out[1], out[2]) > like(reach, 0.499)


@device
def minus(a: Any, b: Any) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@device
def four_separations(x: Any, others: Any, near_a_face: bool, space: Space) -> Any:
    a, b, c, d = minus(x, others[0]), minus(x, others[1]), minus(x, others[2]), minus(x, others[3])
    if near_a_face:
        a, b = nearest_image(a, space, space.tilt)[0], nearest_image(b, space, space.tilt)[0]
        c, d = nearest_image(c, space, space.tilt)[0], nearest_image(d, space, space.tilt)[0]
    return a, b, c, d


@device
def two_nearest(d: Vector, vector: Vector, plane: Vector) -> Any:
    """The images of d in the layers on either side of zero."""
    below = add_scaled(d, -like(d[0], floor_index(dot(d, plane))), vector)
    return below, add_scaled(below, like(d[0], -1), vector)


@device
def least_in_layer(d: Vector, tilt: Tilt) -> Any:
    one, other = two_nearest(d, tilt.vectors[1], tilt.planes[1])
    one = add_scaled(one, -layers_away(one, tilt.planes[0]), tilt.vectors[0])
    other = add_scaled(other, -layers_away(other, tilt.planes[0]), tilt.vectors[0])
    return min(length2(one), length2(other))


@device
def is_within(a: Any, b: Any, radius: float, space: Space, tilt: Tilt | None) -> Any:
    """Whether any image of b is within `radius` of a. Past the longest cutoff, `separation` may miss it.

    A list's radius is less than any height, so only two layers can reach it, and two rows in each.
    """
    if tilt is not None:  # noqa: SIM102 (Numba prunes only a plain test)
        if radius > tilt.longest_cutoff:
            one, other = two_nearest(add_scaled(a, like(radius, -1), b), tilt.vectors[2], tilt.planes[2])
            return min(least_in_layer(one, tilt), least_in_layer(other, tilt)) < radius * radius
    return length2(separation(a, b, space)) < radius * radius


@device
def four_within(
    x: Any, others: Any, radius: float, near_a_face: bool, space: Space, tilt: Tilt | None
) -> Any:
    """Bit k is set if `others[k]` is within `radius` of x."""
    if tilt is None:
        d, most = four_separations(x, others, near_a_face, space), radius * radius
        near = length2(d[0]) < most, length2(d[1]) < most, length2(d[2]) < most, length2(d[3]) < most
        return int32(near[0] | near[1] << 1 | near[2] << 2 | near[3] << 3)
    bits = int32(0)
    for k in range(4):
        bits = int32(bits | is_within(x, others[k], radius, space, tilt) << k)
    return bits


@device
def buffer(atoms: Atoms, which: int) -> Any:
    """The even or the odd one of the two buffers of positions."""
    return skip(atoms.positions, (which & 1) * 4 * atoms.n)


@device
def copy_columns(slot: int, identity: int, atoms: Atoms) -> None:
    for start in range(0, atoms.fours * atoms.n, atoms.n):
        store4(atoms.properties, start + slot, load4(atoms.other_columns, start + identity))


@device
def sum_over_lanes(value: Any, lanes: int) -> Any:
    """A butterfly sum over each group of `lanes` threads, which all get the same bits."""
    mask = int32(lanes >> 1)
    while mask > 0:
        value += exchange(value, mask)
        mask = int32(mask >> 1)
    return value


@device
def plus_lane(v: Any, mask: int) -> Any:
    return v[0] + exchange(v[0], mask), v[1] + exchange(v[1], mask), v[2] + exchange(v[2], mask)


@device
def vector_over_lanes(v: Any, lanes: int) -> Any:
    """Three `sum_over_lanes` at once, so that their exchanges overlap."""
    mask = int32(lanes >> 1)
    while mask > 0:
        if mask == 8:  # a branch takes as long as an exchange, and a small system's step waits for both
            return plus_lane(plus_lane(plus_lane(plus_lane(v, 8), 4), 2), 1)
        v, mask = plus_lane(v, mask), int32(mask >> 1)
    return v
