"""Numbers that are typed over a slider's read-out. The other half is frontend/src/shell/readouts.ts."""

import itertools
import re
import time
from collections.abc import Callable, Mapping
from typing import Any
from weakref import WeakValueDictionary

from ..jupyter import widgets

_LONGEST = 40  # characters
_PATIENCE = 30.0  # seconds, after which a view that holds a slider is taken to be gone
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.ASCII | re.IGNORECASE)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?", re.ASCII)
_keys = itertools.count()


def read_number(text: str, unit: str = "") -> float:
    """With a decimal point or comma, and the slider's own unit or none."""
    shown = text.strip()[:_LONGEST]
    bare = re.sub(r"\s", "", shown.removesuffix(unit)).replace("−", "-")
    if _GROUPED.fullmatch(bare):
        if bare.count(",") == 1 and "." not in bare:
            whole, decimal = bare.replace(",", ""), f"{float(bare.replace(',', '.')):g}"
            raise ValueError(f"“{shown}” may mean {whole} or {decimal}, so type one of those")
        bare = bare.replace(",", "")
    if len(text.strip()) > _LONGEST or not _NUMBER.fullmatch(bare := bare.replace(",", ".")):
        raise ValueError(f"“{shown}” is not a number{f' of {unit}' if unit else ''}")
    if abs(number := float(bare)) > 1e30:
        raise ValueError(f"“{shown}” is too large")
    return number


def decimals(value: float, fewest: int, *, typed: bool) -> int:
    """How many show `value` to half a percent, or to six digits if the user has typed it."""
    tolerance = 1e-6 if typed else 5e-3
    return next(n for n in range(fewest, 330) if abs(round(value, n) - value) <= tolerance * abs(value))


class Readout:
    """That of one slider. Its owner keeps it."""

    def __init__(self, slider: widgets.Widget, on_text: Callable[[str], None]) -> None:
        self.key, self.on_text, self._held_until = next(_keys), on_text, 0.0
        slider.add_class(f"mdw-typed-{self.key}")

    @property
    def held(self) -> bool:
        """Whether the user is dragging the slider, or typing over its number."""
        return time.perf_counter() < self._held_until


class Readouts:
    def __init__(self) -> None:
        self._by_key: WeakValueDictionary[int, Readout] = WeakValueDictionary()

    def add(self, slider: widgets.Widget, on_text: Callable[[str], None]) -> Readout:
        readout = Readout(slider, on_text)
        self._by_key[readout.key] = readout
        return readout

    def receive(self, message: Mapping[str, Any]) -> None:
        match message:
            case {"type": "typed", "slider": int(key), "text": str(text)} if readout := self._by_key.get(key):
                readout.on_text(text)
            case {"type": "slider-held", "slider": int(key), "held": held} if readout := self._by_key.get(
                key
            ):
                readout._held_until = time.perf_counter() + _PATIENCE if held else 0.0
