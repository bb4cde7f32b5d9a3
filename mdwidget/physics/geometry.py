"""The coordinates that listed energies depend on, and their gradients, as graphs.

A row of atoms is seen through the vectors that join each atom to the next: (ax, ay, az), then
(bx, by, bz), then (cx, cy, cz). A row of one atom has its position as the only vector.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

from ..calculus.graph import Real, symbol
from ..calculus.math import sqrt

Vector: TypeAlias = tuple[Real, ...]
VECTOR_COMPONENTS = tuple(vector + axis for vector in "abc" for axis in "xyz")
TINY = 1e-30  # added under roots, so that a degenerate geometry gives zero force and not 0/0


@dataclass(frozen=True, eq=False)
class Geometry:
    """`gradients[name]` is the derivative of that coordinate by each component of the row's vectors."""

    atoms: int
    coordinates: Mapping[str, Real]
    gradients: Mapping[str, tuple[Real, ...]]
    helpers: Mapping[str, Real]  # named values that the expressions above refer to

    @property
    def components(self) -> tuple[str, ...]:
        return VECTOR_COMPONENTS[: 3 * max(1, self.atoms - 1)]


def _vector(name: str) -> Vector:
    return tuple(symbol(name + axis) for axis in "xyz")


def _dot(u: Vector, v: Vector) -> Real:
    return u[0] * v[0] + u[1] * v[1] + u[2] * v[2]


def _bond() -> Geometry:
    a = _vector("a")
    return Geometry(2, {"r": sqrt(_dot(a, a) + TINY)}, {"r": tuple(x / symbol("r") for x in a)}, {})


GEOMETRIES = {"bond": _bond()}
