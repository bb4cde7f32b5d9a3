"""PDB files. gemmi would number residues past 9999 in hybrid-36, which MDAnalysis reads as one residue."""

import itertools
from collections import Counter
from collections.abc import Iterator

import numpy as np

from ...base.checks import Indices
from ..formats.pdb import REPEAT
from .labels import Labels, check_columns, lengths_and_angles
from .state import FAR_REMEDY, State

_MOST_DECIMAL = 99_999


def lines(labels: Labels, state: State) -> Iterator[str]:
    state = state.upright()
    check_columns("a coordinate", 10 * state.positions, 4, "angstrom", FAR_REMEDY)
    yield f"REMARK   1 Written by mdwidget at step {state.step}, {state.time:.6g} ps"
    if state.box is not None:
        cell = lengths_and_angles(state.box)
        check_columns("a side of the box", np.array(cell), 5, "angstrom", "write .cif or .xyz")
        yield "CRYST1{:9.3f}{:9.3f}{:9.3f}{:7.2f}{:7.2f}{:7.2f} P 1           1".format(*cell)
    names, symbols, rows = labels.atom_names(4), labels.symbols, (10 * state.positions).tolist()
    ends = np.diff(labels.parts, append=-1) != 0
    for k, ((first, end), (residue, segment)) in enumerate(zip(labels.spans, _residues(labels), strict=True)):
        record = "ATOM  " if labels.polymer[k] else "HETATM"
        for atom in range(first, end):
            name, symbol, (x, y, z) = names[atom], symbols[atom], rows[atom]
            # The first column is for the first letter of a two-letter element.
            name = name if len(name) == 4 or (len(symbol) == 2 and symbol != "EP") else f" {name}"
            yield (
                f"{record}{_serial(atom + 1)} {name:4} {residue}   {x:8.3f}{y:8.3f}{z:8.3f}  1.00  0.00      "
                f"{segment:4}{symbol.upper():>2}  "
            )
        if ends[k]:
            yield "TER"
    bonds = labels.system.bonds
    if len(names) <= _MOST_DECIMAL:
        yield from _conect(bonds)
    elif len(bonds):
        labels.notes.append(
            "readers take CONECT only up to 99,999 atoms, so it has no bonds: .cif keeps them"
        )
    yield "END"


def _residues(labels: Labels) -> Iterator[tuple[str, str]]:
    """Columns 18 to 27 of each, and its segment, which holds a chain's name if that is longer than one."""
    chains, codes = (
        labels.fitted("chains", labels.chains, 4),
        labels.fitted("insertion codes", labels.codes, 1),
    )
    names, ids = labels.fitted("residue names", labels.residue_names, 4), labels.wrapped_ids(4, chains, codes)
    # gemmi gathers the atoms of a chain's residues that are labelled alike, unless their segments differ.
    repeats = []
    for _, keys in itertools.groupby(zip(chains, names, ids, codes, strict=True), lambda key: key[0]):
        seen, latest = Counter[object](), 0
        for key in keys:
            latest = max(latest, seen[key])
            seen[key] = latest + 1
            repeats.append(latest)
    has_segments = any(repeats) or max(map(len, chains)) > 1
    for chain, name, number, code, repeat in zip(chains, names, ids, codes, repeats, strict=True):
        segment = f"{chain}{REPEAT}{repeat}" if repeat else chain * has_segments
        letter = chain if len(chain) == 1 else " "
        yield f"{name:>3}".ljust(4) + f"{letter}{number:4}{code:1}", segment if len(segment) <= 4 else chain


def _serial(number: int) -> str:
    """Past 99999 in hybrid-36, which goes on with A0000."""
    if number <= _MOST_DECIMAL:
        return f"{number:5}"
    return np.base_repr((number - _MOST_DECIMAL - 1) % (26 * 36**4) + 10 * 36**4, 36)


def _conect(bonds: Indices) -> Iterator[str]:
    both_ways = sorted((np.vstack([bonds, bonds[:, ::-1]]) + 1).tolist())
    for atom, pairs in itertools.groupby(both_ways, lambda pair: pair[0]):
        partners = [f"{other:5}" for _, other in pairs]
        for start in range(0, len(partners), 4):
            yield f"CONECT{atom:5}{''.join(partners[start : start + 4])}"
