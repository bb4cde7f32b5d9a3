"""A System's labels as structure files want them: every atom named, in a residue, in a part of a chain."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ...base.checks import Floats
from ...model.elements import symbols_of
from ...model.residues import NUCLEOTIDE, SITES, labelled
from ...model.system import System
from ..formats.content import listing

_LAST_ATOMS, _LAST_RESIDUES = {"OXT", "OT2", "OC2", "H3T", "HO3'"}, {"NME", "NMA", "NH2", "NHE"}


class Labels:
    """A residue here is a run of atoms, since no format lets its atoms lie apart.

    Attributes:
        residue: of each atom. The other lists that are not of atoms have an entry for each residue.
        notes: what the file could not hold.
    """

    def __init__(self, system: System) -> None:
        self.system, self.notes = system, list[str]()
        starts = np.diff(system.residue_indices, prepend=-1) != 0
        self.residue, self.firsts = np.cumsum(starts) - 1, np.flatnonzero(starts)
        self.spans = list(itertools.pairwise([*self.firsts.tolist(), system.n_atoms]))
        self.chains = [system.chains[first] for first, _ in self.spans]
        self.codes = [system.insertion_codes[first] for first, _ in self.spans]
        numbered = system.arguments()["residue_ids"] is not None
        self.ids: list[int] = (system.residue_ids if numbered else self.residue + 1)[self.firsts].tolist()
        self.polymer = (system.residue_kinds.protein | system.residue_kinds.nucleic)[self.firsts]

    @cached_property
    def symbols(self) -> list[str]:
        """Each atom's element: EP for a virtual site, as OpenMM has it, and blank for any other label."""
        labels, kinds = self.system.species
        symbols = ["EP" if x in SITES else y or "" for x, y in zip(labels, symbols_of(labels), strict=True)]
        return [symbols[kind] for kind in kinds.tolist()]

    @cached_property
    def residue_names(self) -> list[str]:
        """One with no name is water, its only atom's element, or the PDB's unknown ligand."""
        system, names = self.system, []
        for (first, end), water in zip(self.spans, system.residue_kinds.water[self.firsts], strict=True):
            symbol = self.symbols[first].upper() if end == first + 1 else ""
            usual = "HOH" if water else symbol if symbol and not NUCLEOTIDE.fullmatch(symbol) else "UNL"
            names.append(system.residue_names[first] or usual)
        return names

    def atom_names(self, width: int, apart: Any = None) -> list[str]:
        """Atoms of an element that share a name in a residue are numbered, as far as there is room.

        OpenMM would keep only one of them. A structure's own names stay, unless their residue is in the mask
        `apart`.
        """
        system, symbols = self.system, self.symbols
        given = [  # a number is the type of a LAMMPS file
            name if name and not (symbol and name.isdecimal()) else symbol or "X"
            for name, symbol in zip(system.names, symbols, strict=True)
        ]
        unnamed = system.arguments()["names"] is None
        for k, (first, end) in enumerate(self.spans):
            if len(taken := set(given[first:end])) == end - first:
                continue
            counts, numbers = Counter(given[first:end]), Counter[str]()
            is_ours, must = unnamed or not system.residue_names[first], apart is not None and apart[k]
            for atom in range(first, end):
                name = given[atom]
                if counts[name] > 1 and (must or (is_ours and symbols[atom])):
                    while given[atom] in taken:
                        numbers[name] += 1
                        given[atom] = f"{name}{numbers[name]}"
                    taken.add(given[atom])
                    given[atom] = given[atom] if len(given[atom]) <= width else name
        return self.fitted("atom names", given, width)

    def fitted(self, what: str, labels: Sequence[str], width: int) -> list[str]:
        """As single words of ASCII, which fit in so many columns."""
        words = {label: re.sub(r"[^!-~]", "_", label)[:width] for label in set(labels)}
        if changed := [f"{old[:20]!r} as {new!r}" for old, new in words.items() if old != new]:
            self.notes.append(f"it has no room for some {what}, and has {listing(changed)}")
        return [words[label] for label in labels]

    @cached_property
    def parts(self) -> list[int]:
        """Each residue's part. A new one starts with another chain, and where a polymer starts or ends."""
        system, polymer, chains = self.system, self.polymer, np.array(self.chains)
        last = labelled(system, "names", _LAST_ATOMS) | labelled(system, "residue_names", _LAST_RESIDUES)
        ends = polymer[:-1] & ((np.bincount(self.residue, last)[:-1] > 0) | (np.diff(self.ids) < 0))
        return [0, *np.cumsum(ends | (polymer[1:] != polymer[:-1]) | (chains[1:] != chains[:-1])).tolist()]

    def distinct_ids(self, chains: Sequence[str], codes: Sequence[str]) -> list[int]:
        """With no two alike in a chain: a run of ids that has come before goes on from the highest."""
        keys = list(zip(chains, self.ids, codes, strict=True))
        if len(set(keys)) == len(keys):
            return self.ids
        starts = [k for k, key in enumerate(keys) if not k or key[0] != keys[k - 1][0] or key <= keys[k - 1]]
        highest = dict(sorted(zip(chains, self.ids, strict=True)))
        taken, ids = set[tuple[str, int, str]](), []
        for first, end in itertools.pairwise([*starts, len(keys)]):
            run, chain, shift = keys[first:end], chains[first], 0
            if not taken.isdisjoint(run):
                shift = highest[chain] + 1 - self.ids[first]
                highest[chain] = self.ids[end - 1] + shift
            taken.update(run)
            ids += [number + shift for _, number, _ in run]
        self.notes.append("some residues had the number of another, and were numbered on from the highest")
        return ids

    def wrapped_ids(self, width: int, chains: Sequence[str], codes: Sequence[str]) -> list[int]:
        """They start again at 0 when the columns are full. Neighbours differ, or readers would join them."""
        ids: list[int] = []
        shift, is_shifted = 0, False
        for k, given in enumerate(self.ids):
            follows = k > 0 and chains[k] == chains[k - 1]
            shift *= follows
            if (
                follows
                and codes[k] == codes[k - 1]
                and (given == self.ids[k - 1] or _wrapped(given + shift, width) == ids[-1])
            ):
                shift, is_shifted = shift + 1, True
            ids.append(_wrapped(given + shift, width))
        if is_shifted:
            self.notes.append("some residues had the number of the one before, and were numbered on from it")
        return ids


def _wrapped(number: int, width: int) -> int:
    return number if -(10 ** (width - 1)) < number < 0 else int(number % 10**width)


def check_columns(what: str, values: Floats, digits: int, unit: str, remedy: str) -> None:
    """For columns with room for so many characters before the point."""
    worst = values.max() if values.max() >= 10**digits - 1e-3 else values.min()
    if not -(10 ** (digits - 1)) + 1e-3 < worst < 10**digits - 1e-3:
        raise OverflowError(f"its columns cannot hold {what} of {worst:.6g} {unit}: {remedy}")


def lengths_and_angles(box: Floats) -> list[float]:
    """In angstrom and degrees."""
    lengths = np.linalg.norm(box, axis=1)
    cosines = (box @ box.T / np.outer(lengths, lengths))[[1, 0, 0], [2, 2, 1]]
    return [*(10 * lengths).tolist(), *np.degrees(np.arccos(cosines)).tolist()]
