"""MDL's SDF and MOL files, V2000 and V3000, read by RDKit."""

import functools
import re
from typing import Any

import numpy as np
from rdkit import Chem, rdBase

from ...model.elements import VIRTUAL
from .content import Content, Loaders, Source
from .file_units import ANGSTROM

_COUNTS = re.compile(r"[ \d]{2}\d[ \d]{2}\d[ \d]*(V[23]000)?\s*", re.IGNORECASE)


def frames(source: Source) -> Loaders:
    found: Loaders = []
    lines, start, counts = source.lines, 0, None
    for at, line in enumerate(lines):
        if line.startswith("$$$$"):
            if counts is not None:
                break
            start = at + 1
        elif start < 0:  # among the data that follow a molecule
            continue
        elif counts is None and _COUNTS.fullmatch(line):
            # A title may be a number, such as PubChem's.
            counts = at if "v" in line.lower() or at >= start + 3 else None
        elif line.upper().split() == ["M", "END"]:
            if counts is None:
                break
            found.append(functools.partial(_frame, lines[start:counts], lines[counts:at], counts + 1))
            start, counts = -1, None
    if start >= 0 and start < len(lines):
        raise ValueError(
            f"the molecule from line {start + 1} lacks its line of counts, in columns of three, or its "
            "closing 'M  END': it is cut short, or its spacing was changed"
        )
    if not found:
        raise ValueError("it holds no molecule")
    return found


def _frame(header: list[str], table: list[str], number: int) -> Content:
    # RDKit wants keywords in capitals, and symbols as chemists write them.
    rows = [_in_capitals(line) for line in table if line.strip()]
    with rdBase.BlockLogs():
        molecule: Any = Chem.MolFromMolBlock(
            "\n".join(["", "", "", *rows, "M  END\n"]), sanitize=False, removeHs=False
        )
    if molecule is None or not molecule.GetNumAtoms():
        raise ValueError(
            f"the atoms and bonds that line {number} promises do not follow: a count, a column or a symbol "
            "is wrong. rdkit.Chem.MolFromMolFile(path) prints which"
        )
    atoms, positions = list(molecule.GetAtoms()), molecule.GetConformer().GetPositions() * ANGSTROM
    tetrahedral = any(atom.GetAtomicNum() == 6 and atom.GetDegree() == 4 for atom in atoms)
    drawn = tetrahedral or any(line[20:22].upper() == "2D" for line in header[-2:-1])
    if len(atoms) > 1 and not positions[:, 2].any() and (drawn or not positions.any()):
        raise ValueError(
            "it is a flat drawing, whose lengths and angles are not the molecule's: download its 3D "
            "conformer, or make one with RDKit's AddHs and EmbedMolecule"
        )
    elements = [_label(atom) for atom in atoms]
    content = Content(positions, elements, elements)
    content.bonds = [(bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()) for bond in molecule.GetBonds()]
    if any(atom.GetIsotope() for atom in atoms):
        content.mass = np.array([atom.GetMass() for atom in atoms])
    molecule.UpdatePropertyCache(strict=False)
    if implicit := sum(atom.GetTotalNumHs() for atom in atoms):
        content.notes.append(f"it leaves {implicit} hydrogens implicit, with no positions: they are absent")
    return content


def _in_capitals(line: str) -> str:
    return re.sub(r"(?<= [A-Z])[A-Z](?= )", lambda second: second[0].lower(), line.upper())


def _label(atom: Any) -> str:
    if not atom.GetAtomicNum():
        return VIRTUAL
    return "D" if (atom.GetAtomicNum(), atom.GetIsotope()) == (1, 2) else str(atom.GetSymbol())
