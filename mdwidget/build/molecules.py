"""Chains of beads, and water."""

from math import ceil, cos, pi, sin
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..base import checks
from ..base.checks import Floats, Indices
from ..base.constants import AVOGADRO, BOLTZMANN
from ..forces.catalogue.bonded import HarmonicAngle, HarmonicBond
from ..forces.catalogue.electrostatics import Coulomb
from ..forces.catalogue.ewald import Ewald
from ..forces.catalogue.van_der_waals import LennardJones
from ..forces.interaction import Interaction
from ..model.system import System
from .lattices import lattice
from .limits import check_size
from .placement import sides_of

# TIP3P, as in OpenMM's tip3p.xml. Hydrogen has no Lennard-Jones energy, so sigma only sets its drawn size.
_WATER: dict[str, list[Any]] = {
    "elements": ["O", "H", "H"],
    "mass": [15.99943, 1.007947, 1.007947],
    "charge": [-0.834, 0.417, 0.417],
    "sigma": [0.31507524065751241, 0.2, 0.2],
    "epsilon": [0.635968, 0.0, 0.0],
}
# A CH2 group as one atom, with the commonly quoted Lennard-Jones parameters of TraPPE.
_METHYLENE = {"elements": "C", "mass": 14.027, "sigma": 0.395, "epsilon": 46 * BOLTZMANN}
_OH, _OH_STIFFNESS, _HOH, _HOH_STIFFNESS = 0.09572, 462750.4, 1.82421813418, 836.8
_WATER_CUTOFF, _LEAST_WATER_CUTOFF = 0.9, 0.35  # nm


class Chains(NamedTuple):
    """A System of chains, and the `indices` for its bond, angle and torsion terms."""

    system: System
    bonds: Indices
    angles: Indices
    torsions: Indices


class Water(NamedTuple):
    """A System of water and its interactions, which are the first two arguments of a Simulation."""

    system: System
    interactions: tuple[Interaction, ...]


def chains(
    n_chains: int,
    length: int,
    *,
    bond_length: float = 0.153,
    angle: float = 1.95,
    spacing: float = 0.5,
    box: ArrayLike | None = None,
    exclude: int = 2,
    **atoms: Any,
) -> Chains:
    """Zigzag (all-trans) chains side by side along x, as `(system, bonds, angles, torsions)`.

    The beads are the CH2 groups of TraPPE-UA (Martin and Siepmann, J. Phys. Chem. B 102, 2569, 1998), unless
    `elements=` is given.

    Args:
        n_chains: the number of chains.
        length: the number of atoms in each.
        bond_length: between neighbours in a chain, in nm.
        angle: between bonds, in radians; pi makes straight chains.
        spacing: the least distance between chains, in nm.
        box: three lengths in nm; None for open space.
        exclude: pair terms skip atoms up to this many bonds apart. With 2, those three apart are `special`.
        **atoms: further arguments of the System, such as `mass=`.
    """
    n_chains = checks.whole_number("n_chains", n_chains, at_least=1)
    length = checks.whole_number("length", length, at_least=2)
    exclude = checks.whole_number("exclude", exclude)
    bond_length = checks.number("bond_length", bond_length, above=0)
    spacing, angle = checks.number("spacing", spacing, above=0), checks.number("angle", angle, above=0)
    if angle > pi:
        raise ValueError(f"angle is {angle:g}: give it in radians, at most pi")
    farthest = min(3 if exclude == 2 else exclude, length - 1)  # in bonds, of the excluded and special pairs
    pairs = length - 1 + farthest * length - farthest * (farthest + 1) // 2
    remedy = "ask for fewer or shorter chains" + ", or a smaller exclude" * (exclude > 2)
    check_size(f"{n_chains:,} chains of {length:,}", remedy, n_chains * length, n_chains * pairs)
    along = np.arange(length)
    one = bond_length * np.column_stack([along * sin(angle / 2), along % 2 * cos(angle / 2), 0 * along])
    pitch = np.ptp(one, axis=0) + spacing
    if box is None:
        counts = np.array([1, *[ceil(n_chains**0.5)] * 2])
    else:
        sides = sides_of(box, (3,))
        counts = (sides / pitch + 1e-9).astype(int)
        if counts.prod() < n_chains:
            raise ValueError(
                f"the box holds {counts.prod()} such chains, not {n_chains}: each takes "
                f"{' x '.join(f'{side:.3g}' for side in pitch)} nm, so give a larger box or less spacing"
            )
        pitch = sides / counts
    places = np.column_stack(np.unravel_index(np.arange(n_chains) * counts.prod() // n_chains, counts))
    positions = ((places + 0.5) * pitch)[:, None] + one - np.ptp(one, axis=0) / 2

    def rows(*offsets: int) -> Indices:
        firsts = np.arange(n_chains)[:, None] * length + np.arange(length - offsets[-1])
        return (firsts.reshape(-1, 1) + offsets).astype(np.int32)

    skipped = [rows(0, apart) for apart in range(1, min(exclude, length - 1) + 1)]
    defaults: dict[str, Any] = {
        **({} if "elements" in atoms else _METHYLENE),
        "bonds": rows(0, 1),
        "exclusions": np.concatenate(skipped) if skipped else (),
        "special": rows(0, 3) if exclude == 2 else (),
    }
    system = System(positions.reshape(-1, 3), box, **defaults | atoms)
    return Chains(system, rows(0, 1), rows(0, 1, 2), rows(0, 1, 2, 3))


def water(n_molecules: int, *, periodic: bool = True, density: float = 0.997, seed: int = 0) -> Water:
    """Flexible TIP3P water on a grid, as `(system, interactions)`, with atoms in the order O, H, H.

    The model is that of Jorgensen et al., J. Chem. Phys. 79, 926 (1983), with the springs of OpenMM's
    tip3p.xml. Use a thermostat. A time step that is left out becomes 0.0005 ps.

    Args:
        n_molecules: the number of molecules.
        periodic: a cubic box with Ewald's sum, or else a droplet in open space with every pair counted.
        density: in g/cm^3.
        seed: of the molecules' random places and orientations.
    """
    count = checks.whole_number("n_molecules", n_molecules, at_least=1)
    periodic = checks.flag("periodic", periodic)
    check_size(f"{count:,} molecules of water", "ask for fewer molecules", 3 * count, 5 * count)
    per_nm3 = checks.number("density", density, above=0) * AVOGADRO * 1e-21 / np.sum(_WATER["mass"])
    rng = np.random.default_rng(checks.whole_number("seed", seed))
    side = float(count / per_nm3) ** (1 / 3)
    if periodic:
        # Of the cubic lattices with enough sites, the one whose neighbours are farthest apart.
        options = [("sc", 1, 1.0), ("bcc", 2, 0.75**0.5), ("fcc", 4, 0.5**0.5)]
        sizes = {kind: (ceil((count / sites) ** (1 / 3) - 1e-9), gap) for kind, sites, gap in options}
        kind = max(sizes, key=lambda kind: sizes[kind][1] / sizes[kind][0])
        grid = lattice(kind, sizes[kind][0], constant=side / sizes[kind][0]).positions
        oxygens = grid[np.sort(rng.choice(len(grid), count, replace=False))]
    else:
        grid = lattice("fcc", ceil(0.8 * count ** (1 / 3)) + 2, density=per_nm3).positions
        grid = grid - grid.mean(axis=0)
        oxygens = grid[np.argsort(np.linalg.norm(grid, axis=1).round(9), kind="stable")[:count]]

    first = 3 * np.arange(count)[:, None]
    bonds, angles = np.add(first, [0, 1, 0, 2]).reshape(-1, 2), np.add(first, [1, 0, 2])
    per_atom: dict[str, Any] = {key: values * count for key, values in _WATER.items()}
    system = System(
        _with_hydrogens(oxygens, rng),
        (side,) * 3 if periodic else None,
        exclusions=np.concatenate([bonds, angles[:, ::2]]),
        bonds=bonds,
        **per_atom,
    )
    cutoff = min(_WATER_CUTOFF, 0.45 * side)  # leaves a barostat room to shrink the box
    if periodic and cutoff < _LEAST_WATER_CUTOFF:
        raise ValueError(
            f"a box of {side:.2f} nm is too small for water: ask for more molecules, or a droplet"
        )
    bonded = (
        HarmonicBond(bonds, r0=_OH, k=_OH_STIFFNESS),
        HarmonicAngle(angles, theta0=_HOH, k=_HOH_STIFFNESS),
    )
    if periodic:
        return Water(system, (*bonded, LennardJones(cutoff=cutoff, tail=True), Ewald(cutoff=cutoff)))
    return Water(system, (*bonded, LennardJones(), Coulomb()))


def _with_hydrogens(oxygens: Floats, rng: np.random.Generator) -> Floats:
    """Each molecule at its rest shape, in a random orientation."""
    axis, across = rng.normal(size=(2, len(oxygens), 3))
    across = np.cross(axis, across)
    axis *= _OH * cos(_HOH / 2) / np.linalg.norm(axis, axis=1, keepdims=True)
    across *= _OH * sin(_HOH / 2) / np.linalg.norm(across, axis=1, keepdims=True)
    return np.stack([oxygens, oxygens + axis + across, oxygens + axis - across], axis=1).reshape(-1, 3)
