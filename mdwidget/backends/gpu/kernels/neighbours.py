"""Build the neighbour list: from all atoms for a small system, from nearby cells for a large one."""

from typing import Any

from numba import int32

from ..records import BUILT, FRONT, NEEDED, PHASE, REBUILDS, Atoms, Grid, Lists, Longs, Slant, Space
from .primitives import atomic_max, device, floor_index, like, load4, modulo, sqrt, store4, thread_index
from .sorting import rebuild_is_due
from .space import half, is_within, project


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
def push(column: Any, other: int, thread: int, spread_bits: int, atoms: Atoms, lists: Lists) -> Any:
    """`column` is the count and the last three entries. Full rows go to 2**spread_bits threads in turn."""
    count, a, b, c = column
    if count & 3 == 3:
        row = int32(count >> 2)
        depth = int32(row >> spread_bits)
        if depth < lists.capacity:
            at = depth * (atoms.n << lists.lane_bits) + thread + (row - (depth << spread_bits))
            store4(lists.entries, at, (a, b, c, other))
    return int32(count + 1), b, c, other


@device
def scan(
    column: Any, first: int, end: int, stride: int, searcher: Any, positions: Any,
    atoms: Atoms, space: Space, lists: Lists,
) -> Any:  # fmt: skip
    """Add the neighbours among a range of slots."""
    atom, x, skipped, thread, spread_bits = searcher
    other = int32(first)
    while other < end:
        near = is_within(x, load4(positions, other), lists.radius, space, space.tilt) & (other != atom)
        if near and not (skipped[0] < skipped[1] and is_skipped(other, skipped, atoms, lists)):
            column = push(column, other, thread, spread_bits, atoms, lists)
        other = int32(other + stride)
    return column


@device
def close(column: Any, searcher: Any, atoms: Atoms, lists: Lists) -> Any:
    """Pad the last row; returns the number of rows."""
    atom, _, _, thread, spread_bits = searcher
    while column[0] & 3 != 0:
        column = push(column, atom, thread, spread_bits, atoms, lists)
    return int32(column[0] >> 2)


@device
def searcher_for(atom: int, x: Any, thread: int, spread_bits: int, atoms: Atoms, lists: Lists) -> Any:
    identity = atoms.ids[atom]
    skipped = lists.skipped_starts[identity], lists.skipped_starts[identity + 1]
    return int32(atom), x, skipped, int32(thread), int32(spread_bits)


@device
def build_from_all(thread: int, front: Any, atoms: Atoms, space: Space, lists: Lists) -> None:
    """Each thread fills its own column, which has room for every atom that it looks at."""
    atom, lanes = int32(thread >> lists.lane_bits), int32(1 << lists.lane_bits)
    if atom < atoms.n:
        x, lane = load4(front, atom), int32(thread & (lanes - 1))
        searcher = searcher_for(atom, x, thread, 0, atoms, lists)
        column = int32(0), atom, atom, atom
        if lists.radius > like(x[0], 0):
            column = scan(column, lane, atoms.n, lanes, searcher, front, atoms, space, lists)
        lists.counts[thread] = close(column, searcher, atoms, lists)
        if lane == 0:
            store4(atoms.origins, atom, x)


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
    gap = max(zero, -inside, inside - like(x, 1)) / per_length
    return gap * gap


@device
def scan_row(
    column: Any, row: int, span: Any, searcher: Any, atoms: Atoms, space: Space, lists: Lists, grid: Grid
) -> Any:
    """Cells along x are consecutive in memory: a row of them is one range of slots, or two if it wraps."""
    low, count = modulo(span[0], grid.bins[0]), span[1]
    while count > 0:
        high = int32(min(low + count, grid.bins[0]))
        first, end = grid.starts[row + low], grid.starts[row + high]
        column = scan(column, first, end, int32(1), searcher, atoms.origins, atoms, space, lists)
        low, count = int32(0), int32(count - (high - low))
    return column


@device
def slab(u: float, cell: int, whole: Any, wraps: bool) -> Any:
    """Its middle as seen from u, and half its width. If slabs wrap all the way round, any may be anywhere."""
    return whole if wraps else (like(u, cell) + like(u, 0.5) - u, like(u, 0.5))


@device
def gap2_to(middle: float, half_width: float, per_length: float) -> Any:
    gap = max(like(middle, 0), abs(middle) - half_width) / per_length
    return gap * gap


@device
def scan_leaning_cells(
    column: Any, searcher: Any, atoms: Atoms, space: Space, lists: Lists, grid: Grid, slant: Slant
) -> Any:
    """Each layer of cells is shifted along the two directions within it, and each row along itself."""
    u, radius, per_length, bins = (
        project(searcher[1], slant.axes),
        lists.radius,
        grid.cells_per_length,
        grid.bins,
    )
    (y_on_x, z_on_x, z_on_y), zero, one = slant.shear, like(radius, 0), like(radius, 1)
    first_z, count_z = cells_within(u[2], radius * per_length[2], one, bins[2])
    for cell_z in range(first_z, first_z + count_z):
        z, half_z = slab(u[2], int32(cell_z), (zero, radius * per_length[2]), count_z == bins[2])
        left_z = max(zero, radius * radius - gap2_to(z, half_z, per_length[2]))
        shift, blur = z * z_on_y, half_z * abs(z_on_y)
        reach = sqrt(left_z) * per_length[1] + blur
        first_y, count_y = cells_within(u[1] - shift, reach, one, bins[1])
        plane = modulo(cell_z, bins[2]) * bins[1]
        for cell_y in range(first_y, first_y + count_y):
            y, half_y = slab(u[1], int32(cell_y), (-shift, reach), count_y == bins[1])
            left = left_z - gap2_to(y + shift, half_y + blur, per_length[1])
            if left > zero:
                along = sqrt(left) * per_length[0] + half_y * abs(y_on_x) + half_z * abs(z_on_x)
                span = cells_within(u[0] - y * y_on_x - z * z_on_x, along, one, bins[0])
                row = (plane + modulo(cell_y, bins[1])) * bins[0]
                column = scan_row(column, row, span, searcher, atoms, space, lists, grid)
    return column


@device
def scan_cells(
    column: Any, searcher: Any, atoms: Atoms, space: Space, lists: Lists, grid: Grid, slant: Slant | None
) -> Any:
    if slant is not None:
        return scan_leaning_cells(column, searcher, atoms, space, lists, grid, slant)
    x, radius, per_length, bins = searcher[1], lists.radius, grid.cells_per_length, grid.bins
    first_y, count_y = cells_within(x[1], radius, per_length[1], bins[1])
    first_z, count_z = cells_within(x[2], radius, per_length[2], bins[2])
    for cell_z in range(first_z, first_z + count_z):
        left_z = radius * radius - gap2(x[2], int32(cell_z), count_z, per_length[2], bins[2])
        plane = modulo(cell_z, bins[2]) * bins[1]
        for cell_y in range(first_y, first_y + count_y):
            left = left_z - gap2(x[1], int32(cell_y), count_y, per_length[1], bins[1])
            if left > like(left, 0):
                row = (plane + modulo(cell_y, bins[1])) * bins[0]
                span = cells_within(x[0], sqrt(left), per_length[0], bins[0])
                column = scan_row(column, row, span, searcher, atoms, space, lists, grid)
    return column


def build_from_cells(atoms: Atoms, space: Space, lists: Lists, grid: Grid, control: Longs) -> None:
    """A thread per atom. A column that does not fit is reported, and stops the steps until it does."""
    atom = thread_index()
    if not rebuild_is_due(control) or atom >= atoms.n:
        return
    x, lanes, thread = load4(atoms.origins, atom), 1 << lists.lane_bits, atom << lists.lane_bits
    store4(half(atoms, control[FRONT] + control[PHASE]), atom, x)
    searcher = searcher_for(atom, x, thread, lists.lane_bits, atoms, lists)
    column = int32(0), atom, atom, atom
    if lists.radius > like(x[0], 0):
        column = scan_cells(column, searcher, atoms, space, lists, grid, grid.slant)
    rows = close(column, searcher, atoms, lists)
    for lane in range(lanes):
        lists.counts[thread + lane] = (rows - lane + lanes - 1) >> lists.lane_bits
    if lists.counts[thread] > lists.capacity:
        atomic_max(control, NEEDED, lists.counts[thread])
    if atom == 0:
        control[BUILT] = control[PHASE]
        control[REBUILDS] += 1
