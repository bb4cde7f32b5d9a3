"""Molecular dynamics that you can take apart while it runs. Units: nm, ps, amu, e, kJ/mol, K, radians."""

from collections.abc import Iterable as _Iterable
from typing import Any as _Any

from . import units
from .calculus import math
from .physics.catalogue import molecular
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
from .uses import analysis, build, presets
from .uses.files.atoms import from_ase, to_ase
from .uses.files.reading import read, read_frames
from .uses.files.saving import load
from .uses.from_openmm import from_openmm
from .uses.generic import elastic_model
from .uses.stencil import stencil
from .uses.sweep import sweep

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
    "analysis",
    "angle",
    "bond",
    "build",
    "elastic_model",
    "explore",
    "external",
    "from_ase",
    "from_openmm",
    "load",
    "math",
    "molecular",
    "pair",
    "presets",
    "read",
    "read_frames",
    "stencil",
    "sweep",
    "to_ase",
    "torsion",
    "units",
]


def explore(
    source: _Any = "salt", *, controls: _Iterable[str] | None = None, **preset_keywords: _Any
) -> _Any:
    """A live widget for a Simulation, or for a preset by name, which takes `presets.load`'s keywords.

    A structure file, a System or an ASE Atoms gets `elastic_model`, with its keywords. A saved run is loaded.
    `controls` names the controls that show; None is all of them.
    """
    from .ui import explore  # the engine runs with no Jupyter package installed

    return explore(source, controls=controls, **preset_keywords)
