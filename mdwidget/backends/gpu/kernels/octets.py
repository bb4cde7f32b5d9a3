"""Octets: eight atoms in consecutive slots, which share one half list and one frame of coordinates.

An entry of the list is a later slot, shifted left by eight bits that say which of the octet it pairs with.
"""

from typing import Any

from numba import int32

from ..intrinsics.primitives import device, like, load4, sqrt, warp_size
from ..records import OCTET, Atoms, Lists, Space
from .space import length2, separation


@device
def first_of(octet: int, atoms: Atoms) -> Any:
    """The last octet overlaps the one before, and no entry has a bit for the atoms of both."""
    return int32(min(OCTET * octet, atoms.n - OCTET))


@device
def start_of(octet: int, lists: Lists) -> Any:
    """Where its entries begin."""
    return octet * lists.capacity * warp_size()


@device
def seen_from(centre: Any, atom: int, front: Any, space: Space) -> Any:
    """As the atom's row of positions, but from the centre to its nearest image."""
    x = load4(front, atom)
    return separation(x, centre, space) + x[3:]


@device
def four_seen_from(centre: Any, first: int, front: Any, space: Space) -> Any:
    """And the largest squared distance among them."""
    a, b = seen_from(centre, first, front, space), seen_from(centre, int32(first + 1), front, space)
    c, d = (
        seen_from(centre, int32(first + 2), front, space),
        seen_from(centre, int32(first + 3), front, space),
    )
    return (a, b, c, d), max(length2(a), length2(b), length2(c), length2(d))


@device
def octet_at(first: int, front: Any, space: Space, radius: float) -> Any:
    """Its centre, its two fours as seen from there, and whether it is wide.

    If it is not, a neighbour's image that is nearest to the centre is the one in range of any of its atoms.
    """
    centre, sides = load4(front, int32(first + OCTET // 2)), space.lengths
    low, low2 = four_seen_from(centre, first, front, space)
    high, high2 = four_seen_from(centre, int32(first + 4), front, space)
    is_wide = sqrt(max(low2, high2)) + radius > like(radius, 0.499) * min(sides[0], sides[1], sides[2])
    return centre, low, high, is_wide
