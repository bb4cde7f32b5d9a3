"""Which atoms make up each residue, and whether that is protein, nucleic acid, water or an ion."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..base.checks import Floats, Indices, read_only
from .box import cell_of
from .elements import VIRTUAL, element, symbols_of
from .molecules import molecules

Mask: TypeAlias = NDArray[np.bool_]

_STANDARD = """ALA ARG ASN ASP CYS GLN GLU GLY HIS ILE LEU LYS MET PHE PRO SER THR TRP TYR VAL HID HIE HIP HSD
    HSE HSP CYX CYM ASH GLH LYN HYP ACE NME NMA NH2 MSE SEC"""
_VARIANTS = """ALAD ARGN ASN1 ASPH ASF CASF CME CYS1 CYS2 CYSH DAB GLUH HIS1 HIS2 HISA HISB HISD HISE HISH
    LYSH NHE ORN PGLU PYL QLN"""
AMINO_ACIDS = frozenset(end + name for name in _STANDARD.split() for end in ("", "N", "C"))  # Amber's termini
NUCLEOTIDE = re.compile(r"[DR]?[ACGTU][35N]?|ADE|CYT|GUA|THY|URA")
WATER = re.compile(r"HOH|DOD|H2O|OH2|HHO|OHH|WAT|SOL|TIP.*|SPC.*|T[345]P.*|TP[345]|OPC.*|HO[45]|SWM4")
_HALOGENS = frozenset(("F", "Cl", "Br", "I"))
HYDROGENS, SITES = frozenset(("H", "D")), frozenset((VIRTUAL, "EP"))
_PEPTIDE, _PHOSPHODIESTER = ("N", "CA", "C"), ("P", "C4'", "O3'")
_LONGEST_LINK = 0.2  # nm, of the bond from one residue to the next


class Atoms(Protocol):
    """What is read here of a System, whose module imports this one."""

    positions: Floats
    box: Floats | None
    dimensions: int
    mass: Floats
    charge: Floats
    sigma: Floats
    bonds: Indices
    elements: tuple[str, ...]
    names: tuple[str, ...]
    residue_names: tuple[str, ...]
    residue_ids: NDArray[np.int64]
    insertion_codes: tuple[str, ...]
    chains: tuple[str, ...]

    def arguments(self) -> dict[str, Any]: ...
    def distinct(self, key: str) -> tuple[tuple[str, ...], Indices]: ...
    @property
    def links(self) -> Indices: ...
    @property
    def sites(self) -> Indices: ...
    @property
    def atoms_per_copy(self) -> int: ...
    @property
    def residue_indices(self) -> Indices: ...
    @property
    def residue_kinds(self) -> "Kinds": ...


class Kinds(NamedTuple):
    """For each atom, whether its residue is of each kind."""

    protein: Mask
    nucleic: Mask
    water: Mask
    ion: Mask


def labelled(atoms: Atoms, key: str, wanted: Any) -> Mask:
    """Whether each atom's label is among `wanted`, or fits it if that is a regular expression."""
    labels, places = atoms.distinct(key)
    fits = wanted.fullmatch if isinstance(wanted, re.Pattern) else wanted.__contains__
    return np.array([bool(fits(label)) for label in labels])[places]


def virtual(atoms: Atoms) -> Mask:
    """The virtual sites, and what a file had for such."""
    mask = labelled(atoms, "elements", SITES)
    mask[atoms.sites] = True
    return mask


def molecule_indices(atoms: Atoms) -> Indices:
    if not len(atoms.links):
        return np.arange(len(atoms.positions), dtype=np.int32)
    return molecules(atoms.positions, atoms.links, cell_of(None)).label


def residue_indices(atoms: Atoms) -> Indices:
    """A residue is a run of atoms with the same labels, so an id that comes again starts another."""
    numbered, named = atoms.arguments()["residue_ids"] is not None, any(atoms.distinct("residue_names")[0])
    copies = np.arange(len(atoms.positions)) // atoms.atoms_per_copy
    labels = [atoms.distinct(key)[1] for key in ("residue_names", "insertion_codes", "chains")]
    if numbered and not named:  # the molecules of LAMMPS, whose atoms may come in any order
        return in_order_of_appearance(atoms.residue_ids, *labels)
    starts = np.diff([atoms.residue_ids, copies, *labels], prepend=-1).any(axis=0)
    runs = np.cumsum(starts) - 1
    if not numbered and (len(atoms.links) or not named):
        return in_order_of_appearance(runs, molecule_indices(atoms))
    # Like residues may share one id, where a program has lost count. Each starts as the first does.
    water = labelled(atoms, "residue_names", WATER) & labelled(atoms, "elements", {"O"})
    polymer = labelled(atoms, "residue_names", AMINO_ACIDS) | labelled(atoms, "residue_names", NUCLEOTIDE)
    once_each = water | (polymer & labelled(atoms, "names", {"CA", "C4'"}))
    names = atoms.distinct("names")[1]
    like_first = names == names[np.flatnonzero(starts)[runs]]
    starts |= like_first & (once_each | ~np.roll(like_first, 1)) & (np.bincount(runs, once_each)[runs] > 1)
    numbers: Indices = np.cumsum(starts, dtype=np.int32) - np.int32(1)
    return read_only(numbers)


def in_order_of_appearance(*columns: Any) -> Indices:
    """The number of each atom's combination of values."""
    places = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        keys = places * len(places) + np.unique(column, return_inverse=True)[1]
        _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
    numbers: Indices = np.argsort(np.argsort(firsts))[places].astype(np.int32)
    return read_only(numbers)


def kinds(atoms: Atoms) -> Kinds:
    residues, labels = atoms.residue_indices, atoms.distinct("elements")[0]

    def count(mask: Mask) -> Any:
        return np.bincount(residues, mask)[residues]

    size, unnamed = count(~virtual(atoms)), labelled(atoms, "residue_names", {""})
    oxygens, hydrogens = (count(labelled(atoms, "elements", each)) for each in ({"O"}, HYDROGENS))
    water = labelled(atoms, "residue_names", WATER) | ((size == 3) & (oxygens == 1) & (hydrogens == 2))
    water &= count(labelled(atoms, "elements", {"C"})) == 0  # OPC and SPC are also ligands
    ionic = {
        label
        for label, symbol in zip(labels, symbols_of(labels), strict=True)
        if symbol in _HALOGENS or (symbol not in (None, "Ar") and (e := element(symbol or "")) and e.metal)
    }
    alone = (size == 1) & (count(labelled(atoms, "elements", ionic)) == 1)
    ion = alone & ~water & (~unnamed | (count(atoms.charge != 0) > 0))  # or else an atom of a metal
    protein = labelled(atoms, "residue_names", AMINO_ACIDS | {*_VARIANTS.split()})
    nucleic = labelled(atoms, "residue_names", NUCLEOTIDE) & ~ion
    for known, backbone in (protein, _PEPTIDE), (nucleic, _PHOSPHODIESTER):  # add the modified residues
        known |= np.isin(residues, residues[_links(atoms, known, backbone)])
    return Kinds(*map(read_only, (protein, nucleic, water, ion)))


def backbone_links(atoms: Atoms) -> Indices:
    """The bonds from each residue of a protein or a nucleic acid to the next, by their starting lengths."""
    protein, nucleic, _, _ = atoms.residue_kinds
    return np.vstack([_links(atoms, protein, _PEPTIDE), _links(atoms, nucleic, _PHOSPHODIESTER)])


def _links(atoms: Atoms, known: Mask, backbone: Sequence[str]) -> Indices:
    """From the last of these atoms to the next residue's first, if both are known or have the middle one."""
    residues = atoms.residue_indices
    head, middle, tail = places = np.full((3, residues.max() + 1), -1, np.int32)
    for place, name in zip(places, backbone, strict=True):
        found = np.flatnonzero(labelled(atoms, "names", {name}))
        place[residues[found]] = found
    member = (middle >= 0) | (np.bincount(residues, known) > 0)
    pairs = np.column_stack([tail[:-1], head[1:]])[member[1:] & member[:-1]]
    pairs = pairs[pairs.min(axis=1) >= 0]
    gaps = cell_of(atoms.box, atoms.dimensions).nearest_image(np.subtract(*atoms.positions[pairs.T]))
    return np.asarray(pairs[np.linalg.norm(gaps, axis=1) < _LONGEST_LINK])
