"""`md.read_potential`: from a potential file to a tuple of terms."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ...base import checks
from ...forces.catalogue.potentials import Elements, Terms, labelled
from ...model.elements import element
from ...units import eV, kcal_per_mol
from ..read import PACKED, text_of
from . import eam, triples
from .lines import lines_of

MOST_CHARACTERS = 200_000_000
FORMATS = ("eam", "eam.alloy", "eam.fs", "sw", "tersoff")
_ENDINGS = {"eam": "eam", "funcfl": "eam", "sw": "sw", "tersoff": "tersoff", "fs": "eam.fs"}
_ENDINGS |= dict.fromkeys(("alloy", "setfl", "set"), "eam.alloy")
# Some of these have the very columns of a format that is read, and other formulas.
_OTHER_STYLES = {"he": "eam/he", "cdeam": "eam/cd", "cd": "eam/cd", "mod": "sw/mod or tersoff/mod"}
_OTHER_STYLES |= {"modc": "tersoff/mod/c", "zbl": "tersoff/zbl or gw/zbl", "spline": "meam/spline"}
_OTHER_STYLES |= {"poly": "polymorphic", "msmeam": "meam/ms", "reax": "reaxff"}
_OTHER_STYLES |= {
    x: x
    for x in [
        "adp",
        "meam",
        "gw",
        "vashishta",
        "edip",
        "extep",
        "bop",
        "airebo",
        "rebo",
        "comb",
        "comb3",
        "eim",
        "snap",
    ]
}
_ENERGY_UNITS = {"metal": eV, "real": kcal_per_mol}


class UnknownFormatError(ValueError):
    """The file is no potential at all, as far as its content shows."""


def read_potential(
    path: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
    *,
    elements: Elements = None,
    format: str | None = None,
    units: str | None = None,
) -> Terms:
    """The terms of a potential file of LAMMPS, one for each physical part. They match atoms by element.

    They are "pair" and "embedding"; "two_body" and "three_body"; or "repulsion", "attraction" and
    "bond_order". The atoms keep their own masses.

    Args:
        path: the file, or a list of one-element .eam files for their alloy. .gz, .bz2 and .xz are unpacked.
        elements: the file's name for some labels of the atoms, as in {"Si": "Si(C)"}. A list of elements, or
            a System, takes only those from the file.
        format: "eam", "eam.alloy", "eam.fs", "sw" or "tersoff", where the file's name misleads. If the name
            does not say, the content does.
        units: "metal" for eV or "real" for kcal/mol, where the file has no "UNITS:" and is not in eV.
    """
    paths = [path] if isinstance(path, str | os.PathLike) else path
    if not (isinstance(paths, Sequence) and paths and all(isinstance(x, str | os.PathLike) for x in paths)):
        raise TypeError(f"path must be the name of a file, or a list of them, but got {path!r:.60}")
    if format is not None:
        format = checks.one_of("format", str(format).lower().lstrip(".").replace("/", "."), FORMATS)
    if units is not None:
        checks.one_of("units", units, _ENERGY_UNITS)
    files = [_File(Path(each).expanduser(), format, units) for each in paths]
    first, names = files[0], " with ".join(each.path.name for each in files)
    tables, unit = first.tables, first.energy_unit
    if len(files) > 1 or first.style == "eam":
        with _errors_explained(names):
            if other := next((each for each in files if each.style != "eam"), None):
                raise ValueError(
                    f"only one-element eam files can be mixed, and {other.path.name} is {other.style}. Take "
                    "one file that has all the elements"
                )
            funcfl = [each.tables for each in files if each.tables]
            tables, unit = eam.mixed(funcfl, [each.energy_unit for each in files]), eV
    own = tables.embedding if tables else (name for entry in first.entries for name in entry.names)
    labels = labelled(names, _with_symbols(own), elements)
    with _errors_explained(names):
        return (
            eam.terms(tables, labels, unit)
            if tables
            else triples.terms(first.entries, first.style, labels, unit)
        )


def _ending(name: str) -> str:
    parts = name.lower().split(".")[1:]
    while parts and (f".{parts[-1]}" in PACKED or parts[-1] in ("txt", "lammps")):
        parts.pop()
    return parts[-1] if parts else ""


def is_named_as_potential(name: str) -> bool:
    """Of any style, even one that is not read."""
    return _ending(name) in _ENDINGS.keys() | _OTHER_STYLES.keys()


def _with_symbols(names: Iterable[str]) -> dict[str, str]:
    """Each name for itself, and for its element's symbol if only the case differs."""
    own = {name: name for name in names}
    return own | {x.capitalize(): x for x in own if x.capitalize() not in own and element(x.capitalize())}


@contextmanager
def _errors_explained(what: object) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        kind = UnknownFormatError if isinstance(error, UnknownFormatError) else ValueError
        raise kind(f"cannot read {what}: {error}") from None


class _File:
    """One file's `tables`, or else its `entries`."""

    def __init__(self, path: Path, format: str | None, units: str | None) -> None:
        self.path, self.entries = path, list[triples.Entry]()
        self.tables: eam.Tables | None = None
        with _errors_explained(path):
            text = text_of(path, MOST_CHARACTERS, "Check that it is a potential file")
            if format is None and (other := _OTHER_STYLES.get(_ending(path.name))):
                raise ValueError(
                    f"by its name it is for the style {other}, which is not supported. Take a file for one "
                    f"of {', '.join(FORMATS)}; or, if it is one, pass that as format="
                )
            named = format or _ENDINGS.get(_ending(path.name))
            self.style = self._parse(text, named)
            # Files of all three layouts are called .eam, and for one element two of them are the same.
            alike = self.tables and (named == "eam" or len(self.tables.embedding) == 1)
            if named not in (None, self.style) and not (alike and str(named).startswith("eam")):
                raise ValueError(
                    f"it is laid out as {self.style}, not as {named}. If it is the file that you meant, pass "
                    f"format={self.style!r}"
                )
            self.energy_unit = _ENERGY_UNITS[_units(text, units)]

    def _parse(self, text: str, named: str | None) -> str:
        lines, ends_whole = lines_of(text), text[-1].isspace()
        if text.lstrip()[:15].lower().startswith(("<!doctype", "<html")):
            raise ValueError("it is a web page. Save the file that the page links to")
        if (at := eam.grid_line(lines)) is not None:
            self.tables = eam.parsed(lines, at, ends_whole)
            return self.tables.style
        if not (entries := triples.entries_in(lines)) or (not named and len(entries[0].numbers) < 4):
            raise UnknownFormatError(
                "it has neither the counts and spacings that head the tables of an EAM file, nor the entries "
                f"of an sw or tersoff file. Check that it is whole, and one of {', '.join(FORMATS)}"
            )
        self.entries, style = entries, triples.style_of(entries, named)
        if not ends_whole:
            triples.check_end(entries, style)
        return style


def _units(text: str, given: str | None) -> str:
    head = text[:5000]
    if tag := re.search(r"\bUNITS:[ \t]*(\w+)", head.lstrip().partition("\n")[0]):
        if tag[1] not in _ENERGY_UNITS:
            raise ValueError(f"it is in the units {tag[1][:20]!r}. Convert it to 'metal' or 'real'")
        if given not in (None, tag[1]):
            raise ValueError(f"its first line says UNITS: {tag[1]}. Leave out units=")
        return tag[1]
    in_kcal = re.search(r"kcal|\breal\W* units|\bunits\W* real\b", head, re.I)
    if given is None and in_kcal and not re.search(r"\beV\b|\bmetal\W* units|\bunits\W* metal\b", head, re.I):
        raise ValueError(
            f"it has no UNITS: in its first line, and mentions {in_kcal[0]!r}. Pass units='real' if its "
            "energies are in kcal/mol, or units='metal' if in eV"
        )
    return given or "metal"
