"""Integrators: immutable settings, which list the operations of a step."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING, Any, ClassVar, Self

from ..base.checks import number
from ..base.constants import BOLTZMANN
from .moves import AddNoise, Drift, Forces, Kick, Move
from .operations import Operation


class DefaultStep(float):
    """A time step that was left out. A Simulation shortens it if a bond needs that."""


@dataclass(frozen=True)
class Integrator:
    """Velocity Verlet, unless a subclass lists other moves. A subclass is saved under its name."""

    KINDS: ClassVar[dict[str, type["Integrator"]]] = {}

    dt: float = DefaultStep(0.002)
    if TYPE_CHECKING:
        temperature: float | None = None  # a field of thermostats alone
    else:
        temperature = None

    def __init_subclass__(cls) -> None:
        Integrator.KINDS[cls.__name__] = cls

    def __post_init__(self) -> None:
        if not isinstance(self.dt, DefaultStep):
            vars(self)["dt"] = number("dt", self.dt, above=0)

    def moves(self) -> tuple[Move, ...]:
        """What each atom does in a step."""
        return Kick(self.dt / 2), Drift(self.dt), Forces(), Kick(self.dt / 2)

    def operations(self) -> tuple[Operation, ...]:
        """What is done to the whole system between steps."""
        return ()

    @property
    def atom_friction(self) -> float | None:
        """The friction on each atom in 1/ps, or None if the integrator conserves the total momentum."""
        return None

    def step_like(self, verlet_step: float) -> float:
        """The time step at which it is as stable as velocity Verlet is at this one."""
        return verlet_step


@dataclass(frozen=True)
class VelocityVerlet(Integrator):
    """Newton's equations at constant energy, by the velocity Verlet method.

    A step is v += dt F / 2m, x += dt v, v += dt F / 2m (Swope, Andersen, Berens and Wilson, J. Chem. Phys.
    76, 637, 1982). Every integrator keeps constraints by RATTLE (Andersen, J. Comput. Phys. 52, 24, 1983).

    Args:
        dt: the time step in ps. Left out, it is 0.002, or less if a bond, angle or tether needs that.
    """


@dataclass(frozen=True)
class Thermostat(Integrator):
    temperature: float = 300.0

    def __new__(cls, *arguments: Any, **keywords: Any) -> Self:
        """Refuse unnamed arguments in OpenMM's order: temperature, friction, time step."""
        numbers = [float(x) for x in arguments if isinstance(x, Real)]
        if len(numbers) == len(arguments) > 0:
            first, last = numbers[0], numbers[-1]
            could_be_step = len(numbers) < 3 or last < first  # Brownian steps and frictions can be large
            if (2 < first <= 10_000 and could_be_step) or (
                len(numbers) == 3 and 0 < last <= min(0.05, first / 20)
            ):
                dt = f"dt={last:g}, " * (len(numbers) == 3)
                raise ValueError(
                    f"the first argument of {cls.__name__} is the time step in ps, and {first:g} looks like "
                    f"a temperature: name the arguments, as in md.{cls.__name__}({dt}temperature={first:g})"
                )
        return super().__new__(cls)

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self)["temperature"] = number("temperature", self.temperature, at_least=0)

    @property
    def kT(self) -> float:
        return BOLTZMANN * self.temperature


@dataclass(frozen=True)
class Langevin(Thermostat):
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

    def moves(self) -> tuple[Move, ...]:
        half, noise = self.dt / 2, AddNoise(math.exp(-self.friction * self.dt), self.kT)
        return Kick(half), Drift(half), noise, Drift(half), Forces(), Kick(half)

    @property
    def atom_friction(self) -> float:
        return self.friction


@dataclass(frozen=True)
class LangevinMiddle(Langevin):
    """Langevin dynamics that keeps the velocities of each step's middle, as OpenMM's of this name does.

    It samples the same positions as Langevin, and its temperature reads right at the long steps that
    constraints allow. The total energy fluctuates more, since the velocities lag by half a step.
    """

    def moves(self) -> tuple[Move, ...]:
        """The closing kick waits for the next step. An empty one stands in, so that no kernel differs."""
        return Kick(self.dt), *super().moves()[1:-1], Kick(0.0)


def check_integrator(integrator: object) -> None:
    if not isinstance(integrator, Integrator):
        raise TypeError(f"{integrator!r} is no integrator: give one such as md.VelocityVerlet(dt=0.002)")
