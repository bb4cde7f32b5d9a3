"""Interactions among listed atoms: bonds, angles, torsions, and fields that act on single atoms."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np

from ..base import checks
from ..base.checks import Floats, Indices
from ..expr.autodiff import derivative
from ..expr.graph import Real
from ..model import selection
from ..model.replicate import Copies
from ..model.system import System
from ..model.topology import listed
from .compound import geometry_of
from .geometry import GEOMETRIES
from .interaction import Interaction
from .parts import TIME, ListedPart, Parts

# The symbols that an external energy takes from its atom. x0, y0, z0 are its place when the term was added.
ATOM_PROPERTIES = ("q", "m", "x0", "y0", "z0")


class Listed(Interaction):
    """An energy for each row of `indices`. A parameter is one number, or one per row."""

    OPTIONS: ClassVar[Mapping[str, Any]] = {"indices": None}
    REQUIRED: ClassVar[tuple[str, ...]] = ("indices",)
    BY_ROW = True
    GEOMETRY: ClassVar[str]

    def _clean(self) -> None:
        settings, size = self.settings, geometry_of(self.GEOMETRY, self.traced.energy).atoms
        if isinstance(settings["indices"], str) and size > 1:
            raise TypeError(
                f"{self.traced.title} takes rows of {size} atoms, in which a selection may stand for each, "
                f"as in {[tuple(f'resid {k + 1} and name CA' for k in range(size))]}"
            )
        if self._selects:
            settings["indices"] = copy.deepcopy(settings["indices"])
        elif settings["indices"] is not None:
            settings["indices"] = self._clean_rows(settings["indices"])
        elif "indices" in self.REQUIRED:
            raise TypeError(
                f"{self.traced.title} needs its atoms first: pass rows such as {[tuple(range(size))]}"
            )
        for key in self.variable_names():
            what, parameter = f"{key} of {self.name}", self.traced.parameters.get(key)
            values = checks.finite_array(what, settings[key])
            if parameter and parameter.positive and values.size:
                checks.number(what, values.min(), above=0)
            if parameter and parameter.unit == "rad" and np.any(np.abs(values) > 2.001 * np.pi):
                raise ValueError(f"{what} reaches {np.abs(values).max():g}: give radians, as np.radians does")
            settings[key] = values if values.ndim else float(values)
            if settings["indices"] is not None and not self._selects:
                checks.one_each(what, values, len(settings["indices"]), of="row")

    @property
    def _selects(self) -> bool:
        return isinstance(self.settings["indices"], str) or selection.has_text(self.settings["indices"])

    def selected(self, system: System) -> Self:
        if not self._selects:
            return self
        find = selection.required if isinstance(self.indices, str) else selection.in_rows
        return self.replace(indices=find(f"indices of {self.name}", system, self.indices))

    def _clean_rows(self, indices: Any) -> Indices:
        return checks.index_rows(f"indices of {self.name}", indices, GEOMETRIES[self.GEOMETRY].atoms)

    def variable_names(self) -> list[str]:
        return [*self.traced.parameters, *(key for key in self.PROPERTIES if key in self.settings)]

    def rows_in(self, system: System) -> Indices:
        rows = np.arange(system.n_atoms, dtype=np.int32)[:, None] if self.indices is None else self.indices
        checks.check_in_range(f"indices of {self.name}", rows, system.n_atoms)
        return rows

    def values_in(self, system: System, rows: Indices) -> dict[str, float | Floats]:
        for key in self.variable_names():
            checks.one_each(f"{key} of {self.name}", self.settings[key], len(rows))
        return {key: self.settings[key] for key in self.variable_names()}

    def parts_in(self, system: System, box: Floats | None) -> Parts:
        return self._parts_of(self.traced.energy, system, box)

    def slope_parts(
        self, system: System, box: Floats | None, key: str, species: tuple[str, str] | None = None
    ) -> Parts:
        return self._parts_of(derivative(self.traced.energy, key), system, box)

    def _parts_of(self, energy: Real, system: System, box: Floats | None) -> Parts:
        rows = self.rows_in(system)
        values, driven = self.values_in(system, rows), self.GEOMETRY == "external" and TIME in energy.symbols
        return Parts(listed=(ListedPart(self.GEOMETRY, energy, rows, values, driven=driven),))

    def replicated(self, copies: Copies) -> Self:
        per_row = {key: self.settings[key] for key in self.variable_names() if np.ndim(self.settings[key])}
        indices = None if self.indices is None else copies.rows(self.indices)
        return self.replace(indices=indices, **{key: np.tile(per_row[key], copies.count) for key in per_row})


class Bond(Listed):
    """An energy of the distance `r` in nm, for each row of two atoms in `indices`."""

    GEOMETRY = "bond"


class Angle(Listed):
    """An energy of the angle `theta` at the middle atom, from 0 to pi, for each row of three in `indices`."""

    GEOMETRY = "angle"


class Torsion(Listed):
    """An energy of the dihedral angle `phi`, from -pi to pi with cis at 0, for each row of four atoms."""

    GEOMETRY = "torsion"


class External(Listed):
    """An energy of an atom's `x`, `y` and `z` in nm, for the atoms in `indices` or else for all.

    `indices` may be a selection, such as "name CA".

    It may also take the atom's charge `q`, its mass `m`, its starting position `x0`, `y0`, `z0`, and the
    time `t` in ps. In a periodic box it acts on the image that is drawn, and then follows that across
    the faces.
    """

    GEOMETRY = "external"
    REQUIRED = ()
    PROPERTIES = ("x0", "y0", "z0")

    def values_in(self, system: System, rows: Indices) -> dict[str, float | Floats]:
        arrays = system.charge, system.mass, *system.positions.T
        own = {key: array[rows[:, 0]] for key, array in zip(ATOM_PROPERTIES, arrays, strict=True)}
        return {TIME: 0.0, **own, **super().values_in(system, rows)}


def check_copies_are_covered(system: System, terms: Sequence[Interaction]) -> None:
    """Refuse bonded terms that were made for the system before it was replicated."""
    size = system.atoms_per_copy
    for kind in (Bond, Angle, Torsion) if size != system.n_atoms else ():
        named = {term.name: term.indices for term in terms if isinstance(term, kind)}
        rows = np.concatenate([*named.values()] or [[]])
        if not rows.size or rows.max() >= size:
            continue
        chemical = listed(rows[:, :2], np.vstack([system.bonds, system.exclusions])).any()
        if not chemical and 2 * len(np.unique(rows)) <= size:  # a restraint on a few atoms
            continue
        raise ValueError(
            f"{', '.join(named)} would cover only the first of this System's {system.n_atoms // size} "
            f"copies, and leave the atoms from {size} on without it: make the Simulation of one copy, and "
            "call sim.replicate, which copies the terms too"
        )
