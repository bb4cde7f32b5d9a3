"""Dual numbers, for forward-mode automatic differentiation."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from .graph import Real, split_scale

_Number = TypeVar("_Number", Real, float)


@dataclass(frozen=True, eq=False)
class Dual(Generic[_Number]):
    """value + tangent * e, with e * e = 0.

    Its parts are graph nodes when an energy is differentiated. They are floats in code that branches and
    loops on its values and so cannot be traced, as a Nose-Hoover chain does.
    """

    value: _Number
    tangent: _Number

    def __add__(self, other: Any) -> Dual[_Number]:
        other = _as_dual(other)
        return Dual(self.value + other.value, self.tangent + other.tangent)

    def __mul__(self, other: Any) -> Dual[_Number]:
        other = _as_dual(other)
        return Dual(self.value * other.value, self.tangent * other.value + self.value * other.tangent)

    __radd__, __rmul__ = __add__, __mul__

    def __pow__(self, exponent: Any) -> Dual[_Number]:
        result = self.value**exponent
        if isinstance(self.value, Real):
            (scale, rest), (tangent_scale, tangent_rest) = split_scale(self.value), split_scale(self.tangent)
            if scale and rest.key == tangent_rest.key:
                # The tangent is a multiple of the value, as for sigma/r along r*d/dr: reuse the power.
                return Dual(result, result * exponent * (tangent_scale / scale))
        elif not self.value and exponent < 1:  # a root is infinitely steep at 0
            return Dual(result, math.inf * self.tangent)
        return Dual(result, self.value ** (exponent - 1) * exponent * self.tangent)

    def __neg__(self) -> Dual[_Number]:
        return self * -1.0

    def __abs__(self) -> Dual[_Number]:
        return -self if self.value < 0 else self

    def __sub__(self, other: Any) -> Dual[_Number]:
        return self.__add__(-other)

    def __truediv__(self, other: Any) -> Dual[_Number]:
        return self.__mul__(other**-1)

    def __rsub__(self, other: float) -> Dual[_Number]:
        return -self + other

    def __rtruediv__(self, other: float) -> Dual[_Number]:
        return self**-1 * other

    def __lt__(self, other: Any) -> bool:
        return bool(self.value < _as_dual(other).value)

    def __le__(self, other: Any) -> bool:
        return bool(self.value <= _as_dual(other).value)

    def __gt__(self, other: Any) -> bool:
        return bool(self.value > _as_dual(other).value)


def _as_dual(x: Any) -> Dual[Any]:
    return x if isinstance(x, Dual) else Dual(x, 0.0)


def exp(x: Any) -> Any:
    """Of a float, or of a Dual of floats."""
    return Dual(1.0, x.tangent) * math.exp(x.value) if isinstance(x, Dual) else math.exp(x)


def sqrt(x: Any) -> Any:
    return x**0.5 if isinstance(x, Dual) else math.sqrt(x)
