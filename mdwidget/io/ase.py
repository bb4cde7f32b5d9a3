"""To and from the Atoms of ASE, whose units are angstrom, eV and amu."""

import io
import warnings
from typing import Any

import numpy as np

from ..model.elements import VIRTUAL, element
from ..model.system import System
from .formats.boundaries import box_with_vacuum, fixed_atoms, is_planar
from .formats.content import ASE_ARRAYS, BLANK
from .formats.file_units import ANGSTROM, ASE_SPEED


def from_ase(atoms: Any) -> System:
    """A System from an `ase.Atoms`, converted from ASE's units.

    It takes the positions, cell, elements, masses, initial charges and magnetic moments, velocities and
    fixed atoms.
    """
    system, notes = from_ase_with_notes(atoms)
    for note in notes:
        warnings.warn(note, UserWarning, stacklevel=2)
    return system


def from_ase_with_notes(atoms: Any) -> tuple[System, list[str]]:
    """What `from_ase` would warn of comes back as text."""
    if not hasattr(atoms, "get_chemical_symbols"):
        raise TypeError(f"from_ase takes one ase.Atoms, but got a {type(atoms).__name__}")
    if atoms.pbc.all() and atoms.cell.rank < 3:
        raise ValueError("atoms is periodic but lacks cell vectors: set atoms.cell, or atoms.pbc = False")
    positions, cell, periodic = atoms.positions * ANGSTROM, atoms.cell.array * ANGSTROM, atoms.pbc.tolist()
    planar = is_planar(atoms.info, cell, periodic, positions)
    if planar:
        cell[2], periodic[2] = (0, 0, 1), any(periodic)
    notes: list[str] = []
    system = System(
        positions,
        box_with_vacuum(cell, periodic, positions, notes),
        mass=atoms.get_masses(),
        charge=atoms.get_initial_charges(),
        magnetic_moments=moments if (moments := atoms.get_initial_magnetic_moments()).any() else None,
        elements=atoms.get_chemical_symbols(),
        velocities=atoms.get_velocities() * ASE_SPEED,
        dimensions=2 if planar else 3,
        fixed=fixed_atoms(frozen_axes(atoms), "use FixAtoms for them, or remove the constraint"),
        **{ours: _array(atoms, theirs) for ours, theirs in ASE_ARRAYS.items() if theirs in atoms.arrays},
    )
    return system, [f"atoms: {note}" for note in notes]


def _array(atoms: Any, name: str) -> list[Any]:
    values = (value.strip() if isinstance(value, str) else value for value in atoms.arrays[name].tolist())
    return ["" if value == BLANK else value for value in values]


def label_arrays(system: System) -> dict[str, list[Any]]:
    """The labels that say more than the elements do, by their names in ASE and in extended XYZ."""
    given = {key: any(getattr(system, key)) for key in ASE_ARRAYS}
    given["names"] = given["residue_names"] or system.names != system.elements
    given["residue_ids"] = system.arguments()["residue_ids"] is not None
    return {
        theirs: [BLANK if value == "" else value for value in np.array(getattr(system, ours)).tolist()]
        for ours, theirs in ASE_ARRAYS.items()
        if given[ours]
    }


def frozen_axes(atoms: Any) -> Any:
    """For each atom, whether it is frozen along each axis."""
    from ase.constraints import FixAtoms, FixCartesian, FixScaled

    frozen = np.zeros((len(atoms), 3), bool)
    for constraint in atoms.constraints:
        if not isinstance(constraint, FixAtoms | FixCartesian | FixScaled):
            raise ValueError(
                f"atoms has a {type(constraint).__name__} constraint, and only fixed atoms convert: "
                "remove it from atoms.constraints"
            )
        frozen[constraint.index] |= getattr(constraint, "mask", True)
    return frozen


def read_by_ase(lines: list[str], format: str) -> Any:
    import ase.io

    try:
        return ase.io.read(io.StringIO("\n".join(lines) + "\n"), format=format, parallel=False)
    except (ValueError, RuntimeError, IndexError) as error:
        raise ValueError(
            f"a number of its cell or its atoms is wrong or missing ({str(error)[:150]})"
        ) from None


def to_ase(source: Any) -> Any:
    """An `ase.Atoms` in ASE's units, of a System or of a Simulation as it is now.

    A label that is no element becomes X. Virtual sites are left out, and their charges go to their first
    parents.
    """
    system = getattr(source, "system", source)
    if not isinstance(system, System):
        raise TypeError(f"to_ase takes a System or a Simulation, but got a {type(source).__name__}")
    from ase import Atoms
    from ase.constraints import FixAtoms

    periodic, (real, charge), moments = (
        source.box is not None,
        system.without_sites(),
        system.magnetic_moments,
    )
    symbols = ["H" if label == "D" else label if element(label) else VIRTUAL for label in system.elements]
    atoms = Atoms(
        [symbols[atom] for atom in real],
        positions=np.asarray(source.positions)[real] / ANGSTROM,
        cell=np.asarray(source.box) / ANGSTROM if periodic else None,
        pbc=[periodic, periodic, periodic and system.dimensions == 3],
        masses=system.mass[real],
        charges=charge,
        magmoms=None if moments is None else moments[real],
    )
    atoms.set_velocities(np.asarray(source.velocities)[real] / ASE_SPEED)
    if system.dimensions == 2:
        atoms.info["dimensions"] = 2
    for name, values in label_arrays(system).items():
        atoms.set_array(name, np.array(values)[real])
    if len(system.fixed):
        atoms.set_constraint(FixAtoms(mask=np.isin(real, system.fixed)))
    return atoms
