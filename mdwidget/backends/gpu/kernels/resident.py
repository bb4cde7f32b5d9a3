"""Small systems: every step up to the next pause, in one cooperative launch, with one barrier each."""

from numba import int32

from ..control_block import BARRIER, CLOCK, EXPLODED, FRONT, LAST, PAUSE, REOPEN, STAGE_BITS, STAGES, STALE
from ..intrinsics.primitives import grid_vote, prefetch, skip
from ..records import Atoms, Box, Doubles, ForceArrays, Lists, Longs, Stepping
from .clock import halves_at
from .columns import column_head
from .fused import advance_atom, advance_stages, own_thread, present_space
from .neighbours import build_from_all, forget_strain
from .space import atom_of, buffer, stale_distance2


def run(
    atoms: Atoms, box: Box, lists: Lists, field: ForceArrays, how: Stepping, stresses: Doubles,
    control: Longs, parity: int,
) -> None:  # fmt: skip
    # A barrier empties the L1 cache, so what can stay in registers does.
    thread, clock, pause, last = own_thread(), control[CLOCK + parity], control[PAUSE], control[LAST]
    first, closing, _ = halves_at(clock, pause, last)
    ready = (clock != pause) & (first <= last) & (first < control[EXPLODED])
    if thread == 0:
        control[CLOCK + 1 - parity] = min(pause, STAGES * (last + 1)) if ready else clock
    if not ready:
        return
    space, head, limit = present_space(box), column_head(thread, atoms, lists), stale_distance2(lists, box)
    stale, votes, other_votes = control[STALE + (first & 1)] == clock, 0, 0
    count, pauses = int32(min(last, pause >> STAGE_BITS) - first), pause >> STAGE_BITS <= last
    which, is_kept = int32(control[FRONT] + first), clock & REOPEN == REOPEN
    for k in range(count + 1):
        if stale:
            if control[EXPLODED] <= first + k:
                return
            build_from_all(thread, buffer(atoms, which), atoms, space, lists)
            head, limit = column_head(thread, atoms, lists), lists.half_skin * lists.half_skin
            forget_strain(thread, box)
        prefetch(skip(atoms.ids, atom_of(thread, atoms, lists)))
        halves, with_virial = (first + k, closing, k < count), pauses & (k == count)
        times = halves, which, is_kept, with_virial, max(clock, STAGES * (first + k))
        advance_stages(times, atoms, box, field, control)
        vote = advance_atom(thread, head, times, atoms, space, lists, field, how, stresses, control) > limit
        which, closing, is_kept = int32(which + 1), True, False
        if k < count:
            stale, votes = grid_vote(skip(control, BARRIER + (k & 1)), k // 2 + 1, vote, votes)
            votes, other_votes = other_votes, votes
