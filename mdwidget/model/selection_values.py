"""What follows a keyword of a selection: names with wildcards, ranges of numbers, and lengths."""

import fnmatch
import re
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from .residues import Mask
from .selection_words import Word, Words

COMPARISONS: dict[str | None, Callable[[Any, Any], Mask]] = {
    "<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal,
    "==": np.equal, "!=": np.not_equal,
}  # fmt: skip
ENDS = {"", "and", "or", "not", "(", ")", *COMPARISONS}  # of a list of values
_UNITS = {"nm": 1.0, "A": 0.1, "\u00c5": 0.1, "\u212b": 0.1, "angstrom": 0.1, "angstroms": 0.1}
_REAL = r"[+-]?(?:\d{1,30}\.?\d{0,30}|\.\d{1,30})(?:[eE][+-]?\d{1,2})?"
NUMBER = re.compile(rf"({_REAL})([^\W\d]*)")
_RANGE = re.compile(rf"({_REAL})([^\W\d]*)(?:[:-]({_REAL})([^\W\d]*))?")
_JOINS = ("to", ":", "-")


class Number(NamedTuple):
    value: float
    suffix: str  # a unit, or an insertion code
    word: Word


def number(words: Words, example: str) -> Number:
    word = words.take()
    if not (found := NUMBER.fullmatch(word.text)):
        words.fail(word, f"a number is missing, as in `{example}`")
    return Number(float(found[1]), found[2] or (words.take().text if words.next.bare in _UNITS else ""), word)


def ranges(words: Words, keyword: Word, keywords: Collection[str]) -> list[tuple[Number, Number]]:
    """The first and last of each range. A single value is both."""
    example, found = f"{keyword.text} 2:10 15", []
    while words.next.bare not in ENDS and words.next.bare not in keywords:
        word = words.take()
        text = word.text
        while (text.endswith((":", "-")) or words.next.bare in _JOINS or words.next.text[:1] == ":") and (
            words.next.bare not in ENDS
        ):
            text += ":" if words.skip(*_JOINS) else words.take().text
            word = word._replace(end=words.last.end)
        if not (parts := _RANGE.fullmatch(text)):
            words.fail(
                word, f"{keyword.text} takes numbers and ranges with spaces between, as in `{example}`"
            )
        last_suffix = parts[4] if parts[3] else parts[2]
        if not last_suffix and words.next.bare in _UNITS:
            last_suffix = words.take().text
        first = Number(float(parts[1]), parts[2] if parts[3] else last_suffix, word)
        last = Number(float(parts[3] or parts[1]), last_suffix, word)
        if not parts[3] and words.skip("to"):  # after a unit
            last = number(words, f"{keyword.text} 1 nm to 2 nm")
        found.append((first, last))
    if not found:
        words.fail(words.next, f"a number is missing, as in `{example}`")
    return found


def in_ranges(words: Words, values: Any, spans: Sequence[tuple[float, float, Word]]) -> Mask:
    for first, last, word in spans:
        if first > last:
            words.fail(word, "this range runs backwards: put the lower number first")
    firsts, lasts = np.sort([span[:2] for span in spans], axis=0).T
    return np.asarray(np.searchsorted(firsts, values, "right") > np.searchsorted(lasts, values, "left"))


def length(words: Words, given: Number, doubtful_below: float) -> float:
    """In nm. A bare number is in angstrom, and is refused if it is small enough to have been meant in nm."""
    if given.suffix and given.suffix not in _UNITS:
        words.fail(given.word, f"{given.suffix!r} is no unit of length: write nm or A")
    if not given.suffix and 0 < abs(given.value) < doubtful_below:
        words.fail(
            given.word,
            f"{given.value:g} could be in angstrom, as in MDAnalysis and VMD, or in nm, as elsewhere in "
            f"mdwidget: write `{given.value:g} A` or `{given.value:g} nm`",
        )
    return given.value * _UNITS[given.suffix or "A"]


def names(words: Words, keyword: Word, labels: Collection[str], keywords: Collection[str]) -> list[Word]:
    """A word that looks like a slip is refused, unless some atom has it for a label."""
    found = []
    while words.next.bare not in ENDS:
        word = words.take()
        if not word.quote and word.text not in labels:
            if word.text.lower() in ("and", "or", "not"):
                words.fail(word, f"write `{word.text.lower()}` in lower case")
            if word.text in keywords:
                words.fail(
                    word, f"`and` or `or` is missing before `{word.text}`. If that is a name, quote it"
                )
            if word.text == "to" or re.search(r",|\w\+\w", word.text):
                words.fail(word, f"list the names with spaces between, as in `{keyword.text} A B`")
        found.append(word)
    if not found:
        words.fail(words.next, f"`{keyword.text}` needs a name after it")
    return found


def matching(words: Words, word: Word, labels: Collection[str], any_case: bool = False) -> set[str]:
    """A bare word may have wildcards. As in VMD, double quotes hold a regular expression."""
    if word.quote == "'" or (word.quote and word.text in labels):
        return {word.text}.intersection(labels)
    if word.quote and re.fullmatch(r"[\w']*[*?][\w'*?]*", word.text):
        words.fail(
            word,
            f"VMD reads this as a regular expression, where * and ? repeat a letter: write {word.text} with "
            f"no quotes for a wildcard, or '{word.text}' for just that name",
        )
    try:
        pattern = re.compile(word.text if word.quote else fnmatch.translate(word.text), re.I * any_case)
    except (re.error, RecursionError, OverflowError) as error:
        words.fail(word, f"this is no regular expression ({error}): put a plain name in single quotes")
    return set(filter(pattern.fullmatch, labels))
