"""The integrators and the barostat, as immutable settings.

The backends take the steps, and `core.coupling` applies the rescaling between them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np

from ..base.checks import number, whole_number
from ..base.constants import BAR
from ..model.system import System
from . import barostat, thermostats
from .thermostats import Chain

LONGEST_CHAIN = 20
_Rng: TypeAlias = Callable[[], np.random.Generator]  # called only if needed: making one takes long


class DefaultStep(float):
    """A time step that was left out. A Simulation shortens it if a bond needs that."""


@dataclass(frozen=True)
class _Integrator:
    dt: float = DefaultStep(0.002)

    def __post_init__(self) -> None:
        if not isinstance(self.dt, DefaultStep):
            vars(self)["dt"] = number("dt", self.dt, above=0)

    @property
    def atom_friction(self) -> float | None:
        """The friction on each atom in 1/ps, or None if the integrator conserves the total momentum."""
        return None

    @property
    def rescaling_interval(self) -> int | None:
        """The steps between two rescalings of the velocities, or None if there are none."""
        return None

    def rescale(self, chain: Chain, kinetic: Any, kT: float, freedom: int, rng: _Rng) -> tuple[Chain, Any]:
        """The thermostat's variables and its factor on the velocities, one `rescaling_interval` later."""
        return chain, 1.0


@dataclass(frozen=True)
class VelocityVerlet(_Integrator):
    """Newton's equations at constant energy, by the velocity Verlet method.

    A step is v += dt F / 2m, x += dt v, v += dt F / 2m (Swope, Andersen, Berens and Wilson, J. Chem. Phys.
    76, 637, 1982). Every integrator keeps constraints by RATTLE (Andersen, J. Comput. Phys. 52, 24, 1983).

    Args:
        dt: the time step in ps. Left out, it is 0.002, or less if a bond, angle or tether needs that.
    """

    temperature: ClassVar[None] = None


@dataclass(frozen=True)
class _Thermostat(_Integrator):
    temperature: float = 300.0

    def __new__(cls, *arguments: Any, **keywords: Any) -> Self:
        """Refuse unnamed arguments in OpenMM's order: temperature, friction, time step."""
        numbers = [float(x) for x in arguments if isinstance(x, Real)]
        if len(numbers) == len(arguments) > 0:
            first, last = numbers[0], numbers[-1]
            if 2 < first <= 10_000 or (len(numbers) == 3 and 0 < last <= min(0.05, first / 20)):
                dt = f"dt={last:g}, " * (len(numbers) == 3)
                raise ValueError(
                    f"the first argument of {cls.__name__} is the time step in ps, and {first:g} looks like "
                    f"a temperature: name the arguments, as in md.{cls.__name__}({dt}temperature={first:g})"
                )
        return super().__new__(cls)

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self)["temperature"] = number("temperature", self.temperature, at_least=0)


@dataclass(frozen=True)
class Langevin(_Thermostat):
    """Langevin dynamics: friction and random forces on each atom hold the temperature.

    It integrates m dv = F dt - friction m v dt + sqrt(2 friction m kT) dW by the BAOAB splitting
    (Leimkuhler and Matthews, Appl. Math. Res. eXpress 2013, 34, 2013).

    Args:
        dt: the time step in ps, as for VelocityVerlet.
        temperature: in K.
        friction: in 1/ps.
    """

    friction: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self)["friction"] = number("friction", self.friction, at_least=0)

    @property
    def atom_friction(self) -> float:
        return self.friction


@dataclass(frozen=True)
class _RescalingThermostat(_Thermostat):
    tau: float = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        tau = vars(self)["tau"] = number("tau", self.tau, above=0)
        if tau < (dt := self.dt):
            raise ValueError(f"tau {tau:g} ps is shorter than the time step ({dt:g} ps): try {100 * dt:g} ps")

    @property
    def rescaling_interval(self) -> int:
        return _interval(self.tau, self.dt, thermostats.RESCALINGS_PER_TAU, thermostats.LONGEST_INTERVAL)

    @property
    def _taus(self) -> float:
        """The time between two rescalings, in units of tau."""
        return self.rescaling_interval * self.dt / self.tau


@dataclass(frozen=True)
class VelocityRescaling(_RescalingThermostat):
    """Stochastic velocity rescaling: one random factor on all velocities holds the temperature.

    The kinetic energy of N degrees of freedom follows dK = (K0 - K) dt / tau + 2 sqrt(K K0 / (N tau)) dW,
    where K0 = N kT / 2 (Bussi, Donadio and Parrinello, J. Chem. Phys. 126, 014101, 2007).

    Args:
        dt: the time step in ps, as for VelocityVerlet.
        temperature: in K.
        tau: the relaxation time of the kinetic energy, in ps.
    """

    def rescale(self, chain: Chain, kinetic: Any, kT: float, freedom: int, rng: _Rng) -> tuple[Chain, Any]:
        return chain, thermostats.bussi(kinetic, kT, freedom, self._taus, rng())


@dataclass(frozen=True)
class NoseHoover(_RescalingThermostat):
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

    def rescale(self, chain: Chain, kinetic: Any, kT: float, freedom: int, rng: _Rng) -> tuple[Chain, Any]:
        frictions = (*chain, *[0.0] * self.chain)[: self.chain]
        return thermostats.nose_hoover(frictions, 2 * kinetic / (freedom * kT), freedom, self._taus)


@dataclass(frozen=True)
class Barostat:
    """Stochastic cell rescaling holds the pressure, by scaling the box alike in all directions.

    d ln V = (P - pressure) dt / (B tau) + sqrt(2 kT / (B V tau)) dW, where the bulk modulus B is estimated
    during the run (Bernetti and Bussi, J. Chem. Phys. 153, 114107, 2020).

    Args:
        pressure: in kJ/mol/nm^3. One bar is `1 * md.units.bar`.
        tau: the relaxation time of a gas's volume in ps; a liquid's is longer. None is 400 time steps.
    """

    pressure: float
    tau: float | None = None

    def __post_init__(self) -> None:
        vars(self)["pressure"] = number("pressure", self.pressure)
        if self.tau is not None:
            vars(self)["tau"] = number("tau", self.tau, above=0)

    def __repr__(self) -> str:
        tau = "" if self.tau is None else f", tau={self.tau:g} ps"
        return f"<Barostat at {self.pressure:g} kJ/mol/nm^3, which is {self.pressure / BAR:.5g} bar{tau}>"

    def interval(self, dt: float) -> int:
        """The steps of `dt` ps between two rescalings of the box."""
        return _interval(self.tau or np.inf, dt, barostat.RESCALINGS_PER_TAU, barostat.LONGEST_INTERVAL)


def _interval(tau: float, dt: float, per_tau: int, longest: int) -> int:
    return max(1, int(min(tau / dt / per_tau + 1e-9, longest)))


Integrator: TypeAlias = VelocityVerlet | Langevin | VelocityRescaling | NoseHoover


def check_integrator(integrator: object) -> None:
    if not isinstance(integrator, Integrator):
        raise TypeError(f"{integrator!r} is no integrator: give one such as md.VelocityVerlet(dt=0.002)")


def check_barostat(barostat: object, system: System) -> None:
    if barostat is None:
        return
    if not isinstance(barostat, Barostat):
        raise TypeError(
            f"{barostat!r} is no barostat: give one such as md.Barostat(1 * md.units.bar), or None"
        )
    if system.box is None:
        raise ValueError("open space has no volume for a barostat to change: give the System a box")
    if len(system.fixed):
        raise ValueError("a barostat would move the fixed atoms with the box: free them, or leave it out")
