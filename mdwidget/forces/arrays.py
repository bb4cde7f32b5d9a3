"""The stages of a many-body energy, which read and write named arrays with a number for each atom."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

from ..expr.graph import Real, symbol


@dataclass(frozen=True, eq=False)
class NeighbourSums:
    """For each array of `terms` and each atom i, a sum over its neighbours j within the cutoff.

    A term is of `r`, and of what `of_pair` gives. It need not be symmetric.
    """

    terms: Mapping[str, Real]
    with_skipped: bool = False  # whether excluded and special pairs count too


@dataclass(frozen=True, eq=False)
class AtomValues:
    """Arrays, each from the atom's own entries of those before it."""

    terms: Mapping[str, Real]


ArrayStage: TypeAlias = NeighbourSums | AtomValues


def of_pair(array: str) -> tuple[Real, Real]:
    """The array's entries for the atoms i and j."""
    return symbol(f"{array} i"), symbol(f"{array} j")
