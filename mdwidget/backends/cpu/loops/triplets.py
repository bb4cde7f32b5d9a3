"""The triplets of each atom, found anew in the bins at each evaluation and run as batches of listed rows."""

from typing import Any

from ....integrate.variables import HEIGHTS, INVERSE_HEIGHTS
from ..numba_internals import standalone
from ..simd.access import call, gather_rows, load_bytes, load_row_twice, store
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
from ..state import LANES, LISTED_WORDS, ROW, TILTED, TRIPLET_BATCH


@standalone
def _run_batch(s: Any, count: int) -> None:
    rows, stride = s.triplet_rows, (count + LANES - 1) & -LANES
    for column in range(1, 3):
        for k in range(stride if stride < TRIPLET_BATCH else 0):
            rows[column * stride + k] = rows[column * TRIPLET_BATCH + k]
    for k in range(s.n_listed, s.n_listed + s.n_triplets):
        call(s.listed[LISTED_WORDS * k], s, k, count)


def triplets(s: Any) -> None:
    """The half list would not do: a triplet takes two of one atom's neighbours."""
    position, order, starts, cell = s.position, s.order, s.bin_starts, s.real_cell
    near, rows, reach2 = s.near, s.triplet_rows, s.constants[s.triplet_reach]
    nx, ny, nz = int(s.bin_counts[0]), int(s.bin_counts[1]), int(s.bin_counts[2])
    half = int(smaller(s.radius * nx / s.period[0], nx)) + 1
    width, count = smaller(2 * half + 1, nx), 0
    for i in range(s.n_atoms):
        atom = order[i]
        pencil = s.bin_of[atom] // nx
        low, found = (s.bin_of[atom] + 2 * nx - half) % nx, 0
        lengths, inverse = load_row_twice(cell, HEIGHTS), load_row_twice(cell, INVERSE_HEIGHTS)
        for k in range(smaller(ny, 3) * smaller(nz, 3)):
            y = (pencil % ny + ny + k % smaller(ny, 3) - 1) % ny
            z = (pencil // ny + nz + k // smaller(ny, 3) - 1) % nz
            for wrapped in range(2):
                left, right = (
                    larger(low - wrapped * nx, 0),
                    smaller(larger(low + width - wrapped * nx, 0), nx),
                )
                last = starts[(z * ny + y) * nx + right]
                for j in range(starts[(z * ny + y) * nx + left], last, LANES):
                    store(near, found, count_from(ROW * j, ROW))
                    apart = load_row_twice(position, ROW * i) - gather_rows(position, near, found)
                    image = image_of_rows(apart, cell) if TILTED else nearest_image(apart, lengths, inverse)
                    bits = below(squared_lengths(image), reach2) & ((1 << smaller(last - j, LANES)) - 1)
                    store(near, found, load_bytes(s.set_bits, LANES * bits) + j)
                    found += count_bits(bits)

        kept = 0
        for k in range(found):
            other = order[near[k]]
            counts = other != atom
            for at in range(s.skipped_starts[atom], s.skipped_starts[atom + 1]):
                counts &= s.skipped[at] != other
            if counts:
                near[kept] = other
                for earlier in range(kept):
                    rows[count], rows[TRIPLET_BATCH + count] = near[earlier], atom
                    rows[2 * TRIPLET_BATCH + count] = other
                    count += 1
                    if count == TRIPLET_BATCH:
                        _run_batch(s, count)
                        count = 0
                kept += 1
    if count:
        _run_batch(s, count)
