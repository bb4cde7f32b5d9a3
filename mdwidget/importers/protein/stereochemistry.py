"""PDBFixer may build a D residue or a cis peptide bond. Restraints turn those into the natural forms."""

import itertools
import math
from typing import Any

import numpy as np

from ...base.checks import Floats
from ...forces.catalogue.bonded import PeriodicTorsion
from ...simulation import Simulation
from .residues import Residue, listing

# Improper torsions about the third atom: +120 degrees to the fourth, and -120 to the hydrogen.
_ALPHA = ("N", "C", "CA", "CB", "HA")
_BETA = {"THR": ("CA", "OG1", "CB", "CG2", "HB"), "ILE": ("CA", "CG1", "CB", "CG2", "HB")}
_ALPHA_OF_CAP = {"ACE": "CH3", "NME": "C"}
_TETRAHEDRAL = 2 * math.pi / 3
_STIFFNESS = 1000.0  # kJ/mol, ten times the barrier of a peptide bond
_TANGLED = 0.175  # nm, of a bond among carbon, nitrogen and oxygen
_NAME = "stereochemistry"


class Stereochemistry:
    """The chiral centres and peptide bonds that have an atom which the file lacks."""

    def __init__(self, topology: Any, residues: list[Residue]) -> None:
        own = [{atom.name: atom.index for atom in each.atoms()} for each in topology.residues()]
        built = {own[k][a.name] for k, residue in enumerate(residues) for a in residue.heavy if a.index < 0}
        self._owners = [residues[atom.residue.index] for atom in topology.atoms()]
        centres = [
            [atoms.get(name) for name in names]
            for residue, atoms in zip(residues, own, strict=True)
            for names in (_ALPHA, _BETA.get(residue.name, ()))
            if names and residue.kind == "protein"
        ]
        self._centres: list[Any] = [row for row in centres if None not in row and built.intersection(row)]
        bonds = (b for b in topology.bonds() if all(atom.name[0] in "CNO" for atom in b))
        self._bonds = [(a.index, b.index) for a, b in bonds if built & {a.index, b.index}]
        self._peptides: list[Any] = []
        for one, other in (
            pair for chain in topology.chains() for pair in itertools.pairwise(chain.residues())
        ):
            first, second = own[one.index], own[other.index]
            before, after = (
                first.get(_ALPHA_OF_CAP.get(one.name, "CA")),
                second.get(_ALPHA_OF_CAP.get(other.name, "CA")),
            )
            row = [
                before,
                first.get("C"),
                second.get("N"),
                after,
                first.get("O"),
                second.get("H", second.get("CD")),
            ]
            if None not in row and built.intersection(row[:4]):
                self._peptides.append(row)

    def restore(self, simulation: Simulation, tolerance: float) -> None:
        """Minimise under restraints."""
        if not (self._centres or self._peptides):
            return
        positions = np.array(simulation.positions)
        targets: dict[tuple[int, ...], float] = {}
        for a, b, centre, heavy, hydrogen in self._centres:
            targets |= {(a, b, centre, heavy): _TETRAHEDRAL, (a, b, centre, hydrogen): -_TETRAHEDRAL}
            # The hydrogen goes to its own side at once, so that the two need not pass each other.
            normal = np.cross(positions[a] - positions[centre], positions[b] - positions[centre])
            height = max(0.0, normal @ (positions[hydrogen] - positions[centre]))
            positions[hydrogen] -= 2 * height * normal / (normal @ normal)
        for before, c, n, after, oxygen, hydrogen in self._peptides:
            targets |= {
                (before, c, n, after): math.pi,
                (oxygen, c, n, after): 0.0,
                (before, c, n, hydrogen): 0.0,
            }
        simulation.positions = positions
        phases = np.array([*targets.values()]) - math.pi
        simulation.add(PeriodicTorsion([*targets], periodicity=1, phase=phases, k=_STIFFNESS, name=_NAME))
        simulation.minimize(tolerance, progress=False)
        simulation.remove(_NAME)

    def faults(self, positions: Floats) -> list[str]:
        """For the report: what the restraints could not mend."""
        inverted, cis = [], []
        for row in self._centres:
            a, b, centre, heavy, _ = positions[row]
            inverted += [self._owners[row[2]]] * bool(np.linalg.det([a, b, heavy] - centre) < 0)
        for row in self._peptides:
            u, v, w = np.diff(positions[row[:4]], axis=0)
            cis += [self._owners[row[2]]] * bool(np.cross(u, v) @ np.cross(v, w) > 0)
        stretched = [
            self._owners[i] for i, j in self._bonds if math.dist(positions[i], positions[j]) > _TANGLED
        ]
        found = {"the wrong chirality in": inverted, "a cis peptide bond before": cis}
        found["a stretched bond, as if through a ring, in"] = list(dict.fromkeys(stretched))
        return [f"What was built has {fault} {listing(own)}." for fault, own in found.items() if own]
