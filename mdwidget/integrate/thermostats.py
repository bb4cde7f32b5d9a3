"""By how much a thermostat scales the velocities and a barostat the box, each time that it acts."""

from __future__ import annotations

import math
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ..expr.dual_number import DualNumber, exp, sqrt
from .integrators import Barostat, Integrator, NoseHoover, VelocityRescaling

THERMOSTAT_INTERVAL, THERMOSTAT_TURNS = 10, 10  # the most steps between turns, and the fewest turns per tau
BAROSTAT_INTERVAL, BAROSTAT_TURNS = 20, 20
_CHAIN_PHASE, _MOST_SUBSTEPS = 0.25, 1000
FIRST_STRAIN, LARGEST_DRIFT = 1e-3, 0.01  # of ln V
_MEMORY = 0.9

Number = TypeVar("Number", float, DualNumber)


def thermostat_interval(integrator: Integrator) -> int | None:
    """Steps between rescalings; None if there are none."""
    if not isinstance(integrator, VelocityRescaling | NoseHoover):
        return None
    return _interval(integrator.tau / integrator.dt / THERMOSTAT_TURNS, THERMOSTAT_INTERVAL)


def barostat_interval(barostat: Barostat, dt: float) -> int:
    if barostat.tau is None:
        return BAROSTAT_INTERVAL
    return _interval(barostat.tau / dt / BAROSTAT_TURNS, BAROSTAT_INTERVAL)


def _interval(steps: float, most: int) -> int:
    return max(1, int(min(steps + 1e-9, most)))


def rescaled_kinetic(kinetic: Any, kT: float, freedom: int, taus: float, rng: np.random.Generator) -> Any:
    """The kinetic energy, a float or a DualNumber, `taus` relaxation times later: Bussi's exact solution."""
    kept = math.exp(-taus)
    share = (1 - kept) * kT / 2
    others = rng.chisquare(freedom - 1) if freedom > 1 else 0.0
    return (sqrt(kept * kinetic) + math.sqrt(share) * rng.standard_normal()) ** 2 + share * others


def advance_chain(
    frictions: tuple[Number, ...], heat: Number, freedom: int, taus: float
) -> tuple[tuple[Number, ...], Number]:
    """A Nose-Hoover chain `taus` later, and its factor on the velocities.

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


class Piston(NamedTuple):
    """What the barostat has learnt of the bulk modulus from its own moves. It sets only their pace."""

    modulus: float | None = None
    response: float = 0.0  # the sum of -(change of pressure) * strain, with the older ones fading
    weight: float = 0.0  # the same for strain^2

    def strain(
        self, excess: float, least_modulus: float, kT_per_volume: float, taus: float, normal: float
    ) -> float:
        """The change of ln V, when the pressure is `excess` above its target."""
        if self.modulus is None:
            return FIRST_STRAIN
        modulus = max(self.modulus, least_modulus)
        if not modulus:
            return 0.0
        mobility = min(taus, 1 / BAROSTAT_TURNS) / modulus
        spread = math.sqrt(2 * kT_per_volume * mobility)
        limit = max(LARGEST_DRIFT, spread)
        return min(max(mobility * excess, -limit), limit) + spread * normal

    def learn(self, strain: float, pressure_change: float) -> Piston:
        response = _MEMORY * self.response - pressure_change * strain
        weight = _MEMORY * self.weight + strain**2
        measured = abs(response) / weight
        # A pace that followed every fluctuation would bias the volume.
        steady = self.modulus is not None and self.modulus / 4 <= measured <= 2 * self.modulus
        return Piston(self.modulus if steady else measured, response, weight)
