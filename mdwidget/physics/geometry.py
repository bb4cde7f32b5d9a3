"""The coordinates that listed energies depend on, and their gradients, as graphs.

A row of atoms is seen through the vectors that join each atom to the next: (ax, ay, az), then
(bx, by, bz), then (cx, cy, cz). A row of one atom has its position as the only vector.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TypeAlias

from ..calculus.graph import ONE, ZERO, Real, symbol
from ..calculus.math import atan2, sqrt, where

Vector: TypeAlias = tuple[Real, ...]
VECTOR_COMPONENTS = tuple(vector + axis for vector in "abc" for axis in "xyz")
TINY = 1e-30  # added under roots, so that a degenerate geometry gives zero force and not 0/0
COLLINEAR = 1e-5  # the sine of an angle that single precision cannot tell from straight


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


def _cross(u: Vector, v: Vector) -> Vector:
    return tuple(u[(k + 1) % 3] * v[(k + 2) % 3] - u[(k + 2) % 3] * v[(k + 1) % 3] for k in range(3))


def _named(name: str, vector: Vector) -> dict[str, Real]:
    return {name + axis: component for axis, component in zip("xyz", vector, strict=True)}


def _angle() -> Geometry:
    """Each end moves at right angles to its arm, in the plane. With no plane there is no force."""
    a, b, normal, area = _vector("a"), _vector("b"), _vector("normal_"), symbol("area")
    helpers = {
        **_named("normal_", _cross(a, b)),
        "area": sqrt(_dot(normal, normal) + TINY),
        "scale_a": -1 / (_dot(a, a) * area + TINY),
        "scale_b": 1 / (_dot(b, b) * area + TINY),
    }
    ends = (_cross(a, normal), symbol("scale_a")), (_cross(b, normal), symbol("scale_b"))
    gradient = tuple(component * scale for vector, scale in ends for component in vector)
    return Geometry(3, {"theta": atan2(area, -_dot(a, b))}, {"theta": gradient}, helpers)


def _torsion() -> Geometry:
    """Each end moves along the normal of its plane. With three atoms in line there is no force."""
    a, b, c, first, second = map(_vector, ("a", "b", "c", "first_", "second_"))
    axis, has_planes = symbol("axis"), symbol("has_planes")
    first2, second2, b2 = _dot(first, first), _dot(second, second), _dot(b, b) + TINY
    bent = (first2 > COLLINEAR**2 * _dot(a, a) * b2) & (second2 > COLLINEAR**2 * _dot(c, c) * b2)
    by_a, by_c = (tuple(x * symbol(s) for x in n) for n, s in ((first, "scale_a"), (second, "scale_c")))
    helpers = {
        **_named("first_", _cross(a, b)),
        **_named("second_", _cross(b, c)),
        "axis": sqrt(b2),
        "has_planes": where(bent, 1.0, 0.0),
        "scale_a": where(has_planes > 0, axis / first2, 0.0),
        "scale_c": where(has_planes > 0, axis / second2, 0.0),
        "a_along_axis": _dot(a, b) / axis**2,
        "c_along_axis": _dot(c, b) / axis**2,
    }
    by_b = (-symbol("a_along_axis") * x - symbol("c_along_axis") * y for x, y in zip(by_a, by_c, strict=True))
    phi = where(has_planes > 0, atan2(axis * _dot(a, second), _dot(first, second)), 0.0)
    return Geometry(4, {"phi": phi}, {"phi": (*by_a, *by_b, *by_c)}, helpers)


def _external() -> Geometry:
    unit = {axis: tuple(ONE if other == axis else ZERO for other in "xyz") for axis in "xyz"}
    return Geometry(1, _named("", _vector("a")), unit, {})


def rounded_off(geometry: Geometry, bend: float) -> Geometry:
    """For second derivatives. At a straight angle they are 0/0, and a slight bend gives the limit."""
    if "area" not in geometry.helpers:
        return geometry
    a, b, normal = _vector("a"), _vector("b"), _vector("normal_")
    area = sqrt(_dot(normal, normal) + bend**2 * _dot(a, a) * _dot(b, b) + TINY)
    return replace(geometry, helpers={**geometry.helpers, "area": area})


GEOMETRIES = {"bond": _bond(), "angle": _angle(), "torsion": _torsion(), "external": _external()}
