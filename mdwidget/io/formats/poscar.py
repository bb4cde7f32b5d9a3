"""VASP's POSCAR and CONTCAR, read by ASE."""

import re

import numpy as np

from ..ase import frozen_axes, read_by_ase
from . import element_names
from .boundaries import fixed_atoms
from .content import Content, Loaders, Source
from .file_units import ANGSTROM, ASE_SPEED
from .parsing import brief, check_last_value, check_size, is_count, numbers


def frames(source: Source) -> Loaders:
    lines = [re.split("[!#]", line)[0].strip() for line in source.lines]
    filled = [k for k, line in enumerate(lines) if line]
    # The title may be blank, or a number: the scale is what stands before the three vectors.
    cells = (k for k in range(min(len(filled), 9)) if _is_cell([lines[j] for j in filled[k : k + 5]]))
    start = next(cells, None)
    if start is None:
        raise ValueError("it should start with a title, a scale, three vectors and the elements")
    title = source.lines[filled[start - 1]] if start else ""
    cell, rest = [lines[k] for k in filled[start : start + 4]], filled[start + 4 :]
    names = lines[rest.pop(0)].split() if lines[rest[0]][0].isalpha() else []
    counts = lines[rest.pop(0)].split() if rest else []
    if not counts or not all(map(is_count, counts)):
        raise ValueError(
            "a line of each element's number of atoms should follow the vectors and the elements"
        )
    if names and len(names) != len(counts):
        raise ValueError(f"it has {len(names)} elements but {len(counts)} counts: give one count for each")
    count = sum(map(int, counts))
    check_size(count, "it")
    selective = bool(rest) and lines[rest[0]][0] in "sS"
    # A blank line in place of the mode means Direct.
    mode = lines[rest[selective]] if len(rest) > selective and lines[rest[selective]][0].isalpha() else ""
    rows, after = rest[selective + bool(mode) :][:count], rest[selective + bool(mode) + count :]
    if not count or len(rows) < count or (after and after[0] == rows[-1] + 1 and _is_vector(lines[after[0]])):
        raise ValueError(
            f"it promises {count:,} atoms, and has {'fewer' if len(rows) < count else 'more'} lines of them: "
            "it is cut short, or a count is wrong"
        )
    atoms = [_atom(lines[k], k, selective) for k in rows]
    check_last_value(source, [lines[k] for k in rows[-20:-1]])
    # ASE would look for the elements in files nearby, and refuses labels: it gets only the number of atoms.
    head = ["", *cell, "X", str(count), *["Selective"] * selective, mode or "Direct"]
    text = [*head, *atoms, "", *_velocities([lines[k] for k in after], count, source.notes)]
    return [lambda: _frame(text, names, list(map(int, counts)), title)]


def _is_vector(line: str) -> bool:
    return bool(re.match(r"([-+]?[\d.]+([eE][-+]?\d+)?(\s+|$)){3}", line))


def _is_cell(lines: list[str]) -> bool:
    return len(lines) == 5 and lines[0][0] in "+-.0123456789" and all(map(_is_vector, lines[1:4]))


def _atom(line: str, index: int, selective: bool) -> str:
    words = line.upper().split()
    flags = [word.strip(".")[:1] for word in words[3:6]] if selective else []
    if len(words) < 3 or (selective and (len(flags) < 3 or set(flags) - {"T", "F"})):
        raise ValueError(
            f"line {index + 1} should have three numbers{' and three of T or F' * selective}, "
            f"but is {brief(line)}: it is cut short, or a count is wrong"
        )
    return " ".join([*(word.replace("D", "E") for word in words[:3]), *flags])


def _velocities(lines: list[str], count: int, notes: list[str]) -> list[str]:
    """The lines of velocities in Å/fs, if any, among those that follow the atoms."""
    if lines and lines[0].lower().startswith("lattice"):  # the velocities of the cell
        lines = lines[8:]
    mode = lines.pop(0) if lines and lines[0][0].isalpha() else "Cartesian"
    if not lines or not _is_vector(lines[0]) or [len(line.split()) for line in lines[:count]] != [3] * count:
        if lines:
            notes.append(
                "what follows the atoms is no velocity for each, and was left out: it may be cut short"
            )
        return []
    if mode[0] not in "cCkK":
        if numbers([line.split() for line in lines[:count]], "the velocities").any():
            notes.append(
                "its velocities are in cell vectors per time step, which it lacks, and were left out"
            )
        return []
    return lines[:count]


def _frame(text: list[str], names: list[str], counts: list[int], title: str) -> Content:
    atoms = read_by_ase(text, "vasp")
    doubtful: set[str] = set()
    if not names:  # VASP 4 keeps the elements in another file, and people list them in the title
        names = re.findall("[A-Z][a-z]?", title) if re.fullmatch(r"\s*([A-Z][a-z]?[\d\s]*)+", title) else []
        if len(names) != len(counts) or not all(map(element_names.stated, names)):
            names = [str(k + 1) for k in range(len(counts))]
        doubtful = set(names)
    labels = [element_names.stated(name) or element_names.type_label(name) for name in names]
    return Content(
        atoms.positions * ANGSTROM,
        np.repeat(names, counts).tolist(),
        np.repeat(labels, counts).tolist(),
        atoms.cell.array * ANGSTROM,
        atoms.get_velocities() * ASE_SPEED,
        fixed=fixed_atoms(frozen_axes(atoms), "give them F F F or T T T"),
        doubtful=doubtful,
    )
