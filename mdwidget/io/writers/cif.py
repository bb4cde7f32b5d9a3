"""mmCIF files. gemmi lays out and quotes the tables."""

import itertools
import string
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from .labels import Labels, lengths_and_angles
from .state import State

_WIDEST = 80
_CELL = ("length_a", "length_b", "length_c", "angle_alpha", "angle_beta", "angle_gamma")
_PARTNER = ("label_asym_id", "label_comp_id", "label_seq_id", "label_atom_id", "auth_asym_id", "auth_seq_id")
_Table = dict[str, list[Any]]  # None is an unknown value, and False one that does not apply


def lines(labels: Labels, state: State) -> Iterator[str]:
    import gemmi

    state, document = state.upright(), gemmi.cif.Document()
    block, atoms = document.add_new_block("mdwidget"), _atoms(labels, state)
    tables: dict[str, _Table] = {"entry": {"id": ["mdwidget"]}}
    if state.box is not None:
        tables["cell"] = {
            key: [f"{x:.5f}"] for key, x in zip(_CELL, lengths_and_angles(state.box), strict=True)
        }
        tables["symmetry"] = {"space_group_name_H-M": ["P 1"]}
    for name, table in (tables | _bonds(labels, atoms) | {"atom_site": atoms}).items():
        if all(table.values()):
            block.set_mmcif_category(f"_{name}", table)
    yield document.as_string(gemmi.cif.WriteOptions(gemmi.cif.Style.Pdbx)).rstrip("\n")


def _atoms(labels: Labels, state: State) -> _Table:
    system, residues = labels.system, labels.residue.tolist()

    def each(of_residues: Any) -> list[Any]:
        return [of_residues[residue] for residue in residues]

    chains = labels.fitted("chains", labels.chains, _WIDEST)
    spare = _letters(set(chains))
    blank = next(spare) if "" in chains else ""  # the format has no blank chain
    chains, codes = [chain or blank for chain in chains], labels.fitted("insertion codes", labels.codes, 1)
    units, serials, named = list[str](), list[int](), set[str]()
    for (_, chain), members in itertools.groupby(zip(labels.parts, chains, strict=True)):
        count = len(list(members))
        units += [next(spare) if chain in named else chain] * count
        serials += range(1, count + 1)
        named.add(chain)
    # Bonds go by the atoms' names.
    names = labels.atom_names(_WIDEST, np.isin(np.arange(len(chains)), labels.residue[system.bonds]))
    kinds = each(labels.fitted("residue names", labels.residue_names, _WIDEST))
    return {
        "group_PDB": each(np.where(labels.polymer, "ATOM", "HETATM").tolist()),
        "id": list(range(1, len(names) + 1)),
        "type_symbol": [symbol.upper() or None for symbol in labels.symbols],
        "label_atom_id": names,
        "label_alt_id": [False] * len(names),
        "label_comp_id": kinds,
        "label_asym_id": each(units),
        "label_entity_id": [None] * len(names),
        "label_seq_id": each(serials),
        "pdbx_PDB_ins_code": each([code or None for code in codes]),
        **{f"Cartn_{axis}": [f"{x:.4f}" for x in 10 * state.positions[:, k]] for k, axis in enumerate("xyz")},
        "occupancy": [1] * len(names),
        "B_iso_or_equiv": [0] * len(names),
        "auth_seq_id": each(labels.distinct_ids(chains, codes)),
        "auth_comp_id": kinds,
        "auth_asym_id": each(chains),
        "auth_atom_id": names,
        "pdbx_PDB_model_num": [1] * len(names),
    }


def _letters(taken: set[str]) -> Iterator[str]:
    words = (itertools.product(string.ascii_uppercase, repeat=length) for length in itertools.count(1))
    return (word for word in map("".join, itertools.chain.from_iterable(words)) if word not in taken)


def _bonds(labels: Labels, atoms: _Table) -> dict[str, _Table]:
    """A bond that every residue of a kind has, if it has those atoms, is listed once for the kind."""
    names, kinds, residues = atoms["label_atom_id"], atoms["label_comp_id"], labels.residue.tolist()
    bonds = labels.system.bonds.tolist()
    keys = [
        (kinds[i], *sorted((names[i], names[j]))) if residues[i] == residues[j] else None for i, j in bonds
    ]
    holders = defaultdict(set)
    for kind, name, residue in zip(kinds, names, residues, strict=True) if bonds else ():
        holders[kind, name].add(residue)
    usual = {
        key: None
        for key, count in Counter(keys).items()
        if key and count == len(holders[key[0], key[1]] & holders[key[0], key[2]])
    }
    others = [pair for pair, key in zip(bonds, keys, strict=True) if key not in usual]
    links: _Table = {
        "id": [f"link{k + 1}" for k in range(len(others))],
        "conn_type_id": ["disulf" if names[i] == names[j] == "SG" else "covale" for i, j in others],
    }
    for end in (0, 1):
        links |= {f"ptnr{end + 1}_{tag}": [atoms[tag][pair[end]] for pair in others] for tag in _PARTNER}
        links[f"pdbx_ptnr{end + 1}_PDB_ins_code"] = [atoms["pdbx_PDB_ins_code"][pair[end]] for pair in others]
    templates = {
        tag: [key[k] for key in usual] for k, tag in enumerate(("comp_id", "atom_id_1", "atom_id_2"))
    }
    return {"chem_comp_bond": templates, "struct_conn": links}
