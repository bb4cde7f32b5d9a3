"""Perfect crystals in a periodic box."""

import itertools
from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np

from ..base import checks
from ..model.system import System
from .limits import check_size
from .placement import in_box
from .unit_cells import ROUNDING, Integers, UnitCell


def lattice(
    kind: str,
    cells: int | Sequence[int],
    *,
    constant: float | None = None,
    density: float | None = None,
    c_over_a: float | None = None,
    orientation: Sequence[Sequence[int]] | None = None,
    **atoms: Any,
) -> System:
    """A System of a perfect crystal that fills its periodic box.

    Args:
        kind: "sc", "bcc", "fcc", "hcp", "diamond", "zincblende", "wurtzite" or "rock-salt"; in two
            dimensions, "square" or "hexagonal".
        cells: how many rectangular cells along each axis: one number, or one per axis.
        constant: the lattice constant a, in nm.
        density: atoms per nm^3, or per nm^2, in place of `constant`.
        c_over_a: of hcp or wurtzite. Left out, it is the ideal sqrt(8/3).
        orientation: the crystal's directions along x, y and z, as Miller indices. They must be perpendicular
            and right-handed. A cell is then the crystal's shortest period along each.
        **atoms: further arguments of the System, such as `mass=`. Elements, charges, masses and sizes may be
            one for each sublattice. Rock salt is NaCl unless these say otherwise.
    """
    cell = UnitCell.of(kind, constant, density, c_over_a, atoms)
    dimensions = len(cell.sides)
    counts = cell_counts(cells, dimensions, f"a {kind} lattice")
    vectors = np.eye(dimensions, dtype=np.int64) if orientation is None else _axes(cell, orientation)
    shares = np.array([cell.period(vector) for vector in vectors])
    what = f"{' x '.join(map(str, counts))} cells of the {kind} lattice"
    check_size(what, "ask for fewer cells", prod(counts) * cell.count_in(vectors, shares))
    sites, sublattices = cell.filled(vectors, shares)
    sides = shares * np.linalg.norm(vectors * cell.sides, axis=1)

    # Off the box's faces, where the smallest motion would make an atom jump across the picture.
    sites = sites + (1 - sites.max(axis=0)) / 2
    corners = np.indices(counts).reshape(dimensions, -1).T
    positions = ((corners[:, None] + sites) * sides).reshape(-1, dimensions)
    return in_box(positions, sides * counts, cell.arguments(np.tile(sublattices, prod(counts))))


def cell_counts(cells: Any, axes: int, what: str) -> list[int]:
    given = np.ravel(np.array(cells, dtype=object))
    if len(given) not in (1, axes):
        raise ValueError(f"cells has {len(given)} values: give one, or {axes} for {what}")
    return [checks.whole_number("cells", count, at_least=1) for count in given] * (axes // len(given))


def _axes(cell: UnitCell, orientation: Any) -> Integers:
    names = "xyz"[: len(cell.sides)]
    if np.array(orientation, dtype=object).shape[:1] != (len(names),):
        example = [(1, -1, 0), (1, 1, -2), (1, 1, 1)] if "z" in names else [(1, 1), (-1, 1)]
        raise ValueError(f"orientation is {orientation!r}: give a direction for each axis, as in {example}")
    vectors = np.array(
        [cell.indices(f"orientation: {a}", row) for a, row in zip(names, orientation, strict=True)]
    )
    units = vectors * cell.sides / np.linalg.norm(vectors * cell.sides, axis=1, keepdims=True)
    for a, b in itertools.combinations(range(len(names)), 2):
        if abs(cosine := units[a] @ units[b]) > ROUNDING:
            raise ValueError(
                f"orientation: the directions along {names[a]} and {names[b]} are "
                f"{np.degrees(np.arccos(np.clip(cosine, -1, 1))):.6g} degrees apart: give perpendicular ones"
            )
    if np.linalg.det(units) < 0:
        raise ValueError("orientation is left-handed, which would mirror the crystal: reverse one direction")
    return vectors
