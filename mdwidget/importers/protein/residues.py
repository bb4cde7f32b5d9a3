"""Residues as plain records that can be edited, and as an OpenMM Topology."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from ...base.checks import Floats
from ...model.residues import HYDROGENS, SITES
from ...model.system import System
from .openmm_internals import usual_names

AMINO_ACIDS = frozenset(
    [
        "ALA",
        "ARG",
        "ASN",
        "ASP",
        "CYS",
        "GLN",
        "GLU",
        "GLY",
        "HIS",
        "ILE",
        "LEU",
        "LYS",
        "MET",
        "PHE",
        "PRO",
        "SER",
        "THR",
        "TRP",
        "TYR",
        "VAL",
    ]
)
CAPS = frozenset(("ACE", "NME", "NH2"))
STANDARD = AMINO_ACIDS | CAPS | {"A", "C", "G", "U", "DA", "DC", "DG", "DT", "HOH"}
# The names by which Amber, CHARMM and GROMACS give a protonation state, as a residue and Modeller's variant.
_STATES = {
    name: state
    for state, names in {
        ("HIS", "HID"): "HID HSD HISD HISA",
        ("HIS", "HIE"): "HIE HSE HISE HISB",
        ("HIS", "HIP"): "HIP HSP HISH",
        ("ASP", "ASH"): "ASH ASPH",
        ("GLU", "GLH"): "GLH GLUH",
        ("LYS", "LYN"): "LYN",
        ("LYS", None): "LYSH",
        ("CYS", "CYX"): "CYM",
        ("CYS", None): "CYX CYS2 CYSH",
    }.items()
    for name in names.split()
}
_MOST_LISTED = 8


@dataclass(eq=False)
class Atom:
    name: str
    element: str
    position: Floats
    index: int = -1  # in the file, unless it was added


@dataclass(eq=False)
class Residue:
    name: str
    number: int
    insertion: str
    chain: str
    kind: str  # "protein", "nucleic", "water", "ion" or "other"
    atoms: list[Atom] = field(default_factory=list)  # none, if it is still to be built
    variant: str | None = None  # its protonation state
    given: str = ""  # its name in the file
    place: int = -1  # among the file's residues

    def __str__(self) -> str:
        return f"{self.given or self.name} {self.where}"

    @property
    def where(self) -> str:
        return f"{self.chain}:" * bool(self.chain) + f"{self.number}{self.insertion}"

    @property
    def is_polymer(self) -> bool:
        return self.kind in ("protein", "nucleic")

    @property
    def is_standard(self) -> bool:
        return self.name in STANDARD and self.kind not in ("ion", "other")

    @property
    def heavy(self) -> list[Atom]:
        return [atom for atom in self.atoms if atom.element != "H"]

    def atom(self, name: str) -> Atom | None:
        return next((atom for atom in self.atoms if atom.name == name), None)

    def discard(self, *names: str) -> None:
        self.atoms = [atom for atom in self.atoms if atom.name not in names]


Chain: TypeAlias = list[Residue]  # each bonded to the next, or one residue by itself
Bond: TypeAlias = tuple[Atom, Atom]


def distance(one: Atom | None, other: Atom | None) -> float:
    return float(np.linalg.norm(one.position - other.position)) if one and other else np.inf


def residues_of(system: System) -> list[Residue]:
    """With the Protein Data Bank's names, deuterium as hydrogen, and no virtual sites."""
    kinds, found = system.residue_kinds._asdict(), []
    for place, run in itertools.groupby(range(system.n_atoms), system.residue_indices.__getitem__):
        indices = list(run)
        first = indices[0]
        kind = next((kind for kind, mask in kinds.items() if mask[first]), "other")
        name = given = system.residue_names[first]
        if kind == "protein" and name[0] in "NC" and (name[1:] in AMINO_ACIDS or name[1:] in _STATES):
            name = name[1:]  # Amber's termini
        name, variant = _STATES.get(name, (name, None)) if kind == "protein" else (name, None)
        name, renamed = usual_names("HOH" if kind == "water" else name) if kind != "other" else (name, {})
        atoms = []
        for i in indices:
            label, element = system.names[i], system.elements[i]
            label = label.replace("D", "H", 1) if element == "D" else label
            if element not in SITES:
                element = "H" if element in HYDROGENS else element
                atoms.append(Atom(renamed.get(label, label), element, system.positions[i], i))
        where = int(system.residue_ids[first]), system.insertion_codes[first], system.chains[first]
        found.append(Residue(name, *where, kind, atoms, variant, given, int(place)))
    return found


def as_openmm(chains: Sequence[Chain], bonds: Iterable[Bond] = ()) -> tuple[Any, Any]:
    """The Topology and positions of the residues that have atoms, with the standard bonds and these."""
    from openmm import Vec3, app, unit

    topology, made = app.Topology(), {}
    for chain in chains:
        own = topology.addChain(chain[0].chain)
        for residue in (residue for residue in chain if residue.atoms):
            added = topology.addResidue(residue.name, own, str(residue.number), residue.insertion)
            for atom in residue.atoms:
                made[atom] = topology.addAtom(atom.name, app.Element.getBySymbol(atom.element), added)
    positions = [Vec3(*map(float, atom.position)) for atom in made] * unit.nanometer
    topology.createStandardBonds()
    known = {frozenset(bond) for bond in topology.bonds()}
    for one, other in bonds:
        if one in made and other in made and (pair := frozenset((made[one], made[other]))) not in known:
            known.add(pair)
            topology.addBond(made[one], made[other])
    topology.createDisulfideBonds(positions)
    return topology, positions


def listing(things: Iterable[object]) -> str:
    names = list(map(str, things))
    more = len(names) - _MOST_LISTED
    return ", ".join(names[:_MOST_LISTED]) + f" and {more:,} more" * (more > 0)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def by_name(residues: Iterable[Residue]) -> str:
    """Such as "9 ACT, GOL A:301". Every name shows."""
    groups = defaultdict(list)
    for residue in residues:
        groups[residue.given].append(residue)
    return ", ".join(f"{len(own):,} {name}" if len(own) > 1 else str(own[0]) for name, own in groups.items())
