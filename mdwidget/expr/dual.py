"""Dual numbers, for forward-mode automatic differentiation."""

from __future__ import annotations

from dataclasses import dataclass

from .graph import Operand, Real, split_scale


@dataclass(frozen=True, eq=False)
class Dual:
    """value + tangent * e, with e * e = 0. Both are graph nodes."""

    value: Real
    tangent: Real

    def __mul__(self, other: Dual) -> Dual:
        return Dual(self.value * other.value, self.tangent * other.value + self.value * other.tangent)

    def __pow__(self, exponent: Operand) -> Dual:
        result = self.value**exponent
        (scale, rest), (tangent_scale, tangent_rest) = split_scale(self.value), split_scale(self.tangent)
        if scale and rest.key == tangent_rest.key:
            # The tangent is a multiple of the value, as for sigma/r along r*d/dr: reuse the power.
            return Dual(result, result * exponent * (tangent_scale / scale))
        return Dual(result, self.value ** (exponent - 1) * exponent * self.tangent)
