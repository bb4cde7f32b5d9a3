"""Groups that move at a set velocity, as `integrate.motion` describes."""

from typing import Any

from ..simd.access import call, load_row, store
from ..simd.vectors import floor, total, widen
from ..state import ROW


def add_half_work(s: Any) -> None:
    """Against the present forces, over half a step."""
    twice = 0.0
    for k in range(s.n_moving):
        force = widen(load_row(s.force, ROW * s.rank[s.moving_atoms[k]]))
        twice -= total(force * load_row(s.shifts, ROW * k))
    s.work_done += 0.5 * twice


def shift_groups(s: Any) -> None:
    """Before the drift, which leaves them where they are and then sees to the list."""
    call(s.add_half_work, s, 0, 0)
    before, after = s.draw / s.shift_digit, (s.draw + 1) / s.shift_digit
    for k in range(s.n_moving):
        at, shift = ROW * s.rank[s.moving_atoms[k]], load_row(s.shifts, ROW * k)
        digits = floor(shift * after) - floor(shift * before)
        store(s.moved, at, widen(load_row(s.moved, at)) + digits * s.shift_digit)
