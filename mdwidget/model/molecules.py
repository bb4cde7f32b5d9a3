"""Molecules as the connected components of links between atoms, made whole across the box's faces."""

from typing import Any, NamedTuple

import numpy as np

from ..base.checks import Floats, Indices
from .box import Cell


class Molecules(NamedTuple):
    """One entry per atom."""

    label: Indices
    whole: Floats  # the image of the atom that lies next to those it is linked to
    endless: Any  # whether its molecule joins its own images, and so cannot be whole


def spanning_forest(n: int, links: Indices) -> tuple[Indices, Indices]:
    """Each atom's molecule, and its parent in a tree of that. A molecule's first atom is its own parent."""
    from scipy.sparse import coo_array  # slow to import
    from scipy.sparse.csgraph import breadth_first_order, connected_components

    i, j = links.T
    count, label = connected_components(coo_array((np.ones(len(i)), (i, j)), (n, n)), directed=False)
    # One tree for all molecules: an extra node holds the first atom of each.
    firsts = np.unique(label, return_index=True)[1]
    ends = np.append(i, np.full(count, n)), np.append(j, firsts)
    tree = coo_array((np.ones(len(ends[0])), ends), (n + 1, n + 1))
    above = breadth_first_order(tree, n, directed=False)[1][:n]
    above[firsts] = firsts
    return label, above


def summed_to_roots(values: Floats, above: Indices) -> tuple[Floats, Indices]:
    """Each atom's sum up to its root, whose own value is zero, and that root. By pointer jumping."""
    summing = values.any()
    while ((higher := above[above]) != above).any():
        values, above = values + values[above] if summing else values, higher
    return values, above


def molecules(positions: Floats, links: Indices, cell: Cell) -> Molecules:
    def lattice_shift(separations: Floats) -> Floats:
        return separations - cell.nearest_image(separations)

    (label, above), (i, j) = spanning_forest(len(positions), links), links.T
    whole = positions - summed_to_roots(lattice_shift(positions - positions[above]), above)[0]
    parted = np.linalg.norm(lattice_shift(whole[i] - whole[j]), axis=1) > cell.longest_cutoff
    return Molecules(label, whole, np.isin(label, label[i[parted]]))
