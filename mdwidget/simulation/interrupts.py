"""Hold Ctrl-C back until a run can stop with its state and its files in order."""

from __future__ import annotations

import signal
import sys
import threading
from types import FrameType
from typing import Any

_ATOM_STEPS = {"cpu": 400_000, "cuda": 400_000_000}  # between two looks: a fraction of a second


class _Thread(threading.local):
    held: HeldInterrupt | None = None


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


def next_look(step: int) -> int:
    """Raise an interrupt that is waiting, or else give the step at which to ask again."""
    if _thread.held is None:
        return sys.maxsize
    _thread.held.deliver()
    return step + _thread.held.stride
