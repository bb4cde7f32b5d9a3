"""Hand each step's positions to every block, with no barrier across the grid.

A message is a row: a position, and a tag that numbers the exchange and is negative for a vote. A row is
written whole, so whoever sees the tag has the position: one trip through memory, where a barrier takes three.
The mailbox has two sets of rows, used in turn, and then the number of the last exchange. No block can be two
exchanges ahead, since it waits for a row from every other. The stages' block has no atom, and a spare row.
"""

from typing import Any

from numba import int32

from ..intrinsics.primitives import (
    block_vote,
    device,
    gpu,
    like,
    load4,
    peek4,
    place_in_block,
    post4,
    shared_reals,
    skip,
    store4,
    thread_index,
    where,
)
from ..records import Atoms, Lists, Reals
from .externals import RUNS_STAGES
from .space import buffer, put

TAGS = 1024


@device
def open_mailbox(atoms: Atoms, mailbox: Reals) -> Any:
    return int32(mailbox[8 * (atoms.n + 1)])


@device
def close_mailbox(before: int, after: int, atoms: Atoms, mailbox: Reals) -> None:
    """After one exchange, every block has opened it."""
    if (thread_index() == 0) & (after != before):
        mailbox[8 * (atoms.n + 1)] = int32(after & (TAGS - 1))


@device
def copy_rows(atom: int, n: int, source: Reals, target: Reals) -> None:
    """Its row in each buffer."""
    even, odd = load4(source, atom), load4(source, atom + n)
    store4(target, atom, even)
    store4(target, atom + n, odd)


@device
def with_shared_positions(atoms: Atoms) -> Any:
    (_, thread, width), rows = place_in_block(), shared_reals(atoms.positions)
    row = int32(thread)
    while row < atoms.n:  # a range with a step would compile to a division and several copies of the loop
        copy_rows(row, atoms.n, atoms.positions, rows)
        row = int32(row + width)
    gpu.syncthreads()
    return Atoms(
        atoms.n, rows, atoms.velocities, atoms.origins, atoms.fours, atoms.properties, atoms.heat,
        atoms.ids, atoms.slots, atoms.images, atoms.first_columns, atoms.other_columns,
    )  # fmt: skip


@device
def leads(thread: int, atoms: Atoms, lists: Lists) -> Any:
    """Whether it is the first thread of an atom."""
    return (thread & ((1 << lists.lane_bits) - 1) == 0) & (thread >> lists.lane_bits < atoms.n)


@device
def copy_back(thread: int, shared: Atoms, atoms: Atoms, lists: Lists) -> None:
    """With no exchange the positions are unchanged, so a block that has yet to start still gets them."""
    if leads(thread, atoms, lists):
        copy_rows(int32(thread >> lists.lane_bits), atoms.n, shared.positions, atoms.positions)


@device
def deliver(row: int, message: Any, which: int, atoms: Atoms) -> None:
    if row < atoms.n:
        put(buffer(atoms, which), row, message, buffer(atoms, which + 1)[4 * row + 3])


@device
def wait_for_four(rows: Reals, at: Any, end: int, tag: float) -> Any:
    """Those past the end count as come."""
    a = b = c = d = tag, tag, tag, tag
    is_late = True
    while is_late:
        a = peek4(rows, at[0])
        if at[1] < end:
            b = peek4(rows, at[1])
        if at[2] < end:
            c = peek4(rows, at[2])
        if at[3] < end:
            d = peek4(rows, at[3])
        is_late = (abs(a[3]) != tag) | (abs(b[3]) != tag) | (abs(c[3]) != tag) | (abs(d[3]) != tag)
    return a, b, c, d


@device
def exchange_positions(
    number: int, vote: bool, thread: int, which: int, atoms: Atoms, lists: Lists, mailbox: Reals
) -> Any:
    """Fill that buffer of the block's positions. Returns whether any thread voted, whose writes it sees."""
    (block, own, width), rows = place_in_block(), skip(mailbox, int32((number & 1) * 4 * (atoms.n + 1)))
    tag, end = like(rows[0], int32(1 + (number & (TAGS - 1)))), int32(atoms.n + RUNS_STAGES)
    if leads(thread, atoms, lists):
        x = load4(buffer(atoms, which), thread >> lists.lane_bits)
        if vote:
            gpu.threadfence()
        post4(rows, int32(thread >> lists.lane_bits), (x[0], x[1], x[2], where(vote, -tag, tag)))
    if RUNS_STAGES:  # noqa: SIM102 (Numba prunes only a plain test)
        if (block == 0) & (own == 0):
            post4(rows, atoms.n, (tag, tag, tag, tag))
    first, least = int32(own), tag
    while first < end:
        second, third, fourth = int32(first + width), int32(first + 2 * width), int32(first + 3 * width)
        a, b, c, d = wait_for_four(rows, (first, second, third, fourth), end, tag)
        deliver(first, a, which, atoms)
        deliver(second, b, which, atoms)
        deliver(third, c, which, atoms)
        deliver(fourth, d, which, atoms)
        first, least = int32(fourth + width), min(least, a[3], b[3], c[3], d[3])
    anyone = block_vote(least != tag)
    if anyone:
        gpu.threadfence()
    return anyone
