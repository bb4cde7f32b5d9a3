"""Let Ctrl-C, or another thread, stop a run where its state and its files are in order."""

from __future__ import annotations

import contextlib
import signal
import sys
import threading
from collections.abc import Iterator
from types import FrameType
from typing import Any

from .lock import FairLock

_ATOM_STEPS = {"cpu": 400_000, "cuda": 400_000_000, "hip": 100_000_000}  # between two looks: under a second


class _Thread(threading.local):
    held: HeldInterrupt | None = None
    polite: tuple[FairLock, int] | None = None


_thread = _Thread()


class HeldInterrupt:
    """While it is entered, a first SIGINT waits for `deliver`. A second one does not wait."""

    def __init__(self, backend: str, n_atoms: int) -> None:
        self.stride = max(_ATOM_STEPS[backend] // n_atoms, 1)
        self._waiting = False
        self._handler: Any = None

    def __enter__(self) -> HeldInterrupt:
        if threading.current_thread() is threading.main_thread():  # no other is ever interrupted
            handler = signal.getsignal(signal.SIGINT)
            if callable(handler):
                self._handler, self._outer = handler, _thread.held
                signal.signal(signal.SIGINT, self._hold)
                _thread.held = self
        return self

    def __exit__(self, *error: object) -> None:
        if self._handler:
            _thread.held = self._outer
            signal.signal(signal.SIGINT, self._handler)
            self.deliver()

    def _hold(self, number: int, frame: FrameType | None) -> None:
        self.deliver()
        self._waiting = True

    def deliver(self) -> None:
        if self._waiting:
            self._waiting = False
            self._handler(signal.SIGINT, sys._getframe())


@contextlib.contextmanager
def giving_way(lock: FairLock, stride: int) -> Iterator[None]:
    """This thread's chunks end within `stride` steps of another thread's asking for the lock."""
    _thread.polite = lock, stride
    try:
        yield
    finally:
        _thread.polite = None


def must_give_way() -> bool:
    return _thread.polite is not None and _thread.polite[0]._is_wanted


def next_look(step: int) -> int:
    """Raise an interrupt that is waiting, or else give the step at which to ask again."""
    soonest = step + _thread.polite[1] if _thread.polite else sys.maxsize
    if _thread.held is None:
        return soonest
    _thread.held.deliver()
    return min(soonest, step + _thread.held.stride)
