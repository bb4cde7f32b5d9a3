"""How much of the device's memory a system needs, and the refusal of one that does not fit."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from ...base.checks import Floats
from ...forces.parts import MeshPart
from ...model.box import Cell
from ...model.system import System

if TYPE_CHECKING:
    from .device import Device

MOST_ATOMS = 2**28  # there are up to four cells for each, numbered in 32 bits
ROW_BYTES = 16
_LONGEST_LIST = ROW_BYTES * 2**31
_REALS, _INTEGERS = 42, 25  # for each atom: its state and checkpoint, its force, and its share of the cells
_FULLEST = 1.35  # the room in a liquid's list, over the average number of neighbours


def state_bytes(n_atoms: int, device: Device) -> int:
    return n_atoms * (_REALS * int(np.dtype(device.real).itemsize) + _INTEGERS * 4)


def topology_bytes(system: System, device: Device) -> int:
    """The pairs that the list leaves out, and the constraints, as clusters of three atoms."""
    cluster = 48 + 28 * np.dtype(device.real).itemsize
    held = np.count_nonzero(np.bincount(system.constrained_pairs.ravel()))
    return int(8 * (len(system.exclusions) + len(system.special)) + held * cluster // 3)


def term_bytes(rows: Iterable[tuple[int, ...]], meshes: Iterable[MeshPart], device: Device) -> int:
    """Each of `rows` is how many there are of one kind, and the atoms and the values in each."""
    real = np.dtype(device.real).itemsize
    listed = sum(count * (32 * atoms + real * values + 4) for count, atoms, values in rows)
    # A point has its charge as an integer and as a real, a wave, and the scratch of two FFTs.
    return int(
        listed + sum(math.prod(part.shape) * (8 + 4 * real) + 5 * real * len(part.charges) for part in meshes)
    )


def neighbours(n_atoms: int, sides: Floats, radius: float) -> float:
    """The neighbours of one atom at uniform density within these periodic sides; 0 in open space."""
    if len(sides) < 2:
        return 0.0
    ball = 4 / 3 * math.pi * radius**3 if len(sides) == 3 else math.pi * radius**2
    return n_atoms * min(ball / float(sides.prod()), 1)


def list_bytes(n_atoms: int, cell: Cell, radius: float) -> int:
    return int(4 * n_atoms * _FULLEST * neighbours(n_atoms, cell.heights[cell.periodic], radius))


def check(
    device: Device, n_atoms: int, for_state: int, for_list: int, held: int = 0, for_terms: int = 0
) -> None:
    """Raise MemoryError unless these numbers of bytes fit. `held` bytes would be freed first."""
    needed, free = for_state + for_list + for_terms, device.free_memory() + held
    if needed > free:
        single = ", single precision" if for_state and device.real is np.float64 else ""
        shares = {"their neighbours": for_list, "bonded terms and any mesh": for_terms}
        named = " and ".join(f"{size / 1e9:.3g} GB of it for {what}" for what, size in shares.items() if size)
        raise MemoryError(
            f"{n_atoms:,} atoms need about {needed / 1e9:.3g} GB on the GPU, {named and named + ', '}"
            f"but {device.name} has {free / 1e9:.3g} GB free: "
            f"use at most about {float(f'{n_atoms * free / needed:.2g}') * 0.9:,.0f} atoms{single} "
            f"{'or a shorter cutoff' if for_list > for_terms else 'or a looser tolerance for Ewald'}, "
            "or close what else is using the GPU"
        )
    if n_atoms > MOST_ATOMS:
        raise MemoryError(f"a GPU can number at most {MOST_ATOMS:,} atoms, not {n_atoms:,}: use fewer")
    if for_list > _LONGEST_LIST:
        raise MemoryError(
            f"the neighbours of {n_atoms:,} atoms need about {for_list / 1e9:.3g} GB, but a list "
            f"holds at most {_LONGEST_LIST / 1e9:.0f} GB: use fewer atoms or a shorter cutoff"
        )
