"""Descriptions of how atoms move. The backends do the moving, and `coupling` the rescaling."""

from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar, Self, TypeAlias

from ..base.checks import number, whole_number
from ..base.constants import BAR
from ..model.system import System

LONGEST_CHAIN = 20


class DefaultStep(float):
    """A time step that was left out. A Simulation shortens it if a bond needs that."""


_LEFT_OUT = DefaultStep(0.002)


def _time_step(dt: float) -> float:
    return dt if isinstance(dt, DefaultStep) else number("dt", dt, above=0)


class _Thermostat:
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


@dataclass(frozen=True)
class VelocityVerlet:
    """Newton's equations at constant energy, with time step `dt` in ps."""

    dt: float = _LEFT_OUT
    temperature: ClassVar[None] = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "dt", _time_step(self.dt))


@dataclass(frozen=True)
class Langevin(_Thermostat):
    """Friction and random kicks hold the temperature (BAOAB): `dt` in ps, K, and `friction` in 1/ps."""

    dt: float = _LEFT_OUT
    temperature: float = 300.0
    friction: float = 1.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "dt", _time_step(self.dt))
        object.__setattr__(self, "temperature", number("temperature", self.temperature, at_least=0))
        object.__setattr__(self, "friction", number("friction", self.friction, at_least=0))


@dataclass(frozen=True)
class VelocityRescaling(_Thermostat):
    """One random factor on all velocities holds the temperature: `dt` in ps, K, and `tau` in ps.

    This is Bussi's thermostat. The kinetic energy relaxes in the time `tau`.
    """

    dt: float = _LEFT_OUT
    temperature: float = 300.0
    tau: float = 0.5

    def __post_init__(self) -> None:
        object.__setattr__(self, "dt", _time_step(self.dt))
        object.__setattr__(self, "temperature", number("temperature", self.temperature, at_least=0))
        object.__setattr__(self, "tau", _coupling_time(self.tau, self.dt))


@dataclass(frozen=True)
class NoseHoover(_Thermostat):
    """A chain of friction variables holds the temperature, with no noise: `dt` in ps, K, `tau` in ps."""

    dt: float = _LEFT_OUT
    temperature: float = 300.0
    tau: float = 0.5
    chain: int = 3

    def __post_init__(self) -> None:
        object.__setattr__(self, "dt", _time_step(self.dt))
        object.__setattr__(self, "temperature", number("temperature", self.temperature, at_least=0))
        if not self.temperature:
            raise ValueError("NoseHoover cannot aim at 0 K: give more, or use md.VelocityRescaling")
        object.__setattr__(self, "tau", _coupling_time(self.tau, self.dt))
        object.__setattr__(self, "chain", whole_number("chain", self.chain, at_least=1))
        if self.chain > LONGEST_CHAIN:
            raise ValueError(f"chain is {self.chain}: give at most {LONGEST_CHAIN}; 3 is usual")


@dataclass(frozen=True)
class Barostat:
    """Stochastic cell rescaling holds the pressure, in kJ/mol/nm^3: one bar is `1 * md.units.bar`.

    `tau`, in ps, is how fast a gas's volume follows; a liquid's takes longer. None is 400 time steps.
    """

    pressure: float
    tau: float | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "pressure", number("pressure", self.pressure))
        if self.tau is not None:
            object.__setattr__(self, "tau", number("tau", self.tau, above=0))

    def __repr__(self) -> str:
        tau = "" if self.tau is None else f", tau={self.tau:g} ps"
        return f"<Barostat at {self.pressure:g} kJ/mol/nm^3, which is {self.pressure / BAR:.5g} bar{tau}>"


def _coupling_time(tau: float, dt: float) -> float:
    tau = number("tau", tau, above=0)
    if tau < dt:
        raise ValueError(f"tau {tau:g} ps is shorter than the time step ({dt:g} ps): try {100 * dt:g} ps")
    return tau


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
