"""What every reader hands back, and the checks that they share.

A reader takes a file's lines and returns one function per frame. Its ValueError gives only the cause.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ...base.checks import Floats
from ...model.elements import element
from .file_units import ANGSTROM

MOST_ATOMS = 5_000_000


class PairCoeffs(NamedTuple):
    values: dict[tuple[str, str], tuple[float, float]]  # sigma and epsilon, by pair of types
    arithmetic: bool  # whether the style mixes sigma as a System does


@dataclass
class Content:
    """One frame, in nm, ps, amu and e."""

    positions: Floats
    names: Sequence[str]  # as the file has them
    elements: Sequence[str]
    box: Floats | None = None
    velocities: Floats | None = None
    mass: Floats | None = None
    charge: Floats | None = None
    bonds: Any = ()
    fixed: Any = ()
    dimensions: int = 3
    residue_names: Sequence[str] | None = None
    residue_ids: Any = None
    chains: Sequence[str] | None = None
    types: Sequence[str] = ()  # where the file has them beside the names
    pair_coeffs: PairCoeffs | None = None
    unmixable: str = ""  # why the atoms cannot carry those, if they cannot
    reduced: bool = False  # whether it is in Lennard-Jones units
    names_only: bool = False  # whether one column serves for both names and elements
    doubtful: set[str] = field(default_factory=set)  # names or types whose element is a guess
    notes: list[str] = field(default_factory=list)


@dataclass
class Source:
    lines: list[str]  # without the blank ones at the end
    finished: bool  # whether the last of them has its line end
    units: str | None
    notes: list[str] = field(default_factory=list)  # about the whole file
    blank_end: bool = False  # whether a whole blank line followed


Loaders: TypeAlias = list[Callable[[], Content]]


def brief(line: str) -> str:
    return repr(line.strip()[:60])


def listing(words: Iterable[str]) -> str:
    ordered = sorted(words)
    return ", ".join(ordered[:8]) + (f" and {len(ordered) - 8} more" if len(ordered) > 8 else "")


def check_size(count: int, where: str) -> None:
    if count > MOST_ATOMS:
        raise ValueError(f"{where} claims {count:,} atoms, and the limit is {MOST_ATOMS:,}")


def atom_count(lines: list[str], at: int, following: int) -> int:
    """The count on line `at`, which one line per atom and `following` others must come after."""
    if at >= len(lines):
        raise ValueError(
            f"it ends at line {len(lines)}, where a number of atoms should follow: it is cut short"
        )
    word = (lines[at].split() or [""])[0]
    if not (word.isdecimal() and len(word) < 30):
        raise ValueError(f"line {at + 1} should give the number of atoms, but is {brief(lines[at])}")
    count, left = int(word), len(lines) - at - 1
    check_size(count, f"line {at + 1}")
    if count == 0:
        raise ValueError(f"line {at + 1} says that there are no atoms")
    if count + following > left:
        raise ValueError(
            f"line {at + 1} promises {count:,} atoms, which take {count + following:,} more lines, "
            f"but only {left:,} follow: it is cut short, or the count is wrong"
        )
    return count


def check_last_value(source: Source, peers: Sequence[str]) -> None:
    """With no line end, only the digits of values like it can tell whether the last value is whole."""
    if source.finished or source.lines[-1][-1].isspace():
        return
    last = source.lines[-1].split()[-1]
    decimals = {len(peer.partition(".")[2]) for peer in peers}
    if len(peers) >= 2 and len(decimals) == 1 and (usual := decimals.pop()) >= 2:
        if len(last.partition(".")[2]) >= usual:
            return
        if usual > 2:
            raise ValueError(
                f"it stops in the middle of a number, {brief(last)} on line {len(source.lines)}: "
                "it is cut short. If that number is whole, end the line"
            )
    source.notes.append(f"the last line has no line end, so its last value, {brief(last)}, may be cut short")


def last_words(lines: Sequence[str]) -> list[str]:
    return [word for line in lines for word in line.split()[-1:]]


def numbers(words: Any, what: str) -> Floats:
    try:
        return np.array(words, dtype=np.float64)
    except ValueError as error:
        raise ValueError(f"{what} should hold numbers ({str(error)[:100]})") from None


def usual_masses(labels: Sequence[str], otherwise: float = 1.0) -> Floats:
    masses = {label: found.mass if (found := element(label)) else otherwise for label in set(labels)}
    return np.array([masses[label] for label in labels])


def residue_numbers(fields: Sequence[str]) -> list[int]:
    """Past 9999, programs write hexadecimal or hybrid-36: such a residue follows the one before it."""
    found, last, number = [], None, 0
    for text in fields:
        if text != last:
            digits = text.strip().removeprefix("-")
            number = int(text) if digits.isdecimal() and len(digits) < 10 else number + 1 if digits else 0
        found.append(number)
        last = text
    return found


def box_from(lengths: Sequence[float], angles: Sequence[float]) -> Floats | None:
    """From angstrom and degrees, with a along x and b in the xy plane."""
    import gemmi

    if not any(lengths) or tuple(lengths) == (1, 1, 1):
        return None
    possible = all(0 < x < np.inf for x in lengths) and 0 < 2 * max(angles) < sum(angles) < 360
    if not possible:
        raise ValueError(f"no cell has the lengths {list(lengths)} and the angles {list(angles)}")
    columns: Floats = np.array(gemmi.UnitCell(*lengths, *angles).orth.mat.tolist())
    return columns.T * ANGSTROM


def one_location(
    residues: Sequence[object], locations: Sequence[str], occupancies: Floats, notes: list[str]
) -> list[int]:
    """The atoms to keep: each residue's first alternate location, so that a chain keeps one conformation."""
    first: dict[object, str] = {}
    kept = [
        index
        for index, (residue, location) in enumerate(zip(residues, locations, strict=True))
        if not location or first.setdefault(residue, location) == location
    ]
    if len(kept) < len(residues):
        notes.append(
            f"some atoms have alternate locations: kept the first ({listing({*first.values()})}), "
            f"and left out {len(residues) - len(kept)} of {len(residues)} atom records"
        )
        occupancies = occupancies[[index for index in kept if not locations[index]]]
    note_occupancy(occupancies, notes)
    return kept


def note_occupancy(occupancies: Floats, notes: list[str]) -> None:
    # Simulation programs write 0 for no value.
    if partial := np.count_nonzero((occupancies > 0) & (occupancies < 0.995)):
        notes.append(f"{partial} sites are only partly occupied, and each was read as a whole atom")
