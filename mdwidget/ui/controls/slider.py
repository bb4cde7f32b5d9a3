"""Sliders for numbers that live in the simulation, and the notices beside them."""

import itertools
import math
import re
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from html import escape
from typing import Any

from ..jupyter import widgets
from ..runtime.session import Session
from .readouts import decimals, read_number

_FEWEST_STOPS = 60
_LONGEST_HOLD = 30.0  # seconds, after which a view that holds a slider is taken to be gone
_KEYS = itertools.count()
_SUPERSCRIPTS = str.maketrans("0123456789-", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻")


class Notice:
    """A line of text beside a control. It takes no room until there is something to say."""

    def __init__(self, session: Session | None = None) -> None:
        """With a session, the text is cleared when the simulation is next changed."""
        self._session, self.widget = session, widgets.HTML().add_class("mdw-aside")

    def say(self, text: str, seconds: float = math.inf) -> None:
        self._put(f'<div class="mdw-note" role="status">{escape(text)}</div>', seconds)

    def refuse(self, text: str, markup: str = "") -> None:
        self._put(f'<div class="mdw-refusal" role="alert">{escape(text)}{markup}</div>', math.inf)

    def _put(self, markup: str, seconds: float) -> None:
        self.widget.value = markup
        if self._session:
            self._session.until_a_change(self, self.clear, seconds)

    def clear(self) -> None:
        self.widget.value = ""


class LinkedSlider(ABC):
    """A slider that follows the simulation, and applies the user's value on the runner's thread."""

    def __init__(self, session: Session, label: str, tooltip: str) -> None:
        self._session, self._key, self._lock = session, next(_KEYS), threading.RLock()
        # With continuous updates, the browser also reports the moves that it makes to follow Python.
        self.slider = widgets.FloatSlider(description=label, tooltip=tooltip, continuous_update=False)
        self.slider.add_class(f"mdw-typed-{self._key}").observe(self._changed, "value")
        session.slider_listeners[self._key] = self._listener = self._receive  # the session holds it weakly
        self._requested: float | None = None  # the user's value, until it has been applied
        self._typed = math.nan  # the last typed value, which is shown with all its digits
        self._held_until, self._writing = 0.0, False

    @abstractmethod
    def _moved(self, change: Mapping[str, Any]) -> None:
        """The user has moved the handle."""

    @abstractmethod
    def _entered(self, text: str) -> None:
        """The user has typed over the read-out."""

    @abstractmethod
    def _apply(self, value: float) -> None:
        """Change the simulation."""

    @property
    def _in_use(self) -> bool:
        """Whether the user is dragging or typing, or their last value is yet to take effect."""
        return self._requested is not None or time.perf_counter() < self._held_until

    def _write(self, value: float, low: float, high: float, step: float, readout_format: str) -> None:
        with self._lock, self.slider.hold_sync():
            slider, self._writing = self.slider, True
            try:
                slider.min, slider.max = min(slider.min, low), max(slider.max, high)
                slider.value = value
                slider.min, slider.max, slider.step, slider.readout_format = low, high, step, readout_format
            finally:
                self._writing = False

    def _changed(self, change: Mapping[str, Any]) -> None:
        with self._lock:
            if not self._writing:
                self._moved(change)

    def _receive(self, message: Mapping[str, Any]) -> None:
        match message:
            case {"type": "typed", "text": str(text)}:
                self._entered(text)
            case {"type": "slider-held", "held": held}:
                self._held_until = time.perf_counter() + _LONGEST_HOLD if held else 0.0

    def _request(self, value: float) -> None:
        def command() -> None:
            try:
                self._apply(value)
            finally:
                with self._lock:
                    self._requested = None if self._requested == value else self._requested

        with self._lock:
            self._requested = value
            self._session.submit(command, replaces=f"slider {self._key}")


class ParameterSlider(LinkedSlider):
    """A slider with a unit. `apply` refuses a value by raising ValueError, and `notice` then says why.

    If it is `unbounded`, a typed value may lie outside the slider's range.
    """

    def __init__(
        self,
        session: Session,
        label: str,
        unit: str,
        tooltip: str,
        apply: Callable[[float], None],
        notice: Notice,
        *,
        whole: bool = False,
        unbounded: bool = False,
    ) -> None:
        super().__init__(session, label, tooltip)
        self._set, self._notice, self._whole = apply, notice, whole
        self._unit, self._unbounded = with_superscripts(unit), unbounded
        units = widgets.HTML(escape(self._unit)).add_class("mdw-unit")
        self.widget = widgets.HBox([self.slider, units]).add_class("mdw-slider")
        self._known = self.slider.value  # what the slider holds, unless the user has just moved it
        self._first: float | None = None  # the first value shown, which may lie between two stops
        self._shown: tuple[float, ...] = ()

    def follow(self, value: float, low: float, high: float) -> None:
        """Show the simulation's value, unless the slider is in use. The range widens to hold `value`."""
        with self._lock:
            if self._in_use or (value, low, high) == self._shown:
                return
            self._shown, self._first = (value, low, high), value if self._first is None else self._first
            low, high, digits = min(low, value), max(high, value), 0
            if not self._whole:
                fewest = -math.floor(math.log10((high - low or abs(value) or 1.0) / _FEWEST_STOPS))
                digits = decimals(value, fewest, typed=math.isclose(value, self._typed, rel_tol=1e-9))
            step, self._known = 10.0**-digits, round(value, digits)
            # The ends are stops, and lie inside the range, because beyond it a value may be refused.
            low = min(round(math.ceil(low / step - 1e-6) * step, digits), self._known)
            high = max(round(math.floor(high / step + 1e-6) * step, digits), self._known, low + step)
            self._write(self._known, low, high, step, f".{max(digits, 0)}f" if -5 < digits < 7 else ".6g")

    def _moved(self, change: Mapping[str, Any]) -> None:
        value, step = self.slider.value, self.slider.step
        if abs(value - self._known) < 1e-6 * step:
            return
        self._known, self._shown = value, ()
        if self._first is not None and abs(value - round(self._first / step) * step) < 1e-6 * step:
            self._request(self._first)
        else:
            self._request(float(round(value)) if self._whole else value)

    def _entered(self, text: str) -> None:
        low, high = self.slider.min, self.slider.max
        with self._refusing():
            value = read_number(text, self._unit)
            if self._whole and value % 1:
                raise ValueError("it takes whole numbers")
            if not (self._unbounded or low <= value <= high):
                raise ValueError(f"it runs from {low:g} to {high:g} {self._unit}".strip() + " here")
            with self._lock:
                self._typed, self._shown = value, ()
                self._request(value)

    def _apply(self, value: float) -> None:
        self._notice.clear()
        with self._refusing():
            self._set(value)

    @contextmanager
    def _refusing(self) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            self._notice.refuse(f"{self.slider.description} was left as it was: {error}.")


def with_superscripts(unit: str) -> str:
    return re.sub(r"\^([0-9-]*)", lambda power: power[1].translate(_SUPERSCRIPTS), unit)
