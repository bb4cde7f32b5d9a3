"""Count pairs by distance, a thread per atom. The atoms come sorted by cell."""

from typing import NamedTuple

from numba import int32

from ..intrinsics.primitives import atomic_add, device, floor_index, like, modulo, sqrt, thread_index
from ..records import Cell, Ints, Longs, Matrix
from .space import add_scaled, length2

COPIES = 256  # of the histogram, so that threads seldom wait for each other


class PairHistogram(NamedTuple):
    n: int
    xyz: Ints  # every x, then y, then z; 2^32 is once across the box
    cell_of: Ints
    ids: Ints
    kinds: Ints  # by id
    unlike: int
    skipped_starts: Ints  # by id
    skipped: Ints
    cells: Cell  # one along an axis, or at least three
    box: Matrix  # its vectors, in bins per unit of `xyz`
    bins: int


@device
def first_in(cell: int, start: int, histogram: PairHistogram) -> int:
    """The first atom from `start` on whose cell is this one or a later one."""
    low, high = start, histogram.n
    while low < high:
        middle = int32((low + high) >> 1)
        if histogram.cell_of[middle] < cell:
            low = int32(middle + 1)
        else:
            high = middle
    return low


@device
def distance_in_bins(one: int, other: int, histogram: PairHistogram) -> float:
    n, xyz, zero = histogram.n, histogram.xyz, like(histogram.box[0][0], 0)
    d = add_scaled((zero, zero, zero), like(zero, int32(xyz[one] - xyz[other])), histogram.box[0])
    d = add_scaled(d, like(zero, int32(xyz[n + one] - xyz[n + other])), histogram.box[1])
    d = add_scaled(d, like(zero, int32(xyz[2 * n + one] - xyz[2 * n + other])), histogram.box[2])
    return sqrt(length2(d))  # type: ignore[no-any-return]


@device
def is_wanted(one: int, other: int, histogram: PairHistogram) -> bool:
    first, second = min(one, other), max(one, other)
    wanted = histogram.unlike == 0 or histogram.kinds[first] != histogram.kinds[second]
    for k in range(histogram.skipped_starts[first], histogram.skipped_starts[first + 1]):
        if histogram.skipped[k] == second:
            wanted = False
    return wanted


def count_pairs(histogram: PairHistogram, counts: Longs) -> None:
    atom = thread_index()
    if atom >= histogram.n:
        return
    nx, ny, nz = histogram.cells
    own = histogram.cell_of[atom]
    for i in range(min(nx, 3)):
        x = modulo(int32(own // (ny * nz) + i - 1), nx)
        for j in range(min(ny, 3)):
            y = modulo(int32(own // nz + j - 1), ny)
            for k in range(min(nz, 3)):
                cell = int32((x * ny + y) * nz + modulo(int32(own + k - 1), nz))
                other = first_in(cell, int32(atom + 1), histogram)
                while other < histogram.n and histogram.cell_of[other] == cell:
                    place = floor_index(distance_in_bins(atom, other, histogram))
                    if place < histogram.bins and is_wanted(
                        histogram.ids[atom], histogram.ids[other], histogram
                    ):
                        atomic_add(counts, atom % COPIES * histogram.bins + place, 1)
                    other = int32(other + 1)
