"""The force evaluation around the printed kernels."""

from typing import Any

from ....integrate.variables import HEIGHTS, INVERSE_HEIGHTS
from ..simd.access import (
    add_widened,
    call,
    gather_rows,
    load,
    load_row,
    load_row_twice,
    load_rows,
    store,
    subtract_rows,
)
from ..simd.vectors import (
    image_of_rows,
    nearest_image,
    one_per_row,
    smaller,
    squared_lengths,
    sum_of_rows,
    weighted_squares,
)
from ..state import BLOCK, LANES, LISTED_WORDS, MEASURED, PAIR_VALUES, ROW, TENSOR, TILTED


def _add_virial(s: Any, count: int, source: int, target: int) -> None:
    """Of a block's pairs, from their force / r at `source` in `pair_values`, to the tensor at `target`."""
    separations, values, sums = s.separations, s.pair_values, s.sums
    for k in range(count):  # group by group, so that it makes no difference where the blocks begin
        rows = load_rows(separations, ROW * LANES * k)
        add_widened(sums, LANES * target, weighted_squares(rows, load(values, source + LANES * k)))


def evaluate(s: Any) -> None:
    """Fill `force`; or, when `measuring`, add to `sums` and leave `force` undefined.

    A list that does not fit is made and used piece by piece, which gives the same bits as a whole one.
    """
    position, force, neighbours, owners = s.position, s.force, s.neighbours, s.owners
    separations, values, cell = s.separations, s.pair_values, s.real_cell
    for k in range(0 if s.is_slice else ROW * s.padded):
        force[k] = 0

    if not s.list_is_whole:
        s.next_atom, s.groups_needed = s.first_atom, 0
    while s.pair_force:
        if not s.list_is_whole:
            from_start = s.next_atom == s.first_atom
            call(s.search, s, 0, 0)
            s.groups_needed += s.groups
            if from_start and s.next_atom == s.end_atom:
                s.list_is_whole = 1
            elif s.capacity < s.most_capacity:
                s.list_overflowed = 1

        for first in range(0, s.groups, BLOCK):
            count = smaller(s.groups - first, BLOCK)
            lengths, inverse = load_row_twice(cell, HEIGHTS), load_row_twice(cell, INVERSE_HEIGHTS)
            for k in range(count):
                theirs = gather_rows(position, neighbours, LANES * (first + k))
                apart = load_row_twice(position, owners[first + k]) - theirs
                rows = image_of_rows(apart, cell) if TILTED else nearest_image(apart, lengths, inverse)
                store(separations, ROW * LANES * k, rows)
                store(values, LANES * k, squared_lengths(rows))
            if s.summing:
                call(s.summing, s, first, count)
                continue
            if s.measuring or (s.with_virial and s.with_impulse):
                call(s.pair_energies, s, first, count)
                if s.with_impulse:
                    _add_virial(s, count, PAIR_VALUES, MEASURED * s.measuring + TENSOR)
            call(s.pair_force, s, first, count)
            if s.with_virial:
                _add_virial(s, count, 0, MEASURED * s.measuring)
            if s.measuring:
                continue
            for k in range(count):
                rows = load_rows(separations, ROW * LANES * k) * one_per_row(load(values, LANES * k))
                subtract_rows(force, neighbours, LANES * (first + k), rows)
                owner = owners[first + k]
                store(force, owner, load_row(force, owner) + sum_of_rows(rows))
        if s.next_atom == s.end_atom:
            break

    if s.triplets and not s.summing:
        call(s.triplets, s, 0, 0)
    if s.is_slice:
        s.force = s.row_force
    for k in range(0 if s.summing else s.n_listed):
        call(s.listed[LISTED_WORDS * k], s, k, s.listed[LISTED_WORDS * k + 3])
