"""Tripos MOL2 files.

RDKit refuses the atom types of AMBER, and both it and MDAnalysis bond the wrong atoms where the atoms'
numbers have gaps. So the two tables are read here.
"""

import functools

from ...model.elements import VIRTUAL
from . import element_names
from .content import Content, Loaders, Source, box_from
from .file_units import ANGSTROM
from .parsing import brief, check_last_value, check_size, is_count, numbers, residue_numbers

_Sections = dict[str, list[list[str]]]
_MARK = "@<TRIPOS>"


def frames(source: Source) -> Loaders:
    molecules: list[_Sections] = []
    rows: list[list[str]] = []
    for line in map(str.strip, source.lines):
        if line.upper().startswith(_MARK):
            name = line[len(_MARK) :].strip().upper()
            molecules += [{}] * (name == "MOLECULE")
            rows = molecules[-1].setdefault(name, []) if molecules else []
        elif line and not line.startswith("#"):
            rows.append(line.split())
    if not molecules:
        raise ValueError(f"it has no {_MARK}MOLECULE: it is cut short, or no MOL2 file")
    for sections in molecules:
        _check_counts(sections)
    if rows:
        check_last_value(source, source.lines[-min(len(rows), 20) : -1])
    return [functools.partial(_frame, sections) for sections in molecules]


def _check_counts(sections: _Sections) -> None:
    # The name comes first, but may be blank or a number.
    counts = [row for row in sections["MOLECULE"][:2] if all(map(is_count, row))]
    if not counts or not int(counts[-1][0]):
        raise ValueError("MOLECULE should give a name and then the number of atoms: it may be cut short")
    check_size(int(counts[-1][0]), "MOLECULE")
    for (name, width), count in zip((("ATOM", 6), ("BOND", 4)), counts[-1], strict=False):
        rows = sections.get(name, [])
        if len(rows) != int(count):
            raise ValueError(
                f"MOLECULE promises {int(count):,} lines of {name}, but there are {len(rows):,}: "
                "it is cut short, or the count is wrong"
            )
        if short := next((row for row in rows if len(row) < width), None):
            raise ValueError(f"{brief(' '.join(short))} should have {width} columns: it may be cut short")


def _frame(sections: _Sections) -> Content:
    atoms = sections["ATOM"]

    def column(index: int, default: str = "") -> list[str]:
        return [row[index] if len(row) > index and row[index] != "****" else default for row in atoms]

    names, types, serials = column(1), column(5), column(6, "0")
    residues = [_residue(name, serial) for name, serial in zip(column(7), serials, strict=True)]
    elements, doubtful = _elements(names, types, list(zip((x for x, _ in residues), serials, strict=True)))
    positions = numbers([row[2:5] for row in atoms], "x, y and z of ATOM") * ANGSTROM
    content = Content(positions, names, elements, types=types, doubtful=doubtful)
    content.charge = numbers(column(8, "0"), "the charges of ATOM")
    content.residue_names = [name for name, _ in residues]
    content.residue_ids = residue_numbers([number for _, number in residues])
    chains = {row[0]: row[5].strip("*") for row in sections.get("SUBSTRUCTURE", ()) if len(row) > 5}
    content.chains = [chains.get(serial, "") for serial in serials]
    place = {serial: index for index, serial in enumerate(column(0))}
    if bonds := [row[1:3] for row in sections.get("BOND", ()) if row[-1].lower() != "nc"]:  # not connected
        if len(place) < len(atoms) or not place.keys() >= {serial for row in bonds for serial in row}:
            raise ValueError("BOND names an atom whose number ATOM lacks, or has twice: renumber the atoms")
        content.bonds = [(place[i], place[j]) for i, j in bonds]
    if cell := sections.get("CRYSIN"):
        if len(cell[0]) < 6:
            raise ValueError("CRYSIN should have three lengths and three angles: it may be cut short")
        values = numbers(cell[0][:6], "CRYSIN").tolist()
        content.box = box_from(values[:3], values[3:])
        if cell[0][6:7] not in ([], ["1"]):
            content.notes.append(f"its atoms were read without their copies under space group {cell[0][6]}")
    return content


def _residue(name: str, serial: str) -> tuple[str, str]:
    """ALA12 is the alanine with number 12, but TIP3 and CO2 are names."""
    bare = name.rstrip("0123456789")
    number = name[len(bare) :]
    named = number == serial or (number and element_names.is_residue(bare))
    return (bare, number) if bare and named else (name, serial)


def _elements(
    names: list[str], types: list[str], residues: list[tuple[str, str]]
) -> tuple[list[str], set[str]]:
    """SYBYL's types, such as C.ar and Cl, state the element. Others, such as AMBER's ca and os, do not."""
    guessed, doubtful = element_names.from_names(names, residues)
    stated = {kind: element_names.stated(kind) for kind in set(types)}
    stated |= {kind: VIRTUAL for kind in stated if kind.upper().partition(".")[0] in ("DU", "LP", "EP")}
    sybyl = any("." in kind for kind in stated)
    elements = []
    for name, kind, guess in zip(names, types, guessed, strict=True):
        one, two = element_names.readings(kind)
        if symbol := stated[kind] if sybyl else None:
            doubtful.discard(name)
        elif guess not in (one, two) and (symbol := one or two):
            # The type's first letter is its element, but for the halogens and ions.
            symbol = two if two and (two in ("Cl", "Br") or symbol not in "CHNOPS") else symbol
        elif guess == one:
            doubtful.discard(name)
        elements.append(symbol or guess)
    return elements, doubtful
