"""Collective variables: numbers that follow from many atoms' positions, each written as stages."""

from __future__ import annotations

import dataclasses
import itertools
import math
import weakref
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, TypeAlias

import numpy as np

from ..base import checks
from ..base.checks import Floats, Indices
from ..base.interrupts import HeldInterrupt
from ..expr.graph import Real, substitute, symbol
from ..expr.math import sqrt, where
from ..model.box import Cell, cell_of
from ..model.system import System
from ..model.topology import listed
from .geometry import GEOMETRIES, TINY
from .groups import POINT, made_whole, sums_over
from .stages import (
    AXES,
    CELL_MATRICES,
    Domain,
    Scalars,
    Stage,
    Sums,
    dot,
    names_of,
    nearest_image,
    nearest_of_all,
    value_of,
    vector,
)
from .superposition import best_overlap

Group: TypeAlias = tuple[int, ...]
MOST_PAIRS = 1_000_000  # of a coordination number
_SHOWN = 6  # atoms of a group, in a label
_STAGES: weakref.WeakKeyDictionary[System, dict[object, tuple[Stage, ...]]] = weakref.WeakKeyDictionary()
_KEPT = 64  # lists of stages, for each system
_WEIGHT = symbol("weight")


@dataclass(frozen=True, repr=False)
class CollectiveVariable(ABC):
    """A number that follows from the atoms' positions. Call it on a Simulation or a System for its value.

    Attributes:
        groups: its atoms, with a tuple for each place.
    """

    groups: tuple[Group, ...]

    KINDS: ClassVar[dict[str, type[CollectiveVariable]]] = {}
    kind: ClassVar[str]  # its name after `md.cv.`
    unit: ClassVar[str] = "nm"
    bounds: ClassVar[tuple[float, float]] = (0.0, math.inf)
    periodic: ClassVar[bool] = False  # whether its bounds are the same point
    has_centres: ClassVar[bool] = True  # whether its groups are made whole

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            cls.KINDS[cls.kind] = cls

    def __call__(self, source: Any) -> float:
        system = getattr(source, "system", source)
        if not isinstance(system, System):
            raise TypeError(f"{self!r} takes a Simulation or a System, but got a {type(source).__name__}")
        if (selected := self.selected(system)) is not self:
            return selected(source)
        atoms = self.atoms_in(system)
        if system is source:
            positions, cell = system.positions[atoms], cell_of(system.box, system.dimensions)
        else:
            with source.lock, HeldInterrupt():
                positions, cell = source.context.some_positions(atoms), source.context.cell
        return float(self.values(system, atoms, positions[None], [cell])[0])

    def __repr__(self) -> str:
        return f"md.cv.{self.label}"

    @property
    def label(self) -> str:
        """Its kind and its atoms, in short."""
        return f"{self.kind}({', '.join(map(_brief, self.groups))})"

    def selected(self, system: System) -> CollectiveVariable:
        """With indices in place of any selections. A simulation holds only such variables."""
        return self

    def check_start(self, system: System, box: Floats | None) -> None:  # noqa: B027
        """Raise if it cannot be taken up in a run that has this box by now."""

    @property
    def arguments(self) -> list[Any]:
        """What its function in `md.cv` takes to make it again."""
        others = (getattr(self, field.name) for field in dataclasses.fields(self)[1:])
        return [*(list(group) if len(group) > 1 else group[0] for group in self.groups), *others]

    def stages_in(self, system: System, name: str, tilted: bool = False) -> tuple[Stage, ...]:
        """The stages that leave its value in the global `name`. Raises if it does not fit the system."""
        known = _STAGES.setdefault(system, {})
        if (stages := known.get((self, name, tilted))) is None:
            checks.check_in_range(repr(self), np.concatenate(self.groups), system.n_atoms)
            if massless := [group[0] for group in self.groups if not system.mass[list(group)].any()]:
                raise ValueError(f"atom {massless[0]} of {self!r} is a virtual site: give one of its parents")
            if len(known) >= _KEPT:
                known.clear()
            stages = known[self, name, tilted] = tuple(self._stages(system, name, tilted))
        return stages

    def atoms_in(self, system: System) -> Indices:
        """All whose positions it reads, ascending."""
        rows = [each.indices[:, :2] for each in self.stages_in(system, "value") if isinstance(each, Sums)]
        atoms = np.unique(np.concatenate(rows))
        return atoms[atoms >= 0]

    def values(self, system: System, atoms: Indices, positions: Floats, cells: Sequence[Cell]) -> Floats:
        """For each frame of these ascending atoms' positions. There is a cell for each, or one for all."""

        def renumbered(stage: Sums) -> Sums:
            places = np.where(stage.indices < 0, -1, np.searchsorted(atoms, stage.indices))
            return dataclasses.replace(stage, indices=places)

        own = self.stages_in(system, "value", any(cell.tilted for cell in cells))
        stages = [renumbered(stage) if isinstance(stage, Sums) else stage for stage in own]
        matrices = {key: np.array([getattr(cell, key) for cell in cells]) for key in CELL_MATRICES}
        return value_of("value", stages, positions, matrices)

    @abstractmethod
    def _stages(self, system: System, name: str, tilted: bool) -> list[Stage]: ...


def _brief(group: Group | str) -> str:
    if isinstance(group, str):
        return repr(group)
    if len(group) > _SHOWN:
        return f"<{len(group)} atoms>"
    return str(list(group) if len(group) > 1 else group[0])


def _centre(name: str, group: Group, system: System, **more: Real) -> list[Stage]:
    """The centre of mass, and any more means that are weighted like it."""
    atoms = np.array(group, np.int32)
    terms = dict(zip(names_of(name), POINT, strict=True)) | {f"{name} {key}": x for key, x in more.items()}
    weights = {"weight": system.mass[atoms] / system.mass[atoms].sum()}
    return sums_over(name, atoms, weights, {key: _WEIGHT * x for key, x in terms.items()}, system)


def _root(square: Real) -> Real:
    """Flat where rounding leaves nothing, or less."""
    return where(square > TINY, sqrt(square), 0.0)


@dataclass(frozen=True, repr=False)
class InternalCoordinate(CollectiveVariable):
    """The length, angle or dihedral of a row of centres of mass, as a bonded term has it of atoms."""

    geometry: ClassVar[str]
    coordinate: ClassVar[str]

    def is_row(self, system: System, tilted: bool) -> bool:
        """Whether a bonded term's row gives it: of single atoms, which in a tilted box are bonded."""
        if max(map(len, self.groups)) > 1:
            return False
        return not tilted or bool(listed(np.hstack([self.groups[:-1], self.groups[1:]]), system.links).all())

    def _stages(self, system: System, name: str, tilted: bool) -> list[Stage]:
        shape, centres = (
            GEOMETRIES[self.geometry],
            [f"{name} centre {k + 1}" for k in range(len(self.groups))],
        )
        own = {key: symbol(f"{name} {key}") for key in shape.helpers} | {self.coordinate: symbol(name)}
        terms: dict[str, Real] = {}
        for arm, (tail, head) in zip("abc", itertools.pairwise(map(vector, centres)), strict=False):
            apart, joining = [to - start for start, to in zip(tail, head, strict=True)], f"{name} {arm}"
            if system.box is None:
                terms |= dict(zip(names_of(joining), apart, strict=True))
            elif tilted and not self.is_row(system, tilted):
                terms |= nearest_of_all(joining, apart, system.dimensions)
            else:
                terms |= nearest_image(joining, apart)
            own |= {arm + axis: part for axis, part in zip(AXES, vector(joining), strict=True)}
        named = {**shape.helpers, self.coordinate: shape.coordinates[self.coordinate]}
        terms |= {own[key].name: substitute(graph, own) for key, graph in named.items()}
        slopes = zip(shape.components, shape.gradients[self.coordinate], strict=True)
        sums = (_centre(centre, group, system) for centre, group in zip(centres, self.groups, strict=True))
        partials = {name: {own[key].name: substitute(slope, own) for key, slope in slopes}}
        return [*itertools.chain(*sums), Scalars(terms, partials)]


class Distance(InternalCoordinate):
    kind, geometry, coordinate = "distance", "bond", "r"


class BendAngle(InternalCoordinate):
    kind, geometry, coordinate, unit, bounds = "angle", "angle", "theta", "rad", (0.0, math.pi)


class Dihedral(InternalCoordinate):
    kind, geometry, coordinate, unit, bounds = "torsion", "torsion", "phi", "rad", (-math.pi, math.pi)
    periodic = True


class Gyration(CollectiveVariable):
    kind = "gyration"

    def _stages(self, system: System, name: str, tilted: bool) -> list[Stage]:
        centre = f"{name} centre"
        spread = symbol(f"{centre} square") - dot(vector(centre), vector(centre))
        sums = _centre(centre, self.groups[0], system, square=dot(POINT, POINT))
        return [*sums, Scalars({name: _root(spread)})]


class PickedRows(tuple[tuple[float, float, float], ...]):
    """Some atoms' rows of a larger reference. It is compared and stored as a plain tuple."""

    total: int  # the number of rows that it had
    names: tuple[str, ...] | None  # of the atoms that were picked, if it was a System


@dataclass(frozen=True, repr=False)
class Rmsd(CollectiveVariable):
    reference: tuple[tuple[float, float, float], ...]  # a row for each atom of the group

    kind = "rmsd"

    def selected(self, system: System) -> CollectiveVariable:
        rows, group = self.reference, self.groups[0]
        checks.check_in_range(repr(self), np.array(group), system.n_atoms)
        names = tuple(system.names[atom] for atom in group)
        if isinstance(rows, PickedRows) and rows.total != system.n_atoms and rows.names != names:
            raise ValueError(
                f"the reference of {self!r} has {rows.total} {'atoms' if rows.names else 'rows'}: give one "
                f"for each of its {len(group)} atoms, or for each of the system's {system.n_atoms}"
            )
        return self

    def _stages(self, system: System, name: str, tilted: bool) -> list[Stage]:
        atoms, centre, products = np.array(self.groups[0], np.int32), f"{name} centre", f"{name} product"
        reference = self._whole_reference(atoms, system)
        values = {"weight": np.full(len(atoms), 1 / len(atoms))}
        values |= {f"reference_{axis}": column for axis, column in zip(AXES, reference.T, strict=True)}
        terms = dict(zip(names_of(centre), POINT, strict=True)) | {f"{name} square": dot(POINT, POINT)}
        terms[f"{name} reference square"] = dot(*[[symbol(f"reference_{axis}") for axis in AXES]] * 2)
        for a, b in itertools.product(AXES, AXES):
            terms[f"{products} {a} {b}"] = symbol(a) * symbol(f"reference_{b}")
        sums = sums_over(name, atoms, values, {key: _WEIGHT * x for key, x in terms.items()}, system)
        fit, overlap = best_overlap(name, [vector(f"{products} {a}") for a in AXES], system.dimensions)
        squares = symbol(f"{name} square") + symbol(f"{name} reference square")
        return [*sums, *fit, Scalars({name: _root(squares - dot(*[vector(centre)] * 2) - 2 * overlap)})]

    def check_start(self, system: System, box: Floats | None) -> None:
        if box is not None and system.box is not None and not np.array_equal(box, system.box):
            self.stages_in(system, "value")
            given, whole = np.array(self.reference), self._whole_reference(np.array(self.groups[0]), system)
            if not np.allclose(whole, given - given.mean(axis=0), atol=1e-6):
                raise ValueError(
                    f"a face cuts the reference of {self!r}, and the box has changed, so it is unclear "
                    "which box joins it: give the System or the Simulation, in place of its positions"
                )

    def _whole_reference(self, atoms: Indices, system: System) -> Floats:
        """About its own centre, and joined again where the starting box cuts it."""
        whole = made_whole(np.array(self.reference), atoms, system, system.box)
        return np.asarray(whole - whole.mean(axis=0))


@dataclass(frozen=True, repr=False)
class Coordination(CollectiveVariable):
    r0: float

    kind, unit, has_centres = "coordination", "", False

    def _stages(self, system: System, name: str, tilted: bool) -> list[Stage]:
        pairs = np.stack(np.meshgrid(*self.groups, indexing="ij"), axis=-1).reshape(-1, 2)
        pairs = np.unique(np.sort(pairs[pairs[:, 0] != pairs[:, 1]], axis=1), axis=0).astype(np.int32)
        switch = _WEIGHT / (1 + (dot(POINT, POINT) / symbol("r0") ** 2) ** 3)
        values = {"weight": np.ones(len(pairs)), "r0": np.full(len(pairs), self.r0)}
        return [Sums(Domain.PAIRS, pairs, values, {name: switch})]
