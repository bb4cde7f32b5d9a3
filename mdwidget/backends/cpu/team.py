"""The threads that help with a large system.

How the atoms are sliced depends on their number alone, and sums over slices are taken in order, so the bits
do not depend on the size of the team. The calling thread does whatever no helper has claimed: it never waits
for one that has not started, has left, or was lost in a fork. Helpers leave once there is no work.
"""

from __future__ import annotations

import contextlib
import ctypes
import itertools
import os
import sys
import threading
from typing import Any

import numpy as np

from .native import Function
from .slices import Slice
from .state import LANES, LINE, ROW, TILE, State

LEAST_PER_SLICE = 600  # atoms; never under a tile
SLICE_COUNTS = 8, 16, 24, 48  # which many numbers of cores divide


def slices_for(n_atoms: int) -> int:
    """One thread takes the atoms whole, which is about a tenth faster."""
    count = max((count for count in SLICE_COUNTS if count * LEAST_PER_SLICE <= n_atoms), default=1)
    return count if count > 1 and thread_count() > 1 else 1


def thread_count() -> int:
    chosen = os.environ.get("MDWIDGET_THREADS", "").strip()
    if not chosen:
        from loky import cpu_count  # heeds affinity and cgroup quotas

        return int(cpu_count())
    if not chosen.isdecimal() or int(chosen) < 1:
        raise ValueError(
            f"MDWIDGET_THREADS is {chosen!r}: set it to a whole number from 1 up, or unset it for every core"
        )
    return int(chosen)


def _ways_to_wait() -> dict[str, Any]:
    if sys.platform == "win32":
        give_way, sleep, nap = ctypes.windll.kernel32.SwitchToThread, ctypes.windll.kernel32.Sleep, 1  # ms
    else:
        library = ctypes.CDLL(None)
        give_way, sleep, nap = library.sched_yield, library.usleep, 150  # microseconds
    addresses = [ctypes.cast(function, ctypes.c_void_p).value for function in (give_way, sleep)]
    return {"give_way": addresses[0], "sleep": addresses[1], "nap": nap}


class Team:
    def __init__(self, leader: Slice, real: np.dtype[Any], count: int) -> None:
        s, self._leader = leader.state, leader
        s.n_tiles = tiles = -(-s.n_atoms // TILE)
        cuts = [min(k * tiles // count * TILE, s.n_atoms) for k in range(count + 1)]
        self.slices = [Slice(real, first, end) for first, end in itertools.pairwise(cuts)]
        for part, touched in zip(self.slices, leader.allocate("all_touched", count, tiles), strict=True):
            part.state.is_slice, part.state.touched = 1, touched.ctypes.data
            # Only the touched tiles of these two are ever used, so most of their pages stay unmapped.
            part.allocate("own_force", tiles * TILE + LANES, ROW)
            part.allocate("search_x", tiles * TILE + LANES)

        leader.allocate("board", 2 + count, LINE)
        common = _ways_to_wait() | {"seats": min(thread_count(), count), "board": s.board}
        for name, value in common.items():
            setattr(s, name, value)
        self._seats = [
            State(seat=k, leader=leader.address, n_slices=count, **common) for k in range(1, s.seats)
        ]
        self._helpers: dict[int, threading.Thread] = {}

    def muster(self, serve: Function) -> None:
        """Start the helpers that are not there."""
        for seat in self._seats:
            helper = self._helpers.get(seat.seat)
            if helper is None or not helper.is_alive():
                helper = threading.Thread(
                    target=self._help, args=(serve, seat), name="mdwidget-cpu", daemon=True
                )
                with contextlib.suppress(RuntimeError):  # no more threads are allowed, or Python is exiting
                    helper.start()
                    self._helpers[seat.seat] = helper

    def _help(self, serve: Function, seat: State) -> None:
        """Holding `self` keeps the board alive, even if the simulation is dropped."""
        serve.call(ctypes.addressof(seat), 0, 0)
