"""How proteins and nucleic acids are drawn. The other half is frontend/src/scene/cartoon.ts."""

import re

import numpy as np
from numpy.typing import NDArray

from ..base.checks import Floats, Indices
from ..model.backbone import backbone_of
from ..model.box import cell_of
from ..model.residues import HYDROGENS, Mask, labelled
from ..model.secondary_structure import NUCLEOTIDE, SecondaryStructure
from ..model.system import System

STYLES = CARTOON, CARTOON_AND_STICKS, STICKS, BALLS = "cartoon", "cartoon and sticks", "sticks", "balls"
# In the order of the codes of secondary structure.
STRUCTURE_COLOURS = {"Loop": "#a9b0ba", "Helix": "#a274e8", "Strand": "#f0bb2e", "Nucleic acid": "#58a8e0"}

_OTHER, _WATER, _BACKBONE, _APOLAR, _POLAR = range(5)
_MAIN_CHAIN = {"N", "C", "O", "OXT", "OT1", "OT2", "OC1", "OC2", "O1", "O2"}
_PHOSPHATE = re.compile(r"P|OP[123]|O[123]P|(O[35]|C5)['*]")
_SHORTEST_PROTEIN, _SHORTEST_STRAND = 8, 4  # residues, below which a cartoon would show nothing
_MEMORY, _CONVINCED = 0.8, 0.7  # so a new structure takes six assignments in a row to show


def opening_style(system: System) -> str:
    backbone = backbone_of(system)
    if not len(backbone):
        return BALLS
    pieces = np.cumsum(~backbone.joined)
    long = np.bincount(pieces)[pieces] >= np.where(backbone.nucleic, _SHORTEST_STRAND, _SHORTEST_PROTEIN)
    return CARTOON if long.any() else STICKS


def broadside(points: Floats) -> list[float]:
    """The quaternion, scalar last, that lays their longest axis across the view and the shortest into it."""
    from scipy.spatial.transform import Rotation  # slow to import

    offsets = points - points.mean(axis=0)
    _, up, right = np.linalg.eigh(offsets.T @ offsets)[1].T
    right = right if right @ (points[-1] - points[0]) >= 0 else -right  # a chain reads from left to right
    return list(Rotation.from_matrix([right, up, np.cross(right, up)]).as_quat().tolist())


def real_atoms(system: System) -> Mask:
    """All but the virtual sites."""
    return system.mass > 0


def opening_atoms(system: System) -> Mask:
    """What shows unless the user says otherwise: no virtual site, and no water around a solute."""
    return (
        real_atoms(system) & ~system.residue_kinds.water if len(backbone_of(system)) else real_atoms(system)
    )


class Polymer:
    """Each atom's part in the cartoon."""

    def __init__(self, system: System) -> None:
        backbone, kinds = backbone_of(system), system.residue_kinds
        self._backbone = backbone
        purine = backbone.atom(system, "N9") >= 0
        self._bases = np.where(
            backbone.nucleic, np.where(purine, *(backbone.atom(system, n) for n in ("N1", "N3"))), -1
        )

        hydrogen, polar = (labelled(system, "elements", each) for each in (HYDROGENS, {"N", "O"}))
        main = kinds.protein & (labelled(system, "names", _MAIN_CHAIN) | (backbone.rows < 0))
        main &= ~(labelled(system, "residue_names", {"PRO", "HYP"}) & labelled(system, "names", {"N"}))
        main |= kinds.nucleic & labelled(system, "names", _PHOSPHATE)
        side = (backbone.rows >= 0) & ~main & ~hydrogen
        residues = system.residue_indices
        is_polar = np.bincount(residues, side & polar & ~labelled(system, "names", {"N"}))[residues] > 0
        self._roles = np.select(
            [kinds.water, side & is_polar, side, backbone.solute],
            [_WATER, _POLAR, _APOLAR, _BACKBONE],
            _OTHER,
        )
        one, other = np.concatenate([system.links, system.links[:, ::-1]]).T
        # A cap goes with the residue that it is bonded to, and a polar hydrogen with its atom.
        capping = kinds.protein[one] & (backbone.rows[one] < 0) & (backbone.rows[other] >= 0)
        capped = np.full(residues.max() + 1, -1, np.int32)
        capped[residues[one[capping]]] = backbone.rows[other[capping]]
        self._residues = np.maximum(backbone.rows, capped[residues])
        acidic = hydrogen[one] & polar[other]
        self._roles[one[acidic]] = self._roles[other[acidic]]

    def among(self, atoms: Indices) -> tuple[Indices, dict[str, bytes]]:
        """The residues whose trace is among these atoms, and the buffers that scene/layout.ts reads."""
        backbone = self._backbone
        places = np.full(len(self._residues) + 1, -1)  # with an entry for -1
        places[atoms] = np.arange(len(atoms))
        rows = np.flatnonzero(places[backbone.trace] >= 0).astype(np.int32)
        renumbered = np.full(len(backbone) + 1, -1)
        renumbered[rows] = np.arange(len(rows))
        return rows, {
            "trace": places[backbone.trace[rows]].astype("<i4").tobytes(),
            "bases": places[self._bases[rows]].astype("<i4").tobytes(),
            "joined": (backbone.joined[rows] & (np.diff(rows, prepend=-2) == 1)).tobytes(),
            "residues": renumbered[self._residues[atoms]].astype("<i4").tobytes(),
            "roles": self._roles[atoms].astype("u1").tobytes(),
        }


class SteadyStructure:
    """The secondary structure of one run, less the flicker of hydrogen bonds that break for an instant."""

    def __init__(self, system: System) -> None:
        self._rules = SecondaryStructure(system)
        self._shares: Floats | None = None  # of the recent assignments, for each code and residue
        self.codes: NDArray[np.uint8] = np.empty(0, np.uint8)

    def update(self, positions: Floats, box: Floats | None, *, afresh: bool = False) -> NDArray[np.uint8]:
        """Take the next configuration. One that does not follow on from the last is taken `afresh`."""
        now = self._rules.assign(positions, cell_of(box))
        votes = (now == np.arange(NUCLEOTIDE + 1)[:, None]).astype(np.float64)
        if afresh or self._shares is None:
            self._shares, self.codes = votes, now
        else:
            self._shares = _MEMORY * self._shares + (1 - _MEMORY) * votes
            outvoted = self._shares[self.codes, np.arange(len(now))] < 1 - _CONVINCED
            self.codes = np.where(outvoted, self._shares.argmax(axis=0), self.codes).astype(np.uint8)
        return self.codes
