"""What every loop over pairs reads: a thread's column of neighbours, atoms' properties, and constants."""

from typing import Any

from numba import int32

from ..intrinsics.primitives import device, load4, where
from ..records import Atoms, ForceArrays, Lists
from .externals import FEW_CONSTANTS, MANY_COLUMNS


@device
def column_head(thread: int, atoms: Atoms, lists: Lists) -> Any:
    """How many rows the thread's column has, and the first of them."""
    threads = int32(atoms.n << lists.lane_bits)
    at = min(thread, int32(threads - 1))
    return where(thread < threads, lists.counts[at], int32(0)), load4(lists.entries, at)


@device
def four_more(atom: int, fours: int, atoms: Atoms) -> Any:
    return load4(atoms.properties, int32(atom + min(fours, atoms.fours - 1) * atoms.n))


@device
def properties_of(atom: int, x: Any, atoms: Atoms) -> Any:
    """An atom's five columns, or all that a program may have. The compiler drops the loads that go unread."""
    first = x[3:] + load4(atoms.properties, atom)
    if MANY_COLUMNS:
        more = four_more(atom, 1, atoms) + four_more(atom, 2, atoms) + four_more(atom, 3, atoms)
        return (
            first + more + four_more(atom, 4, atoms) + four_more(atom, 5, atoms) + four_more(atom, 6, atoms)
        )
    return first


@device
def pair_constants(field: ForceArrays) -> Any:
    if FEW_CONSTANTS:
        return field.first_constants
    return field.constants
