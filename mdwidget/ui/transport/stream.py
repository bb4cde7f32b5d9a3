"""Flow control: frames go out only while a view is visible and keeps up."""

import threading
import time
from collections.abc import Callable
from typing import Any

from ..jupyter.host import cell_is_running
from ..jupyter.outbox import OUTBOX
from .frames import Frame

# A deep window hides a long round trip; its bytes bound what a slow or vanished view can leave queued.
_WINDOW_BYTES = 128_000
_FEWEST_FRAMES, _MOST_FRAMES = 2, 20

# While a cell runs, acknowledgements queue up behind it. Frames then go out without them: no faster than a
# 2 Mbit/s link takes them, and for a limited time, since the view may be gone.
_OPTIMISTIC_BYTES_PER_SECOND = 250_000
_OPTIMISTIC_SECONDS = 60


class Stream:
    """Counts the frames that no view has acknowledged yet.

    Every view gets every frame, and any view's acknowledgement counts. So a view that left without a word
    (a closed tab) holds up no other, and when it was the last one the window fills and the stream stops.
    """

    def __init__(self, send: Callable[[dict[str, Any], list[bytes]], None]) -> None:
        self._send = send
        self._cell_running = cell_is_running()
        self._lock = threading.Lock()
        self._views: set[str] = set()
        self._sent = 0
        self._acknowledged = 0
        self._within_window_at = 0.0
        self._frame_bytes = _WINDOW_BYTES
        self._newcomer = False

    def receive(self, message: dict[str, Any]) -> None:
        """Take a view's "hello", "bye" or "ack"."""
        with self._lock:
            match message:
                case {"type": "hello", "view": str(view)}:
                    self._views.add(view)
                    self._acknowledged = self._sent
                    self._newcomer = True
                case {"type": "bye", "view": str(view)}:
                    self._views.discard(view)
                case {"type": "ack", "sequence": int(sequence)} if sequence <= self._sent:
                    self._acknowledged = max(self._acknowledged, sequence)

    @property
    def watched(self) -> bool:
        return bool(self._views)

    @property
    def ready(self) -> bool:
        """Whether a frame may be sent now."""
        with self._lock:
            extra = _OPTIMISTIC_BYTES_PER_SECOND * self._silence / self._frame_bytes if self.optimistic else 0
            return bool(self._views) and self._sent - self._acknowledged < self._window + int(extra)

    @property
    def optimistic(self) -> bool:
        """Whether the stream can become ready with time alone, without a message."""
        sending_blind = self._cell_running.is_set() and not OUTBOX.holding  # held frames would only pile up
        return bool(self._views) and sending_blind and self._silence < _OPTIMISTIC_SECONDS

    def take_newcomer(self) -> bool:
        """Whether a view has said hello since the last call, and so needs the whole of the plots."""
        with self._lock:
            newcomer, self._newcomer = self._newcomer, False
            return newcomer

    def send(self, frame: Frame) -> None:
        with self._lock:
            if self._sent - self._acknowledged < self._window:
                self._within_window_at = time.monotonic()
            if not frame.header["fresh"] or not self._sent:  # a fresh one is no guide to those that follow
                self._frame_bytes = sum(map(len, frame.buffers)) or 1  # a frame may hold no atom
            self._sent += 1
            pacing = {"sequence": self._sent, "batch": self._window // 2}
        self._send(frame.header | pacing, frame.buffers)

    @property
    def _window(self) -> int:
        return min(max(_WINDOW_BYTES // self._frame_bytes, _FEWEST_FRAMES), _MOST_FRAMES)

    @property
    def _silence(self) -> float:
        """Seconds since the last frame that fitted in the window."""
        return time.monotonic() - self._within_window_at
