"""Build the octets' half list, a warp for each. Its entries ascend, and so do the ranges that are scanned."""

from typing import Any

from numba import int32

from ..intrinsics.primitives import (
    atomic_add,
    ballot,
    converge,
    count_bits,
    device,
    exchange,
    floor_index,
    like,
    load4,
    of_lane,
    skip,
    sqrt,
    store4,
    thread_index,
    warp_size,
    where,
)
from ..records import OCTET, Atoms, Bins, Box, Grid, GridTilt, Ints, Lists, Longs, Space
from .clock import rebuild_is_due
from .neighbours import bin_of, report_build
from .octets import first_of, octet_at, seen_from, start_of
from .sorting import grid_of, present_buffer, sums_before
from .space import add_scaled, buffer, four_within, fractional, length2, separation, space_of


@device
def bounds(u: float) -> Any:
    """The least and the greatest among the octet, of which each lane has an atom."""
    low = high = u
    for k in range(3):
        low, high = min(low, exchange(low, 1 << k)), max(high, exchange(high, 1 << k))
    return low, high


@device
def cells_around(span: Any, reach: float, bins: int) -> Any:
    """The first cell along one axis, its bin, how many there are, and how many of them wrap round."""
    first = floor_index(span[0] - reach)
    low, count = bin_of(first, bins), int32(min(floor_index(span[1] + reach) - first + 1, bins))
    return first, low, count, int32(max(low + count - bins, 0))


@device
def slab_at(place: int, cells: Any, span: Any, per_length: float, bins: int) -> Any:
    """Of those cells in the order of their bins: one's bin, and its squared distance from the span."""
    (first, low, count, wrapped), zero = cells, like(per_length, 0)
    offset = int32(place - wrapped + where(place < wrapped, count, int32(0)))
    cell = like(zero, first + offset)
    gap = where(count == bins, zero, max(zero, cell - span[1], span[0] - cell - like(zero, 1)) / per_length)
    return where(place < wrapped, place, int32(low + offset)), gap * gap


@device
def cells_crossed(grid: Grid, tilt: GridTilt | None) -> Any:
    """The most cells that a distance can cross along each axis; and 1 if those are at right angles, or 0."""
    if tilt is None:
        return grid.cells_per_length, like(grid.cells_per_length[0], 1)
    a, b, c = tilt.reciprocal
    return (sqrt(length2(a)), sqrt(length2(b)), sqrt(length2(c))), like(a[0], 0)


@device
def range_at(piece: int, spans: Any, along_y: Any, along_z: Any, radius: float, grid: Grid) -> Any:
    """The slots of a row of cells along x: first those that wrap round, then the others."""
    (per_length, is_square), bins = cells_crossed(grid, grid.tilt), grid.bins
    layer = int32((piece >> 1) // along_y[2])
    y, gap_y = slab_at(int32((piece >> 1) - layer * along_y[2]), along_y, spans[1], per_length[1], bins[1])
    z, gap_z = slab_at(layer, along_z, spans[2], per_length[2], bins[2])
    left = radius * radius - is_square * (gap_y + gap_z)
    if (layer >= along_z[2]) | (not left > like(left, 0)):
        return int32(0), int32(0)
    _, low, count, wrapped = cells_around(spans[0], sqrt(left) * per_length[0], bins[0])
    starts = skip(grid.starts, (z * bins[1] + y) * bins[0])
    if piece & 1:
        return starts[low], starts[low + count - wrapped]
    return starts[0], starts[wrapped]


@device
def slot_at(place: int, before: int, start: int) -> Any:
    """In the lanes' ranges, laid end to end. Each lane gives its start and the length of those before."""
    owner, bit = int32(0), int32(warp_size() >> 1)
    while bit > 0:
        owner = where(of_lane(before, int32(owner + bit)) <= place, int32(owner + bit), owner)
        bit = int32(bit >> 1)
    return int32(of_lane(int32(start - before), owner) + place)


@device
def partners_of(y: Any, own: Any, radius: float, space: Space) -> Any:
    """A bit for each of the octet that is within the radius."""
    centre, low, high, is_wide = own
    d = separation(y, centre, space)
    if is_wide:
        fours = (
            four_within(d, low, radius, True, space, space.tilt),
            four_within(d, high, radius, True, space, space.tilt),
        )
    else:
        fours = (
            four_within(d, low, radius, False, space, None),
            four_within(d, high, radius, False, space, None),
        )
    return int32(fours[0] | fours[1] << 4)


@device
def clear_skipped(
    atom: int, bit: int, lane: int, entries: Ints, count: int, atoms: Atoms, lists: Lists
) -> None:
    """Take the atom's bit from its excluded and special partners. Every eighth lane shares the work."""
    identity = atoms.ids[atom]
    first, end = lists.skipped_starts[identity] + lane // OCTET, lists.skipped_starts[identity + 1]
    for at in range(first, end, warp_size() // OCTET):
        other, low, left = atoms.slots[lists.skipped_ids[at]], int32(0), count
        while (left > 1) & (other > atom):
            half = int32(left >> 1)
            low = where(entries[low + half] >> OCTET <= other, int32(low + half), low)
            left = int32(left - half)
        if (entries[low] >> OCTET == other) & (entries[low] & bit != 0):
            atomic_add(entries, low, -bit)


def build(atoms: Atoms, box: Box, lists: Lists, bins: Bins, control: Longs, parity: int) -> None:
    """One that does not fit is reported, and stops the steps until it does."""
    thread = thread_index()
    octet, lane = int32(thread // warp_size()), int32(thread % warp_size())
    if not rebuild_is_due(control, parity) or OCTET * octet >= atoms.n:
        return
    space, front, radius = space_of(box), buffer(atoms, present_buffer(control, parity)), lists.radius
    grid, first = grid_of(bins, space), first_of(octet, atoms)
    own, atom = octet_at(first, front, space, radius), int32(first + lane % OCTET)
    store4(atoms.origins, atom, load4(front, atom))
    whole = add_scaled(own[0], like(radius, 1), seen_from(own[0], atom, front, space))
    u, per_length = fractional(whole, grid.cells_per_length, grid.tilt), cells_crossed(grid, grid.tilt)[0]
    spans = bounds(u[0]), bounds(u[1]), bounds(u[2])
    along_y = cells_around(spans[1], radius * per_length[1], grid.bins[1])
    along_z = cells_around(spans[2], radius * per_length[2], grid.bins[2])
    entries, room = skip(lists.entries, start_of(octet, lists)), int32(lists.capacity * warp_size())
    count, piece, repeated = int32(0), lane, int32((1 << (OCTET * octet - first)) - 1)
    while piece - lane < 2 * along_y[2] * along_z[2]:
        start, end = range_at(piece, spans, along_y, along_z, radius, grid)
        start = int32(max(start, OCTET * octet + 1))
        (before, total), place = sums_before(int32(max(end - start, 0)), lane, warp_size()), lane
        while place - lane < total:
            other = slot_at(min(place, int32(total - 1)), before, start)
            earlier = int32(((1 << min(int32(other - first), int32(OCTET))) - 1) & ~repeated)
            bits = int32(partners_of(load4(front, other), own, radius, space) & earlier)
            is_found = (bits != 0) & (place < total)
            found = ballot(is_found)
            at = int32(count + count_bits(int32(found & ((1 << lane) - 1))))
            if is_found & (at < room):
                entries[at] = other << OCTET | bits
            count, place = int32(count + count_bits(found)), int32(place + warp_size())
        piece = int32(piece + warp_size())
    converge()
    lists.counts[octet] = count
    if 0 < count <= room:
        clear_skipped(atom, int32(1 << lane % OCTET), lane, entries, count, atoms, lists)
    report_build(thread, int32((count + warp_size() - 1) // warp_size()), box, lists, control, parity)


# Six blocks to a multiprocessor: the search waits for memory, which more warps hide.
build.max_registers = 80  # type: ignore[attr-defined]
