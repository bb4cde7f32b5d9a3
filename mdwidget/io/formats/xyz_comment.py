"""What the comment line of an XYZ frame says of its cell and its unit of length."""

import re

import numpy as np

from ...base.checks import Floats
from .content import box_from
from .file_units import ANGSTROM, LAMMPS_UNITS, XYZ_LENGTHS
from .parsing import brief, numbers

_SETTING = re.compile(r"""(?:^|\s)(\w+)\s*=\s*("[^"]*"|'[^']*'|\[[^=]*\]|\S+)""")
_SPELLINGS = {
    "angstrom": r"ang(?:stroe?ms?)?|å(?:ngströms?)?|ase",
    "bohr": r"bohrs?|a\.?u\.?|atomic[_ ]units?|a0",
    "nm": r"nm|nanomet(?:er|re)s?",
}
_UNIT = rf"({'|'.join(_SPELLINGS.values())})(?![\w/^])"
_LENGTHS = r"(?:coord\w*|positions?|geometry|lengths?|distances?|xyz|structure)"
# A count and then a unit, as Psi4 writes; a comment that is only a unit; or one that says what has the unit.
_STATED = re.compile(
    rf"\A\s*\d+[ \t,]+{_UNIT}|\n[\s#(\[]*(?:in )?{_UNIT}[\s)\]]*\Z|"
    rf"(?:\b(?:{_LENGTHS}_)?units?\b|\b{_LENGTHS})(?: are| is)?(?: in|\s*[=:(\[/])?\s*[\"']?{_UNIT}"
)
_NO_LENGTH = re.compile(r"\bAu\b|(?i:\b(energy|force|charge|dipole|time)s?[ _]units?)")
_MENTIONED = re.compile(r"(?<![/*])(?<!per )\bbohrs?\b(?![ _]magneton|\^|\*)")
_IPI_UNIT = r"\b(?:{})\{{(\w+)\}}"


def settings_in(comment: str) -> dict[str, str]:
    """The pairs of extended XYZ, with their keys in lower case."""
    return {
        key.lower(): re.sub(r"""["'\[\],]""", " ", value).strip() for key, value in _SETTING.findall(comment)
    }


def length_unit(head: str, units: str | None) -> float:
    """In nm. `head` is the frame's count and comment, and `units` the user's choice."""
    if units is not None:
        return XYZ_LENGTHS.get(units) or LAMMPS_UNITS[units].length
    comment = head.partition("\n")[2]
    head = _NO_LENGTH.sub("", head).lower()
    if ipi := re.search(_IPI_UNIT.format("positions|x_centroid|x"), head):
        return _in_nm(ipi[1])
    stated = {_in_nm("".join(words)) for words in _STATED.findall(head)}
    of_energy = "energ" in head and re.search(r"\bunits?\W+a\.?u\b", head)
    if len(stated) == 1 and not of_energy:
        return stated.pop()
    if stated or _MENTIONED.search(head):
        raise ValueError(
            f"its comment, {brief(comment)}, leaves the unit of length in doubt: "
            "pass units='angstrom', 'bohr' or 'nm'"
        )
    return ANGSTROM


def _in_nm(word: str) -> float:
    for name, spellings in _SPELLINGS.items():
        if re.fullmatch(spellings, word):
            return XYZ_LENGTHS[name]
    raise ValueError(f"its lengths are in {word!r}: convert them to one of {', '.join(XYZ_LENGTHS)}")


def cell_in(comment: str, settings: dict[str, str], length: float) -> tuple[Floats, list[bool]]:
    """The vectors in nm, which are zero if there are none, and whether each is periodic."""
    if ipi := re.search(r"cell[(\[{](abcabc|genh|h)[)\]}]:?((?:\s+[-+\d.e]+)+)", comment.lower()):
        unit = re.search(_IPI_UNIT.format("cell"), comment.lower())
        values, scale = numbers(ipi[2].split(), "CELL"), _in_nm(unit[1]) if unit else length
        if len(values) != (6 if ipi[1] == "abcabc" else 9):
            raise ValueError(
                f"CELL should hold three lengths and three angles, or nine numbers: {brief(ipi[2])}"
            )
        if len(values) == 9:  # H has the vectors as columns
            return (values.reshape(3, 3).T if ipi[1] == "h" else values.reshape(3, 3)) * scale, [True] * 3
        box = box_from(values[:3].tolist(), values[3:].tolist())
        return (np.zeros((3, 3)) if box is None else box * scale / ANGSTROM), [True] * 3
    lattice = settings.get("lattice", "").split()
    if len(lattice) < 2:  # lattice=fcc is only a comment
        return np.zeros((3, 3)), [False] * 3
    if len(lattice) != 9:
        raise ValueError(f"Lattice should hold nine numbers, but is {brief(' '.join(lattice))}")
    cell = numbers(lattice, "Lattice").reshape(3, 3) * length
    flags = [flag.lstrip(".")[:1] in ("T", "t", "1") for flag in settings.get("pbc", "").split()]
    if len(flags) not in (0, 1, 3):
        raise ValueError(f"pbc should hold three of T or F, but is {brief(settings['pbc'])}")
    return cell, (flags * 3)[:3] or [bool(vector.any()) for vector in cell]
