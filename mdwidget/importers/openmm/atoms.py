"""What the particles of an OpenMM System are, and how they look. None of this changes an energy."""

from collections import defaultdict
from typing import Any

import numpy as np

from ...base.checks import Floats, Indices
from ...model.elements import VIRTUAL

_HYDROGEN, _HEAVIEST_HYDROGEN = 1.008, 5.1  # amu; repartitioning seldom goes beyond 4
_NEAR, _EXACT = 0.3, 0.02  # amu, from an element's mass
_ACROSS_ANGLE = 1.25  # times a triangle's next longest side; a ring of three bonds stays below this
_HYDROGEN_SIZE, _OTHER_SIZE = 0.2, 0.3  # nm


def elements_and_bonds(topology: Any, mass: Floats, lengths: Floats) -> tuple[list[str], Indices]:
    """From the topology, or else from `lengths`: rows of i, j and distance for springs and constraints."""
    from openmm.app import Topology

    if topology is None:
        bonds = _chemical_bonds(lengths)
        return _from_masses(mass, bonds), bonds
    if not isinstance(topology, Topology):
        raise TypeError(f"topology is a {type(topology).__name__}: give an openmm.app.Topology, or None")
    if topology.getNumAtoms() != len(mass):
        raise ValueError(
            f"the topology has {topology.getNumAtoms()} atoms and the System {len(mass)}: "
            "give the topology that the System was made from"
        )
    bonds = np.array([(a.index, b.index) for a, b in topology.bonds()], np.int32).reshape(-1, 2)
    bonds = bonds if len(bonds) else _chemical_bonds(lengths)
    given = [
        atom.element and ("H" if atom.element.atomic_number == 1 else atom.element.symbol)
        for atom in topology.atoms()
    ]
    return [symbol or guess for symbol, guess in zip(given, _from_masses(mass, bonds), strict=True)], bonds


def labels(topology: Any) -> dict[str, Any]:
    """The System's names, residues and chains."""
    if topology is None:
        return {}
    residues = [atom.residue for atom in topology.atoms()]
    numbered = all(str(residue.id).removeprefix("-").isdecimal() for residue in topology.residues())
    codes = [str(residue.insertionCode).strip() for residue in residues]
    return {
        "insertion_codes": codes if any(codes) else None,
        "names": [str(atom.name) for atom in topology.atoms()],
        "residue_names": [str(residue.name) for residue in residues],
        "residue_ids": [int(residue.id) if numbered else residue.index + 1 for residue in residues],
        "chains": [str(residue.chain.id).strip() for residue in residues],
    }


def _chemical_bonds(lengths: Floats) -> Indices:
    """The pairs, less those that only hold an angle, as the two hydrogens of a rigid water do."""
    near: defaultdict[int, dict[int, float]] = defaultdict(dict)
    for i, j, length in lengths.tolist():
        near[int(i)][int(j)] = near[int(j)][int(i)] = length
    bonds = [
        (i, j)
        for i in near
        for j, length in near[i].items()
        if i < j
        and not any(length > _ACROSS_ANGLE * max(near[i][k], near[j][k]) for k in near[i] if k in near[j])
    ]
    return np.array(bonds, np.int32).reshape(-1, 2)


def _from_masses(mass: Floats, bonds: Indices) -> list[str]:
    """A light atom with one bond is hydrogen, and any mass that it borrowed goes back to its partner."""
    from openmm.app import Element
    from openmm.unit import dalton

    known = [Element.getByAtomicNumber(number) for number in range(1, 95)]
    symbols = np.array([element.symbol for element in known])
    weights = np.array([element.mass.value_in_unit(dalton) for element in known])

    def nearest(masses: Floats) -> tuple[Any, Floats]:
        distinct, place = np.unique(masses, return_inverse=True)
        misses = np.abs(distinct[:, None] - weights)
        return symbols[misses.argmin(axis=1)][place], misses.min(axis=1)[place]

    hydrogen = (np.bincount(bonds.ravel(), minlength=len(mass)) == 1) & (mass > 0.9)
    hydrogen &= mass < _HEAVIEST_HYDROGEN
    restored = mass.copy()
    for one, other in (bonds.T, bonds.T[::-1]):
        np.add.at(restored, other, np.where(hydrogen[one], mass[one] - _HYDROGEN, 0.0))
    (as_given, miss), (as_restored, restored_miss) = nearest(mass), nearest(restored)
    borrowed = restored_miss < np.maximum(miss, _EXACT)  # deuterium borrows nothing
    found = np.where(borrowed, as_restored, as_given)
    found[(np.minimum(miss, restored_miss) > _NEAR) | (mass == 0)] = VIRTUAL
    found[hydrogen] = "H"
    return list(map(str, found))


def display_sizes(sigma: Floats, epsilon: Floats, elements: list[str], is_site: Any) -> Floats:
    """Sigma, by which atoms are drawn, with a usual size for the 0 or 1 nm of those with no epsilon."""
    placeholder = (epsilon == 0) & ((sigma < 0.15) | (sigma > 0.8))
    usual = np.where(np.equal(elements, "H"), _HYDROGEN_SIZE, _OTHER_SIZE) * ~is_site
    return np.where(placeholder | (is_site & (epsilon == 0)), usual, sigma)
