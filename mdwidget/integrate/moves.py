"""The operations that move each atom by itself. They act on one coordinate at a time.

The compiler traces them with symbols in place of their numbers, so a new number compiles nothing.
With constraints the step is RATTLE (Andersen, J. Comput. Phys. 52, 24, 1983): the velocities are projected
after the kicks and after the noise, and the drifts end on the constraints.
"""

from dataclasses import dataclass
from typing import Any

from ..expr.math import sqrt


@dataclass(frozen=True)
class Kick:
    """v += time f / m."""

    time: Any

    def velocity(self, v: Any, force: Any, inverse_mass: Any) -> Any:
        return v + self.time * inverse_mass * force


@dataclass(frozen=True)
class Acceleration:
    """v = f / m: for a minimiser, which reads the forces so."""

    def velocity(self, v: Any, force: Any, inverse_mass: Any) -> Any:
        return inverse_mass * force


@dataclass(frozen=True)
class Drift:
    """x += time v."""

    time: Any


@dataclass(frozen=True)
class AddNoise:
    """v = damping v + sqrt((1 - damping^2) kT / m) g. The change of the kinetic energy is heat.

    The three normal numbers g are Box-Muller on the four words w of Philox4x32-10, with key (seed's low
    word, high word) and counter (atom's index in the System, step's low word, high word, 0).
    With u = ((w >> 9) + 0.5) / 2^23: g = (R0 cos A1, R0 sin A1, R2 cos A3), where R = sqrt(-2 ln u)
    and A = 2 pi (u - 0.5). So every backend and precision sees the same noise.
    """

    damping: Any
    kT: Any

    def velocity(self, v: Any, normal: Any, inverse_mass: Any) -> Any:
        return self.damping * v + sqrt((1 - self.damping**2) * self.kT) * sqrt(inverse_mass) * normal


@dataclass(frozen=True)
class Forces:
    """Evaluate the forces at the present positions."""


Move = Kick | Acceleration | Drift | AddNoise | Forces
