"""Files with an entry for each triple of elements: LAMMPS's styles sw and tersoff."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ... import units
from ...forces.catalogue import potentials
from .lines import Line, leading_numbers, numbers_in

_COLUMNS = {
    "sw": ["epsilon", "sigma", "a", "lambda", "gamma", "cos_theta0", "A", "B", "p", "q", "tol"],
    "tersoff": [
        "m",
        "gamma",
        "lambda3",
        "c",
        "d",
        "cos_theta0",
        "n",
        "beta",
        "lambda2",
        "B",
        "R",
        "D",
        "lambda1",
        "A",
    ],
}
_ENERGIES = {"sw": ("epsilon",), "tersoff": ("A", "B")}
_LENGTHS = {"sigma": 1, "R": 1, "D": 1, "lambda1": -1, "lambda2": -1, "lambda3": -1}  # the power of each
_OTHER_STYLES = {17: "tersoff/mod or edip", 18: "tersoff/zbl or tersoff/mod/c"}


class Entry(NamedTuple):
    line: int
    names: tuple[str, ...]
    numbers: list[float]

    def __str__(self) -> str:
        return f"the entry {' '.join(self.names)[:40]} on line {self.line}"


def entries_in(lines: Sequence[Line]) -> list[Entry]:
    """Each starts a line with three names. Text before the first and after the last is passed over."""
    found, words = list[Entry](), [word for line in lines for word in line.words]
    at, text = 0, None
    for line in lines:
        head, at = words[at : at + 4], at + len(line.words)
        if len(head) == 4 and [bool(numbers_in(word)) for word in head] == [False, False, False, True]:
            found.append(Entry(line.number, tuple(head[:3]), leading_numbers(line.words[3:])))
        elif numbers := leading_numbers(line.words):
            found[-1].numbers.extend(numbers) if found else None
        else:
            text = text or (line if found else None)
            continue
        if text:
            raise ValueError(
                f"line {text.number} has {' '.join(text.words)[:40]!r} among its entries. If that is a "
                "comment, start it with #"
            )
    if text and {*text.words} <= {name for entry in found for name in entry.names}:
        raise ValueError(f"it is cut short, in the entry on line {text.number}. Fetch it again")
    return found


def style_of(entries: Sequence[Entry], named: str | None) -> str:
    counts = {len(entry.numbers) for entry in entries}
    if len(counts) == 1 and (other := _OTHER_STYLES.get(*counts)):
        raise ValueError(
            f"its entries have {max(counts)} numbers, as for the style {other}, which is not supported. Take "
            "a plain tersoff file"
        )
    by_count = {len(columns): style for style, columns in _COLUMNS.items()}
    style = by_count.get(len(entries[0].numbers)) or (named if named in _COLUMNS else None)
    for entry in entries:
        if style is None or len(entry.numbers) != len(_COLUMNS[style]):
            cut = entry is entries[-1] and len(entry.numbers) < len(_COLUMNS[style or "sw"])
            raise ValueError(
                f"{entry} has {len(entry.numbers)} numbers, where sw has 11 and tersoff 14. "
                + ("It seems to be cut short: fetch it again" if cut else "Mend it, or take such a file")
            )
    assert style
    return style


def _constants(entry: Entry, style: str, energy_unit: float) -> potentials.Constants:
    x = dict(zip(_COLUMNS[style], entry.numbers, strict=True))
    faults = [
        f"{key} = {value:g}"
        for key, value in x.items()
        if not math.isfinite(value) or (value < 0 and key not in ("cos_theta0", "lambda3"))
    ]
    if style == "tersoff":
        bond = entry.names[1] == entry.names[2]
        faults += [f"m = {x['m']:g}, which must be 1 or 3"] * (x["m"] not in (1, 3))
        faults += ["a D that is larger than its R"] * (x["D"] > x["R"])
        faults += ["d = 0"] * bool(x["gamma"] and x["c"] and not x["d"])
        faults += ["n = 0"] * bool(bond and x["B"] and x["beta"] and not x["n"])
    if faults:
        raise ValueError(f"{entry} has {faults[0]}. Mend it, or check that the file is for the style {style}")
    return {
        key: value * units.angstrom ** _LENGTHS.get(key, 0) * (energy_unit if key in _ENERGIES[style] else 1)
        for key, value in x.items()
    }


def check_end(entries: Sequence[Entry], style: str) -> None:
    """Of a file with no last line end. A repulsion A that has lost digits is less than the attraction B."""
    x = dict(zip(_COLUMNS[style], entries[-1].numbers, strict=True))
    if style == "tersoff" and entries[-1].names[1] == entries[-1].names[2] and x["A"] < x["B"]:
        raise ValueError(f"it seems to be cut short within its last number, {x['A']:g}. Fetch it again")


def terms(
    entries: Sequence[Entry], style: str, labels: Mapping[str, str], energy_unit: float
) -> potentials.Terms:
    used, table = dict.fromkeys(labels.values()), dict[tuple[str, ...], potentials.Constants]()
    for entry in (each for each in entries if used.keys() >= {*each.names}):
        if table.setdefault(entry.names, own := _constants(entry, style, energy_unit)) != own:
            raise ValueError(f"{entry} is the second for those elements. Remove one of them")
    # Some elements may not be meant to meet, but those that do need all their entries.
    for group in dict.fromkeys([*((name,) for name in used), *(tuple(sorted({*names})) for names in table)]):
        for names in itertools.product(group, repeat=3):
            if names not in table:
                raise ValueError(
                    f"it has no entry {' '.join(names)}. If it is not cut short, add that, or list only the "
                    "other elements in elements="
                )
    return (potentials.stillinger_weber if style == "sw" else potentials.tersoff)(table, labels)
