"""A minimiser's vectors on the GPU. Only their dot products come to the host."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from ...base.checks import Floats
from ..descent import DescentVectors
from .kernels import descent as kernels
from .state import DeviceState, static_kernel

if TYPE_CHECKING:
    from .device import Kernel, Launch

_PER_PIECE, _MOST_PIECES = 1024, 256  # numbers that a warp adds up, and warps for one vector


class GpuVectors(DescentVectors):
    def __init__(self, state: DeviceState, count: int, scale: Floats) -> None:
        device, self._size = state.device, 3 * state.count
        self._state, self._device, self._count = state, device, count
        self._pieces = min(math.ceil(self._size / _PER_PIECE), _MOST_PIECES)
        self._vectors, self._scales = (
            device.zeros(count * self._size, device.real),
            device.upload(scale, device.real),
        )
        self._weights, self._sums = (
            device.zeros(size, np.float64) for size in (count, (count + 1) * self._pieces)
        )
        self._launches: dict[tuple[int, ...], Launch] = {}
        self._rows = [self._vectors[k * self._size : (k + 1) * self._size] for k in range(count)]
        self._combine, self._to, self._from, self._dot = (
            static_kernel(device, each)
            for each in (
                kernels.combine,
                kernels.to_velocities,
                kernels.from_velocities,
                kernels.dot_products,
            )
        )

    def _launcher(self, kernel: Kernel, threads: int, *args: Any) -> Launch:
        """Kept, since making a launch takes longer than running it."""
        key = id(kernel), *(arg if isinstance(arg, int) else id(arg) for arg in args)
        if key not in self._launches:
            self._launches[key] = self._device.launcher(kernel, threads, *args)
        return self._launches[key]

    def _products(self, target: int, is_gradient: bool) -> tuple[Floats, float]:
        device, threads = self._device, (self._count + 1) * self._pieces * self._device.warp
        args = self._size, self._count, self._vectors, target, self._scales, int(is_gradient), self._pieces
        self._launcher(self._dot, threads, *args, self._sums)()
        sums = device.read(self._sums).reshape(-1, self._pieces)
        if not np.isfinite(largest := float(sums[-1].max())):
            device.write(self._rows[target], np.zeros(self._size))  # or it would spoil every later product
        return sums[:-1].sum(axis=1), largest

    def combine(self, target: int, weights: Floats) -> tuple[Floats, float]:
        self._device.write(self._weights, weights)
        self._launcher(
            self._combine, self._size, self._size, self._count, self._vectors, self._weights, target
        )()
        return self._products(target, is_gradient=False)

    def to_velocities(self, source: int, times: float) -> None:
        state = self._state
        self._device.launcher(
            self._to, state.count, state.atoms, self._rows[source], self._scales, float(times)
        )()

    def from_velocities(self, target: int) -> tuple[Floats, float]:
        state = self._state
        self._launcher(self._from, state.count, state.atoms, self._rows[target], self._scales)()
        return self._products(target, is_gradient=True)
