"""A program's forces from the octets' half list: each pair once, and a thread for each listed row.

A lane takes one entry at a time through the whole octet, so that a neighbour is fetched, brought to the
nearest image and given its force once for eight pairs.
"""

from typing import Any

from numba import float64, int32

from ....compiler.step import READS_IMPULSE
from ..control_block import CLOCK, FRONT, LAST, PAUSE, REOPEN, STAGE_BITS, TICKS
from ..intrinsics.primitives import (
    device,
    exchange,
    gpu,
    load4,
    skip,
    thread_index,
    warp_size,
    where,
)
from ..records import OCTET, STEP_SUMS, Atoms, Box, Doubles, ForceArrays, ListedRows, Lists, Longs, Space
from .clock import halves_at, operation_due, start_phase
from .columns import pair_constants, properties_of
from .compound import compound_share
from .externals import (
    HAS_COMPOUNDS,
    HAS_JUMPS,
    HAS_ROWS,
    HAS_STAGES,
    NEEDS_VIRIAL,
    ROWS_ARE_DRIVEN,
    TERMS,
    listed_row,
    pair_energies,
    pair_force,
    real,
)
from .force_sums import add_exactly, add_force
from .fused import present_space
from .listed import add_row_virial, add_share, row_constants, row_vectors
from .octets import first_of, octet_at, seen_from, start_of
from .space import (
    add_scaled,
    buffer,
    four_separations,
    length2,
    separation,
    space_of,
    sum_over_lanes,
    vector_over_lanes,
)
from .tensors import add_symmetric, no_tensor, put_symmetric


@device
def share_of(thread: int, atoms: Atoms, lists: Lists) -> Any:
    """The first atom of the thread's octet, its entries, the thread's first among them, and their number."""
    octet = int32(min(thread >> lists.lane_bits, (atoms.n - 1) // OCTET))
    count = where(thread >> lists.lane_bits == octet, lists.counts[octet], int32(0))
    at = int32(thread & ((1 << lists.lane_bits) - 1))
    return first_of(octet, atoms), skip(lists.entries, start_of(octet, lists)), at, count


@device
def over_r(atom: int, x: Any, is_paired: bool, d: Any, theirs: Any, atoms: Atoms, field: ForceArrays) -> Any:
    found = pair_force(length2(d), properties_of(atom, x, atoms), theirs, pair_constants(field), field.table)
    return where(is_paired, found, real(0))


@device
def four_pairs(
    own: Any, sums: Any, first: int, four: Any, bits: int, other: Any, is_wide: bool, with_virial: bool,
    atoms: Atoms, space: Space, field: ForceArrays,
) -> Any:  # fmt: skip
    """Add the forces on the other atom to `own`, pair by pair; and to `sums`, its force and the virial."""
    (force, virial), (y, theirs) = sums, other
    d = four_separations(y, four, is_wide, space)
    a = over_r(first, four[0], bits & 1 != 0, d[0], theirs, atoms, field)
    b = over_r(first + 1, four[1], bits & 2 != 0, d[1], theirs, atoms, field)
    c = over_r(first + 2, four[2], bits & 4 != 0, d[2], theirs, atoms, field)
    e = over_r(first + 3, four[3], bits & 8 != 0, d[3], theirs, atoms, field)
    force = add_scaled(add_scaled(add_scaled(add_scaled(force, a, d[0]), b, d[1]), c, d[2]), e, d[3])
    own = (
        add_scaled(own[0], a, d[0]),
        add_scaled(own[1], b, d[1]),
        add_scaled(own[2], c, d[2]),
        add_scaled(own[3], e, d[3]),
    )
    if NEEDS_VIRIAL:  # noqa: SIM102 (Numba prunes only a plain test)
        if with_virial:
            virial = add_symmetric(add_symmetric(virial, a, d[0], d[0]), b, d[1], d[1])
            virial = add_symmetric(add_symmetric(virial, c, d[2], d[2]), e, d[3], d[3])
    return own, (force, virial)


@device
def folded(a: Any, b: Any, lane: int, bit: int) -> Any:
    """Summed with the lane that differs by this bit: `b` if the bit is set, and else `a`."""
    kept, given = where(lane & bit != 0, b, a), where(lane & bit != 0, a, b)
    return (
        kept[0] + exchange(given[0], bit),
        kept[1] + exchange(given[1], bit),
        kept[2] + exchange(given[2], bit),
    )


@device
def add_pairs(
    thread: int, front: Any, with_virial: bool, sums: Doubles,
    atoms: Atoms, space: Space, lists: Lists, field: ForceArrays,
) -> Any:  # fmt: skip
    """Returns their virial."""
    (first, entries, at, count), lane = share_of(thread, atoms, lists), int32(thread % warp_size())
    centre, low, high, is_wide = octet_at(first, front, space, lists.radius)
    nothing, virial = (real(0), real(0), real(0)), no_tensor(real(0))
    on_low = on_high = nothing, nothing, nothing, nothing
    coming = entries[where(at < count, at, int32(0))]
    while at < count:
        entry, at = coming, int32(at + (1 << lists.lane_bits))
        atom, coming = int32(entry >> OCTET), entries[where(at < count, at, int32(0))]
        y = seen_from(centre, atom, front, space)
        other = y, properties_of(atom, y, atoms)
        on_low, both = four_pairs(
            on_low, (nothing, virial), first, low, entry, other, is_wide, with_virial, atoms, space, field
        )
        on_high, (force, virial) = four_pairs(
            on_high, both, int32(first + 4), high, int32(entry >> 4), other, is_wide, with_virial,
            atoms, space, field,
        )  # fmt: skip
        if abs(force[0]) + abs(force[1]) + abs(force[2]) != real(0):
            add_force(sums, atom, force, atoms)
    even = folded(folded(on_low[0], on_high[0], lane, 4), folded(on_low[2], on_high[2], lane, 4), lane, 2)
    odd = folded(folded(on_low[1], on_high[1], lane, 4), folded(on_low[3], on_high[3], lane, 4), lane, 2)
    force, bit = folded(even, odd, lane, 1), OCTET
    while bit < warp_size():
        force, bit = folded(force, force, lane, bit), 2 * bit
    if lane < OCTET:
        add_force(sums, int32(first + lane), (-force[0], -force[1], -force[2]), atoms)
    return virial


@device
def add_row(
    row: int,
    halves: Any,
    tick: int,
    front: Any,
    sums: Doubles,
    atoms: Atoms,
    space: Space,
    field: ForceArrays,
) -> Any:
    """Returns its virial, twice over."""
    ids, (kind, _, values_at, size) = load4(field.rows, 2 * row), load4(field.rows, 2 * row + 1)
    a, b, c = row_vectors(ids, size, front, atoms, space)
    _, result = listed_row(kind, a, b, c, field.values, values_at, row_constants(tick, field), field.table)
    for place in range(4):
        if place < size:
            share = add_share((real(0), real(0), real(0)), place, size, result)
            add_force(sums, atoms.slots[ids[place]], share, atoms)
    if ROWS_ARE_DRIVEN:  # noqa: SIM102
        if halves[1] & (result[4] != real(0)):
            add_exactly(field.work, atoms.slots[ids[0]], result[4])
    return add_row_virial(no_tensor(a[0]), (a, b, c), result) if size > 1 else no_tensor(a[0])


@device
def add_own(identity: int, front: Any, sums: Doubles, atoms: Atoms, space: Space, field: ForceArrays) -> Any:
    """An atom's share of its compound rows and of the stages. Returns the rows' virial, twice over."""
    force, virial = (real(0), real(0), real(0)), no_tensor(real(0))
    if HAS_COMPOUNDS:
        unused = gpu.local.array(TERMS, real)
        for row in range(field.compound_starts[identity], field.compound_starts[identity + 1]):
            force, virial = compound_share((force, virial), row, identity, front, unused, atoms, space, field)
    if HAS_STAGES:  # noqa: SIM102
        if field.stages.is_member[identity]:
            force = add_scaled(force, real(1), load4(field.stages.forces, identity))
    add_force(sums, atoms.slots[identity], force, atoms)
    return virial


def step(
    atoms: Atoms, box: Box, lists: Lists, field: ForceArrays, rows: ListedRows, sums: Doubles,
    stresses: Doubles, control: Longs, parity: int, only_reopens: int,
) -> None:  # fmt: skip
    """As `fused.step`, but it leaves the forces in `sums`. The rows come last, to fill the gaps."""
    thread, clock, pause = thread_index(), control[CLOCK + parity], control[PAUSE]
    if not start_phase(thread, control, parity, only_reopens) or clock & REOPEN == REOPEN:
        return
    halves = halves_at(clock, pause, control[LAST])
    front, space = buffer(atoms, control[FRONT] + halves[0]), present_space(box)
    with_virial, virial, share = pause >> STAGE_BITS == halves[0], no_tensor(real(0)), real(0.5)
    job = int32(thread - rows.first_thread)
    if job < 0:
        virial, share = add_pairs(thread, front, with_virial, sums, atoms, space, lists, field), real(1)
    if HAS_ROWS:  # noqa: SIM102
        if 0 <= job < rows.n_rows:
            tick = int32(halves[0] * control[TICKS])
            virial = add_row(rows.rows[job], halves, tick, front, sums, atoms, space, field)
    if HAS_COMPOUNDS or HAS_STAGES:  # noqa: SIM102
        if rows.n_rows <= job < rows.n_rows + atoms.n:
            virial = add_own(int32(job - rows.n_rows), front, sums, atoms, space, field)
    if NEEDS_VIRIAL:  # noqa: SIM102
        if with_virial:
            put_symmetric(
                stresses, thread // warp_size() * STEP_SUMS, virial, share, thread % warp_size() == 0
            )


# The most that lets three blocks share a multiprocessor. With fewer registers, the octet is read again.
step.max_registers = 168  # type: ignore[attr-defined]


@device
def sum_energies(
    thread: int, front: Any, energies: Any, forces: Doubles, with_forces: bool,
    atoms: Atoms, space: Space, lists: Lists, field: ForceArrays,
) -> Any:  # fmt: skip
    """Returns the virial, the impulse and the jumps of the thread's pairs."""
    first, entries, start, count = share_of(thread, atoms, lists)
    virial, impulse, jumps = no_tensor(real(0)), no_tensor(real(0)), real(0)
    for k in range(OCTET):
        atom, force, at = int32(first + k), (real(0), real(0), real(0)), start
        x = load4(front, atom)
        me = properties_of(atom, x, atoms)
        while at < count:
            entry, at = entries[at], int32(at + (1 << lists.lane_bits))
            if entry >> k & 1:
                other = int32(entry >> OCTET)
                y = load4(front, other)
                d, you = separation(x, y, space), properties_of(other, y, atoms)
                force_over_r, jump, impulse_over_r = pair_energies(
                    length2(d), me, you, field.constants, field.table, energies
                )
                force, virial = add_scaled(force, force_over_r, d), add_symmetric(virial, force_over_r, d, d)
                if HAS_JUMPS:
                    impulse, jumps = add_symmetric(impulse, impulse_over_r, d, d), jumps + jump
                if with_forces:
                    add_force(forces, other, add_scaled((real(0), real(0), real(0)), -force_over_r, d), atoms)
        if with_forces:
            force = vector_over_lanes(force, warp_size())
            if thread % warp_size() == 0:
                add_force(forces, atom, force, atoms)
    return virial, impulse, jumps


def measure(
    atoms: Atoms, box: Box, lists: Lists, field: ForceArrays, which: int, forces: Doubles, with_forces: int,
    sums: Doubles,
) -> None:  # fmt: skip
    """The pairs' part of `measuring.measure`. Their forces are by slot."""
    thread, energies = thread_index(), gpu.local.array(TERMS, real)
    for k in range(TERMS):
        energies[k] = real(0)
    virial, impulse, jumps = sum_energies(
        thread, buffer(atoms, which), energies, forces, with_forces != 0, atoms, space_of(box), lists, field
    )
    at, writes = thread // warp_size() * (STEP_SUMS + 1 + TERMS), thread % warp_size() == 0
    put_symmetric(sums, at, virial, real(1), writes)
    if HAS_JUMPS:
        put_symmetric(sums, at + 6, impulse, real(1), writes)
    for k in range(1 + TERMS):
        total = sum_over_lanes(float64(energies[k - 1] if k else jumps), warp_size())
        if writes:
            sums[at + STEP_SUMS + k] = total


def impulses(
    atoms: Atoms, box: Box, lists: Lists, field: ForceArrays, sums: Doubles, control: Longs, parity: int
) -> None:
    """As `measuring.impulses`."""
    thread, (phase, flags) = thread_index(), operation_due(control, parity)
    if flags & READS_IMPULSE:
        front, unused = buffer(atoms, control[FRONT] + phase), gpu.local.array(TERMS, real)
        impulse = sum_energies(thread, front, unused, sums, False, atoms, space_of(box), lists, field)[1]
        put_symmetric(
            sums, thread // warp_size() * STEP_SUMS + 6, impulse, real(1), thread % warp_size() == 0
        )
