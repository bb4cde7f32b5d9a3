"""What the parts of one widget share, and what each part may do."""

import threading
from collections import deque
from collections.abc import Callable, Collection, Mapping
from typing import Any

import ipywidgets as widgets

from ..simulation.simulation import Simulation
from ..simulation.stability import UnstableError
from .frames import HAND, Frame, Recorder, shown
from .readouts import Alert
from .runner import Runner
from .stage import Stage
from .stream import Stream
from .switcher import Switcher

__all__ = ["HAND", "Feature", "Frame", "Session", "shown"]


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

    def close(self) -> None:
        """The widget is closing. The drawer's widgets are closed for it."""


class Session:
    """A simulation on show, with the threads that work on it. No method waits for the simulation."""

    shown = staticmethod(shown)

    def __init__(self, simulation: Simulation, controls: Collection[str]) -> None:
        self.simulation = simulation
        self.preset: str | None = getattr(simulation, "_preset", None)
        self.branch: Simulation | None = None  # the fork, while comparing; it shares the runner's thread
        self.moments: deque[Any] = deque()  # the recent past, oldest first
        self.features: list[Feature] = []
        self.blown_up = False
        self.alert = Alert()
        self.stage = Stage()
        self.stream = Stream(self.stage.send)
        self.recorder = Recorder(simulation)
        self.runner = Runner(
            simulation,
            self.recorder,
            self.stream,
            extend=self._extend,
            after_turn=self._follow,
            on_error=self._stopped,
        )
        self.switcher = Switcher(
            simulation,
            may_prepare=lambda: self.stream.ready,
            on_switch=lambda: self.submit(self.on_switch),
            after_command=self.runner.wake,
            on_error=self._refused,
        )
        self.on_switch: Callable[[], None] = self.alert.clear
        self.on_play: Callable[[], None] = lambda: None
        self.on_temperature: Callable[[float], None] = lambda temperature: None
        self._controls = frozenset(controls)
        self._started = threading.Event()

    def start(self, features: list[Feature]) -> None:
        self.features = features
        with self.simulation.lock:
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

    def shows(self, control: str) -> bool:
        """Whether the lecturer's `controls=` includes this one."""
        return control in self._controls

    @property
    def playing(self) -> bool:
        return self.runner.playing

    def play(self) -> None:
        self.on_play()
        self.blown_up = False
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
        self.switcher.submit(command, on_error or self._refused)

    def request_frame(self) -> None:
        """Have a frame go out soon, even while paused."""
        self.runner.request_frame()

    def show_temperature(self, temperature: float) -> None:
        """Move the toolbar's slider. It follows a thermostat by itself."""
        self.on_temperature(temperature)

    def _receive(self, _stage: Stage, message: dict[str, Any], _buffers: list[bytes]) -> None:
        self.stream.receive(message)
        for feature in self.features:
            feature.receive(message)
        self.runner.wake()
        if message.get("type") == "hello":
            self.switcher.wake()

    def _extend(self, frame: Frame) -> None:
        for feature in self.features:
            feature.extend(frame, frame.header["fresh"])

    def _follow(self) -> None:
        if self._started.is_set():
            with self.simulation.lock:
                for feature in self.features:
                    feature.follow()

    def _stopped(self, error: Exception) -> None:
        if isinstance(error, UnstableError):
            self.blown_up = True
            cause = str(error).replace(", with relax=True", "")  # a tick always relaxes
            self.alert.show("Paused.", f"{cause} Change the ticks to go on from here, or press Reset.")
        else:
            self.alert.show_error("Paused by an error.", error)

    def _refused(self, error: Exception) -> None:
        self.alert.show_error("The interactions were left as they were.", error)
        self.runner.wake()
