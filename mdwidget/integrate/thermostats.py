"""The global thermostats, which take velocity Verlet steps and rescale all velocities every few of them."""

from dataclasses import dataclass
from functools import reduce
from typing import Any

from ..base.checks import number, whole_number
from ..expr.math import exp, log, maximum, minimum, sqrt, where
from .integrators import Thermostat
from .operations import Operation, Variables, period_for

AT_REST = 1e-10  # a kinetic energy below this share of the wanted one is rounding error
LONGEST_CHAIN = 20
_LONGEST_PERIOD, _RESCALINGS_PER_TAU = 10, 10
_CHAIN_PHASE = 0.25


def _is_at_rest(v: Variables) -> Any:
    """No factor would warm such atoms, so the host is called to give them velocities."""
    wanted = v["freedom"] * v["kT"]
    at_rest = v["kinetic"] <= AT_REST * wanted
    v["at_rest"] = at_rest & (wanted > 0)
    v.halt(v["at_rest"])
    return at_rest | (v["freedom"] <= 0)


def velocity_rescaling(v: Variables) -> None:
    """The exact solution for the kinetic energy, `taus` relaxation times later."""
    # A chi-squared number, by Marsaglia and Tsang's method (ACM Trans. Math. Softw. 26, 363, 2000).
    shape, x = (v["freedom"] - 1) / 2, v.normal(1)
    d = shape + 2 / 3
    cube = (1 + x / sqrt(9 * d)) ** 3
    accepted = (cube > 0) & (log(v["uniform_2"]) < x**2 / 2 + d * (1 - cube + log(cube)))
    others = where(shape > 0, 2 * d * cube * exp(log(v["uniform_3"]) / shape), 0.0)

    kept, at_rest = exp(-v["taus"]), _is_at_rest(v)
    share = (1 - kept) * v["kT"] / 2
    later = (sqrt(kept * v["kinetic"]) + sqrt(share) * v.normal(0)) ** 2 + share * others
    v.scale_velocities(where(accepted & ~at_rest, sqrt(later / v["kinetic"]), 1.0), again=~accepted)


def nose_hoover_chain(v: Variables, length: int) -> None:
    """One symmetric substep of the chain. Near equilibrium one does it; far from it the chain is stiff."""
    first, at_rest = v["passes"] == 0, _is_at_rest(v)
    left = where(at_rest, 0.0, where(first, v["taus"], v["taus_left"]))
    factor = where(first, 1.0, v["velocity_factor"])
    ratio = where(at_rest, 1.0, 2 * v["kinetic"] / (v["freedom"] * v["kT"]))
    xi = [*(v[f"friction_{k}"] for k in range(length)), 0.0]  # in units of 1/tau

    def force(k: int) -> Any:
        return ratio * factor**2 - 1 if k == 0 else (v["freedom"] if k == 1 else 1) * xi[k - 1] ** 2 - 1

    def sweep(links: range) -> None:
        for k in links:
            damping = exp(-h / 4 * xi[k + 1])
            xi[k] = (xi[k] * damping + h / 2 * force(k)) * damping

    rate = sqrt(reduce(maximum, (maximum(xi[k] ** 2, abs(force(k))) for k in range(length)), 1.0))
    h = minimum(left, _CHAIN_PHASE / rate)
    sweep(range(length - 1, -1, -1))
    factor *= exp(-h * xi[0])
    sweep(range(length))
    for k in range(length):
        v[f"friction_{k}"] = xi[k]
    v["taus_left"] = left - h
    v.scale_velocities(factor, again=h < left)


@dataclass(frozen=True)
class GlobalThermostat(Thermostat):
    tau: float = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        tau = vars(self)["tau"] = number("tau", self.tau, above=0)
        if tau < (dt := self.dt):
            raise ValueError(f"tau {tau:g} ps is shorter than the time step ({dt:g} ps): try {100 * dt:g} ps")

    def rescaling(self, equations: Any, *options: Any, state: tuple[str, ...] = ()) -> tuple[Operation]:
        """These equations, often enough for `tau`. They read their period in units of it, as `taus`."""
        period = period_for(self.tau, self.dt, _RESCALINGS_PER_TAU, _LONGEST_PERIOD)
        return (Operation(equations, period, options, {"taus": period * self.dt / self.tau}, state),)


@dataclass(frozen=True)
class VelocityRescaling(GlobalThermostat):
    """Stochastic velocity rescaling: one random factor on all velocities holds the temperature.

    The kinetic energy of N degrees of freedom follows dK = (K0 - K) dt / tau + 2 sqrt(K K0 / (N tau)) dW,
    where K0 = N kT / 2 (Bussi, Donadio and Parrinello, J. Chem. Phys. 126, 014101, 2007).

    Args:
        dt: the time step in ps, as for VelocityVerlet.
        temperature: in K.
        tau: the relaxation time of the kinetic energy, in ps.
    """

    def operations(self) -> tuple[Operation, ...]:
        return self.rescaling(velocity_rescaling)


@dataclass(frozen=True)
class NoseHoover(GlobalThermostat):
    """A Nose-Hoover chain: deterministic friction variables hold the temperature.

    With N degrees of freedom, the first has the mass N kT tau^2 and the others kT tau^2
    (Martyna, Klein and Tuckerman, J. Chem. Phys. 97, 2635, 1992).

    Args:
        dt: the time step in ps, as for VelocityVerlet.
        temperature: in K, above 0.
        tau: the time scale of the friction variables, in ps.
        chain: how many there are, from 1 to 20.
    """

    chain: int = 3

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.temperature:
            raise ValueError("NoseHoover cannot aim at 0 K: give more, or use md.VelocityRescaling")
        vars(self)["chain"] = whole_number("chain", self.chain, at_least=1)
        if self.chain > LONGEST_CHAIN:
            raise ValueError(f"chain is {self.chain}: give at most {LONGEST_CHAIN}; 3 is usual")

    def operations(self) -> tuple[Operation, ...]:
        frictions = tuple(f"friction_{k}" for k in range(self.chain))
        return self.rescaling(nose_hoover_chain, self.chain, state=frictions)
