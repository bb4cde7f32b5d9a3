"""What the parts of one widget share, and what each part may do."""

import contextlib
import math
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from ...core.checkpoint import Checkpoint
from ...core.stability import UnstableError
from ...forces.calculator import Calculator
from ...forces.interaction import Interaction
from ...relaxation.overlaps import StuckError
from ...simulation import Simulation
from ..jupyter import widgets
from ..transport.frames import Frame, FrameEncoder
from ..transport.stage import Stage
from ..transport.stream import Stream
from .alert import Alert
from .quiet import quietly
from .recovery import BlowUp
from .runner import Runner
from .switcher import Switcher
from .timeline import Timeline

_F = TypeVar("_F", bound="Feature")
_READING_TIME = 15.0  # seconds


class BranchError(UnstableError):
    """It was branch B that blew up."""


class Feature:
    """One panel of the widget. Every method is optional, and the constructor must be quick."""

    name = ""  # in `controls=`, and the key of its extras in a frame
    title = ""  # on its drawer's tab; empty for no drawer

    def __init__(self, session: "Session") -> None:
        self.session = session
        self.is_open = False  # whether its drawer shows

    def build(self) -> widgets.Widget | None:
        """Make its drawer. Called on first opening, on the kernel's thread, with the simulation's lock."""
        return None

    def follow(self) -> None:
        """Called on every cycle of the runner, with the simulation's lock, built or not. Keep it cheap."""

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

    def __init__(
        self, simulation: Simulation, controls: Collection[str], replace: Callable[[Simulation], None]
    ) -> None:
        self.simulation = simulation
        self.replace = replace  # ends this session, and shows another simulation in the same widget
        self.preset: str | None = simulation.stepper.preset and simulation.stepper.preset.name
        with simulation.lock:
            self.timeline = Timeline(simulation)
        self.features: list[Feature] = []
        self.blow_up: BlowUp | None = None  # until it is mended
        self.alert = Alert(
            rewind=lambda: self._recover(self._rewind), shorten=lambda: self._recover(BlowUp.shorten_step)
        )
        self.slider_listeners: WeakValueDictionary[int, Callable[[Any], None]] = WeakValueDictionary()
        self._expiring: dict[object, tuple[int, float, Callable[[], None]]] = {}
        self.stage = Stage()
        self.stream = Stream(self.stage.send)
        self.encoder = FrameEncoder(simulation)
        self.runner = Runner(
            simulation,
            self.encoder,
            self.stream,
            advance=self.step,
            extend=self._extend,
            after_cycle=self._follow,
            on_error=self._stopped,
            competing=lambda: simulation.backend == "cpu" and self.switcher.busy,
            calculators=self._calculators,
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
        self.advance: Callable[[int], None] = lambda steps: self.run(simulation, steps)
        self.run: Callable[[Simulation, int], None] = lambda branch, steps: branch.run(steps)

        self._controls = frozenset(controls)
        self._started = False

    def start(self, features: list[Feature]) -> None:
        self.features = features
        with self.simulation.lock:
            self.timeline.follow(playing=False)
            for feature in features:
                feature.follow()
            self.stage.opening = self.encoder.opening(self._extend) | {"controls": sorted(self._controls)}
        self.stage.on_message = self._receive
        self._started = True

    def close(self) -> None:
        self.runner.close()
        self.switcher.close()
        for feature in self.features:
            feature.close()
        self.timeline.clear()

    def shows(self, control: str) -> bool:
        """Whether `controls=` includes this one."""
        return control in self._controls

    def feature(self, kind: type[_F]) -> _F:
        return next(feature for feature in self.features if isinstance(feature, kind))

    @property
    def terms(self) -> list[Interaction]:
        """The user's terms: the simulation's, less the spring of a drag."""
        return self.simulation.context.forcefield.persistent()[0]

    @property
    def branch(self) -> Simulation | None:
        """The fork, while comparing. It steps on the runner's thread."""
        return self.timeline.branch

    @property
    def checkpoints(self) -> list[Checkpoint]:
        """The recent past up to the present, oldest first."""
        entries, cursor = self.timeline.entries, self.timeline.cursor
        return [entry.checkpoint for entry in entries[: None if cursor is None else cursor + 1]]

    @property
    def playing(self) -> bool:
        return self.runner.playing

    def step(self, steps: int) -> None:
        """Advance every branch. Call it on the runner's thread."""
        with quietly():
            self.advance(steps)

    def _calculators(self) -> list[bool]:
        """Whether each calculator of each branch is on."""
        fields = [branch.context.forcefield for branch in self.timeline.branches]
        return [
            t.name in own.enabled for own in fields for t in own.interactions if isinstance(t, Calculator)
        ]

    def without_waiting(self, command: Callable[[], object]) -> None:
        """Call a `command` that takes the lock: now, unless a calculator may hold that for seconds."""
        if any(self._calculators()):
            self.submit(command)
        else:
            command()

    def play(self) -> None:
        self.show_run()
        self._dismiss_alert()
        self.runner.playing = True

    def pause(self) -> None:
        self.runner.playing = False

    def reset(self) -> None:
        """Start the run again. Call it on the runner's thread."""
        with self.simulation.lock:
            if blow_up := self.blow_up:
                blow_up.restore_initial_setup()
            for branch in self.timeline.branches:
                self.timeline.restart(branch)
        self.alert.clear()
        if blow_up:
            self.play()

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
        self._expiring[key] = self.simulation.revision, time.perf_counter() + seconds, clear

    def go_back(self, index: int) -> None:
        """Restore an entry of the timeline. Call it on the runner's thread, with the simulation's lock."""
        self.show_run()
        self.timeline.go_to(index)
        self._dismiss_alert()

    def _dismiss_alert(self) -> None:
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

    def _receive(self, message: dict[str, Any]) -> None:
        self.stream.receive(message)
        if isinstance(key := message.get("slider"), int) and (listener := self.slider_listeners.get(key)):
            listener(message)
        for feature in self.features:
            feature.receive(message)
        if message.get("type") == "gone":
            self.submit(self._forget)
        self.runner.wake()
        if message.get("type") == "hello":
            self.switcher.wake()

    def on_switch(self) -> None:
        if not self.blow_up:
            self.alert.clear()

    def inform(self, text: str) -> None:
        """Show a notice, until the simulation is changed or a playing run has left time to read it."""
        if self.blow_up:
            self.blow_up.show(self.alert, self.shows, text)
        else:
            self.alert.inform(text)
            seconds = _READING_TIME if self.playing else math.inf
            self.until_a_change(self.alert, self.alert.clear_notice, seconds)

    def _switched(self) -> None:
        self.submit(self.on_switch)
        self.runner.hurry()

    def _forget(self) -> None:
        """Free the timeline if no view is open: running a cell again leaves its old widget alive."""
        if not self.stream.watched:
            self.timeline.clear()

    def _extend(self, frame: Frame) -> None:
        for feature in self.features:
            with self._contained():
                feature.extend(frame, frame.header["fresh"])

    def _follow(self) -> None:
        if self._started:
            with self.simulation.lock:
                with self._contained():
                    if (blow_up := self.blow_up) and blow_up.try_to_recover():
                        self.play()
                    elif blow_up and blow_up.was_reset:
                        self._dismiss_alert()
                for key, (revision, until, clear) in list(self._expiring.items()):
                    if revision != self.simulation.revision or time.perf_counter() > until:
                        del self._expiring[key]
                        clear()
                self.timeline.follow(playing=self.playing)
                for feature in self.features:
                    with self._contained():
                        feature.follow()

    @contextlib.contextmanager
    def _contained(self) -> Iterator[None]:
        """Show a feature's exception in the alert, so that it stops neither the others nor the run."""
        try:
            yield
        except Exception as error:
            if not (self.blow_up or self.alert.shows(error)):  # a blow-up's Rewind must stay
                self.alert.show_error("A part of the widget has failed.", error)

    def _stopped(self, error: Exception) -> None:
        if isinstance(error, UnstableError):
            self.explain((isinstance(error, BranchError) and self.branch) or self.simulation, error)
        elif not self.alert.shows(error):  # a calculator may fail again whenever the energies are read
            self._report("Paused by an error.", error)

    def explain(self, simulation: Simulation, error: UnstableError) -> None:
        with self.simulation.lock:
            self.blow_up = BlowUp(self.timeline, simulation, error)
            self.blow_up.show(self.alert, self.shows)

    def _recover(self, way: Callable[[BlowUp], None]) -> None:
        def command() -> None:
            with self.simulation.lock:
                if self.blow_up:  # or it is a second click
                    way(self.blow_up)

        self.submit(command)

    def _rewind(self, blow_up: BlowUp) -> None:
        self.pause()
        self.go_back(self.timeline.index_of(blow_up.last_stable))
        self.inform(f"Back at {self.simulation.time:,.3f} ps{blow_up.advice_after_rewind()}")
