"""Stencils on CuPy arrays: one launch of one generated kernel, whatever the length."""

from __future__ import annotations

import functools
from typing import Any

import cupy
import numpy as np

from ...compiler.stencil import Formulas
from . import toolchain
from .device import Device
from .device import free_bytes as free_on_device
from .installed import is_portable
from .kernels import stencil as kernels
from .tuned_device import device_class

xp = cupy
_MOST_ENTRIES = 2_000_000_000  # threads and sparse indices are numbered in 32 bits


@functools.cache
def _device(number: int, precision: str, portable: bool) -> Device:
    with cupy.cuda.Device(number):
        return device_class(portable)(precision)


def _run(kernel: Any, formulas: Formulas, real: Any, u: Any, du: Any, *results: tuple[int, Any]) -> list[Any]:
    """`results` are the size and type of each array that the kernel fills. They start as zeros."""
    entries = len(u) * len(formulas.columns)
    if entries > _MOST_ENTRIES:
        raise MemoryError(
            f"the result would have {entries:,} entries, and {_MOST_ENTRIES:,} is the most on a GPU: "
            "use fewer points, or a NumPy array"
        )
    home = (u if isinstance(u, cupy.ndarray) else du).device.id
    device = _device(home, "single" if real == np.float32 else "double", is_portable())
    text = formulas.source()
    link = functools.partial(toolchain.link_generated, kernel, text, device.precision, device.portable)
    compiled = device.kernel(("stencil", kernel.__name__, text), link)
    with device.after_caller():
        points = cupy.ascontiguousarray(cupy.asarray(u), real)
        moves = points if du is u else cupy.ascontiguousarray(cupy.asarray(du), real)
        constants = device.upload(formulas.constants, real)
        arrays = [cupy.zeros(size, dtype) for size, dtype in results]
        device.launcher(compiled, len(u), points, moves, len(u), constants, *arrays)()
    return arrays


def apply(formulas: Formulas, real: Any, u: Any, du: Any) -> Any:
    return _run(kernels.apply, formulas, real, u, du, (len(u), real))[0]


def dense(formulas: Formulas, real: Any, u: Any) -> Any:
    return _run(kernels.dense, formulas, real, u, u, (len(u) ** 2, real))[0].reshape(len(u), len(u))


def sparse(formulas: Formulas, real: Any, u: Any) -> Any:
    from cupyx.scipy.sparse import csr_matrix

    n, size = len(u), len(u) * len(formulas.columns)
    rows = _run(kernels.sparse, formulas, real, u, u, (size, real), (size, np.int32), (n + 1, np.int32))
    with cupy.cuda.Device(u.device.id):
        return csr_matrix(tuple(rows), shape=(n, n))


def free_bytes(u: Any) -> int:
    with cupy.cuda.Device(u.device.id):
        return free_on_device()
