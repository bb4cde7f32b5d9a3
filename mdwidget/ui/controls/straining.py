"""The controls that let steps change the box: the barostat and the deformation."""

import dataclasses
import functools
import math
from collections.abc import Callable
from dataclasses import dataclass

from ...analysis.strain import direction_of, leading_rate, stretches
from ...analysis.thermodynamics import pressure_unit, without_stress
from ...integrate.barostat import Barostat
from ...integrate.deformation import Deformation
from ..jupyter import widgets
from ..jupyter.layout import row
from ..physics import straining
from ..physics.changes import listed
from ..runtime.session import Session
from .choice import checkbox, dropdown
from .slider import Notice, ParameterSlider

_HIGH_PRESSURE = {3: 2000.0, 2: 50.0}  # where its slider ends, at least: bar, or kJ/mol/nm^2 in a plane
_RATES = (0.1, 10.0)  # the slider's ends, as multiples of the usual rate
_FROM_A_CELL = "As set in a cell"


@dataclass(frozen=True)
class _Settings:
    """What the controls say, whether or not they are ticked."""

    barostat: Barostat  # before any axis is left to the deformation
    direction: Deformation
    shear_rate: float
    stretch_rate: float
    barostat_on: bool = False
    deformation_on: bool = False

    @property
    def rate(self) -> float:
        return self.stretch_rate if stretches(self.direction) else self.shear_rate

    def at_rate(self, rate: float) -> "_Settings":
        if stretches(self.direction):
            return dataclasses.replace(self, stretch_rate=rate)
        return dataclasses.replace(self, shear_rate=rate)


class StrainingControls:
    """For a simulation with a box. Its lock guards the settings."""

    def __init__(self, session: Session, dt: float) -> None:
        self._session, self._sim, self._dt = session, session.simulation, dt
        self._dimensions = self._sim.system.dimensions
        self._unit, self._unit_size = pressure_unit(self._sim)
        self._directions = straining.directions(self._dimensions)
        shear, stretch = self._directions["Shear xy"], self._directions["Stretch x"]
        rates = straining.usual_rate(shear, dt), straining.usual_rate(stretch, dt)
        self._settings = _Settings(
            Barostat(self._unit_size), self._directions[straining.opening_direction(self._sim)], *rates
        )
        self._had_barostat = False
        # The barostats that were fitted to a deformation, so that they get their axes back after it.
        self._unfitted: dict[tuple[Barostat, Deformation | None], Barostat] = {}
        self._followed: object = None

    def build(self, notice: Notice) -> widgets.Widget:
        session, self._notice = self._session, notice
        pressure = 0.0 if without_stress(self._sim) else self._sim.pressure() / self._unit_size
        self._highest = max(_HIGH_PRESSURE[self._dimensions], 2 * pressure)
        if self._dimensions == 2 and not self._had_barostat and 1 < pressure < math.inf:
            # A plane has no atmosphere to stand in, and a flat crystal may melt without its pressure.
            self._settings = dataclasses.replace(self._settings, barostat=Barostat(float(f"{pressure:.2g}")))
        holds = "Holds the pressure, by changing the size of the box"
        self._barostat_on = checkbox(session, "Barostat", holds, self._set_barostat)
        options = [each.capitalize() for each in straining.couplings(self._dimensions)]
        how = "Which sides of the box change by themselves. Full also lets it tilt"
        self._couplings = dropdown(session, "mdw-couplings", options, how, self._set_coupling)
        strains = "Shears, stretches or compresses the box at a steady rate"
        self._deformation_on = checkbox(session, "Deform", strains, self._set_deformation)
        how = "With shear xy, the flow is along x and grows with y"
        self._kinds = dropdown(session, "mdw-deformations", [*self._directions], how, self._set_direction)
        number = functools.partial(ParameterSlider, session, notice=notice, unbounded=True)
        self._pressure = number("Pressure", self._unit, "What the barostat holds", self._set_pressure)
        self._rate = number("Strain rate", "1/ps", "Engineering strain per ps", self._set_rate)
        columns = [
            widgets.VBox([row(on.widget, menu.widget), slider.widget])
            for on, menu, slider in (
                (self._barostat_on, self._couplings, self._pressure),
                (self._deformation_on, self._kinds, self._rate),
            )
        ]
        return widgets.Box(columns).add_class("mdw-sliders")

    def follow(self) -> None:
        """Take over what a cell, Rewind or Reset has set."""
        barostat, deformation = present = self._sim.barostat, self._sim.deformation
        if present == self._followed:
            return
        self._followed, settings = present, self._settings
        rate = abs(leading_rate(deformation)[1]) if deformation else 0.0
        if deformation and rate:
            settings = dataclasses.replace(settings, direction=direction_of(deformation)).at_rate(rate)
        if barostat:
            self._had_barostat = True
            settings = dataclasses.replace(
                settings, barostat=self._unfitted.get((barostat, deformation), barostat)
            )
        self._settings = dataclasses.replace(settings, barostat_on=bool(barostat), deformation_on=bool(rate))

    def show(self) -> None:
        settings = self._settings
        barostat = self._sim.barostat or settings.barostat
        self._barostat_on.follow(settings.barostat_on)
        self._couplings.follow(barostat.coupling.capitalize())
        self._pressure.slider.disabled = not settings.barostat_on
        self._pressure.follow(barostat.mean_pressure / self._unit_size, 0.0, self._highest)
        kind = next((name for name, each in self._directions.items() if each == settings.direction), None)
        self._kinds.follow(kind or _FROM_A_CELL, (*self._directions, *[_FROM_A_CELL] * (kind is None)))
        self._deformation_on.follow(settings.deformation_on)
        usual = straining.usual_rate(settings.direction, self._dt)
        self._rate.follow(settings.rate, *(share * usual for share in _RATES))

    # On the compiler's thread.

    def _set_barostat(self, on: bool) -> None:
        self._click("barostat", lambda old: dataclasses.replace(old, barostat_on=on))

    def _set_coupling(self, name: str) -> None:
        def change(old: _Settings) -> _Settings:
            return dataclasses.replace(old, barostat=straining.with_coupling(old.barostat, name.lower()))

        self._click("barostat", change)

    def _set_deformation(self, on: bool) -> None:
        self._click("deformation", lambda old: dataclasses.replace(old, deformation_on=on))

    def _set_direction(self, name: str) -> None:
        if direction := self._directions.get(name):
            self._click("deformation", lambda old: dataclasses.replace(old, direction=direction))

    def _click(self, what: str, change: Callable[[_Settings], _Settings]) -> None:
        """Compile without the lock, and then make the change to whatever the settings are by then."""
        sim = self._sim
        try:
            with sim.lock:
                self.follow()
                changes = straining.changes_for(sim, *self._in_force(change(self._settings)))
                dataclasses.replace(sim.stepper.coupling, **changes).check(sim.context)
            sim.stepper.prepare_step(**changes)
            with sim.lock:
                self._apply(change)
                self._notice.clear()
                if advice := self._advice():
                    self._notice.say(advice)
        except ValueError as error:
            self._notice.refuse(f"The {what} was left as it was: {str(error).partition(':')[0]}.")

    # On the runner's thread: a new number compiles nothing.

    def _set_pressure(self, pressure: float) -> None:
        def change(old: _Settings) -> _Settings:
            wanted, shown = pressure * self._unit_size, (self._sim.barostat or old.barostat).mean_pressure
            return dataclasses.replace(old, barostat=straining.shifted(old.barostat, shown, wanted))

        with self._sim.lock:
            self._apply(change)

    def _set_rate(self, rate: float) -> None:
        if rate <= 0:
            raise ValueError("it must be above 0. Untick Deform to stop, or choose another direction")
        with self._sim.lock:
            self._apply(lambda old: old.at_rate(rate))

    # With the simulation's lock.

    def _in_force(self, settings: _Settings) -> tuple[Barostat | None, Deformation | None]:
        deformation = (
            straining.at_rate(settings.direction, settings.rate) if settings.deformation_on else None
        )
        if deformation and (settings.direction, settings.rate) == (
            self._settings.direction,
            self._settings.rate,
        ):
            deformation = self._sim.deformation or deformation  # a cell's, to its last digit
        if not settings.barostat_on:
            return None, deformation
        return straining.beside(settings.barostat, deformation, self._dimensions, self._dt), deformation

    def _apply(self, change: Callable[[_Settings], _Settings]) -> None:
        self.follow()
        settings = change(self._settings)
        barostat, deformation = self._in_force(settings)
        straining.set_both(self._sim, barostat, deformation)
        if barostat and deformation:
            self._unfitted[barostat, deformation] = settings.barostat
        self._settings, self._followed = settings, (barostat, deformation)

    def _advice(self) -> str:
        sim, wanted, sentences = self._sim, self._settings.barostat, []
        if barostat := sim.barostat:
            targets = dict(zip("xyz", barostat.targets(self._dimensions)[: self._dimensions], strict=False))
            pressures = [
                f"{axis} at {p / self._unit_size:,.5g}" for axis, p in targets.items() if p is not None
            ]
            if isinstance(barostat.pressure, tuple):
                sentences.append(f"The barostat keeps {listed(pressures)} {self._unit}.")
            if barostat.pressure != wanted.pressure:
                sentences.append("It leaves the rest to the deformation, as in a tensile test.")
            if barostat.coupling != wanted.coupling:
                sentences.append(f"The coupling is {barostat.coupling} until the deformation stops.")
            elif barostat.coupling != "isotropic" and not sentences:
                sentences.append("This coupling suits a solid. A liquid lets the box drift out of shape.")
        if sim.deformation and sim.integrator.temperature is None:
            sentences.append("With no thermostat, the work of deforming heats the atoms.")
        return " ".join(sentences)
