"""Water: flexible, or rigid with three or four sites."""

import itertools
from math import ceil, cos, radians, sin
from typing import Any, NamedTuple

import numpy as np

from ..base import checks
from ..base.checks import Floats
from ..base.constants import AVOGADRO, BOLTZMANN
from ..forces.catalogue.bonded import HarmonicAngle, HarmonicBond
from ..forces.catalogue.electrostatics import Coulomb
from ..forces.catalogue.ewald import Ewald
from ..forces.catalogue.van_der_waals import LennardJones
from ..forces.interaction import Interaction
from ..model.elements import VIRTUAL
from ..model.system import System
from .lattices import lattice
from .limits import check_size


class _Model(NamedTuple):
    length: float  # from O to H, in nm
    angle: float
    charge: float  # of a hydrogen
    sigma: float  # of the oxygen, like epsilon
    epsilon: float
    to_site: float = 0.0  # from O along the bisector to the site M, which then has the negative charge


# As in OpenMM's tip3p.xml, spce.xml and opc.xml. TIP4P/2005 has the commonly quoted values.
_MODELS = {
    "tip3p": _Model(0.09572, 1.82421813418, 0.417, 0.31507524065751241, 0.635968),
    "spc/e": _Model(0.1, 1.91061193216, 0.4238, 0.31657195050398818, 0.6497752),
    "tip4p/2005": _Model(0.09572, radians(104.52), 0.5564, 0.31589, 93.2 * BOLTZMANN, 0.01546),
    "opc": _Model(0.087243313, 1.8081424254418306, 0.679142, 0.3166552081964338, 0.890358601592, 0.015939833),
}
_MASSES = 15.99943, 1.007947, 1.007947
_OH_STIFFNESS, _HOH_STIFFNESS = 462750.4, 836.8
_HYDROGEN_SIZE = 0.2  # nm. It has no Lennard-Jones energy, so this only sets how it is drawn.
_CUTOFF, _LEAST_CUTOFF = 0.9, 0.35  # nm


class Water(NamedTuple):
    """A System of water and its interactions, which are the first two arguments of a Simulation."""

    system: System
    interactions: tuple[Interaction, ...]


def water(
    n_molecules: int,
    *,
    model: str | None = None,
    periodic: bool = True,
    density: float = 0.997,
    seed: int = 0,
) -> Water:
    """Water on a grid, as `(system, interactions)`, with atoms in the order O, H, H and any fourth site.

    Use a thermostat. With no `model` it is flexible TIP3P (Jorgensen et al., J. Chem. Phys. 79, 926, 1983),
    with the springs of OpenMM's tip3p.xml, and a time step that is left out becomes 0.0005 ps.

    Args:
        n_molecules: the number of molecules.
        model: "tip3p", "spc/e", "tip4p/2005" or "opc", which are rigid and take steps of 0.002 ps.
        periodic: a cubic box with Ewald's sum, or else a droplet in open space with every pair counted.
        density: in g/cm^3.
        seed: of the molecules' random places and orientations.
    """
    count = checks.whole_number("n_molecules", n_molecules, at_least=1)
    periodic, own = (
        checks.flag("periodic", periodic),
        _MODELS["tip3p" if model is None else _model_name(model)],
    )
    size = 4 if own.to_site else 3
    check_size(
        f"{count:,} molecules of water", "ask for fewer molecules", size * count, (3 * size - 4) * count
    )
    per_nm3 = checks.number("density", density, above=0) * AVOGADRO * 1e-21 / np.sum(_MASSES)
    rng = np.random.default_rng(checks.whole_number("seed", seed))
    side = float(count / per_nm3) ** (1 / 3)
    cutoff = min(_CUTOFF, 0.45 * side)  # leaves a barostat room to shrink the box
    if periodic and cutoff < _LEAST_CUTOFF:
        raise ValueError(
            f"a box of {side:.2f} nm is too small for water: ask for more molecules, or a droplet"
        )
    oxygens = _in_box(count, side, rng) if periodic else _in_droplet(count, per_nm3)

    def rows(*each: tuple[float, ...], atoms: int = 2) -> Any:
        """These rows of one molecule, for all. Their first columns are atoms."""
        shifts = size * np.arange(count)[:, None, None] * (np.arange(len(each[0])) < atoms)
        return (shifts + each).reshape(-1, len(each[0]))

    bonds, across = rows((0, 1), (0, 2)), 2 * own.length * sin(own.angle / 2)
    weight = own.to_site / (2 * own.length * cos(own.angle / 2))
    per_atom: dict[str, list[Any]] = {
        "elements": ["O", "H", "H", VIRTUAL],
        "names": ["O", "H1", "H2", "M"],
        "mass": [*_MASSES, 0.0],
        "charge": [-2 * own.charge * (size == 3), own.charge, own.charge, -2 * own.charge],
        "sigma": [own.sigma, _HYDROGEN_SIZE, _HYDROGEN_SIZE, 0.0],
        "epsilon": [own.epsilon, 0.0, 0.0, 0.0],
    }
    properties: dict[str, Any] = {key: values[:size] * count for key, values in per_atom.items()}
    system = System(
        _with_hydrogens(oxygens, own, rng)[:, :size].reshape(-1, 3),
        (side,) * 3 if periodic else None,
        exclusions=rows(*itertools.combinations(range(size), 2)),
        bonds=bonds,
        constraints=rows((0, 1, own.length), (0, 2, own.length), (1, 2, across)) if model else (),
        virtual_sites=rows((3, 0, 1, 2, weight, weight), atoms=4) if own.to_site else (),
        residue_names="HOH",
        residue_ids=np.arange(1, count + 1).repeat(size),
        **properties,
    )
    pairs = (
        (LennardJones(cutoff=cutoff, tail=True), Ewald(cutoff=cutoff))
        if periodic
        else (LennardJones(), Coulomb())
    )
    if model:
        return Water(system, pairs)
    bends = HarmonicAngle(rows((1, 0, 2), atoms=3), theta0=own.angle, k=_HOH_STIFFNESS)
    return Water(system, (HarmonicBond(bonds, r0=own.length, k=_OH_STIFFNESS), bends, *pairs))


def _model_name(model: object) -> str:
    """However its case and punctuation are written, as in "SPCE" or "tip4p-2005"."""
    known = {"".join(filter(str.isalnum, name)): name for name in _MODELS}
    return checks.one_of("model", known.get("".join(filter(str.isalnum, str(model).lower())), model), _MODELS)


def _in_box(count: int, side: float, rng: np.random.Generator) -> Floats:
    """On that cubic lattice with enough sites whose neighbours are farthest apart."""
    options = [("sc", 1, 1.0), ("bcc", 2, 0.75**0.5), ("fcc", 4, 0.5**0.5)]
    sizes = {kind: (ceil((count / sites) ** (1 / 3) - 1e-9), gap) for kind, sites, gap in options}
    kind = max(sizes, key=lambda kind: sizes[kind][1] / sizes[kind][0])
    grid = lattice(kind, sizes[kind][0], constant=side / sizes[kind][0]).positions
    return np.asarray(grid[np.sort(rng.choice(len(grid), count, replace=False))])


def _in_droplet(count: int, per_nm3: float) -> Floats:
    grid = lattice("fcc", ceil(0.8 * count ** (1 / 3)) + 2, density=per_nm3).positions
    grid = grid - grid.mean(axis=0)
    return np.asarray(grid[np.argsort(np.linalg.norm(grid, axis=1).round(9), kind="stable")[:count]])


def _with_hydrogens(oxygens: Floats, model: _Model, rng: np.random.Generator) -> Floats:
    """(molecules, 4, 3): each at its rest shape, turned at random. The System places the fourth site."""
    axis, across = rng.normal(size=(2, len(oxygens), 3))
    across = np.cross(axis, across)
    axis *= model.length * cos(model.angle / 2) / np.linalg.norm(axis, axis=1, keepdims=True)
    across *= model.length * sin(model.angle / 2) / np.linalg.norm(across, axis=1, keepdims=True)
    return np.stack([oxygens, oxygens + axis + across, oxygens + axis - across, oxygens], axis=1)
