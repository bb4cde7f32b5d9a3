"""Ease overlapping atoms apart, so that a repulsive term can return without an explosion."""

from collections.abc import Callable

import numpy as np

from ..physics.checks import Floats

MOST_MOVES = 1000
# A force that alone moves its atom by more than this share of its size in one step is unsafe.
SAFE_SHARE = 0.002
LONGEST_SHARE = 0.1


def ease_apart(
    forces_at: Callable[[Floats], Floats],
    positions: Floats,
    mobility: Floats,
    size: float,
    dt: float,
    rng: np.random.Generator,
) -> Floats:
    """Steepest descent with a capped move per atom, until every force is safe to integrate.

    `mobility` is the inverse mass per coordinate.
    """
    reach = np.full(len(positions), LONGEST_SHARE * size)
    previous = np.zeros_like(positions)
    limit = SAFE_SHARE * size
    for move in range(MOST_MOVES):
        with np.errstate(all="ignore"):
            shifts = forces_at(positions) * mobility * dt**2
            lengths = np.linalg.norm(shifts, axis=1)
        stuck = ~np.isfinite(lengths)  # on top of another atom, where the force has no direction
        if not stuck.any() and lengths.max() <= limit:
            return positions
        # Once atoms must move at all, go well below the limit: what is left over becomes heat.
        limit = SAFE_SHARE * size / 8 if move < MOST_MOVES // 4 else SAFE_SHARE * size
        shifts[stuck] = rng.normal(size=(stuck.sum(), 3)) * (mobility[stuck] > 0) * size
        lengths = np.maximum(np.linalg.norm(shifts, axis=1), 1e-300)
        overshot = np.einsum("ij,ij->i", shifts, previous) < 0
        reach = np.minimum(np.where(overshot, 0.5, 1.2) * reach, LONGEST_SHARE * size)
        previous = shifts * np.minimum(50.0, reach / lengths)[:, None]
        positions = positions + previous
    raise ValueError(
        f"the forces are still too strong for a time step of {dt:g} ps after {MOST_MOVES} moves to ease them: "
        "switch on a repulsive term, or use a shorter step or a larger box"
    )
