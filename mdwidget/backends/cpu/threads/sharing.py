"""How a team shares out the slices, and its share of a step."""

import math
from typing import Any

from ..simd.access import call, load, load_row, state_at, store
from ..simd.vectors import larger, repeat, smaller
from ..state import LANES, LINE, ROW, TILE
from .atomics import add, call_system, copy_shared, pause, read, replace

_JOB, _DONE, _CLAIMS = 0, LINE, 2 * LINE  # in `counters`
# A thread that waits spins for some microseconds, then yields its core to others for about a millisecond,
# and then sleeps. A worker exits after some 50 ms.
_SPINS, _YIELDS, _SLEEPS = 500, 1500, 250


def _wait(s: Any, tries: int) -> None:
    if tries < _SPINS:
        pause(s)
    else:
        call_system(s.yield_core if tries < _SPINS + _YIELDS else s.sleep, s.sleep_time)


def _work(s: Any, job: int) -> None:
    """Take this thread's own slices, whose atoms are in its cache, and then any that are left."""
    counters, count, leader = s.counters, s.n_slices, state_at(s, s.leader)
    first, end = s.thread * count // s.n_threads, (s.thread + 1) * count // s.n_threads
    done = 0
    for k in range(count):
        index = first + k if first + k < end else end - 1 - k
        index += count if index < 0 else 0
        # A job lasts until all its slices are done, so a claim that succeeds is never for an old one.
        claim = _CLAIMS + LINE * index
        if read(counters, claim) < job and replace(counters, claim, job - 1, job):
            part = state_at(s, leader.slices[index])
            copy_shared(part, leader)
            call(part.job, part, 0, 0)
            if part.next_job:
                call(part.next_job, part, 0, 0)
            done += 1
    if done:
        add(counters, _DONE, done)


def share(s: Any) -> None:
    """Have every slice run `job` and `next_job`."""
    s.counters[_DONE] = 0
    add(s.counters, _JOB, 1)
    _work(s, s.counters[_JOB])
    tries = 0
    while read(s.counters, _DONE) < s.n_slices:
        _wait(s, tries)
        tries += 1


def serve(s: Any) -> None:
    """A worker's main loop: run jobs until none has come for a while."""
    last = tries = 0
    while tries < _SPINS + _YIELDS + _SLEEPS:
        job = read(s.counters, _JOB)
        if job == last:
            _wait(s, tries)
            tries += 1
        else:
            _work(s, job)
            last, tries = job, 0


def touch(s: Any) -> None:
    """Copy x and clear the forces in the tiles of the atoms from `touch_from` to `touch_to`."""
    touched, force, xs, home_x = s.touched, s.own_force, s.search_x, s.home_x
    for tile in range(s.touch_from // TILE, (s.touch_to + TILE - 1) // TILE):
        if not touched[tile]:
            touched[tile] = 1
            for k in range(TILE * tile, TILE * (tile + 1), LANES):
                store(xs, k, load(home_x, k))
            for k in range(ROW * TILE * tile, ROW * TILE * (tile + 1), LANES):
                store(force, k, repeat(0.0))


def slice_forces(s: Any) -> None:
    leader, touched, force = state_at(s, s.leader), s.touched, s.own_force
    s.list_is_whole &= leader.list_is_whole
    for tile in range(s.n_tiles):
        if touched[tile]:
            if s.list_is_whole and s.pair_force:
                for k in range(ROW * TILE * tile, ROW * TILE * (tile + 1), LANES):
                    store(force, k, repeat(0.0))
            else:
                touched[tile] = s.list_is_whole = 0
    rows, own = s.row_force, s.number * s.n_tiles
    for tile in range(s.n_tiles if s.n_listed and not s.summing else 0):
        if s.row_tiles[own + tile]:
            for k in range(ROW * TILE * tile, ROW * TILE * (tile + 1), LANES):
                store(rows, k, repeat(0.0))
    s.force = force
    call(s.evaluate, s, 0, 0)
    if s.list_overflowed:
        leader.list_overflowed = 1


def gather(s: Any) -> None:
    """Add up, in the slices' order, the forces on this slice's atoms."""
    force, touched, end = s.force, s.all_touched, ROW * s.end_padded
    first_tile, end_tile = s.first_atom // TILE, (s.end_atom + TILE - 1) // TILE
    for k in range(ROW * s.first_atom, end, LANES):
        store(force, k, repeat(0.0))
    for index in range(s.n_slices):
        row = index * s.n_tiles
        for tile in range(first_tile, end_tile):
            if touched[row + tile]:
                theirs = state_at(s, s.slices[index]).own_force
                for k in range(ROW * TILE * tile, smaller(ROW * TILE * (tile + 1), end), LANES):
                    store(force, k, load(force, k) + load(theirs, k))
    if s.n_listed and not s.summing:
        _gather_rows(s)


def _gather_rows(s: Any) -> None:
    force, order, rows, starts, sources = s.force, s.order, s.row_forces, s.source_starts, s.sources
    for i in range(s.first_atom, s.end_atom):
        atom, own = order[i], load_row(force, ROW * i)
        for k in range(starts[atom // TILE], starts[atom // TILE + 1]):
            own = own + load_row(rows, sources[k] + ROW * atom)
        store(force, ROW * i, own)


def _share(s: Any, job: int, next_job: int) -> None:
    s.job, s.next_job = job, next_job
    call(s.share, s, 0, 0)


def team_evaluate(s: Any) -> None:
    _share(s, s.slice_forces, 0)
    s.list_is_whole = 1
    if s.summing or not s.measuring:
        _share(s, s.gather, 0 if s.summing else s.after_pairs)


def team_drift(s: Any) -> None:
    """`drift` and `place`, and a sort if one is due."""
    if s.n_kinds or s.n_sites:
        if s.n_kinds and s.add_noise:
            _share(s, s.draw_noise, 0)
        _share(s, s.drift, 0)
        if s.n_sites:
            call(s.place_sites, s, 0, 0)
        _share(s, s.place, 0)
    else:
        _share(s, s.drift, s.place)
    first = runner_up = 0.0
    for k in range(s.n_slices):
        part = state_at(s, s.slices[k])
        runner_up = larger(larger(smaller(first, part.farthest), part.next_farthest), runner_up)
        first = larger(first, part.farthest)
        if part.heat:
            s.heat += part.heat
            part.heat = 0.0
    if not math.sqrt(first) + math.sqrt(runner_up) <= s.slack:
        call(s.sort, s, 0, 0)
