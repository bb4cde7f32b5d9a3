"""Slabs: layers of a crystal, with vacuum above and below."""

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np

from ..base import checks
from ..model.system import System
from .lattices import cell_counts
from .limits import check_size
from .placement import in_box
from .unit_cells import ROUNDING, Integers, UnitCell

_LARGEST_INDEX = 20
_MOST_TRIED = 32  # directions for x, from the shortest
_SAME_LAYER = 1e-6  # of the lattice constant


def slab(
    kind: str,
    surface: Sequence[int],
    cells: int | Sequence[int],
    *,
    layers: int,
    vacuum: float = 1.0,
    constant: float | None = None,
    density: float | None = None,
    c_over_a: float | None = None,
    **atoms: Any,
) -> System:
    """A System of a crystal with two surfaces across z, which is periodic along x and y.

    The atoms are in the order of their layers, from the bottom, where the cut is through the widest gap.

    Args:
        kind, constant, density, c_over_a, **atoms: as for `lattice`.
        surface: the plane's Miller indices, such as (1, 1, 1). For hcp and wurtzite there may be four.
        cells: how many of the surface's smallest rectangular cells along x and y: one number, or two.
        layers: the number of planes of atoms.
        vacuum: in nm, on each side. The surfaces are twice this from each other's images.
    """
    cell = UnitCell.of(kind, constant, density, c_over_a, atoms)
    if len(cell.sides) == 2:
        raise ValueError(
            f"a {kind} lattice is flat: for a strip, give md.build.lattice's System a longer box"
        )
    plane, counts = cell.indices("surface", surface, of_plane=True), cell_counts(cells, 2, "a slab")
    if max(map(abs, surface)) > _LARGEST_INDEX:
        raise ValueError(f"surface is {list(surface)}: give indices up to {_LARGEST_INDEX}")
    layers, vacuum = (
        checks.whole_number("layers", layers, at_least=1),
        checks.number("vacuum", vacuum, above=0),
    )
    vectors = _surface_cell(cell, plane)
    shares = np.array([cell.period(vectors[0]), cell.period(vectors[1]), 1.0])
    fractions, sublattices = cell.filled(vectors, shares)
    rows = shares[:, None] * vectors * cell.sides
    axes = np.vstack([rows[:2], plane / cell.sides])
    rows = rows @ (axes / np.linalg.norm(axes, axis=1, keepdims=True)).T  # with the surface across z

    # Each atom's layer in one period, counted from the widest gap.
    order = np.argsort(fractions[:, 2], kind="stable")
    fractions, sublattices = fractions[order], sublattices[order]
    gaps = np.diff(fractions[:, 2], prepend=fractions[-1, 2] - 1) * rows[2, 2] / cell.sides[0]
    first = int(np.argmax(gaps > gaps.max() - _SAME_LAYER))
    fractions[:first, 2] += 1
    order = np.roll(np.arange(len(gaps)), -first)
    fractions, sublattices, gaps = fractions[order], sublattices[order], gaps[order]
    layer = np.cumsum(gaps > _SAME_LAYER) - 1
    periods, rest = divmod(layers, int(layer[-1]) + 1)
    count = periods * len(layer) + int(np.count_nonzero(layer < rest))
    check_size("the slab", "ask for fewer cells or layers", count * prod(counts))

    period, site = np.divmod(np.arange(count), len(layer))
    column = np.einsum("ia,ab->ib", fractions[site] + period[:, None] * [0, 0, 1], rows)
    sides, column = rows.diagonal()[:2], column - column[0]
    flat = column[:, :2] / sides
    flat -= np.floor(flat + ROUNDING)
    column[:, :2] = (flat + (1 - flat.max(axis=0)) / 2) * sides  # off the box's faces
    corners = np.indices([*counts, 1]).reshape(3, -1).T * [*sides, 0] + [0, 0, vacuum]
    box = np.append(sides * counts, column[-1, 2] + 2 * vacuum)
    arguments = cell.arguments(np.repeat(sublattices[site], prod(counts)))
    return in_box((column[:, None] + corners).reshape(-1, 3), box, arguments)


def _surface_cell(cell: UnitCell, plane: Integers) -> Integers:
    """Two perpendicular directions in the plane that span the least area, and a step to the next plane."""
    reach = int(np.abs(plane).max())
    vectors = reach - np.indices([2 * reach + 1] * 3).reshape(3, -1).T
    heights = vectors @ plane

    def shortest_first(chosen: Any) -> Any:
        return vectors[chosen][
            np.argsort(np.linalg.norm(vectors[chosen] * cell.sides, axis=1), kind="stable")
        ]

    def length(vector: Integers) -> float:
        return cell.period(vector) * float(np.linalg.norm(vector * cell.sides / cell.sides[0]))

    # Whatever c/a is, a direction in the basal plane has a perpendicular one in any plane that holds it.
    usable = (heights == 0) & vectors.any(axis=1) & ((vectors[:, 2] == 0) | (not cell.is_hexagonal))
    metric, pairs = (1, 3, 1) if cell.is_hexagonal else (1, 1, 1), []
    for x in shortest_first(usable)[:_MOST_TRIED]:
        y = np.cross(plane, x * metric)
        pairs.append((x // np.gcd.reduce(x), y // np.gcd.reduce(y)))
    x, y = min(
        pairs, key=lambda pair: (round(length(pair[0]) * length(pair[1]), 6), round(length(pair[0]), 6))
    )
    return np.array([x, y, shortest_first(heights == 1)[0]])
