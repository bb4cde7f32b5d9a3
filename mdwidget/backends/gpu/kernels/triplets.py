"""Triplets, from the neighbour lists. As with listed rows, each atom computes its own share."""

from typing import Any

from numba import int32

from ..intrinsics.primitives import device, load4
from ..records import Atoms, ForceArrays, Lists, Space
from .externals import END_TRIPLET, FIRST_TRIPLET, TRIPLET_REACH, listed_row, real
from .listed import add_row_virial, add_share
from .space import length2, neighbour, separation


@device
def add_arms(
    sums: Any, place: int, a: Any, ends: Any, front: Any, energies: Any,
    atoms: Atoms, space: Space, lists: Lists, field: ForceArrays,
) -> Any:  # fmt: skip
    """The triplets with the first arm `a`, between `ends`. This atom is the tip at `place` 0, or the centre.

    Only the centre counts their virial and energies, twice over as each pair's are.
    """
    (force, virial), (tip, centre) = sums, ends
    x = load4(front, centre)
    for thread in range(centre << lists.lane_bits, (centre + 1) << lists.lane_bits):
        for k in range(4 * lists.counts[thread]):
            other = neighbour(k, thread, atoms, lists)
            b = separation(load4(front, other), x, space)
            is_new = (other > tip) | ((place == 0) & (other != tip))
            if is_new & (other != centre) & (length2(b) < field.constants[TRIPLET_REACH]):
                for kind in range(FIRST_TRIPLET, END_TRIPLET):
                    slot, result = listed_row(kind, a, b, b, field.values, 0, field.constants, field.table)
                    force = add_share(force, place, 3, result)
                    if place:
                        energies[slot] += real(2) * result[0]
                        virial = add_row_virial(virial, (a, b, b), result)
    return force, virial


@device
def add_triplets(
    sums: Any, thread: int, atom: int, front: Any, energies: Any,
    atoms: Atoms, space: Space, lists: Lists, field: ForceArrays,
) -> Any:  # fmt: skip
    """To the force and the virial, those that the atom makes with each neighbour in the thread's column."""
    x = load4(front, atom)
    for k in range(4 * lists.counts[thread] if thread < atoms.n << lists.lane_bits else 0):
        other = int32(neighbour(k, thread, atoms, lists))
        a = separation(x, load4(front, other), space)
        if (other != atom) & (length2(a) < field.constants[TRIPLET_REACH]):
            back = -a[0], -a[1], -a[2]
            sums = add_arms(sums, 1, a, (other, atom), front, energies, atoms, space, lists, field)
            sums = add_arms(sums, 0, back, (atom, other), front, energies, atoms, space, lists, field)
    return sums
