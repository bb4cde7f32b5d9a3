"""The GPU's observer: CuPy's array operations, and one kernel that counts pairs."""

from __future__ import annotations

from contextlib import AbstractContextManager
from typing import Any

import cupy
import numpy as np

from ...base.checks import Floats
from ..cpu.observer import CpuObserver
from ..engine import Engine
from ..observer import BOX_UNITS, Observer, Pairs, cell_numbers
from .kernels.pair_histogram import COPIES, PairHistogram, count_pairs
from .state import DeviceState, as_matrix, static_kernel


class GpuObserver(Observer):
    xp = cupy
    MOST_ON_HOST = 5000  # atoms: more than any preset has

    def __init__(self, engine: Engine, state: DeviceState) -> None:
        self._engine, self._state, self._device = engine, state, state.device

    def for_light_work(self) -> Observer:
        """CuPy compiles each array operation at its first use, and a widget's first frame would wait."""
        return CpuObserver(self._engine) if self._state.count <= self.MOST_ON_HOST else self

    def on_device(self) -> AbstractContextManager[None]:
        return self._device.after_caller()

    def _by_id(self, rows: Any) -> Any:
        return rows.reshape(-1, 4)[self._state.atoms.slots][:, :3].astype(np.float64)

    def positions(self) -> Any:
        state = self._state
        shifts = state.shifts(state.atoms.images.reshape(-1, 3), cupy) + cupy.asarray(state.origin)
        return self._by_id(state.front_positions) + shifts

    def velocities(self) -> Any:
        return self._by_id(self._state.atoms.velocities)

    def to_host(self, array: Any) -> Floats:
        return self._device.read(array).astype(np.float64)

    def _count(
        self, coordinates: Any, box: Floats, cells: Any, pairs: Pairs, width: float, bins: int
    ) -> Floats:
        device, cells = self._device, np.where(cells >= 3, cells, 1)
        numbers = cell_numbers(coordinates, cells).astype(np.int32)
        order = cupy.argsort(numbers)
        histogram = PairHistogram(
            len(order),
            coordinates.view(np.int32)[:, order].ravel(),
            numbers[order],
            order.astype(np.int32),
            pairs.kinds,
            int(pairs.unlike),
            pairs.skipped_starts,
            pairs.skipped,
            (int(cells[0]), int(cells[1]), int(cells[2])),
            as_matrix(box / BOX_UNITS / width),
            bins,
        )
        counts = device.zeros(COPIES * bins, np.int64)
        device.launcher(static_kernel(device, count_pairs), histogram.n, histogram, counts)()
        return self.to_host(counts.reshape(COPIES, bins).sum(axis=0))
