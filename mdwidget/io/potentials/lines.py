"""A potential file's lines, and the numbers in them as C and Fortran programs write those."""

import re
from typing import NamedTuple

# Fortran leaves out the E before an exponent of three digits, and the space before a minus in a full field.
_NUMBER = re.compile(r"([+-]?(?:\d+\.?\d*|\.\d+))(?:[eEdD]([+-]?\d+)|([+-]\d{3})(?![\d.]))?(?=[+-]|$)")
# As Windows prints an infinity or a NaN, and Fortran a number that is too wide.
_NO_VALUE = re.compile(r"[+-]?1\.#(INF|IND|QNAN)\S*|-?nan\(ind\)|\*{4,30}(?=[ \t]*[+-]?\d\.)")


class Line(NamedTuple):
    number: int
    words: list[str]


def lines_of(text: str) -> list[Line]:
    """Without comments and blank lines. Nor with what ends a DOS file."""
    plain = text.replace(",", " ").replace("\N{MINUS SIGN}", "-").replace("\x1a", " ")
    plain = _NO_VALUE.sub(" nan", plain)
    split = (line.partition("#")[0].split() for line in plain.split("\n"))
    return [Line(number, words) for number, words in enumerate(split, 1) if words]


def numbers_in(word: str) -> list[float]:
    """Empty if it is no number."""
    try:
        return [float(word)] if "_" not in word else []
    except ValueError:
        found, at = [], 0
    while match := _NUMBER.match(word, at):
        found.append(float(f"{match[1]}e{match[2] or match[3] or 0}"))
        at = match.end()
    return found if at == len(word) else []


def leading_numbers(words: list[str]) -> list[float]:
    """Up to the first word that is none."""
    found: list[float] = []
    for word in words:
        if not (own := numbers_in(word)):
            break
        found += own
    return found
