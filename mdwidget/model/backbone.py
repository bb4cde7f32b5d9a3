"""The backbones of proteins and nucleic acids: the atoms that they run through, and where they break."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from ..base.checks import Indices
from .box import minimum_image
from .residues import Mask, labelled
from .system import System

_ALPHA, _SUGAR = {"CA"}, {"C4'", "C4*"}
_LONGEST_LINK = 0.2  # nm, of the bond between two residues
_LONGEST_STEP = {False: 0.43, True: 0.8}  # nm between two alpha carbons, or two sugars, with no atoms between


@dataclass(frozen=True)
class Backbone:
    """One entry per amino acid or nucleotide, in order. A cap is none."""

    trace: Indices  # its alpha carbon, or its sugar's C4'
    nucleic: Mask
    joined: Mask  # whether it follows on from the one before, in the same chain and with no gap
    rows: Indices  # for each atom: its residue's place among these, or -1
    solute: Mask  # for each atom: whether it is of a protein or a nucleic acid, caps included

    def __len__(self) -> int:
        return len(self.trace)

    def atom(self, system: System, *names: str) -> Indices:
        """Each residue's atom of one of these names, or -1."""
        return _named(system, self.rows, len(self), set(names))


_KNOWN: WeakKeyDictionary[System, Backbone] = WeakKeyDictionary()


def backbone_of(system: System) -> Backbone:
    if system not in _KNOWN:
        _KNOWN[system] = _found(system)
    return _KNOWN[system]


def _named(system: System, rows: Indices, count: int, names: set[str]) -> Indices:
    atoms = np.flatnonzero(labelled(system, "names", names) & (rows >= 0))[::-1]
    found = np.full(count, -1, np.int32)
    found[rows[atoms]] = atoms
    return found


def _found(system: System) -> Backbone:
    if system.dimensions == 2 or (_ALPHA | _SUGAR).isdisjoint(system.names):
        nowhere = np.broadcast_to(np.int32(-1), system.n_atoms)
        return Backbone(np.empty(0, np.int32), np.empty(0, bool), np.empty(0, bool), nowhere, nowhere >= 0)
    kinds, residues = system.residue_kinds, system.residue_indices
    alpha = kinds.protein & labelled(system, "names", _ALPHA)
    on_trace = np.flatnonzero(alpha | (kinds.nucleic & labelled(system, "names", _SUGAR)))
    traced, firsts = np.unique(residues[on_trace], return_index=True)
    trace = on_trace[firsts].astype(np.int32)
    places = np.full(residues.max() + 1, -1, np.int32)
    places[traced] = np.arange(len(trace))
    rows, nucleic = places[residues], ~alpha[trace]

    def length(i: Indices, j: Indices) -> np.ndarray:
        return np.asarray(
            np.linalg.norm(minimum_image(system.positions[i] - system.positions[j], system.box), axis=1)
        )

    def named(of_protein: str, *of_nucleic: str) -> Indices:
        options = (_named(system, rows, len(trace), names) for names in ({*of_nucleic}, {of_protein}))
        return np.where(nucleic, *options).astype(np.int32)

    tails, heads = named("C", "O3'", "O3*")[:-1], named("N", "P")[1:]
    as_one_number = np.array([system.n_atoms, 1], np.int64)
    links = np.sort(np.column_stack([tails, heads]), axis=1) @ as_one_number
    linked = np.isin(links, np.sort(system.links, axis=1) @ as_one_number) | (
        length(tails, heads) < _LONGEST_LINK
    )
    near = length(trace[:-1], trace[1:]) < np.where(nucleic[1:], _LONGEST_STEP[True], _LONGEST_STEP[False])
    chains = system.distinct("chains")[1][trace]
    joined = np.zeros(len(trace), bool)
    joined[1:] = np.where((tails >= 0) & (heads >= 0), linked, near)
    joined[1:] &= (chains[1:] == chains[:-1]) & (nucleic[1:] == nucleic[:-1])
    return Backbone(trace, nucleic, joined, rows, kinds.protein | kinds.nucleic)
