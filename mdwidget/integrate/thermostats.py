"""The equations of the thermostats that rescale all velocities every few steps.

The functions take the kinetic energy as a float, or as a Dual for the derivative of a trajectory.
"""

import math
from typing import Any, TypeAlias

import numpy as np

from ..expr.dual import exp, sqrt

LONGEST_INTERVAL = 10  # steps between two rescalings
RESCALINGS_PER_TAU = 10  # at least
_CHAIN_PHASE, _MOST_SUBSTEPS = 0.25, 1000
Chain: TypeAlias = tuple[Any, ...]  # the friction variables of a Nose-Hoover chain, in units of 1/tau


def bussi(kinetic: Any, kT: float, freedom: int, taus: float, rng: np.random.Generator) -> Any:
    """The factor on the velocities after `taus` relaxation times, from the exact solution."""
    kept = math.exp(-taus)
    share = (1 - kept) * kT / 2
    others = rng.chisquare(freedom - 1) if freedom > 1 else 0.0
    later = (sqrt(kept * kinetic) + math.sqrt(share) * rng.standard_normal()) ** 2 + share * others
    return sqrt(later / kinetic)


def nose_hoover(frictions: Chain, ratio: Any, freedom: int, taus: float) -> tuple[Chain, Any]:
    """The chain `taus` later, and its factor on the velocities. `ratio` is kinetic energy over its target."""
    xi: list[Any] = [*frictions, 0.0]
    factor: Any = 1.0
    last = len(frictions) - 1

    def force(k: int) -> Any:
        return ratio * factor**2 - 1 if k == 0 else (freedom if k == 1 else 1) * xi[k - 1] ** 2 - 1

    def sweep(links: range, h: float) -> None:
        for k in links:
            damping = exp(-h / 4 * xi[k + 1])
            xi[k] = (xi[k] * damping + h / 2 * force(k)) * damping

    # Near equilibrium one substep does it. Far from it the chain is stiff, and needs many.
    for _ in range(_MOST_SUBSTEPS):
        rate = max(1.0, *map(abs, xi), *(abs(force(k)) ** 0.5 for k in range(last + 1)))
        h = min(taus, _CHAIN_PHASE / rate)
        sweep(range(last, -1, -1), h)
        factor *= exp(-h * xi[0])
        sweep(range(last + 1), h)
        taus -= h
        if taus <= 0:
            break
    return tuple(xi[:-1]), factor
