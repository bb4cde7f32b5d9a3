"""A global operation in one launch: the sums, the equations and the scaling, with two waits between them.

Most such launches find nothing due, so one costs a third of three. All its blocks must run at once.
"""

from ....compiler.step import SCALES
from ..control_block import ARRIVED, CLOCK, OPERATED
from ..intrinsics.primitives import (
    arrive,
    block_count,
    gpu,
    load4,
    place_in_block,
    publish,
    skip,
    thread_index,
    wait_for,
)
from ..records import Atoms, Box, Centres, Doubles, Lists, Longs, Reals, Stress
from .clock import operation_due
from .externals import BOX_CHANGES, NEEDS_VIRIAL
from .operations import run_due
from .scaling import put_scaled, strain_atom
from .sums import put_kinetic, put_stress


def whole_operation(
    atoms: Atoms, box: Box, lists: Lists, given: Stress, centres: Centres, at_build: Reals,
    sums: Doubles, warps: int, variables: Doubles, control: Longs, parity: int,
) -> None:  # fmt: skip
    """The first block moves the clock on only once all have arrived, and so have read it."""
    (block, thread, width), (phase, flags) = place_in_block(), operation_due(control, parity)
    done = control[CLOCK + parity] + 1
    if phase >= 0:
        if NEEDS_VIRIAL:
            put_stress(atoms, given, centres, sums, warps, control, parity)
        else:
            put_kinetic(thread_index(), atoms, sums, warps)
        arrive(skip(control, ARRIVED))
        if thread == 0:
            wait_for(skip(control, OPERATED if block else ARRIVED), done if block else block_count())
        gpu.syncthreads()
    if block == 0:
        run_due(phase, flags, sums, warps, variables, box.values, control, parity)
        if phase >= 0:
            control[ARRIVED] = 0
            publish(skip(control, OPERATED), done)
    for atom in range(thread_index(), atoms.n if flags & SCALES else 0, block_count() * width):
        if BOX_CHANGES:
            strain_atom(atom, flags, atoms, box, lists, centres, at_build, variables, control, parity)
        else:
            v = load4(atoms.velocities, atom)
            put_scaled(atom, v, v[3], atoms, variables)
