"""Descriptions of how atoms move. The backends do the moving, and `coupling` the rescaling."""

from dataclasses import dataclass
from typing import ClassVar, TypeAlias

from .checks import number, whole_number

LONGEST_CHAIN = 20


@dataclass(frozen=True)
class VelocityVerlet:
    """Newton's equations at constant energy, with time step `dt` in ps."""

    dt: float = 0.002
    temperature: ClassVar[None] = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "dt", number("dt", self.dt, above=0))


@dataclass(frozen=True)
class Langevin:
    """Friction and random kicks hold the temperature (BAOAB): `dt` in ps, K, and `friction` in 1/ps."""

    dt: float = 0.002
    temperature: float = 300.0
    friction: float = 1.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "dt", number("dt", self.dt, above=0))
        object.__setattr__(self, "temperature", number("temperature", self.temperature, at_least=0))
        object.__setattr__(self, "friction", number("friction", self.friction, at_least=0))


@dataclass(frozen=True)
class VelocityRescaling:
    """One random factor on all velocities holds the temperature: `dt` in ps, K, and `tau` in ps.

    This is Bussi's thermostat. The kinetic energy relaxes in the time `tau`.
    """

    dt: float = 0.002
    temperature: float = 300.0
    tau: float = 0.5

    def __post_init__(self) -> None:
        object.__setattr__(self, "dt", number("dt", self.dt, above=0))
        object.__setattr__(self, "temperature", number("temperature", self.temperature, at_least=0))
        object.__setattr__(self, "tau", _coupling_time(self.tau, self.dt))


@dataclass(frozen=True)
class NoseHoover:
    """A chain of friction variables holds the temperature, with no noise: `dt` in ps, K, `tau` in ps."""

    dt: float = 0.002
    temperature: float = 300.0
    tau: float = 0.5
    chain: int = 3

    def __post_init__(self) -> None:
        object.__setattr__(self, "dt", number("dt", self.dt, above=0))
        object.__setattr__(self, "temperature", number("temperature", self.temperature, at_least=0))
        if not self.temperature:
            raise ValueError("NoseHoover cannot aim at 0 K: give more, or use md.VelocityRescaling")
        object.__setattr__(self, "tau", _coupling_time(self.tau, self.dt))
        object.__setattr__(self, "chain", whole_number("chain", self.chain, at_least=1))
        if self.chain > LONGEST_CHAIN:
            raise ValueError(f"chain is {self.chain}: give at most {LONGEST_CHAIN}; 3 is usual")


@dataclass(frozen=True)
class Barostat:
    """Stochastic cell rescaling holds the pressure, in kJ/mol/nm^3 (one bar is 0.0602214).

    `tau`, in ps, is how fast a gas's volume follows; a liquid's takes longer. None is 400 time steps.
    """

    pressure: float
    tau: float | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "pressure", number("pressure", self.pressure))
        if self.tau is not None:
            object.__setattr__(self, "tau", number("tau", self.tau, above=0))


def _coupling_time(tau: float, dt: float) -> float:
    tau = number("tau", tau, above=0)
    if tau < dt:
        raise ValueError(f"tau {tau:g} ps is shorter than the time step ({dt:g} ps): try {100 * dt:g} ps")
    return tau


Integrator: TypeAlias = VelocityVerlet | Langevin | VelocityRescaling | NoseHoover
