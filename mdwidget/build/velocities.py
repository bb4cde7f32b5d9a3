"""Thermal motion to start from."""

import numpy as np

from ..base import checks
from ..base.constants import BOLTZMANN
from ..model.system import System


def maxwell_boltzmann(system: System, temperature: float, *, seed: int = 0) -> System:
    """A copy of the system with velocities drawn from the Maxwell-Boltzmann distribution.

    Fixed atoms stay at rest. If there are none, so does the centre of mass of two or more atoms.

    Args:
        temperature: in K. The velocities are scaled to exactly this.
        seed: of the random numbers.
    """
    if not isinstance(system, System):
        raise TypeError(f"system is a {type(system).__name__}: give a System, or call sim.set_temperature")
    temperature = checks.number("temperature", temperature, at_least=0)
    rng = np.random.default_rng(checks.whole_number("seed", seed))
    free = np.ones((system.n_atoms, 3), dtype=bool)
    free[:, system.dimensions :] = False
    free[system.fixed] = free[system.sites] = False
    mass, freedoms = system.mass[:, None], int(free.sum())
    velocities = rng.normal(size=free.shape) * free / np.sqrt(np.where(mass > 0, mass, 1.0))
    if system.n_atoms > 1 and not len(system.fixed):
        velocities -= np.average(velocities, axis=0, weights=system.mass)
        freedoms -= system.dimensions
    if freedoms:
        velocities *= np.sqrt(freedoms * BOLTZMANN * temperature / np.sum(mass * velocities**2))
    return system.replace(velocities=velocities)
