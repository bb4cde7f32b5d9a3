"""Let Ctrl-C, or another thread, stop a simulation only where its state and its files are in order."""

from __future__ import annotations

import contextlib
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

from .locking import FairLock

_ATOM_STEPS = {"cpu": 400_000, "cuda": 400_000_000, "hip": 100_000_000}  # between two checks: under a second
_PATIENCE = 1.0  # seconds


class _Thread(threading.local):
    held: HeldInterrupt | None = None
    yields_to: tuple[FairLock, int, Callable[[], None]] | None = None


_thread = _Thread()


class HeldInterrupt:
    """While it is entered, SIGINT waits for `deliver` or the exit. Within another, it does nothing.

    One more that comes after the first has waited for a second gets through, in case something hangs.
    A `strict` hold lets none through, not even to an outer hold: it is for short work that cannot be undone.
    """

    def __init__(self, stride: int = sys.maxsize, *, strict: bool = False) -> None:
        self.stride, self._strict = stride, strict
        self._waiting_since: float | None = None
        self._handler: Any = None

    def __enter__(self) -> None:
        # No other thread is ever interrupted.
        if (self._strict or _thread.held is None) and threading.current_thread() is threading.main_thread():
            handler = signal.getsignal(signal.SIGINT)
            if callable(handler):
                self._handler, self._outer = handler, _thread.held
                signal.signal(signal.SIGINT, self._hold)
                _thread.held = self

    def __exit__(self, *error: object) -> None:
        self._end()

    def _end(self) -> None:
        if self._handler:
            _thread.held = self._outer
            signal.signal(signal.SIGINT, self._handler)
            self._deliver()

    def _hold(self, number: int, frame: FrameType | None) -> None:
        if self._waiting_since is None:
            self._waiting_since = time.monotonic()
        elif not self._strict and time.monotonic() - self._waiting_since > _PATIENCE:
            self._end()

    def _deliver(self) -> None:
        if self._waiting_since is not None:
            self._waiting_since = None
            self._handler(signal.SIGINT, sys._getframe())


def stride_for(backend: str, n_atoms: int) -> int:
    """The most steps to take between two checks for an interrupt."""
    return max(_ATOM_STEPS[backend] // n_atoms, 1)


def deliver() -> None:
    """Raise an interrupt that is waiting. For long work that can be undone from here."""
    if _thread.held is not None:
        _thread.held._deliver()


@contextlib.contextmanager
def yielding_lock(lock: FairLock, stride: int, resumed: Callable[[], None] = lambda: None) -> Iterator[None]:
    """This thread's chunks end within `stride` steps of another thread's asking for the lock.

    `resumed` is called with the lock before each chunk, and may end the run by raising.
    """
    _thread.yields_to = lock, stride, resumed
    try:
        yield
    finally:
        _thread.yields_to = None


def resume() -> None:
    if _thread.yields_to:
        _thread.yields_to[2]()


def must_yield() -> bool:
    return _thread.yields_to is not None and _thread.yields_to[0].is_wanted


def next_check(step: int) -> int:
    """Raise an interrupt that is waiting, or else give the step at which to ask again."""
    deliver()
    soonest = step + _thread.yields_to[1] if _thread.yields_to else sys.maxsize
    return min(soonest, step + _thread.held.stride) if _thread.held else soonest
