"""Second derivatives of a program: Jacobian-vector products of the forces, and the sparse Hessian."""

from typing import Any

from numba import int32

from ..intrinsics.primitives import device, exchange, load4, store4, thread_index, warp_size, where
from ..records import Atoms, Box, ForceArrays, Ints, Lists, Reals, Space, SparseRows
from .columns import properties_of
from .externals import HAS_PAIRS, HAS_ROWS, listed_tangent, pair_curvature, real
from .listed import add_share, row_vectors
from .space import (
    add_scaled,
    atom_of,
    buffer,
    dot,
    length2,
    separation,
    space_of,
    vector_over_lanes,
)


def sort_direction(atoms: Atoms, direction: Reals, moves: Reals) -> None:
    """From three numbers by id to rows by slot, which neighbours can read in one load."""
    atom = thread_index()
    if atom < atoms.n:
        at = 3 * atoms.ids[atom]
        store4(moves, atom, (direction[at], direction[at + 1], direction[at + 2], real(0)))


def scatter_rows(size: int, matrix: SparseRows, dense: Reals) -> None:
    """A thread for each row, so that the pieces of an entry add up with no atomics."""
    row = thread_index()
    if row < size:
        for at in range(matrix.row_starts[row], matrix.row_starts[row + 1]):
            dense[row * size + matrix.columns[at]] += matrix.values[at]


@device
def pair_at(other: int, me: Any, front: Any, atoms: Atoms, space: Space, field: ForceArrays) -> Any:
    """The separation, force_over_r and slope; both are zero for the padding, which is the atom itself."""
    atom, x, properties = me
    y = load4(front, other)
    d = separation(x, y, space)
    r2, theirs = length2(d), properties_of(other, y, atoms)
    first, slope = pair_curvature(r2, properties, theirs, field.constants, field.table)
    return d, where(other != atom, first, real(0)), where(other != atom, slope, real(0))


@device
def add_pair(change: Any, other: int, mine: Any, moves: Reals, me: Any, around: Any) -> Any:
    d, force_over_r, slope = pair_at(other, me, around[0], around[1], around[2], around[3])
    move = add_scaled(mine, real(-1), load4(moves, other))
    return add_scaled(add_scaled(change, force_over_r, move), slope * dot(d, move), d)


@device
def row_change(row: int, moved: Any, front: Any, atoms: Atoms, space: Space, field: ForceArrays) -> Any:
    """How a row's gradients change when its four atoms are displaced by `moved`."""
    kind, _, values_at, size = load4(field.rows, 2 * row + 1)
    a, b, c = row_vectors(load4(field.rows, 2 * row), size, front, atoms, space)
    da, db = add_scaled(moved[1], real(-1), moved[0]), add_scaled(moved[2], real(-1), moved[1])
    if size == 1:
        da = moved[0][0], moved[0][1], moved[0][2]
    dc = add_scaled(moved[3], real(-1), moved[2])
    return listed_tangent(kind, a, b, c, da, db, dc, field.values, values_at, field.constants, field.table)


def jvp(
    atoms: Atoms, box: Box, lists: Lists, field: ForceArrays, which: int, moves: Reals, out: Reals
) -> None:
    """The force kernel's own pass over neighbours and rows, carrying a tangent."""
    thread, front, space = thread_index(), buffer(atoms, which), space_of(box)
    lanes, threads = int32(1 << lists.lane_bits), atoms.n << lists.lane_bits
    atom, lane = atom_of(thread, atoms, lists), thread & (lanes - 1)
    change, identity = (real(0), real(0), real(0)), atoms.ids[atom]
    if HAS_PAIRS:
        x, mine, around = load4(front, atom), load4(moves, atom), (front, atoms, space, field)
        me = atom, x, properties_of(atom, x, atoms)
        for depth in range(lists.counts[thread] if thread < threads else int32(0)):
            four = load4(lists.entries, depth * threads + thread)
            change = add_pair(change, four[0], mine, moves, me, around)
            change = add_pair(change, four[1], mine, moves, me, around)
            change = add_pair(change, four[2], mine, moves, me, around)
            change = add_pair(change, four[3], mine, moves, me, around)
    if HAS_ROWS:
        for row in range(field.row_starts[identity] + lane, field.row_starts[identity + 1], lanes):
            ids, slots = load4(field.rows, 2 * row), atoms.slots
            moved = load4(moves, slots[ids[0]]), load4(moves, slots[ids[1]])
            moved_too = load4(moves, slots[ids[2]]), load4(moves, slots[ids[3]])
            _, place, _, size = load4(field.rows, 2 * row + 1)
            result = row_change(row, moved + moved_too, front, atoms, space, field)
            change = add_share(change, place, size, result)
    x_, y_, z_ = vector_over_lanes(change, lanes)
    if lane == 0 and thread < threads:
        out[3 * identity], out[3 * identity + 1], out[3 * identity + 2] = x_, y_, z_


@device
def running_sum(count: int, lane: int) -> Any:
    """The counts of the lanes before this one, and of the whole warp."""
    before, total, bit = int32(0), int32(count), 1
    while bit < warp_size():
        partner = exchange(total, bit)
        before, total = int32(before + partner * ((lane & bit) != 0)), int32(total + partner)
        bit *= 2
    return before, total


@device
def put(matrix: SparseRows, identity: int, axis: int, block: int, other: int, values: Any) -> None:
    """One of the three rows of one of an atom's 3x3 blocks, straight into compressed sparse rows."""
    start, end = matrix.starts[identity], matrix.starts[identity + 1]
    at = 9 * start + 3 * axis * (end - start) + 3 * block
    for k in range(3):
        matrix.values[at + k], matrix.columns[at + k] = values[k], 3 * other + k
    if block == 0:
        row, next_start = 3 * identity + axis, at + 3 * (end - start)
        matrix.row_starts[row], matrix.row_starts[row + 1] = at, next_start


@device
def unit(axis: int, length: float) -> Any:
    zero = real(0)
    return where(axis == 0, length, zero), where(axis == 1, length, zero), where(axis == 2, length, zero)


def hessian(
    atoms: Atoms,
    box: Box,
    lists: Lists,
    field: ForceArrays,
    which: int,
    filling: int,
    counts: Ints,
    matrix: SparseRows,
) -> None:
    """A warp for each atom's three rows. One launch counts their blocks, and a second fills them in."""
    warp, front, space = warp_size(), buffer(atoms, which), space_of(box)
    atom, lane = int32(thread_index() // warp), int32(thread_index() % warp)
    if atom >= atoms.n:
        return
    identity, blocks = atoms.ids[atom], int32(1)  # the first block is the atom's own
    own_x = own_y = own_z = real(0), real(0), real(0)
    if HAS_PAIRS:
        x, bits = load4(front, atom), lists.lane_bits
        me, entry, more = (atom, x, properties_of(atom, x, atoms)), lane, True
        deepest = int32(0)
        for column in range(1 << bits):
            deepest = max(deepest, lists.counts[(atom << bits) + column])
        while more:
            thread = (atom << bits) + ((entry >> 2) & ((1 << bits) - 1))
            depth, other = entry >> 2 >> bits, atom
            if depth < lists.counts[thread]:
                other = lists.entries[4 * (depth * (atoms.n << bits) + thread) + (entry & 3)]
            d, first, slope = pair_at(other, me, front, atoms, space, field)
            present = (first != real(0)) | (slope != real(0))
            before, found = running_sum(int32(present), lane)
            if present and filling:
                row_x = add_scaled(unit(0, first), slope * d[0], d)
                row_y = add_scaled(unit(1, first), slope * d[1], d)
                row_z = add_scaled(unit(2, first), slope * d[2], d)
                put(matrix, identity, 0, blocks + before, atoms.ids[other], row_x)
                put(matrix, identity, 1, blocks + before, atoms.ids[other], row_y)
                put(matrix, identity, 2, blocks + before, atoms.ids[other], row_z)
                own_x, own_y = add_scaled(own_x, real(-1), row_x), add_scaled(own_y, real(-1), row_y)
                own_z = add_scaled(own_z, real(-1), row_z)
            blocks, entry = int32(blocks + found), int32(entry + warp)
            more = entry - lane < (4 * deepest << bits)
    if HAS_ROWS:
        end = field.row_starts[identity + 1]
        for start in range(field.row_starts[identity], end, warp):
            row = min(start + lane, end - 1)
            ids, (_, place, _, size) = load4(field.rows, 2 * row), load4(field.rows, 2 * row + 1)
            before, found = running_sum(int32(size * (start + lane < end)), lane)
            for axis in range(3 * (filling != 0) * (start + lane < end)):
                # Moving this atom gives a column, which by symmetry is its row.
                first_two = unit(axis, real(place == 0)), unit(axis, real(place == 1))
                moved = first_two + (unit(axis, real(place == 2)), unit(axis, real(place == 3)))  # noqa: RUF005
                result = row_change(row, moved, front, atoms, space, field)
                for k in range(size):
                    zero = real(0), real(0), real(0)
                    pull = add_scaled(zero, real(-1), add_share(zero, k, size, result))
                    put(matrix, identity, axis, blocks + before + k, ids[k], pull)
            blocks = int32(blocks + found)
    if not filling:
        if lane == 0:
            counts[identity + 1] = blocks
        return
    for axis in range(3):
        own = (own_x, own_y, own_z)[axis]
        summed = vector_over_lanes(own, warp)
        if lane == 0:
            put(matrix, identity, axis, 0, identity, summed)
