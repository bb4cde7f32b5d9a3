"""How much of the device's memory a system needs, and the refusal of one that does not fit."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from ...base.checks import Floats
from ...model.box import Cell

if TYPE_CHECKING:
    from .device import Device

MOST_ATOMS = 2**28  # there are up to four cells for each, numbered in 32 bits
ROW_BYTES = 16
_LONGEST_LIST = ROW_BYTES * 2**31
_REALS, _INTEGERS = 42, 25  # for each atom: its state and checkpoint, its force, and its share of the cells
_FULLEST = 1.35  # the room in a liquid's list, over the average number of neighbours


def state_bytes(n_atoms: int, device: Device) -> int:
    return n_atoms * (_REALS * int(np.dtype(device.real).itemsize) + _INTEGERS * 4)


def neighbours(n_atoms: int, sides: Floats, radius: float) -> float:
    """The neighbours of one atom at uniform density within these periodic sides; 0 in open space."""
    if len(sides) < 2:
        return 0.0
    ball = 4 / 3 * math.pi * radius**3 if len(sides) == 3 else math.pi * radius**2
    return n_atoms * min(ball / float(sides.prod()), 1)


def list_bytes(n_atoms: int, cell: Cell, radius: float) -> int:
    return int(4 * n_atoms * _FULLEST * neighbours(n_atoms, cell.heights[cell.periodic], radius))


def check(device: Device, n_atoms: int, for_state: int, for_list: int, held: int = 0) -> None:
    """Raise MemoryError unless these numbers of bytes fit. `held` bytes would be freed first."""
    needed, free = for_state + for_list, device.free_memory() + held
    if needed > free:
        single = ", single precision" if for_state and device.real is np.float64 else ""
        raise MemoryError(
            f"{n_atoms:,} atoms need about {needed / 1e9:.3g} GB on the GPU, {for_list / 1e9:.3g} GB of it "
            f"for their neighbours, but {device.name} has {free / 1e9:.3g} GB free: "
            f"use at most about {float(f'{n_atoms * free / needed:.2g}') * 0.9:,.0f} atoms{single} "
            "or a shorter cutoff, or close what else is using the GPU"
        )
    if n_atoms > MOST_ATOMS:
        raise MemoryError(f"a GPU can number at most {MOST_ATOMS:,} atoms, not {n_atoms:,}: use fewer")
    if for_list > _LONGEST_LIST:
        raise MemoryError(
            f"the neighbours of {n_atoms:,} atoms need about {for_list / 1e9:.3g} GB, but a list "
            f"holds at most {_LONGEST_LIST / 1e9:.0f} GB: use fewer atoms or a shorter cutoff"
        )
