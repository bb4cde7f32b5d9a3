"""The crystal structure around each atom, by common neighbour analysis with no cutoff to choose.

An atom's 12 nearest neighbours (14 for bcc) are joined by as many of the shortest bonds as the perfect
crystal has, and the signatures are read from those. That finds the structure if any cutoff would, like the
method known as interval CNA. Diamond's second neighbours lie as fcc's first do.
"""

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..base.checks import Floats, Indices
from .box import Cell
from .periodic_images import PeriodicImages
from .residues import Mask

STRUCTURES = ("other", "fcc", "hcp", "bcc", "diamond", "hexagonal diamond")
OTHER, FCC, HCP, BCC, DIAMOND, HEXAGONAL_DIAMOND = range(len(STRUCTURES))
Codes: TypeAlias = NDArray[np.uint8]  # places in STRUCTURES

_BATCH = 2048  # atoms
_IN_REACH = 50  # atoms at the mean density. A crystal's 14 nearest are well within that sphere.
_OPEN = 1.35  # the 5th to 14th distances over the first four: 1.63 in diamond, and at most 1.1 in the others
_FURTHEST = 1.35  # of a shell's mean distance: an atom further off is a straggler, and no neighbour
_AROUND = 32  # neighbours, whose centre tells whether an atom is at a surface
_ONE_SIDED = 0.25  # that centre's distance over the last one's. A half of a ball has 3/8.
_SAMPLED = 2000  # atoms, for the volume
_LEAST_CRYSTAL = 0.05  # of the atoms
# An atom's volume over the cube of the mean distance to its nearest four (diamond) or twelve.
_BCC_VOLUME = 0.5 / (1 / math.sqrt(3) + 1 / 3) ** 3
_VOLUMES = np.array([np.nan, *[math.sqrt(0.5)] * 2, _BCC_VOLUME, *[8 / math.sqrt(27)] * 2])


def structures(positions: Floats, cell: Cell) -> Codes:
    """The structure around each atom."""
    images, atoms = _images(positions, cell), np.arange(len(positions), dtype=np.int32)
    return np.concatenate([_classified(images, atoms[k : k + _BATCH])[0] for k in atoms[::_BATCH]])


def surfaces(positions: Floats, cell: Cell, codes: Codes) -> Mask:
    """The atoms of no structure that have their neighbours on one side, or lie just under such atoms."""
    images, others = _images(positions, cell), np.flatnonzero(codes == OTHER).astype(np.int32)
    exposed, nearest = np.zeros(len(positions), bool), np.zeros((len(others), 12), np.int32)
    for start in range(0, len(others), _BATCH):
        batch = slice(start, start + _BATCH)
        neighbours, vectors = images.nearest(others[batch], _AROUND)
        is_buried = _lengths(vectors.mean(axis=1)) < _ONE_SIDED * _lengths(vectors[:, -1])
        exposed[others[batch]], nearest[batch] = ~is_buried, neighbours[:, :12]
    exposed[others] |= exposed[nearest].sum(axis=1) > 1
    return exposed


def crystal_volume(positions: Floats, cell: Cell) -> float | None:
    """The volume of one atom within the crystal, in nm^3, or None if next to no atom is in one."""
    atoms = np.random.default_rng(0).permutation(len(positions))[:_SAMPLED].astype(np.int32)
    codes, distances = _classified(_images(positions, cell), atoms)
    if np.mean(codes != OTHER) < _LEAST_CRYSTAL:
        return None
    spacing = np.where(codes >= DIAMOND, distances[:, :4].mean(axis=1), distances[:, :12].mean(axis=1))
    return float(np.mean((_VOLUMES[codes] * spacing**3)[codes != OTHER]))


def _images(positions: Floats, cell: Cell) -> PeriodicImages:
    each = np.prod(cell.heights) / len(positions) if cell.periodic.all() else np.inf
    return PeriodicImages(positions, cell, float(np.cbrt(_IN_REACH * each * 3 / (4 * np.pi))))


@np.errstate(invalid="ignore", divide="ignore")  # atoms that are missing, or on top of each other
def _classified(images: PeriodicImages, atoms: Indices) -> tuple[Codes, Floats]:
    """Their structures, and the distances to their nearest neighbours."""
    neighbours, vectors = images.nearest(atoms, 14)
    distances, codes = _lengths(vectors), np.zeros(len(atoms), np.uint8)
    is_open = distances[:, 4:].mean(axis=1) > _OPEN * distances[:, :4].mean(axis=1)
    packed, packed_margin = _close_packed(vectors[~is_open, :12])
    is_bcc, bcc_margin = _body_centred(vectors[~is_open])
    # A stretch along a cube's edge turns bcc into fcc, so an atom may pass as both.
    codes[~is_open] = np.where(is_bcc & ((packed == OTHER) | (bcc_margin > packed_margin)), BCC, packed)
    if is_open.any():
        codes[is_open] = _diamond(images, neighbours[is_open, :4], vectors[is_open, :4])
    return codes, distances


def _lengths(vectors: Floats) -> Floats:
    return np.asarray(np.sqrt(np.einsum("...k,...k->...", vectors, vectors)))


def _signatures(vectors: Floats, bonds: int) -> tuple[Any, Any, Any, Floats]:
    """Join each shell by its shortest `bonds`. A shell with a straggler gets none.

    For each neighbour: how many it is bonded to, the bonds among those, and the sum of the squares of how
    many of these each has. For each shell: the shortest distance that is no bond over the longest that is.
    """
    lengths, size, shell = _lengths(vectors), vectors.shape[1], vectors.astype(np.float32)
    own = (lengths**2).astype(np.float32)
    apart = own[:, None] + own[:, :, None] - 2 * shell @ np.ascontiguousarray(shell.transpose(0, 2, 1))
    first, second = np.triu_indices(size, 1)
    ranked = np.sort(apart.reshape(-1, size * size).take(first * size + second, axis=1), axis=1)
    last_in, first_out = ranked[:, bonds - 1], ranked[:, bonds]
    compact = lengths.max(axis=1) < _FURTHEST * lengths.mean(axis=1)
    bonded = (apart < np.where(compact, (last_in + first_out) / 2, -np.inf)[:, None, None]).astype(np.float32)
    bonded[:, range(size), range(size)] = 0
    shared = (bonded @ bonded) * bonded
    common, ends, squares = (np.einsum("ajk->aj", each) for each in (bonded, shared, shared * shared))
    return common, ends / 2, squares, np.sqrt(first_out / last_in)


def _close_packed(vectors: Floats) -> tuple[Any, Floats]:
    """Fcc has twelve 421 signatures. Hcp has six, and six 422."""
    common, bonds, squares, margin = _signatures(vectors, 24)
    fits, chains = ((common == 4) & (bonds == 2)).all(axis=1), (squares == 6).sum(axis=1)
    return np.select([fits & (chains == 0), fits & (chains == 6)], [FCC, HCP], OTHER), margin


def _body_centred(vectors: Floats) -> tuple[Any, Floats]:
    """Bcc has eight 666 signatures and six 444."""
    common, bonds, squares, margin = _signatures(vectors, 36)
    rings = (bonds == common) & (squares == 4 * common)
    return (rings & ((common == 4) | (common == 6))).all(axis=1), margin


def _diamond(images: PeriodicImages, neighbours: Indices, vectors: Floats) -> Any:
    """From each atom's four nearest. Each of those must have the atom among its own four."""
    distinct, places = np.unique(neighbours, return_inverse=True)
    second = vectors[:, :, None] + images.nearest(distinct, 4)[1][places.reshape(-1, 4)]
    away = _lengths(second) > 1e-3 * _lengths(vectors)[..., None]
    mutual, codes = (away.sum(axis=2) == 3).all(axis=1), np.zeros(len(vectors), np.uint8)
    packed = _close_packed(second[mutual][away[mutual]].reshape(-1, 12, 3))[0]
    codes[mutual] = np.where(packed == OTHER, OTHER, packed + DIAMOND - FCC)
    return codes
