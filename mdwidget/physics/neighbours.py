"""The pairs and rows of one configuration, on the host, for work that is done once and not at every step."""

import itertools
from typing import Any

import numpy as np

from .box import nearest_image
from .checks import Floats, Indices
from .system import System


def periodic_tree(positions: Floats, lengths: Floats, reach: float) -> Any:
    """SciPy's tree wants a period along every axis: an open one gets more than `reach` of empty space."""
    from scipy.spatial import KDTree

    period = np.where(lengths > 0, lengths, np.ptp(positions, axis=0) + 2 * reach + 1)
    return KDTree(np.minimum(positions % period, np.nextafter(period, 0)), boxsize=period)


def pairs_within(reach: float, positions: Floats, lengths: Floats, system: System) -> Indices:
    """Each pair once, less the excluded and the special ones."""
    n, reach = len(positions), min(reach, float(np.linalg.norm(np.ptp(positions, axis=0))) + 1)
    pairs = periodic_tree(positions, lengths, reach).query_pairs(reach * (1 + 1e-9), output_type="ndarray")
    as_one_number = np.array([n, 1], dtype=np.int64)
    skipped = np.concatenate([system.exclusions, system.special]) @ as_one_number
    kept: Indices = pairs[~np.isin(pairs @ as_one_number, skipped)].astype(np.int32)
    return kept


def row_vectors(indices: Indices, points: Floats, lengths: Floats) -> list[Floats]:
    """From each atom of a row to the next, or for rows of one atom its own point."""
    if indices.shape[1] == 1:
        return [points[indices[:, 0]]]
    return [
        nearest_image(points[head] - points[tail], lengths) for tail, head in itertools.pairwise(indices.T)
    ]
