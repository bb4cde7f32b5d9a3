"""Hydrogen bonds and salt bridges in one configuration. analysis/contacts.py states the criteria."""

import math

import numpy as np

from ..base.checks import Floats, Indices
from .backbone import backbone_of
from .box import Cell
from .neighbours import close_pairs
from .residues import HYDROGENS, Mask, labelled
from .system import System

HYDROGEN_BOND_LENGTH, HYDROGEN_BOND_ANGLE = 0.25, 2 * math.pi / 3  # nm from the hydrogen, and radians at it
SALT_BRIDGE_LENGTH = 0.4  # nm
_BROKEN = 0.2  # nm from its donor, which a hydrogen passes only if its bond is switched off

# The atoms of each group, with their other names.
_ANIONS = (
    (["OD1"], ["OD2"]),
    (["OE1"], ["OE2"]),
    (["O", "OT1", "OC1", "O1"], ["OXT", "OT2", "OC2", "O2"]),
    (["OP1", "O1P"], ["OP2", "O2P"]),
)


def _between(first: Indices, second: Indices, reach: float, positions: Floats, cell: Cell) -> Indices:
    """The pairs within reach, as a place in each of these two lists of atoms."""
    if not len(first) or not len(second):
        return np.empty((0, 2), np.int32)
    pairs = close_pairs(reach, positions[np.append(first, second)], cell)
    return np.asarray(
        pairs[(pairs[:, 0] < len(first)) & (pairs[:, 1] >= len(first))] - [0, len(first)], np.int32
    )


def _polar_hydrogens(system: System) -> Indices:
    """Rows of a nitrogen or an oxygen, and a hydrogen that is bonded or constrained to it."""
    polar, hydrogen = (labelled(system, "elements", each) for each in ({"N", "O"}, HYDROGENS))
    links = np.concatenate([system.links, system.links[:, ::-1]])
    return np.unique(links[polar[links[:, 0]] & hydrogen[links[:, 1]]], axis=0)


class HydrogenBonds:
    """Those whose donor and acceptor are both among the `chosen` atoms."""

    def __init__(self, system: System, chosen: Mask) -> None:
        donors = _polar_hydrogens(system)
        self.possible = len(donors) > 0  # whether the system has a donor at all
        self._donors = donors[chosen[donors[:, 0]]]
        self._acceptors = np.flatnonzero(chosen & labelled(system, "elements", {"N", "O"})).astype(np.int32)

    def find(
        self,
        positions: Floats,
        cell: Cell,
        length: float = HYDROGEN_BOND_LENGTH,
        angle: float = HYDROGEN_BOND_ANGLE,
    ) -> Indices:
        """Rows of donor, hydrogen and acceptor."""
        pairs = _between(self._donors[:, 1], self._acceptors, length, positions, cell)
        rows = np.column_stack([self._donors[pairs[:, 0]], self._acceptors[pairs[:, 1]]])
        rows = rows[rows[:, 0] != rows[:, 2]]
        back, on = (cell.nearest_image(positions[rows[:, end]] - positions[rows[:, 1]]) for end in (0, 2))
        held, apart = np.linalg.norm([back, on], axis=2)
        return np.asarray(
            rows[(held < _BROKEN) & (np.sum(back * on, axis=1) < math.cos(angle) * held * apart)]
        )


class SaltBridges:
    """Those between charged groups of amino acids and nucleotides, by their `chosen` atoms."""

    def __init__(self, system: System, chosen: Mask) -> None:
        backbone = backbone_of(system)
        self._residues = backbone.rows
        protons = np.bincount(_polar_hydrogens(system)[:, 0], minlength=system.n_atoms)

        def group(*members: list[str]) -> Indices:
            """A row of atoms for each residue that has them all."""
            atoms = np.column_stack([backbone.atom(system, *names) for names in members])
            return np.asarray(atoms[(atoms >= 0).all(axis=1)])

        def listed(groups: list[Indices]) -> tuple[Indices, Indices]:
            """The chosen atoms, and for each the first of its group."""
            atoms = np.concatenate([rows.ravel() for rows in groups])
            firsts = np.concatenate([rows[:, 0].repeat(rows.shape[1]) for rows in groups])
            return atoms[chosen[atoms]], firsts[chosen[atoms]]

        acids = [group(*members) for members in _ANIONS]
        self._anions = listed([rows[~protons[rows].any(axis=1)] for rows in acids])
        lysines, histidines, amines = group(["NZ"]), group(["ND1"], ["NE2"]), group(["N"])
        imino = labelled(system, "residue_names", {"PRO", "NPRO", "HYP"})
        self._cations = listed(
            [
                group(["NE"], ["NH1"], ["NH2"]),
                lysines[np.isin(protons[lysines[:, 0]], (0, 3))],  # with none, the structure has no hydrogens
                histidines[protons[histidines].all(axis=1)],
                amines[(protons + imino)[amines[:, 0]] == 3],
            ]
        )

    def find(self, positions: Floats, cell: Cell, length: float = SALT_BRIDGE_LENGTH) -> Indices:
        """Rows of a nitrogen and an oxygen: the closest pair of each two groups."""
        (nitrogens, bases), (oxygens, acids) = self._cations, self._anions
        i, j = _between(nitrogens, oxygens, length, positions, cell).T
        order = np.argsort(
            np.linalg.norm(cell.nearest_image(positions[nitrogens[i]] - positions[oxygens[j]]), axis=1)
        )
        i, j = i[order], j[order]
        closest = np.unique(bases[i].astype(np.int64) * len(positions) + acids[j], return_index=True)[1]
        rows = np.column_stack([nitrogens[i[closest]], oxygens[j[closest]]])
        return np.asarray(rows[self._residues[rows[:, 0]] != self._residues[rows[:, 1]]])
