"""A crystal's CIF: its sites, expanded by symmetry to the whole cell."""

import re
from collections import Counter
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial import KDTree

from ...base.checks import Floats, Indices
from ...model.elements import VIRTUAL, element
from . import element_names, space_group
from .cif_syntax import box_of, check_coordinates, floats, texts, value
from .content import Content, listing, note_occupancy, one_location
from .file_units import ANGSTROM
from .parsing import check_size

_SAME_SITE = 0.04  # nm, as gemmi has it for the copies of one site
_CLASH = 0.65  # of the sum of two covalent radii: no two atoms are as close
_WHOLE = 0.995  # an occupancy
_NO_ATOM = re.compile(r"(Cg|(?i:q|cent|cnt|du|dum|dummy))\d*")  # CG1 is a carbon of valine


class _Sites(NamedTuple):
    """A row for each site that holds an atom."""

    coordinates: Floats
    names: list[str]
    types: list[str]
    elements: list[str]
    occupancy: Floats
    multiplicity: Floats  # NaN where it is not given


class _Cell(NamedTuple):
    fractions: Floats
    site: Indices  # of each atom
    conflicts: Indices  # pairs of sites that both claim the whole of one place


def frame(block: Any) -> Content:
    fractional = len(block.find_values("_atom_site_fract_x")) > 0
    notes: list[str] = []
    sites, doubtful = _sites(block, "_atom_site_fract_" if fractional else "_atom_site_Cartn_", notes)
    box = box_of(block, "_cell_")
    if box is None:
        if fractional:
            raise ValueError("it has fractional coordinates, but no _cell_length_a, b and c")
        positions, site = sites.coordinates * ANGSTROM, np.arange(len(sites.names), dtype=np.int32)
    else:
        if not fractional:
            sites = sites._replace(coordinates=sites.coordinates * ANGSTROM @ np.linalg.inv(box))
        cells = [_expanded(sites, operations, box) for operations in space_group.settings(block, box)]
        fractions, site, conflicts = cells[0] if len(cells) == 1 else _right_origin(block, sites, cells, box)
        if len(conflicts):
            first, second = (sites.names[k] for k in conflicts[0])
            raise ValueError(
                f"the sites {first} and {second} are in one place, and both are fully occupied: give their "
                "_atom_site_occupancy, or delete one"
            )
        positions = fractions @ box
    present = {(sites.elements[k], sites.occupancy[k] >= _WHOLE) for k in set(site.tolist())}
    lost = set(range(len(sites.names))) - set(site.tolist())
    # A whole atom that is listed twice is no loss.
    lost = {k for k in lost if sites.occupancy[k] < _WHOLE or (sites.elements[k], True) not in present}
    if shared := {sites.names[k] for k in lost}:
        notes.append(f"some sites are shared: kept the most occupied, and left out {listing(shared)}")
    note_occupancy(sites.occupancy[site], notes)
    names, types, elements = ([column[k] for k in site] for column in sites[1:4])
    if not notes and not _fits_formula(block, elements):
        formula = value(block, "_chemical_formula_sum")[:60]
        notes.append(f"its atoms do not add up to its formula, {formula}, so it may be cut short")
    content = Content(positions, names, elements, box, types=types, doubtful=doubtful, notes=notes)
    content.names_only = names == types
    return content


def _sites(block: Any, prefix: str, notes: list[str]) -> tuple[_Sites, set[str]]:
    def column(name: str) -> list[str]:
        return texts(block, f"_atom_site_{name}", prefix + "x")

    coordinates = np.column_stack([floats(texts(block, prefix + axis, prefix + "x")) for axis in "xyz"])
    for k, axis in enumerate("xyz"):  # tables of crystals have a dot for a zero that symmetry dictates
        coordinates[[row for row, text in enumerate(block.find_values(prefix + axis)) if text == "."], k] = 0
    labels, symbols = column("label"), column("type_symbol")
    names = [label or symbol for label, symbol in zip(labels, symbols, strict=True)]
    types = [symbol or label for label, symbol in zip(labels, symbols, strict=True)]
    elements, doubtful = _elements(types, not any(symbols), _formula(block))
    occupancy = np.nan_to_num(floats(column("occupancy")), nan=1.0)
    # Atoms that were not located, the centres of rings, and SHELX's peaks of residual density.
    dummy = np.array([flag.lower().startswith("dum") for flag in column("calc_flag")])
    dummy |= [bool(_NO_ATOM.fullmatch(kind)) for kind in types]
    dummy |= (occupancy == 0) & occupancy.any()
    dummy |= (coordinates == -1).all(axis=1) & ("fract" in prefix)
    rows = np.flatnonzero(~dummy)
    if dummy.any():
        notes.append(f"left out dummy sites, which hold no atom: {listing({*np.array(names)[dummy]})}")
    if not len(rows):
        raise ValueError("all its sites are dummies, with no atom located")
    check_coordinates(coordinates[rows], rows)
    assemblies, groups = column("disorder_assembly"), [x.lstrip("-0") for x in column("disorder_group")]
    kept = one_location([assemblies[k] for k in rows], [groups[k] for k in rows], np.ones(len(rows)), notes)
    rows, given = rows[kept], column("symmetry_multiplicity")
    given = given if any(given) else column("site_symmetry_multiplicity")
    wyckoff = [re.sub(r"\D", "", text) for text in column("Wyckoff_symbol")]
    multiplicity = floats([text or other for text, other in zip(given, wyckoff, strict=True)])
    names, types, elements = ([values[k] for k in rows] for values in (names, types, elements))
    return _Sites(coordinates[rows], names, types, elements, occupancy[rows], multiplicity[rows]), doubtful


def _elements(types: list[str], are_labels: bool, formula: dict[str, float]) -> tuple[list[str], set[str]]:
    """Elements and doubtful labels. The formula settles CA or HO1, and W1 (tungsten, or water)."""
    elements, doubtful = element_names.from_labels(types, may_be_names=are_labels)
    found = dict(zip(types, elements, strict=True))
    for label, symbol in found.items():
        if symbol == VIRTUAL:  # M1 is a mineral's site for any metal
            found[label] = label
        if not are_labels or element_names.is_water(label) or symbol in ("Cl", "Br", "Si", "Fe"):
            continue
        if not (label.isupper() or label in doubtful or symbol == "W"):
            continue
        readings = {*element_names.readings(label), *["O"] * (symbol == "W" and "W" not in formula)}
        if len(possible := readings & formula.keys()) == 1:
            found[label] = str(possible.pop())
            doubtful.discard(label)
        elif symbol == "W" and not formula and "O" in elements:
            doubtful.add(label)
    return [found[label] for label in types], doubtful


def _expanded(sites: _Sites, operations: Floats, box: Floats) -> _Cell:
    """The whole cell, by applying every symmetry operation to every site.

    Of atoms in one place, the most occupied stays, or else the first that is no hydrogen.
    Partly occupied sites that are too close to hold an atom each are one place.
    """
    check_size(len(sites.names) * len(operations), "its symmetry")
    copies = np.einsum("oij,sj->soi", operations[:, :3, :3], sites.coordinates) + operations[:, :3, 3]
    fractions = copies.reshape(-1, 3) % 1 % 1  # -1e-17 % 1 is 1
    site = np.repeat(np.arange(len(sites.names), dtype=np.int32), len(operations))
    share, labels = np.minimum(sites.occupancy, 1), np.array(sites.elements)
    heavy, partial = ~np.isin(labels, ("H", "D")), (share > 0) & (share < _WHOLE)
    rank = np.lexsort((-share[site], ~heavy[site]))
    # Exact repeats go first: a special position has up to 192, and their pairs would be many.
    keys = np.column_stack([fractions.round(6), site])[rank]
    rank = rank[np.sort(np.unique(keys, axis=0, return_index=True)[1])]
    radii = _radii(sites) * partial
    pairs, distances = _close_pairs(fractions[rank], box, max(_SAME_SITE, 2 * _CLASH * radii.max()))
    ends = site[rank[pairs]]
    either = partial[ends].all(axis=1) & (share[ends].sum(axis=1) < 1.05)
    close = distances < np.maximum(_SAME_SITE, either * _CLASH * radii[ends].sum(axis=1))
    stay = np.ones(len(rank), bool)
    for first, second in sorted(pairs[close].tolist()):
        stay[second] &= not stay[first]
    conflict = close & (heavy & ~partial)[ends].all(axis=1) & np.not_equal(*labels[ends].T)
    kept = np.sort(rank[stay])
    return _Cell(fractions[kept], site[kept], ends[conflict])


def _radii(sites: _Sites) -> Floats:
    return np.array([found.covalent_radius if (found := element(x)) else 0.0 for x in sites.elements])


def _close_pairs(fractions: Floats, box: Floats, distance: float) -> tuple[Indices, Floats]:
    """The pairs (i, j), with i < j, that may be within the distance, and their distances."""
    reach = distance * np.linalg.norm(np.linalg.inv(box), axis=0)  # in fractions of each side
    tree = KDTree(fractions / reach % (1 / reach), boxsize=1 / reach)
    pairs = tree.query_pairs(1, p=np.inf, output_type="ndarray")
    apart = fractions[pairs[:, 0]] - fractions[pairs[:, 1]]
    return pairs, np.linalg.norm((apart - np.rint(apart)) @ box, axis=1)


def _right_origin(block: Any, sites: _Sites, cells: list[_Cell], box: Floats) -> _Cell:
    """The choice of origin that agrees with the multiplicities and the formula, and has no overlaps."""
    radii, formula = _radii(sites), _formula(block)
    units = floats([value(block, "_cell_formula_units_Z")])[0]

    def has_multiplicities(cell: _Cell) -> bool:
        counts = np.bincount(cell.site, minlength=len(radii))
        return not (abs(counts - sites.multiplicity) > 0.5).any()

    def has_formula(cell: _Cell) -> bool:
        elements = [sites.elements[k] for k in cell.site]
        heavy = sites.occupancy[cell.site] @ ~np.isin(elements, ("H", "D"))
        wanted = units * sum(n for symbol, n in formula.items() if symbol not in ("H", "D"))
        return _fits_formula(block, elements) and not abs(heavy - wanted) > 0.05 * wanted > 0

    def has_room(cell: _Cell) -> bool:
        pairs, distances = _close_pairs(cell.fractions, box, max(_SAME_SITE, 2 * _CLASH * radii.max()))
        overlaps = distances < _CLASH * radii[cell.site[pairs]].sum(axis=1)
        return not len(cell.conflicts) and not overlaps.any()

    for test in has_multiplicities, has_formula, has_room:
        if len(passing := list(filter(test, cells))) == 1:
            return passing[0]
    raise ValueError(
        f"its space group has two origins, which give {len(cells[0].site)} and {len(cells[1].site)} atoms, "
        "and it names neither: add the line '_space_group_IT_coordinate_system_code 1', or 2 for the origin "
        "at a centre of inversion"
    )


def _formula(block: Any) -> dict[str, float]:
    text = value(block, "_chemical_formula_sum")
    text = text.title() if text.islower() or (text.isupper() and " " in text) else text
    return {symbol: float(n or 1) for symbol, n in re.findall(r"([A-Z][a-z]?)(\d*\.?\d+)?", text)}


def _fits_formula(block: Any, elements: list[str]) -> bool:
    """CIF has no closing mark: only the formula can show that rows are missing. Hydrogens often are."""
    counts = Counter(elements)
    shares = [counts[symbol] / n for symbol, n in _formula(block).items() if n and symbol not in ("H", "D")]
    return not shares or min(shares) >= 0.99 * max(shares)
