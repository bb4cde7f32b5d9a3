"""Count pairs by distance, a thread per atom. The atoms come sorted by cell."""

from typing import NamedTuple

from numba import int32

from ..records import Cell, Ints, Longs, Vector
from .primitives import atomic_add, device, floor_index, like, modulo, sqrt, thread_index
from .space import add_scaled, length2

COPIES = 256  # of the histogram, so that threads seldom wait for each other


class Census(NamedTuple):
    n: int
    turns: Ints  # every x, then y, then z; 2^32 is once across the box
    cell_of: Ints
    ids: Ints
    kinds: Ints  # by id
    unlike: int
    skipped_starts: Ints  # by id
    skipped: Ints
    cells: Cell  # one along an axis, or at least three
    a: Vector  # the box's vectors, in bins per unit of `turns`
    b: Vector
    c: Vector
    bins: int


@device
def first_in(cell: int, start: int, census: Census) -> int:
    """The first atom from `start` on whose cell is this one or a later one."""
    low, high = start, census.n
    while low < high:
        middle = int32((low + high) >> 1)
        if census.cell_of[middle] < cell:
            low = int32(middle + 1)
        else:
            high = middle
    return low


@device
def distance_in_bins(one: int, other: int, census: Census) -> float:
    n, turns, zero = census.n, census.turns, like(census.a[0], 0)
    d = add_scaled((zero, zero, zero), like(zero, int32(turns[one] - turns[other])), census.a)
    d = add_scaled(d, like(zero, int32(turns[n + one] - turns[n + other])), census.b)
    d = add_scaled(d, like(zero, int32(turns[2 * n + one] - turns[2 * n + other])), census.c)
    return sqrt(length2(d))  # type: ignore[no-any-return]


@device
def is_wanted(one: int, other: int, census: Census) -> bool:
    first, second = min(one, other), max(one, other)
    wanted = census.unlike == 0 or census.kinds[first] != census.kinds[second]
    for k in range(census.skipped_starts[first], census.skipped_starts[first + 1]):
        if census.skipped[k] == second:
            wanted = False
    return wanted


def count_pairs(census: Census, counts: Longs) -> None:
    atom = thread_index()
    if atom >= census.n:
        return
    nx, ny, nz = census.cells
    own = census.cell_of[atom]
    for i in range(min(nx, 3)):
        x = modulo(int32(own // (ny * nz) + i - 1), nx)
        for j in range(min(ny, 3)):
            y = modulo(int32(own // nz + j - 1), ny)
            for k in range(min(nz, 3)):
                cell = int32((x * ny + y) * nz + modulo(int32(own + k - 1), nz))
                other = first_in(cell, int32(atom + 1), census)
                while other < census.n and census.cell_of[other] == cell:
                    place = floor_index(distance_in_bins(atom, other, census))
                    if place < census.bins and is_wanted(census.ids[atom], census.ids[other], census):
                        atomic_add(counts, atom % COPIES * census.bins + place, 1)
                    other = int32(other + 1)
