"""The controls of the first screen, and the status line."""

import math
import time
from collections.abc import Mapping
from html import escape
from typing import Any

from ... import presets
from ...simulation import Simulation
from ..controls import checkboxes
from ..controls.speed import speed_slider
from ..controls.temperature import TemperatureSlider
from ..jupyter import widgets
from ..jupyter.layout import button, close_tree, mark, row
from ..runtime.session import Feature, Session
from .modes import ModesPanel

_RATE_INTERVAL = 1.0  # seconds between changes of the steps per second, so that the figure can be read


class Toolbar(Feature):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._simulation = sim = session.simulation
        with sim.lock:
            self._temperature = TemperatureSlider(session)
        self._resume = False  # whether closing the Modes panel plays
        self._rate = (-math.inf, "")  # when it was written, and the text

        self._terms = checkboxes.TermCheckboxes(self._switch)
        self._play_button = button("Play", "play", "Run the simulation", session.play)
        self._pause_button = button("Pause", "pause", "Stop the clock", self._pause)
        self._modes_button = button(
            "Modes", "bar-chart", "Minimise a copy, and show how it vibrates", self._toggle_modes
        )
        pace = [presets.about(session.preset).steps_per_second] if session.preset else []
        self._speed = speed = speed_slider(sim.integrator.dt, *pace)
        self._modes = ModesPanel(sim, session.stage, session.switcher.wanted)
        session.runner.speed = speed.value
        speed.observe(lambda change: setattr(session.runner, "speed", change["new"]), "value")
        session.show_run = lambda: self._show_modes(False)

        step = button("Step", "step-forward", "Pause, and take one time step", self._step)
        reset = button("Reset", "undo", "Back to the starting positions and velocities", self._reset)
        first = [
            ("play", self._play_button),
            ("play", self._pause_button),
            ("step", step),
            ("reset", reset),
            ("temperature", self._temperature.slider),
            ("speed", speed),
        ]
        second = [("checkboxes", self._terms.row.box), ("modes", self._modes_button)]
        self.status = widgets.HTML().add_class("mdw-status-line")
        self._all = [self.status, *(control for _, control in first + second)]
        chosen = ([control for name, control in line if session.shows(name)] for line in (first, second))
        self.rows = [row(*line) for line in chosen if line]

    def close(self) -> None:
        self._modes.close()
        for control in self._all:
            close_tree(control)

    # What the user does. These run on the kernel's thread, and none may wait for the simulation.

    def receive(self, message: Mapping[str, Any]) -> None:
        self._modes.receive(message)

    def _pause(self) -> None:
        self._resume = False
        self.session.pause()
        self._mark_playing()  # at once, since the step under way may be a calculator's

    def _step(self) -> None:
        self._pause()
        self._show_modes(False)
        self.session.submit(lambda: self.session.step(1))

    def _reset(self) -> None:
        if self._modes.is_open:
            self._toggle_modes()
        self.session.submit(self.session.reset)

    def _toggle_modes(self) -> None:
        runner, opening = self.session.runner, not self._modes.is_open
        if opening:
            self._resume, runner.playing = runner.playing, False
        self._show_modes(opening)
        runner.playing = self._resume and not opening

    def _show_modes(self, on: bool) -> None:
        if on != self._modes.is_open:
            self._modes.set_open(on)
            self._temperature.slider.disabled = self._speed.disabled = on
            mark(self._modes_button, "mdw-current", on)

    def _switch(self, requests: dict[str, bool]) -> None:
        (self._modes if self._modes.is_open else self.session.switcher).request(requests)
        self.session.runner.wake()

    # What follows from it, on the runner's thread.

    def follow(self) -> None:
        """Make the controls and read-outs say what is true, whoever changed it."""
        sim, playing = self._simulation, self.session.playing
        self._mark_playing()
        self._terms.follow(self.session.terms, self._modes.wanted)
        self._modes.follow()
        self._temperature.follow()
        activity = self._rate_text() if playing else f"paused at step {sim.step:,}"
        activity = f"run {activity}" if self._modes.is_open else activity
        self.status.value = _status_html(sim, compiling=self.session.switcher.busy, activity=activity)

    def _mark_playing(self) -> None:
        playing = self.session.playing
        mark(self._play_button, "mdw-current", playing)
        mark(self._pause_button, "mdw-current", not playing)

    def _rate_text(self) -> str:
        rate = self.session.runner.steps_per_second
        if rate is not None and time.perf_counter() - self._rate[0] > _RATE_INTERVAL:
            self._rate = (time.perf_counter(), f"{float(f'{rate:.3g}'):,.{0 if rate >= 10 else 2}f} steps/s")
        return self._rate[1]


def _status_html(simulation: Simulation, *, compiling: bool, activity: str) -> str:
    """The backend, the tuple in use, what its kernel cost, and what is going on."""
    if compiling:
        kernel = "compiling…"
    elif simulation.compilation.cached:
        kernel = "cached"
    else:
        kernel = f"compiled in {simulation.compilation.seconds * 1000:,.0f} ms"
    return (
        '<div class="mdw-status">'
        f'<span title="{escape(simulation.backend_reason)}">'
        f"{simulation.backend.upper()}, {simulation.precision} precision</span>"
        f"<code>({escape(', '.join(simulation.context.forcefield.persistent()[1]))})</code>"
        f'<span>{kernel}</span><span class="mdw-rate">{activity}</span></div>'
    )
