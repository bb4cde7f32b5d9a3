"""A pass over the neighbours that fills some of the atoms' columns, before the forces read them."""

from typing import Any

from numba import int32

from ..control_block import CLOCK, FRONT, REOPEN, STAGE_BITS
from ..intrinsics.primitives import device, load4, skip, thread_index
from ..records import Atoms, Box, ForceArrays, Lists, Longs, Space
from .clock import step_is_ready
from .columns import column_head, pair_constants, properties_of
from .externals import HAS_SKIPPED_SUMS, PASS, atom_values, neighbour_sums, skipped_force, skipped_sums
from .four_sums import no_sums, only_if, plus
from .space import (
    add_scaled,
    atom_of,
    buffer,
    four_separations,
    is_near_a_face,
    length2,
    separation,
    space_of,
    sum_over_lanes,
)
from .tensors import add_symmetric


@device
def add_neighbour(sums: Any, other: int, y: Any, d: Any, me: Any, atoms: Atoms, field: ForceArrays) -> Any:
    atom, mine = me
    terms = neighbour_sums(
        PASS, length2(d), mine, properties_of(other, y, atoms), pair_constants(field), field.table
    )
    return plus(sums, only_if(other != atom, terms[0]))


@device
def skipped_range(thread: int, atom: int, atoms: Atoms, lists: Lists) -> Any:
    """The thread's share of the atom's excluded and special partners."""
    lanes, identity = int32(1 << lists.lane_bits), atoms.ids[atom]
    end = lists.skipped_starts[identity + 1] if thread < atoms.n << lists.lane_bits else int32(0)
    return int32(lists.skipped_starts[identity] + (thread & (lanes - 1))), end, lanes


@device
def add_skipped(
    sums: Any,
    thread: int,
    atom: int,
    front: Any,
    atoms: Atoms,
    space: Space,
    lists: Lists,
    field: ForceArrays,
) -> Any:
    """To the force and the virial, what a many-body term leaves between excluded and special pairs."""
    (force, virial), x, (first, end, lanes) = (
        sums,
        load4(front, atom),
        skipped_range(thread, atom, atoms, lists),
    )
    for at in range(first, end, lanes):
        other = atoms.slots[lists.skipped_ids[at]]
        y = load4(front, other)
        d, mine, theirs = (
            separation(x, y, space),
            properties_of(atom, x, atoms),
            properties_of(other, y, atoms),
        )
        over_r = skipped_force(length2(d), mine, theirs, pair_constants(field), field.table)
        force, virial = add_scaled(force, over_r, d), add_symmetric(virial, over_r, d, d)
    return force, virial


def fill_columns(
    atoms: Atoms, box: Box, lists: Lists, field: ForceArrays, which: int, control: Longs, parity: int
) -> None:
    """For the positions in buffer `which`; or if that is -1, for the next step, unless it will wait."""
    thread, clock = thread_index(), control[CLOCK + parity]
    (left, coming), atom, space = (
        column_head(thread, atoms, lists),
        atom_of(thread, atoms, lists),
        space_of(box),
    )
    if which < 0 and not (step_is_ready(control, parity) and clock & REOPEN != REOPEN):
        return
    front = buffer(atoms, control[FRONT] + (clock >> STAGE_BITS) if which < 0 else which)
    x, threads, at = load4(front, atom), atoms.n << lists.lane_bits, thread
    sums, me = no_sums(), (atom, properties_of(atom, x, atoms))
    near_a_face, (first, end, lanes) = (
        is_near_a_face(x, lists.radius, space, space.tilt),
        skipped_range(thread, atom, atoms, lists),
    )
    while left > 0:
        four, left, at = coming, int32(left - 1), int32(at + threads)
        y = load4(front, four[0]), load4(front, four[1]), load4(front, four[2]), load4(front, four[3])
        if left > 0:
            coming = load4(lists.entries, at)
        d = four_separations(x, y, near_a_face, space)
        sums = add_neighbour(sums, four[0], y[0], d[0], me, atoms, field)
        sums = add_neighbour(sums, four[1], y[1], d[1], me, atoms, field)
        sums = add_neighbour(sums, four[2], y[2], d[2], me, atoms, field)
        sums = add_neighbour(sums, four[3], y[3], d[3], me, atoms, field)
    if HAS_SKIPPED_SUMS:
        for k in range(first, end, lanes):
            other = atoms.slots[lists.skipped_ids[k]]
            z = load4(front, other)
            r2, theirs = length2(separation(x, z, space)), properties_of(other, z, atoms)
            sums = plus(sums, skipped_sums(PASS, r2, me[1], theirs, pair_constants(field), field.table)[0])
    first_two = sum_over_lanes(sums[0], lanes), sum_over_lanes(sums[1], lanes)
    totals = first_two + (sum_over_lanes(sums[2], lanes), sum_over_lanes(sums[3], lanes))  # noqa: RUF005
    if thread & (lanes - 1) == 0 and thread < threads:
        own = skip(atoms.properties, 4 * atom)
        atom_values(PASS, me[1], totals, own, 4 * atoms.n, field.constants, field.table)
