"""The coordinates that listed energies depend on, and their gradients, as graphs.

A row of atoms is seen through the vectors that join each atom to the next: (ax, ay, az), then
(bx, by, bz), then (cx, cy, cz). A row of one atom has its position as the only vector.
"""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TypeAlias

from ..expr.graph import ONE, ZERO, Real, symbol
from ..expr.math import atan2, sqrt, where

Vector: TypeAlias = tuple[Real, ...]
VECTOR_COMPONENTS = tuple(vector + axis for vector in "abc" for axis in "xyz")
TINY = 1e-30  # added under roots, so that a degenerate geometry gives zero force and not 0/0
COLLINEAR = 1e-5  # the sine of an angle that single precision cannot tell from straight
# One over the square of a length, in 1/nm^2. Three atoms are nearly in line once |a x b| / sqrt(a^2 + b^2) is
# below 0.025 nm, as at 166 degrees between two C-C bonds. A healthy molecule has twice that or more.
_NEARLY_IN_LINE = 1600.0
_SHORT_ARM = 400.0  # likewise for 0.05 nm, which is shorter than any bond


@dataclass(frozen=True, eq=False)
class Geometry:
    """`gradients[name]` is the derivative of that coordinate by each component of the row's vectors."""

    atoms: int
    coordinates: Mapping[str, Real]
    gradients: Mapping[str, tuple[Real, ...]]
    helpers: Mapping[str, Real]  # named values that the expressions above refer to
    links: tuple[tuple[int, int], ...] = ()  # each vector's tail and head, unless they form a chain

    @property
    def arms(self) -> tuple[tuple[int, int], ...]:
        """The places in the row of each vector's tail and head. A row of one atom has none."""
        return self.links or tuple(itertools.pairwise(range(self.atoms)))

    @property
    def components(self) -> tuple[str, ...]:
        if self.links:
            return tuple(f"arm{k}_{axis}" for k in range(len(self.links)) for axis in "xyz")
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


def _lack(square: Real, scale: float) -> Real:
    """A ramp in a squared length: 1 at zero, falling to 0 at 1 / scale."""
    return where(1 - scale * square > 0, 1 - scale * square, 0.0)


def _angle() -> Geometry:
    """Each end moves at right angles to its arm, in the plane. With no plane there is no force.

    `degeneracy` is 0 unless an arm is short, and rises smoothly to 1 as that vanishes.
    """
    a, b, normal, area = _vector("a"), _vector("b"), _vector("normal_"), symbol("area")
    a2, b2, lack_a, lack_b, full_a, full_b = map(symbol, ("a2", "b2", "lack_a", "lack_b", "full_a", "full_b"))
    helpers = {
        **_named("normal_", _cross(a, b)),
        "area": sqrt(_dot(normal, normal) + TINY),
        "a2": _dot(a, a),
        "b2": _dot(b, b),
        "scale_a": -1 / (a2 * area + TINY),
        "scale_b": 1 / (b2 * area + TINY),
        "lack_a": _lack(a2, _SHORT_ARM),
        "lack_b": _lack(b2, _SHORT_ARM),
        "full_a": 1 - lack_a**3,
        "full_b": 1 - lack_b**3,
        "slope_a": -6 * _SHORT_ARM * lack_a**2 * full_b,
        "slope_b": -6 * _SHORT_ARM * lack_b**2 * full_a,
    }
    ends = (_cross(a, normal), symbol("scale_a")), (_cross(b, normal), symbol("scale_b"))
    gradient = tuple(component * scale for vector, scale in ends for component in vector)
    shortening = (*(symbol("slope_a") * x for x in a), *(symbol("slope_b") * x for x in b))
    return Geometry(
        3,
        {"theta": atan2(area, -_dot(a, b)), "degeneracy": 1 - full_a * full_b},
        {"theta": gradient, "degeneracy": shortening},
        helpers,
    )


def _straightness(name: str, u: str, v: str) -> tuple[dict[str, Real], Vector, Vector]:
    """Helpers for how straight two successive vectors are, and the gradients of that by each.

    `straight_<name>` is 0 unless their three atoms are nearly in line, and rises smoothly to 1 on the line.
    """
    normal, u2, v2, uv = _vector(f"{name}_"), symbol(f"{u}2"), symbol(f"{v}2"), symbol(f"{u}_dot_{v}")
    inverse, height2, lack, slope = (symbol(f"{name}_{x}") for x in ("inverse", "height2", "lack", "slope"))
    helpers = {
        f"{u}_dot_{v}": _dot(_vector(u), _vector(v)),
        f"{name}_inverse": 1 / (u2 + v2),
        f"{name}_height2": _dot(normal, normal) * inverse,
        f"{name}_lack": _lack(height2, _NEARLY_IN_LINE),
        f"straight_{name}": lack**2,
        f"{name}_slope": -4 * _NEARLY_IN_LINE * lack * inverse,
    }
    by_u, by_v = (
        tuple(slope * ((other2 - height2) * x - uv * y) for x, y in zip(one, other, strict=True))
        for one, other, other2 in ((_vector(u), _vector(v), v2), (_vector(v), _vector(u), u2))
    )
    return helpers, by_u, by_v


def _torsion() -> Geometry:
    """Each end moves along the normal of its plane. `degeneracy` rises to 1 as three atoms line up."""
    a, b, c, first, second = map(_vector, ("a", "b", "c", "first_", "second_"))
    axis, has_planes = symbol("axis"), symbol("has_planes")
    first2, second2, (a2, b2, c2) = _dot(first, first), _dot(second, second), map(symbol, ("a2", "b2", "c2"))
    bent = (first2 > COLLINEAR**2 * a2 * b2) & (second2 > COLLINEAR**2 * c2 * b2)
    by_a, by_c = (tuple(x * symbol(s) for x in n) for n, s in ((first, "scale_a"), (second, "scale_c")))
    of_first, first_by_a, first_by_b = _straightness("first", "a", "b")
    of_second, second_by_b, second_by_c = _straightness("second", "b", "c")
    helpers = {
        **_named("first_", _cross(a, b)),
        **_named("second_", _cross(b, c)),
        "a2": _dot(a, a),
        "b2": _dot(b, b) + TINY,
        "c2": _dot(c, c),
        **of_first,
        **of_second,
        "axis": sqrt(b2),
        "has_planes": where(bent, 1.0, 0.0),
        "scale_a": where(has_planes > 0, axis / first2, 0.0),
        "scale_c": where(has_planes > 0, axis / second2, 0.0),
        "a_along_axis": symbol("a_dot_b") / b2,
        "c_along_axis": symbol("b_dot_c") / b2,
        "bent_first": 1 - symbol("straight_first"),
        "bent_second": 1 - symbol("straight_second"),
    }
    by_b = (-symbol("a_along_axis") * x - symbol("c_along_axis") * y for x, y in zip(by_a, by_c, strict=True))
    phi = where(has_planes > 0, atan2(axis * _dot(a, second), _dot(first, second)), 0.0)
    one, other = symbol("bent_first"), symbol("bent_second")
    straightening = (
        *(other * x for x in first_by_a),
        *(other * x + one * y for x, y in zip(first_by_b, second_by_b, strict=True)),
        *(one * x for x in second_by_c),
    )
    return Geometry(
        4,
        {"phi": phi, "degeneracy": 1 - one * other},
        {"phi": (*by_a, *by_b, *by_c), "degeneracy": straightening},
        helpers,
    )


def _external() -> Geometry:
    unit = {axis: tuple(ONE if other == axis else ZERO for other in "xyz") for axis in "xyz"}
    return Geometry(1, _named("", _vector("a")), unit, {})


def rounded_off(geometry: Geometry, bend: float) -> Geometry:
    """The geometry for second derivatives: at a straight angle, a slight bend gives the limit of 0/0."""
    if "area" not in geometry.helpers:
        return geometry
    a, b, normal = _vector("a"), _vector("b"), _vector("normal_")
    area = sqrt(_dot(normal, normal) + bend**2 * _dot(a, a) * _dot(b, b) + TINY)
    return replace(geometry, helpers={**geometry.helpers, "area": area})


GEOMETRIES = {"bond": _bond(), "angle": _angle(), "torsion": _torsion(), "external": _external()}
