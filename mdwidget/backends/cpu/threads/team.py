"""The team of threads that runs a large system: the calling thread, and workers.

How the atoms are sliced depends on their number alone, and sums over slices are taken in order, so the bits
do not depend on the size of the team. The calling thread does whatever no worker has claimed: it never waits
for one that has not started, has left, or was lost in a fork. Workers leave once there is no work.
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

from ..native import Function
from ..state import LANES, LINE, ROW, TILE, KernelState
from .slices import Slice

LEAST_PER_SLICE = 600  # atoms; never under a tile
SLICE_COUNTS = 8, 16, 24, 48  # which many numbers of cores divide


def slices_for(n_atoms: int) -> int:
    """The number of slices. With one thread it is one, which is about a tenth faster."""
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


def _waiting_functions() -> dict[str, Any]:
    if sys.platform == "win32":
        functions, time = (ctypes.windll.kernel32.SwitchToThread, ctypes.windll.kernel32.Sleep), 1  # ms
    else:
        library = ctypes.CDLL(None)
        functions, time = (library.sched_yield, library.usleep), 150  # microseconds
    yield_core, sleep = (ctypes.cast(function, ctypes.c_void_p).value for function in functions)
    return {"yield_core": yield_core, "sleep": sleep, "sleep_time": time}


class Team:
    def __init__(self, leader: Slice, real: np.dtype[Any], count: int) -> None:
        s, self._leader = leader.state, leader
        s.n_tiles = tiles = -(-s.n_atoms // TILE)
        cuts = [min(k * tiles // count * TILE, s.n_atoms) for k in range(count + 1)]
        self.slices = [Slice(real, first, end) for first, end in itertools.pairwise(cuts)]
        touched = leader.allocate("all_touched", count, tiles)
        rows = leader.allocate("row_forces", count, tiles * TILE, ROW, sparse=True)
        for k, part in enumerate(self.slices):
            part.state.is_slice, part.state.number = 1, k
            part.state.touched, part.state.row_force = touched[k].ctypes.data, rows[k].ctypes.data
            # Only the touched tiles of these two are ever used, so most of their pages stay unmapped.
            part.allocate("own_force", tiles * TILE + LANES, ROW, sparse=True)
            part.allocate("search_x", tiles * TILE + LANES, sparse=True)

        leader.allocate("counters", 2 + count, LINE)
        common = _waiting_functions() | {"n_threads": min(thread_count(), count), "counters": s.counters}
        for name, value in common.items():
            setattr(s, name, value)
        self._thread_states = [
            KernelState(thread=k, leader=leader.address, n_slices=count, **common)
            for k in range(1, s.n_threads)
        ]
        self._workers: dict[int, threading.Thread] = {}

    def start_workers(self, serve: Function) -> None:
        """Start those that are not running."""
        for state in self._thread_states:
            worker = self._workers.get(state.thread)
            if worker is None or not worker.is_alive():
                worker = threading.Thread(
                    target=self._work, args=(serve, state), name="mdwidget-cpu", daemon=True
                )
                with contextlib.suppress(RuntimeError):  # no more threads are allowed, or Python is exiting
                    worker.start()
                    self._workers[state.thread] = worker

    def _work(self, serve: Function, state: KernelState) -> None:
        """Run a worker. Holding `self` keeps the counters alive, even if the simulation is dropped."""
        serve.call(ctypes.addressof(state), 0, 0)
