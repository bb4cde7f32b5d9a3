"""A progress bar for a run that turns out to be long."""

from __future__ import annotations

import sys
import threading
import time
from typing import Any, TextIO

DELAY = 2.0  # seconds
_WORTH_SHOWING = 0.25  # of the delay: a bar that would last for less is only a flicker


def screen() -> TextIO | None:
    """Where someone would watch a bar; None if output goes to a log. A notebook paints standard error red."""
    if type(sys.stdout).__module__.startswith("ipykernel"):
        return sys.stdout
    return sys.stderr if sys.stderr and sys.stderr.isatty() else None


class Progress:
    """Text that erases itself, in a notebook too, where a closed widget would leave an empty output."""

    def __init__(self, steps: int, wanted: bool, unit: str = "steps") -> None:
        self._steps, self._unit, self._started = steps, unit, time.perf_counter()
        self._waiting = wanted and threading.current_thread() is threading.main_thread()
        self._bar: Any = None

    def __enter__(self) -> Progress:
        return self

    def __exit__(self, *error: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def show(self, done: int, note: str = "") -> None:
        if self._bar is not None:
            self._bar.set_postfix_str(note, refresh=False)
            self._bar.update(done - self._bar.n)
        elif self._waiting:
            elapsed = time.perf_counter() - self._started
            if elapsed >= DELAY and elapsed * (self._steps - done) > _WORTH_SHOWING * DELAY * done:
                self._waiting = False
                self._open(done)

    def _open(self, done: int) -> None:
        if watched := screen():
            from tqdm import tqdm

            self._bar = tqdm(
                total=self._steps,
                initial=done,
                file=watched,
                unit=f" {self._unit}",
                unit_scale=self._steps >= 10_000,
                leave=False,
                mininterval=0.25,
                miniters=1,
            )
