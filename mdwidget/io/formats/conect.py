"""Bonds from the CONECT records of a PDB file. A bond whose atoms are in doubt is left out."""

import re
from collections import Counter

import numpy as np

from ...model.box import cell_of
from .content import Content

_WRAP = 100_000  # where serial numbers outgrow their five columns
_LONGEST = 0.35  # nm, of a bond whose numbers had to be told apart
_COVALENT = 0.21  # nm


def bonds_of(
    links: list[str], serials: list[str], kept: list[int], content: Content
) -> list[tuple[int, int]]:
    """The bonds. `serials` are those of all atom records, and `kept` lists the records that were kept."""
    repeated = {serial for serial, count in Counter(serials).items() if count > 1}
    index = {record: atom for atom, record in enumerate(kept)}
    place = {serial: index.get(record) for record, serial in enumerate(_unwrapped(serials))}
    place |= dict.fromkeys(repeated)
    overflowed = len(serials) >= _WRAP or any(len(serial) > 5 for serial in place)
    cell = cell_of(content.box)

    def length(i: int, j: int) -> float:
        return float(np.linalg.norm(cell.nearest_image(content.positions[i] - content.positions[j])))

    def plausible(words: list[str]) -> bool:
        atoms = [place.get(word) for word in words if word]
        found = [atom for atom in atoms if atom is not None]
        return len(found) == len(atoms) > 1 and all(length(found[0], j) < _LONGEST for j in found[1:])

    bonds, lost = [], 0
    for line in links:
        readings = _readings(line[6:].rstrip())
        words = next(filter(plausible, readings), None) if overflowed or not readings else readings[0]
        if words is None:
            lost += 1
            continue
        for column, other in enumerate(words[1:], 1):
            i, j = place.get(words[0]), place.get(other)
            if i is not None and j is not None:
                # Old entries list hydrogen bonds and salt bridges after the fourth partner.
                if i != j and (column <= 4 or (all(words[:5]) and length(i, j) < _COVALENT)):
                    bonds.append((i, j))
            elif other.strip("0") and column <= 4:
                # An alternate location that was left out takes its bonds along.
                ends = {words[0], other}
                lost += not ends <= place.keys() or bool(ends & repeated)
    if lost:
        content.notes.append(f"left out {lost} CONECT bonds whose atom numbers are missing or not unique")
    return bonds


def _unwrapped(serials: list[str]) -> list[str]:
    """Serials that go on past 99999, as some do in CONECT, though atom records start again at 0."""
    found, passed, last = [], 0, ""
    for serial in serials:
        passed += _WRAP * (last == "99999" and serial.strip("0") == "")
        found.append(str(int(serial) + passed) if passed and serial.isdecimal() else serial)
        last = serial
    return found


def _readings(text: str) -> list[list[str]]:
    """The ways to split it into numbers, the format's own first: columns of five, spaces, columns of six."""
    text = text[:55] if re.fullmatch(r".{55} {11}\w{4}[ \d]{4}", text) else text  # an old entry's code
    readings = []
    for width in 5, 6:
        fields = [text[k : k + width] for k in range(0, len(text), width)]
        if text and all(len(field) == width and re.fullmatch(r" *\S*", field) for field in fields):
            readings.append([field.strip() for field in fields])
        if width == 5 and text and all(len(word) <= 6 for word in text.split()):
            readings.append(text.split())
    # Numbers that take as many columns as they need: a sixth digit follows a 1.
    if "".join(words := re.findall(r"1\d{5}|[ 2-9][ \d]{3}\d", text)) == text != "":
        readings.append([word.strip() for word in words])
    return readings
