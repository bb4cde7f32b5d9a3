"""The tables of the embedded atom model: LAMMPS's styles eam (funcfl), eam/alloy (setfl) and eam/fs."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ... import units
from ...base.checks import Floats
from ...expr.curve import MOST_POINTS
from ...forces.by_species import MOST_SPECIES
from ...forces.catalogue.potentials import Terms, by_label
from ...forces.tabulated import Tabulated
from ...forces.two_functions import Embedding
from ...model import elements
from .lines import Line, leading_numbers, numbers_in

HARTREE_BOHR = 27.2 * 0.529  # eV angstrom, as roughly as funcfl files were fitted with it
_LARGEST = 1e20  # some tables rise beyond single precision towards r = 0
_MOST_TITLES = 100
_MOST_STEPS_SHORT = 3  # by which tables may end before the cutoff


@dataclass
class Tables:
    """In the file's units. Densities go by (atom, neighbour), and a pair's table is r times its energy."""

    style: str
    rho_step: float
    r_step: float
    cutoff: float
    embedding: dict[str, Floats] = field(default_factory=dict)
    density: dict[tuple[str, str], Floats] = field(default_factory=dict)
    pair: dict[tuple[str, str], Floats] = field(default_factory=dict)  # of funcfl, the effective charge


class _LayoutError(ValueError):
    """The numbers do not fit one way of reading them, which had got through so many `tables`."""

    def __init__(self, message: str, tables: int) -> None:
        super().__init__(message)
        self.tables = tables


class _Cursor:
    """Takes tables one by one. LAMMPS drops what is left of each one's last line, but some files `run_on`."""

    def __init__(self, rows: Sequence[tuple[Line, list[float]]], run_on: bool) -> None:
        self.rows, self._run_on = iter(rows), run_on
        self.left: list[float] = []
        self.count = 0
        self.last: Floats = np.zeros(0)

    def _next(self, what: str) -> tuple[Line, list[float]]:
        if (row := next(self.rows, None)) is None:
            raise _LayoutError(f"it is cut short, and ends {what}. Fetch it again", self.count)
        return row

    def heading(self, name: str) -> None:
        line, numbers = self._next(f"before the tables of {name}")
        whole = numbers and numbers[0] == abs(numbers[0]) // 1 and "e" not in line.words[0].lower()
        if self.left or not whole or len(numbers) < 2 or not numbers[1] > 0:
            raise _LayoutError(
                f"line {line.number} should give the atomic number and mass of {name}, but has "
                f"{' '.join(line.words)[:40]!r}. Check the counts of elements and points at its top",
                self.count,
            )

    def table(self, what: str, size: int, at_zero: float | None = None) -> Floats:
        values = self.left
        while len(values) < size:
            line, numbers = self._next(f"after {len(values):,} of the {size:,} values of {what}")
            if len(numbers) < len(line.words) and len(values) + len(numbers) < size:
                raise _LayoutError(
                    f"line {line.number} has {line.words[len(numbers)][:20]!r} for value "
                    f"{len(values) + len(numbers) + 1:,} of the {size:,} of {what}. Check that line, and the "
                    "counts of points at its top",
                    self.count,
                )
            values += numbers
        table, self.left = np.array(values[:size]), values[size:] if self._run_on else []
        self.count += 1
        finite = np.isfinite(table)
        first = int(finite.argmax())  # a formula may have no value at the start
        if not finite[first:].all() or first > (size // 10 if at_zero is None else 1):
            place = first + int(finite[first:].argmin()) if not finite[first:].all() else first - 1
            raise _LayoutError(f"value {place + 1:,} of {what} is {table[place]}. Mend the file", self.count)
        table[:first] = table[first] if at_zero is None else at_zero
        self.last = np.asarray(np.clip(table, -_LARGEST, _LARGEST))
        return self.last

    def surplus(self) -> list[float]:
        """Up to any text that follows the tables."""
        rows = itertools.takewhile(lambda row: len(row[1]) >= len(row[0].words), self.rows)
        return self.left + [number for _, numbers in rows for number in numbers]


def grid_line(lines: Sequence[Line]) -> int | None:
    """The place of the line with the counts and spacings of the tables, if it is such a file."""
    for k, line in enumerate(lines[1:_MOST_TITLES], 1):
        numbers, before = leading_numbers(line.words), lines[k - 1].words
        counts = len(numbers) in (5, 6) and all(x >= 2 and x.is_integer() for x in numbers[0:3:2])
        if counts and len(before) > 1 and before[0].removesuffix(".0").rstrip(".").isdecimal():
            return k
    return None


def _element(number: float, mass: float) -> str:
    """Some writers leave the atomic number at 1, or 0."""
    known = list(elements.table().values())
    stated = [each for each in known if each.number == number and abs(each.mass - mass) < 0.05 * mass]
    close = [each for each in known if abs(each.mass - mass) < 0.001 * mass]
    return stated[0].symbol if stated else close[0].symbol if len(close) == 1 else "unnamed"


def parsed(lines: Sequence[Line], at: int, ends_whole: bool) -> Tables:
    """`at` is the `grid_line`. The style is the one that the numbers fit."""
    before, grid = lines[at - 1].words, leading_numbers(lines[at].words)
    n_rho, rho_step, n_r, r_step, cutoff = int(grid[0]), grid[1], int(grid[2]), grid[3], grid[4]
    if len(grid) == 6:
        raise ValueError(
            f"line {lines[at].number} has a sixth number, so it is for the style eam/he, which is not "
            "supported. Take an eam/alloy or eam/fs file"
        )
    if not all(0 < x < math.inf for x in grid) or not all(6 <= n <= MOST_POINTS for n in (n_rho, n_r)):
        raise ValueError(
            f"line {lines[at].number} has {' '.join(lines[at].words)[:80]!r}: the counts must be from 6 to "
            f"{MOST_POINTS:,}, and the spacings and the cutoff positive"
        )
    rows = [(line, leading_numbers(line.words)) for line in lines[at + 1 :]]
    if rows and not ends_whole and re.fullmatch(r"[+-]?([\d.]+[eEdD][+-]?)?\.?", rows[-1][0].words[-1]):
        rows[-1][0].words.pop()  # it is cut within that number
    for (_, earlier), (line, numbers) in itertools.pairwise(rows):
        if numbers == earlier and len({*numbers}) > 2:  # what follows would be shifted, and may yet fit
            raise ValueError(f"line {line.number} repeats the one before it. Remove it, or fetch it again")
    funcfl = bool(numbers_in(before[1])) and not all(map(str.isdecimal, before))
    names = [_element(*leading_numbers(before)[:2])] if funcfl else before[1:]
    if not funcfl and (
        before[0] != str(len({*names})) or len({*names}) < len(names) or len(names) > MOST_SPECIES
    ):
        raise ValueError(
            f"line {lines[at - 1].number} has {' '.join(before)[:80]!r}: it must count the elements, up to "
            f"{MOST_SPECIES}, and name each once"
        )

    def attempt(style: str, run_on: bool) -> Tables:
        cursor, tables = _Cursor(rows, run_on), Tables(style, rho_step, r_step, cutoff)
        for name in names:
            if not funcfl:
                cursor.heading(name)
            tables.embedding[name] = cursor.table(f"the embedding energy of {name}", n_rho, at_zero=0.0)
            if funcfl:
                tables.pair[name, name] = cursor.table(f"the effective charge of {name}", n_r)
            for k, atom in enumerate(names):
                if style == "eam.fs" or not k:
                    density = cursor.table(f"the density of {name}", n_r)
                tables.density[atom, name] = density
        for k, one in enumerate(() if funcfl else names):
            for other in names[: k + 1]:
                table = cursor.table(f"the pair energy of {one} and {other}", n_r)
                tables.pair[one, other] = tables.pair[other, one] = table
        _check_surplus(cursor, len(names), n_r)
        return tables

    misfits = []
    for run_on, style in itertools.product((False, True), ["eam"] if funcfl else ["eam.alloy", "eam.fs"]):
        try:
            tables = attempt(style, run_on)
        except _LayoutError as misfit:
            misfits.append(misfit)
        else:
            if not ends_whole and len(rows[-1][1]) >= len(rows[-1][0].words):
                _check_last_number(rows)
            return tables
    raise ValueError(str(max(misfits, key=lambda misfit: misfit.tables)))


def _check_surplus(cursor: _Cursor, species: int, n_r: int) -> None:
    """Numbers may be left over only if the counts are seen to be right.

    A second element's heading shows that. So does a last table that starts high: with counts that are too
    low, it would start with the zeros that end the one before.
    """
    surplus, remedy = cursor.surplus(), "which is not supported. Take an eam/alloy or eam/fs file"
    if len(surplus) == species * (species + 1) * n_r:
        raise _LayoutError(
            f"it has dipole and quadrupole tables, as for the style adp, {remedy}", cursor.count
        )
    if species > 1 and any(x == k + 1 and x > 0 for k, x in enumerate(surplus[-2::-1], -1)):
        raise _LayoutError(f"it ends in a polynomial, as for the style eam/cd, {remedy}", cursor.count)
    aligned = species > 1 or np.abs(cursor.last[: 1 + (len(surplus) > 2)]).max() > 1e-3
    if len(surplus) >= (n_r // 10 + 1 if aligned else 1):
        raise _LayoutError(
            f"it has {len(surplus):,} numbers more than the counts at its top call for. Check those counts, "
            "and remove the numbers if they belong to no table",
            cursor.count,
        )


def _check_last_number(rows: Sequence[tuple[Line, list[float]]]) -> None:
    """Tables end near zero, so one that has lost its last exponent ends with a jump."""
    *_, before, last = [0.0, *rows[-2][1], *rows[-1][1]]
    if abs(last) > max(10 * abs(before), 1e-6):
        raise ValueError(f"it is cut short within its last number, {rows[-1][0].words[-1]}. Fetch it again")


def _resampled(values: Floats, step: float, x: Floats) -> Floats:
    """By the cubic through the four nearest points, and level beyond the last."""
    place = np.minimum(x / step, len(values) - 1)
    first = np.clip(place.astype(int) - 1, 0, len(values) - 4)
    weights = [np.prod([(place - first - m) / (k - m) for m in range(4) if m != k], axis=0) for k in range(4)]
    return np.asarray(sum(weight * values[first + k] for k, weight in enumerate(weights)))


def mixed(files: Sequence[Tables], energy_unit: Sequence[float]) -> Tables:
    """Funcfl files on the coarsest of their grids, which LAMMPS ends one point early. Energies are in eV."""
    rho_step, r_step = max(each.rho_step for each in files), max(each.r_step for each in files)
    tables, charges = Tables("eam", rho_step, r_step, max(each.cutoff for each in files)), {}

    def grid(step: float, end: Callable[[Tables], float]) -> Floats:
        return step * np.arange(int(max(map(end, files)) / step + 0.5), dtype=np.float64)

    rho = grid(rho_step, lambda each: (len(*each.embedding.values()) - 1) * each.rho_step)
    r = grid(r_step, lambda each: (len(*each.density.values()) - 1) * each.r_step)
    names = [name for each in files for name in each.embedding]
    for name, each, unit in zip(names, files, energy_unit, strict=True):
        if name in charges:
            raise ValueError(f"two of them are for {name}: give one file for each element")
        tables.embedding[name] = _resampled(each.embedding[name], each.rho_step, rho) * unit / units.eV
        charges[name] = _resampled(each.pair[name, name], each.r_step, r) * math.sqrt(unit / units.eV)
        density = _resampled(each.density[name, name], each.r_step, r)
        tables.density |= {(atom, name): density for atom in names}
    tables.pair = {(i, j): HARTREE_BOHR * (charges[i] * charges[j]) for i in names for j in names}
    return tables


def _curve(values: Floats, step: float, unit: float, points: int | None = None) -> Floats:
    """Rows of x, y and LAMMPS's slopes: from five points, and from three and two at the ends.

    It has so many `points`, for which it is cut or goes on straight.
    """
    rise = np.gradient(values)
    rise[2:-2] = (values[:-4] - values[4:] + 8 * (values[3:-1] - values[1:-3])) / 12
    k = np.arange(points or len(values))
    inside = np.minimum(k, len(values) - 1)
    return np.array([k * step, (values[inside] + (k - inside) * rise[-1]) * unit, rise[inside] * unit / step])


def terms(tables: Tables, labels: Mapping[str, str], energy_unit: float) -> Terms:
    of_r, step = [*tables.density.values(), *tables.pair.values()], tables.r_step * units.angstrom
    cutoff, end = tables.cutoff * units.angstrom, (len(of_r[0]) - 1) * step
    if cutoff > end + _MOST_STEPS_SHORT * step:
        if any(np.abs(each[-2:]).max() > 1e-8 for each in of_r):
            raise ValueError(
                f"its cutoff is {tables.cutoff:g} angstrom, but its tables end at {end / units.angstrom:g}, "
                "before they have fallen to zero. Check the spacing and the cutoff at its top"
            )
        cutoff = end
    points = max(math.ceil(cutoff / step) + 1, 4)
    pairs = {ij: _curve(x, step, energy_unit * units.angstrom, points) for ij, x in tables.pair.items()}
    density: dict[object, Floats] = {ij: _curve(x, step, 1.0, points) for ij, x in tables.density.items()}
    if tables.style != "eam.fs":
        density = {name: density[name, name] for name in tables.embedding}
    embedding = {name: _curve(x, tables.rho_step, energy_unit) for name, x in tables.embedding.items()}
    curves = by_label(pairs, labels)
    energy, slope = (
        {ij: curve[k] for ij, curve in curves.items()} if isinstance(curves, dict) else curves[k]
        for k in (1, 2)
    )
    own: dict[str, Any] = {"name": "pair", "label": "Pair", "truncation": "plain", "elements": [*labels]}
    return (
        Tabulated(step * np.arange(points), energy, cutoff, slope=slope, times_r=True, **own),
        Embedding(by_label(density, labels), by_label(embedding, labels), cutoff, elements=[*labels]),
    )
