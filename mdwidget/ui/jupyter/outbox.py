"""Holds the messages of background threads until the shell thread can send them.

Colab loses what a background thread sends. So the views poll, and every message from a view empties the
outbox. Once a probe from a background thread has reached a view, nothing is held and polling ends.
"""

import threading
from collections.abc import Callable, Hashable

from .host import current_shell


class Outbox:
    """One queue for all widgets, since a child's comm must open before its parent names it."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._waiting: dict[Hashable, Callable[[], object]] = {}
        self.kernel = getattr(current_shell(), "kernel", None)
        self.holding = self.kernel is not None  # whether a background thread's messages wait here
        self._handler = threading.main_thread()  # with subshells, another thread takes the views' messages

    def post(self, send: Callable[[], object], replaces: Hashable | None = None) -> None:
        """Call `send` after all earlier ones. Of waiting calls with one `replaces`, only the last is kept."""
        if not self.holding:
            send()
            return
        with self._lock:
            self._waiting.pop(replaces, None)
            self._waiting[object() if replaces is None else replaces] = send
            if not self.holding or threading.current_thread() in (threading.main_thread(), self._handler):
                self._send_all()

    def flush(self) -> list[Hashable]:
        """Send what waits, and return its keys. Call it only while handling a message from a view."""
        with self._lock:
            self._handler = threading.current_thread()
            return self._send_all()

    def stop_holding(self) -> None:
        """A background thread's message has arrived, so the others will."""
        with self._lock:
            self._send_all()
            self.holding = False

    def _send_all(self) -> list[Hashable]:
        keys = list(self._waiting)
        while self._waiting:
            self._waiting.pop(next(iter(self._waiting)))()
        return keys


OUTBOX = Outbox()
