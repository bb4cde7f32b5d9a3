"""Remove overlaps between atoms, so that a repulsive term can be switched on without an explosion."""

from typing import Protocol

import numpy as np

from ..base.checks import Floats

MOST_MOVES, MOST_THOROUGH_MOVES = 1000, 150
# Distances as shares of the largest atom's size. A force is judged by how far it alone moves its atom
# in one step: never an overlap below SAFE, always one above UNSAFE.
SAFE, UNSAFE, EASED, LONGEST_MOVE = 0.002, 0.02, 0.00025, 0.1
# In between, it is judged by force times size in kT. Collisions in a healthy fluid stay below 500.
OVERLAP_WORK, EASED_WORK = 800.0, 40.0
# A healthy molecule's bonded terms pull harder: each may hold this many kT, at room temperature or above.
STRAINED, UNSTRAINED, ROOM_KT = 20.0, 0.25, 2.5
LEAST_KT = 0.5  # kJ/mol: the kT that stands in for a system at rest
TOO_FAST, SLOWED = 0.03, 0.01  # distances per step
GAIN = 50.0  # a move, over what its force would do in one step
SHORTER, LONGER = 0.5, 1.2  # the next longest move, after one that overshot and one that did not


class Surface(Protocol):
    """The constraint surface: the nearest point on it, and the forces along it."""

    def place(self, positions: Floats) -> Floats: ...
    def forces_at(self, positions: Floats) -> Floats: ...


class StuckError(ValueError):
    """No positions were found at which the forces are small enough for the time step."""


def remove_overlaps(
    surface: Surface,
    positions: Floats,
    mobility: Floats,
    stiffness: Floats,
    size: float,
    dt: float,
    kT: float,
    rng: np.random.Generator,
    disturbed: bool,
) -> Floats:
    """Steepest descent with a capped move per atom. With no overlap, returns `positions` itself.

    `mobility` is the inverse mass per coordinate, and `stiffness` that of each atom's bonded terms.
    `disturbed` says that the atoms have been moved already.
    """
    reach = np.full(len(positions), LONGEST_MOVE * size)
    previous = np.zeros_like(positions)
    thermal = max(kT, LEAST_KT) * mobility.max(axis=1) * (dt / size) ** 2
    bonded = np.sqrt(2 * stiffness * max(kT, ROOM_KT)) * mobility.max(axis=1) * dt**2  # strained by kT
    tolerable = size * np.clip(OVERLAP_WORK * thermal, SAFE, UNSAFE) + STRAINED**0.5 * bonded
    # Once atoms must move at all, go well below the limit: what is left over becomes heat.
    thorough = size * np.minimum(EASED_WORK * thermal, EASED)
    settled = thorough + UNSTRAINED**0.5 * bonded
    limit = settled if disturbed else tolerable
    for move in range(MOST_MOVES):
        with np.errstate(all="ignore"):
            shifts = surface.forces_at(positions) * mobility * dt**2
            lengths = np.linalg.norm(shifts, axis=1)
        if (lengths <= limit).all():
            return positions
        limit = settled if move < MOST_THOROUGH_MOVES else tolerable
        stuck = ~np.isfinite(lengths)  # on top of another atom, where the force has no direction
        shifts[stuck] = rng.normal(size=(stuck.sum(), 3)) * (mobility[stuck] > 0) * size
        lengths = np.maximum(np.linalg.norm(shifts, axis=1), 1e-200)
        overshot = np.einsum("ij,ij->i", shifts, previous) < 0
        reach = np.minimum(np.where(overshot, SHORTER, LONGER) * reach, LONGEST_MOVE * size)
        gain = GAIN * np.maximum(EASED * size / np.maximum(thorough, 1e-30), 1.0)
        previous = shifts * np.minimum(gain, reach / lengths)[:, None]
        positions = surface.place(positions + previous)
    raise StuckError(
        f"the forces are still too strong for a time step of {dt:g} ps after {MOST_MOVES} moves to ease "
        "them: use a shorter step or a larger box"
    )


def slow_down(velocities: Floats, mass: Floats, size: float, dt: float) -> Floats:
    """Cap the speeds: atoms that fell into each other could jump into the next core in a few steps."""
    drift = np.average(velocities, axis=0, weights=mass)
    shares = np.linalg.norm(velocities - drift, axis=1) * dt / size
    if shares.max() <= TOO_FAST:
        return velocities
    own = (velocities - drift) * (SLOWED / np.maximum(shares, SLOWED))[:, None]
    slowed: Floats = own - np.average(own, axis=0, weights=mass) + drift
    return slowed
