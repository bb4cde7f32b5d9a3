"""Virtual sites: `spread` comes between a step's forces and its move, and `place` after any move."""

from typing import Any

from numba import float64, int32

from ..control_block import CLOCK, EXPLODED, FRONT, LAST, PAUSE, REOPEN, STAGE_BITS, STALE
from ..intrinsics.primitives import device, like, load4, thread_index, warp_size
from ..records import STEP_SUMS, Atoms, Box, Doubles, Lists, Longs, SiteArrays, Space
from .clock import halves_to_finish
from .externals import site_offset, site_shares
from .space import (
    add_scaled,
    buffer,
    length2,
    minus,
    nearest_image,
    put,
    separation,
    space_of,
    stale_distance2,
    vector_over_lanes,
)
from .tensors import no_tensor


@device
def arms_of(ids: Any, front: Any, atoms: Atoms, space: Space) -> Any:
    """The first parent's position, and the vectors from it to the other two."""
    first = load4(front, atoms.slots[ids[1]])
    second, third = load4(front, atoms.slots[ids[2]]), load4(front, atoms.slots[ids[3]])
    return first, separation(second, first, space), separation(third, first, space)


def place(atoms: Atoms, box: Box, lists: Lists, sites: SiteArrays, control: Longs, parity: int) -> None:
    """In the positions that the clock has come to. To repeat it changes nothing, once they have moved."""
    row, clock = thread_index(), control[CLOCK + parity]
    phase = clock >> STAGE_BITS
    if row >= sites.n or clock == 0 or phase > control[LAST] or phase >= control[EXPLODED]:
        return
    front, space, ids = buffer(atoms, control[FRONT] + phase), space_of(box), load4(sites.atoms, row)
    first, a, b = arms_of(ids, front, atoms, space)
    x = add_scaled(first, like(a[0], 1), site_offset(a, b, sites.weights, row * sites.width))
    (inside, boxes), site = nearest_image(x, space, space.tilt), atoms.slots[ids[0]]
    put(front, site, inside, load4(front, site)[3])
    for k in range(3):
        atoms.images[3 * ids[0] + k] = atoms.images[3 * ids[1] + k] + int32(boxes[k])
    forces_come = (clock & REOPEN != REOPEN) & (clock != control[PAUSE])
    if forces_come and length2(separation(x, load4(atoms.origins, site), space)) > stale_distance2(
        lists, box
    ):
        control[STALE + (phase & 1)] = clock


@device
def collect(parent: int, forces: Any, front: Any, atoms: Atoms, space: Space, sites: SiteArrays) -> Any:
    """Add its shares to a parent's force. Returns the extra virial of the sites whose first parent it is."""
    own = atoms.slots[sites.parents[parent]]
    total = load4(forces, own)
    force, (along, across), one = (total[0], total[1], total[2]), no_tensor(total[0]), like(total[0], 1)
    for k in range(sites.starts[parent], sites.starts[parent + 1]):
        row, role = sites.entries[k] // 3, sites.entries[k] % 3
        ids = load4(sites.atoms, row)
        (_, a, b), f = arms_of(ids, front, atoms, space), load4(forces, atoms.slots[ids[0]])
        second, third, more_along, more_across = site_shares(a, b, f, sites.weights, row * sites.width)
        if role == 0:
            force = add_scaled(force, one, minus(minus(f, second), third))
            along, across = add_scaled(along, one, more_along), add_scaled(across, one, more_across)
        else:
            force = add_scaled(force, one, second if role == 1 else third)
    put(forces, own, force, total[3])
    return along, across


def spread(
    atoms: Atoms,
    box: Box,
    sites: SiteArrays,
    stresses: Doubles,
    with_virial: int,
    control: Longs,
    parity: int,
) -> None:
    """A thread for each parent, so that no two write one row. A site's own row stays."""
    parent, phase = thread_index(), halves_to_finish(control, parity)[0]
    if phase < 0 or control[CLOCK + parity] & REOPEN == REOPEN:  # forces that were kept have had theirs
        return
    front, back = buffer(atoms, control[FRONT] + phase), buffer(atoms, control[FRONT] + phase + 1)
    along, across = no_tensor(front[0])
    if parent < sites.n_parents:
        along, across = collect(parent, back, front, atoms, space_of(box), sites)
    if with_virial and control[PAUSE] >> STAGE_BITS == phase:
        along, across = vector_over_lanes(along, warp_size()), vector_over_lanes(across, warp_size())
        if parent % warp_size() == 0 and parent < sites.n_parents:
            for k in range(3):
                stresses[parent // warp_size() * STEP_SUMS + k] += float64(along[k])
                stresses[parent // warp_size() * STEP_SUMS + 3 + k] += float64(across[k])
