"""The pairs and rows of one configuration, on the host, for work that is done once and not at every step."""

import itertools

import numpy as np

from .checks import Floats, Indices
from .system import System


def nearest_image(separations: Floats, lengths: Floats) -> Floats:
    """`lengths` is zero along an open direction."""
    inverse = np.divide(1, lengths, out=np.zeros(3), where=lengths > 0)
    nearest: Floats = separations - lengths * np.rint(separations * inverse)
    return nearest


def pairs_within(reach: float, positions: Floats, lengths: Floats, system: System) -> Indices:
    """Each pair once, less the excluded and the special ones."""
    from scipy.spatial import KDTree

    n = len(positions)
    span = np.ptp(positions, axis=0)
    reach = min(reach, float(np.linalg.norm(span)) + 1)
    period = np.where(lengths > 0, lengths, span + 2 * reach + 1)
    wrapped = np.minimum(positions % period, np.nextafter(period, 0))
    pairs = KDTree(wrapped, boxsize=period).query_pairs(reach * (1 + 1e-9), output_type="ndarray")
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
