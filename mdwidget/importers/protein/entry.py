"""What a structure file says of a protein: its atoms, its whole sequence and its modified residues."""

import functools
import os
from pathlib import Path
from typing import Any

import numpy as np

from ...io.read import PACKED, Frames
from ...model.box import cell_of
from ...model.system import System
from .residues import Residue

_WIDE_CELL = 1.2  # nm, half its width: atoms of neighbouring residues are then nearer than their images
_SAID_OTHERWISE = ("space group", "partly occupied", "virtual sites")  # in the readers' notes


class Entry:
    """One model of a file, in open space and with whole chains."""

    def __init__(self, path: str | os.PathLike[str], model: int, format: str | None, report: list[str]):
        frames = Frames(path, format, None, None)
        self.path = Path(path).expanduser()
        if not 0 < abs(model) <= len(frames):
            has = "only one model" if len(frames) == 1 else f"models 1 to {len(frames)}"
            raise ValueError(f"there is no model {model}: {self.path.name} has {has}")
        model += (len(frames) + 1) * (model < 0)
        system, notes = frames.with_notes(model - 1)
        self.system = system.replace(positions=_whole(system), box=None)
        if len(frames) > 1:
            report.append(f"Took model {model} of {len(frames)}.")
        for note in notes:
            if not any(words in note for words in _SAID_OTHERWISE):
                text = note.removeprefix(f"{self.path.name}: ").partition(". Pass ")[0]
                report.append(f"{text[0].upper()}{text[1:]}.")
        if system.box is not None:
            report.append("Ignored the file's cell, and made no copies by symmetry.")

    @functools.cached_property
    def _structure(self) -> Any:
        """For the header alone. It is empty if there is none that gemmi can read."""
        import gemmi

        with PACKED.get(self.path.suffix.lower(), open)(
            self.path, "rt", encoding="utf-8-sig", errors="replace"
        ) as file:
            text = file.read().replace("\xa0", " ").encode("ascii", "replace")  # a byte for each column
        try:
            structure = gemmi.read_structure_string(text, format=gemmi.CoorFormat.Detect)
        except (RuntimeError, ValueError):
            return gemmi.Structure()
        structure.setup_entities()
        structure.assign_label_seq_id()
        return structure

    @functools.cached_property
    def _places(self) -> dict[tuple[str, int, str], tuple[list[str], int]]:
        found = {}
        for chain in self._structure[0] if len(self._structure) else ():
            polymer = chain.get_polymer()
            if (entity := self._structure.get_entity_of(polymer)) and entity.full_sequence:
                sequence = [names.partition(",")[0] for names in entity.full_sequence]
                for residue in polymer:
                    if residue.label_seq:
                        key = chain.name, residue.seqid.num, residue.seqid.icode.strip()
                        found[key] = sequence, residue.label_seq - 1
        return found

    def in_sequence(self, residue: Residue) -> tuple[list[str], int] | None:
        """Its chain's whole sequence and its index in that, if the file has one."""
        return self._places.get((residue.chain, residue.number, residue.insertion))

    def unseen_ends(self, chain: str) -> int:
        """How many residues of its sequence come before a chain's first atoms, or after its last."""
        own = [place for key, place in self._places.items() if key[0] == chain]
        return own[0][1] + len(own[-1][0]) - 1 - own[-1][1] if own else 0

    def parent(self, name: str) -> str | None:
        """The standard residue that a modified one stems from, by the file or else by PDBFixer's table."""
        from pdbfixer.pdbfixer import substitutions

        stated = (each.parent_comp_id for each in self._structure.mod_residues if each.res_id.name == name)
        parent: str | None = next(stated, None) or substitutions.get(name)
        return parent


def _whole(system: System) -> Any:
    """The positions, with a chain that another simulation has wrapped into its box in one piece again."""
    cell, steps = cell_of(system.box), np.diff(system.positions, axis=0)
    if system.box is None or cell.longest_cutoff < _WIDE_CELL:
        return system.positions
    polymer = system.residue_kinds.protein | system.residue_kinds.nucleic
    follows = np.isin(np.diff(system.residue_ids), (0, 1)) & (np.diff(system.distinct("chains")[1]) == 0)
    nearest = cell.nearest_image(steps)
    joined = (follows & polymer[1:] & polymer[:-1]) | (np.diff(system.residue_indices) == 0)
    joined &= np.linalg.norm(nearest, axis=1) < _WIDE_CELL
    shifts = np.cumsum(np.vstack([np.zeros(3), (nearest - steps) * joined[:, None]]), axis=0)
    starts = np.concatenate([[True], ~joined])
    return system.positions + shifts - shifts[np.flatnonzero(starts)[np.cumsum(starts) - 1]]
