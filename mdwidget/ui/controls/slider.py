"""A slider with a unit, for a number that lives in the simulation."""

import math
import threading
from collections.abc import Callable, Mapping
from html import escape
from typing import Any

from ..jupyter import widgets
from ..runtime.session import Session
from ..transport.readouts import decimals, read_number

_FEWEST_STOPS = 60
_SUPERSCRIPTS = str.maketrans("0123456789-", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻")


class Notice:
    """A line of text beside a control. It takes no room until there is something to say."""

    def __init__(self, session: Session | None = None) -> None:
        """With a session, what it says goes when the simulation is next changed."""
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


class Dial:
    """`apply` gets the user's value on the runner's thread, and refuses it by raising ValueError.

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
        self._session, self._apply, self._notice, self._whole = session, apply, notice, whole
        # With continuous updates, the browser also reports the moves that it makes to follow Python.
        self.slider = widgets.FloatSlider(description=label, tooltip=tooltip, continuous_update=False)
        units = widgets.HTML(escape(_with_superscripts(unit))).add_class("mdw-unit")
        self.widget = widgets.HBox([self.slider, units]).add_class("mdw-dial")
        self._lock = threading.RLock()
        self._known = self.slider.value  # what the slider holds, unless the user has just moved it
        self._wish: float | None = None
        self._home: float | None = None  # the first value, which may lie between two stops
        self._shown: tuple[float, ...] = ()
        self._writing = False
        self._unit, self._unbounded = _with_superscripts(unit), unbounded
        self._typed = math.nan  # it is shown with all its digits
        self._readout = session.readouts.add(self.slider, self._entered)
        self.slider.observe(self._moved, "value")

    def follow(self, value: float, low: float, high: float) -> None:
        """Show the truth, unless the user's last move is yet to take effect. The range yields to `value`."""
        with self._lock:
            if self._wish is not None or self._readout.held or (value, low, high) == self._shown:
                return
            self._shown, slider = (value, low, high), self.slider
            self._home = value if self._home is None else self._home
            low, high = min(low, value), max(high, value)
            span = high - low or abs(value) or 1.0
            digits = 0 if self._whole else -math.floor(math.log10(span / _FEWEST_STOPS))
            typed = math.isclose(value, self._typed, rel_tol=1e-9)
            digits = digits if self._whole else decimals(value, digits, typed=typed)
            step = 10.0**-digits
            # The ends are stops, and lie inside the range, because beyond it a value may be refused.
            low = min(round(math.ceil(low / step - 1e-6) * step, digits), round(value, digits))
            high = max(round(math.floor(high / step + 1e-6) * step, digits), round(value, digits), low + step)
            self._known, self._writing = round(value, digits), True
            try:
                with slider.hold_sync():
                    slider.min, slider.max = min(slider.min, low), max(slider.max, high)
                    slider.value = self._known
                    slider.min, slider.max, slider.step = low, high, step
                    slider.readout_format = f".{max(digits, 0)}f" if -5 < digits < 7 else ".6g"
            finally:
                self._writing = False

    def _moved(self, _change: Mapping[str, Any]) -> None:
        with self._lock:
            value, step = self.slider.value, self.slider.step
            if self._writing or abs(value - self._known) < 1e-6 * step:
                return
            self._known, self._shown = value, ()
            at_home = self._home is not None and abs(value - round(self._home / step) * step) < 1e-6 * step
            self._wish = self._home if at_home else float(round(value)) if self._whole else value
        self._session.submit(self._grant, replaces=f"dial {id(self)}")

    def _entered(self, text: str) -> None:
        slider = self.slider
        try:
            value = read_number(text, self._unit)
            if self._whole and value % 1:
                raise ValueError("it takes whole numbers")
            if not (self._unbounded or slider.min <= value <= slider.max):
                raise ValueError(
                    f"it runs from {slider.min:g} to {slider.max:g} {self._unit}".strip() + " here"
                )
        except ValueError as error:
            self._refuse(error)
            return
        with self._lock:
            self._wish, self._typed, self._shown = value, value, ()
        self._session.submit(self._grant, replaces=f"dial {id(self)}")

    def _refuse(self, error: ValueError) -> None:
        self._notice.refuse(f"{self.slider.description} was left as it was: {error}.")

    def _grant(self) -> None:
        wish = self._wish
        if wish is None:
            return
        try:
            self._notice.clear()
            self._apply(wish)
        except ValueError as error:
            self._refuse(error)
        finally:
            with self._lock:
                if self._wish == wish:
                    self._wish = None


def _with_superscripts(unit: str) -> str:
    first, *rest = unit.split("^")
    for part in rest:
        after = part.lstrip("0123456789-")
        first += part[: len(part) - len(after)].translate(_SUPERSCRIPTS) + after
    return first
