"""The widget: controls and read-outs, wired to the threads that do the work."""

import math
import time
from typing import Any

import ipywidgets as widgets

from ..physics.integrators import NoseHoover
from ..simulation.simulation import Simulation
from ..simulation.stability import UnstableError
from ..uses import presets
from . import controls, readouts
from .frames import Recorder
from .modes import ModesPanel
from .runner import Runner
from .stage import Stage
from .stream import Stream
from .switcher import Switcher

_RATE_INTERVAL = 1.0  # seconds between changes of the steps per second, so that the figure can be read


def explore(source: str | Simulation = "salt", **preset_keywords: Any) -> "Explorer":
    """A live view of a preset or of your own Simulation, with a checkbox per interaction.

    Keywords, such as `backend="cpu"`, go to `presets.load`.
    """
    if isinstance(source, str):
        return Explorer(presets.load(source, **preset_keywords))
    if not isinstance(source, Simulation):
        raise TypeError(
            f"explore() takes a Simulation or a preset's name ({', '.join(presets.names())}), "
            f"not {type(source).__name__}"
        )
    if preset_keywords:
        raise TypeError(
            f"keywords ({', '.join(preset_keywords)}) apply to presets only: give them to Simulation()"
        )
    return Explorer(source)


class Explorer(widgets.VBox):  # type: ignore[misc]
    """Plays a simulation whenever it can be seen. Make one with `explore`."""

    def __init__(self, simulation: Simulation) -> None:
        self._simulation = simulation
        recorder = Recorder(simulation)
        with simulation.lock:
            self._stage = Stage(recorder.opening())
            self._opening_terms = {t.name: t.name in simulation.enabled for t in simulation.interactions}
            self._thermostat = simulation.integrator.temperature
            temperature = simulation.temperature() if self._thermostat is None else self._thermostat
        self._blown_up = False
        self._resume = False  # whether closing the Modes panel plays
        self._revision = -1
        self._rate = (-math.inf, "")  # when it was written, and the text

        self._temperature = controls.TemperatureControl(temperature, self._set_temperature)
        self._terms = controls.TermControls(self._switch)
        self._alert = readouts.Alert()
        self._source = readouts.SourcePanel()
        self._status = widgets.HTML()
        self._play_button = controls.button("Play", "play", "Run the simulation", self._play)
        self._pause_button = controls.button("Pause", "pause", "Stop the clock", self._pause)
        self._modes_button = controls.button(
            "Modes", "bar-chart", "Minimise a copy, and show how it vibrates", self._toggle_modes
        )
        self._speed = speed = controls.speed_slider(simulation.integrator.dt)

        self._stream = Stream(self._stage.send)
        self._runner = Runner(
            simulation,
            recorder,
            self._stream,
            speed=speed.value,
            after_turn=self._refresh,
            on_error=self._stopped,
        )
        self._switcher = Switcher(
            simulation,
            may_prepare=lambda: self._stream.ready,
            on_switch=lambda: self._runner.submit(self._switched),
            on_error=self._refused,
        )
        self._modes = ModesPanel(simulation, self._stage, self._switcher.wanted)
        speed.observe(lambda change: setattr(self._runner, "speed", change["new"]), "value")
        self._stage.on_msg(self._receive)

        toolbar = controls.row(
            self._play_button,
            self._pause_button,
            controls.button("Step", "step-forward", "Pause, and take one time step", self._step),
            controls.button("Reset", "undo", "Back to the starting positions and velocities", self._reset),
            self._temperature.slider,
            speed,
        )
        panels = widgets.Accordion([self._source.widget], titles=["Kernel source"]).add_class("mdw-panels")
        terms = controls.row(self._terms.box, self._modes_button)
        super().__init__([toolbar, terms, self._alert.widget, self._stage, self._status, panels])
        self.add_class("mdw-explorer")
        self._refresh()

    @property
    def simulation(self) -> Simulation:
        """The simulation on show. Any cell may use it, and the widget follows."""
        return self._simulation

    def close(self) -> None:
        """Stop for good and remove every view. The simulation stays usable."""
        # ipywidgets also calls this on a half-built widget, when it is collected.
        if hasattr(self, "_modes"):
            self._modes.close()
            self._runner.close()
            self._switcher.close()
            for child in self.children:
                _close_tree(child)
        super().close()

    def __repr__(self) -> str:
        return f"<mdwidget explorer of {self._simulation.system.n_atoms} atoms: run the cell to see it>"

    # What the user does. These run on the kernel's thread, and none may wait for the simulation.

    def _receive(self, _stage: Stage, message: dict[str, Any], _buffers: list[bytes]) -> None:
        self._stream.receive(message)
        self._modes.receive(message)
        self._runner.wake()
        if message.get("type") == "hello":
            self._switcher.wake()

    def _play(self) -> None:
        self._show_modes(False)
        self._blown_up = False
        self._alert.clear()
        self._runner.playing = True

    def _pause(self) -> None:
        self._runner.playing = self._resume = False

    def _step(self) -> None:
        self._pause()
        self._show_modes(False)
        self._runner.submit(lambda: self._simulation.run(1))

    def _reset(self) -> None:
        if self._modes.is_open:
            self._toggle_modes()
        self._runner.submit(self._restart)

    def _toggle_modes(self) -> None:
        opening = not self._modes.is_open
        if opening:
            self._resume, self._runner.playing = self._runner.playing, False
        self._show_modes(opening)
        self._runner.playing = self._resume and not opening

    def _show_modes(self, shown: bool) -> None:
        if shown != self._modes.is_open:
            self._modes.set_open(shown)
            self._temperature.slider.disabled = self._speed.disabled = shown
            (self._modes_button.add_class if shown else self._modes_button.remove_class)("mdw-current")

    def _switch(self, wishes: dict[str, bool]) -> None:
        (self._modes if self._modes.is_open else self._switcher).request(wishes)
        self._runner.wake()

    def _set_temperature(self, temperature: float) -> None:
        self._runner.submit(lambda: self._heat(temperature), replaces="temperature")

    # What follows from it, on the runner's thread.

    def _heat(self, temperature: float) -> None:
        if isinstance(self._simulation.integrator, NoseHoover):
            temperature = temperature or self._temperature.slider.step  # it cannot aim at 0 K
        self._simulation.set_temperature(temperature)
        self._thermostat = self._simulation.integrator.temperature

    def _restart(self) -> None:
        sim = self._simulation
        if self._blown_up:
            # The terms that blew up would only do so again.
            sim.select([t.name for t in sim.interactions if self._opening_terms.get(t.name)])
        sim.reset(relax=True)
        if sim.integrator.temperature is None:
            self._temperature.follow(sim.temperature())
        self._alert.clear()
        if self._blown_up:
            self._play()

    def _switched(self) -> None:
        self._alert.clear()
        if self._blown_up:
            self._heat(self._thermostat or self._temperature.slider.value)
            self._play()

    def _stopped(self, error: Exception) -> None:
        if isinstance(error, UnstableError):
            self._blown_up = True
            cause = str(error).replace(", with relax=True", "")  # a tick always relaxes
            self._alert.show("Paused.", f"{cause} Change the ticks to go on from here, or press Reset.")
        else:
            self._alert.show_error("Paused by an error.", error)

    def _refused(self, error: Exception) -> None:
        self._alert.show_error("The interactions were left as they were.", error)
        self._runner.wake()

    def _refresh(self) -> None:
        """Make the controls and read-outs say what is true, whoever changed it."""
        sim = self._simulation
        playing = self._runner.playing
        current, other = (self._play_button, self._pause_button)[:: 1 if playing else -1]
        current.add_class("mdw-current")
        other.remove_class("mdw-current")
        with sim.lock:
            self._terms.follow(sim.interactions, self._modes.wanted)
            self._modes.follow()
            if sim.revision != self._revision:
                self._revision = sim.revision
                self._source.follow(sim)
            if sim.integrator.temperature != self._thermostat:
                self._thermostat = sim.integrator.temperature
                if self._thermostat is not None:
                    self._temperature.follow(self._thermostat)
            activity = self._rate_text() if playing else f"paused at step {sim.step:,}"
            activity = f"run {activity}" if self._modes.is_open else activity
            self._status.value = readouts.status_html(sim, compiling=self._switcher.busy, activity=activity)

    def _rate_text(self) -> str:
        rate = self._runner.steps_per_second
        if rate is not None and time.monotonic() - self._rate[0] > _RATE_INTERVAL:
            self._rate = (time.monotonic(), f"{float(f'{rate:.3g}'):,.0f} steps/s")
        return self._rate[1]


def _close_tree(widget: widgets.Widget) -> None:
    for child in getattr(widget, "children", ()):
        _close_tree(child)
    widget.close()
