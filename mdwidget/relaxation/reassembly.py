"""Give molecules their starting conformation, where their atoms now are, and make room for them."""

import numpy as np

from ..base.checks import Floats
from ..model.molecules import molecules
from ..model.neighbours import pairs_within, row_vectors
from .distortion import Distortion, Mask

_CLEARANCE = 0.8  # of sigma
_MOST_PUSHES = 40


def reassembled(distortion: Distortion, chosen: Mask) -> Floats:
    """The positions with the chosen molecules rebuilt. A periodic or pinned one returns to its start."""
    label, positions, fixed = distortion.label, distortion.positions, distortion.system.fixed
    # Torn bonds no longer say which images belong together, but the atoms' own paths do.
    joined = molecules(positions, distortion.links, distortion.cell)
    scattered = (distortion.torn()[label] | joined.endless)[:, None]
    whole = np.where(scattered, positions + distortion.unwrapping, joined.whole)
    anchored = distortion.endless | (np.bincount(label[fixed], minlength=len(chosen)) > 0)
    rebuilt = np.where(anchored[label, None], distortion.start, _fitted(distortion, whole))
    placed = np.where(chosen[label, None], rebuilt + positions - whole, positions)
    placed[fixed] = positions[fixed]
    return _pushed_apart(distortion, placed, ~anchored)


def _fitted(distortion: Distortion, whole: Floats) -> Floats:
    """Each starting conformation, superposed on these positions (Kabsch, Acta Cryst. A32, 922, 1976)."""
    label, size, centres = distortion.label, distortion.system.dimensions, distortion.centres(whole)
    then = (distortion.start - distortion.centres(distortion.start)[label])[:, :size]
    now = (whole - centres[label])[:, :size]
    covariances, mass = np.zeros((len(centres), size, size)), distortion.system.mass
    np.add.at(covariances, label, mass[:, None, None] * then[:, :, None] * now[:, None])
    left, _, right = np.linalg.svd(covariances)
    left[:, :, -1] *= np.sign(np.linalg.det(left @ right))[:, None]  # never a mirror image
    fitted: Floats = centres[label]
    fitted[:, :size] += np.einsum("ai,aij->aj", then, (left @ right)[label])
    return fitted


def _pushed_apart(distortion: Distortion, positions: Floats, movable: Mask) -> Floats:
    """Shift whole molecules out of each other, the smaller ones most. The true forces would crush them."""
    system, label = distortion.system, distortion.label
    radii = np.where(system.epsilon > 0, _CLEARANCE * system.sigma / 2, 0.0)
    mobility = movable / distortion.sizes**2
    for _ in range(_MOST_PUSHES if radii.any() and len(mobility) > 1 else 0):
        pairs = pairs_within(2 * float(radii.max()), positions, distortion.cell, system)
        between = np.not_equal(*label[pairs].T) & movable[label[pairs]].any(axis=1)
        pairs = pairs[between & radii[pairs].all(axis=1)]
        (apart,) = row_vectors(pairs, positions, distortion.cell)
        distances, wanted = np.maximum(np.linalg.norm(apart, axis=1), 1e-12), radii[pairs].sum(axis=1)
        if not (distances < 0.95 * wanted).any():
            break
        close = distances < wanted
        owners, push = label[pairs[close]], (apart * (wanted / distances - 1)[:, None])[close]
        shares = mobility[owners] / mobility[owners].sum(axis=1, keepdims=True)
        shifts, pushes = np.zeros((len(mobility), 3)), np.zeros(len(mobility))
        np.add.at(shifts, owners, (shares * [-1, 1])[:, :, None] * push[:, None])
        np.add.at(pushes, owners, shares)
        positions = positions + (shifts / np.sqrt(np.maximum(pushes, 1))[:, None])[label]
    return positions
