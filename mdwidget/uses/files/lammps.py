"""LAMMPS data files.

The sections are plain tables, read by NumPy: chemfiles needs atoms numbered 1 to N and the style spelt out.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field

import numpy as np

from . import naming
from .content import (
    UNITS,
    Content,
    Loaders,
    Source,
    brief,
    check_last_value,
    check_size,
    last_words,
    numbers,
)

# The columns before x, y and z: i is the atom's number, m its molecule, t its type and q its charge.
_STYLES = {"atomic": "it", "charge": "itq", "molecular": "imt", "bond": "imt", "angle": "imt", "full": "imtq"}
_STYLES |= {"dipole": "itq", "sphere": "it..", "ellipsoid": "it..", "hybrid": "it"}
_COUNTED_BY = {"Atoms": "atoms", "Bonds": "bonds", "Angles": "angles", "Dihedrals": "dihedrals"}
_COUNTED_BY |= {"Impropers": "impropers"}
_OPTIONAL = {"Velocities": "atoms", "Masses": "atom types", "Pair Coeffs": "atom types"}


@dataclass
class _Section:
    remark: str = ""
    rows: list[list[str]] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)


def frames(source: Source) -> Loaders:
    header: dict[str, list[str]] = {}
    sections: dict[str, _Section] = {}
    section = None
    for number, line in enumerate(source.lines[1:], 2):
        text, _, remark = line.partition("#")
        if not (words := text.split()):
            continue
        if words[0][0].isalpha() and not any(word[0] in "+-.0123456789" for word in words[1:]):
            section = sections[" ".join(words)] = _Section(remark.strip())
        elif section:
            section.rows.append(words)
            section.remarks.append(remark)
        else:
            key = [word for word in words if word[0].isalpha()]
            header[" ".join(key)] = words[: len(words) - len(key)]
            if key == ["atoms"]:
                check_size(_count(header, "atoms"), f"line {number}")
    if not _count(header, "atoms"):
        raise ValueError("its header has no line such as '15 atoms': it is cut short, or no LAMMPS data file")
    for name, counted in (_COUNTED_BY | {k: v for k, v in _OPTIONAL.items() if k in sections}).items():
        rows = sections.get(name, _Section()).rows
        if len(rows) != _count(header, counted):
            raise ValueError(
                f"the header promises {_count(header, counted):,} {counted}, but {name} has {len(rows):,} "
                "lines: it is cut short, or the count is wrong"
            )
        if name != "Pair Coeffs" and (odd := next((row for row in rows if len(row) != len(rows[0])), None)):
            raise ValueError(f"the line {brief(' '.join(odd))} of {name} is cut short, or unlike the first")
    if section:
        if not section.rows:
            raise ValueError(f"nothing follows {brief(source.lines[-1])}: it is cut short")
        check_last_value(source, last_words(source.lines[-min(len(section.rows), 20) : -1]))
    return [lambda: _frame(source, header, sections)]


def _count(header: dict[str, list[str]], key: str) -> int:
    text = " ".join(header.get(key, ["0"]))
    if not text.isdecimal() or len(text) > 30:
        raise ValueError(f"the number of {key} is {brief(text)}, which is no whole number")
    return int(text)


def _layout(atoms: _Section, title: str, header: dict[str, list[str]], notes: list[str]) -> str:
    named = re.search(r"atom_style\s+(\w+)", title)
    style = (atoms.remark.split() or [named[1] if named else ""])[0].partition("/")[0]
    width = len(atoms.rows[0])
    if style in _STYLES and width >= len(_STYLES[style]) + 3:
        if style == "hybrid":
            notes.append("of the atom style hybrid, only types and positions were read")
        return _STYLES[style]
    # Three image flags may follow z.
    fits = [s for s in ("atomic", "molecular", "charge", "full") if width - len(_STYLES[s]) in (3, 6)]
    if style in ("body", "dpd", "electron", "line", "meso", "peri", "smd", "sph", "spin", "template", "tri"):
        fits = []
    if len(fits) > 1:
        types = range(1, _count(header, "atom types") + 1)
        fits = [
            fit
            for fit in fits
            if all((t := row[_STYLES[fit].index("t")]).isdecimal() and int(t) in types for row in atoms.rows)
        ]
    if len(fits) > 1:
        fits = ["molecular"]
        if not _count(header, "bonds"):
            notes.append("no atom style is stated: took molecular. If it is charge, write 'Atoms # charge'")
    if not fits:
        raise ValueError(
            f"Atoms has {width} columns of an unknown style: write it after the name, as in 'Atoms # full'. "
            f"Known are {', '.join(_STYLES)}"
        )
    return _STYLES[fits[0]]


def _frame(source: Source, header: dict[str, list[str]], sections: dict[str, _Section]) -> Content:
    notes: list[str] = []
    layout = _layout(sections["Atoms"], source.lines[0], header, notes)
    rows = sections["Atoms"].rows
    order = np.argsort(numbers([row[0] for row in rows], "the first column of Atoms"), kind="stable")
    rows = [rows[k] for k in order]
    place = {row[0]: index for index, row in enumerate(rows)}
    if len(place) < len(rows) and set(place) != {"0"}:
        raise ValueError("two lines of Atoms have the same atom number")

    def table(name: str, first: int, last: int) -> list[list[str]]:
        found = [row[first:last] for row in sections.get(name, _Section()).rows]
        if found and len(found[0]) < last - first:
            raise ValueError(f"{name} should have {last} columns")
        return found

    def indices(name: str, first: int, last: int) -> np.ndarray:
        try:
            return np.array([[place[word] for word in row] for row in table(name, first, last)], int)
        except KeyError as error:
            raise ValueError(f"{name} names the atom {error}, which Atoms does not have") from None

    stated = re.search(r"\bunits\s*=\s*(\w+)", source.lines[0])  # as write_data puts it
    units = source.units or (stated[1] if stated else None)
    if units is not None and units not in UNITS:
        raise ValueError(f"it is in the units {units!r}, and only {', '.join(UNITS)} can be read")
    by_ase = "written by ASE" in source.lines[0]  # whose default is metal
    length, speed = UNITS[units or ("metal" if by_ase else "real")]
    positions = numbers([row[len(layout) : len(layout) + 3] for row in rows], "Atoms") * length
    types = [row[layout.index("t")] for row in rows]
    content = Content(
        positions, types, types, _box(header) * length, bonds=indices("Bonds", 2, 4), notes=notes
    )
    if "q" in layout:
        content.charge = numbers([row[layout.index("q")] for row in rows], "the charges of Atoms")
    reduced = _add_elements(content, sections, units)
    if "Velocities" in sections:
        content.velocities = np.zeros_like(positions)
        content.velocities[indices("Velocities", 0, 1)[:, 0]] = (
            numbers(table("Velocities", 1, 4), "Velocities") * speed
        )
    if units is None and reduced:
        notes.append("no units are stated: took Å and fs, though masses of 1 suggest passing units='lj'")
    elif units is None and content.velocities is not None and content.velocities.any():
        taken = "Å/ps, ASE's default" if by_ase else "Å/fs"
        other = "'real' for Å/fs" if by_ase else "'metal' for Å/ps"
        notes.append(f"no units are stated: took velocities as {taken}. Pass units={other}")
    return content


def _box(header: dict[str, list[str]]) -> np.ndarray:
    def values(key: str, count: int, default: list[str] | None = None) -> np.ndarray:
        words = header.get(key, default)
        if words is None or len(words) != count:
            raise ValueError(f"its header should have a line of {count} numbers and then '{key}'")
        return numbers(words, key)

    if "avec" in header:
        return np.array([values(f"{name}vec", 3) for name in "abc"])
    if not any(f"{x}lo {x}hi" in header for x in "xyz"):
        return np.zeros((3, 3))
    box = np.diag([np.diff(values(f"{x}lo {x}hi", 2, ["-0.5", "0.5"]))[0] for x in "xyz"])
    box[[1, 2, 2], [0, 0, 1]] = values("xy xz yz", 3, ["0"] * 3)
    return box


def _add_elements(content: Content, sections: dict[str, _Section], units: str | None) -> bool:
    """Returns whether the masses look like reduced units."""
    labels = {row[0]: row[-1] for row in sections.get("Atom Type Labels", _Section()).rows}
    listed = sections.get("Masses", _Section())
    weights = numbers([row[-1] for row in listed.rows], "Masses").tolist()
    reduced = units == "lj" or set(weights) == {1.0}
    masses, symbols = {}, {}
    for row, remark, mass in zip(listed.rows, listed.remarks, weights, strict=True):
        key = labels.get(row[0], row[0])
        masses[key] = mass
        symbols[key] = (None, True) if reduced else naming.from_mass(mass, remark.strip() or key)
    found = {}
    for name in set(content.names):
        key = labels.get(name, name)
        if masses and key not in masses:
            raise ValueError(f"Atoms has the type {brief(name)}, which Masses does not")
        symbol, sure = symbols.get(key) or (naming.stated(key), False)
        found[name] = symbol or (f"type {key}" if key.isdecimal() else key)
        content.doubtful |= set() if sure else {name}
    content.elements = [found[name] for name in content.names]
    if masses:
        content.mass = np.array([masses[labels.get(name, name)] for name in content.names])
    return reduced
