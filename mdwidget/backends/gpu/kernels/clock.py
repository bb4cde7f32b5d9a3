"""What the clock in the control block asks of a launch."""

from typing import Any

from ..control_block import (
    BUILT,
    CLOCK,
    EXPLODED,
    FLAGS,
    LAST,
    NEEDED,
    PAUSE,
    REOPEN,
    STAGE_BITS,
    STAGES,
    STALE,
)
from ..intrinsics.primitives import device
from ..records import Longs


@device
def halves_at(clock: int, pause: int, last: int) -> Any:
    """The phase; whether it finishes a step; and whether it starts one."""
    phase = clock >> STAGE_BITS
    return phase, (clock & REOPEN == 0) & (phase > 0), (pause >> STAGE_BITS != phase) & (phase < last)


@device
def halves_to_finish(control: Longs, parity: int) -> Any:
    """As `halves_at`, for the forces that `step` has just computed. The phase is -1 if it has only waited."""
    clock = control[CLOCK + parity]
    phase, closing, opening = halves_at(clock, control[PAUSE], control[LAST])
    return phase if control[CLOCK + 1 - parity] != clock else -1, closing, opening


@device
def step_is_ready(control: Longs, parity: int) -> Any:
    """Whether the graph plan's step has a phase to take, and the list for it."""
    clock = control[CLOCK + parity]
    phase = clock >> STAGE_BITS
    fresh = (control[STALE] != clock) & (control[STALE + 1] != clock) | (control[BUILT] == clock)
    in_run = (phase <= control[LAST]) & (phase < control[EXPLODED])
    return fresh & (control[NEEDED] == 0) & in_run & (clock != control[PAUSE])


@device
def start_phase(thread: int, control: Longs, parity: int, only_reopens: int) -> Any:
    """Whether this launch takes a phase. Its first thread sets the clock for the next launch."""
    clock = control[CLOCK + parity]
    ready = step_is_ready(control, parity) & ((only_reopens == 0) | (clock & REOPEN == REOPEN))
    if thread == 0:
        control[CLOCK + 1 - parity] = min(control[PAUSE], (clock | REOPEN) + 1) if ready else clock
    return ready


@device
def mark_stale(control: Longs, phase: int) -> None:
    """Ask for a new list before the next phase."""
    control[STALE + ((phase + 1) & 1)] = STAGES * (phase + 1)


@device
def rebuild_is_due(control: Longs, parity: int) -> Any:
    clock = control[CLOCK + parity]
    phase = clock >> STAGE_BITS
    return control[STALE + (phase & 1)] == clock and phase < control[EXPLODED]


@device
def operation_due(control: Longs, parity: int) -> Any:
    """The phase that is paused for a global operation, or -1; and the operation's flags."""
    clock = control[CLOCK + parity]
    phase = clock >> STAGE_BITS
    if clock != control[PAUSE] or phase >= control[EXPLODED]:
        return -1, 0
    return phase, control[FLAGS + (clock & REOPEN) - 1]
