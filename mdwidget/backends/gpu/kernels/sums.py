"""The sums that a global operation reads. Each warp leaves its own in a column, for `operations.run`.

These kernels return at once unless the run is paused for an operation that needs them.
"""

from typing import Any

from numba import float64, int32

from ....compiler.step import READS_STRESS
from ....integrate.variables import FIELD_VIRIAL, IMPULSE, KINETIC, MOTION, VIRIAL
from ..control_block import FRONT
from ..intrinsics.primitives import device, like, load4, store4, thread_index, warp_size
from ..records import MESH_SUMS, STEP_SUMS, TENSOR, Atoms, Box, Centres, Doubles, Longs, Matrix, Stress
from .clock import operation_due
from .motion import kinetic_energy
from .space import add_scaled, buffer, separation, space_of, sum_over_lanes
from .tensors import add_outer, put_over_warp


@device
def put_kinetic(thread: int, atoms: Atoms, sums: Doubles, warps: int) -> None:
    kinetic = float64(0)
    for atom in range(thread, atoms.n, warps * warp_size()):
        kinetic += kinetic_energy(load4(atoms.velocities, atom))
    kinetic = sum_over_lanes(kinetic, warp_size())
    if thread % warp_size() == 0:
        sums[thread // warp_size()] = kinetic


def kinetic(atoms: Atoms, sums: Doubles, warps: int, control: Longs, parity: int) -> None:
    if operation_due(control, parity)[0] >= 0:
        put_kinetic(thread_index(), atoms, sums, warps)


@device
def mass_of(v: Any) -> Any:
    """Zero for a virtual site."""
    return like(v[3], 1) / v[3] if v[3] > like(v[3], 0) else v[3]


def find_centres(atoms: Atoms, box: Box, centres: Centres, control: Longs, parity: int) -> None:
    """A thread for each cluster of constrained atoms, which it walks along a spanning tree."""
    tree, (phase, flags) = thread_index(), operation_due(control, parity)
    if not flags & READS_STRESS or tree >= centres.trees:
        return
    space, front = space_of(box), buffer(atoms, control[FRONT] + phase)
    zero, one = like(space.origin[0], 0), like(space.origin[0], 1)
    moment, momentum, total = (zero, zero, zero), (zero, zero, zero), zero
    first, end = centres.starts[tree], centres.starts[tree + 1]
    store4(centres.offsets, centres.members[first], (zero, zero, zero, one))
    for member in range(first, end):
        identity, parent = centres.members[member], centres.parents[member]
        atom = atoms.slots[identity]
        link = separation(load4(front, atom), load4(front, atoms.slots[parent]), space)
        offset, v = add_scaled(load4(centres.offsets, parent), one, link), load4(atoms.velocities, atom)
        store4(centres.offsets, identity, (offset[0], offset[1], offset[2], one))
        mass = mass_of(v)
        moment, momentum, total = (
            add_scaled(moment, mass, offset),
            add_scaled(momentum, mass, v),
            total + mass,
        )
    for member in range(first, end):
        identity = centres.members[member]
        offset = add_scaled(load4(centres.offsets, identity), -one / total, moment)
        store4(centres.offsets, identity, (offset[0], offset[1], offset[2], one))
        store4(
            centres.velocities,
            identity,
            (momentum[0] / total, momentum[1] / total, momentum[2] / total, zero),
        )


@device
def centre_of(atom: int, v: Any, atoms: Atoms, centres: Centres) -> Any:
    """Where the atom is from its cluster's centre of mass, and that centre's velocity."""
    zero = like(v[0], 0)
    if centres.trees:
        offset = load4(centres.offsets, atoms.ids[atom])
        if offset[3] != zero:
            return offset, load4(centres.velocities, atoms.ids[atom]) if v[3] > zero else v
    return (zero, zero, zero, zero), v


@device
def add_rows(total: Matrix, sums: Doubles, start: int, end: int, stride: int) -> Any:
    """Add the symmetric tensors that begin at these places."""
    for at in range(start, end, stride):
        model, one = total[0][0], like(total[0][0], 1)
        xy, xz, yz = like(model, sums[at + 3]), like(model, sums[at + 4]), like(model, sums[at + 5])
        total = (
            add_scaled(total[0], one, (like(model, sums[at]), xy, xz)),
            add_scaled(total[1], one, (xy, like(model, sums[at + 1]), yz)),
            add_scaled(total[2], one, (xz, yz, like(model, sums[at + 2]))),
        )
    return total


@device
def put_matrix(sums: Doubles, variable: int, rows: Matrix, thread: int, warps: int) -> None:
    at, one = (variable - KINETIC) * warps + thread // warp_size(), like(rows[0][0], 1)
    writes = thread % warp_size() == 0
    put_over_warp(sums, at, warps, rows[0], one, writes)
    put_over_warp(sums, at + 3 * warps, warps, rows[1], one, writes)
    put_over_warp(sums, at + 6 * warps, warps, rows[2], one, writes)


@device
def put_stress(
    atoms: Atoms, given: Stress, centres: Centres, sums: Doubles, warps: int, control: Longs, parity: int
) -> None:
    """The kinetic energy and, for an operation that reads them, the tensors."""
    thread, (phase, flags) = thread_index(), operation_due(control, parity)
    if phase >= 0:
        put_kinetic(thread, atoms, sums, warps)
    if not flags & READS_STRESS:
        return
    threads, forces = int32(warps * warp_size()), buffer(atoms, control[FRONT] + phase + 1)
    zero, one = like(atoms.heat[0], 0), like(atoms.heat[0], 1)
    nothing = (zero, zero, zero), (zero, zero, zero), (zero, zero, zero)
    motion, virial, of_fields = nothing, nothing, nothing
    for atom in range(thread, atoms.n, threads):
        v = load4(atoms.velocities, atom)
        offset, drift = centre_of(atom, v, atoms, centres)
        motion = add_outer(motion, mass_of(v), drift, drift)
        if centres.trees and v[3] > zero:  # a virtual site's parents have its force
            virial = add_outer(virial, -one, offset, load4(forces, atom))
        if given.has_external:
            x, counted = load4(given.external, 3 * atom), load4(given.external, 3 * atom + 1)
            other = load4(given.external, 3 * atom + 2)
            virial = add_outer(add_outer(virial, one, x, counted), one, offset, other)
            of_fields = add_outer(of_fields, one, add_scaled(x, -one, offset), other)
    first, end, stride = STEP_SUMS * thread, STEP_SUMS * given.step_rows, STEP_SUMS * threads
    virial = add_rows(virial, given.of_steps, first, end, stride)
    virial = add_rows(
        virial, given.of_meshes, MESH_SUMS * thread, MESH_SUMS * given.mesh_rows, MESH_SUMS * threads
    )
    virial = add_rows(virial, given.of_others, TENSOR * thread, TENSOR * given.other_rows, TENSOR * threads)
    put_matrix(sums, MOTION, motion, thread, warps)
    put_matrix(sums, VIRIAL, virial, thread, warps)
    put_matrix(sums, FIELD_VIRIAL, of_fields, thread, warps)
    put_matrix(sums, IMPULSE, add_rows(nothing, given.of_steps, first + 6, end, stride), thread, warps)


def stress(
    atoms: Atoms, given: Stress, centres: Centres, sums: Doubles, warps: int, control: Longs, parity: int
) -> None:
    put_stress(atoms, given, centres, sums, warps, control, parity)
