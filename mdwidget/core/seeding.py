"""A seed that was left out, derived from the state that a run starts in.

Runs with the same noise synchronise (Uberuaga, Anghel and Voter, J. Chem. Phys. 120, 6363, 2004).
"""

import hashlib

import numpy as np

from ..base import checks
from ..base.checks import Floats
from ..model.box import fractional

_GRAIN = 2.0**20  # coarse enough that another machine's last digits, or wrapping, give the same seed


def seed_of(positions: Floats, velocities: Floats, box: Floats | None, kT: float = 0.0) -> int:
    if box is None:
        places = np.rint(positions * _GRAIN)
    else:
        places = np.rint(fractional(positions, box) * _GRAIN) % _GRAIN
    state = np.array([places, np.rint(velocities * _GRAIN)], "<f8") + 0.0  # with no negative zeros
    return int.from_bytes(hashlib.sha256(state.tobytes() + f"{kT:.6g}".encode()).digest()[:8], "little")


def are_unrelated(before: Floats, after: Floats) -> bool:
    """Whether velocities were drawn afresh, which starts another run. Scaled or reversed ones were not."""
    overlap, old, new = (float(np.sum(a * b)) for a, b in ((before, after), (before, before), (after, after)))
    return overlap * overlap < old * new / 4


def as_seed(seed: object) -> int:
    return checks.whole_number("seed", seed) % 2**64
