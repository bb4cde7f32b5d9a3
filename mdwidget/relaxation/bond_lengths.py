"""Pull overstretched bonds back to their length."""

import numpy as np

from ..base.checks import Floats
from ..forces.parts import Parts
from ..forces.stiffness import OVERSTRETCHED, harmonic_fits
from ..model.box import minimum_image

_RESTORED = 20.0  # kT
_MOST_PULLS = 200


def restore_bond_lengths(
    parts: dict[str, Parts], positions: Floats, box: Floats | None, inverse_mass: Floats, kT: float
) -> Floats:
    """Pull overstretched bonds together, ignoring all other terms. With none, returns `positions` itself.

    Under all the forces, a hydrogen with no core would fall into another oxygen on its way back.
    """
    limit = OVERSTRETCHED * kT
    for _ in range(_MOST_PULLS):
        shifts, pulls = np.zeros_like(positions), np.zeros(len(positions))
        for term in harmonic_fits(parts, positions, box, ["bond"]):
            rows = (term.strain > limit) & (term.length > 0) & inverse_mass[term.indices].any(axis=1)
            pairs, length = term.indices[rows], term.length[rows]
            share = np.clip(term.excess[rows], -length, length / 2) / length
            closing = minimum_image(positions[pairs[:, 1]] - positions[pairs[:, 0]], box) * share[:, None]
            weights = inverse_mass[pairs] / inverse_mass[pairs].sum(axis=1, keepdims=True)
            np.add.at(shifts, pairs, (weights * [1, -1])[:, :, None] * closing[:, None])
            np.add.at(pulls, pairs, weights)
        if not pulls.any():
            break
        positions, limit = positions + shifts / np.maximum(pulls, 1)[:, None], _RESTORED * kT
    return positions
