"""The functions that an energy may use. Each also takes plain numbers and NumPy arrays."""

import math as _math
import operator as _operator
from collections.abc import Callable as _Callable
from collections.abc import Iterable as _Iterable
from typing import Any as _Any
from typing import TypeVar as _TypeVar

from . import evaluate as _evaluate
from .node import Node as _Node

__all__ = [
    "abs", "acos", "asin", "atan", "atan2", "cos", "cosh", "erf", "erfc", "exp", "log", "maximum",
    "minimum", "pi", "sin", "sinh", "sqrt", "tan", "tanh", "where", "wrap",
]  # fmt: skip

pi = _math.pi
_X = _TypeVar("_X")  # a traced value, a number or an array: the result is of the same kind


def _apply(op: str, *args: _Any) -> _Any:
    traced = [arg for arg in args if isinstance(arg, _Node)]
    return traced[0].apply(op, *args) if traced else _evaluate.NUMERIC[op](*args)


def _unary(op: str, doc: str) -> _Callable[[_X], _X]:
    def function(x: _Any) -> _Any:
        return _apply(op, x)

    function.__name__ = function.__qualname__ = op
    function.__doc__ = doc
    return function


sqrt = _unary("sqrt", "The square root.")
exp = _unary("exp", "The exponential.")
log = _unary("log", "The natural logarithm.")
sin = _unary("sin", "The sine of an angle in radians.")
cos = _unary("cos", "The cosine of an angle in radians.")
tanh = _unary("tanh", "The hyperbolic tangent.")
erf = _unary("erf", "The error function.")
erfc = _unary("erfc", "1 - erf(x), accurate for large x.")


def where(condition: _X, one: _Any, other: _Any) -> _X:
    """`one` where the condition holds, else `other`: the `if` of an energy function."""
    known = isinstance(condition, bool)
    chosen: _X = (one if condition else other) if known else _apply("where", condition, one, other)
    return chosen


def atan2(y: _Any, x: _Any) -> _Any:
    """The angle of the point (x, y), from -pi to pi."""
    return _apply("atan2", y, x)


def abs(x: _Any) -> _Any:
    """The absolute value."""
    return _operator.abs(x)


def minimum(a: _Any, b: _Any) -> _Any:
    """The smaller of two values."""
    return where(a < b, a, b)


def maximum(a: _Any, b: _Any) -> _Any:
    """The larger of two values."""
    return where(b < a, a, b)


def tan(x: _Any) -> _Any:
    """The tangent of an angle in radians."""
    return sin(x) / cos(x)


def sinh(x: _Any) -> _Any:
    """The hyperbolic sine."""
    return (exp(x) - exp(-x)) / 2


def cosh(x: _Any) -> _Any:
    """The hyperbolic cosine."""
    return (exp(x) + exp(-x)) / 2


def atan(x: _Any) -> _Any:
    """The inverse tangent, in radians."""
    return atan2(x, 1.0)


def asin(x: _Any) -> _Any:
    """The inverse sine, in radians."""
    return atan2(x, sqrt(1 - x**2))


def acos(x: _Any) -> _Any:
    """The inverse cosine, in radians."""
    return atan2(sqrt(1 - x**2), x)


def wrap(x: _Any) -> _Any:
    """The same angle from -pi to pi: for the difference of two torsions, the short way round."""
    return atan2(sin(x), cos(x))


_UFUNCS: dict[str, _Callable[..., _Any]] = {
    **{name: globals()[name] for name in __all__ if name != "pi"},
    "absolute": abs,
    "fabs": abs,
    "arcsin": asin,
    "arccos": acos,
    "arctan": atan,
    "arctan2": atan2,
    "add": _operator.add,
    "subtract": _operator.sub,
    "multiply": _operator.mul,
    "divide": _operator.truediv,
    "negative": _operator.neg,
    "power": _operator.pow,
    "float_power": _operator.pow,
    "less": _operator.lt,
    "less_equal": _operator.le,
    "greater": _operator.gt,
    "greater_equal": _operator.ge,
    "equal": _operator.eq,
    "not_equal": _operator.ne,
    "logical_and": _operator.and_,
    "logical_or": _operator.or_,
    "bitwise_and": _operator.and_,
    "bitwise_or": _operator.or_,
    "logical_not": lambda x: _apply("not", x),
    "square": lambda x: x**2,
    "reciprocal": lambda x: 1 / x,
    "cbrt": lambda x: where(x < 0, -1, 1) * abs(x) ** (1 / 3),
    "hypot": lambda x, y: sqrt(x**2 + y**2),
    "log10": lambda x: log(x) / _math.log(10),
    "log2": lambda x: log(x) / _math.log(2),
    "log1p": lambda x: log(1 + x),
    "expm1": lambda x: exp(x) - 1,
    "sign": lambda x: where(x < 0, -1, where(x > 0, 1, 0)),
    "heaviside": lambda x, at_zero: where(x < 0, 0, where(x > 0, 1, at_zero)),
    "clip": lambda x, low, high: minimum(maximum(x, low), high),
    "radians": lambda x: x * (pi / 180),
    "deg2rad": lambda x: x * (pi / 180),
}


def apply_ufunc(name: str, nodes: _Iterable[_Node]) -> _Any:
    """A NumPy function, such as `np.exp`, of traced values."""
    if name not in _UFUNCS:
        raise TypeError(f"np.{name} cannot be used in an energy: md.math has {', '.join(__all__)}")
    return _UFUNCS[name](*nodes)
