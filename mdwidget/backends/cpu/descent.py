"""A minimiser's vectors on the CPU. einsum does the sums, since BLAS would wake its threads for each."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...base.checks import Floats
from ..descent import DescentVectors


class CpuVectors(DescentVectors):
    def __init__(self, arrays: Mapping[str, NDArray[Any]], count: int, scale: Floats) -> None:
        self._arrays, self._n, self._scale = arrays, len(scale), scale[:, None]
        self._vectors = np.zeros((count, len(scale), 3))

    def _fill(self, target: int, values: Floats, sizes: Floats) -> tuple[Floats, float]:
        largest = float(np.abs(sizes).max())
        self._vectors[target] = values if np.isfinite(largest) else 0  # or 0 times it would spoil a sum
        return np.einsum("kia,ia->k", self._vectors, self._vectors[target]), largest

    def combine(self, target: int, weights: Floats) -> tuple[Floats, float]:
        values = np.einsum("k,kia->ia", weights, self._vectors)
        return self._fill(target, values, values / self._scale)

    def to_velocities(self, source: int, times: float) -> None:
        moves = self._vectors[source] * (times / self._scale)
        self._arrays["velocity"][: self._n, :3] = moves.take(self._arrays["order"][: self._n], axis=0)

    def from_velocities(self, target: int) -> tuple[Floats, float]:
        a, n = self._arrays, self._n
        forces = (a["velocity"][:n] * a["mass"][:n]).take(a["rank"][:n], axis=0)[:, :3]
        return self._fill(target, -forces / self._scale, forces)
