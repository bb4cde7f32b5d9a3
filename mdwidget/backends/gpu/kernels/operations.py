"""Run the global operation that the clock is paused for, and move the clock on."""

from numba import float64, uint32

from ....compiler.step import OPENS_STEP, READS_STRESS, STRAINS
from ....integrate.variables import (
    AGAIN,
    CELL_SIZE,
    HALT,
    KINETIC,
    LEAST_STRETCH,
    MOST_PASSES,
    PASSES,
    SUMS_SIZE,
    UNIFORM,
)
from .. import control_block
from ..control_block import BARRIER, CLOCK, FIRST_DRAW, HALTED, LAST, PAUSE, REOPEN, SCALING, SEED
from ..intrinsics.primitives import block_vote, device, place_in_block, warp_size
from ..records import AT_BUILD, SHRINKAGE, STRAIN_COUNT, Doubles, Longs, Reals
from .clock import operation_due
from .externals import operate
from .motion import philox
from .space import sum_over_lanes

next_operation, clock_after = device(control_block.next_operation), device(control_block.clock_after)


@device
def take_passes(stage: int, draw: int, seed: int, variables: Doubles) -> None:
    for passes in range(MOST_PASSES):
        variables[PASSES] = passes
        for block in range(2):
            words, at = philox(2 * passes + block, draw, stage, seed), UNIFORM + 4 * block
            variables[at] = (float64(uint32(words[0])) + 0.5) * 2.0**-32
            variables[at + 1] = (float64(uint32(words[1])) + 0.5) * 2.0**-32
            variables[at + 2] = (float64(uint32(words[2])) + 0.5) * 2.0**-32
            variables[at + 3] = (float64(uint32(words[3])) + 0.5) * 2.0**-32
        operate(stage, variables)
        if variables[AGAIN] == 0:
            break


@device
def run_due(
    phase: int, flags: int, sums: Doubles, warps: int, variables: Doubles, values: Reals,
    control: Longs, parity: int,
) -> None:  # fmt: skip
    """One block adds up the warps' sums, and its first thread runs the operation's equations.

    `values` are the Box's.
    """
    _, thread, width = place_in_block()
    if thread == 0:
        control[SCALING] = flags
        control[BARRIER] = control[BARRIER + 1] = 0  # for the resident plan's next launch
    if phase < 0:
        return
    lane = thread % warp_size()
    for column in range(
        thread // warp_size(), SUMS_SIZE if flags & READS_STRESS else 1, width // warp_size()
    ):
        total = float64(0)
        for warp in range(lane, warps, warp_size()):
            total += sums[column * warps + warp]
        total = sum_over_lanes(total, warp_size())
        if lane == 0:
            variables[KINETIC + column] = total
    first_strain = values[STRAIN_COUNT] == 0
    block_vote(False)
    if thread == 0:
        clock = control[CLOCK + parity]
        take_passes(clock & REOPEN, control[FIRST_DRAW] + phase, control[SEED], variables)
        if variables[HALT] != 0:
            control[LAST], control[HALTED] = phase + (flags & OPENS_STEP), 1
        following = next_operation(clock, control)
        control[CLOCK + parity], is_forces = clock_after(clock, following, control)
        control[PAUSE] = next_operation(following, control) if is_forces else following
    if flags & STRAINS:
        block_vote(False)
        for k in range(thread, CELL_SIZE, width):
            if first_strain:
                values[AT_BUILD + k] = values[k]
            values[k] = variables[k]
        if thread == 0:
            values[SHRINKAGE] = 1 - (1 - float64(values[SHRINKAGE])) * variables[LEAST_STRETCH]
            values[STRAIN_COUNT] = 1 if first_strain else 2


def run(sums: Doubles, warps: int, variables: Doubles, values: Reals, control: Longs, parity: int) -> None:
    phase, flags = operation_due(control, parity)
    run_due(phase, flags, sums, warps, variables, values, control, parity)
