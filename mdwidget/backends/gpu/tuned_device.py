"""What CuPy offers on NVIDIA alone: graphs, cooperative launches and a planned inverse FFT."""

from __future__ import annotations

import weakref
from typing import Any

import cupy

from . import cupy_internals
from .device import Device, Kernel, Launch


def _checked(status: int, *results: Any) -> tuple[Any, ...]:
    if status:
        raise cupy.cuda.driver.CUDADriverError(int(status))
    return results


class TunedDevice(Device):
    portable = False

    def __init__(self, precision: str = "single") -> None:
        super().__init__(precision)
        has_acquire_loads = self._properties["major"] >= 7
        self.cooperative = has_acquire_loads and bool(self._properties["cooperativeLaunch"])
        # A mesh is a chain of small launches. Each would wait for all the blocks of the pairs beside it.
        self._stream = cupy.cuda.Stream(non_blocking=True, priority=-1)
        self._aside = cupy.cuda.Stream(non_blocking=True)

    def capture(self, launches: list[Launch]) -> Launch:
        """The same launches as one CUDA graph."""
        from cuda.bindings import driver  # AMD's environment has none

        with self._current():
            self._stream.begin_capture()
            try:
                for launch in launches:
                    launch()
            finally:
                graph = self._stream.end_capture()

            # CuPy's own instance of the graph ignores the streams' priorities.
            flags = driver.CUgraphInstantiate_flags.CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY
            (instance,) = _checked(*driver.cuGraphInstantiate(driver.CUgraph(graph.graph), int(flags)))

        def replay(keep: object = launches) -> None:
            with self._current():
                cupy.cuda.runtime.setDevice(self._id)  # gives a new thread its context
                _checked(*driver.cuGraphLaunch(instance, self._stream.ptr))

        weakref.finalize(replay, driver.cuGraphExecDestroy, instance).atexit = False
        return replay

    def leave_shared_memory(self, kernel: Kernel) -> None:
        """A kernel that takes all of it as L1 cache keeps an FFT off its processors until it is done."""
        with self._current():
            cupy_internals.set_shared_memory_carveout(kernel.function, 50)

    def beside(self, launches: list[Launch], others: list[Any]) -> list[Launch]:
        """`launches` in order and, at the same time, others from `launcher`. What follows waits for all."""

        def fork() -> None:
            with self._current():
                self._aside.wait_event(self._stream.record())
            for other in others:
                other(self._aside)

        def join() -> None:
            with self._current():
                self._stream.wait_event(self._aside.record())

        return [fork, *launches, join]

    def _backward(self, waves: Any, points: Any) -> Launch:
        return self._planned(waves, points, points.shape, "C2R")


def device_class(portable: bool) -> type[Device]:
    return Device if portable else TunedDevice
