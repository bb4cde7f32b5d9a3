"""Molecular dynamics that you can take apart while it runs. Units: nm, ps, amu, e, kJ/mol, K, radians."""

from typing import Any as _Any

from .calculus import math
from .physics.catalogue.bonded import (
    CosineAngle,
    FeneBond,
    HarmonicAngle,
    HarmonicBond,
    MorseBond,
    PeriodicTorsion,
)
from .physics.catalogue.electrostatics import Coulomb, DampedCoulomb, ReactionField, Yukawa
from .physics.catalogue.ewald import Ewald
from .physics.catalogue.external import SoftWalls, SphericalContainer, Tether, UniformField
from .physics.catalogue.gravity import Gravity
from .physics.catalogue.van_der_waals import (
    Attraction,
    Buckingham,
    Gaussian,
    LennardJones,
    Mie,
    Morse,
    Repulsion,
    SoftSphere,
)
from .physics.definition import angle, bond, external, pair, torsion
from .physics.formula import Formula
from .physics.integrators import Barostat, Langevin, NoseHoover, VelocityRescaling, VelocityVerlet
from .physics.interaction import Parameter
from .physics.system import System
from .simulation.simulation import Simulation
from .simulation.stability import UnstableError
from .uses import build, presets
from .uses.stencil import stencil

__all__ = [
    "Attraction",
    "Barostat",
    "Buckingham",
    "CosineAngle",
    "Coulomb",
    "DampedCoulomb",
    "Ewald",
    "FeneBond",
    "Formula",
    "Gaussian",
    "Gravity",
    "HarmonicAngle",
    "HarmonicBond",
    "Langevin",
    "LennardJones",
    "Mie",
    "Morse",
    "MorseBond",
    "NoseHoover",
    "Parameter",
    "PeriodicTorsion",
    "ReactionField",
    "Repulsion",
    "Simulation",
    "SoftSphere",
    "SoftWalls",
    "SphericalContainer",
    "System",
    "Tether",
    "UniformField",
    "UnstableError",
    "VelocityRescaling",
    "VelocityVerlet",
    "Yukawa",
    "angle",
    "bond",
    "build",
    "explore",
    "external",
    "math",
    "pair",
    "presets",
    "stencil",
    "torsion",
]


def explore(source: str | Simulation = "salt", **preset_keywords: _Any) -> _Any:
    """A live widget for a Simulation, or for a preset by name, which takes `presets.load`'s keywords."""
    from .ui import explore  # the engine runs with no Jupyter package installed

    return explore(source, **preset_keywords)
