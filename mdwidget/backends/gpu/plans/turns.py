"""The host's forecast of the clock, by which it puts the graph plan's launches in a good order."""

import functools
import itertools
from collections.abc import Iterator
from typing import NamedTuple

from ..control_block import (
    CLOCK,
    CONTROL_SIZE,
    LAST,
    NEVER,
    OPERATIONS,
    PAUSE,
    REOPEN,
    STAGE_BITS,
    STAGES,
    clock_after,
    next_operation,
)

FORCES, OPERATION, REOPENING = "f", "o", "r"
# In microseconds on an H200: a step, a launch of a global operation and a rebuild that find nothing to do.
_IDLE_STEP, _IDLE_OPERATION, _IDLE_REBUILD = 1.8, 1.3, 5.5
_FORECAST = 240  # phases
_MOST_PAIRS, _LONGEST_ROUND = 6, 36  # pairs of steps, in a group and in a round


def turns(control: list[int], phases: int) -> Iterator[tuple[str, int]]:
    """What each launch must be for so many phases, if none waits; with the clock after it."""
    clock, pause = control[CLOCK], control[PAUSE]
    end = STAGES * ((clock >> STAGE_BITS) + phases)
    while clock < end:
        if clock == pause:
            following = next_operation(clock, control)
            clock, is_forces = clock_after(clock, following, control)
            pause = next_operation(following, control) if is_forces else following
            yield OPERATION, clock
        else:
            turn, clock = REOPENING if clock & REOPEN == REOPEN else FORCES, min(pause, (clock | REOPEN) + 1)
            yield turn, clock


def batches(control: list[int], phases: int, longest: int) -> Iterator[str]:
    """The turns, cut after each pause, so that the same few batches come again and again."""
    batch = ""
    for turn, clock in turns(control, phases):
        batch += turn
        if turn == REOPENING or (len(batch) >= longest and not clock & REOPEN):
            yield batch
            batch = ""
    if batch:
        yield batch


class Round(NamedTuple):
    """A chance to rebuild the list, then `groups` times: `pairs` of steps, and a chance for an operation."""

    pairs: int
    groups: int
    phases: float  # that it gets through, on average


@functools.lru_cache(maxsize=128)
def best_round(operations: tuple[int, ...], lifetime: int, launches: int) -> Round:
    """The one that wastes least, if a list lives so many steps.

    `operations` is the control block's end, and each of them takes so many `launches`.
    """
    control = [0] * OPERATIONS + [*operations]
    assert len(control) == CONTROL_SIZE
    control[LAST] = NEVER // STAGES - 1
    control[PAUSE] = next_operation(0, control)
    lives, left, needed = itertools.cycle((0, 1, -1, 0, -1, 1, 0)), lifetime, []
    for turn, clock in turns(control, _FORECAST):
        needed.append(turn)
        if not clock & REOPEN and not (left := left - 1):
            needed.append("")  # a rebuild
            left = max(lifetime + next(lives), 1)
    return min(
        _tried(needed, pairs, groups, launches * _IDLE_OPERATION)
        for pairs in range(1, _MOST_PAIRS + 1)
        for groups in range(1, _LONGEST_ROUND // pairs + 1)
    )[1]


def _tried(needed: list[str], pairs: int, groups: int, operation: float) -> tuple[float, Round]:
    """The time that such rounds spend idle, to get through these turns."""
    launches = [
        ("", _IDLE_REBUILD),
        *([(FORCES, _IDLE_STEP)] * (2 * pairs) + [(OPERATION, operation)]) * groups,
    ]
    done, idle, count = 0, 0.0, 0
    for count, (launch, cost) in enumerate(itertools.cycle(launches), 1):  # noqa: B007
        if launch == needed[done].replace(REOPENING, FORCES):
            if (done := done + 1) == len(needed):
                break
        else:
            idle += cost
    return idle, Round(pairs, groups, _FORECAST * len(launches) / count)
