"""The parts of an interaction in a given system: pair sums, listed rows, stages, meshes and more.

They are all that the compiler sees of it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ..base.checks import Floats, Indices
from ..expr.autodiff import tangent
from ..expr.graph import ONE, ZERO, Real, is_zero, symbol
from ..model.box import Cell
from .arrays import ArrayStage, of_pair
from .stages import Stage

# The symbols that a pair energy takes from its two atoms.
PAIR_PROPERTIES = ("sigma", "epsilon", "qi", "qj", "mi", "mj")
TIME, TABLE_START = "t", "table start"


@dataclass(frozen=True, eq=False)
class PerAtom:
    """A value of a pair energy with a number for each atom, which `arrays.of_pair` gives the symbols of."""

    numbers: Floats


Values: TypeAlias = Mapping[str, Any]  # numbers, arrays, a `spline.Table` and, for pairs, a PerAtom


@dataclass(frozen=True, eq=False)
class PairPart:
    """An energy of `r`, summed over the pairs that are neither excluded nor special.

    A value is one number, or a square table with a row and a column per species. Symbols without
    a value are PAIR_PROPERTIES. With a "cutoff" among the values, the energy counts only below it,
    and `jump` is what is left of it there.
    """

    energy: Real
    values: Values
    jump: Real


@dataclass(frozen=True, eq=False)
class ListedPart:
    """An energy summed over given rows of atoms. A value is one number, or one per row."""

    geometry: str
    energy: Real
    indices: Indices
    values: Values
    role: str = ""  # tells a term's parts apart in the generated source
    fades: bool = False  # see fading.py
    driven: bool = False  # whether TIME in its energy is the time, of which `values` has one for the host

    def at_time(self, time: float) -> ListedPart:
        return replace(self, values={**self.values, TIME: time}) if self.driven else self


@dataclass(frozen=True, eq=False)
class StagedPart:
    """An energy of the globals that its stages leave, and of `values`. `table` is at TABLE_START."""

    stages: tuple[Stage, ...]
    energy: Real
    values: Mapping[str, float]
    table: Floats = field(default_factory=lambda: np.zeros(0))
    reports: tuple[str, ...] = ()  # the globals that a measurement gives
    driven: bool = False


@dataclass(frozen=True, eq=False)
class ManyBodyPart:
    """An energy of each atom, of its entries in the `given` arrays and in those that the stages leave.

    With a "cutoff" among the values, the stages count the neighbours within it.
    """

    stages: tuple[ArrayStage, ...]
    energy: Real
    given: Mapping[str, Floats]
    values: Values

    def slope(self, key: str) -> ManyBodyPart:
        """Its derivative by one of the values. Each array that depends on that gets one for its rate."""
        seeds, stages = {key: ONE}, []
        for stage in self.stages:
            terms = dict(stage.terms)
            for name, graph in stage.terms.items():
                if not is_zero(rate := tangent(graph, seeds)):
                    terms[own := f"rate of {name}"] = rate
                    seeds |= {
                        x.name: y
                        for x, y in zip(
                            (symbol(name), *of_pair(name)), (symbol(own), *of_pair(own)), strict=True
                        )
                    }
            stages.append(replace(stage, terms=terms))
        return replace(self, stages=tuple(stages), energy=tangent(self.energy, seeds))


@dataclass(frozen=True, eq=False)
class TripletPart:
    """Energies of each atom i's arms: the vectors to its neighbours within the "cutoff" of the values.

    `energy` is of rij, rik and cos_theta, for each two arms. So are the `sums`, which each arm j takes over
    the others k. `bond` is each arm's energy, of rij and those. All may read "species i", "species j" and,
    where there is a k, "species k". They are zero wherever they do not count, even if arms reach that far.
    """

    energy: Real
    values: Values
    sums: Mapping[str, Real] = field(default_factory=dict)
    bond: Real = field(default_factory=lambda: ZERO)

    def slope(self, key: str) -> TripletPart:
        """As `ManyBodyPart.slope`."""
        rates = {name: rate for name, x in self.sums.items() if not is_zero(rate := tangent(x, {key: ONE}))}
        seeds = {key: ONE} | {name: symbol(f"rate of {name}") for name in rates}
        sums = {**self.sums, **{seeds[name].name: rate for name, rate in rates.items()}}
        return replace(self, energy=tangent(self.energy, seeds), sums=sums, bond=tangent(self.bond, seeds))


class HostResult(NamedTuple):
    energy: float
    forces: Floats
    virial: Floats  # (3, 3); NaN if it was not asked for, or cannot be had


@dataclass(frozen=True, eq=False)
class HostPart:
    """An energy that the host evaluates, given unwrapped positions, the cell, and whether with the virial."""

    evaluate: Callable[[Floats, Cell, bool], HostResult]
    has_virial: bool


@dataclass(frozen=True, eq=False)
class ConstantPart:
    """An energy that exerts no force: `energy + energy_volume / V`."""

    energy: float = 0.0
    energy_volume: float = 0.0
    virial_volume: float = 0.0  # the virial, times V
    formula: Real | None = None  # of `energy`, where it follows from a few of the term's numbers
    values: Values = field(default_factory=dict)  # those


@dataclass(frozen=True, eq=False)
class MeshPart:
    """The reciprocal part of an Ewald sum, on a mesh with that many points along each axis."""

    alpha: float
    shape: tuple[int, int, int]
    charges: Floats


@dataclass(frozen=True, eq=False)
class Parts:
    """The parts of one or more terms, by kind."""

    pair: tuple[PairPart, ...] = ()
    listed: tuple[ListedPart, ...] = ()
    compound: tuple[ListedPart, ...] = ()  # as in compound.py
    mesh: tuple[MeshPart, ...] = ()
    constant: tuple[ConstantPart, ...] = ()
    staged: tuple[StagedPart, ...] = ()
    many_body: tuple[ManyBodyPart, ...] = ()
    triplet: tuple[TripletPart, ...] = ()
    host: tuple[HostPart, ...] = ()

    def __add__(self, other: Parts) -> Parts:
        return Parts(**{kind: parts + getattr(other, kind) for kind, parts in vars(self).items()})

    @classmethod
    def join(cls, terms: Iterable[Parts]) -> Parts:
        return sum(terms, cls())

    @property
    def values_over_neighbours(self) -> list[Values]:
        return [part.values for kind in (self.pair, self.many_body, self.triplet) for part in kind]

    @property
    def cutoffs(self) -> list[float | None]:
        """The longest of each part that takes neighbours; None for one that takes all."""
        values = self.values_over_neighbours
        return [float(np.max(each["cutoff"])) if "cutoff" in each else None for each in values]

    @property
    def collective(self) -> Parts:
        """Those that are neither pair sums, plain rows, meshes nor constants."""
        return replace(self, pair=(), listed=(), mesh=(), constant=())

    def __bool__(self) -> bool:
        return any(vars(self).values())

    def at_time(self, time: float) -> Parts:
        """For the host, which takes the time of a listed part from its values."""
        return replace(self, listed=tuple(part.at_time(time) for part in self.listed))

    def bonded(self, *geometries: str) -> list[ListedPart]:
        """The listed parts of these geometries that have rows, less biases and pair terms' corrections."""
        return [
            part
            for part in self.listed
            if part.geometry in geometries and not part.role and len(part.indices)
        ]
