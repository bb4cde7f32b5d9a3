"""Molecular dynamics that you can take apart while it runs. Units: nm, ps, amu, e, kJ/mol, K, radians."""

from typing import Any as _Any

from .physics.catalogue.electrostatics import Coulomb, DampedCoulomb
from .physics.catalogue.van_der_waals import Attraction, LennardJones, Repulsion, SoftSphere
from .physics.integrators import Langevin, VelocityVerlet
from .physics.system import System
from .simulation.simulation import Simulation
from .simulation.stability import UnstableError
from .uses import presets

__all__ = [
    "Attraction",
    "Coulomb",
    "DampedCoulomb",
    "Langevin",
    "LennardJones",
    "Repulsion",
    "Simulation",
    "SoftSphere",
    "System",
    "UnstableError",
    "VelocityVerlet",
    "explore",
    "presets",
]


def explore(source: str | Simulation = "salt", **preset_keywords: _Any) -> _Any:
    """A live widget for a Simulation, or for a preset by name, which takes `presets.load`'s keywords."""
    from .ui import explore  # the engine runs with no Jupyter package installed

    return explore(source, **preset_keywords)
