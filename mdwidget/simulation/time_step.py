"""A time step that was left out, chosen to suit the stiffest bond."""

import dataclasses
import math

import numpy as np

from ..physics.integrators import LONGEST_DEFAULT_STEP, DefaultStep, Integrator
from ..physics.parts import Part
from ..physics.system import System
from .springs import bonds, squared_frequencies

# With fewer, the kinetic temperature of flexible water reads over 1% low.
STEPS_PER_PERIOD = 16


def suited(integrator: Integrator, parts: dict[str, list[Part]], system: System) -> Integrator:
    """`parts` are those of every term, on or off, so that a tick never changes the step."""
    if not isinstance(integrator.dt, DefaultStep):
        return integrator
    rows = bonds(parts, system.positions, system.box)
    fastest = math.sqrt(max((np.max(squared_frequencies(bond, system)) for bond in rows), default=0.0))
    dt = _round_down(min(LONGEST_DEFAULT_STEP, 2 * math.pi / max(fastest, 1.0) / STEPS_PER_PERIOD))
    return integrator if dt == integrator.dt else dataclasses.replace(integrator, dt=DefaultStep(dt))


def _round_down(dt: float) -> float:
    """To 1, 2 or 5 times a power of ten."""
    power = math.floor(math.log10(dt))
    return max(step for digit in (1, 2, 5) if (step := float(f"{digit}e{power}")) <= dt * (1 + 1e-9))
