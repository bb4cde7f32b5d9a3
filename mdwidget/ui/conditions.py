"""The Conditions drawer: heat, quench, reverse time; the thermostat, the density and the time step."""

import dataclasses
import functools
import threading
from collections.abc import Callable, Mapping
from typing import Any

from ..physics.integrators import Integrator, Langevin, VelocityVerlet
from . import density, widgets
from .controls import button, row
from .dial import Dial, Notice
from .session import Feature, Session

_HEAT, _QUENCH = 1.5, 0.1  # factors on the temperature
_WARMED, _HOTTEST = 0.25, 20.0  # the least and the most that Heat gives, as shares of the opening temperature
_COLDEST = 1e-3  # K: a Nose-Hoover chain cannot aim at 0
_FRICTION = 0.005  # per step, of a thermostat that is added to a simulation which never had one
_TIME_STEPS, _DENSITIES = (0.1, 8.0), (0.2, 1.5)  # the sliders' ends, as shares of the opening values
_FS = 1000  # in a ps


class Conditions(Feature):
    name = "conditions"
    title = "Conditions"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._sim = sim = session.simulation
        self._opening_dt = sim.integrator.dt
        self._opening_temperature = self._temperature() or 100.0
        self._thermostat: Integrator | None = None  # the last one that was on
        self._lock = threading.RLock()
        self._ticked = sim.integrator.temperature is not None
        self._pending = 0  # clicks on the checkbox that are yet to take effect
        self._density: Dial | None = None

    def build(self) -> widgets.Widget:
        session, sim = self.session, self._sim
        self._notice = notice = Notice()
        self._checkbox = widgets.Checkbox(
            self._ticked,
            description="Thermostat",
            indent=False,
            tooltip="Holds the present temperature. Without it, the energy is conserved",
        )
        self._checkbox.observe(self._clicked, "value")
        buttons = row(
            self._button("Heat", "fire", "Raise the temperature by half", self._heat),
            self._button("Quench", "snowflake-o", "Drop the temperature to a tenth", self._quench),
            self._button("Reverse time", "exchange", "Turn every velocity round", self._reverse),
            self._checkbox,
        )
        self._step = Dial(session, "Time step", "fs", "Too long a step blows up", self._set_step, notice)
        dials = [self._step]
        if sim.box is not None:
            self._densities = [share * density.density(sim) for share in _DENSITIES]
            apply = functools.partial(density.set_density, sim)
            self._density = Dial(session, "Density", density.unit(sim), "Scales the box", apply, notice)
            dials.insert(0, self._density)
        self._show()
        grid = widgets.Box([dial.widget for dial in dials]).add_class("mdw-dials")
        return widgets.VBox([buttons, grid, notice.widget]).add_class("mdw-conditions")

    def _button(self, label: str, icon: str, tooltip: str, command: Callable[[], None]) -> widgets.Button:
        return button(label, icon, tooltip, lambda: self.session.submit(command))

    def follow(self) -> None:
        if self._sim.integrator.temperature is not None:
            self._thermostat = self._sim.integrator
        if self.is_open:
            self._show()

    def _show(self) -> None:
        sim = self._sim
        shortest, longest = (share * self._opening_dt * _FS for share in _TIME_STEPS)
        self._step.follow(sim.integrator.dt * _FS, shortest, longest)
        if self._density is not None:
            low, high = self._densities
            self._density.slider.disabled = sim.barostat is not None
            self._density.follow(density.density(sim), low, min(high, density.densest(sim)))
        with self._lock:
            if not self._pending and self._ticked != (sim.integrator.temperature is not None):
                self._ticked = not self._ticked
                self._checkbox.value = self._ticked

    def _clicked(self, change: Mapping[str, Any]) -> None:
        with self._lock:
            if change["new"] != self._ticked:
                self._ticked = change["new"]
                self._pending += 1
                self.session.submit(functools.partial(self._set_thermostat, self._ticked))

    # On the runner's thread.

    def _temperature(self) -> float:
        target = self._sim.integrator.temperature
        return self._sim.temperature() if target is None else target

    def _set_temperature(self, temperature: float, done: str) -> None:
        self._sim.set_temperature(temperature)
        self.session.show_temperature(temperature)
        self._notice.say(f"{done} to {temperature:,.{0 if temperature > 100 else 1}f} K.")

    def _heat(self) -> None:
        now, hottest = self._temperature(), _HOTTEST * self._opening_temperature
        if now >= hottest:
            self._notice.say(f"Heat goes no further than {hottest:,.0f} K.")
        else:
            wanted = max(_HEAT * now, _WARMED * self._opening_temperature)
            self._set_temperature(min(wanted, hottest), "Heated")

    def _quench(self) -> None:
        self._set_temperature(max(_QUENCH * self._temperature(), _COLDEST), "Quenched")

    def _reverse(self) -> None:
        sim = self._sim
        with sim.lock:
            sim.velocities = -sim._state.array("velocities")
        if sim.integrator.temperature is not None:
            self._notice.refuse(
                "Reversed, but the thermostat keeps the atoms from retracing. "
                "Untick it, run a while, and reverse again."
            )
        elif sim.barostat is not None:
            self._notice.refuse("Reversed, but the barostat keeps the atoms from retracing their paths.")
        else:
            self._notice.say(
                f"Reversed at {sim.time:,.2f} ps. The atoms retrace their paths as far as the last change, "
                "or until chaos has magnified the rounding errors."
            )

    def _set_step(self, femtoseconds: float) -> None:
        self._sim.integrator = dataclasses.replace(self._sim.integrator, dt=femtoseconds / _FS)

    def _set_thermostat(self, on: bool) -> None:
        sim = self._sim
        try:
            self._notice.clear()
            dt, last = sim.integrator.dt, self._thermostat
            if on == (sim.integrator.temperature is not None):
                return
            if not on:
                self._thermostat, sim.integrator = sim.integrator, VelocityVerlet(dt)
                return
            temperature = max(float(f"{sim.temperature():.3g}"), _COLDEST)
            last = last or Langevin(dt, temperature, _FRICTION / self._opening_dt)
            sim.integrator = dataclasses.replace(last, dt=dt, temperature=temperature)  # type: ignore[arg-type]
        except ValueError as error:
            self._notice.refuse(f"The thermostat was left off: {error}.")
        finally:
            with self._lock:
                self._pending -= 1
