"""The thread that steps the simulation and sends its frames."""

import contextlib
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator

from ...base.interrupts import yielding_lock
from ...core.stability import UnstableError
from ...simulation import Simulation
from ..transport.frames import Frame, FrameEncoder
from ..transport.stream import Stream
from .worker import Worker

# All in seconds.
_FRAME_INTERVAL = 1 / 30
_LONGEST_CYCLE = 1 / 28  # flat out, fewer frames leave more of the time for steps
_LEAST_BUDGET = 0.012  # for stepping, which gets what the rest of a cycle leaves
_STRIDE = 0.009  # how long a toggle may have to wait for the steps under way
_LONGEST_CATCH_UP = 0.2
_POLL_INTERVAL = 0.1  # how soon a paused view shows a change made from another cell
_RATE_WINDOW = 2.0

_SLOW_MOTION = 32  # steps shown one to a frame, from the last stable state before a blow-up


class _MiscountedError(Exception):
    """A calculator has come or gone among steps that were counted to fit one cycle."""


class Runner:
    """Plays a simulation at a set speed for as long as somebody watches.

    One cycle runs the queued commands, takes the steps that are due, and sends a frame.
    No method waits for the simulation: what would have to is queued with `submit`.
    """

    def __init__(
        self,
        simulation: Simulation,
        encoder: FrameEncoder,
        stream: Stream,
        *,
        advance: Callable[[int], None],
        extend: Callable[[Frame], None],
        after_cycle: Callable[[], None],
        on_error: Callable[[Exception], None],
        competing: Callable[[], bool],
        calculators: Callable[[], list[bool]],
    ) -> None:
        self.speed = math.inf  # ps of simulated time per second; inf for as fast as possible
        self._simulation, self._encoder, self._stream = simulation, encoder, stream
        self._extend, self._after_cycle, self._on_error = extend, after_cycle, on_error
        self._run = advance
        self._competing = competing  # whether a click's compilation needs this processor
        self._calculators = calculators  # whether each is on. One step of one may take seconds.
        self._timed_with: list[bool] = []
        self._worker = Worker("mdwidget-runner", self._cycle, self._fail)
        self._lock = threading.Lock()
        self._commands: dict[object, Callable[[], object]] = {}  # in order
        self._playing = True
        self._shown_playing = False
        self._frame_wanted = False
        self._last_advance = self._last_finish = -math.inf
        self._owed = 0.0  # steps
        self._affordable = 4  # steps that fit in the budget
        self._stride = 4  # steps
        self._hurried = False  # whether the next steps are to be taken without waiting for the next frame
        self._overhead = 0.0  # what a cycle has lately cost beside its steps
        self._slow_steps = range(0)  # the steps to take in slow motion
        self._recent: deque[tuple[float, int]] = deque()  # (when, steps) of the latest runs

    @property
    def playing(self) -> bool:
        return self._playing

    @playing.setter
    def playing(self, playing: bool) -> None:
        self._playing = playing
        self.wake()

    @property
    def steps_per_second(self) -> float | None:
        """The rate over the last two seconds, or None before it is known."""
        runs = list(self._recent)
        if len(runs) < 2:
            return None
        return sum(steps for _, steps in runs[1:]) / (runs[-1][0] - runs[0][0])

    def submit(self, command: Callable[[], object], *, replaces: str | None = None) -> None:
        """Call `command` between two runs. Of waiting commands with one `replaces`, only the last is kept."""
        with self._lock:
            self._commands.pop(replaces, None)
            self._commands[replaces or object()] = command
        self.wake()

    def request_frame(self) -> None:
        self._frame_wanted = True
        self.wake()

    def hurry(self) -> None:
        self._hurried = True
        self.wake()

    def wake(self) -> None:
        self._worker.wake()

    def close(self) -> None:
        self._worker.close()

    def _cycle(self) -> float | None:
        for _ in range(len(self._commands)):  # no more, or a stream of clicks would hold up the frames
            with self._lock:
                command = self._commands.pop(next(iter(self._commands)))
            with self._reporting_errors():
                command()
        with self._reporting_errors():
            if self._playing and self._stream.ready:
                with contextlib.suppress(_MiscountedError):
                    self._advance()
        started, sent = time.perf_counter(), False
        with self._reporting_errors():
            sent = self._stream.ready and self._publish()
        self._after_cycle()
        if sent:
            self._overhead += 0.1 * (time.perf_counter() - started - self._overhead)
        if not self._stream.ready:
            return _FRAME_INTERVAL if self._stream.optimistic else None
        if not self._playing:
            return _POLL_INTERVAL
        return 0.0 if self._hurried else max(0.0, self._last_advance + _FRAME_INTERVAL - time.perf_counter())

    def _check_count(self) -> None:
        if self._calculators() != self._timed_with:
            raise _MiscountedError

    def _advance(self) -> None:
        started = time.perf_counter()
        elapsed = started - self._last_advance
        hurried, self._hurried = self._hurried, False
        if elapsed < _FRAME_INTERVAL and not hurried:
            return  # woken early, by a click or an acknowledgement
        self._last_advance = started
        if started - self._last_finish > _RATE_WINDOW:
            self._recent.clear()
            elapsed = _FRAME_INTERVAL
        self._last_finish = started
        if (calculators := self._calculators()) != self._timed_with:
            self._timed_with, self._affordable, self._stride = calculators, 1, 1
        due = min(elapsed, _LONGEST_CATCH_UP) * self.speed / self._simulation.integrator.dt
        competing = self._competing()
        behind = self._owed + due > self._affordable and not competing
        self._owed = min(self._owed + due, self._stride if competing else self._affordable)
        steps = int(self._owed)
        if steps == 0:
            return
        self._owed -= steps
        sim = self._simulation
        if sim.step in self._slow_steps:
            steps = 1
        else:
            self._slow_steps = range(0)
        try:
            with yielding_lock(sim.lock, self._stride, self._check_count):
                self._run(steps)
        except UnstableError:
            if steps == 1:
                self._slow_steps = range(0)
                raise
            # A collapse takes less than one frame, so pausing here would show nothing of it.
            self._slow_steps = range(sim.step, sim.step + _SLOW_MOTION)
            return
        self._last_finish = time.perf_counter()
        rate = steps / (self._last_finish - started)
        self._affordable = max(1, int(rate * max(_LONGEST_CYCLE - self._overhead, _LEAST_BUDGET)))
        self._stride = max(1, int(rate * _STRIDE))
        self._hurried |= behind and not self._slow_steps  # flat out, there is no rest between cycles
        self._recent.append((started, steps))
        while len(self._recent) > 2 and started - self._recent[0][0] > _RATE_WINDOW:
            self._recent.popleft()

    def _publish(self) -> bool:
        fresh, playing = self._stream.take_newcomer(), self._playing
        if fresh or self._frame_wanted or playing != self._shown_playing or self._encoder.behind:
            self._frame_wanted = False
            with self._simulation.lock:
                frame = self._encoder.frame(playing=playing, fresh=fresh)
                self._extend(frame)
            self._shown_playing = playing
            self._stream.send(frame)
            return True
        return False

    @contextlib.contextmanager
    def _reporting_errors(self) -> Iterator[None]:
        """The cycle goes on after an error, so that the view shows the state in which things stopped."""
        try:
            yield
        except Exception as error:
            self._fail(error)

    def _fail(self, error: Exception) -> None:
        self._playing = False
        self._on_error(error)
