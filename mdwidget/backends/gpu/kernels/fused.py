"""The kernels that compute a program's forces. Those that step also move the atoms, in the same launch."""

from typing import Any

from numba import float64, int32

from ..control_block import BARRIER, BUILT, EXPLODED, FRONT, LAST, NEEDED, PHASE, STALE
from ..intrinsics.primitives import (
    device,
    gpu,
    grid_vote,
    load4,
    skip,
    store4,
    thread_index,
    warp_size,
    where,
)
from ..records import Atoms, Doubles, ForceArrays, Lists, Longs, Reals, Space, Stepping
from .externals import (
    FEW_CONSTANTS,
    HAS_CONSTRAINTS,
    HAS_MESH,
    HAS_PAIRS,
    HAS_ROWS,
    SUMS,
    listed_row,
    pair_energies,
    pair_force,
    real,
)
from .listed import add_share, row_vectors, row_virial
from .motion import move
from .neighbours import build_from_all
from .space import (
    add_scaled,
    buffer,
    four_separations,
    is_near_a_face,
    length2,
    properties_of,
    separation,
    sum_over_lanes,
    vector_over_lanes,
)


@device
def add_pair(force: Any, other: int, y: Any, d: Any, me: Any, atoms: Atoms, field: ForceArrays) -> Any:
    atom, properties = me
    constants = field.first_constants if FEW_CONSTANTS else field.constants
    force_over_r = pair_force(length2(d), properties, properties_of(other, y, atoms), constants, field.table)
    return add_scaled(force, where(other != atom, force_over_r, real(0)), d)


@device
def column_head(thread: int, atoms: Atoms, lists: Lists) -> Any:
    """How many rows the thread's column has, and the first of them."""
    threads = int32(atoms.n << lists.lane_bits)
    at = min(thread, int32(threads - 1))
    return where(thread < threads, lists.counts[at], int32(0)), load4(lists.entries, at)


@device
def sum_pairs(
    thread: int, head: Any, atom: int, x: Any, front: Any,
    atoms: Atoms, space: Space, lists: Lists, field: ForceArrays,
) -> Any:  # fmt: skip
    """The pair forces of the thread's column. Each row is prefetched during the one before."""
    force, me, at = (real(0), real(0), real(0)), (atom, properties_of(atom, x, atoms)), thread
    near_a_face = is_near_a_face(x, lists.radius, space, space.tilt)
    left, coming = head
    while left > 0:
        four, left, at = coming, int32(left - 1), int32(at + (atoms.n << lists.lane_bits))
        y = load4(front, four[0]), load4(front, four[1]), load4(front, four[2]), load4(front, four[3])
        if left > 0:
            coming = load4(lists.entries, at)
        d = four_separations(x, y, near_a_face, space)
        force = add_pair(force, four[0], y[0], d[0], me, atoms, field)
        force = add_pair(force, four[1], y[1], d[1], me, atoms, field)
        force = add_pair(force, four[2], y[2], d[2], me, atoms, field)
        force = add_pair(force, four[3], y[3], d[3], me, atoms, field)
    return force


@device
def advance_atom(
    thread: int,
    head: Any,
    clock: Any,
    atoms: Atoms,
    space: Space,
    lists: Lists,
    field: ForceArrays,
    how: Stepping,
    control: Longs,
) -> Any:
    """An atom's threads sum its force, and the first moves it. Returns whether the list has gone stale."""
    lanes, threads = int32(1 << lists.lane_bits), atoms.n << lists.lane_bits
    atom, lane = int32(min(thread >> lists.lane_bits, atoms.n - 1)), thread & (lanes - 1)
    phase, last, first_buffer = clock
    front = buffer(atoms, first_buffer + phase)
    x = load4(front, atom)
    state = x, load4(atoms.velocities, atom), load4(atoms.origins, atom)
    force = real(0), real(0), real(0)
    if HAS_PAIRS:
        force = sum_pairs(thread, head, atom, x, front, atoms, space, lists, field)
    if HAS_ROWS:
        identity = atoms.ids[atom]
        for row in range(field.row_starts[identity] + lane, field.row_starts[identity + 1], lanes):
            kind, place, values_at, size = load4(field.rows, 2 * row + 1)
            a, b, c = row_vectors(load4(field.rows, 2 * row), size, front, atoms, space)
            _, result = listed_row(kind, a, b, c, field.values, values_at, field.constants)
            force = add_share(force, place, size, result)
    force = vector_over_lanes(force, lanes)
    if lane != 0 or thread >= threads:
        return False
    back = buffer(atoms, first_buffer + phase + 1)
    if HAS_MESH or HAS_CONSTRAINTS:  # the kernels of `mesh` and `rattle` take it from here
        store4(back, atom, (force[0], force[1], force[2] * how.z_freedom, real(0)))
        return False
    return move(atom, state, force, phase, last, back, atoms, space, lists, how, control)


def run_resident(
    atoms: Atoms, space: Space, lists: Lists, field: ForceArrays, how: Stepping, control: Longs
) -> None:
    """Small systems: every step in one cooperative launch, with one barrier each."""
    # A barrier empties the L1 cache, so what can stay in registers does.
    thread, last, first_buffer = thread_index(), control[LAST], control[FRONT]
    head = column_head(thread, atoms, lists)
    stale, votes, other_votes = control[STALE] == 0, 0, 0
    for phase in range(last + 1):
        if stale:
            if control[EXPLODED] <= phase:
                return
            build_from_all(thread, buffer(atoms, first_buffer + phase), atoms, space, lists)
            head = column_head(thread, atoms, lists)
        clock = phase, last, first_buffer
        vote = advance_atom(thread, head, clock, atoms, space, lists, field, how, control)
        if phase < last:
            stale, votes = grid_vote(skip(control, BARRIER + (phase & 1)), phase // 2 + 1, vote, votes)
            votes, other_votes = other_votes, votes


def step(
    atoms: Atoms, space: Space, lists: Lists, field: ForceArrays, how: Stepping, control: Longs, parity: int
) -> None:
    """Large systems: one phase a launch. It waits, doing nothing, while the list is stale or too small."""
    thread, phase = thread_index(), control[PHASE + parity]
    fresh = (control[STALE + (phase & 1)] != phase) | (control[BUILT] == phase)
    ready = fresh & (control[NEEDED] == 0) & (phase <= control[LAST]) & (phase < control[EXPLODED])
    if thread == 0:
        control[PHASE + 1 - parity] = phase + ready
    if ready:
        head, clock = column_head(thread, atoms, lists), (phase, control[LAST], control[FRONT])
        if advance_atom(thread, head, clock, atoms, space, lists, field, how, control):
            control[STALE + ((phase + 1) & 1)] = phase + 1


def measure(
    atoms: Atoms, space: Space, lists: Lists, field: ForceArrays, which: int, forces: Reals, sums: Doubles
) -> None:
    """Forces by id; and for each warp each term's energy, the virial and the jump."""
    thread, front = thread_index(), buffer(atoms, which)
    lanes, threads = int32(1 << lists.lane_bits), atoms.n << lists.lane_bits
    atom, lane = int32(min(thread >> lists.lane_bits, atoms.n - 1)), thread & (lanes - 1)
    x, identity = load4(front, atom), atoms.ids[atom]
    force = real(0), real(0), real(0)
    twice = gpu.local.array(SUMS, real)  # each pair is counted from both ends
    for k in range(SUMS):
        twice[k] = real(0)
    if HAS_PAIRS:
        me = properties_of(atom, x, atoms)
        four = atom, atom, atom, atom
        for k in range(4 * lists.counts[thread] if thread < threads else 0):
            if k & 3 == 0:
                four = load4(lists.entries, (k >> 2) * threads + thread)
            other, four = four[0], (four[1], four[2], four[3], atom)
            if other != atom:
                y = load4(front, other)
                d, you = separation(x, y, space), properties_of(other, y, atoms)
                force_over_r, jump = pair_energies(length2(d), me, you, field.constants, field.table, twice)
                force = add_scaled(force, force_over_r, d)
                twice[SUMS - 2] += force_over_r * length2(d)
                twice[SUMS - 1] += jump
    if HAS_ROWS:
        end = field.row_starts[identity + 1] if thread < threads else int32(0)
        for row in range(field.row_starts[identity] + lane, end, lanes):
            kind, place, values_at, size = load4(field.rows, 2 * row + 1)
            a, b, c = row_vectors(load4(field.rows, 2 * row), size, front, atoms, space)
            slot, result = listed_row(kind, a, b, c, field.values, values_at, field.constants)
            force = add_share(force, place, size, result)
            if place == 0:
                twice[slot] += real(2) * result[0]
                twice[SUMS - 2] += real(2) * row_virial((a, b, c), result) if size > 1 else real(0)
    force = vector_over_lanes(force, lanes)
    if lane == 0 and thread < threads:
        if HAS_MESH:
            force = add_scaled(force, real(1), load4(field.mesh_forces, atom))
        store4(forces, identity, (force[0], force[1], force[2], real(0)))
    for k in range(SUMS):
        total = sum_over_lanes(float64(twice[k]), warp_size())
        if thread % warp_size() == 0 and thread < threads:
            sums[thread // warp_size() * SUMS + k] = total / 2
