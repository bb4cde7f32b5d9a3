"""What the fixed loops need beyond plain Numba: the state's fields, short vectors, and calls by address.

A Vector is one row (4 lanes), eight numbers, eight rows (four parts of 8 lanes), or a triple (x, y and z
of eight vectors). It has + - * and /, and a scalar or a single part that meets something larger is repeated.
"""

from __future__ import annotations

import inspect
import operator
from collections.abc import Callable
from functools import reduce
from types import FunctionType
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    infer_getattr,
    intrinsic,
    lower_builtin,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
    type_callable,
)

from . import lanes
from .lanes import DOUBLE, INT8, INT32, INT64, STATE, Kernel, Memory, Value
from .state import FIELDS, LANES, ROW, WORD

Parts = list[Value]
_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
    "_nrt": False,
    "boundscheck": False,
    "debug": False,
}
helper = numba.njit(**_OPTIONS)  # for a function that a loop calls


class StateType(types.Type):  # type: ignore[misc]
    def __init__(self, precision: str) -> None:
        self.real = {"single": types.float32, "double": types.float64}[precision]
        super().__init__(f"State({precision})")

    def field(self, name: str) -> Any:
        kind = FIELDS[name].rstrip("*")
        element = self.real if kind == "real" else getattr(types, kind)
        return types.CPointer(element) if FIELDS[name].endswith("*") else element


class Vector(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, lanes: int = LANES, parts: int = 1) -> None:
        self.dtype, self.lanes, self.parts = dtype, lanes, parts
        super().__init__(f"Vector({dtype}, {lanes}, {parts})")


@register_model(StateType)
class _StateModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: StateType) -> None:
        super().__init__(manager, kind, STATE)


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Vector) -> None:
        part = ir.VectorType(manager.lookup(kind.dtype).get_value_type(), kind.lanes)
        super().__init__(manager, kind, ir.ArrayType(part, kind.parts))


@infer_getattr
class _StateFields(AttributeTemplate):  # type: ignore[misc]
    key = StateType

    def generic_resolve(self, state: StateType, name: str) -> Any:
        return state.field(name) if name in FIELDS else None


def _field(context: Any, builder: Any, kind: StateType, state: Any, name: str) -> Any:
    word = builder.gep(state, [INT64(WORD[name])])
    return builder.bitcast(word, context.get_value_type(kind.field(name)).as_pointer())


@lower_getattr_generic(StateType)
def _get_field(context: Any, builder: Any, kind: StateType, state: Any, name: str) -> Any:
    return builder.load(_field(context, builder, kind, state, name))


@lower_setattr_generic(StateType)
def _set_field(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    kind, given = signature.args
    value = context.cast(builder, args[1], given, kind.field(name))
    builder.store(value, _field(context, builder, kind, args[0], name))


def _lowering(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Lets `emit` work on Memory, Value and lists of parts in place of Numba's raw values."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def unpack(kind: Any, raw: Any) -> Memory | Parts | Value:
            if isinstance(kind, types.CPointer):
                return Memory(builder, raw, context.get_value_type(kind.dtype))
            if isinstance(kind, Vector):
                return [Value(builder, builder.extract_value(raw, k)) for k in range(kind.parts)]
            return Value(builder, raw)

        result = emit(*map(unpack, signature.args, args))
        if not isinstance(result, list):
            return context.get_dummy_value() if result is None else result.raw
        packed = ir.Constant(context.get_value_type(signature.return_type), ir.Undefined)
        for k, part in enumerate(result):
            packed = builder.insert_value(packed, part.raw, k)
        return packed

    return lower


def primitive(returns: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
    """Make a function that prints IR callable from Numba. `returns` maps argument types to the result's."""

    def decorate(emit: Callable[..., Any]) -> Any:
        def typer(context: Any, *kinds: Any) -> Any:
            return returns(*kinds)(*kinds), _lowering(emit)

        names = ["context", *inspect.signature(emit).parameters]
        parameters = [inspect.Parameter(name, inspect.Parameter.POSITIONAL_OR_KEYWORD) for name in names]
        vars(typer)["__signature__"] = inspect.Signature(parameters)
        typer.__name__ = emit.__name__
        return intrinsic(typer)

    return decorate


def _nothing(*kinds: Any) -> Any:
    return types.void


def _largest(*kinds: Any) -> Any:
    return max((kind for kind in kinds if isinstance(kind, Vector)), key=lambda kind: kind.parts)


def _partwise(function: Callable[..., Value], *operands: Parts | Value) -> Parts:
    model = max((x for x in operands if isinstance(x, list)), key=len)
    spread = [x * (len(model) // len(x)) if isinstance(x, list) else [x] * len(model) for x in operands]
    return [function(*map(model[0].like, parts)) for parts in zip(*spread, strict=True)]


def _define_operator(operation: Callable[..., Any]) -> None:
    type_callable(operation)(lambda context: lambda a, b: _largest(a, b) if isinstance(a, Vector) else None)
    for other in (Vector, types.Number):
        lower_builtin(operation, Vector, other)(_lowering(lambda a, b: _partwise(operation, a, b)))


for _operation in (operator.add, operator.sub, operator.mul, operator.truediv):
    _define_operator(_operation)


@primitive(lambda array, offset: Vector(array.dtype))
def load(array: Memory, offset: Value) -> Parts:
    return [array.load(offset)]


@primitive(lambda array, offset: Vector(array.dtype, ROW))
def load_row(array: Memory, offset: Value) -> Parts:
    return [array.load(offset, ROW)]


@primitive(lambda array, offset: Vector(array.dtype))
def load_row_twice(array: Memory, offset: Value) -> Parts:
    return [array.load(offset, ROW).shuffle([0, 1, 2, 3] * 2)]


@primitive(lambda array, offset: Vector(array.dtype, LANES, 4))
def load_rows(array: Memory, offset: Value) -> Parts:
    return [(array + offset).load(k * LANES) for k in range(4)]


@primitive(_nothing)
def store(array: Memory, offset: Value, vector: Parts) -> None:
    """Converts to the array's type."""
    for k, part in enumerate(vector):
        (array + offset).store(k * LANES, part)


@primitive(lambda array, offsets, first: Vector(array.dtype, LANES, 4))
def gather_rows(array: Memory, offsets: Memory, first: Value) -> Parts:
    return array.gather_rows([(offsets + first)[k] for k in range(LANES)])


@primitive(_nothing)
def subtract_rows(array: Memory, offsets: Memory, first: Value, rows: Parts) -> None:
    """The reverse of `gather_rows`. The eight offsets must differ."""
    for k, two in enumerate(rows):
        places = (offsets + first)[k], (offsets + first)[k + 4]
        before = array.load(places[0], ROW).shuffle(range(LANES), array.load(places[1], ROW))
        for place, row in zip(places, (before - two).halves(), strict=True):
            array.store(place, row)


@primitive(lambda rows: Vector(rows.dtype, ROW))
def sum_of_rows(rows: Parts) -> Parts:
    low, high = ((rows[0] + rows[1]) + (rows[2] + rows[3])).halves()
    return [low + high]


@primitive(lambda rows: Vector(rows.dtype))
def squared_lengths(rows: Parts) -> Parts:
    x, y, z, _ = lanes.transpose(rows)
    return [x * x + y * y + z * z]


@primitive(lambda vector: Vector(vector.dtype, LANES, 4))
def one_per_row(vector: Parts) -> Parts:
    """Each of eight numbers, repeated along its row."""
    return [vector[0].shuffle([k] * ROW + [k + 4] * ROW) for k in range(4)]


@primitive(Vector)
def repeat(scalar: Value) -> Parts:
    return [scalar.repeat()]


@primitive(lambda first, step: Vector(types.int32))
def count_from(first: Value, step: Value) -> Parts:
    return [lanes.lane_numbers(first.builder) * step + first]


@primitive(lambda vector: Vector(types.float64, vector.lanes, vector.parts))
def widen(vector: Parts) -> Parts:
    return [part.to(DOUBLE) for part in vector]


@primitive(lambda vector: vector.dtype)
def total(vector: Parts) -> Value:
    return reduce(operator.add, vector).total()


@primitive(lambda vector, index: vector.dtype)
def lane(vector: Parts, index: Value) -> Value:
    return Value(index.builder, index.builder.extract_element(vector[0].raw, index.raw))


@primitive(_largest)
def nearest_image(separation: Parts, length: Parts, inverse: Parts) -> Parts:
    return _partwise(lanes.nearest_image, separation, length, inverse)


@primitive(_largest)
def image_of_rows(rows: Parts, cell: Memory) -> Parts:
    *separation, zero = lanes.transpose(rows)
    return lanes.transpose([*lanes.tilted_image(separation, cell), zero.like(0)])


@primitive(_largest)
def image_of_row(row: Parts, cell: Memory) -> Parts:
    return [lanes.join([*lanes.tilted_image([row[0].lane(k) for k in range(3)], cell), row[0].lane(3)])]


@primitive(_largest)
def image_of_triple(triple: Parts, cell: Memory) -> Parts:
    return lanes.tilted_image(triple, cell)


@primitive(lambda row, matrix, offset: Vector(matrix.dtype, ROW))
def transformed(row: Parts, matrix: Memory, offset: Value) -> Parts:
    """The row times the three rows at `offset`."""
    x, y, z = ((matrix + offset).load(ROW * k, ROW) * row[0].lane(k) for k in range(3))
    return [x + y + z]


@primitive(lambda array, offset: Vector(array.dtype, LANES, 3))
def load_triple(array: Memory, offset: Value) -> Parts:
    return [(array + offset).load(k * LANES) for k in range(3)]


@primitive(lambda array, offset: Vector(array.dtype, LANES, 3))
def repeat_triple(array: Memory, offset: Value) -> Parts:
    return [(array + offset)[k].repeat() for k in range(3)]


@primitive(lambda array, offsets, first: Vector(types.float64, LANES, 3))
def gather_triple(array: Memory, offsets: Memory, first: Value) -> Parts:
    """Eight rows, in double precision."""
    rows = array.gather_rows([(offsets + first)[k] for k in range(LANES)])
    return [part.to(DOUBLE) for part in lanes.transpose(rows)[:3]]


@primitive(_nothing)
def scatter_triple(array: Memory, offsets: Memory, first: Value, triple: Parts) -> None:
    x, y, z = (part.to(array.element) for part in triple)
    for k, two in enumerate(lanes.transpose([x, y, z, x.like(0)])):
        for half, row in enumerate(two.halves()):
            array.store((offsets + first)[k + 4 * half], row)


@primitive(lambda a, b: Vector(a.dtype))
def dot(a: Parts, b: Parts) -> Parts:
    return [a[0] * b[0] + a[1] * b[1] + a[2] * b[2]]


@primitive(_largest)
def one_if_above(a: Parts, b: Parts) -> Parts:
    """And zero otherwise."""
    return [a[0].like(1).where(a[0] > b[0], 0)]


@primitive(_largest)
def square_root(vector: Parts) -> Parts:
    return [part.intrinsic("sqrt") for part in vector]


@primitive(_largest)
def floor(vector: Parts) -> Parts:
    return [part.intrinsic("floor") for part in vector]


def _either(a: Any, b: Any) -> Any:
    return types.unliteral(a)


@primitive(_either)
def larger(a: Any, b: Any) -> Parts | Value:
    """Of vectors or scalars, with the type of `a`. It is `b` wherever `a` is NaN, as is `smaller`."""
    return _partwise(lambda x, y: x.where(x > y, y), a, b) if isinstance(a, list) else a.where(a > b, b)


@primitive(_either)
def smaller(a: Any, b: Any) -> Parts | Value:
    return _partwise(lambda x, y: x.where(x < y, y), a, b) if isinstance(a, list) else a.where(a < b, b)


@primitive(lambda a, b: types.int64)
def below(a: Parts, b: Parts | Value) -> Value:
    """Bit k is set if lane k of `a` is less than that of `b`."""
    (less,) = _partwise(operator.lt, a, b)
    return Value(less.builder, less.builder.bitcast(less.raw, INT8)).to(INT64, signed=False)


@primitive(lambda bits: types.int64)
def count_bits(bits: Value) -> Value:
    return bits.intrinsic("ctpop")


@primitive(lambda array, offset: Vector(types.int32))
def load_bytes(array: Memory, offset: Value) -> Parts:
    return [array.load(offset).to(INT32, signed=False)]


@primitive(_nothing)
def call(address: Value, state: Value, first: Value, count: Value) -> None:
    kind = ir.FunctionType(ir.VoidType(), [STATE, INT64, INT64])
    function = address.builder.inttoptr(address.raw, kind.as_pointer())
    address.builder.call(function, [state.raw, first.to(INT64).raw, count.to(INT64).raw])


@primitive(lambda like, address: like)
def state_at(like: Value, address: Value) -> Value:
    return Value(address.builder, address.builder.inttoptr(address.raw, STATE))


def numba_ir(loop: Callable[[Any], None], precision: str, tilted: bool) -> tuple[str, str]:
    """The optimised IR of `loop(state)`, and of a wrapper with the signature that all kernels share.

    The loop may not raise or allocate, so its code needs nothing of Numba's when it runs.
    """
    signature = (StateType(precision),)
    variant = FunctionType(loop.__code__, loop.__globals__ | {"TILTED": tilted})
    dispatcher = numba.njit(signature, **_OPTIONS)(variant)
    wrapper = Kernel(precision)
    # Numba's convention: a status is returned, and places for the result and an exception come first.
    kind = ir.FunctionType(INT32, [STATE] * 3)
    inner = ir.Function(wrapper.module, kind, dispatcher.overloads[signature].fndesc.mangled_name)
    places = [wrapper.builder.alloca(INT64) for _ in range(2)]
    wrapper.builder.call(inner, [*places, wrapper.state.pointer])
    return dispatcher.inspect_llvm(signature), wrapper.finish()
