"""Helices and strands from the backbone's hydrogen bonds, by the rules of DSSP (Kabsch and Sander, 1983)."""

import itertools

import numpy as np
from numpy.typing import NDArray

from ..base.checks import Floats
from .backbone import backbone_of
from .box import Cell
from .neighbours import close_pairs
from .residues import labelled
from .system import System

LOOP, HELIX, STRAND, NUCLEOTIDE = range(4)

_COUPLING = 2.7888  # kcal/mol nm: of the partial charges on C=O and N-H
_BONDED = -0.5  # kcal/mol
_REACH = 0.52  # nm from O to N, beyond which no geometry gives that energy
_N_TO_H = 0.1  # nm
# How far the next bridge of a ladder may be along each strand. More than (1, 1) is a bulge.
_GAPS = [(a, b) for a, b in itertools.product(range(1, 6), range(6)) if min(a, b) < 3]

_Pairs = set[tuple[int, int]]


class SecondaryStructure:
    """All three kinds of helix count as a helix, and a lone bridge as a loop."""

    def __init__(self, system: System) -> None:
        backbone = backbone_of(system)
        self._atoms = n, c, o = [
            backbone.atom(system, *names) for names in (["N"], ["C"], ["O", "OT1", "OC1", "O1"])
        ]
        whole = (n >= 0) & (c >= 0) & (o >= 0) & ~backbone.nucleic
        proline = labelled(system, "residue_names", {"PRO", "HYP", "CPRO"})[backbone.trace]
        self._acceptors = np.flatnonzero(whole)
        self._donors = np.flatnonzero(whole & np.roll(whole, 1) & backbone.joined & ~proline)
        self._pieces = np.cumsum(~backbone.joined).tolist()
        self._plain = np.where(backbone.nucleic, NUCLEOTIDE, LOOP).astype(np.uint8)

    def assign(self, positions: Floats, cell: Cell) -> NDArray[np.uint8]:
        """A code for each residue of the backbone."""
        codes, bonds = self._plain.copy(), self._hydrogen_bonds(positions, cell)
        bridged = np.zeros(len(codes), bool)
        for direction, bridges in self._bridges(bonds).items():
            bridged[list(itertools.chain(*bridges))] = True
            for (i, j), (a, b) in itertools.product(bridges, _GAPS):
                if (
                    (i + a, k := j + direction * b) in bridges
                    and self._unbroken(i, i + a)
                    and self._unbroken(j, k)
                ):
                    codes[i : i + a + 1] = codes[min(j, k) : max(j, k) + 1] = STRAND
        for turn in (4, 3, 5):
            starts = [
                i for i, j in bonds if j - i == turn and (i - 1, j - 1) in bonds and self._unbroken(i - 1, j)
            ]
            # An alpha helix overrides a strand, and the others take only what is left.
            for i in [i for i in starts if turn == 4 or not (codes + bridged)[i : i + turn].any()]:
                codes[i : i + turn] = HELIX
        return codes

    def _unbroken(self, i: int, j: int) -> bool:
        return min(i, j) >= 0 and max(i, j) < len(self._pieces) and self._pieces[i] == self._pieces[j]

    def _hydrogen_bonds(self, positions: Floats, cell: Cell) -> _Pairs:
        """(i, j) for each bond from the C=O of residue i to the N-H of residue j."""
        (n, c, o), count = self._atoms, len(self._acceptors)
        if not len(self._donors):
            return set()
        pairs = close_pairs(_REACH, positions[np.append(o[self._acceptors], n[self._donors])], cell)
        pairs = pairs[(pairs[:, 0] < count) & (pairs[:, 1] >= count)]
        i, j = self._acceptors[pairs[:, 0]], self._donors[pairs[:, 1] - count]
        i, j = (each[(j != i) & (j != i + 1)] for each in (i, j))
        carbonyls = cell.nearest_image(positions[c] - positions[o])
        oxygen = cell.nearest_image(positions[o[i]] - positions[n[j]])
        carbon = oxygen + carbonyls[i]
        with np.errstate(all="ignore"):  # atoms may lie on top of each other
            # The hydrogen is placed opposite the last residue's oxygen, so none need be there.
            hydrogen = _N_TO_H * carbonyls[j - 1] / np.linalg.norm(carbonyls[j - 1], axis=1, keepdims=True)
            inverse = 1 / np.linalg.norm([oxygen, carbon - hydrogen, oxygen - hydrogen, carbon], axis=2)
            bonded = _COUPLING * (inverse[0] + inverse[1] - inverse[2] - inverse[3]) < _BONDED
        return set(zip(i[bonded].tolist(), j[bonded].tolist(), strict=True))

    def _bridges(self, bonds: _Pairs) -> dict[int, _Pairs]:
        """The parallel ones under 1, and the antiparallel under -1."""
        parallel = [(i + 1, j) for i, j in bonds if (j, i + 2) in bonds]
        facing = [(i, j) for i, j in bonds if (j, i) in bonds]
        facing += [(i + 1, j - 1) for i, j in bonds if (j - 2, i + 2) in bonds]
        return {
            direction: {
                (min(i, j), max(i, j))
                for i, j in found
                if abs(i - j) > 2 and self._unbroken(i - 1, i + 1) and self._unbroken(j - 1, j + 1)
            }
            for direction, found in ((1, parallel), (-1, facing))
        }
