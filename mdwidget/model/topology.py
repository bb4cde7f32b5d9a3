"""Bond perception: a structure's bonds, angles and torsions from its geometry, and whether it is periodic."""

from typing import Any

import numpy as np

from ..base.checks import Floats, Indices
from ..base.constants import AVOGADRO
from .box import Cell, cell_of, volume
from .elements import table
from .neighbours import close_pairs, nearest_atoms, row_vectors
from .residues import HYDROGENS
from .system import System

NOBLE_GASES = frozenset(("He", "Ne", "Ar", "Kr", "Xe", "Rn"))
_UNKNOWN_RADIUS = 0.075  # nm
_SLACK = 0.04  # nm, by which a bond may exceed the two covalent radii
SHORTEST_BOND = 0.06  # nm: closer atoms are alternate locations of one
_CROWD, _CROWD_RADIUS = 32, 0.2  # no matter has this many atoms within this many nm of one
_MOST_ARMS = 4  # bonds of an atom whose angles are listed
_LARGE = 40  # atoms of a molecule
_SPARSE = 0.7  # g/cm^3
_SHARP = np.radians(40)  # a smaller angle is between two places of one atom


def radii(system: System) -> Floats:
    """Each atom's covalent radius, in nm."""
    names, kinds = system.species
    return np.array([table()[n].covalent_radius if n in table() else _UNKNOWN_RADIUS for n in names])[kinds]


def among(system: System, symbols: Any) -> Any:
    """Whether each atom is one of these elements."""
    names, kinds = system.species
    return np.array([name in symbols for name in names])[kinds]


def metals(system: System) -> Any:
    return among(system, {name for name, element in table().items() if element.metal})


def cell(system: System) -> Cell:
    return cell_of(system.box, system.dimensions)


def lengths(system: System, pairs: Indices) -> Floats:
    return np.asarray(np.linalg.norm(row_vectors(pairs, system.positions, cell(system))[0], axis=1))


def listed(pairs: Indices, others: Indices) -> Any:
    """Whether each pair is one of the others, either way round."""
    first, second = (np.sort(rows, axis=1) @ np.array([2**31, 1], np.int64) for rows in (pairs, others))
    return np.isin(first, second)


def check_spacing(system: System) -> None:
    """Refuse atoms so dense that a neighbour search would find every pair, and run out of memory."""
    crowded = False
    if system.box is not None:
        dense = system.n_atoms / volume(system.box) > _CROWD / (4 * _CROWD_RADIUS**3)
        crowded = dense or cell(system).longest_cutoff < SHORTEST_BOND
    if not crowded and system.n_atoms >= _CROWD:
        crowded = nearest_atoms(_CROWD, system.positions, cell(system))[0][:, -1].min() < _CROWD_RADIUS
    if crowded:
        raise ValueError(
            "the atoms are packed far closer than in any material: check the units of the positions and "
            "of the box (nm in a System and in GRO, angstrom in the other formats)"
        )


def find_bonds(system: System) -> Indices:
    """By covalent radii, across the faces of the box too. Ions of a salt are not bonded to their like."""
    size, metal = radii(system), metals(system)
    pairs = close_pairs(2 * size.max() + _SLACK, system.positions, cell(system))
    r, reactive = lengths(system, pairs), among(system, table().keys() - NOBLE_GASES)
    pairs = pairs[(r > SHORTEST_BOND) & (r < size[pairs].sum(axis=1) + _SLACK) & reactive[pairs].all(axis=1)]
    count, taken = metal[pairs].sum(axis=1), np.zeros(system.n_atoms, bool)
    taken[pairs[count == 1]] = True
    like = (count == 2) & taken[pairs].any(axis=1)
    taken[:] = False
    taken[pairs[count == 0]] = True
    bonded_hydrogen = (count == 1) & (taken & among(system, HYDROGENS))[pairs].any(axis=1)
    return np.asarray(pairs[~like & ~bonded_hydrogen])


def groups(n_atoms: int, pairs: Indices) -> Indices:
    """For each atom, the number of the group that these pairs join it to."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    graph = coo_array((np.ones(len(pairs), bool), tuple(pairs.T)), shape=(n_atoms, n_atoms))
    return np.asarray(connected_components(graph, directed=False)[1])


def cell_is_crystallographic(system: System) -> bool:
    """Whether these are large, whole molecules that their cell does not fit, as in a protein's crystal.

    Such a cell is mostly empty, since the symmetry mates and the solvent are missing, or else too small.
    """
    if system.box is None or system.dimensions == 2:
        return False
    alone = system.replace(box=None)
    check_spacing(alone)
    inside, metal = find_bonds(alone), metals(system)
    group = groups(system.n_atoms, inside[~metal[inside].any(axis=1)])
    large = np.bincount(group)[group] >= _LARGE
    if large.mean() <= 0.5:
        return False
    density = system.mass.sum() / AVOGADRO / volume(system.box) * 1e21
    organic = among(system, {"N"}).any() and among(system, {"C"}).mean() > 0.25
    if organic and density > 3:
        return True
    check_spacing(system)
    across = find_bonds(system)
    across = across[~listed(across, inside)]
    if len(across):  # true bonds, of a network or of a wrapped molecule, unless their lengths are random
        return bool(np.mean(lengths(system, across) < 0.75 * radii(system)[across].sum(axis=1)) > 0.1)
    return bool(density < _SPARSE or (organic and not among(system, HYDROGENS).any()))


def angles_and_torsions(system: System, bonds: Indices) -> tuple[Indices, Floats, Indices]:
    """The angles, their present sizes, and the pairs of atoms that are three bonds apart."""
    both = np.concatenate([bonds, bonds[:, ::-1]])
    centre = (np.bincount(both[:, 0], minlength=system.n_atoms) <= _MOST_ARMS) & ~metals(system)
    both = both[centre[both[:, 0]]]
    both = both[np.argsort(both[:, 0], kind="stable")]
    arms = np.full((system.n_atoms, _MOST_ARMS), -1)
    arms[both[:, 0], np.arange(len(both)) - np.searchsorted(both[:, 0], both[:, 0])] = both[:, 1]

    def extended(rows: Indices) -> Indices:
        """Each row followed by each other neighbour of its last atom."""
        longer = np.column_stack([rows.repeat(_MOST_ARMS, axis=0), arms[rows[:, -1]].ravel()])
        return np.asarray(longer[(longer[:, -1] >= 0) & (longer[:, :-1] != longer[:, -1:]).all(axis=1)])

    triples = extended(both[:, ::-1])
    theta = _angles(system, triples)
    once = (triples[:, 0] < triples[:, 2]) & (theta > _SHARP)
    ends = np.unique(np.sort(extended(triples)[:, ::3], axis=1), axis=0)
    ends = ends[~listed(ends, np.concatenate([bonds, triples[:, ::2]]))]
    return triples[once], theta[once], ends


def _angles(system: System, triples: Indices) -> Floats:
    a, b = row_vectors(triples, system.positions, cell(system))
    return np.asarray(np.arctan2(np.linalg.norm(np.cross(a, b), axis=1), -(a * b).sum(axis=1)))
