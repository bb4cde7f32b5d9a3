"""Python's arithmetic on the single numbers of a loop. Each is a truth value, a 64-bit integer or a real."""

from __future__ import annotations

import ast
import operator
from typing import Any

from .assembly import BOOL, DOUBLE, FLOAT, INT64, Builder, Type, constant
from .lanes import Value

ON_CONSTANTS: dict[type, Any] = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv, ast.Mod: operator.mod, ast.Pow: operator.pow,
    ast.LShift: operator.lshift, ast.RShift: operator.rshift, ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_, ast.USub: operator.neg, ast.Invert: operator.invert, ast.Not: operator.not_,
}  # fmt: skip
_ON_REALS = {ast.Add: "fadd", ast.Sub: "fsub", ast.Mult: "fmul", ast.Div: "fdiv"}
_ON_INTEGERS = {
    ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.LShift: "shl", ast.RShift: "ashr",
    ast.BitAnd: "and", ast.BitOr: "or",
}  # fmt: skip
_RELATIONS = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="}


def literal(builder: Builder, number: float) -> Value:
    kind = BOOL if isinstance(number, bool) else INT64 if isinstance(number, int) else DOUBLE
    return Value(builder, constant(kind, number))


def common(one: Type, other: Type) -> Type:
    """The type that holds both. Single precision stays so only beside itself."""
    return one if one == other else DOUBLE if {one, other} & {FLOAT, DOUBLE} else INT64


def converted(x: Value, kind: Type) -> Value:
    return x if x.element == kind else (x.to(INT64, signed=False) if x.element == BOOL else x).to(kind)


def alike(a: Value, b: Value) -> tuple[Value, Value]:
    kind = common(a.element, b.element)
    return converted(a, kind), converted(b, kind)


def compare(relation: ast.cmpop, a: Value, b: Value) -> Value:
    (a, b), sign = alike(a, b), _RELATIONS[type(relation)]
    return ~a.equals(b) if sign == "!=" else a.compare(sign, b)


def truth(x: Value) -> Value:
    return x if x.element == BOOL else ~x.equals(0)


def combine(sign: ast.operator, a: Value, b: Value) -> Value:
    """Reals are rounded after each operation. Division is never checked for zero."""
    kind, which = common(a.element, b.element), type(sign)
    if kind == BOOL and which not in (ast.BitAnd, ast.BitOr):
        kind = INT64
    if kind == INT64 and which is ast.Div:
        kind = DOUBLE
    a, b = converted(a, kind), converted(b, kind)
    if a.whole and which in (ast.FloorDiv, ast.Mod):
        rest = a.apply("srem", b)
        is_over = truth(rest) & ((rest ^ b) < 0)  # the processor rounds towards zero, and Python down
        return (
            rest.unless(is_over, rest + b)
            if which is ast.Mod
            else a.apply("sdiv", b) - converted(is_over, INT64)
        )
    if not (instruction := (_ON_INTEGERS if a.whole else _ON_REALS).get(which)):
        raise TypeError(f"a loop has no {which.__name__} of {kind.text}")
    return a.apply(instruction, b)
