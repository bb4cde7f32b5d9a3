"""Rows of any width. As with listed rows, each atom computes its own share."""

from typing import Any

from numba import int32

from ..intrinsics.primitives import device, gpu, load4
from ..records import Atoms, ForceArrays, Lists, Space
from .externals import ARM_SIZE, compound_row, real
from .space import add_scaled, separation
from .tensors import add_symmetric


@device
def add_compounds(
    sums: Any, thread: int, identity: int, front: Any, energies: Any,
    atoms: Atoms, space: Space, lists: Lists, field: ForceArrays,
) -> Any:  # fmt: skip
    """To the force and the virial. A row's first atom counts its virial and energy, twice over."""
    (force, virial), lanes, ends = sums, int32(1 << lists.lane_bits), field.compound_ends
    arms, gradients = gpu.local.array(ARM_SIZE, real), gpu.local.array(ARM_SIZE, real)
    end = field.compound_starts[identity + 1] if thread < atoms.n << lists.lane_bits else int32(0)
    # From the last lane, since the first ones have the most listed rows.
    for row in range(field.compound_starts[identity] + (~thread & (lanes - 1)), end, lanes):
        kind, values_at, first, count = load4(field.compounds, row)
        for k in range(count):
            tail, head = atoms.slots[ends[first + 2 * k]], atoms.slots[ends[first + 2 * k + 1]]
            arms[3 * k], arms[3 * k + 1], arms[3 * k + 2] = separation(
                load4(front, head), load4(front, tail), space
            )
        slot, energy = compound_row(
            kind, arms, gradients, field.compound_values, values_at, field.constants, field.table
        )
        twice = real(2) if ends[first] == identity else real(0)
        energies[slot] += twice * energy
        for k in range(count):
            gradient = gradients[3 * k], gradients[3 * k + 1], gradients[3 * k + 2]
            sign = int32(ends[first + 2 * k] == identity) - int32(ends[first + 2 * k + 1] == identity)
            force = add_scaled(force, real(sign), gradient)
            virial = add_symmetric(virial, -twice, (arms[3 * k], arms[3 * k + 1], arms[3 * k + 2]), gradient)
    return force, virial
