"""Numba types for the KernelState and for short vectors, and the way to define primitives on them.

A Vector is one row (4 lanes), eight numbers, eight rows (four parts of 8 lanes), or a triple (x, y and z
of eight vectors). It has + - * and /, and a scalar or a single part that meets something larger is repeated.
"""

from __future__ import annotations

import inspect
import operator
from collections.abc import Callable
from types import FunctionType
from typing import Any

from llvmlite import ir
from numba import types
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

from ..numba_internals import AttributeTemplate, kernel_ir
from ..state import FIELDS, LANES, WORD
from .lanes import INT64, STATE, Memory, Value

Parts = list[Value]


class StateType(types.Type):  # type: ignore[misc]
    def __init__(self, precision: str) -> None:
        self.real = {"single": types.float32, "double": types.float64}[precision]
        super().__init__(f"KernelState({precision})")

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


def largest(*kinds: Any) -> Any:
    return max((kind for kind in kinds if isinstance(kind, Vector)), key=lambda kind: kind.parts)


def partwise(function: Callable[..., Value], *operands: Parts | Value) -> Parts:
    model = max((x for x in operands if isinstance(x, list)), key=len)
    spread = [x * (len(model) // len(x)) if isinstance(x, list) else [x] * len(model) for x in operands]
    return [function(*map(model[0].like, parts)) for parts in zip(*spread, strict=True)]


def _define_operator(operation: Callable[..., Any]) -> None:
    type_callable(operation)(lambda context: lambda a, b: largest(a, b) if isinstance(a, Vector) else None)
    for other in (Vector, types.Number):
        lower_builtin(operation, Vector, other)(_lowering(lambda a, b: partwise(operation, a, b)))


for _operation in (operator.add, operator.sub, operator.mul, operator.truediv):
    _define_operator(_operation)


def loop_ir(loop: Callable[[Any], None], precision: str, tilted: bool) -> tuple[str, str]:
    """The IR of `loop(state)`. Numba takes globals as constants, so a copy with its own has TILTED fixed."""
    return kernel_ir(FunctionType(loop.__code__, loop.__globals__ | {"TILTED": tilted}), StateType(precision))
