"""The pairs and rows of one configuration, on the host, for work that is done once and not at every step."""

import itertools
from typing import Any, Protocol

import numpy as np

from ..base.checks import Floats, Indices
from .box import Cell


class _Excluding(Protocol):
    """What is read here of a System, whose selections import this module."""

    exclusions: Indices
    special: Indices


def _periodic_tree(positions: Floats, cell: Cell, reach: float) -> Any:
    """SciPy's tree wants a period along every axis: an open one gets more than `reach` of empty space."""
    from scipy.spatial import KDTree

    period = np.where(cell.periodic, cell.heights, np.ptp(positions, axis=0) + 2 * reach + 1)
    return KDTree(np.minimum(positions % period, np.nextafter(period, 0)), boxsize=period)


def with_images(positions: Floats, cell: Cell, reach: float) -> tuple[Floats, Floats, Indices]:
    """The atoms wrapped, those with all their images in reach, and whose each of the latter is."""
    points = inside = cell.nearest_image(positions)
    owners = np.arange(len(positions))
    for k in np.flatnonzero(cell.periodic)[::-1]:  # a move along vector k leaves the later heights alone
        limit, along = 0.5 + reach / cell.heights[k], points @ cell.planes[k]
        most = int(limit + np.abs(along).max()) + 1
        steps, kept = np.nonzero(np.abs(along + np.arange(-most, most + 1)[:, None]) <= limit + 1e-9)
        points, owners = points[kept] + (steps - most)[:, None] * cell.vectors[k], owners[kept]
    return inside, points, owners.astype(np.int32)


def _tree_with_images(positions: Floats, cell: Cell, reach: float) -> tuple[Floats, Any, Indices]:
    """For a tilted cell: `with_images`, with a tree of the images."""
    from scipy.spatial import KDTree

    inside, points, owners = with_images(positions, cell, reach)
    return inside, KDTree(points), owners


def close_pairs(reach: float, positions: Floats, cell: Cell) -> Indices:
    """Rows (i, j) with i < j, of the atoms whose nearest images are within reach."""
    n, reach = len(positions), min(reach, float(np.linalg.norm(np.ptp(positions, axis=0))) + 1) * (1 + 1e-9)
    if not cell.tilted:
        return np.asarray(_periodic_tree(positions, cell, reach).query_pairs(reach, output_type="ndarray"))
    reach = min(reach, float(np.linalg.norm(cell.heights)))  # no atom is further than this from all images
    inside, tree, owners = _tree_with_images(positions, cell, reach)
    found = type(tree)(inside).sparse_distance_matrix(tree, reach, output_type="ndarray")
    i, j = found["i"], owners[found["j"]]
    return np.column_stack(np.divmod(np.unique((i * n + j)[i < j]), n))


def pairs_within(reach: float, positions: Floats, cell: Cell, system: _Excluding) -> Indices:
    """The pairs within reach, once each, less the excluded and the special ones."""
    pairs = close_pairs(reach, positions, cell)
    as_one_number = np.array([len(positions), 1], dtype=np.int64)
    skipped = np.concatenate([system.exclusions, system.special]) @ as_one_number
    return pairs[~np.isin(pairs @ as_one_number, skipped)].astype(np.int32)


def near(reach: float, chosen: Any, positions: Floats, cell: Cell) -> Any:
    """Whether each atom is within reach of the nearest image of any that the mask `chosen` has."""
    if not chosen.any():
        return chosen
    reach = min(reach, float(np.linalg.norm(np.ptp(positions, axis=0))) + 1) * (1 + 1e-9) + 1e-12
    if cell.tilted:
        reach = min(reach, float(np.linalg.norm(cell.heights)))
        points, tree = cell.nearest_image(positions), _tree_with_images(positions[chosen], cell, reach)[1]
    else:
        every = _periodic_tree(positions, cell, reach)
        points, tree = every.data, type(every)(every.data[chosen], boxsize=every.boxsize)
    return np.isfinite(tree.query(points, distance_upper_bound=reach)[0])


def nearest_atoms(count: int, positions: Floats, cell: Cell) -> tuple[Floats, Indices]:
    """For each atom the distances and indices of its nearest, itself among them; both (N, count).

    In a tilted cell, those further off than the longest cutoff need not be the nearest.
    """
    ranks = list(range(1, count + 1))
    if cell.tilted:
        inside, tree, owners = _tree_with_images(positions, cell, cell.longest_cutoff)
        distances, found = tree.query(inside, k=ranks)
        return distances, owners[found]
    tree = _periodic_tree(positions, cell, 2 * np.ptp(positions, axis=0).max())
    distances, found = tree.query(tree.data, k=ranks)
    return distances, found


def row_vectors(indices: Indices, points: Floats, cell: Cell) -> list[Floats]:
    """From each atom of a row to the next, or for rows of one atom its own point."""
    if indices.shape[1] == 1:
        return [points[indices[:, 0]]]
    return [cell.nearest_image(points[head] - points[tail]) for tail, head in itertools.pairwise(indices.T)]
