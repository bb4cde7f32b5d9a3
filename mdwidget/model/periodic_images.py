"""Neighbours among all periodic images, so that a box may be smaller than the distances asked for."""

import numpy as np

from ..base.checks import Floats, Indices
from .box import Cell
from .neighbours import with_images

_ROUNDING = 1e-9  # nm
_ATOMS_AT_ONCE = 1024
_SKEW = np.array([1, np.e, np.pi])  # at right angles to no vector of a box, so it tells opposite images apart


class PeriodicImages:
    """The atoms, followed by those of their images that are within `reach` of the box."""

    def __init__(self, positions: Floats, cell: Cell, reach: float) -> None:
        from scipy.spatial import KDTree  # slow to import

        inside, points, owners = with_images(positions, cell, reach)
        is_image = np.abs(points - inside[owners]).max(axis=1) > _ROUNDING
        self.reach, self.n_atoms = reach, len(positions)
        self.points = np.concatenate([inside, points[is_image]])
        self.owners = np.concatenate([np.arange(self.n_atoms, dtype=np.int32), owners[is_image]])
        self._tree = KDTree(self.points, balanced_tree=False)

    def nearest(self, atoms: Indices, count: int) -> tuple[Indices, Floats]:
        """Each of these atoms' nearest neighbours in order, and the vectors to them: NaN if out of reach."""
        centres = self.points[atoms]
        distances, found = self._tree.query(centres, count + 1, distance_upper_bound=self.reach)
        missing = np.isinf(distances[:, 1:])
        found = np.where(missing, 0, found[:, 1:])
        vectors = self.points.take(found, axis=0) - centres[:, None]
        vectors[missing] = np.nan
        return self.owners[found], vectors

    def pairs(self) -> list[Indices]:
        """Each pair within reach once, as an atom and a place in `points`. An atom may meet its own image.

        They are found in pieces, of atoms that lie together, since SciPy needs six times the memory.
        """
        order, pieces = self._tree.indices[self._tree.indices < self.n_atoms], []
        for atoms in np.array_split(order, 1 + len(order) // _ATOMS_AT_ONCE):
            piece = type(self._tree)(self.points[atoms], balanced_tree=False)
            found = piece.sparse_distance_matrix(self._tree, self.reach, output_type="ndarray")
            first, places = atoms[found["i"]], found["j"]
            second = self.owners[places]
            kept, own = first < second, np.flatnonzero(first == second)
            kept[own] = (self.points[places[own]] - self.points[first[own]]) @ _SKEW > 0
            pieces.append(np.column_stack([first[kept], places[kept]]).astype(np.int32))
        return pieces

    def separations(self, pairs: Indices) -> tuple[Indices, Floats]:
        """Rows of two atoms, and the vectors from the first to the second."""
        first, second = pairs.T
        vectors = self.points.take(second, axis=0) - self.points.take(first, axis=0)
        return np.column_stack([first, self.owners[second]]), vectors
