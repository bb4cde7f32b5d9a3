"""One stream on one GPU: memory, launches and graphs, all through CuPy.

Launching Numba's machine code through CuPy takes a few microseconds, where Numba's own launch takes sixty.
"""

from __future__ import annotations

import contextlib
import functools
import typing
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import cupy
import numpy as np
from numpy.typing import DTypeLike, NDArray

from ...compiler.cache import KernelCache, content_hash
from . import toolchain
from .helpers import HELPERS, Job
from .kernels.primitives import WARP
from .records import Ints

_MAX_THREADS_ATTRIBUTE = 0  # CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK
_CARVEOUT_ATTRIBUTE = 9  # CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, in per cent
Launch = Callable[[], None]


class Kernel(NamedTuple):
    function: Any
    most_threads: int  # in a block, given the registers that it uses
    cached: bool


def _load(cubin: bytes) -> Any:
    module = cupy.cuda.Module()
    module.load(cubin)
    return module.get_function(toolchain.ENTRY)


@functools.cache
def _cache(device: int) -> KernelCache[Any]:
    return KernelCache("cuda", _load)


def _flatten(value: Any, real: Any) -> Iterator[Any]:
    """Numba passes each item of a record as an argument of its own."""
    if isinstance(value, tuple):
        for item in value:
            yield from _flatten(item, real)
    elif isinstance(value, float):
        yield real(value)
    elif isinstance(value, int):
        yield np.int32(value)
    else:
        yield value


def _mark(out: Ints) -> None:
    out[0] = 1


class Device:
    """Any thread may use it. Python ints and floats in launch arguments become int32 and `real`."""

    warp = WARP
    block = 256

    def __init__(self, precision: str = "single") -> None:
        self.precision, self.real = precision, getattr(np, toolchain.REAL_NAMES[precision])
        self._id = cupy.cuda.runtime.getDevice()
        properties = cupy.cuda.runtime.getDeviceProperties(self._id)
        self.name: str = properties["name"].decode()
        self.capability = properties["major"], properties["minor"]
        self.processors: int = properties["multiProcessorCount"]
        self.threads: int = self.processors * properties["maxThreadsPerMultiProcessor"]
        self.cooperative = bool(properties["cooperativeLaunch"])
        self._stream, self._aside = cupy.cuda.Stream(non_blocking=True), cupy.cuda.Stream(non_blocking=True)

    def _current(self) -> Any:
        return cupy.cuda.Device(self._id)

    def kernel(self, key: object, source: Callable[[], Callable[..., None]], tilted: bool = False) -> Kernel:
        """`source` gives the Python function, and is called only if nothing is cached under `key`."""
        build = functools.partial(HELPERS.compile, Job(source, self.precision, self.capability, tilted))
        with self._current():
            cupy.cuda.runtime.setDevice(self._id)  # gives a new thread its context
            digest = content_hash(key, tilted, self.precision, self.capability, toolchain.fingerprint())
            function, cached = _cache(self._id).get(digest, build)
            return Kernel(
                function, cupy.cuda.driver.funcGetAttribute(_MAX_THREADS_ATTRIBUTE, function.ptr), cached
            )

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
        """The same launches as one CUDA graph."""
        with self._current():
            self._stream.begin_capture()
            try:
                for launch in launches:
                    launch()
            finally:
                graph = self._stream.end_capture()

        def replay(keep: object = launches) -> None:
            with self._current():
                graph.launch(self._stream)

        return replay

    def leave_shared_memory(self, kernel: Kernel) -> None:
        """A kernel that takes it all as cache keeps an FFT off its processors until it is done."""
        with self._current():
            cupy.cuda.driver.funcSetAttribute(kernel.function.ptr, _CARVEOUT_ATTRIBUTE, 50)

    def beside(self, launches: list[Launch], other: Callable[..., None]) -> list[Launch]:
        """`launches` in order and, at the same time, one more from `launcher`. What follows waits for all."""

        def fork() -> None:
            with self._current():
                self._aside.wait_event(self._stream.record())
            other(self._aside)

        def join() -> None:
            with self._current():
                self._stream.wait_event(self._aside.record())

        return [fork, *launches, join]

    def transforms(self, values: Any, spectrum: Any, shape: tuple[int, int, int]) -> tuple[Launch, Launch]:
        """The FFT from `values` to `spectrum`, and the one back. Neither is normalised."""
        from cupy.cuda import cufft
        from cupyx.scipy.fft import get_fft_plan

        points = values.reshape(shape)
        waves = spectrum.view(np.result_type(self.real, np.complex64)).reshape(*shape[:2], -1)

        def transform(source: Any, target: Any, kind: str, direction: int) -> Launch:
            with self._current(), self._stream:
                plan = get_fft_plan(source, shape, (0, 1, 2), kind)

            def launch() -> None:
                with self._current(), self._stream:
                    plan.fft(source, target, direction)

            return launch

        forward = transform(points, waves, "R2C", cufft.CUFFT_FORWARD)
        return forward, transform(waves, points, "C2R", cufft.CUFFT_INVERSE)

    @contextlib.contextmanager
    def after_caller(self) -> Iterator[None]:
        """Run CuPy's own operations on this stream, once the caller's arrays are ready, and wait for them."""
        with self._current():
            cupy.cuda.get_current_stream().synchronize()
            with self._stream:
                yield
            self._stream.synchronize()

    def free_memory(self) -> int:
        """In bytes, with what CuPy keeps for reuse."""
        with self._current():
            return int(cupy.cuda.runtime.memGetInfo()[0] + cupy.get_default_memory_pool().free_bytes())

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

    def copy(self, target: Any, source: Any) -> None:
        with self._current():
            target.data.copy_from_device_async(source.data, source.nbytes, self._stream)

    def self_test(self) -> None:
        """Compile afresh and run: a cached kernel would hide a broken compiler."""
        out = self.zeros(1, np.int32)
        cubin = toolchain.to_cubin(toolchain.to_ptx(_mark, self.precision, self.capability), self.capability)
        self.launcher(Kernel(_load(cubin), 1, False), 1, out)()
        if self.read(out)[0] != 1:
            raise RuntimeError("it ran, but wrote nothing")
