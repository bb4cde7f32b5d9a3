"""Forces that many threads add to, and the kernels that take them from there.

Each term is rounded to a multiple of 2^-32 and added in double precision. That is exact, and so the same in
any order, up to 2^21 kJ/mol/nm. Past that it rounds like any sum, where fixed point would overflow.
"""

from typing import Any

from numba import float64

from ..control_block import CLOCK, FRONT, REOPEN
from ..intrinsics.primitives import add_double, device, like, load4, thread_index
from ..records import Atoms, Box, Doubles, ForceSums, Lists, Longs, Reals, SmallClusters, Stepping
from .clock import halves_to_finish
from .rattle import move_cluster, moved_by
from .space import add_scaled, buffer, put, space_of, stale_distance2


@device
def add_exactly(sums: Doubles, at: int, term: float) -> None:
    coarse = like(term, 2.0**-8)
    add_double(sums, at, float64(term + coarse - coarse))


@device
def add_force(sums: Doubles, atom: int, force: Any, atoms: Atoms) -> None:
    add_exactly(sums, atom, force[0])
    add_exactly(sums, atom + atoms.n, force[1])
    add_exactly(sums, atom + 2 * atoms.n, force[2])


@device
def force_on(atom: int, sums: Doubles, model: float, atoms: Atoms) -> Any:
    return like(model, sums[atom]), like(model, sums[atom + atoms.n]), like(model, sums[atom + 2 * atoms.n])


@device
def take_force(atom: int, phase: int, atoms: Atoms, pending: ForceSums, control: Longs, parity: int) -> None:
    """Leave it where the atom's next position goes, unless it has been kept there."""
    if control[CLOCK + parity] & REOPEN != REOPEN:
        back, sums, n = buffer(atoms, control[FRONT] + phase + 1), pending.sums, atoms.n
        one = like(back[0], 1)
        force = force_on(atom, sums, one, atoms)
        if pending.has_mesh:
            force = add_scaled(force, one, load4(pending.mesh_forces, atom))
        sums[atom] = sums[atom + n] = sums[atom + 2 * n] = 0
        put(back, atom, force, like(one, 0))


def add_by_id(atoms: Atoms, sums: Doubles, forces: Reals) -> None:
    identity = thread_index()
    if identity < atoms.n:
        others = load4(forces, identity)
        own = force_on(atoms.slots[identity], sums, others[3], atoms)
        put(forces, identity, add_scaled(others, like(others[3], 1), own), others[3])


def take(atoms: Atoms, pending: ForceSums, control: Longs, parity: int) -> None:
    atom, phase = thread_index(), halves_to_finish(control, parity)[0]
    if phase >= 0 and atom < atoms.n:
        take_force(atom, phase, atoms, pending, control, parity)


def take_and_move(
    atoms: Atoms, box: Box, lists: Lists, small: SmallClusters, how: Stepping, pending: ForceSums,
    control: Longs, parity: int,
) -> None:  # fmt: skip
    """`take` and `rattle.move_small` in one launch."""
    thread, halves = thread_index(), halves_to_finish(control, parity)
    atom = moved_by(thread, atoms, small)
    if halves[0] >= 0:
        if atom >= 0:
            take_force(atom, halves[0], atoms, pending, control, parity)
        move_cluster(thread, halves, stale_distance2(lists, box), atoms, space_of(box), small, how, control)
