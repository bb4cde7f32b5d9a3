"""What each preset is made of. scripts/equilibrate.py turns these starting points into stored positions.

The parameters of argon, salt and water are commonly quoted ones. Those of "three-terms" and "butene" are
made up.
"""

import itertools
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib import resources
from typing import Any

import numpy as np

from .. import build, cv
from ..base.constants import AVOGADRO, BOLTZMANN
from ..forces.catalogue.bonded import CosineAngle, FeneBond, HarmonicAngle, HarmonicBond, PeriodicTorsion
from ..forces.catalogue.electrostatics import Coulomb, DampedCoulomb
from ..forces.catalogue.external import SoftWalls, SphericalContainer, Tether, UniformField
from ..forces.catalogue.van_der_waals import Attraction, LennardJones, Repulsion, SoftSphere
from ..forces.interaction import Interaction
from ..forces.metadynamics import Metadynamics
from ..integrate.integrators import Integrator, Langevin, VelocityVerlet
from ..model.system import System
from . import materials, villin

SIGMA, EPSILON, MASS = 0.34, 120 * BOLTZMANN, 39.95  # argon's, which the model systems borrow
GAS_BOX = (12.0, 10.0)  # nm
STATES = resources.files(__package__) / "states"
_ARGON: dict[str, Any] = {"mass": MASS, "sigma": SIGMA, "epsilon": EPSILON}
_CUTOFF = 0.85  # nm: 2.5 sigma
_BEADS = 64
_TWIST = cv.torsion(0, 1, 2, 3)  # of butene's carbons

Parts = tuple[System, tuple[Interaction, ...]]


@dataclass(frozen=True)
class Recipe:
    """How one preset is made."""

    parts: Callable[[], Parts]  # the atoms before equilibration, and the terms
    integrator: Integrator
    off: tuple[str, ...] = ()  # the terms that start switched off
    equilibration: int = 10_000  # steps; with none, no positions are stored
    melt: bool = False  # first for as many steps at twice the temperature
    doubled: bool = True  # whether a GPU gets twice the box along each axis
    # By name. In a box that is doubled for a GPU, their atoms are those of the first copy.
    observed: Mapping[str, Any] = field(default_factory=dict)
    is_available: Callable[[], bool] = lambda: True  # whether the libraries that it needs are installed


def thermalized(system: System, temperature: float, seed: int) -> System:
    """Velocities with no net momentum, scaled for a Langevin run, which counts all degrees of freedom."""
    mass, dimensions = system.mass, system.dimensions
    velocities = np.random.default_rng(seed).normal(size=(len(mass), dimensions)) / np.sqrt(mass)[:, None]
    velocities -= np.average(velocities, axis=0, weights=mass)
    velocities *= np.sqrt(BOLTZMANN * temperature / np.mean(mass[:, None] * velocities**2))
    return system.replace(velocities=velocities)


def _split_lj(cutoff: float | None) -> tuple[Interaction, ...]:
    """Lennard-Jones as two terms, each with its own checkbox."""
    return Repulsion(cutoff=cutoff), Attraction(cutoff=cutoff)


def _liquid(atoms: int, density: float, **kinds: Any) -> System:
    """A cube at this density in g/cm^3, whose atoms take the kinds in turn, like a chessboard's squares."""
    side = float(np.cbrt(atoms * np.mean(kinds["mass"]) / AVOGADRO / density) * 1e7)
    cells = math.ceil(atoms ** (1 / 3) - 1e-9)
    sites = np.array(list(itertools.product(range(cells), repeat=3)))
    even, odd = (sites[sites.sum(axis=1) % 2 == parity][: atoms // 2] for parity in (0, 1))
    positions = np.stack([even, odd], axis=1).reshape(-1, 3) * side / cells
    per_atom: dict[str, Any] = {key: np.resize(values, atoms) for key, values in kinds.items()}
    return System(positions, (side,) * 3, **per_atom)


def _dimer() -> Parts:
    system = System([(-0.22, 0, 0), (0.22, 0, 0)], **_ARGON)
    return system, (*_split_lj(None), SphericalContainer(radius=0.6))


def _argon() -> Parts:
    """The liquid of Rahman, Phys. Rev. 136, A405 (1964)."""
    return _liquid(500, 1.374, elements="Ar", **_ARGON), _split_lj(_CUTOFF)


def _cluster() -> Parts:
    """Mackay's icosahedron: a centre, 12 corners at one bond's length and at two, and 30 edges' middles."""
    golden = (1 + 5**0.5) / 2
    rectangle = [(0, a, b * golden) for a in (-1, 1) for b in (-1, 1)]
    corners = np.concatenate([np.roll(rectangle, shift, axis=1) for shift in range(3)]) / math.hypot(
        1, golden
    )
    edges = [a + b for a, b in itertools.combinations(corners, 2) if a @ b > 0.4]
    positions = 1.06 * SIGMA * np.concatenate([[(0, 0, 0)], corners, 2 * corners, edges])
    return System(positions, **_ARGON), (*_split_lj(None), SphericalContainer(radius=1.15))


def _salt() -> Parts:
    ions = {"elements": ("Na", "Cl"), "mass": (22.99, 35.45), "charge": (1.0, -1.0)}
    system = _liquid(512, 1.5, sigma=(0.2350, 0.4400), epsilon=(0.544, 0.418), **ions)
    return system, (*_split_lj(0.9), DampedCoulomb(cutoff=0.9))


def _water() -> Parts:
    system, (bonds, angles, _, coulomb) = build.water(80, periodic=False)
    return system, (*_split_lj(None), coulomb, bonds, angles, SphericalContainer(radius=1.25))


def _polymer() -> Parts:
    """The bead-spring chain of Kremer and Grest, J. Chem. Phys. 92, 5057 (1990), wound into a helix."""
    along = np.arange(_BEADS)
    helix = SIGMA * np.column_stack([1.9 * np.cos(along / 2), 1.9 * np.sin(along / 2), 0.2 * along])
    system = System(helix - helix.mean(axis=0), elements="bead", **_ARGON)
    return system, (
        *_split_lj(_CUTOFF),
        FeneBond(along[:-1, None] + (0, 1), r_max=1.5 * SIGMA, k=30 * EPSILON / SIGMA**2),
        CosineAngle(along[:-2, None] + (0, 1, 2), k=5 * EPSILON),
        SphericalContainer(radius=3.4, k=50.0),
    )


def _butene() -> Parts:
    """cis-2-Butene, with the carbons first. Its barrier is 50 kJ/mol, about a fifth of the real one."""
    cos, sin = 0.5, math.sqrt(3) / 2  # of 60 degrees
    inner, bond = np.array([0.067, -0.05, 0.0]), np.array([cos, sin, 0.0])
    outer, turns = inner + 0.15 * bond, np.radians([60, 180, 300])[:, None]
    around = np.cos(turns) * (-sin, cos, 0.0) + np.sin(turns) * (0.0, 0.0, 1.0)
    right = np.array([inner + 0.109 * bond * (1, -1, 1), *(outer + 0.109 * (bond + 8**0.5 * around) / 3)])
    mirror = np.array([-1, 1, 1])
    positions = np.array([outer * mirror, inner * mirror, inner, outer, *(right * mirror), *right])
    bonds = [(0, 1), (1, 2), (2, 3), (1, 4), (0, 5), (0, 6), (0, 7), (2, 8), (3, 9), (3, 10), (3, 11)]
    neighbours = [[i + j - atom for i, j in bonds if atom in (i, j)] for atom in range(4)]
    angles = [(i, atom, j) for atom in range(4) for i, j in itertools.combinations(neighbours[atom], 2)]
    is_carbon = np.arange(12) < 4
    system = System(
        positions,
        elements=["C"] * 4 + ["H"] * 8,
        sigma=np.where(is_carbon, 0.33, 0.24),
        epsilon=np.where(is_carbon, 0.3, 0.1),
        bonds=bonds,
        exclusions=[*bonds, *((i, j) for i, _, j in angles)],
    )
    lengths = [0.15, 0.134, 0.15, *[0.109] * 8]
    rest_angles = np.radians([120.0 if atom in (1, 2) else 109.5 for _, atom, _ in angles])
    return system, (
        HarmonicBond(bonds, r0=lengths, k=1e5),
        HarmonicAngle(angles, theta0=rest_angles, k=400.0),
        PeriodicTorsion([(0, 1, 2, 3)], name="Double bond", periodicity=2, phase=math.pi, k=25.0),
        PeriodicTorsion([(0, 2, 1, 4), (3, 1, 2, 8)], name="Flat carbons", periodicity=1, k=100.0),
        Repulsion(cutoff=None),
        # One half is held, so that the eye can follow the other.
        Tether([0, 1, 2], name="Clamp", k=2e4, **dict(zip(("x0", "y0", "z0"), positions[:3].T, strict=True))),
        SphericalContainer(radius=0.5),
        Metadynamics([_TWIST], height=1.2, width=0.25, bias_factor=15.0, every=200),
    )


def _gas() -> Parts:
    width, height = GAS_BOX
    sites = (np.indices((20, 12)).reshape(2, -1).T + 0.5) * width / 20
    return System(sites, dimensions=2, **_ARGON), (
        *_split_lj(_CUTOFF),
        UniformField(name="Gravity", gy=-0.015),
        SoftWalls(x_min=0.0, x_max=width, y_min=0.0, y_max=height),
    )


def _crystal() -> Parts:
    perfect = build.lattice("hexagonal", (21, 12), density=0.88 / SIGMA**2)
    positions = np.delete(perfect.positions, (104, 255, 390), axis=0)  # vacancies, which wander
    return System(positions, perfect.box, dimensions=2, **_ARGON), _split_lj(_CUTOFF)


def _mixture() -> Parts:
    """Two kinds that differ only in whom they attract, in two layers."""
    system = _liquid(500, 1.35, elements=("A", "B"), **_ARGON)
    upwards = system.positions[np.argsort(system.positions[:, 0], kind="stable")]
    layers = np.stack(np.split(upwards, 2), axis=1).reshape(-1, 3)

    def attraction(name: str, like: float, unlike: float) -> Interaction:
        epsilon = {("A", "A"): like, ("B", "B"): like, ("A", "B"): unlike}
        term: Interaction = Attraction(name=name, cutoff=_CUTOFF, epsilon=epsilon)
        return term

    terms = attraction("Like attracts like", EPSILON, 0.0), attraction("A attracts B", 0.0, EPSILON)
    return system.replace(positions=layers), (Repulsion(cutoff=_CUTOFF), *terms)


def _three_terms() -> Parts:
    ions = {"elements": ("K", "Cl"), "mass": (39.10, 35.45), "charge": (0.25, -0.25)}
    system = _liquid(500, 1.0, sigma=(0.30, 0.36), epsilon=(1.0, 1.0), **ions)
    coulomb = Coulomb(cutoff=0.9, truncation="force-shifted")
    return system, (LennardJones(cutoff=0.9), coulomb, SoftSphere(cutoff=0.9))


RECIPES = {
    "dimer": Recipe(_dimer, VelocityVerlet(dt=0.004), equilibration=0),
    "argon": Recipe(_argon, Langevin(dt=0.008, temperature=94.4, friction=1.0), melt=True),
    "cluster": Recipe(_cluster, Langevin(dt=0.008, temperature=25.0, friction=0.5)),
    "salt": Recipe(_salt, Langevin(dt=0.003, temperature=1300.0, friction=2.0), melt=True),
    "water": Recipe(_water, Langevin(dt=0.0005, temperature=300.0, friction=2.0), equilibration=60_000),
    "polymer": Recipe(
        _polymer,
        Langevin(dt=0.015, temperature=120.0, friction=0.1),
        off=("attraction", "cosine_angle"),
        equilibration=100_000,
        observed={"Radius of gyration": cv.gyration(range(_BEADS))},
    ),
    "gas-2d": Recipe(_gas, Langevin(dt=0.01, temperature=180.0, friction=0.1), equilibration=50_000),
    "crystal-2d": Recipe(_crystal, Langevin(dt=0.008, temperature=70.0, friction=0.5)),
    "mixture": Recipe(
        _mixture,
        Langevin(dt=0.01, temperature=150.0, friction=0.5),
        off=("A attracts B",),
        equilibration=20_000,
    ),
    "three-terms": Recipe(_three_terms, Langevin(dt=0.005, temperature=200.0, friction=1.0), melt=True),
    "butene": Recipe(
        _butene,
        Langevin(dt=0.001, temperature=300.0, friction=5.0),
        off=("metadynamics",),
        observed={"Torsion": _TWIST},
    ),
    "copper": Recipe(materials.particle, Langevin(dt=0.005, temperature=900.0, friction=1.0)),
    "wire": Recipe(materials.wire, Langevin(dt=0.005, temperature=300.0, friction=1.0), doubled=False),
    "silicon": Recipe(materials.silicon, Langevin(dt=0.002, temperature=600.0, friction=2.0)),
    "mw-water": Recipe(materials.water, Langevin(dt=0.005, temperature=300.0, friction=1.0), melt=True),
    "protein": Recipe(
        villin.parts,
        villin.INTEGRATOR,
        equilibration=0,
        observed=villin.OBSERVED,
        is_available=villin.is_available,
    ),
}
