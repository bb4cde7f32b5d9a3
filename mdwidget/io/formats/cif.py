"""CIF of crystals, and mmCIF of macromolecules."""

import functools
from collections import defaultdict
from typing import Any

import numpy as np

from . import cif_syntax, crystal, element_names
from .cif_syntax import box_of, check_coordinates, floats, texts
from .content import Content, Loaders, Source, one_location
from .file_units import ANGSTROM
from .parsing import check_last_value, check_size, residue_numbers
from .pdb import note_asymmetric_unit


def frames(source: Source) -> Loaders:
    document = cif_syntax.document(source)
    found: Loaders = []
    before = 0  # the number of frames before the last block
    for block in document:
        before = len(found)
        if len(block.find_values("_atom_site.Cartn_x")):
            models = defaultdict(list)
            for row, model in enumerate(texts(block, "_atom_site.pdbx_PDB_model_num", "_atom_site.Cartn_x")):
                models[model].append(row)
            found += [functools.partial(_macromolecule, block, rows) for rows in models.values()]
        elif len(block.find_values("_atom_site_fract_x")) or len(block.find_values("_atom_site_Cartn_x")):
            found.append(functools.partial(crystal.frame, block))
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
        check_last_value(source, alike)
    return found


def _macromolecule(block: Any, rows: list[int]) -> Content:
    def column(*names: str) -> list[str]:
        for name in names:
            if any(values := texts(block, f"_atom_site.{name}", "_atom_site.Cartn_x")):
                break
        return [values[row] for row in rows]

    def residues() -> list[tuple[str, ...]]:
        parts = column("auth_asym_id", "label_asym_id"), column("auth_seq_id", "label_seq_id")
        return list(zip(*parts, column("pdbx_PDB_ins_code"), strict=True))

    check_size(len(rows), "a model")
    notes: list[str] = []
    kept = one_location(residues(), column("label_alt_id"), floats(column("occupancy")), notes)
    rows = [rows[index] for index in kept]
    names, kinds = column("label_atom_id", "auth_atom_id"), column("label_comp_id", "auth_comp_id")
    places = residues()
    symbols = column("type_symbol")
    stated = {text: element_names.in_element_column(text) for text in set(symbols)}
    of_atoms = zip(kinds, map(" ".join, places), strict=True)
    elements, doubtful = element_names.completed([stated[text] for text in symbols], names, of_atoms)
    positions = np.column_stack([floats(column(f"Cartn_{axis}")) for axis in "xyz"]) * ANGSTROM
    check_coordinates(positions, rows)
    content = Content(positions, names, elements, box_of(block, "_cell."), doubtful=doubtful, notes=notes)
    content.residue_names, content.chains = kinds, [place[0] for place in places]
    content.residue_ids = residue_numbers([place[1] for place in places])
    content.insertion_codes = [place[2] for place in places]
    content.bonds = _bonds(block, names, kinds, places, column("label_asym_id"), column("label_seq_id"))
    note_asymmetric_unit(content, "".join(texts(block, "_symmetry.space_group_name_H-M")))
    return content


def _bonds(
    block: Any, names: list[str], kinds: list[str], places: list[Any], chains: list[str], serials: list[str]
) -> list[tuple[int, int]]:
    """The bonds within residues from _chem_comp_bond, and the covalent ones between from _struct_conn."""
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
        return texts(block, f"_struct_conn.{name}", "_struct_conn.conn_type_id")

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
