"""The kernels that evaluate a program without moving the atoms."""

from numba import float64, int32

from ....compiler.step import READS_IMPULSE, READS_STRESS
from ..control_block import FRONT, TICKS
from ..intrinsics.primitives import gpu, load4, thread_index, warp_size, where
from ..records import STEP_SUMS, Atoms, Box, Doubles, ForceArrays, Lists, Longs, Reals
from .clock import operation_due
from .columns import properties_of
from .compound import add_compounds
from .externals import (
    HAS_COMPOUNDS,
    HAS_HOST,
    HAS_JUMPS,
    HAS_MESH,
    HAS_PAIRS,
    HAS_PASSES,
    HAS_ROWS,
    HAS_SKIPPED_FORCE,
    HAS_STAGES,
    HAS_TRIPLETS,
    ROWS_ARE_DRIVEN,
    TERMS,
    atom_energies,
    listed_row,
    pair_energies,
    real,
)
from .listed import add_row_virial, add_share, row_constants, row_vectors
from .many_body import add_skipped
from .space import (
    add_scaled,
    atom_of,
    buffer,
    length2,
    neighbour,
    put,
    separation,
    space_of,
    sum_over_lanes,
    vector_over_lanes,
)
from .tensors import add_symmetric, no_tensor, put_symmetric
from .triplets import add_arm_energies, add_arm_virial, take_arm_force


def measure(
    atoms: Atoms, box: Box, lists: Lists, field: ForceArrays, which: int, forces: Reals, sums: Doubles
) -> None:
    """Forces by id; and for each warp the virial, the impulse, the jump and each term's energy."""
    thread, front, space = thread_index(), buffer(atoms, which), space_of(box)
    lanes, threads = int32(1 << lists.lane_bits), atoms.n << lists.lane_bits
    atom, lane = atom_of(thread, atoms, lists), thread & (lanes - 1)
    x, identity = load4(front, atom), atoms.ids[atom]
    force = real(0), real(0), real(0)
    # All of these count each pair from both ends.
    virial, impulse, jumps = no_tensor(x[0]), no_tensor(x[0]), real(0)
    energies = gpu.local.array(TERMS, real)
    for k in range(TERMS):
        energies[k] = real(0)
    if HAS_PAIRS:
        me = properties_of(atom, x, atoms)
        for k in range(4 * lists.counts[thread] if thread < threads else 0):
            other = neighbour(k, thread, atoms, lists)
            if other != atom:
                y = load4(front, other)
                d, you = separation(x, y, space), properties_of(other, y, atoms)
                force_over_r, jump, impulse_over_r = pair_energies(
                    length2(d), me, you, field.constants, field.table, energies
                )
                force, virial = add_scaled(force, force_over_r, d), add_symmetric(virial, force_over_r, d, d)
                if HAS_JUMPS:
                    impulse, jumps = add_symmetric(impulse, impulse_over_r, d, d), jumps + jump
    if HAS_ROWS:
        end = field.row_starts[identity + 1] if thread < threads else int32(0)
        for row in range(field.row_starts[identity] + lane, end, lanes):
            kind, place, values_at, size = load4(field.rows, 2 * row + 1)
            a, b, c = row_vectors(load4(field.rows, 2 * row), size, front, atoms, space)
            slot, result = listed_row(
                kind, a, b, c, field.values, values_at, row_constants(0, field), field.table
            )
            force = add_share(force, place, size, result)
            if place == 0:
                energies[slot] += real(2) * result[0]
                if ROWS_ARE_DRIVEN:
                    energies[TERMS - 1] += real(2) * result[4]
                if size > 1:
                    virial = add_row_virial(virial, (a, b, c), result)
    if HAS_PASSES:
        atom_energies(me, where((lane == 0) & (thread < threads), real(2), real(0)), energies)
    if HAS_SKIPPED_FORCE:
        force, virial = add_skipped((force, virial), thread, atom, front, atoms, space, lists, field)
    if HAS_COMPOUNDS:
        force, virial = add_compounds(
            (force, virial), thread, identity, front, energies, atoms, space, lists, field
        )
    if HAS_TRIPLETS:  # noqa: SIM102
        if lane == 0 and thread < threads:
            force, virial = (
                take_arm_force(force, atom, atoms, field),
                add_arm_virial(virial, atom, atoms, field),
            )
            add_arm_energies(energies, atom, atoms, field)
    force = vector_over_lanes(force, lanes)
    if lane == 0 and thread < threads:
        if HAS_MESH:
            force = add_scaled(force, real(1), load4(field.mesh_forces, atom))
        if HAS_STAGES:
            force = add_scaled(force, real(1), load4(field.stages.forces, identity))
        if HAS_HOST:
            force = add_scaled(force, real(1), load4(field.host_forces, identity))
        put(forces, identity, force, real(0))
    at, writes = (
        thread // warp_size() * (STEP_SUMS + 1 + TERMS),
        thread % warp_size() == 0 and thread < threads,
    )
    put_symmetric(sums, at, virial, real(0.5), writes)
    if HAS_JUMPS:
        put_symmetric(sums, at + 6, impulse, real(0.5), writes)
    for k in range(1 + TERMS):
        total = sum_over_lanes(float64(energies[k - 1] if k else jumps), warp_size())
        if writes:
            sums[at + STEP_SUMS + k] = total / 2


def impulses(
    atoms: Atoms, box: Box, lists: Lists, field: ForceArrays, sums: Doubles, control: Longs, parity: int
) -> None:
    """Beside the virial in `Stress.of_steps`, if the run is paused for an operation that reads it."""
    thread, (phase, flags) = thread_index(), operation_due(control, parity)
    if not flags & READS_IMPULSE:
        return
    front, space, present = (
        buffer(atoms, control[FRONT] + phase),
        space_of(box),
        thread < atoms.n << lists.lane_bits,
    )
    atom, unused = atom_of(thread, atoms, lists), gpu.local.array(TERMS, real)
    x = load4(front, atom)
    me, impulse = properties_of(atom, x, atoms), no_tensor(x[0])
    for k in range(4 * lists.counts[thread] if present else 0):
        other = neighbour(k, thread, atoms, lists)
        y = load4(front, other)
        d, you = separation(x, y, space), properties_of(other, y, atoms)
        over_r = pair_energies(length2(d), me, you, field.constants, field.table, unused)[2]
        impulse = add_symmetric(impulse, where(other != atom, over_r, real(0)), d, d)
    at, writes = thread // warp_size() * STEP_SUMS + 6, present and thread % warp_size() == 0
    put_symmetric(sums, at, impulse, real(0.5), writes)


def external_forces(
    atoms: Atoms, box: Box, field: ForceArrays, out: Reals, control: Longs, parity: int
) -> None:
    """For `Stress.external`, if the run is paused for an operation that reads it."""
    atom, (phase, flags) = thread_index(), operation_due(control, parity)
    if not flags & READS_STRESS or atom >= atoms.n:
        return
    front, space, identity = buffer(atoms, control[FRONT] + phase), space_of(box), atoms.ids[atom]
    a, b, c = row_vectors((identity, identity, identity, identity), int32(1), front, atoms, space)
    counted = other = real(0), real(0), real(0)
    constants = row_constants(phase * control[TICKS], field)
    if HAS_ROWS:
        for row in range(field.row_starts[identity], field.row_starts[identity + 1]):
            kind, _, values_at, size = load4(field.rows, 2 * row + 1)
            if size == 1:
                _, result = listed_row(kind, a, b, c, field.values, values_at, constants, field.table)
                if load4(field.rows, 2 * row)[1]:
                    counted = add_scaled(counted, real(-1), result[1])
                else:
                    other = add_scaled(other, real(-1), result[1])
    put(out, 3 * atom, a, real(0))
    put(out, 3 * atom + 1, counted, real(0))
    put(out, 3 * atom + 2, other, real(0))
