"""Thermostats that rescale all velocities every few steps.

The functions take the kinetic energy as a float, or as a Dual for the derivative of a trajectory.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..expr.dual import exp, sqrt
from .integrators import Integrator, NoseHoover, VelocityRescaling

LONGEST_INTERVAL = 10  # steps between two rescalings
RESCALINGS_PER_TAU = 10  # at least
_CHAIN_PHASE, _MOST_SUBSTEPS = 0.25, 1000


def interval(integrator: Integrator) -> int | None:
    """Steps between two rescalings; None if there are none."""
    if not isinstance(integrator, VelocityRescaling | NoseHoover):
        return None
    return max(1, int(min(integrator.tau / integrator.dt / RESCALINGS_PER_TAU + 1e-9, LONGEST_INTERVAL)))


def rescaling(
    thermostat: Integrator,
    chain: tuple[Any, ...],
    kinetic: Any,
    kT: float,
    freedom: int,
    time: float,
    rng: Callable[[], np.random.Generator],
) -> tuple[tuple[Any, ...], Any]:
    """The Nose-Hoover chain, if any, and the factor on the velocities, after `time` ps of coupling."""
    assert isinstance(thermostat, VelocityRescaling | NoseHoover)
    taus = time / thermostat.tau
    if isinstance(thermostat, NoseHoover):
        chain = (*chain, *[0.0] * thermostat.chain)[: thermostat.chain]
        return _nose_hoover(chain, 2 * kinetic / (freedom * kT), freedom, taus)
    return chain, sqrt(_bussi(kinetic, kT, freedom, taus, rng()) / kinetic)


def _bussi(kinetic: Any, kT: float, freedom: int, taus: float, rng: np.random.Generator) -> Any:
    """The kinetic energy `taus` relaxation times later, under stochastic velocity rescaling.

    It is the exact solution of Bussi, Donadio and Parrinello, J. Chem. Phys. 126, 014101 (2007).
    """
    kept = math.exp(-taus)
    share = (1 - kept) * kT / 2
    others = rng.chisquare(freedom - 1) if freedom > 1 else 0.0
    return (sqrt(kept * kinetic) + math.sqrt(share) * rng.standard_normal()) ** 2 + share * others


def _nose_hoover(
    frictions: tuple[Any, ...], heat: Any, freedom: int, taus: float
) -> tuple[tuple[Any, ...], Any]:
    """A Nose-Hoover chain `taus` later, and its factor on the velocities.

    The chain is that of Martyna, Klein and Tuckerman, J. Chem. Phys. 97, 2635 (1992).
    `frictions` are in units of 1/tau, and `heat` is the kinetic energy as a share of its target.
    """
    xi: list[Any] = [*frictions, 0.0]
    factor: Any = 1.0
    last = len(frictions) - 1

    def push(k: int) -> Any:
        return heat * factor**2 - 1 if k == 0 else (freedom if k == 1 else 1) * xi[k - 1] ** 2 - 1

    def sweep(links: range, h: float) -> None:
        for k in links:
            damping = exp(-h / 4 * xi[k + 1])
            xi[k] = (xi[k] * damping + h / 2 * push(k)) * damping

    # Near equilibrium one substep does it. Far from it the chain is stiff, and needs many.
    for _ in range(_MOST_SUBSTEPS):
        rate = max(1.0, *map(abs, xi), *(abs(push(k)) ** 0.5 for k in range(last + 1)))
        h = min(taus, _CHAIN_PHASE / rate)
        sweep(range(last, -1, -1), h)
        factor *= exp(-h * xi[0])
        sweep(range(last + 1), h)
        taus -= h
        if taus <= 0:
            break
    return tuple(xi[:-1]), factor
