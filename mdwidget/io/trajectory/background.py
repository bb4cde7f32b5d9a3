"""Writing that overlaps the next steps."""

import threading
from collections.abc import Callable


class Background:
    """Runs one job at a time, in order. A job's thread ends with it, so none is left idle."""

    def __init__(self) -> None:
        self._last: tuple[threading.Thread, threading.Event] | None = None
        self._failures: list[Exception] = []

    def run(self, job: Callable[[], None], *, overlap: bool) -> None:
        """Waits for the job before, which bounds the memory that jobs hold. For one caller at a time."""
        self.wait()
        if not overlap:
            return self._attempt(job)
        done = threading.Event()

        def work() -> None:
            try:
                self._attempt(job)
            finally:
                done.set()

        thread = threading.Thread(target=work, name="mdwidget-writer", daemon=False)
        try:
            thread.start()
        except RuntimeError:  # no more threads are to be had
            return self._attempt(job)
        self._last = thread, done

    def _attempt(self, job: Callable[[], None]) -> None:
        try:
            job()
        except Exception as failure:
            self._failures.append(failure)

    def wait(self) -> None:
        # Not `join`: an interrupt there can mark a running thread as ended. In a forked child it has ended.
        if (last := self._last) and last[0].is_alive():
            last[1].wait()

    def take_failure(self) -> Exception | None:
        """What a job has raised, which only one caller gets."""
        try:
            return self._failures.pop(0)
        except IndexError:
            return None
