"""Molecular dynamics that you can take apart while it runs. Units: nm, ps, amu, e, kJ/mol, K, radians."""

from collections.abc import Iterable as _Iterable
from typing import Any as _Any

from . import analysis, build, cv, presets, units
from .core.stability import UnstableError
from .expr import math
from .forces.calculator import Calculator
from .forces.catalogue import molecular
from .forces.catalogue.bonded import (
    CosineAngle,
    FeneBond,
    HarmonicAngle,
    HarmonicBond,
    MorseBond,
    PeriodicTorsion,
)
from .forces.catalogue.covalent import (
    StillingerWeberPair,
    StillingerWeberTriplet,
    TersoffAttraction,
    TersoffRepulsion,
)
from .forces.catalogue.electrostatics import Coulomb, DampedCoulomb, ReactionField, Yukawa
from .forces.catalogue.ewald import Ewald
from .forces.catalogue.external import SoftWalls, SphericalContainer, Tether, UniformField
from .forces.catalogue.gravity import Gravity
from .forces.catalogue.materials import EmbeddedAtom, StillingerWeber, Tersoff
from .forces.catalogue.metallic import SecondMomentPair
from .forces.catalogue.restraint import Restraint
from .forces.catalogue.van_der_waals import (
    Attraction,
    Buckingham,
    Gaussian,
    LennardJones,
    Mie,
    Morse,
    Repulsion,
    SoftSphere,
)
from .forces.decorators import angle, bias, bond, external, pair, torsion, triplet
from .forces.formula import Formula
from .forces.interaction import Parameter
from .forces.metadynamics import Metadynamics
from .forces.tabulated import Tabulated
from .forces.two_functions import BondOrder, Embedding
from .importers.elastic import elastic_model
from .importers.openmm import from_openmm
from .importers.protein import protein
from .integrate.barostat import Barostat
from .integrate.brownian import Brownian
from .integrate.deformation import Deformation
from .integrate.integrators import Langevin, LangevinMiddle, VelocityVerlet
from .integrate.motion import MovingGroup
from .integrate.thermostats import NoseHoover, VelocityRescaling
from .io.ase import from_ase, to_ase
from .io.potentials.read import read_potential
from .io.read import read, read_frames
from .model.system import System
from .simulation import PAGE_WRITER as _PAGE_WRITER
from .simulation import Simulation, load
from .stencils import stencil
from .sweeps import sweep

__all__ = [
    "Attraction",
    "Barostat",
    "BondOrder",
    "Brownian",
    "Buckingham",
    "Calculator",
    "CosineAngle",
    "Coulomb",
    "DampedCoulomb",
    "Deformation",
    "EmbeddedAtom",
    "Embedding",
    "Ewald",
    "FeneBond",
    "Formula",
    "Gaussian",
    "Gravity",
    "HarmonicAngle",
    "HarmonicBond",
    "Langevin",
    "LangevinMiddle",
    "LennardJones",
    "Metadynamics",
    "Mie",
    "Morse",
    "MorseBond",
    "MovingGroup",
    "NoseHoover",
    "Parameter",
    "PeriodicTorsion",
    "ReactionField",
    "Repulsion",
    "Restraint",
    "SecondMomentPair",
    "Simulation",
    "SoftSphere",
    "SoftWalls",
    "SphericalContainer",
    "StillingerWeber",
    "StillingerWeberPair",
    "StillingerWeberTriplet",
    "System",
    "Tabulated",
    "Tersoff",
    "TersoffAttraction",
    "TersoffRepulsion",
    "Tether",
    "UniformField",
    "UnstableError",
    "VelocityRescaling",
    "VelocityVerlet",
    "Yukawa",
    "analysis",
    "angle",
    "bias",
    "bond",
    "build",
    "cv",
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
    "protein",
    "read",
    "read_frames",
    "read_potential",
    "stencil",
    "sweep",
    "to_ase",
    "torsion",
    "triplet",
    "units",
]


def explore(
    source: _Any = "salt",
    *,
    controls: _Iterable[str] | None = None,
    style: str | None = None,
    colour: str | None = None,
    hide: str | None = None,
    water: bool | None = None,
    contacts: bool | None = None,
    defects: bool | None = None,
    surfaces: bool | None = None,
    **preset_keywords: _Any,
) -> _Any:
    """A live widget for a Simulation, or for a preset by name, which takes `presets.load`'s keywords.

    A structure file, a System or an ASE Atoms gets `elastic_model`, with its keywords. A saved run is loaded.
    The arguments from `style` on are what the View drawer opens with. None leaves each to suit the atoms.

    Args:
        controls: the names of the controls that show. None is all of them.
        style: "cartoon", "cartoon and sticks", "sticks" or "balls".
        colour: "element", "crystal structure", "speed", "charge", "energy", "pressure", "shear stress",
            "stress along x" (or y, or z), "secondary structure", "residue type", "sequence" or "chain".
        hide: a selection of atoms not to draw.
        water: whether water shows. Around a protein or a nucleic acid it does not.
        contacts: whether hydrogen bonds and salt bridges show, as dashed lines.
        defects: whether the perfect crystal is hidden, so that only its defects show.
        surfaces: False hides the outermost atoms, as of a wire.
    """
    from .ui import explore  # the engine runs with no Jupyter package installed

    view = {"style": style, "colour": colour, "hide": hide, "water": water, "contacts": contacts}
    view |= {"defects": defects, "surfaces": surfaces}
    return explore(source, controls=controls, **view, **preset_keywords)


def _write_page(*arguments: _Any, **options: _Any) -> None:
    from .ui.page.document import write

    write(*arguments, **options)


_PAGE_WRITER.append(_write_page)
