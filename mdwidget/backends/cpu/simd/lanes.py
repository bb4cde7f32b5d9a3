"""LLVM values with Python's operators. Only generic vector instructions, so any processor will do."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, lru_cache
from typing import Any, TypeAlias

from llvmlite import ir

from ....integrate.variables import PLANES
from ..state import FIELDS, LANES, ROW, WORD

INT8, INT32, INT64 = ir.IntType(8), ir.IntType(32), ir.IntType(64)
FLOAT, DOUBLE = ir.FloatType(), ir.DoubleType()
REALS = {"single": FLOAT, "double": DOUBLE}
STATE = INT64.as_pointer()
_ELEMENTS = {"uint8": INT8, "int32": INT32, "uint32": INT32, "int64": INT64, "uint64": INT64}

Operand: TypeAlias = "Value | float"


def bits_of(element: Any) -> int:
    return int(element.width) if isinstance(element, ir.IntType) else 32 if element == FLOAT else 64


@lru_cache(maxsize=4096)
def _constant(element: Any, numbers: float | tuple[float, ...], text: str = "") -> Any:
    """Kept, since llvmlite is slow to make one and to print it. The `text` tells 0.0 from -0.0."""
    if isinstance(numbers, tuple):
        return ir.Constant(ir.VectorType(element, len(numbers)), [element(each) for each in numbers])
    return element(numbers)


@cache
def _pointer_to(element: Any, lanes: int) -> Any:
    return (ir.VectorType(element, lanes) if lanes else element).as_pointer()


class Value:
    """A scalar or a vector. A scalar that meets a vector is repeated in every lane."""

    def __init__(self, builder: Any, raw: Any) -> None:
        self.builder, self.raw = builder, raw
        self.lanes: int = raw.type.count if isinstance(raw.type, ir.VectorType) else 0
        self.element = raw.type.element if self.lanes else raw.type
        self.whole = isinstance(self.element, ir.IntType)

    def _new(self, raw: Any) -> Value:
        return Value(self.builder, raw)

    def _shaped(self, element: Any) -> Any:
        return ir.VectorType(element, self.lanes) if self.lanes else element

    def like(self, other: Operand) -> Value:
        """`other`, with this value's type."""
        if not isinstance(other, Value):
            number = int(other) if self.whole else float(other)
            return self._new(_constant(self.element, (number,) * self.lanes or number, repr(number)))
        other = other.to(self.element)
        return other.repeat(self.lanes) if self.lanes and not other.lanes else other

    def repeat(self, lanes: int = LANES) -> Value:
        return join([self]).shuffle([0] * lanes)

    def to(self, element: Any, signed: bool = True) -> Value:
        if element == self.element:
            return self
        wider = bits_of(element) > bits_of(self.element)
        if isinstance(element, ir.IntType):
            how = (("sext" if signed else "zext") if wider else "trunc") if self.whole else "fptosi"
        else:
            how = "sitofp" if self.whole else "fpext" if wider else "fptrunc"
        return self._new(getattr(self.builder, how)(self.raw, self._shaped(element)))

    def view(self, element: Any) -> Value:
        return self._new(self.builder.bitcast(self.raw, self._shaped(element)))

    def bits(self) -> Value:
        return self.view(ir.IntType(bits_of(self.element)))

    def apply(self, instruction: str, other: Operand) -> Value:
        return self._new(getattr(self.builder, instruction)(self.raw, self.like(other).raw))

    def _arithmetic(self, name: str, other: Operand) -> Value:
        if self.whole:
            return self.apply(name, other)
        # Fusing a product into a sum is the only liberty taken: NaN and the order of sums are kept.
        return self._new(
            getattr(self.builder, "f" + name)(self.raw, self.like(other).raw, flags=["contract"])
        )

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
        return self._new(self.builder.fneg(self.raw))

    def __abs__(self) -> Value:
        return self.intrinsic("fabs")

    def __and__(self, other: Operand) -> Value:
        return self.apply("and_", other)

    def __or__(self, other: Operand) -> Value:
        return self.apply("or_", other)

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
        compare = self.builder.icmp_signed if self.whole else self.builder.fcmp_ordered
        return self._new(compare(relation, self.raw, self.like(other).raw))

    def __lt__(self, other: Operand) -> Value:
        return self.compare("<", other)

    def __gt__(self, other: Operand) -> Value:
        return self.compare(">", other)

    def equals(self, other: Operand) -> Value:
        return self.compare("==", other)

    def where(self, condition: Value, otherwise: Operand) -> Value:
        return self._new(self.builder.select(condition.raw, self.raw, self.like(otherwise).raw))

    def unless(self, condition: Value, instead: Operand) -> Value:
        return self.like(instead).where(condition, self)

    def at_least(self, limit: Operand) -> Value:
        """The maximum with `limit`. NaN stays NaN, here and in `at_most`."""
        return self.unless(self < limit, limit)

    def at_most(self, limit: Operand) -> Value:
        return self.unless(self > limit, limit)

    def intrinsic(self, name: str, *others: Operand) -> Value:
        kind = self.raw.type
        suffix = f"v{self.lanes}" * bool(self.lanes) + "fi"[self.whole] + str(bits_of(self.element))
        module, full_name = self.builder.module, f"llvm.{name}.{suffix}"
        function = module.globals.get(full_name) or ir.Function(
            module, ir.FunctionType(kind, [kind] * (1 + len(others))), full_name
        )
        return self._new(self.builder.call(function, [self.raw, *(self.like(x).raw for x in others)]))

    def shuffle(self, picks: Iterable[int], other: Value | None = None) -> Value:
        mask = _constant(INT32, tuple(picks))
        return self._new(self.builder.shuffle_vector(self.raw, (other or self).raw, mask))

    def lane(self, index: int) -> Value:
        return self._new(self.builder.extract_element(self.raw, _constant(INT32, index)))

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
    vector = ir.Constant(ir.VectorType(scalars[0].element, len(scalars)), ir.Undefined)
    for index, scalar in enumerate(scalars):
        vector = builder.insert_element(vector, scalar.raw, _constant(INT32, index))
    return Value(builder, vector)


def lane_numbers(builder: Any) -> Value:
    return Value(builder, _constant(INT32, tuple(range(LANES))))


class Memory:
    """An array. Offsets count elements and are never negative; nothing is assumed about alignment."""

    def __init__(self, builder: Any, pointer: Any, element: Any) -> None:
        self.builder, self.pointer, self.element = builder, pointer, element

    @classmethod
    def at_address(cls, address: Value, element: Any) -> Memory:
        return cls(address.builder, address.builder.inttoptr(address.raw, element.as_pointer()), element)

    def __add__(self, offset: Value | int) -> Memory:
        index = offset.to(INT64, signed=False).raw if isinstance(offset, Value) else _constant(INT64, offset)
        return Memory(self.builder, self.builder.gep(self.pointer, [index]), self.element)

    def _typed(self, offset: Value | int, lanes: int) -> Any:
        pointer = self.pointer if isinstance(offset, int) and not offset else (self + offset).pointer
        return self.builder.bitcast(pointer, _pointer_to(self.element, lanes))

    def load(self, offset: Value | int, lanes: int = LANES) -> Value:
        return Value(
            self.builder, self.builder.load(self._typed(offset, lanes), align=bits_of(self.element) // 8)
        )

    def __getitem__(self, offset: Value | int) -> Value:
        return self.load(offset, 0)

    def store(self, offset: Value | int, value: Value) -> None:
        pointer = self._typed(offset, value.lanes)
        self.builder.store(value.to(self.element).raw, pointer, align=bits_of(self.element) // 8)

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


def element_of(field: str, real: Any) -> Any:
    return (_ELEMENTS | {"float64": DOUBLE, "real": real})[FIELDS[field].rstrip("*")]


def call_kernel(address: Value, state: Any, first: Value, count: Value) -> None:
    kind = ir.FunctionType(ir.VoidType(), [STATE, INT64, INT64])
    function = address.builder.inttoptr(address.raw, kind.as_pointer())
    address.builder.call(function, [state, first.to(INT64).raw, count.to(INT64).raw])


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
        self.module, self.real = ir.Module(), REALS[precision]
        function = ir.Function(self.module, ir.FunctionType(ir.VoidType(), [STATE, INT64, INT64]), "kernel")
        function.attributes.add("nounwind")
        self.builder = ir.IRBuilder(function.append_basic_block())
        self.state = Memory(self.builder, function.args[0], INT64)
        self.first, self.count = (Value(self.builder, argument) for argument in function.args[1:])

    def number(self, field: str) -> Value:
        return self.state[WORD[field]].view(element_of(field, self.real))

    def set_number(self, field: str, value: Value) -> None:
        self.state.store(WORD[field], value.view(INT64))

    def call(self, field: str, first: Value, count: Value) -> None:
        call_kernel(self.number(field), self.state.pointer, first, count)

    def accumulator(self, element: Any = DOUBLE) -> Memory:
        """Eight zeros. Make it before any loop."""
        place = self.builder.alloca(ir.VectorType(element, LANES))
        zeros = Memory(self.builder, self.builder.bitcast(place, element.as_pointer()), element)
        zeros.store(0, self.literal(0))
        return zeros

    def array(self, field: str) -> Memory:
        return Memory.at_address(self.state[WORD[field]], element_of(field, self.real))

    def literal(self, number: float) -> Value:
        return Value(self.builder, ir.Constant(ir.VectorType(self.real, LANES), None)).like(number)

    @contextmanager
    def loop(self, stop: Value, step: int = 1) -> Iterator[Value]:
        """Count from zero. The body runs at least once."""
        builder = self.builder
        before, body, after = builder.block, builder.append_basic_block(), builder.append_basic_block()
        builder.branch(body)
        builder.position_at_end(body)
        index = Value(builder, builder.phi(INT64))
        yield index
        following = index + step
        index.raw.add_incoming(INT64(0), before)
        index.raw.add_incoming(following.raw, builder.block)
        builder.cbranch((following < stop).raw, body, after)
        builder.position_at_end(after)

    def finish(self) -> str:
        self.builder.ret_void()
        return str(self.module)
