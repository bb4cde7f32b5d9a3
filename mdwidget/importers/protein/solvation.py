"""A cube of water around the solute, from OpenMM's Modeller."""

import string
from collections import Counter
from typing import Any

import numpy as np

from .force_field import ForceField, NoTemplateError
from .residues import Atom, Residue, as_openmm, counted

_BOXES = {3: "tip3p", 4: "tip4pew", 5: "tip5p"}  # Modeller's equilibrated water, by the sites of a molecule


def _water_box(field: ForceField) -> str:
    from openmm.app import Modeller

    places = {"O": (0.0, 0.0, 0.0), "H1": (0.1, 0.0, 0.0), "H2": (0.0, 0.1, 0.0)}
    atoms = [Atom(name, name[0], np.array(place)) for name, place in places.items()]
    molecule = Modeller(*as_openmm([[Residue("HOH", 1, "", "", "water", atoms)]]))
    try:
        field.add_sites(molecule)
    except NoTemplateError:
        raise ValueError(f"{field.name} has no water: add a file such as 'amber14/tip3p.xml'") from None
    return _BOXES[molecule.topology.getNumAtoms()]


def solvate(
    model: Any, residues: list[Residue], field: ForceField, padding: float, report: list[str]
) -> None:
    """Add water and ions to the Modeller, and their labels to `residues`. The solute is at the centre."""
    from openmm import Vec3, app, unit

    positions = np.array(model.positions.value_in_unit(unit.nanometer))
    solute = positions[[atom.index for atom in model.topology.atoms() if atom.residue.name != "HOH"]]
    centre = (solute.min(axis=0) + solute.max(axis=0)) / 2
    # The solute may turn any way. A small one leaves the box wide enough to shrink and still hold the cutoff.
    side = float(max(2 * np.linalg.norm(solute - centre, axis=1).max() + padding, 2 * field.cutoff + 0.6))
    positions += side / 2 - (positions.min(axis=0) + positions.max(axis=0)) / 2
    merged = field.matchable(model.topology)
    filled = app.Modeller(merged, [Vec3(*row) for row in positions.tolist()] * unit.nanometer)
    try:
        filled.addSolvent(
            field.openmm,
            _water_box(field),
            boxSize=Vec3(side, side, side),
            ionicStrength=field.ionic_strength * unit.molar,
            residueTemplates=field.by_name(merged),
        )
    except IndexError:  # Modeller has run out of water to replace
        raise ValueError(
            f"the box has no room for ions at an ionic_strength of {field.ionic_strength:g} mol/L: give less"
        ) from None
    solute_positions = filled.positions[: len(positions)]
    filled.delete([*filled.topology.chains()][: merged.getNumChains()])
    model.positions = solute_positions
    model.add(filled.topology, filled.positions)
    model.topology.setUnitCellDimensions(Vec3(side, side, side) * unit.nanometer)

    taken = {residue.chain for residue in residues}
    chain = next((letter for letter in "W" + string.ascii_letters if letter not in taken), "W")
    names = [residue.name for residue in filled.topology.residues()]
    residues += [
        Residue(name, k, "", chain, "water" if name == "HOH" else "ion") for k, name in enumerate(names, 1)
    ]
    counts = Counter(names)
    ions = "".join(f", {counts[name]} {ion}" for name, ion in (("NA", "Na+"), ("CL", "Cl-")) if counts[name])
    water = counted(counts["HOH"], "water molecule")
    report.append(f"Added {water}{ions} as chain {chain}, in a cube of {side:.2f} nm.")
