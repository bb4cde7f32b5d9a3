"""The parts of an interaction in a given system: pair sums, listed rows, meshes and constants.

They are all that the compiler sees of it.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from ..base.checks import Floats, Indices
from ..expr.graph import Real

# The symbols that a pair energy takes from its two atoms.
PAIR_PROPERTIES = ("sigma", "epsilon", "qi", "qj", "mi", "mj")


@dataclass(frozen=True, eq=False)
class PairPart:
    """An energy of `r`, summed over the pairs that are neither excluded nor special.

    A value is one number, or a square table with a row and a column per species. Symbols without
    a value are PAIR_PROPERTIES. With a "cutoff" among the values, the energy counts only below it,
    and `jump` is what is left of it there.
    """

    energy: Real
    values: Mapping[str, float | Floats]
    jump: Real


@dataclass(frozen=True, eq=False)
class ListedPart:
    """An energy summed over given rows of atoms. A value is one number, or one per row."""

    geometry: str
    energy: Real
    indices: Indices
    values: Mapping[str, float | Floats]
    role: str = ""  # tells a term's parts apart in the generated source
    fades: bool = False  # see fading.py


@dataclass(frozen=True, eq=False)
class ConstantPart:
    """An energy that exerts no force: `energy + energy_volume / V`."""

    energy: float = 0.0
    energy_volume: float = 0.0
    virial_volume: float = 0.0  # the virial, times V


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
    mesh: tuple[MeshPart, ...] = ()
    constant: tuple[ConstantPart, ...] = ()

    def __add__(self, other: Parts) -> Parts:
        return Parts(**{kind: parts + getattr(other, kind) for kind, parts in vars(self).items()})

    @classmethod
    def join(cls, terms: Iterable[Parts]) -> Parts:
        return sum(terms, cls())

    def bonded(self, *geometries: str) -> list[ListedPart]:
        """The listed parts of these geometries that have rows, less those that correct a pair term."""
        return [
            part
            for part in self.listed
            if part.geometry in geometries and not part.role and len(part.indices)
        ]
