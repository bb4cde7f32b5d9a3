"""XYZ and extended XYZ."""

from __future__ import annotations

import functools
import re

import numpy as np

from ...physics.elements import element
from . import naming
from .atoms import ASE_SPEED
from .content import (
    ANGSTROM,
    UNITS,
    Content,
    Loaders,
    Source,
    atom_count,
    brief,
    check_last_value,
    chemfiles_frame,
    last_words,
    numbers,
)


def frames(source: Source) -> Loaders:
    lines, at = source.lines, 0
    found: Loaders = []
    while at < len(lines):
        if not lines[at].strip():
            at += 1
            continue
        count = atom_count(lines, at, following=1)
        found.append(functools.partial(_frame, source, at + 2, count))
        at += count + 2
    if not source.finished:
        if len(lines[-1].split()) < min(
            len(line.split()) for line in lines[-min(count, 5) : -1] or ["A x y z"]
        ):
            raise ValueError(f"it stops in the middle of line {len(lines)}: it is cut short")
        check_last_value(source, last_words(lines[-min(count, 20) : -1]))
    return found


def _setting(comment: str, key: str) -> str | None:
    found = re.search(rf"""(?:^|\s){key}\s*=\s*("[^"]*"|'[^']*'|\[[^=]*\]|\S+)""", comment, re.IGNORECASE)
    return re.sub(r"""["'\[\],]""", " ", found[1]).strip() if found else None


def _layout(comment: str) -> tuple[dict[str, slice], int]:
    """The columns of each property, and how many there are in all."""
    properties = _setting(comment, "Properties") or ""
    if ":" not in properties:
        properties = "species:S:1:pos:R:3"
    columns, width = {}, 0
    for name, count in re.findall(r"([^:]+):[A-Za-z]:(\d{1,6})", properties):
        columns[name.lower()] = slice(width, width := width + int(count))
    if "pos" not in columns or not columns.keys() & {"species", "z", "element", "type"}:
        raise ValueError(f"Properties={brief(properties)} should name the columns species and pos")
    return columns, width


def _frame(source: Source, start: int, count: int) -> Content:
    comment = source.lines[start - 1]
    columns, width = _layout(comment)
    rows = [line.split() for line in source.lines[start : start + count]]
    for number, row in enumerate(rows, start + 1):
        if len(row) < width:
            raise ValueError(
                f"line {number} should have {width} columns for an atom, but is {brief(' '.join(row))}"
            )

    def column(size: int, *names: str) -> np.ndarray | None:
        for name in names:
            if name in columns and columns[name].stop - columns[name].start == size:
                return numbers([row[columns[name]] for row in rows], f"the column {name}")
        return None

    label = next(columns[name].start for name in ("species", "z", "element", "type") if name in columns)
    names = [row[label] for row in rows]
    # chemfiles takes the first columns for these, whatever Properties says. Fortran writes 1.0D-3.
    plain = ("X " + " ".join(row[columns["pos"]]).upper().replace("D", "E") for row in rows)
    with chemfiles_frame([str(count), "", *plain], "XYZ") as frame:
        positions = frame.positions * ANGSTROM
    elements, doubtful = naming.from_labels(names)
    content = Content(positions, names, elements, doubtful=doubtful)
    _add_box(content, comment)
    if (mass := column(1, "masses", "mass")) is not None:
        content.mass = mass[:, 0]
    if (charge := column(1, "initial_charges", "charges", "charge")) is not None:
        content.charge = charge[:, 0]
    if (momenta := column(3, "momenta")) is not None:
        usual = [[found.mass if (found := element(symbol)) else 1.0] for symbol in elements]
        content.velocities = momenta / (usual if mass is None else np.where(mass > 0, mass, 1)) * ASE_SPEED
    elif (velocities := column(3, "velo", "vel", "velocities", "velocity")) is not None:
        content.velocities = velocities * UNITS[source.units or "real"][1]
        if source.units is None and velocities.any():
            content.notes.append("velocities have no stated unit: took Å/fs. Pass units='metal' for Å/ps")
    if source.units == "lj":
        content.positions = positions / ANGSTROM
        content.box = None if content.box is None else content.box / ANGSTROM
    return content


def _add_box(content: Content, comment: str) -> None:
    lattice = _setting(comment, "Lattice")
    periodic = [flag[0] in "Tt1" for flag in (_setting(comment, "pbc") or "T").split()]
    if lattice is None or not any(periodic):
        return
    if len(lattice.split()) != 9:
        if len(lattice.split()) > 1:  # lattice=fcc is only a comment
            raise ValueError(f"Lattice should hold nine numbers, but is {brief(lattice)}")
        return
    box = numbers(lattice.split(), "Lattice").reshape(3, 3) * ANGSTROM
    if all(periodic):
        content.box = box
        return
    content.box = box if box.any(axis=1).all() else None
    outcome = "left open" if content.box is None else "made periodic"
    content.notes.append(f"it is periodic along some directions only, and all three were {outcome}")
