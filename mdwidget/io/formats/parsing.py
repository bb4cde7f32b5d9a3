"""Counts and numbers from a file's text, with the checks that tell a file that was cut short."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...base.checks import Floats
from .content import Source

MOST_ATOMS = 5_000_000


def brief(line: str) -> str:
    return repr(line.strip()[:60])


def is_count(word: str) -> bool:
    return word.isdecimal() and len(word) < 30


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
    if not is_count(word):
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


def check_last_value(source: Source, similar: Sequence[str]) -> None:
    """With no line end, only the decimals that end `similar` lines tell whether the last value is whole."""
    if source.finished or source.lines[-1][-1].isspace():
        return
    last = source.lines[-1].split()[-1]
    peers = [word for line in similar for word in line.split()[-1:]]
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


def numbers(words: Any, what: str) -> Floats:
    try:
        return np.array(words, dtype=np.float64)
    except ValueError as error:
        raise ValueError(f"{what} should hold numbers ({str(error)[:100]})") from None


def residue_numbers(fields: Sequence[str]) -> list[int]:
    """Each atom's residue number. One in hexadecimal or hybrid-36, past 9999, follows the one before it."""
    found, last, number = [], None, 0
    for text in fields:
        if text != last:
            digits = text.strip().removeprefix("-")
            number = int(text) if digits.isdecimal() and len(digits) < 10 else number + 1 if digits else 0
        found.append(number)
        last = text
    return found
