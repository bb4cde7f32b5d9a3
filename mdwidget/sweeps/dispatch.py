"""Hands points to a Dask cluster, and takes the answers as they come.

Dask holds a worker's death against every task that it had given to that worker, running or waiting, and gives
a task up after `allowed-failures` deaths. So a point that Dask gives up is only a suspect: it runs once more
at the end, with no other point beside it.
"""

import asyncio
import concurrent.futures
import contextlib
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable
from typing import Any

import dask
from distributed import KilledWorker

from .task import Answer, Failure, sweep_point

_POLL = 0.5  # seconds between two counts of the workers
_KILLED = Failure(
    "KilledWorker: this point's worker died each time that it ran, also with no other point running. "
    "It may crash the process, or run out of memory"
)


class ClusterLostError(Exception):
    """No more answers can come."""


async def _fetch(future: Any) -> Any:
    """The result, awaited on the client's loop: a blocking call could hang if its worker has died."""
    return await future


class Dispatcher:
    def __init__(self, client: Any, arguments: Callable[[int], Any], capacity: Callable[[], int]) -> None:
        """`capacity` is polled. It says how many points may run at once, or raises ClusterLostError."""
        self._client, self._arguments, self._capacity = client, arguments, capacity
        self._running: dict[concurrent.futures.Future[Any], tuple[int, Any]] = {}

    def answers(self, indices: Iterable[int]) -> Generator[tuple[int, Answer], None, None]:
        """Each point's index and answer, as they finish. Closing this cancels those that still run."""
        suspects = []
        try:
            for index, answer in self._run_all(indices, alone=False):
                if answer is _KILLED:
                    suspects.append(index)
                else:
                    yield index, answer
            yield from self._run_all(suspects, alone=True)
        finally:
            self._cancel()

    def _run_all(self, indices: Iterable[int], alone: bool) -> Generator[tuple[int, Answer], None, None]:
        waiting, capacity, next_poll = deque(indices), 1, 0.0
        while waiting or self._running:
            if time.monotonic() >= next_poll:
                capacity, next_poll = self._capacity(), time.monotonic() + _POLL
            while waiting and len(self._running) < (1 if alone else capacity):
                self._submit(waiting.popleft())
            done, _ = concurrent.futures.wait(self._running, _POLL, concurrent.futures.FIRST_COMPLETED)
            for fetch in sorted(done, key=lambda fetch: fetch.cancelled() or bool(fetch.exception())):
                index, future = self._running.pop(fetch)
                answer = self._answer(fetch)
                future.release()
                yield index, answer

    def _submit(self, index: int) -> None:
        if self._client.status != "running":
            raise ClusterLostError("the client lost its cluster")
        # Dask would advise scattering a large System, but scattered data dies with its worker.
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
            future = self._client.submit(sweep_point, *self._arguments(index), pure=False)
        fetch = asyncio.run_coroutine_threadsafe(_fetch(future), self._client.loop.asyncio_loop)
        self._running[fetch] = index, future

    def _answer(self, fetch: concurrent.futures.Future[Answer]) -> Answer:
        try:
            return fetch.result()
        except KilledWorker:
            return _KILLED
        except concurrent.futures.CancelledError:
            raise ClusterLostError("the cluster closed, restarted or cancelled the sweep") from None
        except Exception as error:  # such as a worker that lacks mdwidget
            return Failure.of(error)

    def _cancel(self) -> None:
        running, self._running = self._running, {}
        with contextlib.suppress(Exception):  # the cluster may be gone
            for fetch in running:
                fetch.cancel()
            if running and self._client.status == "running":
                self._client.cancel([future for _, future in running.values()])
