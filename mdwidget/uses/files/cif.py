"""CIF of crystals, and mmCIF of macromolecules."""

from __future__ import annotations

import functools
import re
from collections import Counter, defaultdict
from typing import Any

import gemmi
import numpy as np
from scipy.spatial import KDTree

from . import naming
from .content import (
    ANGSTROM,
    Content,
    Loaders,
    Source,
    box_from,
    check_last_value,
    check_size,
    last_words,
    listing,
    note_occupancy,
    one_location,
)
from .pdb import note_asymmetric_unit

_SAME_SITE = 0.04  # nm, as gemmi has it for the copies of one site
_CELL = ("length_a", "length_b", "length_c", "angle_alpha", "angle_beta", "angle_gamma")


def frames(source: Source) -> Loaders:
    # gemmi refuses an unquoted name with an accent.
    text = "\n".join(source.lines).encode("ascii", "replace").decode()
    if "_atom_site.cartn_x" not in text.lower():  # a crystal's tags have two spellings, which may be mixed
        text = re.sub(r"(?m)^([ \t]*(?:loop_[ \t]+)?_\w+)\.", r"\1_", text)
    try:
        document = gemmi.cif.read_string(text + "\n")
    except (ValueError, RuntimeError) as error:
        cause = re.sub(r"^(?:string|data):(\d+)\S*", r"line \1:", str(error))[:200]
        raise ValueError(f"{cause.rstrip('.')}: it is cut short, or it breaks the rules of CIF") from None
    found: Loaders = []
    before = 0
    for block in document:
        before = len(found)
        if len(block.find_values("_atom_site.Cartn_x")):
            models = defaultdict(list)
            for row, model in enumerate(_texts(block, "_atom_site.pdbx_PDB_model_num", "_atom_site.Cartn_x")):
                models[model].append(row)
            found += [functools.partial(_macromolecule, block, rows) for rows in models.values()]
        elif len(block.find_values("_atom_site_fract_x")) or len(block.find_values("_atom_site_Cartn_x")):
            found.append(functools.partial(_crystal, block))
    if not found:
        raise ValueError("it has no _atom_site coordinates: it is cut short, or it holds no structure")
    if len(found) == before:
        source.notes.append("its last data block has no atoms, so it may be cut short")
    last = source.lines[-1]
    heading = [line.strip() for line in source.lines[:99]]
    closes_loops = "#" in heading and not any(line.startswith("# Created with OpenMM") for line in heading)
    if last.startswith(("ATOM ", "HETATM")) and closes_loops:
        if len(document[-1].find_values("_pdbx_database_status.entry_id")):
            raise ValueError(
                "it is an entry of the Protein Data Bank that stops among the atoms: it is cut short"
            )
        source.notes.append("its atoms do not close with a # line, so it may be cut short")
    if not last.startswith(("#", ";")):
        alike = [line for line in source.lines[-6:-1] if len(line.split()) == len(last.split())]
        check_last_value(source, last_words(alike))
    return found


def _texts(block: Any, tag: str, like: str | None = None) -> list[str]:
    """A column, with "" for no value. If it is absent, as many of those as the column `like` has rows."""
    values = [gemmi.cif.as_string(value) for value in block.find_values(tag)]
    count = len(block.find_values(like)) if like else len(values)
    if values and len(values) != count:
        raise ValueError(f"{tag} has {len(values)} values, but {like} has {count}")
    return values or [""] * count


def _numbers(texts: list[str]) -> np.ndarray:
    """NaN for no value. 0.25(3) is 0.25."""
    return np.array([gemmi.cif.as_number(text) for text in texts])


def _coordinates(columns: list[list[str]]) -> np.ndarray:
    values = np.column_stack([_numbers(column) for column in columns])
    if (missing := ~np.isfinite(values).all(axis=1)).any():
        raise ValueError(f"atom site {missing.argmax() + 1} lacks a number for x, y or z")
    return values


def _box(block: Any, prefix: str) -> np.ndarray | None:
    texts = [(_texts(block, prefix + name) or [""])[0] for name in _CELL]
    if not any(texts[:3]):
        return None
    values = _numbers([*texts[:3], *(text or "90" for text in texts[3:])]).tolist()
    return box_from(values[:3], values[3:])


def _macromolecule(block: Any, rows: list[int]) -> Content:
    def column(*names: str) -> list[str]:
        for name in names:
            if any(values := _texts(block, f"_atom_site.{name}", "_atom_site.Cartn_x")):
                break
        return [values[row] for row in rows]

    def residues() -> list[tuple[str, ...]]:
        parts = column("auth_asym_id", "label_asym_id"), column("auth_seq_id", "label_seq_id")
        return list(zip(*parts, column("pdbx_PDB_ins_code"), strict=True))

    check_size(len(rows), "a model")
    notes: list[str] = []
    kept = one_location(residues(), column("label_alt_id"), _numbers(column("occupancy")), notes)
    rows = [rows[index] for index in kept]
    names, kinds, places = column("label_atom_id", "auth_atom_id"), column("label_comp_id"), residues()
    symbols = column("type_symbol")
    stated = {text: naming.stated(text) for text in set(symbols)}
    guessed: list[str] = names
    doubtful: set[str] = set()
    if not all(stated.values()):
        guessed, doubtful = naming.from_names(names, list(zip(kinds, map(" ".join, places), strict=True)))
        doubtful &= {name for name, text in zip(names, symbols, strict=True) if not stated[text]}
    elements = [stated[text] or guess for text, guess in zip(symbols, guessed, strict=True)]
    positions = _coordinates([column(f"Cartn_{axis}") for axis in "xyz"]) * ANGSTROM
    content = Content(positions, names, elements, _box(block, "_cell."), doubtful=doubtful, notes=notes)
    content.bonds = _bonds(block, names, kinds, places, column("label_asym_id"), column("label_seq_id"))
    note_asymmetric_unit(content, "".join(_texts(block, "_symmetry.space_group_name_H-M")))
    return content


def _bonds(
    block: Any, names: list[str], kinds: list[str], places: list[Any], chains: list[str], serials: list[str]
) -> list[tuple[int, int]]:
    """Those inside residues from _chem_comp_bond, and the covalent ones between them from _struct_conn."""
    partners = defaultdict(list)
    for row in block.find("_chem_comp_bond.", ["comp_id", "atom_id_1", "atom_id_2"]):
        partners[row.str(0), row.str(1)].append(row.str(2))
    index = {key: i for i, key in enumerate(zip(places, names, strict=True))}
    pairs = [
        (i, index.get((places[i], other)))
        for i, key in enumerate(zip(kinds, names, strict=True))
        for other in partners.get(key, ())
    ]

    def column(name: str) -> list[str]:
        return _texts(block, f"_struct_conn.{name}", "_struct_conn.conn_type_id")

    def ends(partner: str) -> list[int | None]:
        parts = [column(f"{partner}_{tag}") for tag in ("label_asym_id", "label_seq_id", "auth_seq_id")]
        return [
            by_label.get((chain, serial or author, name)) if symmetry in ("", "1_555") else None
            for chain, serial, author, name, symmetry in zip(
                *parts, column(f"{partner}_label_atom_id"), column(f"{partner}_symmetry"), strict=True
            )
        ]

    if links := column("conn_type_id"):
        by_label = {(chains[i], serials[i] or places[i][1], name): i for i, name in enumerate(names)}
        for kind, i, j in zip(links, ends("ptnr1"), ends("ptnr2"), strict=True):
            if i is not None and kind.lower().startswith(("covale", "disulf")):
                pairs.append((i, j))
    return [(i, j) for i, j in pairs if j is not None and i != j]


def _crystal(block: Any) -> Content:
    fractional = len(block.find_values("_atom_site_fract_x")) > 0
    prefix = "_atom_site_fract_" if fractional else "_atom_site_Cartn_"

    def column(name: str) -> list[str]:
        return _texts(block, name, prefix + "x")

    sites, box = _coordinates([column(prefix + axis) for axis in "xyz"]), _box(block, "_cell_")
    labels = column("_atom_site_label")
    names = [symbol or label for symbol, label in zip(column("_atom_site_type_symbol"), labels, strict=True)]
    elements, doubtful = naming.from_labels(names, may_be_names=not any(column("_atom_site_type_symbol")))
    if box is None:
        if fractional:
            raise ValueError(f"data_{block.name} has fractional coordinates, but no _cell_length_a, b and c")
        return Content(sites * ANGSTROM, names, elements, doubtful=doubtful)
    if not fractional:
        sites = sites * ANGSTROM @ np.linalg.inv(box)
    notes: list[str] = []
    occupancy = np.nan_to_num(_numbers(column("_atom_site_occupancy")), nan=1.0)
    groups = [group.lstrip("-0") for group in column("_atom_site_disorder_group")]
    kept = one_location(column("_atom_site_disorder_assembly"), groups, np.ones(len(sites)), notes)
    operations = _operations(block, notes)
    check_size(len(kept) * len(operations), "its symmetry")
    copies = np.einsum("oij,sj->soi", operations[:, :3, :3], sites[kept]) + operations[:, :3, 3]
    fractions, origin = copies.reshape(-1, 3) % 1 % 1, np.repeat(kept, len(operations))  # -1e-17 % 1 is 1
    stay = _distinct(fractions, box, occupancy[origin])
    if shared := {labels[k] or names[k] for k in set(kept) - set(origin[stay].tolist()) if occupancy[k] < 1}:
        notes.append(f"some sites are shared: kept the most occupied, and left out {listing(shared)}")
    origin = origin[stay]
    note_occupancy(occupancy[[k for k in origin if not groups[k] or len(kept) == len(sites)]], notes)
    elements = [elements[k] for k in origin]
    if not notes:
        _check_formula(block, elements, notes)
    return Content(
        fractions[stay] @ box, [names[k] for k in origin], elements, box, doubtful=doubtful, notes=notes
    )


def _operations(block: Any, notes: list[str]) -> np.ndarray:
    """4x4 matrices on fractional coordinates, with the identity first."""
    try:
        structure = gemmi.make_small_structure_from_block(block)
        operations = [gemmi.Op(triplet) for triplet in structure.symops]
        if not operations:
            structure.determine_and_set_spacegroup("H2N")
            name = structure.spacegroup_hm.strip() or structure.spacegroup_hall.strip()
            if structure.spacegroup is None and name not in ("", "?"):
                raise ValueError(f"the space group {name!r} is unknown, and no operations are listed")
            if group := structure.spacegroup:
                if group.ext == "H":  # its number does not say which axes, but the cell does
                    group = gemmi.find_spacegroup_by_name(
                        group.hm, structure.cell.alpha, structure.cell.gamma
                    )
                operations = list(group.operations())
                if group.ext in "12" and ":" not in name and not structure.spacegroup_hall:
                    notes.append(f"its space group has two origins, and it names none: took {group.xhm()}")
    except RuntimeError as error:
        raise ValueError(f"its symmetry cannot be read: {error}") from None
    return np.array([np.eye(4), *(op.float_seitz() for op in operations if op.triplet() != "x,y,z")])


def _distinct(fractions: np.ndarray, box: np.ndarray, occupancy: np.ndarray) -> np.ndarray:
    """Of atoms in one place, the most occupied stays, or else the first."""
    reach = _SAME_SITE * np.linalg.norm(np.linalg.inv(box), axis=0)  # in fractions of each side
    stay = np.zeros(len(fractions), bool)
    # Exact repeats go first: a special position has up to 192, and their pairs would be many.
    rank = np.argsort(-occupancy, kind="stable")
    rank = rank[np.sort(np.unique(fractions[rank].round(6), axis=0, return_index=True)[1])]
    tree = KDTree(fractions[rank] / reach % (1 / reach), boxsize=1 / reach)
    pairs = tree.query_pairs(1, p=np.inf, output_type="ndarray")
    apart = fractions[rank[pairs[:, 0]]] - fractions[rank[pairs[:, 1]]]
    close = np.linalg.norm((apart - np.rint(apart)) @ box, axis=1) < _SAME_SITE
    stay[np.delete(rank, pairs[close, 1])] = True
    return stay


def _check_formula(block: Any, elements: list[str], notes: list[str]) -> None:
    """CIF has no closing mark: only the formula can show that rows are missing. Hydrogens often are."""
    formula = " ".join(_texts(block, "_chemical_formula_sum")).strip()
    parts = {symbol: float(n or 1) for symbol, n in re.findall(r"([A-Z][a-z]?)(\d*\.?\d+)?", formula)}
    counts = Counter(elements)
    shares = [counts[symbol] / n for symbol, n in parts.items() if n and symbol not in ("H", "D")]
    if shares and min(shares) < 0.99 * max(shares):
        notes.append(f"its atoms do not add up to its formula, {formula[:60]}, so it may be cut short")
