"""The control block: an int64 array through which kernels steer one another without the host.

A run of n steps has phases 0 to n: phase p finishes step p with the forces at its end, then starts p + 1.
Where global operations are due, it pauses for them in between. The clock is STAGES * phase + stage:

- At stage 0 the step's kernel evaluates the forces, finishes the step, and starts the next unless it pauses.
- Stage k is the k-th global operation. If that is an evaluation of the forces, the step's kernel does it.
- At stage REOPEN it starts the next step, with the forces that it has kept where the next positions go.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...compiler.step import EVALUATES_FORCES, MOST_OPERATIONS, OPENS_STEP, Step

CLOCK = 0  # two places, by the launch's parity: the step's kernel reads one and writes the other
STALE = 2  # two places, by the phase's parity: a clock at which a new neighbour list is needed
BUILT = 4  # the clock for which the list was last built
NEEDED = 5  # the longest column of the list that did not fit
EXPLODED = 6  # the phase that runaway atoms keep from starting
LAST = 7  # phase. An operation that halts brings it forward.
FRONT = 8  # which buffer of `positions` phase 0 reads
FIRST_DRAW = 9
SEED = 10
REBUILDS = 11
BARRIER = 12  # two counters
PAUSE = 14  # the clock of the next global operation that is not the forces
SCALING = 15  # the flags of the operation that has just run, or 0
HALTED = 16
STAGED = 17  # one more than the clock whose stages have left their forces
TICKS = 18  # 1 if each phase has a time of its own
WATCHED_PHASE = 19  # the first whose positions a watch copies
WATCHED_FRAME = 20  # and where to
ARRIVED = 21  # the blocks that have left their sums for an operation
OPERATED = 22  # one more than the clock of the last operation whose equations have run
SORTING = 23  # the counter of a sort's barriers
OPERATIONS = 24  # how many
PERIODS = 25
FLAGS = PERIODS + MOST_OPERATIONS
CONTROL_SIZE = FLAGS + MOST_OPERATIONS
NEVER = 2**40
STAGE_BITS = 4
STAGES = 1 << STAGE_BITS
REOPEN = STAGES - 1


def next_operation(clock: int, control: Any) -> Any:
    """The clock of the first global operation that is due after this clock. Kernels call this too."""
    phase, stage, found = clock >> STAGE_BITS, clock & REOPEN, NEVER
    for k in range(control[OPERATIONS]):
        opens, period = control[FLAGS + k] & OPENS_STEP, control[PERIODS + k]
        due = max(phase + (k < stage), 1 - opens)
        due += (period - (control[FIRST_DRAW] + due) % period) % period
        if due + opens <= control[LAST]:
            found = min(found, STAGES * due + k + 1)
    return found


def clock_after(clock: int, following: int, control: Any) -> Any:
    """The clock after a global operation, given the next one's; and whether that is the forces."""
    phase = clock >> STAGE_BITS
    if following >> STAGE_BITS == phase:
        return following, control[FLAGS + (following & REOPEN) - 1] & EVALUATES_FORCES != 0
    return STAGES * phase + (REOPEN if phase < control[LAST] else STAGES), False


def new_control(steps: int, step: Step | None, front: int, first_draw: int, seed: int) -> NDArray[np.int64]:
    control = np.zeros(CONTROL_SIZE, np.int64)
    control[STALE:SEED] = -1, -1, -1, 0, NEVER, steps, front, first_draw
    control.view(np.uint64)[SEED] = seed
    if step and (count := len(step.periods)):
        control[OPERATIONS], control[PERIODS : PERIODS + count] = count, step.periods
        control[FLAGS : FLAGS + count] = [operation.flags for operation in step.program.operations]
    control[PAUSE] = next_operation(0, control)
    return control
