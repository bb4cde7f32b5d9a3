"""The loops' primitives that read or write memory, or call another kernel by its address."""

from ..state import LANES, ROW
from . import lanes
from .assembly import DOUBLE, INT32
from .lanes import STATE, Memory, Value
from .translate import Parts, primitive


@primitive
def load(array: Memory, offset: Value) -> Parts:
    return [array.load(offset)]


@primitive
def load_row(array: Memory, offset: Value) -> Parts:
    return [array.load(offset, ROW)]


@primitive
def load_row_twice(array: Memory, offset: Value) -> Parts:
    return [array.load(offset, ROW).shuffle([0, 1, 2, 3] * 2)]


@primitive
def load_rows(array: Memory, offset: Value) -> Parts:
    return [(array + offset).load(k * LANES) for k in range(4)]


@primitive
def store(array: Memory, offset: Value, vector: Parts) -> None:
    """Store a vector, converted to the array's type."""
    for k, part in enumerate(vector):
        (array + offset).store(k * LANES, part)


@primitive
def gather_rows(array: Memory, offsets: Memory, first: Value) -> Parts:
    return array.gather_rows([(offsets + first)[k] for k in range(LANES)])


@primitive
def subtract_rows(array: Memory, offsets: Memory, first: Value, rows: Parts) -> None:
    """The reverse of `gather_rows`. The eight offsets must differ."""
    for k, two in enumerate(rows):
        places = (offsets + first)[k], (offsets + first)[k + 4]
        before = array.load(places[0], ROW).shuffle(range(LANES), array.load(places[1], ROW))
        for place, row in zip(places, (before - two).halves(), strict=True):
            array.store(place, row)


@primitive
def load_triple(array: Memory, offset: Value) -> Parts:
    return [(array + offset).load(k * LANES) for k in range(3)]


@primitive
def gather_triple(array: Memory, offsets: Memory, first: Value) -> Parts:
    """Eight rows, in double precision."""
    rows = array.gather_rows([(offsets + first)[k] for k in range(LANES)])
    return [part.to(DOUBLE) for part in lanes.transpose(rows)[:3]]


@primitive
def scatter_triple(array: Memory, offsets: Memory, first: Value, triple: Parts) -> None:
    x, y, z = (part.to(array.element) for part in triple)
    for k, two in enumerate(lanes.transpose([x, y, z, x.like(0)])):
        for half, row in enumerate(two.halves()):
            array.store((offsets + first)[k + 4 * half], row)


@primitive
def add_widened(array: Memory, offset: Value, vector: Parts) -> None:
    """Add a vector to an array of doubles."""
    for k, part in enumerate(vector):
        (array + offset).add(k * LANES, part)


@primitive
def load_bytes(array: Memory, offset: Value) -> Parts:
    return [array.load(offset).to(INT32, signed=False)]


@primitive
def call(address: Value, state: Value, first: Value, count: Value) -> None:
    lanes.call_kernel(address, state.raw, first, count)


@primitive
def state_at(like: Value, address: Value) -> Value:
    return Value(address.builder, address.builder.cast("inttoptr", address.raw, STATE))
