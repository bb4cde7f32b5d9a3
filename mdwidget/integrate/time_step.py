"""A time step that was left out, chosen to suit the stiffest bond, angle or tether."""

import dataclasses
import math

import numpy as np

from ..base.checks import Floats
from ..forces.parts import Parts
from ..forces.stiffness import HarmonicFit, harmonic_fits, squared_frequencies
from ..model.system import System
from .integrators import DefaultStep, Integrator

# With fewer, the kinetic temperature of flexible water reads over 1% low.
STEPS_PER_PERIOD = 16


def with_stable_step(integrator: Integrator, parts: dict[str, Parts], system: System) -> Integrator:
    """The integrator, with a default time step shortened to suit the fastest vibration.

    `parts` are of all terms, on or off, so that no toggle changes the step.
    """
    if not isinstance(integrator.dt, DefaultStep):
        return integrator
    fits = harmonic_fits(parts, system.positions, system.box, ["bond", "angle", "external"])
    squares = (_squared_frequencies(rows, system) for rows in fits)
    fastest = math.sqrt(max(map(np.max, squares), default=0.0))
    dt = _round_down(integrator.step_like(2 * math.pi / max(fastest, 1.0) / STEPS_PER_PERIOD))
    return integrator if dt >= integrator.dt else dataclasses.replace(integrator, dt=DefaultStep(dt))


def _squared_frequencies(rows: HarmonicFit, system: System) -> Floats:
    """Each row's angular frequency squared. An angle is taken as a bond between its ends."""
    if rows.indices.shape[1] == 1:  # its stiffness is summed over the axes
        return rows.stiffness / system.dimensions * system.inverse_mass[rows.indices[:, 0]]
    return squared_frequencies(rows._replace(indices=rows.indices[:, [0, -1]]), system)


def _round_down(dt: float) -> float:
    """To 1, 2 or 5 times a power of ten."""
    power = math.floor(math.log10(dt))
    return max(step for digit in (1, 2, 5) if (step := float(f"{digit}e{power}")) <= dt * (1 + 1e-9))
