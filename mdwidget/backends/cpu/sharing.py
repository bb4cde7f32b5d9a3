"""How a team shares out the slices, and the step that it takes. Numba compiles these loops."""

import math
from typing import Any

from .atomics import add, call_system, copy_shared, pause, read, replace
from .state import LANES, LINE, LISTED_WORDS, ROW, TILE
from .vectors import call, helper, larger, load, repeat, smaller, state_at, store

_JOB, _DONE, _CLAIMS = 0, LINE, 2 * LINE  # on the board
# A thread that waits spins for some microseconds, then offers its core to others for about a millisecond,
# and then naps. A helper leaves after some 50 ms.
_SPINS, _OFFERS, _NAPS = 500, 1500, 250


@helper
def _wait(s: Any, turn: int) -> None:
    if turn < _SPINS:
        pause(s)
    else:
        call_system(s.give_way if turn < _SPINS + _OFFERS else s.sleep, s.nap)


@helper
def _work(s: Any, job: int) -> None:
    """Take this seat's own slices, whose atoms are in its cache, and then any that are left."""
    board, count, leader = s.board, s.n_slices, state_at(s, s.leader)
    first, end = s.seat * count // s.seats, (s.seat + 1) * count // s.seats
    done = 0
    for k in range(count):
        index = first + k if first + k < end else end - 1 - k
        index += count if index < 0 else 0
        # A job lasts until all its slices are done, so a claim that succeeds is never for an old one.
        claim = _CLAIMS + LINE * index
        if read(board, claim) < job and replace(board, claim, job - 1, job):
            part = state_at(s, leader.slices[index])
            copy_shared(part, leader)
            call(part.job, part, 0, 0)
            if part.next_job:
                call(part.next_job, part, 0, 0)
            done += 1
    if done:
        add(board, _DONE, done)


def share(s: Any) -> None:
    """Have every slice run `job` and `next_job`."""
    s.board[_DONE] = 0
    add(s.board, _JOB, 1)
    _work(s, s.board[_JOB])
    turn = 0
    while read(s.board, _DONE) < s.n_slices:
        _wait(s, turn)
        turn += 1


def serve(s: Any) -> None:
    """A helper's whole life."""
    last = turn = 0
    while turn < _SPINS + _OFFERS + _NAPS:
        job = read(s.board, _JOB)
        if job == last:
            _wait(s, turn)
            turn += 1
        else:
            _work(s, job)
            last, turn = job, 0


def touch(s: Any) -> None:
    """Get ready the tiles of the atoms from `touch_from` to `touch_to`."""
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
    s.force = force
    call(s.evaluate, s, 0, 0)
    if s.wants_room:
        leader.wants_room = 1


def gather(s: Any) -> None:
    """Add up, in the slices' order, the forces on this one's atoms."""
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


@helper
def _share(s: Any, job: int, next_job: int) -> None:
    s.job, s.next_job = job, next_job
    call(s.share, s, 0, 0)


@helper
def _evaluate(s: Any, after_pairs: int) -> None:
    _share(s, s.slice_forces, 0)
    s.list_is_whole = 1
    if not s.measuring:
        _share(s, s.gather, after_pairs)
    for k in range(s.n_listed):
        call(s.listed[LISTED_WORDS * k], s, k, s.listed[LISTED_WORDS * k + 3])


def team_evaluate(s: Any) -> None:
    _evaluate(s, 0)


def team_advance(s: Any) -> None:
    """As `advance`. Constraints and listed rows cross slices, so the leader does those alone."""
    while s.steps_left > 0 and not s.wants_room:
        if s.n_batches:
            call(s.drift, s, 0, 0)
            _share(s, s.place, 0)
        else:
            _share(s, s.drift, s.place)
        first = runner_up = 0.0
        for k in range(s.n_slices):
            part = state_at(s, s.slices[k])
            runner_up = larger(larger(smaller(first, part.farthest), part.next_farthest), runner_up)
            first = larger(first, part.farthest)
            if s.damping != 1:
                s.heat += part.heat
                part.heat = 0.0
        if not math.sqrt(first) + math.sqrt(runner_up) <= s.slack:
            call(s.sort, s, 0, 0)
        if s.exploded:
            return
        _evaluate(s, 0 if s.n_batches or s.n_listed else s.kick)
        if s.n_batches:
            call(s.kick, s, 0, 0)
        elif s.n_listed:
            _share(s, s.kick, 0)
        s.steps_left -= 1
        s.draw += 1
