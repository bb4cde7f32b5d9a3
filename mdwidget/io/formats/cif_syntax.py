"""A CIF's text as gemmi's blocks, and their columns."""

import re
from collections.abc import Iterator
from typing import Any

import gemmi
import numpy as np

from ...base.checks import Floats
from .content import Source, box_from

_CELL = ("length_a", "length_b", "length_c", "angle_alpha", "angle_beta", "angle_gamma")
_NEEDED = re.compile(
    r"_(cell[._](length|angle|formula)|atom_site[._](?!aniso)|symmetry|space_group|chemical_formula[._]sum|"
    r"chem_comp_bond|struct_conn\.|pdbx_database_status\.entry_id)"
)


def document(source: Source) -> Any:
    """The blocks. Published files often break the syntax outside the structure: such parts are skipped."""
    # gemmi refuses an unquoted name with an accent.
    text = "\n".join(source.lines).encode("ascii", "replace").decode()
    if "_atom_site.cartn_x" not in text.lower():  # a crystal's tags have two spellings, which may be mixed
        text = re.sub(r"(?mi)^([ \t]*(?:loop_[ \t]+)?_\w+)\.", r"\1_", text)
    try:
        return _parsed(text)
    except ValueError as flaw:
        blocks = _parsed("\n".join(_needed_lines(text.split("\n"))))
        source.notes.append(
            f"passed over a flaw outside the structure, unless it is cut short there ({flaw})"
        )
        return blocks


def _parsed(text: str) -> Any:
    try:
        return gemmi.cif.read_string(text + "\n")
    except (ValueError, RuntimeError) as error:
        cause = re.sub(r"^(?:string|data):(\d+)\S*", r"line \1:", str(error))[:200]
        raise ValueError(f"{cause.rstrip('.')}: it is cut short, or it breaks the rules of CIF") from None


def _items(lines: list[str]) -> Iterator[list[str]]:
    """The lines of each block's heading, each tag with its value, and each loop."""
    item: list[str] = []
    in_text = in_heading = False
    for line in lines:
        word = "" if in_text else line.lstrip()[:5].lower()
        in_text ^= line.startswith(";")
        if word in ("data_", "loop_") or (word[:1] == "_" and not in_heading):
            yield item
            item = []
        if word and word[0] != "#":
            in_heading = word == "loop_" or (in_heading and word[0] == "_")
        item.append(line)
    yield item


def _needed_lines(lines: list[str]) -> list[str]:
    """The lines about the structure. The others are blanked, so that an error names the right line."""
    kept: list[str] = []
    seen: set[tuple[str, ...]] = set()
    named = False
    for item in _items(lines):
        words = tuple(word for line in item for word in line.partition("#")[0].split())
        first = words[0].lower() if words else ""
        tag = words[1].lower() if first == "loop_" and len(words) > 1 else first
        own: list[str] = []
        if first.startswith("data_"):  # its name may be blank, have spaces, or be another block's
            own, seen, named = [f"data_{len(kept)}"], set(), True
        elif _NEEDED.match(tag) and words not in seen:
            seen.add(words)
            own = item.copy()
            if first != "loop_" and (pair := re.fullmatch(r"\s*(\S+)\s+([^'\"#\s][^#]*?)\s*(#.*)?", item[0])):
                own = [f"{pair[1]} '{pair[2]}'"]  # a name with spaces and no quotes
            elif first != "loop_" and len(words) == 1:
                own = []
            if own and not named:
                own[0], named = f"data_0 {own[0]}", True
        kept += own + [""] * (len(item) - len(own))
    return kept


def texts(block: Any, tag: str, like: str | None = None) -> list[str]:
    """A column, with "" for no value. If it is absent, as many of those as the column `like` has rows."""
    values = [gemmi.cif.as_string(value) for value in block.find_values(tag)]
    count = len(block.find_values(like)) if like else len(values)
    if values and len(values) != count:
        raise ValueError(f"{tag} has {len(values)} values, but {like} has {count}")
    return values or [""] * count


def value(block: Any, *tags: str) -> str:
    """The value of the first tag that has one, or ""."""
    return next((text.strip() for tag in tags for text in texts(block, tag) if text.strip("?. ")), "")


def floats(column: list[str]) -> Floats:
    """A column as numbers, with NaN for no value. 0.25(3) is 0.25, and so is 1/4."""
    values = np.array([gemmi.cif.as_number(text) for text in column])
    for row in np.flatnonzero(np.isnan(values)):
        if fraction := re.fullmatch(r"(-?\d{1,9})/([1-9]\d{0,8})", column[row]):
            values[row] = int(fraction[1]) / int(fraction[2])
    return values


def check_coordinates(values: Floats, rows: Any) -> None:
    if (missing := ~np.isfinite(values).all(axis=1)).any():
        raise ValueError(
            f"atom site {rows[missing.argmax()] + 1} lacks a number for x, y or z: complete or delete it"
        )


def box_of(block: Any, prefix: str) -> Floats | None:
    given = [value(block, prefix + name) for name in _CELL]
    if not any(given[:3]):
        return None
    values = floats([*given[:3], *(text or "90" for text in given[3:])]).tolist()
    return box_from(values[:3], values[3:])
