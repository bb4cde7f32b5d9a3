"""RATTLE: move the atoms of a constrained system. These kernels follow `step`, and do what its `move` would.

`step` has left each force where the atom's next position goes. A step is solved in separations and
velocities, and meets the coordinates, which round at the scale of the box, only when it is added to them.
"""

from typing import Any

from numba import int32

from ..control_block import EXPLODED, FRONT, LAST, PHASE, STALE
from ..intrinsics.primitives import device, like, load4, place_in_block, store4, thread_index, warp_size
from ..records import Atoms, LargeClusters, Lists, Longs, SmallClusters, Space, Stepping
from .motion import add_heat, langevin_velocity, move, runs_away, wrap
from .rattle_large import solve_by_sor
from .rattle_small import LANES, project_velocity, shake_correction
from .space import add_scaled, buffer, length2, separation


@device
def phase_to_finish(control: Longs, parity: int) -> Any:
    """The phase whose forces `step` has just computed; negative if it has only waited."""
    phase = control[PHASE + parity]
    return phase if control[PHASE + 1 - parity] != phase else -1


@device
def put(rows: Any, row: int, vector: Any, fourth: float) -> None:
    store4(rows, row, (vector[0], vector[1], vector[2], fourth))


@device
def drift(
    atom: int, v: Any, phase: int, atoms: Atoms, space: Space, lists: Lists, how: Stepping, control: Longs
) -> None:
    """Move an atom at this mean velocity for a step."""
    if runs_away(v, how):
        control[EXPLODED] = phase + 1
        return
    position = load4(buffer(atoms, control[FRONT] + phase), atom)
    x = add_scaled(position, how.dt, v)
    if length2(separation(x, load4(atoms.origins, atom), space)) > lists.stale_distance2:
        control[STALE + ((phase + 1) & 1)] = phase + 1
    put(buffer(atoms, control[FRONT] + phase + 1), atom, wrap(x, atom, atoms, space), position[3])


@device
def bond(first: int, second: int, front: Any, atoms: Atoms, space: Space) -> Any:
    return separation(load4(front, atoms.slots[first]), load4(front, atoms.slots[second]), space)


@device
def midway(a: Any, b: Any) -> Any:
    return add_scaled(a, like(a[0], 0.5), add_scaled(b, like(a[0], -1), a))


def move_small(
    atoms: Atoms, space: Space, lists: Lists, small: SmallClusters, how: Stepping, control: Longs, parity: int
) -> None:
    """Four lanes for each cluster, one for each atom; from the next warp on, a thread for each free atom."""
    thread, phase = thread_index(), phase_to_finish(control, parity)
    if phase < 0:
        return
    front, back = buffer(atoms, control[FRONT] + phase), buffer(atoms, control[FRONT] + phase + 1)
    free = thread - (LANES * small.n + warp_size() - 1) // warp_size() * warp_size()
    if free >= 0:
        if free < small.free_count:
            atom = atoms.slots[small.free[free]]
            state = load4(front, atom), load4(atoms.velocities, atom), load4(atoms.origins, atom)
            own_force = load4(back, atom)
            if move(atom, state, own_force, phase, control[LAST], back, atoms, space, lists, how, control):
                control[STALE + ((phase + 1) & 1)] = phase + 1
        return

    # Spare lanes go along for the sums. They stand for an atom at rest, of infinite mass.
    cluster, zero, one = int32(min(thread // LANES, small.n - 1)), like(how.dt, 0), like(how.dt, 1)
    member = LANES * cluster + thread % LANES
    present = thread // LANES < small.n and small.members[member] >= 0
    atom, velocity, force = int32(0), (zero, zero, zero, zero), (zero, zero, zero, zero)
    if present:
        atom = atoms.slots[small.members[member]]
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
    kick = like(one, 0.5) * how.dt * inverse_mass
    if phase > 0:
        v = project_velocity(add_scaled(v, kick, force), geometry)
    if phase < control[LAST]:
        mean = v = project_velocity(add_scaled(v, kick, force), geometry)
        if how.damping < one:
            after = project_velocity(
                langevin_velocity(v, inverse_mass, atom, phase, atoms, how, control), geometry
            )
            if inverse_mass > zero:
                add_heat(v, after, inverse_mass, atom, atoms)
            mean, v = midway(v, after), after
        change, converged = shake_correction(mean, geometry, how.dt, small.tolerance)
        v = add_scaled(v, one, change)
        if present and converged:
            drift(atom, add_scaled(mean, one, change), phase, atoms, space, lists, how, control)
        elif present:
            control[EXPLODED] = phase + 1
    if present:
        put(atoms.velocities, atom, v, inverse_mass)


def move_large(
    atoms: Atoms, space: Space, lists: Lists, large: LargeClusters, how: Stepping, control: Longs, parity: int
) -> None:
    """A block for each cluster. An atom stays with one thread, so only `solve_by_sor` needs barriers."""
    (cluster, thread, width), phase = place_in_block(), phase_to_finish(control, parity)
    if phase < 0:
        return
    front, back = buffer(atoms, control[FRONT] + phase), buffer(atoms, control[FRONT] + phase + 1)
    first, end = large.member_starts[cluster] + thread, large.member_starts[cluster + 1]
    batches, work = (large.batch_starts[cluster], large.batch_starts[cluster + 1]), large.work
    for link in range(large.link_starts[batches[0]] + thread, large.link_starts[batches[1]], width):
        _, _, one_id, other_id = load4(large.links, link)
        put(large.bonds, link, bond(one_id, other_id, front, atoms, space), large.lengths[link])
    for member in range(first, end, width):
        store4(work, member, load4(atoms.velocities, atoms.slots[large.members[member]]))

    zero, one, last, converged = like(how.dt, 0), like(how.dt, 1), phase == control[LAST], True
    for _ in range(int32(phase > 0) + int32(not last)):  # the end of one step, and the start of the next
        for member in range(first, end, width):
            v, force = load4(work, member), load4(back, atoms.slots[large.members[member]])
            put(work, member, add_scaled(v, like(one, 0.5) * how.dt * v[3], force), v[3])
        converged = converged and solve_by_sor(large, batches, how.dt, False)
    for member in range(first, end, width):
        store4(atoms.velocities, atoms.slots[large.members[member]], load4(work, member))

    if not last:
        if how.damping < one:
            for member in range(first, end, width):
                v, atom = load4(work, member), atoms.slots[large.members[member]]
                put(work, member, langevin_velocity(v, v[3], atom, phase, atoms, how, control), v[3])
            converged = converged and solve_by_sor(large, batches, how.dt, False)
        # `work` takes the step's mean velocity, and `velocities` what the final one has beyond that.
        for member in range(first, end, width):
            after, atom = load4(work, member), atoms.slots[large.members[member]]
            v = load4(atoms.velocities, atom)
            if how.damping < one and v[3] > zero:
                add_heat(v, after, v[3], atom, atoms)
            mean = midway(v, after)
            put(work, member, mean, v[3])
            put(atoms.velocities, atom, add_scaled(after, -one, mean), v[3])
        converged = converged and solve_by_sor(large, batches, how.dt, True)
        for member in range(first, end, width):
            v, atom = load4(work, member), atoms.slots[large.members[member]]
            put(atoms.velocities, atom, add_scaled(load4(atoms.velocities, atom), one, v), v[3])
            drift(atom, v, phase, atoms, space, lists, how, control)
    if not converged:
        control[EXPLODED] = phase + 1
