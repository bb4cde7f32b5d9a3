"""The four kernels of `sorting` in one launch, which costs a quarter as much when no sort is due.

All its blocks must run at once, so the launch is cooperative.
"""

from numba import int32

from ..control_block import REBUILDS, SORTING
from ..intrinsics.primitives import block_count, grid_vote, place_in_block, skip, thread_index, warp_size
from ..records import CELL_GROUP, Atoms, Bins, Box, Longs
from .clock import rebuild_is_due
from .sorting import count_in_cell, enter_cell, present_buffer, start_cells, take_slot


def sort(atoms: Atoms, box: Box, grid: Bins, control: Longs, parity: int) -> None:
    """The launch has a thread for each atom."""
    if not rebuild_is_due(control, parity):
        return
    thread, front, barriers = thread_index(), present_buffer(control, parity), 3 * control[REBUILDS]
    groups = grid.bins[0] * grid.bins[1] * grid.bins[2] // CELL_GROUP + 1
    count_in_cell(thread, front, atoms, box, grid)
    grid_vote(skip(control, SORTING), barriers + 1, False, 0)
    for own in range(thread, groups * warp_size(), block_count() * place_in_block()[2]):
        start_cells(int32(own), grid)
    grid_vote(skip(control, SORTING), barriers + 2, False, 0)
    if thread < atoms.n:
        enter_cell(thread, front, atoms, grid)
    grid_vote(skip(control, SORTING), barriers + 3, False, 0)
    if thread < atoms.n:
        take_slot(thread, front, atoms, grid)
