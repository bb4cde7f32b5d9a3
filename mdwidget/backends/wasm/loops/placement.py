"""Chooses the periodic images on which an external term acts: the nearest to the centre of each row.

A row of `placed_rows` is the term, the atom, and the place among the numbers of its offset in box vectors.
"""

from typing import Any

from ...cpu.loops.coupling import unwrapped
from ...cpu.simd.access import load_row, store
from ...cpu.simd.vectors import image_of_row
from ...cpu.state import ROW

# The rows of `placed_points` for each: its centre, and its offsets at the first and at the kept positions.
CENTRE, AT_FIRST, AT_KEPT, POINTS_SIZE = range(0, 4 * ROW, ROW)


def choose_images(s: Any, term: int) -> bool:
    """At the present positions, which are the kept ones. Returns whether the term has any."""
    points, found = s.placed_points, False
    for k in range(s.n_placed):
        if s.placed_rows[3 * k] == term:
            away = unwrapped(s, s.placed_rows[3 * k + 1]) - load_row(points, POINTS_SIZE * k + CENTRE)
            store(points, POINTS_SIZE * k + AT_KEPT, away - image_of_row(away, s.variables))
            found = True
    return found


def use_images(s: Any, which: int) -> None:
    for k in range(s.n_placed):
        for axis in range(3):
            s.numbers[s.placed_rows[3 * k + 2] + axis] = s.placed_points[POINTS_SIZE * k + which + axis]


def keep_first_images(s: Any) -> None:
    for at in range(0, POINTS_SIZE * s.n_placed, POINTS_SIZE):
        store(s.placed_points, at + AT_KEPT, load_row(s.placed_points, at + AT_FIRST))
