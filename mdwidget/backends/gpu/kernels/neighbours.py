"""Build the neighbour list: from all atoms for a small system, from nearby cells for a large one.

A `searcher` is what one thread knows: (atom, position, whether it is near a face, its range in
`skipped_ids`, thread, and in a search by cells a buffer of notes and the positions).
`marks` is a bit mask of neighbours.
"""

from typing import Any

from numba import int32

from ..control_block import BUILT, CLOCK, NEEDED, REBUILDS
from ..intrinsics.primitives import (
    atomic_max,
    converge,
    count_bits,
    device,
    floor_index,
    gpu,
    like,
    load4,
    lowest_bit,
    modulo,
    reciprocal,
    sqrt,
    store4,
    thread_index,
)
from ..records import SHRINKAGE, STRAIN_COUNT, Atoms, Bins, Box, Grid, GridTilt, Lists, Longs, Space
from .clock import rebuild_is_due
from .sorting import grid_of, present_buffer, sums_before
from .space import atom_of, buffer, four_within, is_near_a_face, project, space_of

_MARKS = 28  # whole fours, short of the sign bit
_NOTES = 80


@device
def is_skipped(other: int, skipped: Any, atoms: Atoms, lists: Lists) -> bool:
    """`skipped` is the atom's stretch of the ascending list of its excluded and special partners."""
    low, high = skipped
    identity = atoms.ids[other]
    if identity < lists.skipped_ids[low] or identity > lists.skipped_ids[high - 1]:
        return False
    while lists.skipped_ids[low] < identity:
        low = int32(low + 1)
    return lists.skipped_ids[low] == identity  # type: ignore[no-any-return]


@device
def push(column: Any, other: int, thread: int, atoms: Atoms, lists: Lists) -> Any:
    """Append a neighbour to the thread's `column`, which is its count and its last three entries."""
    count, a, b, c = column
    if count & 3 == 3:
        depth = int32(count >> 2)
        if depth < lists.capacity:
            store4(lists.entries, int32(depth * (atoms.n << lists.lane_bits) + thread), (a, b, c, other))
    return int32(count + 1), b, c, other


@device
def mark(start: int, end: int, searcher: Any, positions: Any, space: Space, lists: Lists) -> Any:
    """A bit for each neighbour among the thread's next `_MARKS` slots. An atom's threads interleave."""
    atom, x, near_a_face = searcher[:3]
    stride, last = int32(1 << lists.lane_bits), int32(end - 1)
    count = min(int32(int32(end - start + stride - 1) >> lists.lane_bits), int32(_MARKS))
    marks, place, at = int32(0), int32(0), start
    while place < count:
        others = (
            load4(positions, at),
            load4(positions, min(int32(at + stride), last)),
            load4(positions, min(int32(at + 2 * stride), last)),
            load4(positions, min(int32(at + 3 * stride), last)),
        )
        four = four_within(x, others, lists.radius, near_a_face, space, space.tilt)
        marks, place, at = int32(marks | four << place), int32(place + 4), int32(at + 4 * stride)
    if (start <= atom) & (atom < at) & ((atom - start) & (stride - 1) == 0):
        marks = int32(marks & ~(1 << ((atom - start) >> lists.lane_bits)))
    return int32(marks & ((1 << count) - 1))


@device
def push_lowest(column: Any, start: int, marks: int, searcher: Any, atoms: Atoms, lists: Lists) -> Any:
    """The column with the first marked atom in it, and the marks that are left."""
    other, (skipped, thread) = int32(start + (lowest_bit(marks) << lists.lane_bits)), searcher[3:5]
    if not (skipped[0] < skipped[1] and is_skipped(other, skipped, atoms, lists)):
        column = push(column, other, thread, atoms, lists)
    return column, int32(marks & (marks - 1))


@device
def close(column: Any, searcher: Any, atoms: Atoms, lists: Lists) -> Any:
    """Pad the last row; returns the number of rows."""
    while column[0] & 3 != 0:
        column = push(column, searcher[0], searcher[4], atoms, lists)
    return int32(column[0] >> 2)


@device
def searcher_for(atom: int, x: Any, thread: int, atoms: Atoms, space: Space, lists: Lists) -> Any:
    identity = atoms.ids[atom]
    skipped = lists.skipped_starts[identity], lists.skipped_starts[identity + 1]
    return int32(atom), x, is_near_a_face(x, lists.radius, space, space.tilt), skipped, int32(thread)


@device
def forget_strain(thread: int, box: Box) -> None:
    """A new list has all of its skin."""
    if thread == 0:
        box.values[SHRINKAGE] = box.values[STRAIN_COUNT] = 0


@device
def without_skipped(marks: int, start: int, searcher: Any, atoms: Atoms, lists: Lists) -> Any:
    skipped = searcher[3]
    left = marks if skipped[0] < skipped[1] else int32(0)
    while left != 0:
        bit, left = lowest_bit(left), int32(left & (left - 1))
        if is_skipped(int32(start + (bit << lists.lane_bits)), skipped, atoms, lists):
            marks = int32(marks & ~(1 << bit))
    return marks


@device
def deal(other: int, place: int, atom: int, atoms: Atoms, lists: Lists) -> None:
    """Give the atom's neighbour with this number to the thread whose turn it is."""
    bits = lists.lane_bits
    k, thread = int32(place >> bits), int32((atom << bits) + (place & ((1 << bits) - 1)))
    lists.entries[4 * int32((k >> 2) * (atoms.n << bits) + thread) + (k & 3)] = other


@device
def build_from_all(thread: int, front: Any, atoms: Atoms, space: Space, lists: Lists) -> None:
    """An atom's threads get equal shares, since a step waits for the longest. The whole warp must call it."""
    atom, lanes = atom_of(thread, atoms, lists), int32(1 << lists.lane_bits)
    x, lane, present = load4(front, atom), int32(thread & (lanes - 1)), thread >> lists.lane_bits < atoms.n
    searcher, count, start = searcher_for(atom, x, thread, atoms, space, lists), int32(0), lane
    while (start - lane < atoms.n) & (lists.radius > like(x[0], 0)):
        marks = (
            mark(start, atoms.n, searcher, front, space, lists) if present & (start < atoms.n) else int32(0)
        )
        marks = without_skipped(marks, start, searcher, atoms, lists)
        before, total = sums_before(count_bits(marks), lane, lanes)
        place = int32(count + before)
        while marks != 0:
            deal(int32(start + (lowest_bit(marks) << lists.lane_bits)), place, atom, atoms, lists)
            place, marks = int32(place + 1), int32(marks & (marks - 1))
        count, start = int32(count + total), int32(start + _MARKS * lanes)
    rows, place = int32((count + 4 * lanes - 1) >> (lists.lane_bits + 2)), int32(count + lane)
    if present:
        while place < 4 * lanes * rows:
            deal(atom, place, atom, atoms, lists)
            place = int32(place + lanes)
        lists.counts[thread] = rows
        if lane == 0:
            store4(atoms.origins, atom, x)
    converge()


@device
def push_noted(found: Any, searcher: Any, atoms: Atoms, lists: Lists) -> Any:
    """Append the noted neighbours. `found` is a column and the length of the notes: (slot, marks) pairs.

    Emptied in one loop, the notes keep a warp's threads in step, and they store their rows side by side.
    """
    (column, noted), notes = found, searcher[5]
    read, start, marks = int32(0), int32(0), int32(0)
    while (marks != 0) | (read < noted):
        if marks == 0:
            start, marks, read = notes[read], notes[read + 1], int32(read + 2)
        column, marks = push_lowest(column, start, marks, searcher, atoms, lists)
    return column


@device
def scan(found: Any, first: int, end: int, searcher: Any, atoms: Atoms, space: Space, lists: Lists) -> Any:
    """Note the neighbours among a range of slots."""
    (column, noted), notes, lanes = found, searcher[5], int32(1 << lists.lane_bits)
    start = int32(first + ((searcher[4] - first) & (lanes - 1)))
    while start < end:
        marks = mark(start, end, searcher, searcher[6], space, lists)
        if marks != 0:
            notes[noted], notes[noted + 1], noted = start, marks, int32(noted + 2)
            if noted == _NOTES:
                column, noted = push_noted((column, noted), searcher, atoms, lists), int32(0)
        start = int32(start + _MARKS * lanes)
    return column, noted


@device
def bin_of(cell: int, bins: int) -> Any:
    """`cell % bins`, mostly without the division."""
    near = int32(cell + bins if cell < 0 else cell)
    return near if (near >= 0) & (near < bins) else modulo(cell, bins)


@device
def cells_within(x: float, reach: float, per_length: float, bins: int) -> Any:
    """The first cell along one axis, and how many; never more than there are bins."""
    first = floor_index((x - reach) * per_length)
    return first, int32(min(floor_index((x + reach) * per_length) - first + 1, bins))


@device
def gap2(x: float, cell: int, count: int, per_length: float, bins: int) -> Any:
    """The squared distance to a slab of cells; zero where the slabs wrap all the way round."""
    zero = like(x, 0)
    if count == bins:
        return zero
    inside = x * per_length - like(x, cell)
    gap = max(zero, -inside, inside - like(x, 1)) * reciprocal(per_length)
    return gap * gap


@device
def scan_row(
    found: Any, row: int, span: Any, searcher: Any, atoms: Atoms, space: Space, lists: Lists, grid: Grid
) -> Any:
    """Cells along x are consecutive in memory: a row of them is one range of slots, or two if it wraps."""
    low, count = bin_of(span[0], grid.bins[0]), span[1]
    while count > 0:
        high = int32(min(low + count, grid.bins[0]))
        first, end = grid.starts[row + low], grid.starts[row + high]
        found = scan(found, first, end, searcher, atoms, space, lists)
        low, count = int32(0), int32(count - (high - low))
    return found


@device
def slab(u: float, cell: int, whole: Any, wraps: bool) -> Any:
    """A slab's middle relative to u, and half its width; `whole` if the slabs wrap all the way round."""
    return whole if wraps else (like(u, cell) + like(u, 0.5) - u, like(u, 0.5))


@device
def gap2_to(middle: float, half_width: float, per_length: float) -> Any:
    gap = max(like(middle, 0), abs(middle) - half_width) / per_length
    return gap * gap


@device
def scan_tilted_cells(
    found: Any, searcher: Any, atoms: Atoms, space: Space, lists: Lists, grid: Grid, tilt: GridTilt
) -> Any:
    """Each layer of cells is shifted along the two directions within it, and each row along itself."""
    u = project(searcher[1], tilt.reciprocal)
    radius, per_length, bins = lists.radius, grid.cells_per_length, grid.bins
    (y_on_x, z_on_x, z_on_y), zero, one = tilt.shear, like(radius, 0), like(radius, 1)
    first_z, count_z = cells_within(u[2], radius * per_length[2], one, bins[2])
    for cell_z in range(first_z, first_z + count_z):
        z, half_z = slab(u[2], int32(cell_z), (zero, radius * per_length[2]), count_z == bins[2])
        left_z = max(zero, radius * radius - gap2_to(z, half_z, per_length[2]))
        shift, blur = z * z_on_y, half_z * abs(z_on_y)
        reach = sqrt(left_z) * per_length[1] + blur
        first_y, count_y = cells_within(u[1] - shift, reach, one, bins[1])
        plane = bin_of(cell_z, bins[2]) * bins[1]
        for cell_y in range(first_y, first_y + count_y):
            y, half_y = slab(u[1], int32(cell_y), (-shift, reach), count_y == bins[1])
            left = left_z - gap2_to(y + shift, half_y + blur, per_length[1])
            if left > zero:
                along = sqrt(left) * per_length[0] + half_y * abs(y_on_x) + half_z * abs(z_on_x)
                span = cells_within(u[0] - y * y_on_x - z * z_on_x, along, one, bins[0])
                row = int32((plane + bin_of(cell_y, bins[1])) * bins[0])
                found = scan_row(found, row, span, searcher, atoms, space, lists, grid)
    return found


@device
def scan_cells(
    found: Any, searcher: Any, atoms: Atoms, space: Space, lists: Lists, grid: Grid, tilt: GridTilt | None
) -> Any:
    if tilt is not None:
        return scan_tilted_cells(found, searcher, atoms, space, lists, grid, tilt)
    x, radius, per_length, bins = searcher[1], lists.radius, grid.cells_per_length, grid.bins
    first_y, count_y = cells_within(x[1], radius, per_length[1], bins[1])
    first_z, count_z = cells_within(x[2], radius, per_length[2], bins[2])
    for cell_z in range(first_z, int32(first_z + count_z)):
        left_z = radius * radius - gap2(x[2], int32(cell_z), count_z, per_length[2], bins[2])
        plane = bin_of(cell_z, bins[2]) * bins[1]
        for cell_y in range(first_y, int32(first_y + count_y)):
            left = left_z - gap2(x[1], int32(cell_y), count_y, per_length[1], bins[1])
            if left > like(left, 0):
                row = int32((plane + bin_of(cell_y, bins[1])) * bins[0])
                span = cells_within(x[0], sqrt(left), per_length[0], bins[0])
                found = scan_row(found, row, span, searcher, atoms, space, lists, grid)
    return found


@device
def report_build(thread: int, rows: int, box: Box, lists: Lists, control: Longs, parity: int) -> None:
    if rows > lists.capacity:
        atomic_max(control, NEEDED, rows)
    forget_strain(thread, box)
    if thread == 0:
        control[BUILT] = control[CLOCK + parity]
        control[REBUILDS] += 1


def build_from_cells(atoms: Atoms, box: Box, lists: Lists, bins: Bins, control: Longs, parity: int) -> None:
    """A thread per column. One that does not fit is reported, and stops the steps until it does."""
    thread = thread_index()
    atom = int32(thread >> lists.lane_bits)
    if not rebuild_is_due(control, parity) or atom >= atoms.n:
        return
    space = space_of(box)
    grid = grid_of(bins, space)
    front, notes = buffer(atoms, present_buffer(control, parity)), gpu.local.array(_NOTES, int32)
    x = load4(front, atom)
    store4(atoms.origins, atom, x)
    searcher = searcher_for(atom, x, thread, atoms, space, lists) + (notes, front)  # noqa: RUF005 (for Numba)
    found = (int32(0), atom, atom, atom), int32(0)
    if lists.radius > like(x[0], 0):
        found = scan_cells(found, searcher, atoms, space, lists, grid, grid.tilt)
    rows = lists.counts[thread] = close(push_noted(found, searcher, atoms, lists), searcher, atoms, lists)
    report_build(thread, rows, box, lists, control, parity)
