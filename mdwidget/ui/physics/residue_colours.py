"""Colours for the residues of proteins and nucleic acids."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...model.backbone import backbone_of
from ...model.residues import NUCLEOTIDE
from ...model.system import System
from ...plotting import cartoon, style

SCHEMES = STRUCTURE, TYPE, SEQUENCE, CHAIN = "secondary structure", "residue type", "sequence", "chain"

_RAINBOW = ("#3b5bdb", "#22b8cf", "#51cf66", "#fcc419", "#f03e3e")
_TYPES = {
    "Acidic": ("#e0452b", "ASP GLU"),
    "Basic": ("#2f7fe0", "ARG LYS HIP HSP"),
    "Polar": ("#4cb877", "SER THR ASN GLN TYR CYS CYX CYM HIS HID HIE HSD HSE ASH GLH LYN HYP"),
    "Nonpolar": ("#d9cfb4", "GLY ALA VAL LEU ILE MET MSE PHE TRP PRO"),
    "A": ("#e8833a", "A"),
    "C": ("#f0d030", "C"),
    "G": ("#22bbbb", "G"),
    "T, U": ("#b06ad8", "T U"),
    "Other": ("#a9b0ba", ""),
}
_TYPE_OF = {name: place for place, (_, names) in enumerate(_TYPES.values()) for name in names.split()}


def _chains(system: System) -> tuple[list[str], Any]:
    """The chains' names, and each residue's place among them. If they have no names, each piece is one."""
    backbone, (names, of_atoms) = backbone_of(system), system.distinct("chains")
    used, places = np.unique(of_atoms[backbone.trace], return_inverse=True)
    if len(used) > 1 or names[used[0]]:
        return [names[each] for each in used], places
    places = np.cumsum(~backbone.joined) - 1
    return [str(count + 1) for count in range(places[-1] + 1)], places


def offered(system: System) -> list[str]:
    """The schemes that would tell its residues apart."""
    backbone = backbone_of(system)
    if not len(backbone):
        return []
    useful = {STRUCTURE: not backbone.nucleic.all(), TYPE: True, SEQUENCE: len(backbone) > 1}
    return [scheme for scheme, use in {**useful, CHAIN: len(_chains(system)[0]) > 1}.items() if use]


def _type(name: str) -> int:
    if NUCLEOTIDE.fullmatch(name):
        name = name.lstrip("DR")[0]
    # Amber puts N or C before the name of a terminal residue, and GROMACS a letter after some.
    return next((_TYPE_OF[key] for key in (name, name[1:], name[:3]) if key in _TYPE_OF), len(_TYPES) - 1)


def keyed(colours: dict[str, str] | list[tuple[str, str]], shades: Any) -> dict[str, Any]:
    """The legend's key. A colour that no residue has is given no label."""
    entries = colours.items() if isinstance(colours, dict) else colours
    used = set(np.unique(shades).tolist())
    return {
        "key": [{"label": label * (k in used), "colour": colour} for k, (label, colour) in enumerate(entries)]
    }


def colours(system: System, scheme: str) -> tuple[dict[str, Any], NDArray[np.uint8] | None]:
    """The key or the bar, and each residue's place in it. For secondary structure, that is its code."""
    backbone = backbone_of(system)
    if scheme == STRUCTURE:
        codes = [0, 1, 2] * (not backbone.nucleic.all()) + [3] * bool(backbone.nucleic.any())
        return keyed(cartoon.STRUCTURE_COLOURS, codes), None
    if scheme == TYPE:
        shades = np.array([_type(system.residue_names[atom]) for atom in backbone.trace], np.uint8)
        return keyed({label: colour for label, (colour, _) in _TYPES.items()}, shades), shades
    names, chains = _chains(system)
    if scheme == CHAIN:
        shades = (chains % len(style.PALETTE)).astype(np.uint8)
        labels = (f"Chain {name}".rstrip() for name in names)
        return keyed(list(zip(labels, style.PALETTE, strict=False)), shades), shades
    shades = np.zeros(len(backbone), np.uint8)
    for chain in range(len(names)):
        shades[chains == chain] = np.linspace(0, 255, np.sum(chains == chain))
    ends = ["5′", "3′"] if backbone.nucleic.all() else ["N", "C"]
    return {"bar": {"title": "Along each chain", "ends": ends, "colours": _RAINBOW}}, shades
