"""The step: `drift`, `place`, `forces` and `kick`, each its own kernel, between the global operations."""

import math
from typing import Any

from ....compiler.stages import TIMES, TIMES_AT
from ..simd.access import call, load, load_rows, store
from ..simd.vectors import lane, larger, repeat, smaller, squared_lengths, total, transformed_rows, widen
from ..state import LANES, MEASURED, ROW, STRAINED
from ..threads.jobs import run_job
from .coupling import unwrapped

_TIMES = len(TIMES)


def place(s: Any) -> None:
    """Bring `position` up to date, and sort if the two atoms that have moved most could cross the skin."""
    home, moved, position, stretch = s.home, s.moved, s.position, s.stretch
    start, strained = ROW * s.first_atom, stretch[STRAINED] != 0
    most = second = everything = load(home, start) * 0.0
    for k in range(start, ROW * s.end_padded, ROW * LANES):
        steps, homes = load_rows(moved, k), load_rows(home, k)
        store(position, k, (transformed_rows(homes, stretch) if strained else homes) + steps)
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


def forces(s: Any) -> None:
    """Those of the kernels, and in a run those of calculators, from the host."""
    if s.with_virial and not s.measuring:
        for first in range(0, s.n_sums * s.sums_size, s.sums_size):
            for k in range(first, first + LANES * MEASURED, LANES):
                store(s.sums, k, repeat(0.0))
    evaluate = s.team_evaluate if s.share else s.evaluate
    for k in range(0, 3 * s.n_passes, 3):
        s.summing = s.passes[k]
        call(evaluate, s, 0, 0)
        s.summing = 0
        if s.passes[k + 1]:
            call(s.passes[k + 1], s, 0, 0)
        call(s.passes[k + 2], s, 0, 0)
    call(evaluate, s, 0, 0)
    if s.skipped_force:
        call(s.skipped_force, s, 0, 0)
    if s.stages:
        call(s.stages, s, 0, 0)
    if s.n_meshes:
        call(s.mesh_forces, s, 0, 0)
    if s.add_from_host and not s.exploded:
        s.exploded = 1  # unless the host gets to its end
        call(s.add_from_host, s, 0, 0)


def _set_time(s: Any) -> None:
    row = (s.draw - s.first_draw) * s.timetable_width
    for k in range(_TIMES):
        s.stage_variables[TIMES_AT + k] = s.timetable[row + k]
    for k in range(s.timetable_width - _TIMES):
        s.constants[k] = s.timetable[row + _TIMES + k]
    for k in range(s.n_sums):
        store(s.work, LANES * k, repeat(0.0))


def _copy_watched(s: Any) -> None:
    for k in range(s.n_watched):
        store(s.watched, ROW * (s.watched_frames * s.n_watched + k), unwrapped(s, s.watched_atoms[k]))
    s.watched_frames += 1
    s.next_watch += s.watch_period


def advance(s: Any) -> None:
    """Take `steps_left` steps, or stop early for an explosion, a longer list or an operation that halts."""
    # A cluster's atoms may lie in several slices, so its kick waits for them all.
    kicks_with_pairs = s.share != 0 and not (
        s.n_kinds or s.skipped_force or s.stages or s.n_meshes or s.add_from_host or s.n_sites
    )
    while s.steps_left > 0 and not (s.list_overflowed or s.exploded):
        if s.n_operations:
            s.opening = 1
            call(s.couple, s, 0, 0)
        if s.n_moving:
            call(s.shift_groups, s, 0, 0)
        if s.share:
            call(s.team_drift, s, 0, 0)
        else:
            call(s.drift, s, 0, 0)
            if s.n_sites:
                call(s.place_sites, s, 0, 0)
            call(s.place, s, 0, 0)
        if s.exploded:
            return
        s.steps_left -= 1
        s.draw += 1
        s.with_virial = s.stress_period != 0 and s.draw % s.stress_period == 0
        s.after_pairs = s.kick if kicks_with_pairs else 0
        if s.timetable_width:
            _set_time(s)
        call(s.forces, s, 0, 0)
        if s.n_sites:
            call(s.spread_sites, s, 0, 0)
        for k in range(s.n_sums if s.timetable_width else 0):
            s.work_done += total(load(s.work, LANES * k))
        if s.n_moving:
            call(s.add_half_work, s, 0, 0)
        s.after_pairs = 0
        if not kicks_with_pairs:
            run_job(s, s.kick)
        if s.n_operations and not s.exploded:
            s.opening = 0
            call(s.couple, s, 0, 0)
        if s.draw == s.next_watch:
            _copy_watched(s)


def sum_kinetic(s: Any) -> None:
    velocity, mass = s.velocity, s.mass
    twice = repeat(0.0)
    for k in range(0, ROW * s.padded, LANES):
        v = widen(load(velocity, k))
        twice = twice + widen(load(mass, k)) * v * v
    s.kinetic = 0.5 * total(twice)
