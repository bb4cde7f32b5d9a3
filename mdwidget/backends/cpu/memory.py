"""How much memory a system needs on the CPU, and the refusal of one that does not fit."""

from __future__ import annotations

import math

import numpy as np

from ...base import memory
from ...model.box import Cell
from ...model.system import System
from .state import LANES

_GROUP_BYTES = 4 * (LANES + 1) * 1.2  # its neighbours, their owner, and the old list while the new one grows
# For each atom: the engine's arrays, a checkpoint and its successor, and the copies that loading makes.
_ATOM_BYTES = {"single": 540, "double": 1100}
_MESH_POINT_BYTES = {"single": 48, "double": 72}  # the mesh, its spectrum, and the influence function


def state_bytes(n_atoms: int, precision: str) -> int:
    return n_atoms * _ATOM_BYTES[precision]


def mesh_bytes(points: int, precision: str) -> int:
    return points * _MESH_POINT_BYTES[precision]


def list_bytes(system: System, cell: Cell, radius: float, most_groups: int) -> int:
    """The half list's size, if the atoms fill the box evenly, or in open space their bounding box."""
    if not radius > 0:
        return 0
    n_atoms, dimensions, share = system.n_atoms, system.dimensions, 1.0
    if radius < math.inf:
        ball = math.pi * radius * radius * (4 / 3 * radius if dimensions == 3 else 1)
        sides = cell.heights
        if not cell.periodic[:dimensions].all():
            sides = np.where(cell.periodic, sides, np.ptp(system.positions, axis=0) + radius)
        volume = math.prod(sides[:dimensions].tolist())
        share = ball / volume if ball < volume else 1.0
    groups = n_atoms * (n_atoms * share / 2 / LANES + 0.5)  # an atom's last group is half full
    return int(_GROUP_BYTES * min(groups, most_groups))


def check(n_atoms: int, for_state: int, for_list: int, for_mesh: int = 0) -> None:
    """Raise MemoryError unless these further numbers of bytes fit."""
    needed = for_state + for_list + for_mesh
    if needed <= memory.NEGLIGIBLE or needed <= (free := memory.free_bytes()):
        return
    shares = [(for_list, "their neighbours"), (for_mesh, "the Ewald mesh")]
    parts = " and ".join(f"{size / 1e9:.3g} GB for {what}" for size, what in shares if size)
    raise MemoryError(
        f"{n_atoms:,} atoms need about {needed / 1e9:.3g} GB{'' if for_state else ' more'} on the CPU"
        f"{f', with {parts}' * bool(parts)}, but {free / 1e9:.3g} GB of memory are free: use at most about "
        f"{memory.most_that_fit(n_atoms, needed, free)} atoms"
        f"{', a shorter cutoff' * (for_list > for_state)}{', a looser Ewald tolerance' * (for_mesh > 0)}, "
        "or a machine with more memory"
    )
