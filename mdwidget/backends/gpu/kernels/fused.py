"""The kernels that compute a program's forces and move the atoms, in the same launch."""

from typing import Any

from numba import int32

from ..control_block import (
    CLOCK,
    FRONT,
    LAST,
    PAUSE,
    REOPEN,
    STAGE_BITS,
    STAGED,
    TICKS,
)
from ..intrinsics.primitives import (
    block_count,
    device,
    gpu,
    load4,
    load4_once,
    place_in_block,
    publish,
    skip,
    thread_index,
    wait_for,
    warp_size,
    where,
)
from ..records import STEP_SUMS, Atoms, Box, Doubles, ForceArrays, Lists, Longs, Space, Stepping
from .clock import halves_at, mark_stale, start_phase
from .columns import column_head, pair_constants, properties_of
from .compound import add_compounds
from .externals import (
    BOX_CHANGES,
    HAS_COMPOUNDS,
    HAS_CONSTRAINTS,
    HAS_HOST,
    HAS_MESH,
    HAS_PAIRS,
    HAS_ROWS,
    HAS_SKIPPED_FORCE,
    HAS_STAGES,
    HAS_TRIPLETS,
    NEEDS_VIRIAL,
    ROWS_ARE_DRIVEN,
    RUNS_STAGES,
    TERMS,
    listed_row,
    pair_force,
    real,
)
from .listed import add_row_virial, add_share, row_constants, row_vectors
from .many_body import add_skipped
from .motion import move
from .space import (
    add_scaled,
    atom_of,
    buffer,
    four_separations,
    is_near_a_face,
    length2,
    put,
    space_of,
    stale_distance2,
    sum_over_lanes,
    vector_over_lanes,
)
from .stages import run_stages
from .tensors import add_symmetric, no_tensor, put_symmetric
from .triplets import add_arm_virial, take_arm_force


@device
def present_space(box: Box) -> Any:
    if BOX_CHANGES:
        return space_of(box)
    return box.loaded


@device
def force_over_r(other: int, y: Any, d: Any, me: Any, atoms: Atoms, field: ForceArrays) -> Any:
    atom, properties = me
    found = pair_force(
        length2(d), properties, properties_of(other, y, atoms), pair_constants(field), field.table
    )
    return where(other != atom, found, real(0))


@device
def sum_pairs(
    thread: int, head: Any, atom: int, x: Any, front: Any, with_virial: bool,
    atoms: Atoms, space: Space, lists: Lists, field: ForceArrays,
) -> Any:  # fmt: skip
    """The pair forces and virial of the thread's column. Each row is prefetched during the one before."""
    force, me, at = (real(0), real(0), real(0)), (atom, properties_of(atom, x, atoms)), thread
    near_a_face, virial = is_near_a_face(x, lists.radius, space, space.tilt), no_tensor(x[0])
    left, coming = head
    while left > 0:
        four, left, at = coming, int32(left - 1), int32(at + (atoms.n << lists.lane_bits))
        y = load4(front, four[0]), load4(front, four[1]), load4(front, four[2]), load4(front, four[3])
        if left > 0:
            coming = load4_once(lists.entries, at)
        d = four_separations(x, y, near_a_face, space)
        a = force_over_r(four[0], y[0], d[0], me, atoms, field)
        b = force_over_r(four[1], y[1], d[1], me, atoms, field)
        c = force_over_r(four[2], y[2], d[2], me, atoms, field)
        e = force_over_r(four[3], y[3], d[3], me, atoms, field)
        force = add_scaled(add_scaled(add_scaled(add_scaled(force, a, d[0]), b, d[1]), c, d[2]), e, d[3])
        if NEEDS_VIRIAL:  # noqa: SIM102 (Numba prunes only a plain test)
            if with_virial:
                virial = add_symmetric(add_symmetric(virial, a, d[0], d[0]), b, d[1], d[1])
                virial = add_symmetric(add_symmetric(virial, c, d[2], d[2]), e, d[3], d[3])
    return force, virial


@device
def sum_forces(
    thread: int, head: Any, atom: int, x: Any, front: Any, halves: Any, with_virial: bool,
    atoms: Atoms, space: Space, lists: Lists, field: ForceArrays, stresses: Doubles, control: Longs,
) -> Any:  # fmt: skip
    """The force on the atom, from all its threads. `with_virial`, each warp leaves a row in `stresses`."""
    lanes, present = int32(1 << lists.lane_bits), thread < atoms.n << lists.lane_bits
    force, virial = (real(0), real(0), real(0)), no_tensor(x[0])
    if HAS_PAIRS:
        force, virial = sum_pairs(thread, head, atom, x, front, with_virial, atoms, space, lists, field)
    if HAS_ROWS:
        identity, constants, work = atoms.ids[atom], row_constants(halves[0] * control[TICKS], field), real(0)
        end = field.row_starts[identity + 1]
        if RUNS_STAGES:  # their block is late as it is
            end = where(present, end, int32(0))
        for row in range(field.row_starts[identity] + (thread & (lanes - 1)), end, lanes):
            kind, place, values_at, size = load4(field.rows, 2 * row + 1)
            a, b, c = row_vectors(load4(field.rows, 2 * row), size, front, atoms, space)
            _, result = listed_row(kind, a, b, c, field.values, values_at, constants, field.table)
            force = add_share(force, place, size, result)
            if ROWS_ARE_DRIVEN:
                work += where(place == 0, result[4], real(0))
            if NEEDS_VIRIAL:  # noqa: SIM102
                if with_virial & present & (place == 0) & (size > 1):
                    virial = add_row_virial(virial, (a, b, c), result)
        if ROWS_ARE_DRIVEN:
            work = sum_over_lanes(work, lanes)
            if halves[1] & present & (thread & (lanes - 1) == 0) & (work != real(0)):
                field.work[atom] += work
    if HAS_SKIPPED_FORCE:
        force, virial = add_skipped((force, virial), thread, atom, front, atoms, space, lists, field)
    if HAS_COMPOUNDS:
        identity, unused = atoms.ids[atom], gpu.local.array(TERMS, real)
        force, virial = add_compounds(
            (force, virial), thread, identity, front, unused, atoms, space, lists, field
        )
    if HAS_TRIPLETS:  # noqa: SIM102
        if present & (thread & (lanes - 1) == 0):
            force = take_arm_force(force, atom, atoms, field)
            if NEEDS_VIRIAL:
                virial = add_arm_virial(virial, atom, atoms, field)
    if NEEDS_VIRIAL:  # noqa: SIM102
        if with_virial:
            at, writes = thread // warp_size() * STEP_SUMS, present & (thread % warp_size() == 0)
            put_symmetric(stresses, at, virial, real(0.5), writes)
    return vector_over_lanes(force, lanes)


@device
def add_others(force: Any, identity: int, clock: int, field: ForceArrays, control: Longs) -> Any:
    """The forces of the stages and of the host."""
    if HAS_STAGES:  # noqa: SIM102
        if field.stages.is_member[identity]:
            if RUNS_STAGES:
                wait_for(skip(control, STAGED), clock + 1)
            force = add_scaled(force, real(1), load4(field.stages.forces, identity))
    if HAS_HOST:
        force = add_scaled(force, real(1), load4(field.host_forces, identity))
    return force


@device
def own_thread() -> Any:
    """The launch's first block runs the stages, and so takes the last threads, which have no atoms."""
    if RUNS_STAGES:
        block, thread, width = place_in_block()
        return int32((block - 1 if block else block_count() - 1) * width + thread)
    return thread_index()


@device
def advance_stages(times: Any, atoms: Atoms, box: Box, field: ForceArrays, control: Longs) -> None:
    """Beside the other blocks' pairs. `times` are as for `advance_atom`."""
    if RUNS_STAGES:
        (phase, closing, _), which, is_kept, with_virial, clock = times
        if place_in_block()[0] == 0 and not is_kept:
            front, tick = buffer(atoms, which), int32(phase * control[TICKS])
            run_stages(front, tick, closing, with_virial, atoms, box, field.stages, field.virials)
            publish(skip(control, STAGED), clock + 1)


@device
def advance_atom(
    thread: int, head: Any, times: Any, atoms: Atoms, space: Space, lists: Lists, field: ForceArrays,
    how: Stepping, stresses: Doubles, control: Longs,
) -> Any:  # fmt: skip
    """An atom's threads sum its force, and the first moves it. Returns what `move` does, or 0.

    `times` are what `halves_at` gives, the buffer of the positions, whether the forces were kept, whether the
    virial is wanted, and the clock.
    """
    lanes, threads = int32(1 << lists.lane_bits), atoms.n << lists.lane_bits
    atom, (halves, which, is_kept, with_virial, clock) = atom_of(thread, atoms, lists), times
    front, back = buffer(atoms, which), buffer(atoms, which + 1)
    x = load4(front, atom)
    state = x, load4(atoms.velocities, atom), load4(atoms.origins, atom)
    if is_kept:
        kept = load4(back, atom)
        force = kept[0], kept[1], kept[2]
    else:
        force = sum_forces(
            thread, head, atom, x, front, halves, with_virial, atoms, space, lists, field, stresses, control
        )
    if thread & (lanes - 1) != 0 or thread >= threads:
        return real(0)
    if HAS_STAGES or HAS_HOST:  # noqa: SIM102
        if not is_kept:
            force = add_others(force, atoms.ids[atom], clock, field, control)
    if HAS_MESH or HAS_CONSTRAINTS:  # the kernels of `mesh` and `rattle` take it from here
        put(back, atom, (force[0], force[1], force[2] * how.z_freedom), real(0))
        return real(0)
    return move(atom, state, force, halves, back, atoms, space, how, control)


def step(
    atoms: Atoms, box: Box, lists: Lists, field: ForceArrays, how: Stepping, stresses: Doubles,
    control: Longs, parity: int, only_reopens: int,
) -> None:  # fmt: skip
    """Large systems: one phase a launch. It waits, doing nothing, for a new list or a global operation.

    A launch that `only_reopens` has no mesh beside it.
    """
    thread, clock, pause, last = own_thread(), control[CLOCK + parity], control[PAUSE], control[LAST]
    phase = clock >> STAGE_BITS
    if start_phase(thread, control, parity, only_reopens):
        head, space, is_kept = column_head(thread, atoms, lists), present_space(box), clock & REOPEN == REOPEN
        with_virial = pause >> STAGE_BITS == phase
        times = halves_at(clock, pause, last), control[FRONT] + phase, is_kept, with_virial, clock
        advance_stages(times, atoms, box, field, control)
        distance2 = advance_atom(thread, head, times, atoms, space, lists, field, how, stresses, control)
        if distance2 > stale_distance2(lists, box):
            mark_stale(control, phase)
