"""Virtual sites: massless atoms whose places follow from three parents, to which they pass their forces.

With a and b the vectors from the first parent to the other two, a site lies from that parent at

    w_a a + w_b b + w_cross (a x b) + x X + y Y + z Z

X is the unit vector along x_a a + x_b b, Z the one normal to that and to y_a a + y_b b, and Y = Z x X.
"""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..base import checks
from ..base.checks import Floats, Indices
from ..expr.autodiff import derivative
from ..expr.evaluate import evaluate
from ..expr.graph import Real, symbol
from ..expr.math import sqrt, where
from .box import Cell

WEIGHTS = "w_a", "w_b", "w_cross", "x_a", "x_b", "y_a", "y_b", "x", "y", "z"
ARMS = "ax", "ay", "az", "bx", "by", "bz"
FORCE = "fx", "fy", "fz"
LINEAR, OUT_OF_PLANE, IN_FRAME = 2, 3, len(WEIGHTS)  # how many weights each kind has
_SHORTEST2 = 1e-24  # a frame's vector with less of a square has no direction


def _cross(u: list[Real], v: list[Real]) -> list[Real]:
    return [u[k - 2] * v[k - 1] - u[k - 1] * v[k - 2] for k in range(3)]


def _unit(u: list[Real]) -> list[Real]:
    square = u[0] ** 2 + u[1] ** 2 + u[2] ** 2
    return [where(square > _SHORTEST2, x / sqrt(square), 0.0) for x in u]


@functools.cache
def offset(weights: int) -> tuple[Real, ...]:
    """From the first parent to the site, of ARMS and so many WEIGHTS."""
    a, b, w = list(map(symbol, ARMS[:3])), list(map(symbol, ARMS[3:])), list(map(symbol, WEIGHTS))
    axes = [(w[0], a), (w[1], b), (w[2], _cross(a, b))][:weights]
    if weights == IN_FRAME:
        along, second = ([w[k] * x + w[k + 1] * y for x, y in zip(a, b, strict=True)] for k in (3, 5))
        x, z = _unit(along), _unit(_cross(along, second))
        axes += [(w[7], x), (w[8], _cross(z, x)), (w[9], z)]
    return tuple(sum((weight * vector[k] for weight, vector in axes[1:]), w[0] * a[k]) for k in range(3))


@functools.cache
def shares(weights: int) -> tuple[Real, ...]:
    """Of the FORCE on a site: what the second parent gets, and then the third. The first gets the rest."""
    x, y, z = (symbol(name) * part for name, part in zip(FORCE, offset(weights), strict=True))
    return tuple(derivative(x + y + z, name) for name in ARMS)


@functools.cache
def extra_virial(weights: int) -> tuple[Real, ...]:
    """xx, yy, zz, xy, xz and yz: that of the parents' shares, less that of the force where the site is."""
    arms, force, own = list(map(symbol, ARMS)), list(map(symbol, FORCE)), shares(weights)

    def entry(i: int, j: int) -> Real:
        return arms[i] * own[j] + arms[3 + i] * own[3 + j] - offset(weights)[i] * force[j]

    return tuple((entry(i, j) + entry(j, i)) / 2 for i, j in ((0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2)))


def as_virtual_sites(value: Any, n_atoms: int) -> Floats:
    """Rows of a site, its three parents and its weights; sorted, and no wider than the weights need."""
    rows = checks.finite_array("virtual_sites", value)
    rows = rows if rows.size else np.zeros((0, 4 + LINEAR))
    if rows.ndim != 2 or rows.shape[1] - 4 not in (LINEAR, OUT_OF_PLANE, IN_FRAME) or (rows[:, :4] % 1).any():
        raise ValueError(
            "virtual_sites must be rows of a site, its three parents, and 2, 3 or 10 weights, as in "
            "[(3, 0, 1, 2, 0.13, 0.13)]"
        )
    rows = rows[np.argsort(rows[:, 0])]
    atoms = checks.index_rows("virtual_sites", rows[:, :4].ravel(), 1).reshape(-1, 4)
    checks.check_in_range("virtual_sites", atoms, n_atoms)
    if len(twice := atoms[1:, 0][np.diff(atoms[:, 0]) == 0]):
        raise ValueError(f"atom {twice[0]} is a virtual site twice: keep one of its rows")
    if len(parents := np.intersect1d(atoms[:, 0], atoms[:, 1:])):
        raise ValueError(f"the virtual site {parents[0]} is a parent of a site: give parents that are atoms")
    width = next(4 + count for count in (LINEAR, OUT_OF_PLANE, IN_FRAME) if not rows[:, 4 + count :].any())
    return checks.read_only(rows[:, :width].copy())


@dataclass(frozen=True, eq=False)
class Sites:
    """The arithmetic of a System's sites, on the host."""

    atoms: Indices  # rows of the site and its parents
    weights: Floats

    @classmethod
    def of(cls, rows: Floats) -> Sites | None:
        return cls(rows[:, :4].astype(np.int32), rows[:, 4:]) if len(rows) else None

    @property
    def kind(self) -> int:
        return int(self.weights.shape[1])

    def evaluated(self, graphs: Any, positions: Floats, cell: Cell, forces: Floats | None = None) -> Floats:
        """(sites, graphs)."""
        arms = cell.nearest_image(positions[self.atoms[:, 2:]] - positions[self.atoms[:, 1:2]]).reshape(-1, 6)
        values = dict(zip(ARMS, arms.T, strict=True)) | dict(zip(WEIGHTS, self.weights.T, strict=False))
        if forces is not None:
            values.update(zip(FORCE, forces[self.atoms[:, 0]].T, strict=True))
        return np.column_stack([np.broadcast_to(evaluate(graph, values), len(arms)) for graph in graphs])

    def placed(self, positions: Floats, cell: Cell) -> Floats:
        """The same array if the sites are in their places already."""
        wanted = positions[self.atoms[:, 1]] + self.evaluated(offset(self.kind), positions, cell)
        if np.array_equal(wanted, positions[self.atoms[:, 0]]):
            return positions
        positions = positions.copy()
        positions[self.atoms[:, 0]] = wanted
        return positions

    def spread(self, forces: Floats, positions: Floats, cell: Cell) -> Floats:
        """With each site's force added to its parents. The site's own row stays."""
        second, third = np.hsplit(self.evaluated(shares(self.kind), positions, cell, forces), 2)
        first, forces = forces[self.atoms[:, 0]] - second - third, forces.copy()
        np.add.at(forces, self.atoms[:, 1:].T, [first, second, third])
        return forces
