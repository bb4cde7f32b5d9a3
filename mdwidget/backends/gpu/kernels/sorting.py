"""Sort atoms by cell, and within a cell by id, so that the order never depends on thread timing.

The four kernels run in this order, and return at once unless the neighbour list is stale.
"""

from numba import int32

from ..control_block import EXPLODED, FRONT, PHASE, STALE
from ..intrinsics.primitives import (
    atomic_add,
    device,
    exchange,
    floor_index,
    load4,
    modulo,
    store4,
    thread_index,
    warp_size,
)
from ..records import CELL_GROUP, Atoms, Grid, Longs
from .space import buffer, fractional, sum_over_lanes


@device
def rebuild_is_due(control: Longs) -> bool:
    phase = control[PHASE]
    return control[STALE + (phase & 1)] == phase and phase < control[EXPLODED]  # type: ignore[no-any-return]


def count_cells(atoms: Atoms, grid: Grid, control: Longs) -> None:
    if not rebuild_is_due(control):
        return
    thread = thread_index()
    atom, count = min(thread, int32(atoms.n - 1)), int32(thread < atoms.n)
    x = load4(buffer(atoms, control[FRONT] + control[PHASE]), atom)
    u = fractional(x, grid.cells_per_length, grid.tilt)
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


def find_starts(grid: Grid, control: Longs) -> None:
    """A prefix sum over the cells, a warp per group. It leaves `filled` empty for the next time."""
    if not rebuild_is_due(control):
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


def fill_cells(atoms: Atoms, grid: Grid, control: Longs) -> None:
    atom = thread_index()
    if rebuild_is_due(control) and atom < atoms.n:
        cell = grid.cell_of[atom]
        grid.members[grid.starts[cell] + grid.rank[atom]] = atoms.ids[atom]
        grid.group_filled[cell // CELL_GROUP] = 0
        # The buffer that the next step will overwrite holds the velocities meanwhile.
        store4(buffer(atoms, control[FRONT] + control[PHASE] + 1), atom, load4(atoms.velocities, atom))


def reorder(atoms: Atoms, grid: Grid, control: Longs) -> None:
    """The sorted positions go to `origins`; building the list copies them back."""
    member = thread_index()
    if rebuild_is_due(control) and member < atoms.n:
        identity = grid.members[member]
        old = atoms.slots[identity]
        start, end = grid.starts[grid.cell_of[old]], grid.starts[grid.cell_of[old] + 1]
        new = start
        for other in range(start, end):
            new = int32(new + (grid.members[other] < identity))
        front = control[FRONT] + control[PHASE]
        store4(atoms.origins, new, load4(buffer(atoms, front), old))
        store4(atoms.velocities, new, load4(buffer(atoms, front + 1), old))
        store4(atoms.properties, new, load4(atoms.other_columns, identity))
        atoms.ids[new], atoms.slots[identity] = identity, new
