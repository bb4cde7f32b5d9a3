"""GRO files."""

import functools
import re

import numpy as np

from . import element_names
from .content import Content, Loaders, Source
from .parsing import atom_count, brief, check_last_value, numbers, residue_numbers


def frames(source: Source) -> Loaders:
    lines, at = source.lines, 0
    found: Loaders = []
    if source.blank_end and [line.strip() for line in lines[1:2]] == [str(len(lines) - 2)]:
        lines = [*lines, "0 0 0"]  # as ASE writes a molecule
        source.notes.append("the line of the box is blank, so there is no box, or the file was cut there")
    while at < len(lines):
        while at + 2 < len(lines) and not lines[at].strip() and not lines[at + 1].strip().isdecimal():
            at += 1  # a blank line that is no title
        count = atom_count(lines, at + 1, following=1)
        found.append(functools.partial(_frame, lines, at + 2, count))
        at += count + 3
        lines[at - 1] = re.sub(r"(\.\d{5})(?=\d+\.|-)", r"\1 ", lines[at - 1])  # full columns run together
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
    words = [[line[k : k + width] for k in range(20, 20 + fields * width, width)] for line in atoms]
    values = numbers(words, "each atom's line")
    box_line = lines[start + count]
    sides = numbers(box_line.split(), f"the box on line {start + count + 1}")
    box = np.pad(sides, (0, 9 - len(sides)))[[0, 3, 4, 5, 1, 6, 7, 8, 2]].reshape(3, 3)
    names = [line[10:15].strip() for line in atoms]
    residues = [(line[5:10].strip(), line[:5]) for line in atoms]
    elements, doubtful = element_names.from_names(names, residues)
    return Content(
        values[:, :3],
        names,
        elements,
        box,
        values[:, 3:] if fields == 6 else None,
        residue_names=[name for name, _ in residues],
        residue_ids=residue_numbers([number for _, number in residues]),
        doubtful=doubtful,
    )
