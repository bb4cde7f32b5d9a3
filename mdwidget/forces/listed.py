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
from .parts import ListedPart, Parts

# The symbols that an external energy takes from its atom. x0, y0 and z0 are where the term first found it.
ATOM_PROPERTIES = ("q", "m", "x0", "y0", "z0")


class Listed(Interaction):
    """An energy for each row of `indices`. A parameter is one number, or one per row."""

    OPTIONS: ClassVar[Mapping[str, Any]] = {"indices": None}
    GEOMETRY: ClassVar[str]

    def _clean(self) -> None:
        settings, size = self.settings, GEOMETRIES[self.GEOMETRY].atoms
        if settings["indices"] is not None:
            settings["indices"] = checks.index_rows(f"indices of {self.name}", settings["indices"], size)
        elif size > 1:
            raise TypeError(
                f"{self.traced.title} needs its atoms first: pass rows such as {[tuple(range(size))]}"
            )
        for key in self._numbers():
            what, parameter = f"{key} of {self.name}", self.traced.parameters.get(key)
            values = checks.finite_array(what, settings[key])
            if parameter and parameter.positive and values.size:
                checks.number(what, values.min(), above=0)
            if parameter and parameter.unit == "rad" and np.any(np.abs(values) > 2.001 * np.pi):
                raise ValueError(f"{what} reaches {np.abs(values).max():g}: give radians, as np.radians does")
            settings[key] = values if values.ndim else float(values)
            if settings["indices"] is not None:
                checks.one_each(what, values, len(settings["indices"]), of="row")

    def _numbers(self) -> list[str]:
        return [*self.traced.parameters, *(key for key in self.PROPERTIES if key in self.settings)]

    def rows_in(self, system: System) -> Indices:
        rows: Indices = (
            np.arange(system.n_atoms, dtype=np.int32)[:, None] if self.indices is None else self.indices
        )
        checks.check_in_range(f"indices of {self.name}", rows, system.n_atoms)
        return rows

    def values_in(self, system: System, rows: Indices) -> dict[str, float | Floats]:
        for key in self._numbers():
            checks.one_each(f"{key} of {self.name}", self.settings[key], len(rows))
        return {key: self.settings[key] for key in self._numbers()}

    def parts_in(self, system: System, box: Floats | None) -> Parts:
        rows = self.rows_in(system)
        return Parts(
            listed=(ListedPart(self.GEOMETRY, self.traced.energy, rows, self.values_in(system, rows)),)
        )

    def replicated(self, copies: Copies) -> Self:
        per_row = {key: self.settings[key] for key in self._numbers() if np.ndim(self.settings[key])}
        indices = None if self.indices is None else copies.rows(self.indices)
        return self.replace(indices=indices, **{key: np.tile(per_row[key], copies.count) for key in per_row})

    def variable_names(self) -> list[str]:
        return self._numbers()

    def slope_parts(self, system: System, box: Floats | None, key: str) -> Parts:
        rows = self.rows_in(system)
        slope = derivative(self.traced.energy, key)
        return Parts(listed=(ListedPart(self.GEOMETRY, slope, rows, self.values_in(system, rows)),))


class Bond(Listed):
    """An energy of the distance `r` between two atoms."""

    GEOMETRY = "bond"


class Angle(Listed):
    """An energy of the angle `theta` at the middle one of three atoms, from 0 to pi."""

    GEOMETRY = "angle"


class Torsion(Listed):
    """An energy of the dihedral angle `phi` of four atoms, from -pi to pi; cis is 0."""

    GEOMETRY = "torsion"


class External(Listed):
    """An energy of an atom's `x`, `y` and `z`. Without `indices` it acts on every atom.

    It finds each atom in the box as that is drawn, and then follows it across the faces.
    """

    GEOMETRY = "external"
    PROPERTIES = ("x0", "y0", "z0")

    def values_in(self, system: System, rows: Indices) -> dict[str, float | Floats]:
        arrays = system.charge, system.mass, *system.positions.T
        own = {key: array[rows[:, 0]] for key, array in zip(ATOM_PROPERTIES, arrays, strict=True)}
        return {**own, **super().values_in(system, rows)}


def check_copies_are_covered(system: System, rows: Mapping[str, Indices]) -> None:
    """Refuse bonded terms of one geometry that were made for the system before it was replicated."""
    size, every = system.atoms_per_copy, np.concatenate(list(rows.values()))
    if size == system.n_atoms or not every.size or every.max() >= size:
        return
    code = np.array([system.n_atoms, 1], np.int64)
    chemical = np.isin(
        np.sort(every[:, :2], axis=1) @ code, np.vstack([system.bonds, system.exclusions]) @ code
    )
    if chemical.any() or 2 * len(np.unique(every)) > size:  # or else it is a restraint on a few atoms
        raise ValueError(
            f"{', '.join(rows)} would cover only the first of this System's {system.n_atoms // size} copies, "
            f"and leave the atoms from {size} on without it: make the Simulation of one copy, and call "
            "sim.replicate, which copies the terms too"
        )
