"""The energies of each atom's arms, as in `compiler.triplets`, in a launch before the forces.

A thread takes one atom at a time, with its arms in the thread's own scratch. What the arms' tips feel is
added up in fixed point, so the order does not matter. The kernel that follows takes it, and leaves zeros.
"""

from typing import Any

from numba import int32, int64

from ..control_block import CLOCK, FRONT, REOPEN, STAGE_BITS
from ..intrinsics.primitives import atomic_add, device, gpu, load4, reciprocal, rsqrt, skip, thread_index
from ..records import ARM_STRIDE, TENSOR, Arms, Atoms, Box, ForceArrays, Lists, Longs, Space
from .clock import step_is_ready
from .columns import properties_of
from .externals import (
    ARM_NUMBERS,
    ARM_REACH,
    BOND_SUMS,
    HAS_BONDS,
    TERMS,
    arm_values,
    bond_slopes,
    bond_sums,
    real,
    triplet_slopes,
)
from .space import add_scaled, buffer, dot, four_separations, is_near_a_face, length2, space_of
from .tensors import add_symmetric, no_tensor

_UNITS = 2.0**32  # in a kJ/mol/nm
_MOST = 2.0**26  # kJ/mol/nm, which only atoms on top of each other reach: 32 such forces still fit in the sum
_LENGTH = 3 * ARM_STRIDE  # in an arm, after its direction
_VIRIAL, _ENERGIES = 3, 3 + TENSOR  # in `arm_totals`, after the force


@device
def arm_at(scratch: Any, number: int) -> Any:
    return skip(scratch, int32(number * (ARM_NUMBERS * ARM_STRIDE)))


@device
def direction(arm: Any) -> Any:
    return arm[0], arm[ARM_STRIDE], arm[2 * ARM_STRIDE]


@device
def add_arm(count: int, other: int, y: Any, d: Any, me: Any, atoms: Atoms, field: ForceArrays) -> Any:
    """`d` points from the tip to the atom."""
    (atom, mine, scratch, tips), r2 = me, length2(d)
    if (other == atom) | (not r2 < field.constants[ARM_REACH]):
        return count
    arm, inverse = arm_at(scratch, count), -rsqrt(r2)
    arm[0], arm[ARM_STRIDE], arm[2 * ARM_STRIDE] = d[0] * inverse, d[1] * inverse, d[2] * inverse
    tips[count * ARM_STRIDE] = other
    arm_values(r2, mine, properties_of(other, y, atoms), arm, ARM_STRIDE, field.constants, field.table)
    return int32(count + 1)


@device
def find_arms(
    me: Any, x: Any, front: Any, atoms: Atoms, space: Space, lists: Lists, field: ForceArrays
) -> Any:
    count, atom, near_a_face = int32(0), me[0], is_near_a_face(x, lists.radius, space, space.tilt)
    for column in range(atom << lists.lane_bits, (atom + 1) << lists.lane_bits):
        for row in range(lists.counts[column]):
            four = load4(lists.entries, int32(row * (atoms.n << lists.lane_bits) + column))
            y = load4(front, four[0]), load4(front, four[1]), load4(front, four[2]), load4(front, four[3])
            d = four_separations(x, y, near_a_face, space)
            count = add_arm(count, four[0], y[0], d[0], me, atoms, field)
            count = add_arm(count, four[1], y[1], d[1], me, atoms, field)
            count = add_arm(count, four[2], y[2], d[2], me, atoms, field)
            count = add_arm(count, four[3], y[3], d[3], me, atoms, field)
    return count


@device
def other_arm(scratch: Any, j: int, k: int) -> Any:
    """The kth of those that are not the jth, so that no thread of a warp sits a turn out."""
    return arm_at(scratch, int32(k + (k >= j)))


@device
def weigh_bonds(count: int, mine: Any, scratch: Any, energies: Any, field: ForceArrays) -> None:
    sums = gpu.local.array(BOND_SUMS, real)
    for j in range(count):
        arm = arm_at(scratch, j)
        for k in range(BOND_SUMS):
            sums[k] = real(0)
        for k in range(int32(count - 1)):
            other = other_arm(scratch, j, k)
            cosine = dot(direction(arm), direction(other))
            bond_sums(cosine, mine, arm, other, sums, ARM_STRIDE, field.constants, field.table)
        bond_slopes(sums, mine, arm, energies, ARM_STRIDE, field.constants, field.table)


@device
def gradient_by(j: int, count: int, mine: Any, scratch: Any, energies: Any, field: ForceArrays) -> Any:
    """Of the atom's energy, by its jth arm."""
    arm, zero = arm_at(scratch, j), real(0)
    unit, towards, along = direction(arm), (zero, zero, zero), zero
    if HAS_BONDS:
        along = arm[(ARM_NUMBERS - 1) * ARM_STRIDE]  # its "slope"
    for k in range(int32(count - 1)):
        other = other_arm(scratch, j, k)
        by_cosine, by_length = triplet_slopes(
            dot(unit, direction(other)), mine, arm, other, energies, ARM_STRIDE, field.constants, field.table
        )
        towards, along = add_scaled(towards, by_cosine, direction(other)), along + by_length
    inverse = reciprocal(arm[_LENGTH])
    across = add_scaled((zero, zero, zero), inverse, towards)
    return add_scaled(across, along - dot(across, unit), unit)


@device
def sum_arms(me: Any, count: int, atoms: Atoms, field: ForceArrays) -> None:
    """The virial and the energies count twice, as a pair's do."""
    (atom, mine, scratch, tips), energies = me, gpu.local.array(TERMS, real)
    for k in range(TERMS):
        energies[k] = real(0)
    if HAS_BONDS:
        weigh_bonds(count, mine, scratch, energies, field)
    force, virial = (real(0), real(0), real(0)), no_tensor(real(0))
    for j in range(count):
        gradient, arm = gradient_by(j, count, mine, scratch, energies, field), arm_at(scratch, j)
        force = add_scaled(force, real(1), gradient)
        virial = add_symmetric(virial, real(-2) * arm[_LENGTH], direction(arm), gradient)
        for axis in range(3):
            units = int64(min(max(gradient[axis], real(-_MOST)), real(_MOST)) * real(-_UNITS))
            atomic_add(field.arm_units, int32(axis * atoms.n + tips[j * ARM_STRIDE]), units)
    totals = skip(field.arm_totals, atom)
    for k in range(3):
        totals[k * atoms.n] = force[k]
        totals[(_VIRIAL + k) * atoms.n], totals[(_VIRIAL + 3 + k) * atoms.n] = virial[0][k], virial[1][k]
    for k in range(TERMS):
        totals[(_ENERGIES + k) * atoms.n] = energies[k]


def run_arms(
    atoms: Atoms,
    box: Box,
    lists: Lists,
    field: ForceArrays,
    which: int,
    control: Longs,
    parity: int,
    arms: Arms,
) -> None:
    """As `many_body.fill_columns`."""
    thread, clock, space = thread_index(), control[CLOCK + parity], space_of(box)
    if thread >= arms.threads or (
        which < 0 and not (step_is_ready(control, parity) and clock & REOPEN != REOPEN)
    ):
        return
    front = buffer(atoms, control[FRONT] + (clock >> STAGE_BITS) if which < 0 else which)
    first, lane = int64(thread // ARM_STRIDE) * arms.capacity * ARM_STRIDE, thread % ARM_STRIDE
    scratch, tips = skip(arms.scratch, first * ARM_NUMBERS + lane), skip(arms.tips, first + lane)
    atom = thread
    while atom < atoms.n:
        x = load4(front, atom)
        me = atom, properties_of(atom, x, atoms), scratch, tips
        sum_arms(me, find_arms(me, x, front, atoms, space, lists, field), atoms, field)
        atom = int32(atom + arms.threads)


@device
def take_arm_force(force: Any, atom: int, atoms: Atoms, field: ForceArrays) -> Any:
    """For one of the atom's threads."""
    n, units, own = atoms.n, skip(field.arm_units, atom), skip(field.arm_totals, atom)
    pulled = real(units[0]), real(units[n]), real(units[2 * n])
    units[0] = units[n] = units[2 * n] = 0
    return add_scaled(add_scaled(force, real(1), (own[0], own[n], own[2 * n])), real(1 / _UNITS), pulled)


@device
def add_arm_virial(virial: Any, atom: int, atoms: Atoms, field: ForceArrays) -> Any:
    n, own = atoms.n, skip(field.arm_totals, _VIRIAL * atoms.n + atom)
    along, across = (own[0], own[n], own[2 * n]), (own[3 * n], own[4 * n], own[5 * n])
    return add_scaled(virial[0], real(1), along), add_scaled(virial[1], real(1), across)


@device
def add_arm_energies(energies: Any, atom: int, atoms: Atoms, field: ForceArrays) -> None:
    for k in range(TERMS):
        energies[k] += field.arm_totals[(_ENERGIES + k) * atoms.n + atom]
