"""A pass over the neighbours that fills arrays of atoms in the table, before the forces look them up."""

from typing import Any

from numba import int32

from ..control_block import CLOCK, FRONT, REOPEN, STAGE_BITS
from ..intrinsics.primitives import device, load4, thread_index, where
from ..records import Atoms, Box, ForceArrays, Lists, Longs
from .clock import step_is_ready
from .externals import HAS_SKIPPED_SUMS, atom_values, neighbour_sums, real, skipped_sums
from .space import (
    atom_of,
    buffer,
    four_separations,
    is_near_a_face,
    length2,
    separation,
    space_of,
    sum_over_lanes,
)


@device
def add_four(sums: Any, terms: Any, counts: bool) -> Any:
    zero = real(0)
    return (
        sums[0] + where(counts, terms[0], zero),
        sums[1] + where(counts, terms[1], zero),
        sums[2] + where(counts, terms[2], zero),
        sums[3] + where(counts, terms[3], zero),
    )


@device
def add_neighbour(sums: Any, other: int, d: Any, me: Any, atoms: Atoms, field: ForceArrays) -> Any:
    stage, atom, index = me
    terms = neighbour_sums(stage, length2(d), index, real(atoms.ids[other]), field.constants, field.table)
    return add_four(sums, terms, other != atom)


def fill_arrays(
    atoms: Atoms, box: Box, lists: Lists, field: ForceArrays, stage: int, which: int,
    control: Longs, parity: int,
) -> None:  # fmt: skip
    """For the positions in buffer `which`; or if that is -1, for the next step, unless it will wait."""
    clock = control[CLOCK + parity]
    if which < 0 and not (step_is_ready(control, parity) and clock & REOPEN != REOPEN):
        return
    front = buffer(atoms, control[FRONT] + (clock >> STAGE_BITS) if which < 0 else which)
    thread, space = thread_index(), space_of(box)
    lanes, threads, atom = (
        int32(1 << lists.lane_bits),
        atoms.n << lists.lane_bits,
        atom_of(thread, atoms, lists),
    )
    x, identity, lane = load4(front, atom), atoms.ids[atom], thread & (lanes - 1)
    sums, me = (real(0), real(0), real(0), real(0)), (stage, atom, real(identity))
    near_a_face = is_near_a_face(x, lists.radius, space, space.tilt)
    for depth in range(lists.counts[thread] if thread < threads else int32(0)):
        four = load4(lists.entries, depth * threads + thread)
        y = load4(front, four[0]), load4(front, four[1]), load4(front, four[2]), load4(front, four[3])
        d = four_separations(x, y, near_a_face, space)
        sums = add_neighbour(sums, four[0], d[0], me, atoms, field)
        sums = add_neighbour(sums, four[1], d[1], me, atoms, field)
        sums = add_neighbour(sums, four[2], d[2], me, atoms, field)
        sums = add_neighbour(sums, four[3], d[3], me, atoms, field)
    if HAS_SKIPPED_SUMS:
        for at in range(lists.skipped_starts[identity] + lane, lists.skipped_starts[identity + 1], lanes):
            partner = lists.skipped_ids[at]
            r2 = length2(separation(x, load4(front, atoms.slots[partner]), space))
            terms = skipped_sums(stage, r2, me[2], real(partner), field.constants, field.table)
            sums = add_four(sums, terms, True)
    first_two = sum_over_lanes(sums[0], lanes), sum_over_lanes(sums[1], lanes)
    totals = first_two + (sum_over_lanes(sums[2], lanes), sum_over_lanes(sums[3], lanes))  # noqa: RUF005
    if lane == 0 and thread < threads:
        atom_values(stage, me[2], totals, field.constants, field.table)
