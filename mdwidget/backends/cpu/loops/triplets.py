"""Finds each atom's arms, and hands them to the printed kernel eight atoms at a time.

The half list would not do, since a triplet takes two of one atom's neighbours. So each sort is followed by a
full list of candidates. If that does not fit it is made in pieces at every step, with the same bits.
"""

import math
from typing import Any

from ....integrate.variables import HEIGHTS, INVERSE_HEIGHTS
from ..simd.access import call, gather_rows, load_bytes, load_row_twice, state_at, store
from ..simd.vectors import (
    below,
    count_bits,
    count_from,
    image_of_rows,
    larger,
    nearest_image,
    smaller,
    squared_lengths,
)
from ..state import LANES, ROW, TILE, TILTED


def _add_candidates(s: Any, i: int, start: int) -> int:
    """Those of the atom in place i, from `start` on. Returns their end."""
    home, starts, candidates, box = s.home, s.bin_starts, s.candidates, s.sorted_box
    nx, ny, nz = int(s.bin_counts[0]), int(s.bin_counts[1]), int(s.bin_counts[2])
    atom, radius = s.order[i], math.sqrt(s.constants[s.arm_reach]) + s.skin
    half = int(smaller(radius * nx / s.period[0], nx)) + 1
    pencil, low = s.bin_of[atom] // nx, (s.bin_of[atom] + 2 * nx - half) % nx
    width, end, radius2 = smaller(2 * half + 1, nx), start, radius * radius
    for axis in range(3 if TILTED else 0):  # where a nearer image may lie, keep all that the bins have
        radius2 = 1e37 if 0 < box[axis] < 2 * radius else radius2
    lengths, inverse = load_row_twice(box, 0), load_row_twice(box, ROW)
    for k in range(smaller(ny, 3) * smaller(nz, 3)):
        y = (pencil % ny + ny + k % smaller(ny, 3) - 1) % ny
        z = (pencil // ny + nz + k // smaller(ny, 3) - 1) % nz
        for wrapped in range(2 if low + width > nx else 1):
            left, right = larger(low - wrapped * nx, 0), smaller(low + width - wrapped * nx, nx)
            last = starts[(z * ny + y) * nx + right]
            for j in range(starts[(z * ny + y) * nx + left], last, LANES):
                store(candidates, end, count_from(ROW * j, ROW))
                apart = load_row_twice(home, ROW * i) - gather_rows(home, candidates, end)
                image = (
                    image_of_rows(apart, s.sorted_cell) if TILTED else nearest_image(apart, lengths, inverse)
                )
                bits = below(squared_lengths(image), radius2) & ((1 << smaller(last - j, LANES)) - 1)
                bits &= ~(1 << (i - j)) if 0 <= i - j < LANES else bits
                store(candidates, end, (load_bytes(s.set_bits, LANES * bits) + j) * ROW)
                end += count_bits(bits)
                if end - start > s.most_arms:
                    state_at(s, s.leader).exploded = 1
                    return start
    for at in range(s.skipped_starts[atom], s.skipped_starts[atom + 1]):
        kept, skipped = start, ROW * s.rank[s.skipped[at]]
        for k in range(start, end):
            candidates[kept] = candidates[k]
            kept += candidates[k] != skipped
        end = kept
    return end


def _list_candidates(s: Any, first: int) -> int:
    """For as many eights of atoms as fit. Returns the first atom that is left."""
    i, starts = first, s.candidate_starts
    starts[0] = 0
    while i < s.end_atom and ((i - first) % LANES or starts[i - first] <= s.candidates_room):
        starts[i - first + 1] = _add_candidates(s, i, starts[i - first])
        i += 1
    s.candidates_sort = s.sorts if first == s.first_atom and i == s.end_atom else -1
    return i


def _touch(s: Any, atom: int) -> None:
    if not s.touched[atom // TILE]:
        s.touch_from, s.touch_to = atom, atom + 1
        call(s.touch, s, 0, 0)


def triplets(s: Any) -> None:
    position, cell, candidates, starts, near = (
        s.position,
        s.real_cell,
        s.candidates,
        s.candidate_starts,
        s.near,
    )
    reach2, set_bits, counts, width = s.constants[s.arm_reach], s.set_bits, s.arm_counts, s.most_arms + LANES
    first = s.first_atom
    while first < s.end_atom:
        end = s.end_atom if s.candidates_sort == s.sorts else _list_candidates(s, first)
        lengths, inverse = load_row_twice(cell, HEIGHTS), load_row_twice(cell, INVERSE_HEIGHTS)
        for eight in range(first, end, LANES):
            store(counts, 0, count_from(0, 0))
            most = 0
            for i in range(eight, smaller(eight + LANES, end)):
                own = at = (i - eight) * width
                last, x = starts[i - first + 1], load_row_twice(position, ROW * i)
                for k in range(starts[i - first], last, LANES):
                    apart = x - gather_rows(position, candidates, k)
                    image = image_of_rows(apart, cell) if TILTED else nearest_image(apart, lengths, inverse)
                    bits = below(squared_lengths(image), reach2) & ((1 << smaller(last - k, LANES)) - 1)
                    store(near, at, load_bytes(set_bits, LANES * bits) + k)
                    at += count_bits(bits)
                counts[i - eight], most = at - own, larger(most, at - own)
                if s.is_slice:
                    _touch(s, i)
                    for k in range(own, at):
                        _touch(s, candidates[near[k]] // ROW)
            if most:
                call(s.arm_forces, s, eight, most)
        first = end
