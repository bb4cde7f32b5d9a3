"""RATTLE: move the atoms of a constrained system. These kernels follow `step`, and do what its `move` would.

`step` has left each force where the atom's next position goes. A step is solved in separations and
velocities, and meets the coordinates, which round at the scale of the box, only when it is added to them.
"""

from typing import Any

from numba import int32

from ..control_block import EXPLODED, FRONT
from ..intrinsics.primitives import device, like, load4, place_in_block, store4, thread_index, warp_size
from ..records import Atoms, Box, LargeClusters, Lists, Longs, SmallClusters, Space, Stepping
from .clock import halves_to_finish, mark_stale
from .externals import HAS_NOISE
from .motion import drift, drifting, ended, heat_of, move, started, with_noise
from .rattle_large import solve_by_sor
from .rattle_small import LANES, project_velocity, shake_correction
from .space import add_scaled, buffer, put, separation, space_of, stale_distance2, sum_over_lanes


@device
def drift_member(
    atom: int, v: Any, phase: int, limit: float, atoms: Atoms, space: Space, how: Stepping, control: Longs
) -> None:
    state = load4(buffer(atoms, control[FRONT] + phase), atom), load4(atoms.origins, atom)
    if (
        drift(atom, state, v, phase, buffer(atoms, control[FRONT] + phase + 1), atoms, space, how, control)
        > limit
    ):
        mark_stale(control, phase)


@device
def bond(first: int, second: int, front: Any, atoms: Atoms, space: Space) -> Any:
    return separation(load4(front, atoms.slots[first]), load4(front, atoms.slots[second]), space)


@device
def first_free(small: SmallClusters) -> Any:
    """Four lanes for each cluster, one for each atom; from the next warp on, a thread for each free atom."""
    return (LANES * small.n + warp_size() - 1) // warp_size() * warp_size()


@device
def moved_by(thread: int, atoms: Atoms, small: SmallClusters) -> Any:
    """The slot of the thread's atom, or -1."""
    identity, free = int32(-1), thread - first_free(small)
    if thread < LANES * small.n:
        identity = small.members[thread]
    elif 0 <= free < small.free_count:
        identity = small.free[free]
    return atoms.slots[identity] if identity >= 0 else identity


@device
def move_cluster(
    thread: int,
    halves: Any,
    limit: float,
    atoms: Atoms,
    space: Space,
    small: SmallClusters,
    how: Stepping,
    control: Longs,
) -> None:
    (phase, closing, opening), atom = halves, moved_by(thread, atoms, small)
    front, back = buffer(atoms, control[FRONT] + phase), buffer(atoms, control[FRONT] + phase + 1)
    if thread >= first_free(small):
        if atom >= 0:
            state = load4(front, atom), load4(atoms.velocities, atom), load4(atoms.origins, atom)
            if move(atom, state, load4(back, atom), halves, back, atoms, space, how, control) > limit:
                mark_stale(control, phase)
        return

    # Spare lanes go along for the sums. They stand for an atom at rest, of infinite mass.
    cluster, zero, one = int32(min(thread // LANES, small.n - 1)), like(limit, 0), like(limit, 1)
    member = LANES * cluster + thread % LANES
    present, atom = atom >= 0, max(atom, int32(0))
    velocity, force = (zero, zero, zero, zero), (zero, zero, zero, zero)
    if present:
        velocity, force = load4(atoms.velocities, atom), load4(back, atom)
    first, second = load4(small.ends, 2 * cluster), load4(small.ends, 2 * cluster + 1)
    bonds = (
        bond(first[0], second[0], front, atoms, space),
        bond(first[1], second[1], front, atoms, space),
        bond(first[2], second[2], front, atoms, space),
    )
    rows, at = small.couplings, 3 * cluster
    couplings = load4(rows, at), load4(rows, at + 1), load4(rows, at + 2)
    v, inverse_mass = (velocity[0], velocity[1], velocity[2]), velocity[3]
    geometry = bonds, couplings, load4(small.signs, member), inverse_mass
    if closing:
        v = project_velocity(ended(v, force, inverse_mass, how), geometry)
    if opening:
        v = kicked = project_velocity(started(v, force, inverse_mass, how), geometry)
        if HAS_NOISE:
            v = project_velocity(
                with_noise(kicked, inverse_mass, small.members[member], phase, how, control), geometry
            )
            heat = sum_over_lanes(heat_of(kicked, v, inverse_mass), LANES)
            if present & (thread % LANES == 0):  # scattered accesses set this kernel's pace
                atoms.heat[atom] += heat
        mean = drifting(kicked, v, how)
        change, converged = shake_correction(mean, geometry, how.drift_time, small.tolerance)
        v = add_scaled(v, one, change)
        if present and converged:
            drift_member(atom, add_scaled(mean, one, change), phase, limit, atoms, space, how, control)
        elif present:
            control[EXPLODED] = phase + 1
    if present:
        put(atoms.velocities, atom, v, inverse_mass)


def move_small(
    atoms: Atoms, box: Box, lists: Lists, small: SmallClusters, how: Stepping, control: Longs, parity: int
) -> None:
    halves = halves_to_finish(control, parity)
    if halves[0] >= 0:
        move_cluster(
            thread_index(), halves, stale_distance2(lists, box), atoms, space_of(box), small, how, control
        )


def move_large(
    atoms: Atoms, box: Box, lists: Lists, large: LargeClusters, how: Stepping, control: Longs, parity: int
) -> None:
    """A block for each cluster. An atom stays with one thread, so only `solve_by_sor` needs barriers."""
    (cluster, thread, width), (phase, closing, opening) = place_in_block(), halves_to_finish(control, parity)
    if phase < 0:
        return
    space, limit, time = space_of(box), stale_distance2(lists, box), how.drift_time
    front, back = buffer(atoms, control[FRONT] + phase), buffer(atoms, control[FRONT] + phase + 1)
    first, end = large.member_starts[cluster] + thread, large.member_starts[cluster + 1]
    batches, work = (large.batch_starts[cluster], large.batch_starts[cluster + 1]), large.work
    for link in range(large.link_starts[batches[0]] + thread, large.link_starts[batches[1]], width):
        _, _, one_id, other_id = load4(large.links, link)
        put(large.bonds, link, bond(one_id, other_id, front, atoms, space), large.lengths[link])
    for member in range(first, end, width):
        store4(work, member, load4(atoms.velocities, atoms.slots[large.members[member]]))

    one, converged = like(time, 1), True
    for half in range(
        1 - int32(closing), 1 + int32(opening)
    ):  # the end of one step, and the start of the next
        for member in range(first, end, width):
            v, force = load4(work, member), load4(back, atoms.slots[large.members[member]])
            put(work, member, started(v, force, v[3], how) if half else ended(v, force, v[3], how), v[3])
        converged = converged and solve_by_sor(large, batches, time, False)
    for member in range(first, end, width):
        store4(atoms.velocities, atoms.slots[large.members[member]], load4(work, member))

    if opening:
        if HAS_NOISE:
            for member in range(first, end, width):
                v = load4(work, member)
                put(work, member, with_noise(v, v[3], large.members[member], phase, how, control), v[3])
            converged = converged and solve_by_sor(large, batches, time, False)
        # `work` takes the step's mean velocity, and `velocities` what the final one has beyond that.
        for member in range(first, end, width):
            after, atom = load4(work, member), atoms.slots[large.members[member]]
            v = load4(atoms.velocities, atom)
            if HAS_NOISE:
                atoms.heat[atom] += heat_of(v, after, v[3])
            mean = drifting(v, after, how)
            put(work, member, mean, v[3])
            put(atoms.velocities, atom, add_scaled(after, -one, mean), v[3])
        converged = converged and solve_by_sor(large, batches, time, True)
        for member in range(first, end, width):
            v, atom = load4(work, member), atoms.slots[large.members[member]]
            put(atoms.velocities, atom, add_scaled(load4(atoms.velocities, atom), one, v), v[3])
            drift_member(atom, v, phase, limit, atoms, space, how, control)
    if not converged:
        control[EXPLODED] = phase + 1
