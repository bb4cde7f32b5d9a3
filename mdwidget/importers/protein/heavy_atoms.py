"""Missing heavy atoms, loops and caps, from PDBFixer.

Its `addMissingHydrogens` and `addSolvent` download the definitions of residues, so they are never called.
"""

import dataclasses

import numpy as np

from .chains import is_ring
from .contents import fixer
from .residues import Atom, Chain, as_openmm, counted, listing


def complete(chains: list[Chain], seed: int, report: list[str]) -> None:
    """Give each standard residue the heavy atoms that it lacks."""
    from openmm.unit import nanometer

    repair = fixer()
    bare = [[dataclasses.replace(residue, atoms=residue.heavy) for residue in chain] for chain in chains]
    repair.topology, repair.positions = as_openmm(bare)
    repair.missingResidues = {}
    for number, chain in enumerate(chains):
        present = 0
        for residue in chain:
            present += bool(residue.atoms)
            if not residue.atoms:
                repair.missingResidues.setdefault((number, present), []).append(residue.name)
    repair.findMissingAtoms()
    for own, chain in zip(repair.topology.chains(), chains, strict=True):
        if is_ring(chain):
            repair.missingTerminals.pop([*own.residues()][-1], None)
    if not (repair.missingResidues or repair.missingAtoms or repair.missingTerminals):
        return
    repair.addMissingAtoms(seed=1 + seed % (2**31 - 1))  # to OpenMM, 0 means a random seed
    positions, completed = np.array(repair.positions.value_in_unit(nanometer)), {}
    residues = (residue for chain in chains for residue in chain)
    for residue, fixed in zip(residues, repair.topology.residues(), strict=True):
        names = {atom.name for atom in residue.atoms}
        added = [
            Atom(a.name, a.element.symbol, positions[a.index]) for a in fixed.atoms() if a.name not in names
        ]
        if added and names:
            completed[residue] = len(added)
        residue.atoms += added
    if completed:
        report.append(f"Added {counted(sum(completed.values()), 'heavy atom')} to {listing(completed)}.")
