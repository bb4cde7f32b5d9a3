"""The periodic box: a 3x3 matrix of row vectors in nm, in any orientation, or None for open space.

In two dimensions its third vector is (0, 0, 1) and has no effect, so that its determinant is the area.
"""

from __future__ import annotations

import functools
import itertools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..base.checks import Floats, finite_array, read_only

_ROUNDING = 1e-12  # of the longest vector: what cos(90 degrees) leaves off the diagonal is no tilt
_FLAT = 1e-6  # the volume, as a share of the product of the vectors' lengths
_MOST_TRIMS = 100


def as_box(value: Any, dimensions: int = 3) -> Floats | None:
    if value is None:
        return None
    given = finite_array("box", value)
    if given.shape in ((3,), (dimensions,)):
        given = np.diag(given)
    if given.shape not in ((3, 3), (dimensions, dimensions)):
        wanted = "three lengths, a 3x3" if dimensions == 3 else "two lengths, a 2x2"
        raise ValueError(f"box has shape {given.shape}: give {wanted} of row vectors, or None")
    given = np.where(np.abs(given) > _ROUNDING * np.abs(given).max(axis=1, keepdims=True), given, 0.0)
    if given[:dimensions, dimensions:].any() or given[dimensions:, :dimensions].any():
        raise ValueError("box leans out of the plane: in two dimensions give two lengths, or a 2x2")
    box = np.eye(3)
    box[:dimensions, :dimensions] = given[:dimensions, :dimensions]
    if is_rectangular(box) and (box.diagonal() <= 0).any():
        sides = box.diagonal()[:dimensions].tolist()
        raise ValueError(f"box has sides {sides} nm: give positive lengths, or None")
    if not is_rectangular(box) and volume(box) <= _FLAT * np.linalg.norm(box, axis=1).prod():
        raise ValueError(f"box {box.tolist()} is flat: give vectors that enclose a volume, or None")
    return read_only(box)


def sides_of(box: Floats | None) -> Floats:
    """The lengths of the box's vectors, or ones in open space."""
    return np.ones(3) if box is None else np.linalg.norm(box, axis=1)


def is_rectangular(box: Floats) -> bool:
    """Whether its vectors lie along x, y and z."""
    return bool(np.count_nonzero(box) == np.count_nonzero(box.diagonal()))


def volume(box: Floats) -> float:
    return float(box.diagonal().prod() if is_rectangular(box) else abs(np.linalg.det(box)))


def period_along_z(box: Floats) -> float:
    """The distance between the images of a plane that lies across z, if the box `stacks_along_z`."""
    return float(np.abs(box[:, 2]).max())


def stacks_along_z(box: Floats) -> bool:
    """Whether each vector either lies in the xy plane or reaches from one image of it to the next."""
    layers = box[:, 2] / period_along_z(box)
    return bool(np.abs(layers - np.rint(layers)).max() < 1e-6)


def describe(box: Floats, dimensions: int) -> str:
    """The vectors' lengths and, for a tilted box, the angles alpha, beta and gamma between them."""
    lengths = np.linalg.norm(box, axis=1)
    text = " x ".join(f"{length:g}" for length in lengths[:dimensions]) + " nm"
    if is_rectangular(box):
        return text
    cosines = (box @ box.T / np.outer(lengths, lengths))[[1, 0, 0], [2, 2, 1]]
    angles = np.degrees(np.arccos(cosines if dimensions == 3 else cosines[2:]))
    return f"{text} at {', '.join(f'{angle:.4g}' for angle in angles)} degrees"


@dataclass(frozen=True, eq=False)
class Cell:
    """The lattice of a box, in the form that finds nearest images. An open direction has rows of zeros.

    `vectors` span the same lattice as the box, and are as short as can be. The nearest image of d is

        for k in (2, 1, 0):  d -= rint(d . planes[k]) * vectors[k]

    whenever that is no longer than `longest_cutoff`; otherwise this gives some image that is longer too.
    `planes[k]` is normal to the vectors before k, and one over the height of vector k above them.
    """

    vectors: Floats
    planes: Floats
    shears: bool = False  # it counts as tilted even while it is not

    @classmethod
    def of_vectors(cls, vectors: Floats, shears: bool = False) -> Cell:
        """With these vectors as they are, by Gram-Schmidt orthogonalisation."""
        planes = np.zeros((3, 3))
        for k in np.flatnonzero(vectors.any(axis=1)):
            planes[k] = _plane(vectors[k], planes[:k])
        return cls(vectors, planes, shears)

    @functools.cached_property
    def tilted(self) -> bool:
        """If not, `vectors` and `planes` are diagonal."""
        return self.shears or not is_rectangular(self.vectors)

    @property
    def periodic(self) -> Any:
        return self.vectors.any(axis=1)

    @functools.cached_property
    def heights(self) -> Floats:
        """The sides, for a rectangular box. Zero stands for an open direction."""
        if not self.tilted:
            return self.vectors.diagonal()
        return np.asarray(self.periodic / np.where(self.periodic, np.linalg.norm(self.planes, axis=1), 1))

    @functools.cached_property
    def reciprocal(self) -> Floats:
        """Rows: `x . reciprocal[k]` is the fraction of `vectors[k]` in x."""
        closed = self.vectors + np.diag(~self.periodic)
        return np.linalg.inv(closed).T * self.periodic[:, None] if self.tilted else self.planes

    @property
    def longest_cutoff(self) -> float:
        """The longest distance for which the minimum-image convention holds."""
        return float(self.heights[self.periodic].min(initial=np.inf)) / 2

    def nearest_image(self, separations: Floats) -> Floats:
        if not self.tilted:
            return np.asarray(separations - self.heights * np.rint(separations * self.planes.diagonal()))
        for vector, plane in zip(self.vectors[::-1], self.planes[::-1], strict=True):
            separations = separations - np.rint((separations * plane).sum(axis=-1, keepdims=True)) * vector
        return separations


def nearest_by_axes(apart: list[Any], planes: Any, vectors: Any, xp: Any = np) -> list[Any]:
    """As `Cell.nearest_image`, with an array for each axis. The cell's entries may be arrays too."""
    for plane, side in zip(planes[::-1], vectors[::-1], strict=True):
        if np.any(plane):
            boxes = xp.rint(sum(x * plane[k] for k, x in enumerate(apart) if np.any(plane[k])))
            apart = [x - boxes * side[k] if np.any(side[k]) else x for k, x in enumerate(apart)]
    return apart


def cell_of(box: Floats | None, dimensions: int = 3) -> Cell:
    if box is None or is_rectangular(box):
        sides = np.zeros(3) if box is None else box.diagonal() * (np.arange(3) < dimensions)
        return Cell(np.diag(sides), np.diag(np.divide(1, sides, out=np.zeros(3), where=sides > 0)))
    return _tilted_cell(np.asarray(box[:dimensions], np.float64).tobytes())


@functools.lru_cache(maxsize=16)
def _tilted_cell(rows: bytes) -> Cell:
    """Of the bases that are at hand, the one that allows the longest cutoff."""
    given = np.frombuffer(rows).reshape(-1, 3)
    orders = [np.array(order) for order in itertools.permutations(_reduced(given))]
    cells = [_in_order(vectors) for vectors in (given, *orders)]
    most = max(cell.longest_cutoff for cell in cells)
    return next(cell for cell in cells if cell.longest_cutoff >= most * (1 - 1e-9))


def _reduced(vectors: Floats) -> Floats:
    """Lattice reduction: shorten each vector by whole numbers of the others, until none gets shorter."""
    vectors, shortened = vectors.copy(), True
    while shortened:
        shortened = False
        for k in range(len(vectors)):
            others = np.delete(vectors, k, axis=0)
            near = np.floor(np.linalg.lstsq(others.T, vectors[k])[0])
            choices = (
                vectors[k] - (near + list(itertools.product((-1, 0, 1, 2), repeat=len(others)))) @ others
            )
            best = choices[np.argmin(np.linalg.norm(choices, axis=1))]
            if best @ best < (1 - 1e-9) * (vectors[k] @ vectors[k]):
                vectors[k], shortened = best, True
    return vectors


def _plane(vector: Floats, before: Floats) -> Floats:
    upright = vector - sum(
        ((vector @ plane) * plane / (plane @ plane) for plane in before if plane.any()), np.zeros(3)
    )
    return np.asarray(upright / (upright @ upright))


def with_least_tilts(box: Floats) -> Floats:
    """The same lattice, with each vector shortened by whole numbers of those before it."""
    vectors = _in_order(box).vectors
    return read_only(vectors) if np.linalg.det(vectors) * np.linalg.det(box) > 0 else box


def _in_order(given: Floats) -> Cell:
    """The cell of these vectors in this order, by Gram-Schmidt orthogonalisation."""
    vectors, planes = np.zeros((3, 3)), np.zeros((3, 3))
    for k, vector in enumerate(given):
        for before in reversed(range(k)):
            # A tilt of exactly one half stays as it is, whatever the rounding of a box that is rescaled.
            vector = vector - np.rint((1 - 1e-6) * (vector @ planes[before])) * vectors[before]
        vectors[k], planes[k] = vector, _plane(vector, planes[:k])
    if is_rectangular(vectors):  # along the axes after all, perhaps backwards
        vectors, planes = np.abs(vectors), np.abs(planes)
    return Cell(vectors, planes)


def copies_for(reach: float, box: Floats, dimensions: int) -> tuple[int, ...]:
    """How many copies along each of the box's vectors make room for this cutoff."""
    widths = 1 / np.linalg.norm(np.linalg.inv(box), axis=0)[:dimensions]
    counts = [math.ceil(2 * reach / width * (1 - 1e-12)) for width in widths]

    if max(counts) > 1e4:  # nobody will ask for that many
        return tuple(counts)

    def enough(counts: list[int]) -> bool:
        larger = box * np.array([*counts, 1][:3], float)[:, None]
        return min(counts) > 0 and cell_of(larger, dimensions).longest_cutoff >= reach

    if not enough(counts):  # by rounding alone
        counts = [math.ceil(2 * reach / width * (1 + 1e-12)) for width in widths]
    for _ in range(_MOST_TRIMS):  # a tilted box may allow more than its widths say
        trimmed = ([count - (k == axis) for k, count in enumerate(counts)] for axis in range(dimensions))
        if (fewer := next(filter(enough, trimmed), None)) is None:
            break
        counts = fewer
    return tuple(counts)


def too_small(reach: float, box: Floats, dimensions: int) -> tuple[str, str] | None:
    """None if the box allows this cutoff. Otherwise two phrases for a message: its limit, and the remedy."""
    longest = cell_of(box, dimensions).longest_cutoff
    if reach <= longest:
        return None
    measure = "the shortest box side" if is_rectangular(box) else "the tilted box's least height"
    remedy = f"a larger box, such as that of system.replicate{copies_for(reach, box, dimensions)}"
    return f"half {measure} ({2 * longest:g} nm)", remedy


def fractional(vectors: Floats, box: Floats) -> Floats:
    """(..., 3) in units of the box's vectors."""
    # einsum, because a matrix product would wake BLAS's threads to spin on a student's one core.
    return np.asarray(np.einsum("...i,ij->...j", vectors, np.linalg.inv(box)))


def wrapped(positions: Floats, box: Floats | None) -> Floats:
    """The images inside the box, of positions (..., 3)."""
    if box is not None and is_rectangular(box):
        fractions = positions / box.diagonal()
        positions = (fractions - np.floor(fractions)) * box.diagonal()
    elif box is not None:
        positions = np.einsum("...i,ij->...j", fractional(positions, box) % 1.0, box)
    return positions


def minimum_image(separations: Floats, box: Floats | None) -> Floats:
    return cell_of(box).nearest_image(separations)
