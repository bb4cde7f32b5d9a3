"""Two helper processes that compile a program's kernels side by side.

Numba compiles one function at a time and holds the GIL, so in this process it would take twice as long, and
stall a playing widget. They are loky's, since `multiprocessing` would run the user's script again in each.
"""

from __future__ import annotations

import contextlib
import gc
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor, Future
from typing import Any

COUNT = 2
IDLE_SECONDS = 1800.0  # after which the helpers give their memory back
Task = Callable[[], bytes]


def _set_up_helper(lifeline: Any) -> None:
    def end_with_parent() -> None:
        with contextlib.suppress(EOFError, OSError):
            lifeline.recv()  # nothing is ever sent, and the pipe closes however the parent ends
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is meant for the parent's run
    threading.Thread(target=end_with_parent, daemon=True).start()  # loky's workers outlive a killed parent
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    gc.disable()


def _run_in_helper(tasks: Sequence[Task]) -> list[bytes]:
    try:
        return [task() for task in tasks]
    finally:
        threading.Timer(0.05, gc.collect).start()  # only between tasks, once the result has been sent


class Helpers:
    """Nothing waits for a helper that is still starting."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._executor: Any = None
        self._warm_ups: list[Future[Any]] = []
        self._idle_timer = threading.Timer(0, self.stop)

    @property
    def ready(self) -> int:
        """How many have warmed up."""
        return sum(future.done() and future.exception() is None for future in self._warm_ups)

    def start(self, warm_up: Sequence[Task]) -> None:
        """Numba's first compilation is its slowest, so each helper begins with `warm_up`."""
        if os.environ.get("MDWIDGET_THREADS") == "1":  # as in a sweep, whose workers have a core each
            return
        with self._lock, contextlib.suppress(Exception):  # this process may be unable to start others
            if self.ready or not all(future.done() for future in self._warm_ups):
                return
            from loky import ProcessPoolExecutor

            self.stop()
            lifeline, self._own_end = multiprocessing.Pipe(duplex=False)
            self._executor = ProcessPoolExecutor(COUNT, initializer=_set_up_helper, initargs=(lifeline,))
            self._warm_ups = [self._submit(warm_up) for _ in range(COUNT)]
            # At exit loky waits for every task. Only a hook of this kind, added after its own, runs earlier.
            threading._register_atexit(self.stop)  # type: ignore[attr-defined]

    def stop(self) -> None:
        with self._lock:
            self._idle_timer.cancel()
            executor, self._executor, self._warm_ups = self._executor, None, []
            if executor:
                executor.shutdown(kill_workers=True)

    def _submit(self, tasks: Sequence[Task]) -> Any:
        with self._lock:
            self._idle_timer.cancel()
            self._idle_timer = threading.Timer(IDLE_SECONDS, self.stop)
            self._idle_timer.daemon = True
            self._idle_timer.start()
            return self._executor.submit(_run_in_helper, tasks)

    def run(self, task: Task) -> bytes | None:
        """None if no helper is ready or it fails. The caller then does the work, and sees any error."""
        try:
            return self._submit([task]).result()[0] if self.ready else None
        except BrokenExecutor:  # a helper has died
            self.stop()
        except Exception:
            pass
        return None


HELPERS = Helpers()
