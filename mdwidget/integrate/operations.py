"""Operations on the whole system, such as a thermostat's: equations for a few numbers, with a period."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..expr.graph import Real, as_real, symbol
from ..expr.math import cos, log, maximum, sin, sqrt, where
from .matrices import Matrix, Vector, matrix
from .variables import MOST_PASSES, matrix_names, vector_names


class Variables:
    """What an operation's equations are traced with. Reading a name gives its latest value.

    Beside those of `variables` and its own, an operation may read these, which the host supplies:

    - `kT` of the thermostat, or -1 without one; `freedom`, the degrees of freedom; `atoms`, their number.
    - `tail_energy` and `tail_virial`: those of the terms that exert no force, times the volume.
    - `box`, a point `centre` that moves with it, and the `heat` and `work` so far, which it adds to.
    """

    def __init__(self) -> None:
        self.assigned: dict[str, Real] = {}

    def __getitem__(self, name: str) -> Any:
        return self.assigned[name] if name in self.assigned else symbol(name)

    def __setitem__(self, name: str, value: Any) -> None:
        self.assigned[name] = as_real(value)

    def vector(self, name: str) -> list[Any]:
        return [self[entry] for entry in vector_names(name)]

    def matrix(self, name: str) -> list[list[Any]]:
        return matrix(lambda a, b: self[matrix_names(name)[a][b]])

    def set_vector(self, name: str, values: Vector) -> None:
        for entry, value in zip(vector_names(name), values, strict=True):
            self[entry] = value

    def set_matrix(self, name: str, rows: Matrix) -> None:
        for names, values in zip(matrix_names(name), rows, strict=True):
            for entry, value in zip(names, values, strict=True):
                self[entry] = value

    def normal(self, k: int) -> Any:
        """The k-th standard normal number, by Box-Muller. Each two of them take two uniform ones."""
        radius, angle = sqrt(-2 * log(self[f"uniform_{k - k % 2}"])), math.tau * self[f"uniform_{k | 1}"]
        return radius * (sin(angle - math.pi) if k % 2 else cos(angle - math.pi))

    def halt(self, condition: Any) -> None:
        """Where the condition holds, the run returns to the host once this step is whole."""
        self["halt"] = maximum(self["halt"], as_real(condition))

    def scale_velocities(self, factor: Any, again: Any = None) -> None:
        """Multiply all velocities, and count that as heat; or, where `again` holds, take another pass."""
        self["velocity_factor"], heat = factor, (factor**2 - 1) * self["kinetic"]
        if again is not None:
            self["again"] = again = again & (self["passes"] < MOST_PASSES - 1)
            heat = where(again, 0.0, heat)
        self["heat"] += heat


@dataclass(frozen=True)
class Operation:
    """Equations that run whenever the step number is a multiple of `period`.

    Attributes:
        equations: called once, on Variables and `options`, to be traced. A new option compiles them again.
        numbers: the values of their parameters.
        state: the names that they keep from one time to the next. These start at 0, and are saved.
        opens_step: they run before the next step instead of after the last, and the forces are kept.
    """

    equations: Callable[..., None]
    period: int
    options: tuple[Hashable, ...] = ()
    numbers: Mapping[str, float] = field(default_factory=dict, compare=False)
    state: tuple[str, ...] = ()
    opens_step: bool = False


def period_for(tau: float, dt: float, per_tau: int, longest: int) -> int:
    """The most steps, up to `longest`, that fit so many times into a relaxation time."""
    return max(1, int(min(tau / dt / per_tau + 1e-9, longest)))
