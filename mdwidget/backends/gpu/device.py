"""One stream on one GPU: memory and launches, by only those calls that CuPy has on both CUDA and ROCm.

Launching Numba's machine code through CuPy takes a few microseconds, where Numba's own launch takes sixty.
"""

from __future__ import annotations

import contextlib
import ctypes
import functools
import threading
import typing
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import cupy
import numpy as np
from numpy.typing import DTypeLike, NDArray

from ...base.interrupts import HeldInterrupt
from ...compiler.cache import KernelCache, content_hash
from . import cupy_internals, machine_code, toolchain
from .fingerprint import fingerprint
from .installed import compiles_for_amd
from .records import REAL_NAMES, Ints

Launch = Callable[[], None]
_LINKING = threading.Lock()


class Kernel(NamedTuple):
    function: Any
    most_threads: int  # in a block, given the registers that it uses
    cached: bool


def _load(compiled: bytes) -> Any:
    module, (name, _, code) = cupy.cuda.Module(), compiled.partition(b"\0")
    module.load(code)
    return module.get_function(name.decode())


@functools.cache
def _cache(device: int) -> KernelCache[Any]:
    return KernelCache("hip" if compiles_for_amd() else "cuda", _load)


def _linked(link: toolchain.Link) -> toolchain.Function:
    """One at a time, so that kernels reach the compiler in the order asked for: the longest first."""
    with _LINKING:
        return link()


def _flatten(record: tuple[Any, ...], real: Any) -> Iterator[Any]:
    """Numba passes each item of a record as an argument of its own."""
    for item in record:
        if isinstance(item, tuple):
            yield from _flatten(item, real)
        else:
            yield real(item) if isinstance(item, float) else np.int32(item) if isinstance(item, int) else item


def free_bytes() -> int:
    """The current device's free memory, with what CuPy keeps for reuse."""
    return int(cupy.cuda.runtime.memGetInfo()[0] + cupy.get_default_memory_pool().free_bytes())


def _mark(out: Ints) -> None:
    out[0] = 1


class Device:
    """Any thread may use it. Python ints and floats in launch arguments become int32 and `real`."""

    portable, cooperative = True, False
    block = 256

    def __init__(self, precision: str = "single") -> None:
        self.precision, self.real = precision, getattr(np, REAL_NAMES[precision])
        self._id = cupy.cuda.runtime.getDevice()
        properties = self._properties = cupy.cuda.runtime.getDeviceProperties(self._id)
        self.name: str = properties["name"].decode()
        self.architecture: machine_code.Architecture = properties["major"], properties["minor"]
        self._rocm: int | None = None  # its version: the compiler is the system's, and no Python package
        if compiles_for_amd():  # code for "gfx90a" runs on "gfx90a:sramecc+:xnack-" and the like
            self.architecture = properties["gcnArchName"].decode().partition(":")[0]
            self.name = f"{self.name or 'an AMD GPU'} ({self.architecture})"
            self._rocm = cupy.cuda.runtime.runtimeGetVersion()
        self.warp: int = properties["warpSize"]
        self.processors: int = properties["multiProcessorCount"]
        self.threads: int = self.processors * properties["maxThreadsPerMultiProcessor"]
        self._stream = cupy.cuda.Stream(non_blocking=True)

    def _current(self) -> Any:
        return cupy.cuda.Device(self._id)

    def _compile(self, kernel: toolchain.Function, tilted: bool = False) -> bytes:
        """The kernel's name, a zero byte, and its machine code."""
        code = machine_code.build(kernel, self.precision, self.architecture, tilted)
        return machine_code.entry_of(kernel).encode() + b"\0" + code

    def kernel(self, key: object, link: toolchain.Link, tilted: bool = False) -> Kernel:
        """`link` gives the Python function, and is called only if nothing is cached under `key`."""
        with self._current():
            cupy.cuda.runtime.setDevice(self._id)  # gives a new thread its context
            target = self.precision, self.architecture, self._rocm, self.portable, tilted
            digest = content_hash(key, target, fingerprint())
            function, cached = _cache(self._id).get(digest, lambda: self._compile(_linked(link), tilted))
            return Kernel(function, cupy_internals.max_threads_per_block(function), cached)

    def launcher(
        self, kernel: Kernel, threads: int, *args: Any, block: int = 0, cooperative: bool = False
    ) -> Launch:
        """A launch with its arguments fixed; it keeps their arrays alive."""
        block = block or self.block
        shape, flat = ((-(-threads // block),), (block,)), tuple(_flatten(args, self.real))

        def launch(stream: Any = self._stream) -> None:
            with self._current():
                cupy.cuda.runtime.setDevice(self._id)
                kernel.function(*shape, flat, stream=stream, enable_cooperative_groups=cooperative)

        return launch

    def capture(self, launches: list[Launch]) -> Launch:
        """The same launches as one: an interrupt comes before all of them or after."""

        def replay() -> None:
            with HeldInterrupt(strict=True):
                for launch in launches:
                    launch()

        return replay

    def leave_shared_memory(self, kernel: Kernel) -> None:
        """Keep some shared memory free for an FFT that runs at the same time. One stream runs none."""

    def beside(self, launches: list[Launch], others: list[Any]) -> list[Launch]:
        """`launches` in order, and others that do not depend on them."""
        return [*others, *launches]

    def transforms(self, values: Any, spectrum: Any, shape: tuple[int, int, int]) -> tuple[Launch, Launch]:
        """The FFT from `values` to `spectrum` and the one back, not normalised. Each may spoil its input."""
        points = values.reshape(shape)
        waves = spectrum.view(np.result_type(self.real, np.complex64)).reshape(*shape[:2], -1)
        return self._planned(points, waves, shape, "R2C"), self._backward(waves, points)

    def _planned(self, source: Any, target: Any, shape: tuple[int, int, int], kind: str) -> Launch:
        from cupyx.scipy.fft import get_fft_plan

        with self._current(), self._stream:
            plan = get_fft_plan(source, shape, (0, 1, 2), kind)

        def launch() -> None:
            with self._current(), self._stream:
                cupy_internals.run_fft(plan, source, target, forward=kind == "R2C")

        return launch

    def _backward(self, waves: Any, points: Any) -> Launch:
        """On ROCm CuPy refuses to plan this in three dimensions, and goes an axis at a time."""

        def launch() -> None:
            with self._current(), self._stream:
                points[...] = cupy.fft.irfftn(waves, points.shape, (0, 1, 2), norm="forward")

        return launch

    @contextlib.contextmanager
    def after_caller(self) -> Iterator[None]:
        """Run CuPy's own operations on this stream, once the caller's arrays are ready, and wait for them."""
        with self._current():
            cupy.cuda.get_current_stream().synchronize()
            with self._stream:
                yield
            self._stream.synchronize()

    def free_memory(self) -> int:
        with self._current():
            return free_bytes()

    def release(self) -> None:
        """Give back what CuPy keeps for reuse on this stream."""
        with self._current():
            cupy.get_default_memory_pool().free_all_blocks(self._stream)

    def zeros(self, size: int, dtype: DTypeLike) -> Any:
        with self._current(), self._stream:
            try:
                return cupy.zeros(max(size, 1), dtype)
            except cupy.cuda.memory.OutOfMemoryError:
                raise MemoryError(
                    f"the GPU has no room for {size * np.dtype(dtype).itemsize / 1e9:.2g} GB more: "
                    "use fewer atoms, a shorter cutoff or single precision"
                ) from None

    def upload(self, values: NDArray[Any], dtype: DTypeLike) -> Any:
        array = self.zeros(values.size, dtype)
        self.write(array, values)
        return array

    def write(self, array: Any, values: NDArray[Any]) -> None:
        """Into the start of `array`. The copy leaves pageable memory before this returns."""
        flat = np.ascontiguousarray(values, dtype=array.dtype)
        with self._current():
            array.data.copy_from_host_async(flat.ctypes.data, flat.nbytes, self._stream)

    def read(self, array: Any) -> NDArray[Any]:
        with self._current():
            return typing.cast(NDArray[Any], array.get(stream=self._stream))

    def start_read(self, array: Any) -> NDArray[Any]:
        """As `read`, but the values are there only after `wait`. CuPy reuses the page-locked memory."""
        with self._current():
            memory = None
            with contextlib.suppress(cupy.cuda.runtime.CUDARuntimeError):
                memory = cupy.cuda.alloc_pinned_memory(array.nbytes)
            if memory is None:
                return self.read(array)
            values: NDArray[Any] = np.frombuffer(memory, array.dtype, array.size)
            array.data.copy_to_host_async(ctypes.c_void_p(values.ctypes.data), values.nbytes, self._stream)
        return values

    def wait(self) -> None:
        with self._current():
            self._stream.synchronize()

    def copy(self, target: Any, source: Any) -> None:
        with self._current():
            target.data.copy_from_device_async(source.data, source.nbytes, self._stream)

    def self_test(self) -> None:
        """Compile afresh and run: a cached kernel would hide a broken compiler."""
        out = self.zeros(1, np.int32)
        self.launcher(Kernel(_load(self._compile(_mark)), 1, False), 1, out)()
        if self.read(out)[0] != 1:
            raise RuntimeError("it ran, but wrote nothing")
        if self._rocm:  # CuPy's own kernels, which Ewald needs there, take another way through ROCm
            with self.after_caller():
                cupy.negative(out)
