"""PDB files."""

import functools
import re
from dataclasses import dataclass, field

import numpy as np

from . import element_names
from .conect import bonds_of
from .content import Content, Loaders, Source, box_from, one_location
from .file_units import ANGSTROM
from .parsing import brief, check_size, numbers, residue_numbers

REPEAT = "~"  # in a segment of sim.write's, before the number of times that the residues' labels have come
_SHIFTED_ATOM = re.compile(r"(?i)(?!remark|[#!]).{0,8}(atom|hetatm)\s*\d+\s.*(\d\.\d{3}.*){3}")


@dataclass
class _Model:
    cell: str
    atoms: list[str] = field(default_factory=list)
    links: list[str] = field(default_factory=list)


def frames(source: Source) -> Loaders:
    models: list[_Model] = []
    early: list[str] = []
    cell, between, in_model = "", True, False
    lines = [line[:6].upper() + line[6:] for line in source.lines]
    for number, line in enumerate(lines, 1):
        if line.startswith(("ATOM ", "HETATM")) or (line[:4] == "ATOM" and line[4:5].isdigit()):
            if len(line) < 54 or "\t" in line[:54]:
                raise ValueError(
                    f"line {number} should have x, y and z in columns 31 to 54, but is {brief(line)}: "
                    "it is cut short, or its spacing was changed"
                )
            if between:
                models.append(_Model(cell, links=[] if models else early))
                between = False
            models[-1].atoms.append(line)
        elif line.startswith("CRYST1"):
            cell = line
        elif line.startswith("CONECT"):
            (models[-1].links if models else early).append(line)
        elif line.startswith(("MODEL", "END")):
            between, in_model = True, line.startswith("MODEL")
        elif _SHIFTED_ATOM.match(line):
            raise ValueError(f"line {number} should start with ATOM or HETATM, but is {brief(line)}: fix it")
    if not models:
        raise ValueError("it has no ATOM or HETATM records: it is cut short, or it is no PDB file")
    _check_end(source, lines, in_model)
    linked = next((model for model in reversed(models) if model.links), None)
    return [functools.partial(_frame, model, model.cell or cell, linked) for model in models]


def _check_end(source: Source, lines: list[str], in_model: bool) -> None:
    """Refuse a file that is cut short. An excerpt of one model or chain may end at ENDMDL or TER."""
    last = lines[-1]
    if last.strip() in ("END", "ENDMDL"):
        return
    at_chain_end = last[:3] == "TER"
    if in_model and not at_chain_end:
        raise ValueError("its last MODEL has no ENDMDL: it is cut short. If it is whole, add that line")
    records = {line[:6].strip() for line in lines}
    is_entry = {"HEADER", "REVDAT"} <= records
    if is_entry and "END" not in records and last.startswith(("ATOM", "HETATM", "ANISOU")):
        raise ValueError(
            "it is an entry of the Protein Data Bank with no END record: it is cut short. "
            "If it is whole, add one"
        )
    whole = [len(line) for line in lines[-20:-1] if line[:6] == last[:6] != "CONECT"]
    short = len(last) < min(whole, default=6) or (last[:6] == "CONECT" and len(last) % 5 != 1)
    if not source.finished and not at_chain_end and short:
        raise ValueError(f"it stops in the middle of line {len(lines)}: it is cut short")
    source.notes.append("it does not close with an END record, so it may be cut short")


def _occupancy(line: str) -> float:
    text = line[54:60].strip()
    return float(text) if text.replace(".", "", 1).isdecimal() else 1.0


def _frame(model: _Model, cell: str, linked: _Model | None) -> Content:
    """One model. The CONECT records of `linked` serve for it if it has none, and the same atoms."""
    atoms, links = model.atoms, model.links
    if not links and linked and [line[12:27] for line in atoms] == [line[12:27] for line in linked.atoms]:
        links = linked.links
    check_size(len(atoms), "a model")
    notes: list[str] = []
    occupancies = np.array([_occupancy(line) for line in atoms])
    kept = one_location([x[21:27] for x in atoms], [x[16].strip() for x in atoms], occupancies, notes)
    atoms = [atoms[index] for index in kept]
    columns = [(line[30:38], line[38:46], line[46:54]) for line in atoms]
    positions = numbers(columns, "x, y and z in columns 31 to 54") * ANGSTROM
    names = [line[12:16] for line in atoms]
    column = {text: element_names.in_element_column(text) for text in {line[76:78] for line in atoms}}
    # Old entries have their code and a line number where the element now goes.
    stated = [None if line[78:80].isdigit() else column[line[76:78]] for line in atoms]
    residues = ((line[17:21].strip(), line[21:27]) for line in atoms)
    elements, doubtful = element_names.completed(stated, names, residues, any(x[0] == " " for x in names))
    names = [name.strip() for name in names]
    content = Content(positions, names, elements, doubtful=doubtful, notes=notes)
    content.residue_names = [line[17:21].strip() for line in atoms]
    content.residue_ids = residue_numbers([line[22 : 26 + line[26].isdigit()] for line in atoms])
    content.insertion_codes = ["" if line[26].isdigit() else line[26].strip() for line in atoms]
    # CHARMM and NAMD have a segment in place of the chain.
    content.chains = [
        line[21].strip() or ("" if line[78:80].isdigit() else line[72:76].strip().partition(REPEAT)[0])
        for line in atoms
    ]
    if cell:
        words = [cell[a:b] for a, b in ((6, 15), (15, 24), (24, 33), (33, 40), (40, 47), (47, 54))]
        spaced = cell[6:].split()[:6]
        by_spaces = len(spaced) == 6 and all(word.count(".") <= 1 for word in spaced)
        values = numbers(spaced if by_spaces else words, "CRYST1").tolist()
        content.box = box_from(values[:3], values[3:])
        note_asymmetric_unit(content, cell[55:66])
    if links:
        serials = [line[4 if line[0] == "A" else 6 : 11].strip() for line in model.atoms]
        content.bonds = bonds_of(links, serials, kept, content)
    return content


def note_asymmetric_unit(content: Content, group: str) -> None:
    if content.box is not None and group.upper().split()[:3] not in ([], ["P", "1"], ["P1"], ["P", "1", "1"]):
        content.notes.append(
            f"only the listed atoms were read, without their copies under the space group {group.strip()}"
        )
