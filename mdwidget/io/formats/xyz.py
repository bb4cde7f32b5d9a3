"""XYZ and extended XYZ."""

import functools
import re
from typing import Any

import numpy as np

from ...base.checks import Floats
from . import element_names
from .boundaries import box_with_vacuum, fixed_atoms, is_planar
from .content import ASE_ARRAYS, BLANK, Content, Loaders, Source, usual_masses
from .file_units import ASE_SPEED, LAMMPS_UNITS, units_of_velocities
from .parsing import atom_count, brief, check_last_value, numbers, residue_numbers
from .xyz_comment import cell_in, length_unit, settings_in

_NUMBER = r"[-+]?\.?\d[\d.eEdD+-]*"
_ATOM = re.compile(rf"\s*(\S+)(\s+{_NUMBER}){{3}}(\s|$)")
_VECTOR = re.compile(r"\s*(VEC[123]|TV)\s", re.IGNORECASE)  # a cell vector, written like an atom
_MOVING, _FROZEN = ("move_mask", "selective_dynamics"), ("fixed", "frozen", "fix", "freeze")
_RECORDING = re.compile(r'Properties=species:S:1:pos:R:3 pbc="F F F" step=\d+ time=\S+\s*', re.IGNORECASE)


def frames(source: Source) -> Loaders:
    lines, at = source.lines, 0
    spans: list[range] = []  # the lines of each frame's atoms
    skipped: list[int] = []
    while at < len(lines):
        in_text = bool(skipped) and skipped[-1] > spans[-1].start
        if not lines[at].strip():
            at += 1
        elif not spans or _starts_frame(lines, at, spans[-1], in_text):
            end = at + 2 + atom_count(lines, at, following=1)
            while end < len(lines) and _VECTOR.match(lines[end]):
                end += 1
            spans.append(range(at + 2, at := end))
        elif not in_text and _is_like(lines[at], lines[spans[-1][-1]]):
            raise ValueError(
                f"line {at + 1} has an atom beyond the {len(spans[-1]):,} that line {spans[-1].start - 1} "
                "promises: correct the count"
            )
        else:
            skipped.append(at)
            at += 1
    if skipped:
        source.notes.append(f"left out {len(skipped)} lines of other text, from line {skipped[0] + 1}")
    if not source.finished and spans[-1].stop == len(lines):
        others = lines[-min(len(spans[-1]), 20) : -1]
        if len(lines[-1].split()) < min(len(line.split()) for line in others[-4:] or ["A x y z"]):
            raise ValueError(f"it stops in the middle of line {len(lines)}: it is cut short")
        check_last_value(source, others)
    planar = _is_open_planar_recording(lines, spans)
    if planar:
        source.notes.append("it is a recording that never leaves z = 0, so it was read in two dimensions")
    return [functools.partial(_frame, source, span, planar) for span in spans]


def _starts_frame(lines: list[str], at: int, last: range, in_text: bool) -> bool:
    """Whether a frame, even one cut short, starts here, and not text that a program has added."""
    words = lines[at].split()
    if not words[0].isdecimal() or _ATOM.match(lines[at]):
        return False
    near_end = at == last.stop and at + 3 >= len(lines)
    if len(words) == 1 and not in_text and (words[0] == str(len(last)) or near_end):
        return True
    following = lines[at + 1 : at + 3]
    return len(following) == 2 and bool(_ATOM.match(following[1]) or "properties=" in following[0].lower())


def _is_like(line: str, atom: str) -> bool:
    words, others = line.split(), atom.split()
    return bool(_ATOM.match(line)) and len(words) == len(others) and words[0].isdigit() == others[0].isdigit()


def _is_open_planar_recording(lines: list[str], spans: list[range]) -> bool:
    """With no box, only the motion tells a recording in two dimensions from one of a flat molecule."""
    if len(spans) < 2 or not all(_RECORDING.fullmatch(lines[span.start - 1]) for span in spans):
        return False
    if all(re.search(r"\s-?0\.0+\s+\S+\s*$", lines[k]) for k in spans[-1]):  # on the x axis
        return False
    return all(re.search(r"\s-?0\.0+\s*$", lines[k]) for span in spans for k in span)


def _layout(properties: str) -> tuple[dict[str, slice], int]:
    """The columns of each property, and how many there are in all."""
    if ":" not in properties:
        properties = "species:S:1:pos:R:3"
    columns, width = {}, 0
    for name, count in re.findall(r"([^:]+):[A-Za-z]:(\d{1,6})", properties):
        columns[name.lower()] = slice(width, width := width + int(count))
    if "pos" not in columns or not columns.keys() & {"species", "z", "element", "type"}:
        raise ValueError(f"Properties={brief(properties)} should name the columns species and pos")
    return columns, width


def _frame(source: Source, span: range, planar: bool) -> Content:
    lines, comment = source.lines, source.lines[span.start - 1]
    settings = settings_in(comment)
    columns, width = _layout(settings.get("properties", ""))
    rows: list[list[str]] = []
    vectors: list[list[str]] = []
    for k in span:
        row = lines[k].split()
        if len(row) < (4 if (is_vector := _VECTOR.match(lines[k])) else width):
            raise ValueError(
                f"line {k + 1} should have {width} columns for an atom, but is {brief(lines[k])}"
            )
        (vectors if is_vector else rows).append(row)
    if not rows or (len(rows) > 1 and "properties" not in settings and _is_numbered(rows)):
        raise ValueError(
            "each atom's line should start with its element and x, y and z: remove other columns"
        )

    def words(*names: str) -> list[str] | None:
        first = next((columns[name].start for name in names if name in columns), None)
        return None if first is None else [row[first] for row in rows]

    def column(size: int, *names: str) -> Floats | None:
        for name in names:
            if name in columns and columns[name].stop - columns[name].start == size:
                return _numbers([row[columns[name]] for row in rows], f"the column {name}")
        return None

    labels = words("species", "z", "element", "type") or []
    types = "timestep:" in comment.lower() or not columns.keys() & {"species", "z", "element"}  # of LAMMPS
    known = True if types else False if "z" in columns and "species" not in columns else None
    elements, doubtful = element_names.from_labels(labels, numbers_are_types=known)
    if (positions := column(3, "pos")) is None:
        raise ValueError("Properties should give pos three columns, as in pos:R:3")
    length = length_unit(f"{lines[span.start - 2]}\n{comment}", source.units)
    content = Content(positions * length, words("atomtypes") or labels, elements, doubtful=doubtful)
    content.types, content.names_only = labels, "properties" not in settings
    content.reduced = source.units == "lj"
    for key in "residue_names", "chains", "insertion_codes":
        if found := words(ASE_ARRAYS[key]):
            setattr(content, key, ["" if word == BLANK else word for word in found])
    content.residue_ids = (ids := words("residuenumbers")) and residue_numbers(ids)
    cell, periodic = cell_in(comment, settings, length)
    if vectors:
        cell[: len(vectors)] = _numbers([row[1:4] for row in vectors[:3]], "the cell vectors") * length
        periodic = [axis < len(vectors) for axis in range(3)]
    if planar or is_planar(settings, cell, periodic, content.positions):
        content.dimensions, cell[2], periodic[2] = 2, (0, 0, 1), any(periodic)
    content.box = box_with_vacuum(cell, periodic, content.positions, content.notes)
    if (mass := column(1, "masses", "mass")) is not None:
        content.mass = mass[:, 0]
    if (charge := column(1, "initial_charges", "charges", "charge")) is not None:
        content.charge = charge[:, 0]
    weights = usual_masses(elements) if mass is None else np.where(mass > 0, mass, 1)[:, 0]
    if (momenta := column(3, "momenta")) is not None:
        content.velocities = momenta / weights[:, None] * ASE_SPEED
    elif (velocities := column(3, "velo", "vel", "velocities", "velocity")) is not None:
        units = source.units if source.units in LAMMPS_UNITS else None
        if units is None and length != LAMMPS_UNITS["real"].length:
            content.notes.append("its velocities were left out, since their unit of time is not known")
        else:
            units = units or units_of_velocities(velocities, weights, content.notes)
            content.velocities = velocities * LAMMPS_UNITS[units].speed
    if mask := next((name for name in (*_MOVING, *_FROZEN) if name in columns), None):
        flags = _flags([row[columns[mask]] for row in rows], mask)
        content.fixed = fixed_atoms(~flags if mask in _MOVING else flags, f"make their flags in {mask} alike")
    return content


def _is_numbered(rows: list[list[str]]) -> bool:
    """Whether a serial number stands before an atomic number, which would pass for x."""
    return all(len(row) > 4 and row[0] == str(k) and row[1].isdecimal() for k, row in enumerate(rows, 1))


def _numbers(rows: list[list[str]], what: str) -> Floats:
    """As `numbers`, with Fortran's 1.0D-3 too."""
    try:
        return numbers(rows, what)
    except ValueError:
        return numbers([[re.sub(r"(?<=[\d.])[dD]", "e", word) for word in row] for row in rows], what)


def _flags(rows: list[list[str]], name: str) -> Any:
    meanings = {"t": True, "true": True, "1": True, "f": False, "false": False, "0": False}
    try:
        return np.array([[meanings[word.lower().strip(".")] for word in row] for row in rows])
    except KeyError as error:
        raise ValueError(f"the column {name} should hold T or F, but has {error}") from None
