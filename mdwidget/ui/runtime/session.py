"""What the parts of one widget share, and what each part may do."""

import contextlib
import math
import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

from ...core.checkpoint import Checkpoint
from ...core.stability import UnstableError
from ...relaxation.overlaps import StuckError
from ...simulation import Simulation
from ..jupyter import widgets
from ..transport.frames import Frame, Recorder
from ..transport.readouts import Readouts
from ..transport.stage import Stage
from ..transport.stream import Stream
from .alert import Alert
from .recovery import BlowUp
from .runner import Runner
from .switcher import Switcher
from .timeline import Timeline

__all__ = ["BranchError", "Feature", "Frame", "Session"]

_READING_TIME = 15.0  # seconds


class BranchError(UnstableError):
    """It was branch B that blew up."""


class Feature:
    """One part of the widget. Every method is optional, and the constructor must be quick."""

    name = ""  # in `controls=`, and the key of its extras in a frame
    title = ""  # on its drawer's tab; empty for no drawer

    def __init__(self, session: "Session") -> None:
        self.session = session
        self.is_open = False  # whether its drawer shows

    def build(self) -> widgets.Widget | None:
        """Its drawer. Called once, when first opened: on the kernel's thread, with the simulation's lock."""
        return None

    def follow(self) -> None:
        """Called on every turn of the runner, with the simulation's lock, built or not. Keep it cheap."""

    def receive(self, message: Mapping[str, Any]) -> None:
        """Called with every message from a view, on the kernel's thread. It must not wait."""

    def extend(self, frame: Frame, fresh: bool) -> None:
        """Called with each frame before it goes out, with the simulation's lock: see `Frame.attach`.

        A fresh frame may be the first that a view sees, so it must carry all that the view needs.
        """

    def extend_branch(self, frame: Frame, simulation: Simulation, fresh: bool, /) -> None:
        """Like `extend`, for branch B's frame while comparing. A view finds it in `frame.branch`."""

    def close(self) -> None:
        """The widget is closing. The drawer's widgets are closed for it."""


class Session:
    """A simulation on show, with the threads that work on it. No method waits for the simulation."""

    def __init__(self, simulation: Simulation, controls: Collection[str]) -> None:
        self.simulation = simulation
        self.preset: str | None = simulation.stepper.preset and simulation.stepper.preset.name
        with simulation.lock:
            self.timeline = Timeline(simulation)
        self.features: list[Feature] = []
        self.blow_up: BlowUp | None = None  # until it is mended
        self.failures: list[Checkpoint] = []  # of the last few blow-ups, whose set-ups are no way out
        self.alert = Alert(
            rewind=lambda: self._recover(BlowUp.rewind),
            shorten=lambda: self._recover(BlowUp.shorten_the_step),
        )
        self.readouts = Readouts()
        self._passing: dict[object, tuple[int, float, Callable[[], None]]] = {}
        self.stage = Stage()
        self.stream = Stream(self.stage.send)
        self.recorder = Recorder(simulation)
        self.runner = Runner(
            simulation,
            self.recorder,
            self.stream,
            advance=lambda steps: self.advance(steps),
            extend=self._extend,
            after_turn=self._follow,
            on_error=self._stopped,
            competing=lambda: simulation.backend == "cpu" and self.switcher.busy,
        )
        self.switcher = Switcher(
            simulation,
            may_prepare=lambda: self.stream.ready,
            on_switch=self._switched,
            after_command=self.runner.wake,
            on_error=self.refused,
        )
        # Features replace these.
        self.show_run: Callable[[], None] = lambda: None  # closes whatever stands in the run's place
        self.advance: Callable[[int], None] = lambda steps: simulation.run(steps)

        self._controls = frozenset(controls)
        self._started = threading.Event()

    def start(self, features: list[Feature]) -> None:
        self.features = features
        with self.simulation.lock:
            self.timeline.follow(playing=False)
            for feature in features:
                feature.follow()
            self.stage.opening = self.recorder.opening(self._extend) | {"controls": sorted(self._controls)}
        self.stage.on_msg(self._receive)
        self._started.set()

    def close(self) -> None:
        self.runner.close()
        self.switcher.close()
        for feature in self.features:
            feature.close()
        self.timeline.clear()

    def shows(self, control: str) -> bool:
        """Whether the lecturer's `controls=` includes this one."""
        return control in self._controls

    @property
    def branch(self) -> Simulation | None:
        """The fork, while comparing. It steps on the runner's thread."""
        return self.timeline.branch

    @property
    def moments(self) -> list[Checkpoint]:
        """The recent past up to the present, oldest first."""
        entries, cursor = self.timeline.entries, self.timeline.cursor
        return [entry.moment for entry in entries[: None if cursor is None else cursor + 1]]

    @property
    def playing(self) -> bool:
        return self.runner.playing

    def play(self) -> None:
        self.show_run()
        self.blow_up = None
        self.alert.clear()
        self.runner.playing = True

    def pause(self) -> None:
        self.runner.playing = False

    def submit(self, command: Callable[[], object], replaces: str | None = None) -> None:
        """Call `command` on the runner's thread between two runs. An error pauses, and shows in the alert.

        Of waiting commands with the same `replaces`, only the last is kept.
        """
        self.runner.submit(command, replaces=replaces)

    def compile(
        self, command: Callable[[], object], on_error: Callable[[Exception], None] | None = None
    ) -> None:
        """Call `command` on the compiler's thread while the atoms move on. Errors default to the alert."""
        self.switcher.submit(command, on_error or self.refused)

    def request_frame(self) -> None:
        """Have a frame go out soon, even while paused."""
        self.runner.request_frame()

    def until_a_change(self, key: object, clear: Callable[[], None], seconds: float = math.inf) -> None:
        """Call `clear` once the simulation has been changed, or after that long. Each `key` has one."""
        self._passing[key] = self.simulation.revision, time.perf_counter() + seconds, clear

    def go_back(self, index: int) -> None:
        """Take up an entry of the timeline. Call it on the runner's thread, with the simulation's lock."""
        self.show_run()
        self.timeline.go_to(index)
        self.blow_up = None
        self.alert.clear()

    def refused(self, error: Exception) -> None:
        self._report("The interactions were left as they were.", error)
        self.runner.wake()

    def _report(self, heading: str, error: Exception) -> None:
        if isinstance(error, StuckError):  # the sliders can ask for this, so it is no fault
            self.alert.show(heading, f"{str(error).capitalize()}.")
        else:
            self.alert.show_error(heading, error)

    def _receive(self, _stage: Stage, message: dict[str, Any], _buffers: list[bytes]) -> None:
        self.stream.receive(message)
        self.readouts.receive(message)
        for feature in self.features:
            feature.receive(message)
        if message.get("type") == "gone":
            self.submit(self._forget)
        self.runner.wake()
        if message.get("type") == "hello":
            self.simulation.context.expect_changes()
            self.switcher.wake()

    def on_switch(self) -> None:
        if not self.blow_up:
            self.alert.clear()

    def inform(self, text: str) -> None:
        """Say something that is no trouble, for as long as it holds."""
        if self.blow_up:
            self.blow_up.show(text)
        else:
            self.alert.inform(text)
            self.until_a_change(
                self.alert, self.alert.clear_notice, _READING_TIME if self.playing else math.inf
            )

    def _switched(self) -> None:
        self.submit(self.on_switch)
        self.runner.hurry()

    def _forget(self) -> None:
        """Running a cell again leaves its old widget alive, and that should not hold on to its past."""
        if not self.stream.watched:
            self.timeline.clear()

    def _extend(self, frame: Frame) -> None:
        for feature in self.features:
            with self._contained():
                feature.extend(frame, frame.header["fresh"])

    def _follow(self) -> None:
        if self._started.is_set():
            with self.simulation.lock:
                with self._contained():
                    if self.blow_up:
                        self.blow_up.follow()
                for key, (revision, until, clear) in list(self._passing.items()):
                    if revision != self.simulation.revision or time.perf_counter() > until:
                        del self._passing[key]
                        clear()
                self.timeline.follow(playing=self.playing)
                for feature in self.features:
                    with self._contained():
                        feature.follow()

    @contextlib.contextmanager
    def _contained(self) -> Iterator[None]:
        """One part's fault is shown, and stops neither the others nor the atoms."""
        try:
            yield
        except Exception as error:
            if not self.blow_up:  # or its explanation, and its Rewind, would be lost
                self.alert.show_error("A part of the widget has failed.", error)

    def _stopped(self, error: Exception) -> None:
        if not isinstance(error, UnstableError):
            self._report("Paused by an error.", error)
            return
        self.explain((isinstance(error, BranchError) and self.branch) or self.simulation, error)

    def explain(self, simulation: Simulation, error: UnstableError) -> None:
        with self.simulation.lock:
            self.blow_up = BlowUp(self, simulation, error)
            self.blow_up.show()

    def _recover(self, way: Callable[[BlowUp], None]) -> None:
        def command() -> None:
            with self.simulation.lock:
                if self.blow_up:  # or it is a second click
                    way(self.blow_up)

        self.submit(command)
