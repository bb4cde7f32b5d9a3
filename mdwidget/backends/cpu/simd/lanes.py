"""LLVM values with Python's operators. Only generic vector instructions, so any processor will do."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeAlias

from ....integrate.variables import PLANES
from ..state import FIELDS, LANES, ROW, WORD
from .assembly import (
    BOOL,
    DOUBLE,
    FLOAT,
    INT8,
    INT32,
    INT64,
    Builder,
    Raw,
    Type,
    constant,
    indices,
    pointer_to,
    vector_of,
)

REALS = {"single": FLOAT, "double": DOUBLE}
STATE = pointer_to(INT64)
_ELEMENTS = {"uint8": INT8, "int32": INT32, "uint32": INT32, "int64": INT64, "uint64": INT64}
_INTEGER_RELATIONS = {"<": "slt", "<=": "sle", ">": "sgt", ">=": "sge", "==": "eq"}
_REAL_RELATIONS = {"<": "olt", "<=": "ole", ">": "ogt", ">=": "oge", "==": "oeq"}

Operand: TypeAlias = "Value | float"


class Value:
    """A scalar or a vector. A scalar that meets a vector is repeated in every lane."""

    def __init__(self, builder: Builder, raw: Raw) -> None:
        self.builder, self.raw, kind = builder, raw, raw.type
        self.lanes, self.element = kind.lanes, kind.inner if kind.lanes and kind.inner else kind
        self.whole = self.element.whole

    def _new(self, raw: Raw) -> Value:
        return Value(self.builder, raw)

    def _compute(self, kind: Type, instruction: str) -> Value:
        return Value(self.builder, self.builder.compute(kind, instruction))

    def like(self, other: Operand) -> Value:
        """`other`, with this value's type."""
        if not isinstance(other, Value):
            return self._new(constant(self.element, other, self.lanes))
        other = other.to(self.element)
        return other.repeat(self.lanes) if self.lanes and not other.lanes else other

    def repeat(self, lanes: int = LANES) -> Value:
        return join([self]).shuffle([0] * lanes)

    def to(self, element: Type, signed: bool = True) -> Value:
        if element is self.element:
            return self
        wider = element.bits > self.element.bits
        if element.whole:
            how = (("sext" if signed else "zext") if wider else "trunc") if self.whole else "fptosi"
        else:
            how = "sitofp" if self.whole else "fpext" if wider else "fptrunc"
        return self._new(self.builder.cast(how, self.raw, vector_of(element, self.lanes)))

    def view(self, element: Type) -> Value:
        return self._new(self.builder.cast("bitcast", self.raw, vector_of(element, self.lanes)))

    def bits(self) -> Value:
        return self.view(INT32 if self.element is FLOAT else INT64)

    def apply(self, instruction: str, other: Operand) -> Value:
        return self._compute(self.raw.type, f"{instruction} {self.raw}, {self.like(other).raw.name}")

    def _arithmetic(self, name: str, other: Operand) -> Value:
        # Fusing a product into a sum is the only liberty taken: NaN and the order of sums are kept.
        return self.apply(name if self.whole else f"f{name} contract", other)

    def __add__(self, other: Operand) -> Value:
        return self._arithmetic("add", other)

    def __sub__(self, other: Operand) -> Value:
        return self._arithmetic("sub", other)

    def __mul__(self, other: Operand) -> Value:
        return self._arithmetic("mul", other)

    def __truediv__(self, other: Operand) -> Value:
        return self.apply("fdiv", other)

    def __rsub__(self, other: float) -> Value:
        return self.like(other) - self

    def __rtruediv__(self, other: float) -> Value:
        return self.like(other) / self

    def __neg__(self) -> Value:
        return self._compute(self.raw.type, f"fneg {self.raw}")

    def __abs__(self) -> Value:
        return self.intrinsic("fabs")

    def __and__(self, other: Operand) -> Value:
        return self.apply("and", other)

    def __or__(self, other: Operand) -> Value:
        return self.apply("or", other)

    def __xor__(self, other: Operand) -> Value:
        return self.apply("xor", other)

    def __invert__(self) -> Value:
        return self ^ -1

    def __lshift__(self, other: Operand) -> Value:
        return self.apply("shl", other)

    def __rshift__(self, other: Operand) -> Value:
        return self.apply("lshr", other)

    def compare(self, relation: str, other: Operand) -> Value:
        """False wherever either side is NaN."""
        how = f"icmp {_INTEGER_RELATIONS[relation]}" if self.whole else f"fcmp {_REAL_RELATIONS[relation]}"
        return self._compute(vector_of(BOOL, self.lanes), f"{how} {self.raw}, {self.like(other).raw.name}")

    def __lt__(self, other: Operand) -> Value:
        return self.compare("<", other)

    def __gt__(self, other: Operand) -> Value:
        return self.compare(">", other)

    def equals(self, other: Operand) -> Value:
        return self.compare("==", other)

    def where(self, condition: Value, otherwise: Operand) -> Value:
        return self._compute(self.raw.type, f"select {condition.raw}, {self.raw}, {self.like(otherwise).raw}")

    def unless(self, condition: Value, instead: Operand) -> Value:
        return self.like(instead).where(condition, self)

    def at_least(self, limit: Operand) -> Value:
        """The maximum with `limit`. NaN stays NaN, here and in `at_most`."""
        return self.unless(self < limit, limit)

    def at_most(self, limit: Operand) -> Value:
        return self.unless(self > limit, limit)

    def intrinsic(self, name: str, *others: Operand) -> Value:
        suffix = f"v{self.lanes}" * bool(self.lanes) + "fi"[self.whole] + str(self.element.bits)
        arguments = [self.raw, *(self.like(x).raw for x in others)]
        return self._new(self.builder.intrinsic(self.raw.type, f"{name}.{suffix}", arguments))

    def shuffle(self, picks: Iterable[int], other: Value | None = None) -> Value:
        mask = indices(tuple(picks))
        kind = vector_of(self.element, mask.type.lanes)
        return self._compute(kind, f"shufflevector {self.raw}, {(other or self).raw}, {mask}")

    def lane(self, index: Value | int) -> Value:
        place = index.raw if isinstance(index, Value) else f"i32 {index}"
        return self._compute(self.element, f"extractelement {self.raw}, {place}")

    def halves(self) -> tuple[Value, Value]:
        half = self.lanes // 2
        return self.shuffle(range(half)), self.shuffle(range(half, self.lanes))

    def total(self) -> Value:
        if self.lanes == 1:
            return self.lane(0)
        low, high = self.halves()
        return (low + high).total()


def join(scalars: Sequence[Value]) -> Value:
    builder = scalars[0].builder
    vector = Raw(vector_of(scalars[0].element, len(scalars)), "undef")
    for index, scalar in enumerate(scalars):
        vector = builder.compute(vector.type, f"insertelement {vector}, {scalar.raw}, i32 {index}")
    return Value(builder, vector)


def lane_numbers(builder: Builder) -> Value:
    return Value(builder, indices(tuple(range(LANES))))


class Memory:
    """An array. Offsets count elements and are never negative; nothing is assumed about alignment."""

    def __init__(self, builder: Builder, pointer: Raw, element: Type) -> None:
        self.builder, self.pointer, self.element = builder, pointer, element

    @classmethod
    def at_address(cls, address: Value, element: Type) -> Memory:
        return cls(
            address.builder, address.builder.cast("inttoptr", address.raw, pointer_to(element)), element
        )

    def _at(self, offset: Value | int) -> Raw:
        if isinstance(offset, int) and not offset:
            return self.pointer
        index = offset.to(INT64, signed=False).raw if isinstance(offset, Value) else f"i64 {offset}"
        return self.builder.compute(
            self.pointer.type, f"getelementptr {self.element.text}, {self.pointer}, {index}"
        )

    def __add__(self, offset: Value | int) -> Memory:
        return Memory(self.builder, self._at(offset), self.element)

    def _typed(self, offset: Value | int, lanes: int) -> Raw:
        return self.builder.cast("bitcast", self._at(offset), pointer_to(vector_of(self.element, lanes)))

    def load(self, offset: Value | int, lanes: int = LANES) -> Value:
        return Value(self.builder, self.builder.load(self._typed(offset, lanes), self.element.bits // 8))

    def __getitem__(self, offset: Value | int) -> Value:
        return self.load(offset, 0)

    def store(self, offset: Value | int, value: Value) -> None:
        pointer = self._typed(offset, value.lanes)
        self.builder.store(value.to(self.element).raw, pointer, self.element.bits // 8)

    def add(self, offset: Value | int, value: Value) -> None:
        self.store(offset, self.load(offset, value.lanes) + value)

    def gather_rows(self, offsets: Sequence[Value]) -> list[Value]:
        """Eight rows as four vectors. The k-th holds rows k and k + 4, so no shuffle crosses its middle."""
        rows = [self.load(offset, ROW) for offset in offsets]
        return [rows[k].shuffle(range(LANES), rows[k + 4]) for k in range(4)]

    def scatter_rows(self, offsets: Sequence[Value], rows: Sequence[Value], instruction: str) -> None:
        """Add or subtract one row after another, so offsets may repeat."""
        for k, two in enumerate(rows):
            for offset, row in zip(offsets[k::4], two.halves(), strict=True):
                self.store(offset, self.load(offset, ROW).apply(instruction, row))


def transpose(four: Sequence[Value]) -> list[Value]:
    """Turns what `gather_rows` gives into x, y, z and w of the eight rows, and back."""
    a, b, c, d = four
    low, high = (0, 8, 1, 9, 4, 12, 5, 13), (2, 10, 3, 11, 6, 14, 7, 15)
    first, second = (0, 1, 8, 9, 4, 5, 12, 13), (2, 3, 10, 11, 6, 7, 14, 15)
    pairs = [(a.shuffle(picks, b), c.shuffle(picks, d)) for picks in (low, high)]
    return [left.shuffle(picks, right) for left, right in pairs for picks in (first, second)]


def nearest_image(separation: Value, length: Value, inverse: Value) -> Value:
    return separation - (separation * inverse).intrinsic("rint") * length


def tilted_image(separation: Sequence[Value], cell: Memory) -> list[Value]:
    """As `Cell.nearest_image`, of x, y and z."""
    x, y, z = separation
    for row in (2 * ROW, ROW, 0):
        plane = cell + (PLANES + row)
        boxes = (x * plane[0] + y * plane[1] + z * plane[2]).intrinsic("rint")
        x, y, z = (part - boxes * cell[row + axis] for axis, part in enumerate((x, y, z)))
    return [x, y, z]


def element_of(field: str, real: Type) -> Type:
    return (_ELEMENTS | {"float64": DOUBLE, "real": real})[FIELDS[field].rstrip("*")]


def call_kernel(address: Value, state: Raw, first: Value, count: Value) -> None:
    address.builder.call(address.raw, [state, first.to(INT64).raw, count.to(INT64).raw])


def outer_product(one: Sequence[Value], other: Sequence[Value]) -> list[Value]:
    """xx, yy, zz, xy, xz and yz."""
    return [one[a] * other[b] for a, b in ((0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2))]


def transformed_triple(triple: Sequence[Value], matrix: Memory) -> list[Value]:
    """x, y and z times a matrix with rows of four."""
    x, y, z = triple
    return [x * matrix[b] + y * matrix[ROW + b] + z * matrix[2 * ROW + b] for b in range(3)]


class Kernel:
    """A module with one function, `kernel(state, first, count)`, being printed."""

    def __init__(self, precision: str) -> None:
        self.builder, self.real = Builder([STATE, INT64, INT64]), REALS[precision]
        state, *counts = self.builder.arguments
        self.state = Memory(self.builder, state, INT64)
        self.first, self.count = (Value(self.builder, argument) for argument in counts)

    def number(self, field: str) -> Value:
        return self.state[WORD[field]].view(element_of(field, self.real))

    def set_number(self, field: str, value: Value) -> None:
        self.state.store(WORD[field], value.view(INT64))

    def call(self, field: str, first: Value, count: Value) -> None:
        call_kernel(self.number(field), self.state.pointer, first, count)

    def accumulator(self, element: Type = DOUBLE) -> Memory:
        """Eight zeros. Make it before any loop."""
        place = self.builder.variable(vector_of(element, LANES))
        zeros = Memory(self.builder, self.builder.cast("bitcast", place, pointer_to(element)), element)
        zeros.store(0, self.literal(0))
        return zeros

    def array(self, field: str) -> Memory:
        return Memory.at_address(self.state[WORD[field]], element_of(field, self.real))

    def literal(self, number: float) -> Value:
        return Value(self.builder, constant(self.real, number, LANES))

    @contextmanager
    def loop(self, stop: Value, step: int = 1) -> Iterator[Value]:
        """Count from zero. The body runs at least once."""
        builder = self.builder
        before, body, after = builder.block, builder.new_block(), builder.new_block()
        builder.jump(body)
        builder.block = body
        index = Value(builder, builder.reserve(INT64))
        yield index
        following = index + step
        sources = f"[0, %{before.label}], [{following.raw.name}, %{builder.block.label}]"
        body.lines.insert(0, f"{index.raw.name} = phi i64 {sources}")
        builder.branch((following < stop).raw, body, after)
        builder.block = after

    def finish(self) -> str:
        return self.builder.finish()
