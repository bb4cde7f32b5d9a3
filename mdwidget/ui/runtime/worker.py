"""A background thread that exists only while it has something to do."""

import threading
from collections.abc import Callable

# Seconds that an idle thread waits for more work, since a new thread must attach to the GPU again.
_LINGER = 0.5


class Worker:
    """Calls `task` repeatedly. That returns the seconds until its next call, or None to wait for `wake`."""

    def __init__(
        self, name: str, task: Callable[[], float | None], on_error: Callable[[Exception], None]
    ) -> None:
        self._name, self._task, self._on_error = name, task, on_error
        self._lock = threading.Lock()
        self._woken = threading.Event()
        self._running = False
        self._closed = False

    def wake(self) -> None:
        """Have the task called soon. Never waits."""
        with self._lock:
            self._woken.set()
            if not self._running and not self._closed:
                self._running = True
                threading.Thread(target=self._work, name=self._name, daemon=True).start()

    def close(self) -> None:
        """Call the task no more."""
        self._closed = True
        self._woken.set()

    def _work(self) -> None:
        while True:
            self._woken.clear()
            if self._closed:
                return
            try:
                delay = self._task()
            except Exception as error:
                self._on_error(error)
                delay = None
            self._woken.wait(_LINGER if delay is None else delay)
            with self._lock:
                if delay is None and not self._woken.is_set():
                    self._running = False
                    return
