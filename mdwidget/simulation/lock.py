"""A lock that a busy thread cannot keep to itself."""

import threading


class FairLock:
    """Re-entrant. A thread that releases it cannot take it again ahead of one that was waiting."""

    def __init__(self) -> None:
        self._turnstile, self._lock = threading.Lock(), threading.RLock()

    @property
    def _is_wanted(self) -> bool:
        """Whether another thread is waiting for it."""
        return self._turnstile.locked()

    def __enter__(self) -> None:
        if not self._lock._is_owned():  # type: ignore[attr-defined]
            with self._turnstile:
                self._lock.acquire()
        else:
            self._lock.acquire()

    def __exit__(self, *error: object) -> None:
        self._lock.release()
