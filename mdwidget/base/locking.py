"""A lock that a busy thread cannot keep to itself, and that an interrupt cannot leave held."""

import _thread
import threading


class FairLock(_thread.RLock):  # type: ignore[misc]
    """Re-entrant. A thread that releases it cannot take it again ahead of one that was waiting.

    `__exit__` is inherited from C: Python code there could be interrupted before its first line.
    """

    def __init__(self) -> None:
        self._turnstile = threading.Lock()

    @property
    def is_wanted(self) -> bool:
        """Whether another thread is waiting for it."""
        return self._turnstile.locked()

    def __enter__(self) -> None:  # type: ignore[override]
        taken: list[bool] = []
        taking = map(self.acquire, [True])  # so that one call into C both takes the lock and notes it
        try:
            if self._is_owned():  # type: ignore[attr-defined]
                taken.extend(taking)
            else:
                with self._turnstile:
                    taken.extend(taking)
        except BaseException:
            if taken:
                self.release()
            raise
