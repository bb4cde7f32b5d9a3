"""The Conditions drawer: heat, quench, reverse time; thermostat, time step, and what changes the box."""

import dataclasses
import functools
from collections.abc import Callable

from ...integrate.brownian import Brownian
from ...integrate.integrators import Integrator
from ..controls.choice import checkbox, dropdown
from ..controls.moving_groups import GroupSpeeds
from ..controls.slider import Notice, ParameterSlider
from ..controls.straining import StrainingControls
from ..controls.temperature import HOTTEST
from ..jupyter import widgets
from ..jupyter.layout import button, row
from ..physics import density
from ..physics.thermostats import KINDS, Thermostats, verlet_step
from ..runtime.session import Feature, Session

_HEAT, _QUENCH = 1.5, 0.1  # factors on the temperature
_WARMED = 0.25  # the least that Heat gives, as a share of the opening temperature
_COLDEST = 1e-3  # K: a Nose-Hoover chain cannot aim at 0
_TIME_STEPS, _DENSITIES = (0.1, 8.0), (0.2, 1.5)  # the sliders' ends, as shares of the opening values
_FS = 1000  # in a ps
_READING_TIME = 6.0  # seconds


class Conditions(Feature):
    name = "conditions"
    title = "Conditions"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._sim = sim = session.simulation
        self._opening_dt = sim.integrator.dt
        self._opening_temperature = self._temperature() or 100.0
        self._thermostats = Thermostats(sim)
        self._straining = None if sim.box is None else StrainingControls(session, verlet_step(sim.integrator))
        self._density: ParameterSlider | None = None

    def build(self) -> widgets.Widget:
        session, sim = self.session, self._sim
        self._notice = notice = Notice(session)
        holds = "Holds the present temperature. Without it, the energy is conserved"
        self._thermostat_on = checkbox(session, "Thermostat", holds, self._set_thermostat)
        self._kinds = dropdown(session, "mdw-thermostats", [*KINDS], "The kind of thermostat", self._set_kind)
        controls = [
            self._button("Heat", "fire", "Raise the temperature by half", self._heat),
            self._button("Quench", "snowflake-o", "Drop the temperature to a tenth", self._quench),
            self._button("Reverse time", "exchange", "Turn every velocity round", self._reverse),
            self._thermostat_on.widget,
            self._kinds.widget,
        ]
        slider = functools.partial(ParameterSlider, session, notice=notice)
        self._step = slider("Time step", "fs", "Too long a step blows up", self._set_step)
        sliders = [self._step]
        if self._straining is not None:
            self._densities = [share * density.density(sim) for share in _DENSITIES]
            apply = functools.partial(density.set_density, sim)
            self._density = slider("Density", density.unit(sim), "Scales the box", apply)
            sliders.insert(0, self._density)
        grid = widgets.Box([each.widget for each in sliders]).add_class("mdw-sliders")
        of_box = [] if self._straining is None else [self._straining.build(notice)]
        self._groups = GroupSpeeds(session, notice)
        self._show()
        rows = row(*controls), grid, self._groups.widget, *of_box, notice.widget
        return widgets.VBox(rows).add_class("mdw-conditions")

    def _button(self, label: str, icon: str, tooltip: str, command: Callable[[], None]) -> widgets.Button:
        return button(label, icon, tooltip, lambda: self.session.submit(command))

    def follow(self) -> None:
        self._thermostats.follow()
        if self._straining is not None:
            self._straining.follow()
        if self.is_open:
            self._show()

    def _show(self) -> None:
        sim = self._sim
        shortest, longest = (share * self._opening_dt * _FS for share in _TIME_STEPS)
        self._step.follow(sim.integrator.dt * _FS, shortest, longest)
        self._thermostat_on.follow(sim.integrator.temperature is not None)
        self._kinds.follow(self._thermostats.kind)
        self._kinds.widget.disabled = sim.integrator.temperature is None
        self._groups.show()
        if self._density is not None and self._straining is not None:
            low, high = self._densities
            self._density.slider.disabled = bool(sim.stepper.coupling.straining)
            self._density.follow(density.density(sim), low, min(high, density.densest(sim)))
            self._straining.show()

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
            for group in sim.moving_groups:
                sim.move(group.atoms, [0.0 - each for each in group.velocity])
        if sim.integrator.temperature is not None:
            self._notice.refuse(
                "Reversed, but the thermostat keeps the atoms from retracing. "
                "Untick it, run a while, and reverse again."
            )
        elif cause := next(iter(sim.stepper.coupling.straining), None):
            self._notice.refuse(f"Reversed, but the {cause} keeps the atoms from retracing their paths.")
        else:
            self._notice.say(
                f"Reversed at {sim.time:,.2f} ps. The atoms retrace their paths as far as the last change, "
                "or until chaos has magnified the rounding errors."
            )

    def _set_step(self, femtoseconds: float) -> None:
        with self._sim.lock:
            self._sim.integrator = dataclasses.replace(self._sim.integrator, dt=femtoseconds / _FS)

    # On the compiler's thread.

    def _set_thermostat(self, on: bool) -> None:
        if not on:
            self._set_kind(None)
        elif self._sim.integrator.temperature is None:
            self._set_kind(self._thermostats.kind)

    def _set_kind(self, name: str | None) -> None:
        """Use this kind of thermostat: at the last one's temperature, or without one the present one."""
        sim = self._sim

        def wanted() -> Integrator:
            with sim.lock:
                self._thermostats.follow()
                temperature = sim.integrator.temperature or float(f"{self._temperature():.3g}")
                return self._thermostats.integrator(name, max(temperature, _COLDEST))

        try:
            sim.stepper.prepare_step(wanted())
            with sim.lock:  # a slider may have moved during the compilation
                sim.integrator = integrator = wanted()
                if isinstance(integrator, Brownian):
                    self._notice.say(
                        f"With a friction of {integrator.friction:,g} per ps the atoms have no inertia, "
                        "and move by diffusion alone. Raise Speed to see more of it."
                    )
        except ValueError as error:
            self._notice.refuse(f"The thermostat was left as it was: {error}.")
