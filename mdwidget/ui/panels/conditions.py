"""The Conditions drawer: heat, quench, reverse time; thermostat, barostat, density and time step."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

from ...integrate.barostat import Barostat
from ...integrate.integrators import Integrator, Langevin, VelocityVerlet
from ...integrate.thermostats import NoseHoover, VelocityRescaling
from ..controls.choice import Choice
from ..controls.slider import Notice, ParameterSlider
from ..controls.temperature import HOTTEST
from ..jupyter import widgets
from ..jupyter.layout import button, row
from ..physics import density
from ..runtime.session import Feature, Session

_HEAT, _QUENCH = 1.5, 0.1  # factors on the temperature
_WARMED = 0.25  # the least that Heat gives, as a share of the opening temperature
_COLDEST = 1e-3  # K: a Nose-Hoover chain cannot aim at 0
_FRICTION, _COUPLING = 0.005, 100  # per step, and steps: of a thermostat that the simulation never had
_TIME_STEPS, _DENSITIES = (0.1, 8.0), (0.2, 1.5)  # the sliders' ends, as shares of the opening values
_FS = 1000  # in a ps
_HIGH_PRESSURE = {3: 2000.0, 2: 50.0}  # where its slider ends, at least: bar, or kJ/mol/nm^2 in a plane
_READING_TIME = 6.0  # seconds
_THERMOSTATS = {"Langevin": Langevin, "Velocity rescaling": VelocityRescaling, "Nosé–Hoover": NoseHoover}


class Conditions(Feature):
    name = "conditions"
    title = "Conditions"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._sim = sim = session.simulation
        self._opening_dt = sim.integrator.dt
        self._opening_temperature = self._temperature() or 100.0
        self._thermostats: dict[str, Integrator] = {}  # the last one of each kind that was on
        self._kind = "Langevin"
        self._unit, self._unit_size = density.pressure_unit(sim)
        self._barostat = Barostat(self._unit_size)  # the last one that was on
        self._density: ParameterSlider | None = None

    def build(self) -> widgets.Widget:
        session, sim = self.session, self._sim
        self._notice = notice = Notice(session)
        holds = "Holds the present temperature. Without it, the energy is conserved"
        self._thermostat_on = self._checkbox("Thermostat", holds, self._set_thermostat)
        kinds = widgets.Dropdown(options=list(_THERMOSTATS), tooltip="The kind of thermostat")
        self._kinds = Choice(session, kinds.add_class("mdw-thermostats"), self._set_kind)
        controls = [
            self._button("Heat", "fire", "Raise the temperature by half", self._heat),
            self._button("Quench", "snowflake-o", "Drop the temperature to a tenth", self._quench),
            self._button("Reverse time", "exchange", "Turn every velocity round", self._reverse),
            self._thermostat_on.widget,
            kinds,
        ]
        slider = functools.partial(ParameterSlider, session, notice=notice)
        self._step = slider("Time step", "fs", "Too long a step blows up", self._set_step)
        sliders = [self._step]
        if sim.box is not None:
            self._densities = [share * density.density(sim) for share in _DENSITIES]
            self._highest = max(_HIGH_PRESSURE[sim.system.dimensions], 2 * sim.pressure() / self._unit_size)
            apply = functools.partial(density.set_density, sim)
            self._density = slider("Density", density.unit(sim), "Scales the box", apply)
            holds = "Holds the pressure, by changing the size of the box"
            self._barostat_on = self._checkbox("Barostat", holds, self._set_barostat)
            aim = "What the barostat holds"
            self._pressure = slider("Pressure", self._unit, aim, self._set_pressure, unbounded=True)
            sliders = [self._density, self._step, self._pressure]
            controls.append(self._barostat_on.widget)
        self._show()
        grid = widgets.Box([each.widget for each in sliders]).add_class("mdw-sliders")
        return widgets.VBox([row(*controls), grid, notice.widget]).add_class("mdw-conditions")

    def _checkbox(self, label: str, tooltip: str, apply: Callable[[bool], None]) -> Choice:
        return Choice(self.session, widgets.Checkbox(description=label, indent=False, tooltip=tooltip), apply)

    def _button(self, label: str, icon: str, tooltip: str, command: Callable[[], None]) -> widgets.Button:
        return button(label, icon, tooltip, lambda: self.session.submit(command))

    def follow(self) -> None:
        integrator = self._sim.integrator
        for name, kind in _THERMOSTATS.items():
            if isinstance(integrator, kind):
                self._kind, self._thermostats[name] = name, integrator
        self._barostat = self._sim.barostat or self._barostat
        if self.is_open:
            self._show()

    def _show(self) -> None:
        sim = self._sim
        shortest, longest = (share * self._opening_dt * _FS for share in _TIME_STEPS)
        self._step.follow(sim.integrator.dt * _FS, shortest, longest)
        self._thermostat_on.follow(sim.integrator.temperature is not None)
        self._kinds.follow(self._kind)
        self._kinds.widget.disabled = sim.integrator.temperature is None
        if self._density is not None:
            (low, high), on = self._densities, sim.barostat is not None
            self._density.slider.disabled, self._pressure.slider.disabled = on, not on
            self._density.follow(density.density(sim), low, min(high, density.densest(sim)))
            self._barostat_on.follow(on)
            self._pressure.follow(self._barostat.mean_pressure / self._unit_size, 0.0, self._highest)

    # On the runner's thread.

    def _temperature(self) -> float:
        target = self._sim.integrator.temperature
        if target is not None:
            return target
        return self.session.blow_up.temperature_before if self.session.blow_up else self._sim.temperature()

    def _set_temperature(self, temperature: float, done: str) -> None:
        self._sim.set_temperature(temperature)
        self._notice.say(f"{done} to {temperature:,.{0 if temperature > 100 else 1}f} K.", _READING_TIME)

    def _heat(self) -> None:
        now, hottest = self._temperature(), HOTTEST * self._opening_temperature
        if now >= hottest:
            self._notice.say(f"Heat goes no further than {hottest:,.0f} K.", _READING_TIME)
        else:
            wanted = max(_HEAT * now, _WARMED * self._opening_temperature)
            self._set_temperature(min(wanted, hottest), "Heated")

    def _quench(self) -> None:
        self._set_temperature(max(_QUENCH * self._temperature(), _COLDEST), "Quenched")

    def _reverse(self) -> None:
        sim = self._sim
        with sim.lock:
            sim.velocities = -sim.context.array("velocities")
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
        if not on:
            self.follow()
            sim.integrator = VelocityVerlet(sim.integrator.dt)
        elif sim.integrator.temperature is None:
            self._set_kind(self._kind)

    def _set_kind(self, name: str) -> None:
        """Use this kind of thermostat: at the last one's temperature, or without one the present one."""
        sim, dt = self._sim, self._opening_dt
        self.follow()
        temperature = max(sim.integrator.temperature or float(f"{self._temperature():.3g}"), _COLDEST)
        coupling = {"friction": _FRICTION / dt} if name == "Langevin" else {"tau": _COUPLING * dt}
        last: Any = self._thermostats.get(name) or _THERMOSTATS[name](dt=dt, **coupling)
        try:
            sim.integrator = dataclasses.replace(last, dt=sim.integrator.dt, temperature=temperature)
        except ValueError as error:
            self._notice.refuse(f"The thermostat was left as it was: {error}.")

    def _set_barostat(self, on: bool) -> None:
        self.follow()
        try:
            self._sim.barostat = self._barostat if on else None
        except ValueError as error:
            self._notice.refuse(f"The barostat was left off: {str(error).partition(':')[0]}.")

    def _set_pressure(self, pressure: float) -> None:
        self._barostat = dataclasses.replace(self._barostat, pressure=pressure * self._unit_size)
        if self._sim.barostat is not None:
            self._sim.barostat = self._barostat
