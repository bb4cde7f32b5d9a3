"""Brownian dynamics."""

import math
from dataclasses import dataclass

from ..base.checks import number
from .integrators import Thermostat
from .moves import AddNoise, Drift, Forces, Kick, Move


@dataclass(frozen=True)
class Brownian(Thermostat):
    """Brownian dynamics: Langevin's without inertia, so that a free atom diffuses with D = kT / (m friction).

    A step is x += dt F / (m friction) + sqrt(2 D dt) (g + g') / 2, where the normal number g' is the next
    step's g (Leimkuhler and Matthews, Appl. Math. Res. eXpress 2013, 34, 2013). The velocities hold g, as
    sqrt(kT / m) g, so they have the Maxwell-Boltzmann distribution but say nothing of the path.

    Args:
        dt: the time step in ps. It is stable while sqrt(2 dt / friction) would be for VelocityVerlet.
        temperature: in K.
        friction: in 1/ps, above 0.
    """

    friction: float = 100.0

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self)["friction"] = number("friction", self.friction, above=0)

    def moves(self) -> tuple[Move, ...]:
        time = math.sqrt(2 * self.dt / self.friction)
        return Kick(time), Drift(time / 2), AddNoise(0.0, self.kT), Drift(time / 2), Forces()

    @property
    def atom_friction(self) -> float:
        return self.friction

    def step_like(self, verlet_step: float) -> float:
        return self.friction * verlet_step**2 / 2
