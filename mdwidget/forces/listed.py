"""Interactions among listed atoms: bonds, angles, torsions, and fields that act on single atoms."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np

from ..base import checks
from ..base.checks import Floats, Indices
from ..expr.autodiff import derivative
from ..model.replicate import Copies
from ..model.system import System
from .geometry import GEOMETRIES
from .interaction import Interaction
from .parts import ListedPart, Part

# The symbols that an external energy takes from its atom. x0, y0 and z0 are where the term first found it.
ATOM_PROPERTIES = ("q", "m", "x0", "y0", "z0")


class Listed(Interaction):
    """An energy for each row of `indices`. A parameter is one number, or one per row."""

    _OPTIONS: ClassVar[Mapping[str, Any]] = {"indices": None}
    _GEOMETRY: ClassVar[str]

    def _clean(self) -> None:
        settings, size = self._settings, GEOMETRIES[self._GEOMETRY].atoms
        if settings["indices"] is not None:
            settings["indices"] = checks.index_rows(f"indices of {self.name}", settings["indices"], size)
        elif size > 1:
            raise TypeError(
                f"{self._form.title} needs its atoms first: pass rows such as {[tuple(range(size))]}"
            )
        for key in self._numbers():
            what, parameter = f"{key} of {self.name}", self._form.parameters.get(key)
            values = checks.finite_array(what, settings[key])
            if parameter and parameter.positive and values.size:
                checks.number(what, values.min(), above=0)
            if parameter and parameter.unit == "rad" and np.any(np.abs(values) > 2.001 * np.pi):
                raise ValueError(f"{what} reaches {np.abs(values).max():g}: give radians, as np.radians does")
            settings[key] = values if values.ndim else float(values)
            if settings["indices"] is not None:
                checks.one_each(what, values, len(settings["indices"]), of="row")

    def _numbers(self) -> list[str]:
        return [*self._form.parameters, *(key for key in self._PROPERTIES if key in self._settings)]

    def _rows(self, system: System) -> Indices:
        rows: Indices = (
            np.arange(system.n_atoms, dtype=np.int32)[:, None] if self.indices is None else self.indices
        )
        checks.check_in_range(f"indices of {self.name}", rows, system.n_atoms)
        return rows

    def _values(self, system: System, rows: Indices) -> dict[str, float | Floats]:
        for key in self._numbers():
            checks.one_each(f"{key} of {self.name}", self._settings[key], len(rows))
        return {key: self._settings[key] for key in self._numbers()}

    def _parts(self, system: System, box: Floats | None) -> list[Part]:
        rows = self._rows(system)
        return [ListedPart(self._GEOMETRY, self._form.energy, rows, self._values(system, rows))]

    def _replicated(self, copies: Copies) -> Self:
        per_row = {key: self._settings[key] for key in self._numbers() if np.ndim(self._settings[key])}
        indices = None if self.indices is None else copies.rows(self.indices)
        return self.replace(indices=indices, **{key: np.tile(per_row[key], copies.count) for key in per_row})

    def _variables(self) -> list[str]:
        return self._numbers()

    def _slope(self, system: System, box: Floats | None, key: str) -> list[Part]:
        rows = self._rows(system)
        slope = derivative(self._form.energy, key)
        return [ListedPart(self._GEOMETRY, slope, rows, self._values(system, rows))]


class Bond(Listed):
    """An energy of the distance `r` between two atoms."""

    _GEOMETRY = "bond"


class Angle(Listed):
    """An energy of the angle `theta` at the middle one of three atoms, from 0 to pi."""

    _GEOMETRY = "angle"


class Torsion(Listed):
    """An energy of the dihedral angle `phi` of four atoms, from -pi to pi; cis is 0."""

    _GEOMETRY = "torsion"


class External(Listed):
    """An energy of an atom's `x`, `y` and `z`. Without `indices` it acts on every atom.

    It finds each atom in the box as that is drawn, and then follows it across the faces.
    """

    _GEOMETRY = "external"
    _PROPERTIES = ("x0", "y0", "z0")

    def _values(self, system: System, rows: Indices) -> dict[str, float | Floats]:
        arrays = system.charge, system.mass, *system.positions.T
        own = {key: array[rows[:, 0]] for key, array in zip(ATOM_PROPERTIES, arrays, strict=True)}
        return {**own, **super()._values(system, rows)}
