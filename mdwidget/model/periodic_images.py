"""Neighbours among all periodic images, so that a box may be smaller than the distances asked for."""

from collections.abc import Iterator

import numpy as np

from ..base.checks import Floats, Indices
from .box import Cell
from .neighbours import with_images

_ROUNDING = 1e-9  # nm
_BATCH = 1 << 15  # pairs, whose arrays then stay in the processor's cache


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

    def pairs(self) -> Indices:
        """Each pair within reach once, as an atom and a place in `points`. An atom may meet its own image."""
        pairs = self._tree.query_pairs(self.reach, output_type="ndarray").astype(np.int32)
        pairs = pairs[pairs[:, 0] < self.n_atoms]
        first, second = pairs[:, 0], self.owners[pairs[:, 1]]
        kept = first < second  # a pair across a face is found from both sides
        own = np.flatnonzero(first == second)
        apart = self.points[pairs[own, 1]] - self.points[first[own]]
        kept[own] = apart @ np.array([1, np.e, np.pi]) > 0
        return np.asarray(pairs[kept])

    def batches(self, pairs: Indices) -> Iterator[tuple[Indices, Floats]]:
        """Rows of two atoms, and the vectors from the first to the second."""
        for start in range(0, len(pairs), _BATCH):
            first, second = pairs[start : start + _BATCH].T
            vectors = self.points.take(second, axis=0) - self.points.take(first, axis=0)
            yield np.column_stack([first, self.owners[second]]), vectors
