"""A dual number of two floats, for code that branches and loops on its values and so cannot be traced."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, eq=False)
class DualNumber:
    """value + tangent * e, with e * e = 0. It has the arithmetic that the thermostats use."""

    value: float
    tangent: float = 0.0

    def __add__(self, other: DualNumber | float) -> DualNumber:
        other = _as_dual(other)
        return DualNumber(self.value + other.value, self.tangent + other.tangent)

    def __mul__(self, other: DualNumber | float) -> DualNumber:
        other = _as_dual(other)
        return DualNumber(self.value * other.value, self.tangent * other.value + self.value * other.tangent)

    __radd__, __rmul__ = __add__, __mul__

    def __pow__(self, exponent: float) -> DualNumber:
        # A root is infinitely steep at 0, where the thermostats only compare it.
        slope = exponent * self.value ** (exponent - 1) if self.value or exponent >= 1 else math.inf
        return DualNumber(self.value**exponent, slope * self.tangent)

    def __neg__(self) -> DualNumber:
        return self * -1.0

    def __abs__(self) -> DualNumber:
        return -self if self.value < 0 else self

    def __sub__(self, other: DualNumber | float) -> DualNumber:
        return self + -other

    def __rsub__(self, other: float) -> DualNumber:
        return -self + other

    def __truediv__(self, other: DualNumber | float) -> DualNumber:
        return self * other**-1

    def __rtruediv__(self, other: float) -> DualNumber:
        return self**-1 * other

    def __lt__(self, other: DualNumber | float) -> bool:
        return self.value < _as_dual(other).value

    def __le__(self, other: DualNumber | float) -> bool:
        return self.value <= _as_dual(other).value

    def __gt__(self, other: DualNumber | float) -> bool:
        return self.value > _as_dual(other).value


def _as_dual(x: DualNumber | float) -> DualNumber:
    return x if isinstance(x, DualNumber) else DualNumber(x)


def exp(x: Any) -> Any:
    if not isinstance(x, DualNumber):
        return math.exp(x)
    return DualNumber(1.0, x.tangent) * math.exp(x.value)


def sqrt(x: Any) -> Any:
    return x**0.5 if isinstance(x, DualNumber) else math.sqrt(x)
