"""Rows of any width. As with listed rows, each atom computes its own share."""

from typing import Any

from numba import int32

from ..intrinsics.primitives import device, gpu, load4
from ..records import Atoms, ForceArrays, Lists, Space
from .externals import ARM_SIZE, compound_row, real
from .space import add_scaled, separation
from .tensors import add_symmetric


@device
def compound_share(
    sums: Any,
    row: int,
    identity: int,
    front: Any,
    energies: Any,
    atoms: Atoms,
    space: Space,
    field: ForceArrays,
) -> Any:
    """Add it to the force and the virial. A row's first atom counts its virial and energy, twice over."""
    (force, virial), ends, (kind, values_at, first, count) = (
        sums,
        field.compound_ends,
        load4(field.compounds, row),
    )
    arms, gradients = gpu.local.array(ARM_SIZE, real), gpu.local.array(ARM_SIZE, real)
    for k in range(ARM_SIZE // 3):  # a fixed count, so that the arrays stay in registers
        at = first + 2 * min(k, count - 1)
        tail, head = load4(front, atoms.slots[ends[at]]), load4(front, atoms.slots[ends[at + 1]])
        arms[3 * k], arms[3 * k + 1], arms[3 * k + 2] = separation(head, tail, space)
        gradients[3 * k] = gradients[3 * k + 1] = gradients[3 * k + 2] = real(0)
    slot, energy = compound_row(
        kind, arms, gradients, field.compound_values, values_at, field.constants, field.table
    )
    twice = real(2) if ends[first] == identity else real(0)
    energies[slot] += twice * energy
    for k in range(ARM_SIZE // 3):
        at, gradient = (
            first + 2 * min(k, count - 1),
            (gradients[3 * k], gradients[3 * k + 1], gradients[3 * k + 2]),
        )
        force = add_scaled(
            force, real(int32(ends[at] == identity) - int32(ends[at + 1] == identity)), gradient
        )
        virial = add_symmetric(virial, -twice, (arms[3 * k], arms[3 * k + 1], arms[3 * k + 2]), gradient)
    return force, virial


@device
def add_compounds(
    sums: Any, thread: int, identity: int, front: Any, energies: Any,
    atoms: Atoms, space: Space, lists: Lists, field: ForceArrays,
) -> Any:  # fmt: skip
    """An atom's threads share its rows from the last lane on, since the first have the most listed rows."""
    lanes = int32(1 << lists.lane_bits)
    end = field.compound_starts[identity + 1] if thread < atoms.n << lists.lane_bits else int32(0)
    for row in range(field.compound_starts[identity] + (~thread & (lanes - 1)), end, lanes):
        sums = compound_share(sums, row, identity, front, energies, atoms, space, field)
    return sums
