"""The loops' primitives that compute on vectors."""

import operator
from functools import reduce
from typing import Any

from ..state import ROW
from . import lanes
from .assembly import DOUBLE, INT8, INT64
from .lanes import Memory, Value
from .translate import Parts, partwise, primitive


@primitive
def sum_of_rows(rows: Parts) -> Parts:
    low, high = ((rows[0] + rows[1]) + (rows[2] + rows[3])).halves()
    return [low + high]


@primitive
def squared_lengths(rows: Parts) -> Parts:
    x, y, z, _ = lanes.transpose(rows)
    return [x * x + y * y + z * z]


@primitive
def one_per_row(vector: Parts) -> Parts:
    """Each of eight numbers, repeated along its row."""
    return [vector[0].shuffle([k] * ROW + [k + 4] * ROW) for k in range(4)]


@primitive
def repeat(scalar: Value) -> Parts:
    return [scalar.repeat()]


@primitive
def count_from(first: Value, step: Value) -> Parts:
    return [lanes.lane_numbers(first.builder) * step + first]


@primitive
def widen(vector: Parts) -> Parts:
    return [part.to(DOUBLE) for part in vector]


@primitive
def total(vector: Parts) -> Value:
    return reduce(operator.add, vector).total()


@primitive
def row_of_totals(x: Parts, y: Parts, z: Parts) -> Parts:
    return sum_of_rows(lanes.transpose([*x, *y, *z, x[0].like(0)]))  # type: ignore[no-any-return]


@primitive
def lane(vector: Parts, index: Value) -> Value:
    return vector[0].lane(index)


@primitive
def nearest_image(separation: Parts, length: Parts, inverse: Parts) -> Parts:
    return partwise(lanes.nearest_image, separation, length, inverse)


@primitive
def image_of_rows(rows: Parts, cell: Memory) -> Parts:
    *separation, zero = lanes.transpose(rows)
    return lanes.transpose([*lanes.tilted_image(separation, cell), zero.like(0)])


@primitive
def image_of_row(row: Parts, cell: Memory) -> Parts:
    return [lanes.join([*lanes.tilted_image([row[0].lane(k) for k in range(3)], cell), row[0].lane(3)])]


@primitive
def image_of_triple(triple: Parts, cell: Memory) -> Parts:
    return lanes.tilted_image(triple, cell)


@primitive
def transformed(row: Parts, matrix: Memory, offset: Value) -> Parts:
    """The row times the three rows at `offset`."""
    x, y, z = ((matrix + offset).load(ROW * k, ROW) * row[0].lane(k) for k in range(3))
    return [x + y + z]


@primitive
def transformed_rows(rows: Parts, matrix: Memory) -> Parts:
    *triple, zero = lanes.transpose(rows)
    return lanes.transpose([*lanes.transformed_triple(triple, matrix), zero.like(0)])


@primitive
def transformed_triple(triple: Parts, matrix: Memory) -> Parts:
    return lanes.transformed_triple(triple, matrix)


@primitive
def weighted_squares(rows: Parts, weights: Parts) -> Parts:
    """The outer product of each of eight rows with itself, times its weight."""
    triple = lanes.transpose(rows)[:3]
    return lanes.outer_product([part * weights[0] for part in triple], triple)


@primitive
def dot(a: Parts, b: Parts) -> Parts:
    return [a[0] * b[0] + a[1] * b[1] + a[2] * b[2]]


@primitive
def one_if_above(a: Parts, b: Parts) -> Parts:
    """One in each lane where a > b, and zero elsewhere."""
    return [a[0].like(1).where(a[0] > b[0], 0)]


@primitive
def square_root(vector: Parts) -> Parts:
    return [part.intrinsic("sqrt") for part in vector]


@primitive
def floor(vector: Parts) -> Parts:
    return [part.intrinsic("floor") for part in vector]


@primitive
def larger(a: Any, b: Any) -> Parts | Value:
    """The maximum of vectors or scalars, in the type of `a`. Like `smaller`, it is `b` where `a` is NaN."""
    return partwise(lambda x, y: x.where(x > y, y), a, b) if isinstance(a, list) else a.where(a > b, b)


@primitive
def smaller(a: Any, b: Any) -> Parts | Value:
    return partwise(lambda x, y: x.where(x < y, y), a, b) if isinstance(a, list) else a.where(a < b, b)


@primitive
def below(a: Parts, b: Parts | Value) -> Value:
    """Bit k is set if lane k of `a` is less than that of `b`."""
    (less,) = partwise(operator.lt, a, b)
    return Value(less.builder, less.builder.cast("bitcast", less.raw, INT8)).to(INT64, signed=False)


@primitive
def count_bits(bits: Value) -> Value:
    return bits.intrinsic("ctpop")
