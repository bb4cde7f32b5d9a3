"""Small systems: every step up to the next pause, in one cooperative launch."""

from typing import Any

from numba import int32, int64

from ..control_block import BARRIER, CLOCK, EXPLODED, FRONT, LAST, PAUSE, REOPEN, STAGE_BITS, STAGES, STALE
from ..intrinsics.primitives import device, grid_vote, prefetch, skip
from ..records import Atoms, Box, Doubles, ForceArrays, Lists, Longs, Reals, Stepping
from .clock import halves_at
from .columns import column_head
from .fused import advance_atom, advance_stages, own_thread, present_space
from .mailbox import close_mailbox, copy_back, exchange_positions, open_mailbox, with_shared_positions
from .neighbours import build_from_all, forget_strain
from .space import atom_of, buffer, stale_distance2


@device
def meet(
    k: int, vote: bool, counts: Any, thread: int, back: Any, atoms: Atoms, lists: Lists, control: Longs,
    mailbox: Reals | None,
) -> Any:  # fmt: skip
    """Wait for all atoms to have taken the launch's k-th step. Returns whether any voted, and new counts."""
    if mailbox is None:
        anyone, votes = grid_vote(skip(control, BARRIER + (k & 1)), k // 2 + 1, vote, counts[0])
        return anyone, (counts[1], votes)
    anyone = exchange_positions(counts[0] + 1, vote, thread, back, atoms, lists, mailbox)
    return anyone, (counts[0] + 1, counts[1])


@device
def take_steps(
    counts: Any, atoms: Atoms, box: Box, lists: Lists, field: ForceArrays, how: Stepping, stresses: Doubles,
    control: Longs, parity: int, mailbox: Reals | None,
) -> Any:  # fmt: skip
    """Returns the counts that `meet` keeps."""
    # A barrier empties the L1 cache, so what can stay in registers does.
    thread, clock, pause, last = own_thread(), control[CLOCK + parity], control[PAUSE], control[LAST]
    first, closing, _ = halves_at(clock, pause, last)
    ready = (clock != pause) & (first <= last) & (first < control[EXPLODED])
    if thread == 0:
        control[CLOCK + 1 - parity] = min(pause, STAGES * (last + 1)) if ready else clock
    if not ready:
        return counts
    space, head, limit = present_space(box), column_head(thread, atoms, lists), stale_distance2(lists, box)
    stale = control[STALE + (first & 1)] == clock
    count, pauses = int32(min(last, pause >> STAGE_BITS) - first), pause >> STAGE_BITS <= last
    which, is_kept = int32(control[FRONT] + first), clock & REOPEN == REOPEN
    for k in range(count + 1):
        if stale:
            if control[EXPLODED] <= first + k:
                break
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
            stale, counts = meet(k, vote, counts, thread, which, atoms, lists, control, mailbox)
    return counts


def run(
    atoms: Atoms, box: Box, lists: Lists, field: ForceArrays, how: Stepping, stresses: Doubles,
    control: Longs, parity: int,
) -> None:  # fmt: skip
    """With a barrier across the grid between two steps."""
    take_steps((0, 0), atoms, box, lists, field, how, stresses, control, parity, None)


def run_shared(
    atoms: Atoms, box: Box, lists: Lists, field: ForceArrays, how: Stepping, stresses: Doubles,
    control: Longs, parity: int, mailbox: Reals,
) -> None:  # fmt: skip
    """Each block keeps all positions in its shared memory, and the steps pass them on by a mailbox."""
    before = open_mailbox(atoms, mailbox)
    shared = with_shared_positions(atoms)
    after = take_steps(
        (int64(before), 0), shared, box, lists, field, how, stresses, control, parity, mailbox
    )[0]
    copy_back(own_thread(), shared, atoms, lists)
    close_mailbox(before, after, atoms, mailbox)
