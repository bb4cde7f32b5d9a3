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


def molecules(positions: Floats, links: Indices, cell: Cell) -> Molecules:
    from scipy.sparse import coo_array  # slow to import
    from scipy.sparse.csgraph import breadth_first_order, connected_components

    def lattice_shift(separations: Floats) -> Floats:
        return separations - cell.nearest_image(separations)

    n, (i, j) = len(positions), links.T
    count, label = connected_components(coo_array((np.ones(len(i)), (i, j)), (n, n)), directed=False)
    # One tree for all molecules: an extra node holds the first atom of each.
    firsts = np.unique(label, return_index=True)[1]
    ends = np.append(i, np.full(count, n)), np.append(j, firsts)
    tree = coo_array((np.ones(len(ends[0])), ends), (n + 1, n + 1))
    above = breadth_first_order(tree, n, directed=False)[1][:n]
    above[firsts] = firsts
    shifts = lattice_shift(positions - positions[above])
    while (above[above] != above).any():  # pointer jumping: sum the shifts up to the root
        shifts, above = shifts + shifts[above], above[above]
    whole = positions - shifts
    parted = np.linalg.norm(lattice_shift(whole[i] - whole[j]), axis=1) > cell.longest_cutoff
    return Molecules(label, whole, np.isin(label, label[i[parted]]))
