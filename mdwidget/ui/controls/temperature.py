"""The Temperature slider."""

import math
import time
from collections.abc import Mapping
from typing import Any

from ...integrate.thermostats import NoseHoover
from ..runtime.session import Session
from .readouts import decimals, read_number
from .slider import LinkedSlider

HOTTEST = 20.0  # the most that a control gives, as a multiple of the opening temperature
_SLIDER_END = 3.0  # likewise
_INTERVAL = 1.0  # seconds over which a measured temperature is averaged, so that the figure can be read


def slider_scale(usual: float) -> tuple[float, int]:
    """The slider's end, and the decimals of its stops."""
    digits = -math.floor(math.log10(_SLIDER_END * usual / 100))
    step = 10.0**-digits
    return math.ceil(_SLIDER_END * usual / step / 10) * step * 10, digits


class TemperatureSlider(LinkedSlider):
    """Shows the thermostat's temperature, or without one the kinetic temperature."""

    def __init__(self, session: Session) -> None:
        tooltip = "Rescales the velocities, and sets the thermostat if there is one"
        super().__init__(session, "Temperature", tooltip)
        self.slider.add_class("mdw-temperature")
        self._sim, target = session.simulation, session.simulation.integrator.temperature
        temperature = self._sim.temperature() if target is None else target
        self._usual = temperature or 100.0
        self._end, self._digits = slider_scale(self._usual)
        self._seen: tuple[int, int] | None = None  # the revision and step
        self._measured: list[float] = []
        self._show(temperature, exact=target is not None)

    def follow(self) -> None:
        sim = self._sim
        now, before = (sim.revision, sim.step), self._seen
        if self._in_use or (now == before and not self._measured):
            return
        changed, self._seen = before is None or before[0] != now[0], now
        if (target := sim.integrator.temperature) is not None:
            self._measured = []
            if changed:
                self._show(target, exact=True)
            return
        self._measured.append(measured := sim.temperature())
        at_once = changed or not self._session.playing
        if at_once or time.perf_counter() - self._shown_at > _INTERVAL:
            typed = math.isclose(measured, self._typed, rel_tol=1e-5)
            self._show(measured if at_once else sum(self._measured) / len(self._measured), exact=typed)

    def _show(self, temperature: float, *, exact: bool) -> None:
        self._measured, digits = [], self._digits
        self._shown_at: float = time.perf_counter()
        if exact:
            typed = math.isclose(temperature, self._typed, rel_tol=1e-5)
            digits = decimals(self._typed if typed else temperature, digits, typed=typed)
        if math.isfinite(temperature := round(temperature, digits)):
            self._write(temperature, 0.0, max(self._end, temperature), 10.0**-digits, f".{max(0, digits)}f")

    def _moved(self, change: Mapping[str, Any]) -> None:
        if not math.isclose(change["new"], change["old"]):
            self._request(change["new"])

    def _entered(self, text: str) -> None:
        try:
            temperature = read_number(text, "K")
            if not 0 <= temperature <= (most := HOTTEST * self._usual):
                raise ValueError(f"it runs from 0 to {most:,.0f} K here")
        except ValueError as error:
            self._session.inform(f"Temperature was left as it was: {error}.")
        else:
            self._typed = temperature
            self._request(temperature)

    def _apply(self, value: float) -> None:
        self._seen = None
        coldest = isinstance(self._sim.integrator, NoseHoover) * self.slider.step  # it cannot aim at 0 K
        self._sim.set_temperature(value or coldest)
