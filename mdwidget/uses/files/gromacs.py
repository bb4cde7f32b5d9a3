"""GRO files."""

from __future__ import annotations

import functools

import numpy as np

from . import naming
from .content import (
    ANGSTROM,
    Content,
    Loaders,
    Source,
    atom_count,
    brief,
    check_last_value,
    chemfiles_frame,
    numbers,
)


def frames(source: Source) -> Loaders:
    lines, at = source.lines, 0
    found: Loaders = []
    if source.blank_end and [line.strip() for line in lines[1:2]] == [str(len(lines) - 2)]:
        lines = [*lines, "0 0 0"]  # as ASE writes a molecule
        source.notes.append("the line of the box is blank, so there is no box, or the file was cut there")
    while at < len(lines):
        count = atom_count(lines, at + 1, following=1)
        found.append(functools.partial(_frame, lines, at + 2, count))
        at += count + 3
        if len(lines[at - 1].split()) not in (3, 9):
            raise ValueError(
                f"line {at} should give the box as 3 or 9 numbers, but is {brief(lines[at - 1])}: "
                "it is cut short, or the number of atoms is wrong"
            )
    check_last_value(source, lines[-1].split()[:-1])
    if not source.finished and len(lines[-1].split()) == 3:
        source.notes.append("the box has no line end: if the file was cut there, the box has lost its tilt")
    return found


def _frame(lines: list[str], start: int, count: int) -> Content:
    atoms = lines[start : start + count]
    point = atoms[0].find(".", 20)
    width = atoms[0].find(".", point + 1) - point  # the format's own rule for files with more decimals
    fields = 6 if width > 0 and len(atoms[0].rstrip()) > 20 + 5 * width else 3
    for number, line in enumerate(atoms, start + 1):
        if width < 5 or line[point : point + 3 * width : width] != "..." or len(line) < 20 + fields * width:
            raise ValueError(f"line {number} does not have an atom in the columns of GRO: {brief(line)}")
    columns = [line[20 : 20 + fields * width] for line in atoms]
    if width != 8:  # chemfiles knows no other
        words = [[row[k : k + width] for k in range(0, len(row), width)] for row in columns]
        columns = ["".join(f"{x:.6f}"[:8] for x in row) for row in numbers(words, "each atom's line")]
    box_line = " ".join(lines[start + count].split())
    plain = ["", str(count), *("    1X        X    1" + row for row in columns), "1 1 1"]
    with chemfiles_frame(plain, "GRO") as frame:  # it converts to angstrom
        positions = frame.positions * ANGSTROM
        velocities = frame.velocities * ANGSTROM if fields == 6 else None
    sides = numbers(box_line.split(), f"the box on line {start + count + 1}")
    box = np.pad(sides, (0, 9 - len(sides)))[[0, 3, 4, 5, 1, 6, 7, 8, 2]].reshape(3, 3)
    names = [line[10:15].strip() for line in atoms]
    elements, doubtful = naming.from_names(names, [(line[5:10].strip(), line[:5]) for line in atoms])
    return Content(positions, names, elements, box, velocities, doubtful=doubtful)
