"""Sums over a group of atoms that is made whole first, wherever the box's faces cut it."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping

import numpy as np

from ..base.checks import Floats, Indices
from ..expr.graph import Real, symbol
from ..expr.math import atan2, cos, sin
from ..model.box import Cell, cell_of
from ..model.system import System
from .stages import AXES, Domain, Scalars, Stage, Sums, cell_row, dot, names_of, vector

POINT = [symbol(axis) for axis in AXES]
_LONGEST_LINK = 4  # bonds: so few never reach half way across a box
_NEARLY = 0.9


def sums_over(
    name: str, atoms: Indices, values: Mapping[str, Floats], terms: Mapping[str, Real], system: System
) -> list[Stage]:
    """The stages that sum `terms` over the atoms. Each term must vanish where all of a row's `values` do.

    A molecule is followed along its bonds, so it may be longer than the box. Other atoms are taken at the
    images that are nearest to their circular mean (Bai and Breen's centre of mass for periodic boxes).
    """
    alone = np.column_stack([atoms, np.full(len(atoms), -1)]).astype(np.int32)
    if system.box is None or len(atoms) == 1:
        return [Sums(Domain.AROUND, alone, values, terms)]
    if (route := _along_bonds(atoms, system)) is not None:
        chain, places = route
        padded = {key: np.append(own, 0.0)[places] for key, own in values.items()}
        links = np.column_stack([chain, [-1, *chain[:-1]]]).astype(np.int32)
        return [Sums(Domain.CHAIN, links, padded, terms)]
    phases = [math.tau * dot(POINT, vector(cell_row("reciprocal", row))) for row in range(3)]
    waves = {
        f"{name} {wave.__name__} {axis}": wave(phase)
        for axis, phase in zip(AXES, phases, strict=True)
        for wave in (cos, sin)
    }
    shares = [atan2(symbol(f"{name} sin {axis}"), symbol(f"{name} cos {axis}")) / math.tau for axis in AXES]
    columns = zip(*(vector(cell_row("vectors", row)) for row in range(3)), strict=True)
    middle = {key: dot(shares, each) for key, each in zip(names_of(f"{name} middle"), columns, strict=True)}
    return [
        Sums(Domain.AROUND, alone, {}, waves, has_slope=False),
        Scalars(middle, {key: {} for key in middle}),
        Sums(Domain.AROUND, alone, values, terms, f"{name} middle"),
    ]


def made_whole(points: Floats, atoms: Indices, system: System, box: Floats | None) -> Floats:
    """Other positions of these atoms, in that box, joined as the stages join theirs."""
    if box is None:
        return points
    cell, first = (cell_of(each, system.dimensions) for each in (box, system.box))
    if (route := _along_bonds(atoms, system)) is None:
        phases = np.exp(1j * math.tau * points @ cell.reciprocal.T).sum(axis=0)
        return cell.nearest_image(points - np.angle(phases) / math.tau @ cell.vectors)
    chain, places = map(np.array, route)
    own, whole = np.flatnonzero(places >= 0), np.zeros_like(points)
    links = np.diff(points[places[own]], axis=0)
    nearest = cell.nearest_image(links)
    # The atoms in between are not given. So a link over many bonds goes by its length in the system.
    start = np.cumsum(first.nearest_image(np.diff(system.positions[chain], axis=0, prepend=0)), axis=0)
    usual, given, least = (np.linalg.norm(x, axis=1) for x in (np.diff(start[own], axis=0), links, nearest))
    is_long = (np.diff(own) > 1) & (np.abs(given - usual) < np.abs(least - usual))
    whole[places[own[1:]]] = np.cumsum(np.where(is_long[:, None], links, nearest), axis=0)
    return whole


def spans_half_the_box(atoms: Indices, positions: Floats, cell: Cell, system: System) -> bool:
    """Whether a group that no bonds join has come so far apart that it has no definite centre."""
    if system.box is None or (len(atoms) > 2 and _along_bonds(atoms, system)):
        return False
    phases = np.exp(1j * math.tau * positions[atoms] @ cell.reciprocal.T)
    from_middle = np.abs(np.angle(phases * phases.sum(axis=0).conj())) / math.tau
    return bool(from_middle.max() > _NEARLY * (0.25 if len(atoms) == 2 else 0.5))


def _along_bonds(atoms: Indices, system: System) -> tuple[list[int], list[int]] | None:
    """The atoms in order, with others between any two that are many bonds apart; None if no bonds join them.

    Also each one's place in `atoms`, which is -1 for those that were put in.
    """
    from scipy.sparse import coo_array  # slow to import
    from scipy.sparse.csgraph import breadth_first_order

    i, j = system.links.T
    graph, order = coo_array((np.ones(len(i)), (i, j)), (system.n_atoms,) * 2), np.argsort(atoms).tolist()
    reached, parents = breadth_first_order(graph, atoms[order[0]], directed=False)
    rank = np.full(system.n_atoms, -1)
    rank[reached] = np.arange(len(reached))
    if rank[atoms].min() < 0:
        return (atoms[order].tolist(), order) if len(atoms) == 2 else None
    chain, places = [int(atoms[order[0]])], [order[0]]
    for before, place in itertools.pairwise(order):
        up, down = [atoms[before]], [atoms[place]]
        while up[-1] != down[-1]:  # climb the tree to where the two meet
            later = up if rank[up[-1]] > rank[down[-1]] else down
            later.append(parents[later[-1]])
        between = [*up, *down[-2::-1]][_LONGEST_LINK:-1:_LONGEST_LINK]
        chain += [*map(int, between), int(atoms[place])]
        places += [-1] * len(between) + [place]
    return chain, places
