"""A step is `drift`, `place`, `evaluate`, `kick`, each a kernel of its own."""

import math
from typing import Any

from ..simd.access import call, load, load_row_twice, load_rows, store
from ..simd.vectors import lane, larger, repeat, smaller, square_root, squared_lengths, total, widen
from ..state import LANES, ROW


def drift(s: Any) -> None:
    """All of a BAOAB step that comes before the forces."""
    moved, velocity, force, weight, mass, noise = s.moved, s.velocity, s.force, s.weight, s.mass, s.noise
    dt, half_dt, damping, noise_scale = s.dt, 0.5 * s.dt, s.damping, s.noise_scale
    if damping == 1:
        for k in range(ROW * s.first_atom, ROW * s.end_padded, LANES):
            v = load(velocity, k) + load(force, k) * (load(weight, k) * half_dt)
            store(velocity, k, v)
            store(moved, k, load(moved, k) + v * dt)
        return
    call(s.draw_noise, s, s.draw, s.end_padded - s.first_atom)
    heat = repeat(0.0)
    for k in range(ROW * s.first_atom, ROW * s.end_padded, LANES):
        v = load(velocity, k) + load(force, k) * (load(weight, k) * half_dt)
        after = v * damping + load(noise, k) * (square_root(load(weight, k)) * noise_scale)
        heat = heat + widen(load(mass, k) * (after - v) * (after + v))
        store(velocity, k, after)
        store(moved, k, load(moved, k) + (v + after) * half_dt)
    s.heat += 0.5 * total(heat)


def place(s: Any) -> None:
    """Bring `position` up to date, and sort if the two atoms that have moved most could cross the skin."""
    home, moved, position = s.home, s.moved, s.position
    start = ROW * s.first_atom
    store(position, start, load_row_twice(s.stretch, 0))  # rounds it to the working precision
    stretch = load(position, start)
    most = second = everything = stretch * 0.0
    for k in range(start, ROW * s.end_padded, ROW * LANES):
        steps = load_rows(moved, k)
        store(position, k, load_rows(home, k) * stretch + steps)
        squares = squared_lengths(steps)
        second = larger(smaller(squares, most), second)
        most = larger(squares, most)
        everything = everything + squares  # keeps a NaN, which `larger` drops
    first = runner_up = 0.0
    for k in range(LANES):
        runner_up = larger(larger(smaller(first, lane(most, k)), lane(second, k)), runner_up)
        first = larger(first, lane(most, k))
    s.farthest, s.next_farthest = first if total(everything) < math.inf else math.inf, runner_up
    if not (s.is_slice or math.sqrt(s.farthest) + math.sqrt(runner_up) <= s.slack):
        call(s.sort, s, 0, 0)


def kick(s: Any) -> None:
    velocity, force, weight, half_dt = s.velocity, s.force, s.weight, 0.5 * s.dt
    for k in range(ROW * s.first_atom, ROW * s.end_padded, LANES):
        store(velocity, k, load(velocity, k) + load(force, k) * (load(weight, k) * half_dt))


def advance(s: Any) -> None:
    """Take `steps_left` steps, or stop early for an explosion or a longer list."""
    while s.steps_left > 0 and not s.list_overflowed:
        call(s.drift, s, 0, 0)
        call(s.place, s, 0, 0)
        if s.exploded:
            return
        call(s.evaluate, s, 0, 0)
        call(s.kick, s, 0, 0)
        s.steps_left -= 1
        s.draw += 1


def sum_kinetic(s: Any) -> None:
    velocity, mass = s.velocity, s.mass
    twice = repeat(0.0)
    for k in range(0, ROW * s.padded, LANES):
        v = widen(load(velocity, k))
        twice = twice + widen(load(mass, k)) * v * v
    s.kinetic = 0.5 * total(twice)
