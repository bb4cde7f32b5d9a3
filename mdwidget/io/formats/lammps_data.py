"""LAMMPS data files.

The sections are plain tables, read by NumPy: ASE needs the atom style spelt out, and drops Pair Coeffs.
"""

import re
from dataclasses import dataclass, field

import numpy as np

from . import element_names, pair_coeffs
from .content import Content, Loaders, Source
from .file_units import LAMMPS_UNITS, lammps_units, too_dense_for_angstrom, units_of_velocities
from .masses import from_masses
from .parsing import brief, check_last_value, check_size, is_count, numbers

# The columns before x, y and z: i is the atom's number, m its molecule, t its type and q its charge.
_STYLES = {"atomic": "it", "charge": "itq", "molecular": "imt", "bond": "imt", "angle": "imt", "full": "imtq"}
_STYLES |= {"dipole": "itq", "sphere": "it..", "ellipsoid": "it..", "hybrid": "it"}
_COUNTED_BY = {"Atoms": "atoms", "Bonds": "bonds", "Angles": "angles", "Dihedrals": "dihedrals"}
_COUNTED_BY |= {"Impropers": "impropers"}
_OPTIONAL = {"Velocities": "atoms", "Masses": "atom types", "Pair Coeffs": "atom types"}
_NAMES = {name.lower(): name for name in (*_COUNTED_BY, *_OPTIONAL, "PairIJ Coeffs", "Atom Type Labels")}
_BOX_LINES = ("xlo xhi", "ylo yhi", "zlo zhi", "xy xz yz", "avec", "bvec", "cvec", "abc origin")
_THINNEST = 2.0  # in the file's unit: a box this thin around z = 0 is that of a run in two dimensions
_SMALLEST_ATOM = 1.6  # angstrom, of sigma: where all are smaller, the units are reduced


@dataclass
class _Section:
    remark: str = ""
    rows: list[list[str]] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)


def frames(source: Source) -> Loaders:
    header: dict[str, list[str]] = {}
    sections: dict[str, _Section] = {}
    section = None
    start = next(k for k, line in enumerate(source.lines) if line.strip())
    # The first line is a title, whatever it says. It may be blank, and blank lines may have come before it.
    titled = start == 0 or not source.lines[start].split()[0].lstrip("-.")[:1].isdigit()
    title = source.lines[start].lower() if titled else ""
    for number, line in enumerate(source.lines[start + titled :], start + titled + 1):
        text, _, remark = line.partition("#")
        if not (words := text.split()):
            continue
        if words[0][0].isalpha() and not any(word[0] in "+-.0123456789" for word in words[1:]):
            name = " ".join(words).lower()
            section = sections[_NAMES.get(name, name)] = _Section(remark.strip().lower())
        elif section:
            section.rows.append(words)
            section.remarks.append(remark)
        else:
            key = [word.lower() for word in words if word[0].isalpha()]
            header[" ".join(key)] = words[: len(words) - len(key)]
            if len(words) - len(key) > 1 and " ".join(key) not in _BOX_LINES:
                raise ValueError(
                    f"line {number}, {brief(line)}, is no line of a header: correct or delete it"
                )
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
        check_last_value(source, source.lines[-min(len(section.rows), 20) : -1])
    return [lambda: _frame(title, header, sections, source.units)]


def _count(header: dict[str, list[str]], key: str) -> int:
    text = " ".join(header.get(key, ["0"]))
    if not is_count(text):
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
        if not _count(header, "bonds") and any(row[1] != row[2] or row[1] != "1" for row in atoms.rows):
            raise ValueError(
                "its second and third columns of Atoms may be molecule and type, or type and charge: "
                "write 'Atoms # molecular' or 'Atoms # charge'"
            )
        if not _count(header, "bonds"):
            notes.append("no atom style is stated: took molecular. If it is charge, write 'Atoms # charge'")
    if not fits:
        raise ValueError(
            f"Atoms has {width} columns of an unknown style: write it after the name, as in 'Atoms # full'. "
            f"Known are {', '.join(_STYLES)}"
        )
    return _STYLES[fits[0]]


def _frame(
    title: str, header: dict[str, list[str]], sections: dict[str, _Section], units: str | None
) -> Content:
    notes: list[str] = []
    layout = _layout(sections["Atoms"], title, header, notes)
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

    box, start = _box(header), len(layout)
    positions = numbers([row[start : start + 3] for row in rows], "Atoms")
    if _has_image_flags(sections["Atoms"], start):
        positions += numbers([row[-3:] for row in rows], "the image flags of Atoms") @ box
    labels = {row[0]: row[-1] for row in sections.get("Atom Type Labels", _Section()).rows}
    types = [row[layout.index("t")] for row in rows]
    content = Content(positions, types, types, box, bonds=indices("Bonds", 2, 4), types=types, notes=notes)
    if "q" in layout:
        content.charge = numbers([row[layout.index("q")] for row in rows], "the charges of Atoms")
    if "m" in layout:
        content.residue_ids = numbers([row[layout.index("m")] for row in rows], "the molecules of Atoms")
    if "Velocities" in sections:
        content.velocities = np.zeros_like(positions)
        velocities = numbers(table("Velocities", 1, 4), "Velocities")
        content.velocities[indices("Velocities", 0, 1)[:, 0]] = velocities
    # A type goes by its number or by its label. Each section is brought to the spelling that Atoms has.
    spelling = {labels.get(kind, kind): kind for kind in set(types)}
    spelling |= {number: spelling[label] for number, label in labels.items() if label in spelling}
    for name, n_types in ("Pair Coeffs", 1), ("PairIJ Coeffs", 2):
        if section := sections.get(name):
            respelt = [[spelling.get(x, x) for x in row[:n_types]] + row[n_types:] for row in section.rows]
            style = (section.remark.split() or [""])[0]
            content.pair_coeffs = pair_coeffs.parse(respelt, style, n_types, notes)
    hints = _add_masses(content, sections.get("Masses", _Section()), labels, spelling)
    stated = re.search(r"\bunits\s*[=:]\s*(\w+)|\bunits\s+(real|metal|lj)\b|\b(real|metal|lj) units", title)
    units = lammps_units(units or (stated and stated[stated.lastindex or 0]))
    if units is None and _looks_reduced(content):
        units = "lj"
        notes.append(
            "no units are stated: took units='lj', as its masses or sizes suggest. For Å pass 'real'"
        )
    content.reduced = units == "lj"
    _add_elements(content, hints)
    _convert(content, units)
    return content


def _has_image_flags(atoms: _Section, start: int) -> bool:
    """Whether image flags end the lines. The styles dipole and hybrid have other columns before them."""
    style, extra = (atoms.remark.split() or [""])[0], len(atoms.rows[0]) - start - 3
    if style.startswith("hybrid"):
        return extra > 3 and all(re.fullmatch(r"-?\d+", x) for row in atoms.rows for x in row[-3:])
    return extra == (6 if style.startswith("dipole") else 3)


def _looks_reduced(content: Content) -> bool:
    sigmas = [sigma for sigma, _ in content.pair_coeffs.values.values()] if content.pair_coeffs else []
    if largest := max(sigmas, default=0):
        return largest < _SMALLEST_ATOM
    if content.mass is not None and (content.mass == 1).all():
        return True
    return content.box is not None and too_dense_for_angstrom(len(content.positions), content.box)


def _convert(content: Content, units: str | None) -> None:
    """Convert to nm, ps and kJ/mol. Real and metal units share Å, but not speeds or energies."""
    notes, coeffs = content.notes, content.pair_coeffs
    if units is None and content.velocities is not None and content.velocities.any():
        units = units_of_velocities(content.velocities, 20.0 if content.mass is None else content.mass, notes)
    if units is None and coeffs:
        units = pair_coeffs.units_of_depths(coeffs, dict(zip(content.types, content.elements, strict=True)))
        unit = {"real": "kcal/mol", "metal": "eV"}.get(units or "")
        notes.append(
            f"no units are stated: took epsilon as {unit}, going by its size. Pass units={units!r} to confirm"
            if unit
            else "its Pair Coeffs were not read, since no units are stated: "
            "pass units='real' for kcal/mol, or units='metal' for eV"
        )
    content.pair_coeffs = pair_coeffs.converted(coeffs, units) if coeffs and units else None
    length, speed, _ = LAMMPS_UNITS[units or "real"]
    content.positions = content.positions * length
    content.box = None if content.box is None else content.box * length
    content.velocities = None if content.velocities is None else content.velocities * speed
    flatten(content, length)


def flatten(content: Content, length: float) -> bool:
    """Make it two-dimensional if it lies at z = 0 in a thin box. `length` is the file's unit in nm."""
    box, moving = content.box, content.velocities is not None and content.velocities[:, 2].any()
    if box is None or box[:2, 2].any() or box[2, :2].any() or not 0 < box[2, 2] <= _THINNEST * length:
        return False
    if moving or np.abs(content.positions[:, 2]).max() > 1e-9 or box.diagonal()[:2].min() <= box[2, 2]:
        return False
    content.dimensions, content.positions[:, 2], box[2, 2] = 2, 0, 1
    return True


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


def _add_masses(
    content: Content, listed: _Section, labels: dict[str, str], spelling: dict[str, str]
) -> dict[str, str]:
    """Returns the name of each type that has one: its label, or the remark on its mass."""
    hints = {kind: labels.get(kind, kind) for kind in set(content.types)}
    masses = {}
    for row, remark in zip(listed.rows, listed.remarks, strict=True):
        if (kind := spelling.get(row[0])) is not None:
            masses[kind] = float(numbers(row[-1], "Masses"))
            hints[kind] = remark.split()[0] if remark.strip() and hints[kind].isdecimal() else hints[kind]
    if listed.rows:
        if missing := hints.keys() - masses.keys():
            raise ValueError(f"Atoms has the type {brief(min(missing))}, which Masses does not: add it")
        content.mass = np.array([masses[kind] for kind in content.types])
    content.names = [hints[kind] for kind in content.types]
    return hints


def _add_elements(content: Content, hints: dict[str, str]) -> None:
    distinct, first, place = np.unique(content.types, return_index=True, return_inverse=True)
    kinds = distinct.tolist()
    names = [hints[kind] for kind in kinds]
    found: list[tuple[str | None, bool]] = [(element_names.stated(name), False) for name in names]
    if content.mass is not None and (content.reduced or (content.mass == 1).all()):
        found = [(None, True)] * len(names)
    elif content.mass is not None:
        i, j = np.reshape(content.bonds, (-1, 2)).T
        found = from_masses(content.mass[first], names, np.column_stack([place[i], i, place[j], j]))
    labels = [symbol or element_names.type_label(x) for x, (symbol, _) in zip(kinds, found, strict=True)]
    content.elements = [labels[k] for k in place]
    content.doubtful = {kind for kind, (_, sure) in zip(kinds, found, strict=True) if not sure}
