"""One sweep, from checking its arguments to its table."""

import contextlib
import inspect
import reprlib
import time
from collections.abc import Callable, Generator
from typing import Any, cast

import pandas as pd
from distributed import Client

from ..base import checks
from .dispatch import ClusterLostError, Dispatcher
from .grid import Point, expand
from .local import environments, local_cluster
from .report import Bar, warn
from .resuming import StoredSweep
from .shipping import Payloads
from .table import Outcome, table
from .task import Answer, Failure, Finished, task_options, unpack

TIMEOUT = 120.0  # seconds with no worker, after which a local cluster is given up and another is remarked on
_TRIES, _RECONNECTING = 3, 30.0  # for a local cluster's connection; seconds


def run(
    make_simulation: Any,
    grid: Any,
    measure: Any,
    client: Any,
    store: Any,
    workers: Any,
    progress: Any,
    rerun_changed: Any,
) -> Any:
    workers = None if workers is None else checks.whole_number("workers", workers, at_least=1)
    _check_cluster(client, workers)
    progress = checks.flag("progress", progress)
    rerun_changed = checks.flag("rerun_changed", rerun_changed)
    names, points = expand(grid.to_dict("records") if isinstance(grid, pd.DataFrame) else grid)
    _check_functions(make_simulation, measure, points)
    payloads = Payloads((make_simulation, measure), points)

    with contextlib.ExitStack() as stack:
        outcomes: dict[int, Outcome] = {}
        stored = None
        if store is not None:
            stored = StoredSweep(store, points, payloads)
            stack.callback(stored.close)
            outcomes |= stored.results(client, rerun_changed, progress)

        def arguments(index: int) -> tuple[bytes, str]:
            return payloads[index], task_options(payloads.imported, stored.names(index) if stored else None)

        if left := [index for index in range(len(points)) if index not in outcomes]:
            bar = stack.enter_context(contextlib.closing(Bar(len(points), len(outcomes), progress)))
            exists = None
            if client is None:
                client, exists = stack.enter_context(local_cluster(environments(workers, len(left))))
            capacity = _WorkerMonitor(client, exists, bar).capacity
            dispatcher = Dispatcher(client, arguments, capacity)
            answers = _local_answers(dispatcher, left, client, exists) if exists else dispatcher.answers(left)
            try:
                for index, answer in stack.enter_context(contextlib.closing(answers)):
                    if stored and isinstance(answer, Finished):
                        stored.add(index, answer)
                    outcomes[index] = unpack(answer)
                    bar.add(failed=isinstance(outcomes[index], Failure))
            except ClusterLostError as error:  # raising would lose the finished points
                warn(f"{error}, so {len(points) - len(outcomes):,} of {len(points):,} points did not finish")
                outcomes = dict.fromkeys(left, Failure(f"Not finished: {error}")) | outcomes
            else:
                if all(isinstance(outcome, Failure) for outcome in outcomes.values()):
                    warn(f"every point failed, the first with {cast(Failure, outcomes[0]).text}")
    result = table(names, points, [outcomes[index] for index in range(len(points))])
    # pandas aligns by index, as in grid["pressure"] = result.pressure.
    return result.set_axis(grid.index) if isinstance(grid, pd.DataFrame) else result


def _local_answers(
    dispatcher: Dispatcher, left: list[int], client: Any, exists: Callable[[], bool]
) -> Generator[tuple[int, Answer], None, None]:
    """The answers, submitting points again if the connection drops, since Dask then forgets them."""
    waiting = dict.fromkeys(left)
    for tries_left in reversed(range(_TRIES)):
        try:
            with contextlib.closing(dispatcher.answers(list(waiting))) as answers:
                for index, answer in answers:
                    del waiting[index]
                    yield index, answer
            return
        except ClusterLostError:
            if not (tries_left and _reconnects(client, exists)):
                raise


def _reconnects(client: Any, exists: Callable[[], bool]) -> bool:
    """Whether the client is connected again, to a cluster that still has workers."""
    deadline = time.monotonic() + _RECONNECTING
    while exists() and client.status == "connecting" and time.monotonic() < deadline:
        time.sleep(0.05)
    with contextlib.suppress(Exception):  # as in `_WorkerMonitor.capacity`
        return exists() and client.status == "running" and bool(client.nthreads())
    return False


def _check_cluster(client: Any, workers: Any) -> None:
    if client is None:
        return
    if not isinstance(client, Client):
        raise TypeError(
            f"client is {reprlib.repr(client)}: give distributed.Client(cluster_or_address), or None"
        )
    if workers is not None:
        raise ValueError("workers= sizes the cluster that a sweep starts itself: with a client, leave it out")
    if client.asynchronous:
        raise TypeError("this client is asynchronous: make one without asynchronous=True")
    if client.status != "running":
        raise ValueError(f"this client is {client.status}: connect a new one, or leave it out")


def _check_functions(make_simulation: Any, measure: Any, points: list[Point]) -> None:
    for name, function in (("make_simulation", make_simulation), ("measure", measure)):
        if not callable(function):
            raise TypeError(f"{name} is {reprlib.repr(function)}: give a function, without calling it")
    if error := _mismatch(measure, (None,), ()):
        raise TypeError(f"measure must take the simulation as its one argument ({error})")
    for names in dict.fromkeys(map(tuple, points)):
        if error := _mismatch(make_simulation, (), names):
            raise TypeError(
                f"make_simulation cannot be called with {', '.join(names) or 'no parameters'} ({error}): "
                "give the grid the names of its arguments"
            )


def _mismatch(function: Any, arguments: tuple[Any, ...], names: tuple[str, ...]) -> TypeError | None:
    try:
        with contextlib.suppress(ValueError):  # some built-in functions have no signature
            inspect.signature(function, follow_wrapped=False).bind(*arguments, **dict.fromkeys(names))
    except TypeError as error:
        return error
    return None


class _WorkerMonitor:
    """Counts the workers, so that a sweep with none is never silent for long."""

    def __init__(self, client: Any, exists: Callable[[], bool] | None, bar: Bar) -> None:
        self._client, self._exists, self._bar = client, exists, bar
        self._last_seen, self._warned = time.monotonic(), False

    def capacity(self) -> int:
        """How many points may be submitted at once."""
        if self._exists and not self._exists():
            raise ClusterLostError("the local cluster ended")
        try:
            threads = self._client.nthreads()
        except Exception as error:
            raise ClusterLostError("the client lost its cluster") from error
        self._bar.show_workers(len(threads))
        if threads:
            self._last_seen, self._warned = time.monotonic(), False
        elif time.monotonic() - self._last_seen > TIMEOUT and not self._warned:
            if self._exists:
                raise ClusterLostError(f"the local cluster had no worker for {TIMEOUT:.0f} s")
            warn(f"the cluster has had no worker for {TIMEOUT:.0f} s: the sweep waits until one joins")
            self._warned = True
        # An adaptive cluster grows only if it sees work waiting.
        return max(len(threads), 1) if self._exists else 2 * sum(threads.values()) + 1
