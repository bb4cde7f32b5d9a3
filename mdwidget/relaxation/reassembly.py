"""Give molecules the shape that they started with, where their atoms now are, and make room for them."""

import numpy as np

from ..base.checks import Floats
from ..model.molecules import molecules
from ..model.neighbours import pairs_within, row_vectors
from .distortion import Mask, Molecules

_CLEARANCE = 0.8  # of sigma
_MOST_PUSHES = 40


def reassembled(shapes: Molecules, chosen: Mask) -> Floats:
    """The positions with the chosen molecules rebuilt. One that is endless or held goes back to its start."""
    label, positions = shapes.label, shapes.positions
    held = np.bincount(label[shapes.system.fixed], minlength=len(chosen)) > 0
    # Torn bonds no longer say which images belong together, but the atoms' own paths do.
    joined = molecules(positions, shapes.links, shapes.cell)
    scattered = (shapes.torn()[label] | joined.endless)[:, None]
    whole = np.where(scattered, positions + shapes.unwrapping, joined.whole)
    rebuilt = np.where((shapes.endless | held)[label, None], shapes.start, _fitted(shapes, whole))
    placed = np.where(chosen[label, None], rebuilt + positions - whole, positions)
    placed[shapes.system.fixed] = positions[shapes.system.fixed]
    return _pushed_apart(shapes, placed, ~(shapes.endless | held))


def _fitted(shapes: Molecules, whole: Floats) -> Floats:
    """Each starting shape, turned and moved to lie closest to these positions, by Kabsch's method."""
    label, size, centres = shapes.label, shapes.system.dimensions, shapes.centres(whole)
    then, now = (
        (shapes.start - shapes.centres(shapes.start)[label])[:, :size],
        (whole - centres[label])[:, :size],
    )
    covariances = np.zeros((len(centres), size, size))
    np.add.at(covariances, label, shapes.system.mass[:, None, None] * then[:, :, None] * now[:, None])
    left, _, right = np.linalg.svd(covariances)
    left[:, :, -1] *= np.sign(np.linalg.det(left @ right))[:, None]  # never a mirror image
    fitted: Floats = centres[label]
    fitted[:, :size] += np.einsum("ai,aij->aj", then, (left @ right)[label])
    return fitted


def _pushed_apart(shapes: Molecules, positions: Floats, movable: Mask) -> Floats:
    """Shift whole molecules out of each other, the smaller ones most. The true forces would crush them."""
    system, label = shapes.system, shapes.label
    radii = np.where(system.epsilon > 0, _CLEARANCE * system.sigma / 2, 0.0)
    ease = movable / shapes.sizes**2
    for _ in range(_MOST_PUSHES if radii.any() and len(ease) > 1 else 0):
        pairs = pairs_within(2 * float(radii.max()), positions, shapes.cell, system)
        pairs = pairs[
            np.not_equal(*label[pairs].T) & radii[pairs].all(axis=1) & movable[label[pairs]].any(axis=1)
        ]
        (apart,) = row_vectors(pairs, positions, shapes.cell)
        distances, wanted = np.maximum(np.linalg.norm(apart, axis=1), 1e-12), radii[pairs].sum(axis=1)
        if not (distances < 0.95 * wanted).any():
            break
        close = distances < wanted
        owners, push = label[pairs[close]], (apart * (wanted / distances - 1)[:, None])[close]
        shares = ease[owners] / ease[owners].sum(axis=1, keepdims=True)
        shifts, pushes = np.zeros((len(ease), 3)), np.zeros(len(ease))
        np.add.at(shifts, owners, (shares * [-1, 1])[:, :, None] * push[:, None])
        np.add.at(pushes, owners, shares)
        positions = positions + (shifts / np.sqrt(np.maximum(pushes, 1))[:, None])[label]
    return positions
