"""A slice of the atoms: a KernelState, and the arrays that it points to."""

from __future__ import annotations

import ctypes
import math
import mmap
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..state import BLOCK, FIELDS, LANES, ROW, KernelState

_CACHE_LINE = 64


def round_up(count: int) -> int:
    return -(-count // LANES) * LANES


class Slice:
    """The atoms from `first` to `end`. The leader is the slice that has them all."""

    def __init__(self, real: np.dtype[Any], first: int, end: int) -> None:
        self.state = KernelState(first_atom=first, end_atom=end, end_padded=round_up(end))
        self.address = ctypes.addressof(self.state)
        self.arrays: dict[str, NDArray[Any]] = {}
        self.real = real

    def allocate(self, field: str, *shape: int, sparse: bool = False) -> NDArray[Any]:
        """Zeros that start on a cache line, with their address in the state.

        A `sparse` array is mostly unused, so it must not get the huge pages that NumPy asks for.
        """
        kind = FIELDS[field].rstrip("*")
        dtype = self.real if kind == "real" else np.dtype(kind)
        size = math.prod(shape) * dtype.itemsize
        room = size + 2 * _CACHE_LINE  # no other array shares its last line
        memory = (
            np.frombuffer(mmap.mmap(-1, room, access=mmap.ACCESS_COPY), np.uint8)
            if sparse
            else np.zeros(room, np.uint8)
        )
        start = -memory.ctypes.data % _CACHE_LINE
        array = memory[start : start + size].view(dtype).reshape(shape)
        setattr(self.state, field, memory.ctypes.data + start)
        self.arrays[field] = array
        return array

    def fill(self, field: str, values: NDArray[Any]) -> None:
        with np.errstate(over="ignore"):
            self.allocate(field, *values.shape)[...] = values

    def allocate_list(self, n_atoms: int, most_groups: int) -> None:
        """Allocate the neighbour list and the scratch arrays of its search."""
        s = self.state
        most_chunks = n_atoms // LANES + 66  # each of at most 18 runs may end in a part-filled chunk
        for name in ("chunk_starts", "chunk_ends"):
            self.allocate(name, most_chunks)
        self.allocate("pencil_bins", 9)
        self.allocate("pencil_centres", 9, ROW)
        self.allocate("separations", BLOCK, LANES, ROW)
        self.allocate("pair_values", 2, BLOCK, LANES)
        self.allocate("extent", 3, ROW)
        least = 8 * (s.end_atom - s.first_atom) + most_chunks
        s.most_capacity = max(most_groups, least)
        self._resize_list(least)

    def grow_list(self) -> None:
        s = self.state
        if s.list_overflowed:
            self._resize_list(min(s.most_capacity, max(s.capacity, s.groups_needed) * 3 // 2))

    def _resize_list(self, groups: int) -> None:
        s = self.state
        s.list_is_whole = 0
        s.capacity = min(s.capacity, groups)  # true of both lists, should an interrupt come between them
        self.allocate("neighbours", groups, LANES)
        self.allocate("owners", groups + LANES)
        s.capacity, s.list_overflowed = groups, 0
