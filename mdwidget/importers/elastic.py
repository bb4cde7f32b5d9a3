"""An illustrative model of any structure: springs that are at rest in it, and generic atoms.

The numbers are round ones of a plausible size. Only the noble gases' are commonly quoted values.
"""

import dataclasses
import os
import re
import warnings
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ..base import checks
from ..base.checks import Floats, Indices
from ..base.constants import BOLTZMANN
from ..build import maxwell_boltzmann
from ..core.seeding import seed_of
from ..expr.graph import Real
from ..forces.catalogue.bonded import HarmonicAngle, HarmonicBond
from ..forces.catalogue.external import SphericalContainer
from ..forces.catalogue.van_der_waals import Attraction, Repulsion
from ..forces.decorators import bond
from ..forces.interaction import Interaction, Parameter
from ..integrate.integrators import Langevin
from ..io.ase import from_ase_with_notes
from ..io.read import Frames
from ..model import topology
from ..model.box import cell_of
from ..model.elements import NOBLE_GASES, element
from ..model.neighbours import close_pairs
from ..model.residues import HYDROGENS
from ..model.system import System
from ..simulation import Simulation

# sigma in nm, and epsilon in K
_HYDROGEN, _EPSILON = (0.15, 12.0), 48.0
_SHELL, _LARGEST = 0.13, 0.36  # nm: sigma is the covalent diameter and this shell, up to a limit
_TOUCHING = 0.88  # of sigma: a pair that starts closer is left out of the pair terms
_COVALENT, _TO_METAL, _TORSION, _CONTACT = 1.5e5, 2e4, 2e4, 1500.0  # kJ/mol/nm^2
_BEND = 300.0  # kJ/mol/rad^2
_REACH = 0.5  # nm, of the contacts
_MARGIN = 0.06  # nm between the longest interaction and half the box
_TIME_STEPS = (0.004, 0.002, 0.001, 0.0005, 0.0002, 0.0001)
_FRICTION = 2.0  # 1/ps
_MOST_REPLICATED = 200_000  # atoms
_LABEL = "Illustrative, not a force field"
_READING = ("frame", "format", "units", "elements")  # the keywords of md.read
# The readers' advice on terms of one's own, which this model has no place for.
_OF_OWN_TERMS = re.compile(r"\. (Give sigma= and epsilon=|For that, give the term|Use md\.LennardJones).*")


class About(NamedTuple):
    title: str
    notes: list[str]  # what the user must be told of the reading and of the cell
    as_read: tuple[System, list[str]] | None = None  # the atoms and the notes before the cell was fitted


CAPTION = "Illustrative model, not a force field: generic atoms, and springs at rest in this structure."
ABOUT: WeakKeyDictionary[Simulation, About] = WeakKeyDictionary()


@bond
def ElasticContact(
    r: Real, r0: Real = Parameter(None, "nm"), k: Real = Parameter(None, "kJ/mol/nm^2")
) -> Real:
    """A spring between near atoms that are not bonded."""
    return k * (r - r0) ** 2 / 2


def elastic_model(
    source: Any,
    *,
    temperature: float | None = None,
    backend: str = "auto",
    precision: str = "single",
    seed: int | None = None,
    **reading: Any,
) -> Simulation:
    """An illustrative Simulation of any structure, which is no force field.

    Springs that are at rest in the structure hold its geometry, as in an elastic network model (Tirion, Phys.
    Rev. Lett. 77, 1905, 1996), and the atoms get generic sizes. It warns if it repeats or drops the cell.

    Args:
        source: the path of a structure file, a System or an ASE Atoms.
        temperature: in K; by default 300, or for noble gases low enough for a solid.
        backend: as for Simulation, and so are `precision` and `seed`.
        **reading: for a file, the keywords of `md.read`: `frame`, `format`, `units` and `elements`.
    """
    if unknown := reading.keys() - {*_READING}:
        raise TypeError(f"elastic_model() got an unexpected keyword argument {min(unknown)!r}")
    title = os.path.basename(source) if isinstance(source, str | os.PathLike) else ""
    simulation = modelled(source, title, temperature, seed, backend=backend, precision=precision, **reading)
    for note in ABOUT[simulation].notes:
        warnings.warn(note, stacklevel=2)
    return simulation


def modelled(
    source: Any, title: str, /, temperature: float | None = None, seed: int | None = None, **options: Any
) -> Simulation:
    """As `elastic_model`, but it keeps its notes for `about` and warns of none."""
    seed = None if seed is None else checks.whole_number("seed", seed)
    system, notes = _system_of(source, {key: options.pop(key) for key in _READING if key in options})
    system = _with_generic_atoms(system)
    as_read = system, [*notes]
    noble = topology.among(system, topology.NOBLE_GASES).all() and not len(system.bonds)
    cutoff = round(float(system.sigma.max()) * (2.5 if noble else 2.0), 2) or _REACH
    reach = max(_REACH, 2 * float(topology.radii(system).max()) + 0.15)
    system = with_room_for(system, max(cutoff, reach) + _MARGIN, notes)
    system, springs = _springs(system, 0.0 if noble else reach)
    terms = [
        *springs,
        _described(Repulsion(cutoff=cutoff), "generic atoms of each element push each other away"),
        _described(
            Attraction(cutoff=cutoff), "generic atoms of each element attract weakly, with no charges"
        ),
        *_container(system, springs),
    ]
    if temperature is None:
        temperature = max(1, round(0.25 * system.epsilon.min() / BOLTZMANN)) if noble else 300.0
    integrator = Langevin(_time_step(system, springs), temperature, _FRICTION)
    own = seed_of(system.positions, system.velocities, system.box) if seed is None else seed
    system = maxwell_boltzmann(system, temperature, seed=own)
    simulation = Simulation(system, terms, integrator, seed=seed, **options)
    ABOUT[simulation] = About(title, notes, as_read)
    return simulation


def about(simulation: Simulation) -> About | None:
    """The title and notes of an elastic model, or None. A copy or a saved one is known by its terms."""
    labelled = any(term.description.startswith(_LABEL) for term in simulation.interactions)
    return ABOUT.get(simulation, About("", []) if labelled else None)


def is_structure(source: object) -> bool:
    return isinstance(source, System | str | os.PathLike) or hasattr(source, "get_chemical_symbols")


def _system_of(source: Any, reading: dict[str, Any]) -> tuple[System, list[str]]:
    if not is_structure(source):
        raise TypeError(f"source is a {type(source).__name__}: give a file's path, a System or an ASE Atoms")
    if isinstance(source, str | os.PathLike):
        return _read(source, **reading)
    if reading:
        raise TypeError(f"{', '.join(reading)}: only a file takes that, so leave it out")
    return (source, []) if isinstance(source, System) else from_ase_with_notes(source)


def _read(
    path: str | os.PathLike[str],
    frame: int | None = None,
    format: str | None = None,
    units: str | None = None,
    elements: Any = None,
) -> tuple[System, list[str]]:
    frames = Frames(path, format, units, elements)
    system, notes = frames.with_notes(0 if frame is None else frame)
    if frame is None and len(frames) > 1:
        held = f"{os.path.basename(path)}: it holds {len(frames):,} structures"
        notes.insert(0, f"{held}, and this is the first. Pass frame=1 for the second")
    return system, [_OF_OWN_TERMS.sub("", note) for note in notes]


def _with_generic_atoms(system: System) -> System:
    """The system with a generic sigma and epsilon for each element. Other labels keep their own."""
    sigma, epsilon = system.sigma.copy(), system.epsilon.copy()
    names, kinds = system.species
    for kind, name in enumerate(names):
        if found := element(name):
            usual = round(min(2 * found.covalent_radius + _SHELL, _LARGEST), 3), _EPSILON
            size, depth = _HYDROGEN if found.number == 1 else NOBLE_GASES.get(name, usual)
            sigma[kinds == kind], epsilon[kinds == kind] = size, depth * BOLTZMANN
    return system.replace(sigma=sigma, epsilon=epsilon, special=())


def with_room_for(system: System, reach: float, notes: list[str]) -> System:
    """The system in a box that is wide enough for interactions of this reach, or in open space."""
    if topology.cell_is_crystallographic(system):
        notes.append("The cell is left out, since these molecules alone would not fill it, or would overlap.")
        system = system.replace(box=None)
    topology.check_spacing(system)
    if system.box is None:
        return system
    counts, dimensions = np.ones(3, int), system.dimensions
    heights = 1 / np.linalg.norm(np.linalg.inv(system.box), axis=0)
    while cell_of(system.box * counts[:, None], dimensions).longest_cutoff < reach:
        counts[np.argmin((heights * counts)[:dimensions])] += 1
        if counts.prod() * system.n_atoms > _MOST_REPLICATED:
            raise ValueError(
                f"the cell is too thin for the cutoff, and repeating it would take over {_MOST_REPLICATED:,} "
                "atoms: give a thicker cell, or none"
            )
    if counts.prod() == 1:
        return system
    repeats = counts[:dimensions].tolist()
    notes.append(f"The cell is too small for the cutoff, so it is repeated {' x '.join(map(str, repeats))}.")
    return system.replicate(repeats)


def _springs(system: System, reach: float) -> tuple[System, list[Interaction]]:
    """The system with its bonds and exclusions, and the terms that are at rest in it."""
    cell, metal = topology.cell(system), topology.metals(system)
    spans = topology.lengths(system, system.bonds)
    given = system.bonds[(spans > topology.SHORTEST_BOND) & (spans < cell.longest_cutoff - _MARGIN)]
    bonds = np.unique(np.sort(np.concatenate([given, topology.find_bonds(system)]), axis=1), axis=0)
    triples, theta, ends = topology.angles_and_torsions(system, bonds)
    ends = ends[topology.lengths(system, ends) < cell.longest_cutoff - _MARGIN]
    held = np.concatenate([bonds, triples[:, ::2], ends])

    near = close_pairs(max(reach, _TOUCHING * system.sigma.max()), system.positions, cell)
    r = topology.lengths(system, near)
    touching = near[r < _TOUCHING * system.sigma[near].mean(axis=1)]
    riding = np.zeros(system.n_atoms, bool)  # a hydrogen that an angle holds needs no contacts
    riding[triples[:, ::2]] = True
    riding &= topology.among(system, HYDROGENS)
    riding[system.sites] = True
    limit = np.minimum(reach, np.maximum(_REACH, topology.radii(system)[near].sum(axis=1) + 0.15))
    contacts = near[(r < limit) & ~riding[near].any(axis=1) & ~topology.listed(near, held)]
    within = np.equal(*topology.groups(system.n_atoms, bonds)[contacts.T])

    def contact(name: str, pairs: Indices, k: float = _CONTACT) -> Interaction:
        term: Interaction = ElasticContact(pairs, r0=topology.lengths(system, pairs), k=k, name=name)
        return term

    stiffness = np.where(metal[bonds].any(axis=1), _TO_METAL, _COVALENT)
    terms = {
        "each bond keeps its length": HarmonicBond(bonds, r0=topology.lengths(system, bonds), k=stiffness),
        "each angle keeps its size": HarmonicAngle(triples, theta0=theta, k=_BEND),
        # A dihedral angle would have no value where the structure has three atoms in line.
        "springs between atoms three bonds apart keep the twist": contact("Torsions", ends, _TORSION),
        "springs between near atoms of one molecule or network": contact("Shape", contacts[within]),
        "springs between near atoms of different molecules": contact("Packing", contacts[~within]),
    }
    exclusions = np.concatenate([system.exclusions, held, touching])
    used = [_described(term, text) for text, term in terms.items() if len(term.indices)]
    return system.replace(bonds=bonds, exclusions=exclusions), used


def _container(system: System, springs: list[Interaction]) -> list[Interaction]:
    """A spherical wall, if in open space some atoms are held by no spring and would wander out of sight."""
    pairs = np.vstack([system.site_pairs, *(term.indices for term in springs if term.indices.shape[1] == 2)])
    if system.box is not None or (len(pairs) and not topology.groups(system.n_atoms, pairs).any()):
        return []
    x, y, z = centre = (system.positions.min(axis=0) + system.positions.max(axis=0)) / 2
    radius = round(float(np.linalg.norm(system.positions - centre, axis=1).max()) + 0.3, 2)
    wall = SphericalContainer(radius=radius, cx=x, cy=y, cz=z)
    return [_described(wall, "a wall keeps loose atoms in view")]


def _time_step(system: System, springs: list[Interaction]) -> float:
    """A step of at most a radian of the fastest vibration, estimated from the stiffness at each atom."""
    stiffness: Floats = np.full(system.n_atoms, 5e4)  # for collisions
    for term in springs:
        rows = term.indices
        if rows.shape[1] == 2:
            np.add.at(stiffness, rows, np.reshape(term.k, (-1, 1)))
        elif rows.shape[1] == 3:
            arm = np.minimum(topology.lengths(system, rows[:, :2]), topology.lengths(system, rows[:, 1:]))
            np.add.at(stiffness, rows, np.outer(term.k / arm**2, (1, 2, 1)))
    fastest = np.sqrt(2 * (stiffness / np.where(system.mass > 0, system.mass, np.inf)).max())
    return next((dt for dt in _TIME_STEPS if dt * fastest <= 1), float(1 / fastest))


def _described(term: Interaction, text: str) -> Interaction:
    traced = dataclasses.replace(term.traced, description=f"{_LABEL}: {text}.")
    return type(term)(traced, term.name, term.settings)
