"""To and from the Atoms of ASE, whose units are angstrom, eV and amu."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...physics.elements import VIRTUAL, element, sigma
from ...physics.system import System
from ...simulation.simulation import Simulation
from .content import ANGSTROM

ASE_SPEED = 96.48533212**0.5  # nm/ps in sqrt(eV/amu): an eV is 96.485 kJ/mol


def from_ase(atoms: Any) -> System:
    """A System with the positions, cell, elements, masses, initial charges, velocities and fixed atoms."""
    if not hasattr(atoms, "get_chemical_symbols"):
        raise TypeError(f"from_ase takes one ase.Atoms, but got a {type(atoms).__name__}")
    from ase.constraints import FixAtoms

    if atoms.pbc.any() and not atoms.pbc.all():
        raise ValueError(
            f"atoms.pbc is {atoms.pbc.tolist()}, but a box is periodic along all three vectors or none: "
            "for a slab, add vacuum with atoms.center(vacuum=10, axis=2) and set atoms.pbc = True"
        )
    if atoms.pbc.all() and atoms.cell.rank < 3:
        raise ValueError("atoms is periodic but lacks cell vectors: set atoms.cell, or atoms.pbc = False")
    fixed: list[int] = []
    for constraint in atoms.constraints:
        if not isinstance(constraint, FixAtoms):
            raise ValueError(
                f"atoms has a {type(constraint).__name__} constraint, and only FixAtoms converts: "
                "remove it from atoms.constraints"
            )
        fixed += np.arange(len(atoms))[constraint.index].tolist()
    symbols = atoms.get_chemical_symbols()
    sizes = {symbol: sigma(symbol) for symbol in set(symbols)}
    return System(
        atoms.positions * ANGSTROM,
        atoms.cell.array * ANGSTROM if atoms.pbc.all() else None,
        mass=atoms.get_masses(),
        charge=atoms.get_initial_charges(),
        sigma=[sizes[symbol] for symbol in symbols],
        elements=symbols,
        velocities=atoms.get_velocities() * ASE_SPEED,
        fixed=fixed,
    )


def to_ase(source: System | Simulation) -> Any:
    """ase.Atoms of a System, or of a Simulation as it is now. A label that is no element becomes X."""
    if not isinstance(source, System | Simulation):
        raise TypeError(f"to_ase takes a System or a Simulation, but got a {type(source).__name__}")
    from ase import Atoms
    from ase.constraints import FixAtoms

    system = source if isinstance(source, System) else source.system
    periodic = source.box is not None
    atoms = Atoms(
        ["H" if label == "D" else label if element(label) else VIRTUAL for label in system.elements],
        positions=np.asarray(source.positions) / ANGSTROM,
        cell=np.asarray(source.box) / ANGSTROM if periodic else None,
        pbc=[periodic, periodic, periodic and system.dimensions == 3],
        masses=np.array(system.mass),
        charges=np.array(system.charge),
    )
    atoms.set_velocities(np.asarray(source.velocities) / ASE_SPEED)
    if len(system.fixed):
        atoms.set_constraint(FixAtoms(indices=system.fixed.tolist()))
    return atoms
