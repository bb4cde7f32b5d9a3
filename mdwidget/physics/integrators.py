"""Descriptions of how atoms move. The backends do the moving."""

from dataclasses import dataclass
from typing import ClassVar, TypeAlias

from .checks import number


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


Integrator: TypeAlias = VelocityVerlet | Langevin
