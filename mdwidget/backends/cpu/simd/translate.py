"""Translates the fixed loops, which are written in a small part of Python, into LLVM IR.

Numba could do that too, but takes ten times as long, which whoever starts with an empty cache would wait for.

A loop has assignments, `if`, `while`, `for` over a `range`, and calls. It reads and writes the fields of a
KernelState, and the arrays that they point to. Its values are `scalars`, states, arrays and vectors. A vector
is a list of parts: one row, eight numbers, eight rows (four parts), or a triple (x, y and z of eight
vectors). It has + - * and /, and a scalar or a single part on its right is repeated. A variable holds one
kind of value, and must be set on every path before it is read: nothing checks that. Globals are constants. A
`primitive` prints its own instructions, and any other function is inlined.
"""

from __future__ import annotations

import ast
import builtins
import functools
import inspect
import math
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..state import FIELDS, WORD
from . import scalars
from .assembly import DOUBLE, INT64
from .lanes import Kernel, Memory, Value, element_of

Parts = list[Value]
_BUILT_IN: dict[object, Callable[..., Value]] = {
    int: lambda x: scalars.converted(x, INT64),
    min: lambda a, b: Value.at_most(*scalars.alike(a, b)),
    max: lambda a, b: Value.at_least(*scalars.alike(a, b)),
    math.sqrt: lambda x: (scalars.converted(x, DOUBLE) if x.whole else x).intrinsic("sqrt"),
}


def primitive(emit: Callable[..., Any]) -> Any:
    """Lets a loop call a function that prints IR, from Memory, Values and lists of parts."""
    _BUILT_IN[emit] = emit
    return emit


def partwise(function: Callable[..., Value], *operands: Parts | Value) -> Parts:
    model = max((x for x in operands if isinstance(x, list)), key=len)
    spread = [x * (len(model) // len(x)) if isinstance(x, list) else [x] * len(model) for x in operands]
    return [function(*map(model[0].like, parts)) for parts in zip(*spread, strict=True)]


class Unsigned(Memory):
    """An array of integers with no sign."""


class _TooNarrow(Exception):  # noqa: N818 (a signal)
    """A variable is given a wider kind of number than it had, so the translation starts again."""


@dataclass
class _Scope:
    """One call of a function."""

    path: tuple[object, ...]
    constants: Mapping[str, Any]
    end: Any
    variables: dict[object, tuple[Any, list[Any]]] = field(default_factory=dict)  # a first value, and places
    loops: list[tuple[Any, Any]] = field(default_factory=list)  # where `continue` and `break` go


@functools.cache
def _definitions(module: str) -> dict[str, ast.FunctionDef]:
    """A whole file is parsed sooner than `inspect` finds the end of one function."""
    statements = ast.parse(inspect.getsource(sys.modules[module])).body
    return {each.name: each for each in statements if isinstance(each, ast.FunctionDef)}


def _is_number(x: Any) -> bool:
    return isinstance(x, Value) and x.raw.type.bits > 0


def _raws(x: Any) -> list[Any]:
    return (
        [part.raw for part in x] if isinstance(x, list) else [x.pointer if isinstance(x, Memory) else x.raw]
    )


class _Translator:
    def __init__(self, kernel: Kernel, overrides: Mapping[str, Any], widened: dict[object, Any]) -> None:
        self._real, self._overrides, self._widened, self.builder = (
            kernel.real,
            overrides,
            widened,
            kernel.builder,
        )
        self._scope = _Scope((), {}, None)

    def _block(self) -> Any:
        return self.builder.new_block()

    def _go(self, target: Any, then: Any = None) -> None:
        """Branch to `target`, and go on in `then`; or in a block that nothing reaches."""
        self.builder.jump(target)
        self.builder.block = then or self._block()

    def _branch(self, test: ast.expr, yes: Any, no: Any) -> None:
        self.builder.branch(scalars.truth(self._value(test)).raw, yes, no)
        self.builder.block = yes

    def _made(self, x: Any) -> Any:
        return scalars.literal(self.builder, x) if isinstance(x, int | float) else x

    def _value(self, node: ast.expr) -> Any:
        return self._made(self._evaluate(node))

    def _set(self, name: object, value: Any) -> None:
        value, scope = self._made(value), self._scope
        if isinstance(value, tuple):
            for k, item in enumerate(value):
                self._set((name, k), item)
            scope.variables[name] = value, []
            return
        if _is_number(value) and (kind := self._widened.get((*scope.path, name))):
            value = scalars.converted(value, scalars.common(kind, value.element))
        if name not in scope.variables:
            scope.variables[name] = value, [self.builder.variable(raw.type) for raw in _raws(value)]
        model, places = scope.variables[name]
        if _is_number(model) and _is_number(value):
            if (kind := scalars.common(model.element, value.element)) != model.element:
                self._widened[*scope.path, name] = kind
                raise _TooNarrow
            value = scalars.converted(value, kind)
        if type(value) is not type(model) or [x.type for x in _raws(value)] != [x.type for x in _raws(model)]:
            raise TypeError(f"{name} is given two kinds of value: use two variables")
        for raw, place in zip(_raws(value), places, strict=True):
            self.builder.store(raw, place)

    def _get(self, name: object) -> Any:
        model, places = self._scope.variables[name]
        if isinstance(model, tuple):
            return tuple(self._get((name, k)) for k in range(len(model)))
        raws = [self.builder.load(place) for place in places]
        if isinstance(model, Memory):
            return type(model)(self.builder, raws[0], model.element)
        return (
            [Value(self.builder, raw) for raw in raws]
            if isinstance(model, list)
            else Value(self.builder, raws[0])
        )

    def call(self, function: Any, arguments: Sequence[Any], site: object) -> Any:
        if emit := _BUILT_IN.get(function):
            return emit(*map(self._made, arguments))
        outer, definition = self._scope, _definitions(function.__module__)[function.__name__]
        constants = vars(builtins) | function.__globals__ | dict(self._overrides)
        scope = self._scope = _Scope((*outer.path, site), constants, self._block())
        for parameter, argument in zip(definition.args.args, arguments, strict=True):
            self._set(parameter.arg, argument)
        self._run(definition.body)
        self._go(scope.end, scope.end)
        result = self._get("return") if "return" in scope.variables else None
        self._scope = outer
        return result

    def _combined(self, sign: ast.operator, a: Any, b: Any) -> Any:
        if isinstance(a, int | float) and isinstance(b, int | float):
            return scalars.ON_CONSTANTS[type(sign)](a, b)
        if isinstance(a, list):
            return partwise(scalars.ON_CONSTANTS[type(sign)], a, self._made(b))
        return scalars.combine(sign, self._made(a), self._made(b))

    def _evaluate(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(value):
                return value
            case ast.Name(name):
                return self._get(name) if name in self._scope.variables else self._scope.constants[name]
            case ast.Tuple(items):
                return tuple(map(self._evaluate, items))
            case ast.Attribute(owner, name):
                state = self._evaluate(owner)
                if not isinstance(state, Value):
                    return getattr(state, name)
                word, element = (
                    Memory(self.builder, state.raw, INT64)[WORD[name]],
                    element_of(name, self._real),
                )
                kind = Unsigned if FIELDS[name].startswith("u") else Memory
                return kind.at_address(word, element) if FIELDS[name].endswith("*") else word.view(element)
            case ast.Subscript(owner, index):
                item = (array := self._evaluate(owner))[self._value(index)]
                return item.to(INT64, signed=not isinstance(array, Unsigned)) if item.whole else item
            case ast.Call(function, arguments, []):
                return self.call(self._evaluate(function), [self._evaluate(each) for each in arguments], node)
            case ast.BinOp(left, sign, right):
                return self._combined(sign, self._evaluate(left), self._evaluate(right))
            case ast.UnaryOp(unary, operand):
                if not isinstance(x := self._evaluate(operand), Value):
                    return scalars.ON_CONSTANTS[type(unary)](x)
                if isinstance(unary, ast.USub):
                    return 0 - x if x.whole else -x
                return ~(scalars.truth(x) if isinstance(unary, ast.Not) else x)
            case ast.Compare(left, relations, others):
                values = [self._value(each) for each in (left, *others)]
                return functools.reduce(Value.__and__, map(scalars.compare, relations, values, values[1:]))
            case ast.BoolOp(junction, operands):  # it gives a truth value
                end = self._block()
                for operand in operands:
                    self._set(node, holds := scalars.truth(self._value(operand)))
                    onward = self._block()
                    self.builder.branch(
                        holds.raw, *(onward, end)[:: 1 if isinstance(junction, ast.And) else -1]
                    )
                    self.builder.block = onward
                self._go(end, end)
                return self._get(node)
            case ast.IfExp(test, one, other):
                self._either(
                    test,
                    lambda: self._set(node, self._evaluate(one)),
                    lambda: self._set(node, self._evaluate(other)),
                )
                return self._get(node)
        raise SyntaxError(f"a loop cannot have {ast.unparse(node)}")

    def _either(self, test: ast.expr, one: Callable[[], None], other: Callable[[], None]) -> None:
        if isinstance(test, ast.Name) and test.id in self._overrides:
            return (one if self._overrides[test.id] else other)()
        no, end = self._block(), self._block()
        self._branch(test, self._block(), no)
        one()
        self._go(end, no)
        other()
        return self._go(end, end)

    def _assign(self, target: ast.expr, value: Any) -> None:
        match target:
            case ast.Name(name):
                self._set(name, value)
            case ast.Tuple(targets):
                for each, item in zip(targets, value, strict=True):
                    self._assign(each, item)
            case ast.Subscript(owner, index):
                array, number = self._evaluate(owner), self._made(value)
                array.store(self._value(index), scalars.converted(number, array.element))
            case ast.Attribute(owner, name):
                if isinstance(value, Memory):
                    word = Value(self.builder, self.builder.cast("ptrtoint", value.pointer, INT64))
                else:
                    word = scalars.converted(self._made(value), element_of(name, self._real)).view(INT64)
                Memory(self.builder, self._evaluate(owner).raw, INT64).store(WORD[name], word)
            case _:
                raise SyntaxError(f"a loop cannot assign to {ast.unparse(target)}")

    def _repeat(self, enter: Callable[[Any, Any], None], body: Sequence[ast.stmt]) -> None:
        """`enter` branches to the first block, where it stays, or to the second."""
        start, end = self._block(), self._block()
        self._go(start, start)
        enter(self._block(), end)
        self._scope.loops.append((start, end))
        self._run(body)
        self._scope.loops.pop()
        self._go(start, end)

    def _count(self, node: ast.For, limits: Sequence[ast.expr], body: Sequence[ast.stmt]) -> None:
        """A step that is not a constant must be positive."""
        given = [self._evaluate(each) for each in limits]
        first, stop, step = (0, *given, 1) if len(given) == 1 else (*given, 1)[:3]
        self._set(node, first)

        def enter(inside: Any, end: Any) -> None:
            index = self._get(node)
            self.builder.branch(
                index.compare(">" if isinstance(step, int) and step < 0 else "<", stop).raw, inside, end
            )
            self.builder.block = inside
            self._assign(node.target, index)
            self._set(node, index.apply("add nsw", step))

        self._repeat(enter, body)

    def _run(self, statements: Sequence[ast.stmt]) -> None:
        for node in statements:
            try:
                self._execute(node)
            except (TypeError, SyntaxError) as error:
                error.add_note(f"In {ast.unparse(node).splitlines()[0]}")
                raise

    def _execute(self, node: ast.stmt) -> None:
        match node:
            case ast.Expr(value):
                self._evaluate(value)
            case ast.Assign(targets, value):
                result = self._evaluate(value)
                for target in targets:
                    self._assign(target, result)
            case ast.AugAssign(target, sign, value):
                self._assign(target, self._combined(sign, self._evaluate(target), self._evaluate(value)))
            case ast.If(test, one, other):
                self._either(test, lambda: self._run(one), lambda: self._run(other))
            case ast.While(test, body, []):
                self._repeat(functools.partial(self._branch, test), body)
            case ast.For(_, ast.Call(ast.Name("range"), limits), body, []):
                self._count(node, limits, body)
            case ast.Continue() | ast.Break():
                self._go(self._scope.loops[-1][isinstance(node, ast.Break)])
            case ast.Return(returned):
                if returned:
                    self._set("return", self._evaluate(returned))
                self._go(self._scope.end)
            case _:
                raise SyntaxError(f"a loop cannot have {type(node).__name__}")


def loop_ir(
    loop: Callable[..., None],
    precision: str,
    arguments: Callable[[Kernel], Sequence[Any]] = lambda kernel: [
        Value(kernel.builder, kernel.state.pointer)
    ],
    **overrides: Any,
) -> str:
    """The IR of `loop(state)`, for LLVM to optimise. `overrides` take the place of globals."""
    widened: dict[object, Any] = {}
    while True:
        kernel = Kernel(precision)
        try:
            _Translator(kernel, overrides, widened).call(loop, arguments(kernel), loop)
        except _TooNarrow:
            continue
        return kernel.finish()
