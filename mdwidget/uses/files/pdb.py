"""PDB files."""

from __future__ import annotations

import functools

import numpy as np

from . import naming
from .content import (
    ANGSTROM,
    Content,
    Loaders,
    Source,
    box_from,
    brief,
    check_size,
    chemfiles_frame,
    numbers,
    one_location,
)


def frames(source: Source) -> Loaders:
    models: list[tuple[list[str], str]] = []
    links: list[str] = []
    cell, between, in_model = "", True, False
    for number, line in enumerate(source.lines, 1):
        if line.startswith(("ATOM ", "HETATM")) or (line[:4] == "ATOM" and line[4:5].isdigit()):
            if len(line) < 54 or "\t" in line[:54]:
                raise ValueError(
                    f"line {number} should have x, y and z in columns 31 to 54, but is {brief(line)}: "
                    "it is cut short, or its spacing was changed"
                )
            if between:
                models.append(([], cell))
                between = False
            models[-1][0].append(line)
        elif line.startswith("CRYST1"):
            cell = line
        elif line.startswith("CONECT"):
            links.append(line)
        elif line.startswith(("MODEL", "END")):
            between, in_model = True, line.startswith("MODEL")
    if not models:
        raise ValueError("it has no ATOM or HETATM records: it is cut short, or it is no PDB file")
    _check_end(source, in_model)
    return [functools.partial(_frame, atoms, own or cell, links) for atoms, own in models]


def _check_end(source: Source, in_model: bool) -> None:
    last = source.lines[-1]
    if in_model:
        raise ValueError("its last MODEL has no ENDMDL: it is cut short")
    if last.strip() == "END":
        return
    if source.lines[0].startswith("HEADER") and any(line.startswith("REVDAT") for line in source.lines[:999]):
        if "END" not in map(str.strip, source.lines):
            raise ValueError("it is an entry of the Protein Data Bank with no END record: it is cut short")
    elif last.strip() != "ENDMDL":
        whole = [len(line) for line in source.lines[-20:-1] if line[:6] == last[:6] != "CONECT"]
        short = len(last) < min(whole, default=6) or (last[:6] == "CONECT" and len(last) % 5 != 1)
        if not source.finished and last[:3] != "TER" and short:
            raise ValueError(f"it stops in the middle of line {len(source.lines)}: it is cut short")
        source.notes.append("it does not close with an END record, so it may be cut short")


def _occupancy(line: str) -> float:
    field = line[54:60].strip()
    return float(field) if field.replace(".", "", 1).isdecimal() else 1.0


def _frame(atoms: list[str], cell: str, links: list[str]) -> Content:
    check_size(len(atoms), "a model")
    notes: list[str] = []
    known = {line[6:11].strip() for line in atoms} if links else set()
    kept = one_location(
        [line[21:27] for line in atoms],
        [line[16].strip() for line in atoms],
        np.array([_occupancy(line) for line in atoms]),
        notes,
    )
    atoms = [atoms[index] for index in kept]
    # Given residues, chemfiles would add bonds that the file does not have.
    with chemfiles_frame([*("HETATM    1".ljust(30) + line[30:54] for line in atoms), "END"], "PDB") as frame:
        positions = frame.positions * ANGSTROM
    names = [line[12:16] for line in atoms]
    column = {text: naming.stated(text) for text in {line[76:78] for line in atoms}}
    # Old entries have their code and a line number where the element now goes.
    stated = [None if line[78:80].isdigit() else column[line[76:78]] for line in atoms]
    guessed: list[str] = names
    doubtful: set[str] = set()
    if not all(stated):
        residues = [(line[17:21].strip(), line[21:27]) for line in atoms]
        guessed, doubtful = naming.from_names(names, residues, any(name[0] == " " for name in names))
    names = [name.strip() for name in names]
    doubtful &= {name for name, symbol in zip(names, stated, strict=True) if not symbol}
    elements = [symbol or guess for symbol, guess in zip(stated, guessed, strict=True)]
    content = Content(positions, names, elements, doubtful=doubtful, notes=notes)
    content.bonds = _bonds(atoms, links, known, notes) if links else ()
    if cell:
        words = [cell[a:b] for a, b in ((6, 15), (15, 24), (24, 33), (33, 40), (40, 47), (47, 54))]
        spaced = cell[6:].split()[:6]
        by_spaces = len(spaced) == 6 and all(word.count(".") <= 1 for word in spaced)
        values = numbers(spaced if by_spaces else words, "CRYST1").tolist()
        content.box = box_from(values[:3], values[3:])
        note_asymmetric_unit(content, cell[55:66])
    return content


def note_asymmetric_unit(content: Content, group: str) -> None:
    if content.box is not None and group.split()[:3] not in ([], ["P", "1"], ["P1"], ["P", "1", "1"]):
        content.notes.append(
            f"only the listed atoms were read, without their copies under the space group {group.strip()}"
        )


def _bonds(atoms: list[str], links: list[str], known: set[str], notes: list[str]) -> list[tuple[int, int]]:
    place: dict[str, int | None] = {}
    for index, line in enumerate(atoms):
        serial = line[6:11].strip()
        place[serial] = None if serial in place else index
    bonds, lost = [], 0
    for line in links:
        words = line[6:].split()
        if any(len(word) > 5 for word in words):
            words = [line[k : k + 5].strip() for k in range(6, 31, 5)]
        for other in words[1:5]:
            i, j = place.get(words[0]), place.get(other)
            if i is not None and j is not None:
                bonds += [(i, j)] * (i != j)
            elif other.strip("0"):
                # An alternate location that was left out takes its bonds along.
                lost += any(end not in known or place.get(end, 0) is None for end in (words[0], other))
    if lost:
        notes.append(f"left out {lost} CONECT bonds whose atom numbers are missing or not unique")
    return bonds
