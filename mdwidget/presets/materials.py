"""The atoms and terms of the presets with many-body potentials."""

import numpy as np

from .. import build
from ..base.constants import AVOGADRO
from ..forces.catalogue.external import SphericalContainer
from ..forces.catalogue.materials import EmbeddedAtom, StillingerWeber
from ..forces.catalogue.potentials import Terms
from ..model.system import System

_COPPER, _SILICON = 0.3615, 0.5431  # lattice constants in nm, as commonly quoted
_WATER_MASS, _WATER_DENSITY = 18.015, 0.997  # in g/cm^3
_WIRE_RADIUS, _WIRE_BOX = 0.8, 2.8  # nm


def particle() -> tuple[System, Terms]:
    """A truncated octahedron, with eight (111) facets and six (100) ones."""
    steps = np.indices((11, 11, 11)).reshape(3, -1).T - 5
    far = np.abs(steps).sum(axis=1)
    system = System(steps[(far % 2 == 0) & (far <= 8)] * _COPPER / 2, elements="Cu")
    return system, (*EmbeddedAtom("Cu"), SphericalContainer(radius=1.9))


def wire() -> tuple[System, Terms]:
    """Along x, which is the crystal's [111]. It joins its own image, so straining the box pulls it."""
    axes = [(1, 1, 1), (-1, 1, 0), (-1, -1, 2)]
    crystal = build.lattice("fcc", (7, 10, 6), constant=_COPPER, orientation=axes, elements="Cu")
    assert crystal.box is not None
    along, across = crystal.positions[:, 0], crystal.positions[:, 1:]
    along = along + _COPPER / 12**0.5  # a plane on the box's face would flicker from end to end
    across = across - across[np.linalg.norm(across - across.mean(axis=0), axis=1).argmin()]
    positions = np.column_stack([along, across + _WIRE_BOX / 2])[np.hypot(*across.T) < _WIRE_RADIUS]
    return System(positions, (crystal.box[0, 0], _WIRE_BOX, _WIRE_BOX), elements="Cu"), EmbeddedAtom("Cu")


def silicon() -> tuple[System, Terms]:
    crystal = build.lattice("diamond", 4, constant=_SILICON, elements="Si")
    return crystal.replace(positions=crystal.positions + _SILICON / 8), StillingerWeber("Si")  # off the faces


def water() -> tuple[System, Terms]:
    """Cubic ice at the liquid's density, which equilibration melts."""
    density = _WATER_DENSITY * AVOGADRO / _WATER_MASS * 1e-21
    return build.lattice("diamond", 4, density=density, elements="O", mass=_WATER_MASS), StillingerWeber("mW")
