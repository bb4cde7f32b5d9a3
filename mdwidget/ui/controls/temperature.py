"""The Temperature slider."""

import math
import threading
import time
from collections.abc import Mapping
from typing import Any

from ...integrate.integrators import NoseHoover
from ..jupyter import widgets
from ..runtime.session import Session
from ..transport.readouts import decimals, read_number

HOTTEST = 20.0  # the most that a control gives, as a multiple of the opening temperature
_SLIDER_END = 3.0  # likewise
_INTERVAL = 1.0  # seconds over which a measured temperature is averaged, so that the figure can be read


class TemperatureControl:
    """It shows the thermostat's temperature, or without one the atoms'."""

    def __init__(self, session: Session) -> None:
        self._session, self._sim = session, session.simulation
        target = self._sim.integrator.temperature
        temperature = self._sim.temperature() if target is None else target
        self._usual = temperature or 100.0
        step = 10.0 ** math.floor(math.log10(_SLIDER_END * self._usual / 100))
        self._digits, self._end = (
            -round(math.log10(step)),
            math.ceil(_SLIDER_END * self._usual / step / 10) * step * 10,
        )
        self.slider = widgets.FloatSlider(
            description="Temperature",
            min=0.0,
            # Otherwise the browser also reports the moves that it makes itself, as when the range grows.
            continuous_update=False,
            tooltip="Rescales the velocities, and sets the thermostat if there is one",
        ).add_class("mdw-temperature")
        self._lock = threading.RLock()
        self._following = False
        self._wish: float | None = None
        self._typed: float | None = None
        self._seen: tuple[int, int] | None = None  # the revision and step
        self._measured: list[float] = []
        self._shown_at = 0.0
        self._show(temperature, exact=target is not None)
        self._readout = session.readouts.add(self.slider, self._entered)
        self.slider.observe(self._moved, "value")

    def follow(self) -> None:
        sim = self._sim
        now, before = (sim.revision, sim.step), self._seen
        if self._wish is not None or self._readout.held or (now == before and not self._measured):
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
            typed = self._typed is not None and math.isclose(measured, self._typed, rel_tol=1e-5)
            self._show(measured if at_once else sum(self._measured) / len(self._measured), exact=typed)

    def _show(self, temperature: float, *, exact: bool) -> None:
        self._measured, self._shown_at, digits = [], time.perf_counter(), self._digits
        if exact:
            typed = self._typed is not None and math.isclose(temperature, self._typed, rel_tol=1e-5)
            digits = decimals(self._typed if typed and self._typed else temperature, digits, typed=typed)
        if not math.isfinite(temperature := round(temperature, digits)):
            return
        with self._lock:
            self._following = True
            try:
                with self.slider.hold_sync():
                    self.slider.max = max(self._end, temperature)
                    self.slider.value, self.slider.step = temperature, 10.0**-digits
                    self.slider.readout_format = f".{max(0, digits)}f"
            finally:
                self._following = False

    def _moved(self, change: Mapping[str, Any]) -> None:
        with self._lock:
            if not self._following and not math.isclose(change["new"], change["old"]):
                self._ask(change["new"])

    def _entered(self, text: str) -> None:
        try:
            temperature = read_number(text, "K")
            if not 0 <= temperature <= (most := HOTTEST * self._usual):
                raise ValueError(f"it runs from 0 to {most:,.0f} K here")
        except ValueError as error:
            self._session.inform(f"Temperature was left as it was: {error}.")
        else:
            self._typed = temperature
            self._ask(temperature)

    def _ask(self, temperature: float) -> None:
        self._wish = temperature
        self._session.submit(self._grant, replaces="temperature")

    def _grant(self) -> None:
        wish = self._wish
        try:
            if wish is not None:  # a Nose-Hoover chain cannot aim at 0 K
                self._sim.set_temperature(
                    wish or isinstance(self._sim.integrator, NoseHoover) * self.slider.step
                )
        finally:
            with self._lock:
                self._wish, self._seen = None if self._wish == wish else self._wish, None
