"""The controls of the first screen, and the status line."""

import math
import time
from collections.abc import Mapping
from html import escape
from typing import Any

import numpy as np

from ... import presets
from ...base.constants import BOLTZMANN
from ...forces.transient import is_transient, persistent
from ...simulation import Simulation
from ..controls import checkboxes
from ..controls.speed import speed_slider
from ..controls.temperature import TemperatureControl
from ..jupyter import widgets
from ..jupyter.layout import button, close_tree, mark, row
from ..runtime.session import Feature, Session
from ..runtime.timeline import install
from .modes import ModesPanel

_RATE_INTERVAL = 1.0  # seconds between changes of the steps per second, so that the figure can be read


class Toolbar(Feature):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._simulation = sim = session.simulation
        with sim.lock:
            self._opening, self._opened_at = sim.stepper.checkpoint(), sim.stepper.scaled_to
            self._temperature = TemperatureControl(session)
        self._resume = False  # whether closing the Modes panel plays
        self._rate = (-math.inf, "")  # when it was written, and the text

        self._terms = checkboxes.TermControls(self._switch)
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
        second = [("checkboxes", self._terms.box), ("modes", self._modes_button)]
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

    def _step(self) -> None:
        self._pause()
        self._show_modes(False)
        self.session.submit(lambda: self.session.advance(1))

    def _reset(self) -> None:
        if self._modes.is_open:
            self._toggle_modes()
        self.session.submit(self._restart)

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

    def _switch(self, wishes: dict[str, bool]) -> None:
        (self._modes if self._modes.is_open else self.session.switcher).request(wishes)
        self.session.runner.wake()

    # What follows from it, on the runner's thread.

    def _restart(self) -> None:
        sim, session = self._simulation, self.session
        blow_up = session.blow_up
        with sim.lock:
            temperature = blow_up.new_temperature if blow_up else None
            for branch in filter(None, (sim, session.branch)):
                if blow_up:
                    self._reopen(branch, temperature, terms=branch is blow_up.simulation)
                self._start(branch)
        session.alert.clear()
        if blow_up:
            session.play()

    def _start(self, sim: Simulation) -> None:
        """From the state that the widget opened with, if that was at step 0, or else at its temperature."""
        opening, dynamics = self._opening, sim.stepper
        at_start = opening.step == 0 and opening.box is sim.system.box
        with sim.lock, dynamics.transaction(moves_atoms=True):
            dynamics.restart((opening.positions, opening.velocities) if at_start else None)
            dynamics.relax()
            at_rest = not sim.system.velocities.any()
            temperature = opening.integrator.temperature if at_rest else None
            temperature = temperature if self._opened_at is None else self._opened_at
            if temperature is not None and not at_start:
                rng = np.random.default_rng(sim.context.engine.seed)
                warm = sim.context.velocities_at(BOLTZMANN * temperature, rng)
                dynamics.restart((sim.context.array("positions"), warm))
            dynamics.scaled_to = self._opened_at if at_start else temperature

    def _reopen(self, sim: Simulation, temperature: float | None, *, terms: bool) -> None:
        """Back to the opening set-up: what blew up would only do so again."""
        field = self._opening.forcefield
        sim.barostat = None
        sim.reset()  # first, since the opening cutoffs are known to fit the starting box only
        if terms:
            install(sim, field.interactions, field.enabled, keeping=sim.interactions)
        sim.integrator, sim.barostat = self._opening.integrator, self._opening.coupling.barostat
        if temperature:
            sim.set_temperature(temperature)

    def follow(self) -> None:
        """Make the controls and read-outs say what is true, whoever changed it."""
        sim, playing = self._simulation, self.session.playing
        mark(self._play_button, "mdw-current", playing)
        mark(self._pause_button, "mdw-current", not playing)
        self._terms.follow(persistent(sim.interactions), self._modes.wanted)
        self._modes.follow()
        self._temperature.follow()
        activity = self._rate_text() if playing else f"paused at step {sim.step:,}"
        activity = f"run {activity}" if self._modes.is_open else activity
        self.status.value = _status_html(sim, compiling=self.session.switcher.busy, activity=activity)

    def _rate_text(self) -> str:
        rate = self.session.runner.steps_per_second
        if rate is not None and time.perf_counter() - self._rate[0] > _RATE_INTERVAL:
            self._rate = (time.perf_counter(), f"{float(f'{rate:.3g}'):,.0f} steps/s")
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
        f"<code>({escape(', '.join(name for name in simulation.enabled if not is_transient(name)))})</code>"
        f'<span>{kernel}</span><span class="mdw-rate">{activity}</span></div>'
    )
