"""Sort atoms by cell, and within a cell by id, so that the order never depends on thread timing.

The four kernels run in this order, and return at once unless the neighbour list is stale.
"""

from typing import Any

from numba import int32

from ..control_block import CLOCK, FRONT, STAGE_BITS
from ..intrinsics.primitives import (
    atomic_add,
    device,
    exchange,
    floor_index,
    like,
    load4,
    modulo,
    skip,
    store4,
    thread_index,
    warp_size,
)
from ..records import CELL_GROUP, Atoms, Bins, Box, Grid, GridTilt, Longs, Space, Tilt, Vector
from .clock import rebuild_is_due
from .space import buffer, copy_columns, dot, fractional, space_of, sum_over_lanes, times


@device
def present_buffer(control: Longs, parity: int) -> Any:
    return control[FRONT] + (control[CLOCK + parity] >> STAGE_BITS)


@device
def or_one(x: float) -> Any:
    return x if x > like(x, 0) else like(x, 1)


@device
def grid_tilt(across: Vector, space: Space, tilt: Tilt | None) -> Any:
    if tilt is None:
        return None
    (x, y, z), (a, b, c), vectors, planes = across, tilt.reciprocal, tilt.vectors, tilt.planes
    third = c[0], c[1], c[2] if space.lengths[2] > like(z, 0) else like(z, 1)
    axes = times(a, (x, x, x)), times(b, (y, y, y)), times(third, (z, z, z))
    y_on_x, z_on_x = dot(vectors[1], planes[0]) * x / y, dot(vectors[2], planes[0]) * x / z
    return GridTilt(axes, (y_on_x, z_on_x, dot(vectors[2], planes[1]) * y / z))


@device
def grid_of(bins: Bins, space: Space) -> Grid:
    across, inverse = bins.cells_across, space.inverse_lengths
    per_length = times(across, (or_one(inverse[0]), or_one(inverse[1]), or_one(inverse[2])))
    return Grid(per_length, bins.bins, grid_tilt(across, space, space.tilt), bins.starts)


@device
def count_in_cell(thread: int, front: int, atoms: Atoms, box: Box, grid: Bins) -> None:
    atom, count = min(thread, int32(atoms.n - 1)), int32(thread < atoms.n)
    shape = grid_of(grid, space_of(box))
    u = fractional(load4(buffer(atoms, front), atom), shape.cells_per_length, shape.tilt)
    cell = modulo(floor_index(u[2]), grid.bins[2])
    cell = cell * grid.bins[1] + modulo(floor_index(u[1]), grid.bins[1])
    cell = cell * grid.bins[0] + modulo(floor_index(u[0]), grid.bins[0])
    if count:
        grid.cell_of[atom] = cell
        grid.rank[atom] = atomic_add(grid.filled, cell, 1)
    # Most of a warp is in one group. Its lanes pool their counts, rather than queue at one address.
    group, bit = int32(cell // CELL_GROUP), 1
    while bit < warp_size():
        partners_group, partners_count = exchange(group, bit), exchange(count, bit)
        if partners_group == group:
            count = int32(0 if thread & bit else count + partners_count)
        bit *= 2
    if count:
        atomic_add(grid.group_filled, group, count)


@device
def sums_before(count: int, lane: int, lanes: int) -> Any:
    """In each group of `lanes` threads, the sum over the earlier ones, and that over all."""
    before, total, bit = int32(0), count, int32(1)
    while bit < lanes:
        partner = exchange(total, bit)
        before = int32(before + partner * ((lane & bit) != 0))
        total, bit = int32(total + partner), int32(bit * 2)
    return before, total


@device
def start_cells(thread: int, grid: Bins) -> None:
    """A prefix sum over the cells, a warp per group. It leaves `filled` empty for the next time."""
    group, lane = thread // warp_size(), int32(thread % warp_size())
    earlier = own = int32(0)
    for other in range(lane, group, warp_size()):
        earlier = int32(earlier + grid.group_filled[other])
    share = CELL_GROUP // warp_size()
    filled, starts = skip(grid.filled, thread * share), skip(grid.starts, thread * share)
    for cell in range(share):
        own = int32(own + filled[cell])
    start = int32(sum_over_lanes(earlier, warp_size()) + sums_before(own, lane, warp_size())[0])
    for cell in range(share):
        count = filled[cell]
        starts[cell], filled[cell], start = start, 0, int32(start + count)


@device
def enter_cell(atom: int, front: int, atoms: Atoms, grid: Bins) -> None:
    """`origins` holds the positions meanwhile, and the buffer of the next ones holds the velocities."""
    cell, x, v = grid.cell_of[atom], load4(buffer(atoms, front), atom), load4(atoms.velocities, atom)
    grid.members[grid.starts[cell] + grid.rank[atom]] = atoms.ids[atom]
    grid.group_filled[cell // CELL_GROUP] = 0
    store4(atoms.origins, atom, x)
    store4(buffer(atoms, front + 1), atom, v)


@device
def take_slot(member: int, front: int, atoms: Atoms, grid: Bins) -> None:
    identity = grid.members[member]
    old = atoms.slots[identity]
    x, v = load4(atoms.origins, old), load4(buffer(atoms, front + 1), old)
    start, end = grid.starts[grid.cell_of[old]], grid.starts[grid.cell_of[old] + 1]
    new = start
    for other in range(start, end):
        new = int32(new + (grid.members[other] < identity))
    copy_columns(new, identity, atoms)
    store4(buffer(atoms, front), new, x)
    store4(atoms.velocities, new, v)
    atoms.ids[new], atoms.slots[identity] = identity, new


def count_cells(atoms: Atoms, box: Box, grid: Bins, control: Longs, parity: int) -> None:
    if rebuild_is_due(control, parity):
        count_in_cell(thread_index(), present_buffer(control, parity), atoms, box, grid)


def find_starts(grid: Bins, control: Longs, parity: int) -> None:
    if rebuild_is_due(control, parity):
        start_cells(thread_index(), grid)


def fill_cells(atoms: Atoms, grid: Bins, control: Longs, parity: int) -> None:
    if rebuild_is_due(control, parity) and thread_index() < atoms.n:
        enter_cell(thread_index(), present_buffer(control, parity), atoms, grid)


def reorder(atoms: Atoms, grid: Bins, control: Longs, parity: int) -> None:
    if rebuild_is_due(control, parity) and thread_index() < atoms.n:
        take_slot(thread_index(), present_buffer(control, parity), atoms, grid)
