"""Second derivatives on the GPU. Each kernel compiles when it is first used."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import cupy
import numpy as np
import scipy.sparse

from ...compiler.hessian import Curvature
from ..engine import Derivatives
from . import toolchain
from .kernels import tangents
from .plans import Plan
from .records import ForceArrays, SparseRows
from .state import DeviceState

if TYPE_CHECKING:
    from .device import Kernel

_MOST_ENTRIES = 2**31 - 1


class GpuDerivatives(Derivatives):
    """Reads the engine's own sorted atoms and neighbour list, so it is good until they next change."""

    xp = cupy

    def __init__(self, curvature: Curvature, state: DeviceState, plan: Plan, field: ForceArrays) -> None:
        self._curvature, self._n, device = curvature, state.count, state.device
        lists = plan.full_lists()
        self._device, self._atoms, self._threads = device, state.atoms, state.count << lists.lane_bits
        field = field._replace(constants=device.upload(curvature.constants, device.real))
        self._where = state.atoms, state.box, lists, field, state.front
        self._tilted, self.solves_on_device = state.cell.tilted, not device.portable

    def _kernel(self, kernel: toolchain.Function) -> Kernel:
        device, curvature = self._device, self._curvature
        arguments = kernel, curvature, device.precision, device.portable
        link = functools.partial(toolchain.link_curvature, *arguments)
        return device.kernel((kernel.__name__, curvature.source, curvature.columns), link, self._tilted)

    def free_bytes(self) -> int:
        return self._device.free_memory()

    @functools.cached_property
    def _jvp(self) -> tuple[Any, Any, Callable[[], None]]:
        """One graph over fixed buffers: preparing two launches would take longer than running them."""
        device, n = self._device, self._n
        given, moves, result = (device.zeros(width * n, device.real) for width in (3, 4, 3))
        launches = [
            device.launcher(self._kernel(tangents.sort_direction), n, self._atoms, given, moves),
            device.launcher(self._kernel(tangents.jvp), self._threads, *self._where, moves, result),
        ]
        return given, result, device.capture(launches)

    def jvp(self, direction: Any) -> Any:
        given, result, launch = self._jvp
        with self._device.after_caller():
            self._device.copy(given, cupy.ascontiguousarray(direction, given.dtype))
            launch()
            return result.copy().reshape(-1, 3)

    def _rows(self) -> SparseRows:
        device, n, kernel = self._device, self._n, self._kernel(tangents.hessian)
        with device.after_caller():
            counts = cupy.zeros(n + 1, np.int32)
            unused = SparseRows(counts, counts, counts, counts)
            device.launcher(kernel, n * device.warp, *self._where, 0, counts, unused)()
            starts = counts.cumsum(dtype=np.int64)
            size = 9 * int(starts[-1])
            if size > _MOST_ENTRIES:
                raise MemoryError(
                    f"the sparse Hessian would have {size:.2g} entries, and {_MOST_ENTRIES:.2g} is the most: "
                    "use sim.jvp, which needs no matrix"
                )
            rows = cupy.empty(3 * n + 1, np.int32), cupy.empty(size, np.int32), cupy.empty(size, device.real)
            matrix = SparseRows(starts, *rows)
            device.launcher(kernel, n * device.warp, *self._where, 1, counts, matrix)()
            return matrix

    def hessian(self) -> Any:
        rows = self._rows()
        arrays = tuple(map(self._device.read, (rows.values, rows.columns, rows.row_starts)))
        return scipy.sparse.csr_matrix(arrays, shape=(3 * self._n,) * 2)

    def hessian_on_device(self) -> Any:
        rows = self._rows()
        return self.sparse_on_device((rows.values, rows.columns, rows.row_starts))

    def sparse_on_device(self, matrix: Any) -> Any:
        from cupyx.scipy.sparse import csr_matrix

        with self._device.after_caller():
            return csr_matrix(matrix, shape=(3 * self._n,) * 2)

    def dense_hessian(self) -> Any:
        device, size, rows = self._device, 3 * self._n, self._rows()
        with device.after_caller():
            dense = cupy.zeros((size, size), device.real)
            device.launcher(self._kernel(tangents.scatter_rows), size, size, rows, dense, block=device.warp)()
            return dense
