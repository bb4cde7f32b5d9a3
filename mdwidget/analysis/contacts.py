"""The hydrogen bonds and salt bridges of a simulation as it is now."""

import math
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from ..base import checks
from ..base.checks import Floats, Indices
from ..model import selection
from ..model.backbone import backbone_of
from ..model.box import Cell, cell_of
from ..model.contacts import (
    HYDROGEN_BOND_ANGLE,
    HYDROGEN_BOND_LENGTH,
    SALT_BRIDGE_LENGTH,
    HydrogenBonds,
    SaltBridges,
)
from ..model.system import System
from ..simulation import Simulation
from .arguments import check_simulation

_LONGEST = 1.0  # nm: a longer distance is one in angstrom
_Finder = TypeVar("_Finder", HydrogenBonds, SaltBridges)
# An observable asks again and again about the same atoms.
_FINDERS: WeakKeyDictionary[System, dict[object, Any]] = WeakKeyDictionary()
_MOST_KEPT = 16


def hydrogen_bonds(
    sim: Simulation,
    atoms: Any = None,
    *,
    distance: float = HYDROGEN_BOND_LENGTH,
    angle: float = HYDROGEN_BOND_ANGLE,
) -> Indices:
    """The hydrogen bonds now, as sorted rows of a donor's index and an acceptor's.

    A donor is a nitrogen or an oxygen with a hydrogen among the System's bonds or constraints, and an
    acceptor is any other. The defaults are those of Baker and Hubbard, as MDTraj has them.

    Args:
        sim: the Simulation.
        atoms: a selection or indices, among which both donor and acceptor must be. None is all atoms.
        distance: the longest from the hydrogen to the acceptor, nm.
        angle: the least of donor, hydrogen and acceptor, in radians: 120 degrees.
    """
    finder, distance = _finder(HydrogenBonds, sim, atoms), _length(distance)
    if (angle := checks.number("angle", angle, at_least=0)) > math.pi:
        raise ValueError(f"angle is {angle:g}, more than pi: give radians, as in math.radians({angle:g})")
    if not finder.possible:
        raise ValueError(
            "no hydrogen is bonded to a nitrogen or an oxygen, so there is no donor: add the hydrogens, as "
            "md.protein does, or give the System its elements and bonds"
        )
    return np.unique(finder.find(*_now(sim), distance, angle)[:, ::2], axis=0)


def salt_bridges(sim: Simulation, atoms: Any = None, *, distance: float = SALT_BRIDGE_LENGTH) -> Indices:
    """The salt bridges now, as sorted rows of a nitrogen's index and an oxygen's.

    There is one row for each two charged groups of different residues, with their closest atoms. Positive
    are arginine, lysine, a histidine with both protons, and a protonated N-terminus. Negative are aspartate,
    glutamate, the C-terminus and a nucleotide's phosphate. Groups are known by their atoms' names, and
    one that its hydrogens make neutral is left out.

    Args:
        sim: the Simulation.
        atoms: a selection or indices, among which both atoms must be. None is all atoms.
        distance: the longest from the nitrogen to the oxygen, nm.
    """
    if not len(backbone_of(check_simulation(sim).system)):
        raise ValueError(
            "the System has no amino acid or nucleotide, by its names: give it the atom and residue names of "
            "a structure file, as from_openmm does with topology="
        )
    return np.unique(_finder(SaltBridges, sim, atoms).find(*_now(sim), _length(distance)), axis=0)


def _length(distance: float) -> float:
    if (distance := checks.number("distance", distance, above=0)) > _LONGEST:
        raise ValueError(
            f"distance is {distance:g} nm, more than {_LONGEST:g}: for angstrom, give {distance / 10:g}"
        )
    return distance


def _finder(kind: type[_Finder], sim: Simulation, atoms: Any) -> _Finder:
    system = check_simulation(sim).system
    chosen = np.full(system.n_atoms, atoms is None)
    if isinstance(atoms, str):
        chosen[selection.required("atoms", system, atoms)] = True
    elif atoms is not None:
        rows = checks.index_rows("atoms", atoms, 1)
        checks.check_in_range("atoms", rows, system.n_atoms)
        chosen[rows] = True
    kept, key = _FINDERS.setdefault(system, {}), (kind, chosen.tobytes())
    if (finder := kept.get(key)) is None:
        if len(kept) == _MOST_KEPT:
            kept.clear()
        finder = kept[key] = kind(system, chosen)
    return finder


def _now(sim: Simulation) -> tuple[Floats, Cell]:
    with sim.lock:
        return np.asarray(sim.positions), cell_of(sim.box, sim.system.dimensions)
