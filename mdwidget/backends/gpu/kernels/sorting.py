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


def count_cells(atoms: Atoms, box: Box, grid: Bins, control: Longs, parity: int) -> None:
    if not rebuild_is_due(control, parity):
        return
    thread = thread_index()
    atom, count = min(thread, int32(atoms.n - 1)), int32(thread < atoms.n)
    x = load4(buffer(atoms, present_buffer(control, parity)), atom)
    shape = grid_of(grid, space_of(box))
    u = fractional(x, shape.cells_per_length, shape.tilt)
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


def find_starts(grid: Bins, control: Longs, parity: int) -> None:
    """A prefix sum over the cells, a warp per group. It leaves `filled` empty for the next time."""
    if not rebuild_is_due(control, parity):
        return
    group, lane = thread_index() // warp_size(), thread_index() % warp_size()
    before = int32(0)
    for earlier in range(lane, group, warp_size()):
        before = int32(before + grid.group_filled[earlier])
    before = int32(sum_over_lanes(before, warp_size()))
    for cell in range(group * CELL_GROUP + lane, (group + 1) * CELL_GROUP, warp_size()):
        total, start, bit = grid.filled[cell], before, 1
        while bit < warp_size():
            partner = exchange(total, bit)
            start = int32(start + partner * ((lane & bit) != 0))
            total, bit = int32(total + partner), bit * 2
        grid.starts[cell], grid.filled[cell] = start, 0
        before = int32(before + total)


def fill_cells(atoms: Atoms, grid: Bins, control: Longs, parity: int) -> None:
    atom = thread_index()
    if rebuild_is_due(control, parity) and atom < atoms.n:
        cell = grid.cell_of[atom]
        grid.members[grid.starts[cell] + grid.rank[atom]] = atoms.ids[atom]
        grid.group_filled[cell // CELL_GROUP] = 0
        # The buffer that the next step will overwrite holds the velocities meanwhile.
        store4(buffer(atoms, present_buffer(control, parity) + 1), atom, load4(atoms.velocities, atom))


def reorder(atoms: Atoms, grid: Bins, control: Longs, parity: int) -> None:
    """The sorted positions go to `origins`; building the list copies them back."""
    member = thread_index()
    if rebuild_is_due(control, parity) and member < atoms.n:
        identity = grid.members[member]
        old = atoms.slots[identity]
        start, end = grid.starts[grid.cell_of[old]], grid.starts[grid.cell_of[old] + 1]
        new = start
        for other in range(start, end):
            new = int32(new + (grid.members[other] < identity))
        front = present_buffer(control, parity)
        store4(atoms.origins, new, load4(buffer(atoms, front), old))
        store4(atoms.velocities, new, load4(buffer(atoms, front + 1), old))
        copy_columns(new, identity, atoms)
        atoms.ids[new], atoms.slots[identity] = identity, new
