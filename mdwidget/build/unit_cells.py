"""The rectangular cells of the lattices, and other cells of the same crystals."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import gcd, prod, sqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..base import checks
from ..base.checks import Floats

Integers = NDArray[np.int64]
ROUNDING = 1e-9  # of a cell's side
_LARGEST_INDEX = 100

_CUBE, _PRISM = (1.0, 1.0, 1.0), (1, sqrt(3), sqrt(8 / 3))
_FCC = [(0, 0, 0), (0, 1 / 2, 1 / 2), (1 / 2, 0, 1 / 2), (1 / 2, 1 / 2, 0)]
_HCP = [(0, 0, 0), (1 / 2, 1 / 2, 0), (1 / 2, 1 / 6, 1 / 2), (0, 2 / 3, 1 / 2)]
_DIAMOND = [tuple(np.add(site, shift)) for site in _FCC for shift in (0, 1 / 4)]
# Each cell: its sides in lattice constants, its sites as fractions of them, and their sublattices.
_CELLS: dict[str, tuple[Sequence[float], Sequence[Sequence[float]], Sequence[int]]] = {
    "sc": (_CUBE, [(0, 0, 0)], [0]),
    "bcc": (_CUBE, [(0, 0, 0), (1 / 2, 1 / 2, 1 / 2)], [0, 1]),
    "fcc": (_CUBE, _FCC, [0, 1, 2, 3]),
    "hcp": (_PRISM, _HCP, [0, 0, 1, 1]),
    "diamond": (_CUBE, _DIAMOND, [0, 1] * 4),
    "zincblende": (_CUBE, _DIAMOND, [0, 1] * 4),
    "wurtzite": (_PRISM, [site for site in _HCP for _ in range(2)], [0, 1] * 4),
    "rock-salt": (_CUBE, [((x + shift) % 1, y, z) for x, y, z in _FCC for shift in (0, 1 / 2)], [0, 1] * 4),
    "square": ((1, 1), [(0, 0)], [0]),
    "hexagonal": ((1, sqrt(3)), [(0, 0), (1 / 2, 1 / 2)], [0, 0]),
}
_HEXAGONAL = ("hcp", "wurtzite", "hexagonal")
_COMPOUNDS = {"zincblende": ("Si", "C"), "wurtzite": ("Ga", "N")}  # with an example of each
_SALT = {"elements": ("Na", "Cl"), "charge": (1.0, -1.0)}
_BY_SUBLATTICE = ("elements", "charge", "mass", "sigma", "epsilon", "names", "magnetic_moments")


@dataclass(frozen=True, eq=False)
class UnitCell:
    """Directions and planes are whole numbers along its sides."""

    kind: str
    sides: Floats  # nm
    sites: Floats  # as fractions of them
    sublattices: Integers
    atoms: Mapping[str, Any]  # further arguments of the System

    @classmethod
    def of(
        cls, kind: str, constant: float | None, density: float | None, c_over_a: float | None,
        atoms: Mapping[str, Any],
    ) -> UnitCell:  # fmt: skip
        shape, sites, sublattices = map(np.array, _CELLS[checks.one_of("lattice", kind, _CELLS)])
        if c_over_a is not None:
            if kind not in ("hcp", "wurtzite"):
                raise TypeError(f"a {kind} lattice has no c/a: leave c_over_a out, or use hcp or wurtzite")
            shape[2] = checks.number("c_over_a", c_over_a, above=0)
        if kind == "wurtzite":  # so that the four bonds are equally long
            sites[:, 2] = (sites[:, 2] + sublattices * (1 / 4 + 1 / (3 * shape[2] ** 2))) % 1
        if (constant is None) == (density is None):
            raise TypeError("give the lattice's size once: either constant=, in nm, or density=")
        if density is not None:
            volume = len(sites) / shape.prod() / checks.number("density", density, above=0)
            constant = volume ** (1 / len(shape))
        if kind in _COMPOUNDS and not np.ndim(atoms.get("elements", 0)):
            raise ValueError(f"{kind} is a compound: give two elements, as in elements={_COMPOUNDS[kind]}")
        sides = shape * checks.number("constant", constant, above=0)
        return cls(kind, sides, sites, sublattices, {**_SALT, **atoms} if kind == "rock-salt" else atoms)

    @property
    def is_hexagonal(self) -> bool:
        return self.kind in _HEXAGONAL

    def _by_sublattice(self) -> dict[str, NDArray[Any]]:
        shape = (self.sublattices.max() + 1,)
        given = {key: self.atoms.get(key, 0) for key in _BY_SUBLATTICE}
        return {key: np.array(value, object) for key, value in given.items() if np.shape(value) == shape}

    def arguments(self, sublattices: Integers) -> dict[str, Any]:
        """The System's, for atoms of these sublattices."""
        spread = {key: values[sublattices].tolist() for key, values in self._by_sublattice().items()}
        return {**self.atoms, **spread}

    def indices(self, what: str, value: Any, *, of_plane: bool = False) -> Integers:
        """A direction or a plane, from its Miller indices. A hexagonal lattice's may be Miller-Bravais."""
        given, count = np.array(value, dtype=object), len(self.sides)
        four = self.is_hexagonal and given.shape == (4,) and count == 3
        if not (four or given.shape == (count,)):
            raise ValueError(f"{what} is {value!r}: give {count} Miller indices, as in {(1, 1, 0)[:count]}")
        numbers = [checks.whole_number(what, each, at_least=-_LARGEST_INDEX) for each in given]
        if not 0 < max(map(abs, numbers)) <= _LARGEST_INDEX:
            raise ValueError(f"{what} is {numbers}: give indices up to {_LARGEST_INDEX}, and not all 0")
        if four:
            if sum(numbers[:3]):
                raise ValueError(f"{what} is {numbers}: the first three of four indices must add up to 0")
            third = 0 if of_plane else numbers[2]
            numbers = [numbers[0] - third, numbers[1] - third, numbers[3]]
        if self.is_hexagonal:  # a1 is (1, 0) and a2 is (-1/2, 1/2)
            a, b, *c = numbers
            numbers = [a, a + 2 * b, *c] if of_plane else [2 * a - b, b, *(2 * each for each in c)]
        return np.array([each // gcd(*numbers) for each in numbers])

    def period(self, direction: Integers) -> float:
        """The share of this vector after which the crystal repeats: a half in a centred cell, or else 1."""
        apart = self.sites[:, None] + direction / 2 - self.sites
        lands: Any = (np.abs(apart - np.rint(apart)) < ROUNDING).all(axis=2)
        for values in self._by_sublattice().values():
            lands &= values[self.sublattices][:, None] == values[self.sublattices]
        return 0.5 if lands.any(axis=1).all() else 1.0

    def count_in(self, vectors: Integers, shares: Floats) -> int:
        """How many atoms `filled` gives."""
        return round(float(abs(np.linalg.det(vectors)) * shares.prod()) * len(self.sites))

    def filled(self, vectors: Integers, shares: Floats) -> tuple[Floats, Integers]:
        """The atoms of the cell whose rows are `shares` of `vectors`: fractions of it, and sublattices."""
        # The diagonal of the Hermite normal form spans a block with one of each cell that differs.
        size = len(vectors)
        minors = [
            gcd(*(round(np.linalg.det(np.array(rows)[:, :k])) for rows in itertools.combinations(vectors, k)))
            for k in range(1, size + 1)
        ]
        block = [after // before for before, after in itertools.pairwise([1, *minors])]
        corners = np.indices(block).reshape(size, -1).T
        points = np.einsum(
            "ia,ab->ib", (corners[:, None] + self.sites).reshape(-1, size), np.linalg.inv(vectors)
        )
        fractions = (points - np.floor(points + ROUNDING)) / shares
        inside = (fractions < 1 - ROUNDING).all(axis=1)
        return fractions[inside], np.tile(self.sublattices, prod(block))[inside]
