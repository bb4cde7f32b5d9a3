"""Custom energies of listed atoms: bonds, angles, torsions, single atoms and compound rows."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from ...base import checks
from ...base.checks import Floats, Indices
from ...expr.evaluate import evaluate
from ...expr.graph import ZERO, Real, call, substitute, symbol
from ...expr.math import atan2, sqrt
from ...model.box import cell_of
from ...model.system import System
from ...model.topology import listed
from ..compound import COMPOUND, KINDS, coordinate, geometry_of
from ..geometry import GEOMETRIES, TINY
from ..listed import Angle, Bond, Listed, Torsion
from ..parts import ListedPart, Parts
from ..stages import cell_row, dot, names_of, vector
from .base import Custom, taking

MOST_PARTICLES = 16  # in a compound row
_ORIGIN = "first x", "first y", "first z"  # the position of a compound row's first atom


class CustomListed(Custom, Listed):
    """
    Args:
        expression: the energy in kJ/mol, as OpenMM would take it.
        indices: the rows of atoms.
        tables: functions for it to call, each as (name, values, limits, periodic). With no limits the
            arguments are indices, and with a (low, high) for each argument it is a cubic spline.
        label: the text of its checkbox.
        name: of the term.
        **parameters: for every other name in the text, one number or one for each row.
    """

    OPTIONS: ClassVar[Mapping[str, Any]] = {**Custom.OPTIONS, "indices": None}
    NAME: ClassVar[str]
    COORDINATES: ClassVar[Mapping[str, str]]  # the text's names, and the geometry's

    def __init__(
        self, expression: str, indices: ArrayLike, *, tables: Iterable[Any] = (), label: str | None = None,
        name: str | None = None, **parameters: Any,
    ) -> None:  # fmt: skip
        self._prepare(tables, parameters)
        energy = self._energy_of(expression, indices)
        self._finish(energy, expression, name or self.NAME, label, expression=expression, indices=indices)

    def _energy_of(self, text: str, indices: ArrayLike) -> Real:
        self._show(text, (), list(self.COORDINATES))
        return self._read(text, {name: symbol(own) for name, own in self.COORDINATES.items()})

    def values_in(self, system: System, rows: Indices) -> dict[str, Any]:
        return super().values_in(system, rows) | self._tables


class CustomBond(CustomListed, Bond):
    """An energy of the distance `r`, for each row of two atoms."""

    NAME, LABEL, COORDINATES = "custom_bond", "Custom bonds", {"r": "r"}

    def _parts_of(self, energy: Real, system: System, box: Floats | None) -> Parts:
        """Rows that are no bonds, such as 1-4 pairs, must not pass for what holds a molecule together."""
        (part,) = super()._parts_of(energy, system, box).listed
        holds = not len(system.bonds) or listed(part.indices, system.bonds).any()
        return Parts(listed=(part if holds else replace(part, role="pairs"),))


class CustomAngle(CustomListed, Angle):
    """An energy of the angle `theta`, for each row of three atoms."""

    NAME, LABEL, COORDINATES = "custom_angle", "Custom angles", {"theta": "theta"}


class CustomTorsion(CustomListed, Torsion):
    """An energy of the dihedral angle `theta`, for each row of four atoms."""

    NAME, LABEL, COORDINATES = "custom_torsion", "Custom torsions", {"theta": "phi"}


def _apart(points: Sequence[Real]) -> list[list[Real]]:
    """The minimum-image vectors from each point to the next, as in `Cell.nearest_image`."""
    vectors = []
    for start in range(0, len(points) - 3, 3):
        d = [points[start + 3 + k] - points[start + k] for k in range(3)]
        for row in (2, 1, 0):
            boxes = call("floor", dot(d, vector(cell_row("planes", row))) + 0.5)
            d = [x - boxes * side for x, side in zip(d, vector(cell_row("vectors", row)), strict=True)]
        vectors.append(d)
    return vectors


def _cross(u: Sequence[Real], v: Sequence[Real]) -> list[Real]:
    return [u[k - 2] * v[k - 1] - u[k - 1] * v[k - 2] for k in range(3)]


def _length(u: Sequence[Real]) -> Real:
    return sqrt(dot(u, u) + TINY)


def _of_points(count: int, shape: Callable[..., Real]) -> Callable[..., Real]:
    return taking(3 * count, lambda *points: shape(*_apart(points)))


_OF_POINTS = {
    "pointdistance": _of_points(2, _length),
    "pointangle": _of_points(3, lambda a, b: atan2(_length(_cross(a, b)), -dot(a, b))),
    "pointdihedral": _of_points(
        4, lambda a, b, c: atan2(_length(b) * dot(a, _cross(b, c)), dot(_cross(a, b), _cross(b, c)))
    ),
}


def _with_cell(part: ListedPart, box: Floats | None) -> ListedPart:
    cell = cell_of(box)
    rows = (
        (cell_row(key, row), getattr(cell, key)[row]) for key in ("planes", "vectors") for row in range(3)
    )
    numbers = {key: x for name, own in rows for key, x in zip(names_of(name), own.tolist(), strict=True)}
    return replace(part, values={**part.values, **numbers})


class CustomExternal(CustomListed):
    """An energy of an atom's unwrapped `x`, `y` and `z`. It may call `periodicdistance`."""

    NAME, LABEL, GEOMETRY = "custom_external", "Custom field", "external"

    def _energy_of(self, text: str, indices: ArrayLike) -> Real:
        functions = {"periodicdistance": _OF_POINTS["pointdistance"]}
        self._show(text, (), "xyz", functions)
        return self._read(
            text, {axis: symbol(axis) for axis in GEOMETRIES["external"].coordinates}, functions
        )

    def _parts_of(self, energy: Real, system: System, box: Floats | None) -> Parts:
        (part,) = super()._parts_of(energy, system, box).listed
        return Parts(listed=(_with_cell(part, box),))

    def replicated(self, copies: Any) -> NoReturn:
        raise ValueError(
            f"{self.name} is an energy of fixed places, which would not follow the copies: call "
            f"sim.remove({self.name!r}) first, and add md.Tether or a term of your own afterwards"
        )


class Compound(Listed):
    """An energy of several coordinates of each row, whose atoms may repeat."""

    GEOMETRY = COMPOUND

    def _clean_rows(self, indices: Any) -> Indices:
        rows = checks.finite_array(what := f"indices of {self.name}", indices)
        least = geometry_of(COMPOUND, self.traced.energy).atoms
        if rows.ndim != 2 or not least <= rows.shape[1] <= MOST_PARTICLES:
            raise ValueError(f"{what} has shape {rows.shape}: give rows of {least} to {MOST_PARTICLES} atoms")
        return checks.index_rows(what, rows.ravel(), 1).reshape(rows.shape)

    def _parts_of(self, energy: Real, system: System, box: Floats | None) -> Parts:
        (part,) = super()._parts_of(energy, system, box).listed
        return Parts(compound=(_with_cell(part, box if self.settings.get("periodic") else None),))


class CustomCompoundBond(CustomListed, Compound):
    """An energy of `distance(p1, p2)`, `angle(p1, p2, p3)` and `dihedral(p1, p2, p3, p4)` in each row.

    It may also take differences of their coordinates `x1`, `y1`, `z1`, `x2` and so on, and call
    `pointdistance`, `pointangle` and `pointdihedral` of those, which with `periodic` take nearest images.
    """

    OPTIONS: ClassVar[Mapping[str, Any]] = {**CustomListed.OPTIONS, "periodic": False}
    NAME, LABEL = "custom_compound_bond", "Compound bonds"

    def __init__(
        self, expression: str, indices: ArrayLike, *, periodic: bool = False, **settings: Any
    ) -> None:
        super().__init__(expression, indices, **settings)
        self.settings["periodic"] = checks.flag("periodic", periodic)

    def _energy_of(self, text: str, indices: ArrayLike) -> Real:
        rows = np.asarray(indices, object)
        places = {f"p{k + 1}": k for k in range(min(rows.shape[-1], MOST_PARTICLES) if rows.ndim == 2 else 0)}
        names = {name: symbol(f"particle {name}") for name in places}
        for k in places.values():
            for axis, first in zip("xyz", _ORIGIN, strict=True):
                names[f"{axis}{k + 1}"] = symbol(first) + (coordinate(axis, (0, k)) if k else ZERO)

        def of_particles(kind: str) -> Callable[..., Real]:
            def function(*given: Real) -> Real:
                own = [places.get(each.name.removeprefix("particle "), -1) for each in given]
                if min(own) < 0 or len(set(own)) < len(own):
                    raise ValueError(f"{kind} takes different particles: write p1, p2 and so on")
                return coordinate(kind, min(own, own[::-1]))

            return taking(GEOMETRIES[KINDS[kind][0]].atoms, function)

        functions = _OF_POINTS | {kind: of_particles(kind) for kind in KINDS}
        self._show(text, names, list(places), functions)
        return _without_origin(self._read(text, names, functions), self._given, self._tables)


def _without_origin(energy: Real, parameters: Mapping[str, Any], tables: Mapping[str, Any]) -> Real:
    """Refuse one that changes as a whole row moves, or that takes a particle for a number."""
    if any(name.startswith("particle ") for name in energy.symbols):
        raise ValueError("p1, p2 and so on are no numbers: give them to distance, angle or dihedral")
    if energy.symbols.isdisjoint(_ORIGIN):
        return energy
    rng = np.random.default_rng(0)
    trial: dict[str, Any] = {name: rng.uniform(0.1, 0.5, (16, 1)) for name in sorted(energy.symbols)}
    trial |= {key: np.ravel(x)[:256] for key, x in parameters.items() if key in trial} | dict(tables)
    trial |= {name: 0.0 for name in trial if name.startswith("cell ")}
    at_origin = substitute(energy, dict.fromkeys(_ORIGIN, 0.0))
    if not np.allclose(
        evaluate(energy, trial), evaluate(at_origin, trial), rtol=1e-9, atol=1e-9, equal_nan=True
    ):
        raise ValueError(
            "the energy changes when all of a row's particles move together: write it in differences such "
            "as x2 - x1, and put what depends on a place in a CustomExternalForce"
        )
    return at_origin
