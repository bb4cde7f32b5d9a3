"""The buttons, sliders and checkboxes."""

import math
import re
import threading
from collections.abc import Callable, Sequence
from html import escape

from ..forces.interaction import Interaction
from ..plotting.style import term_colours
from . import widgets

_OPENING_RATE = 500  # steps per second: at a sound time step, atoms glide rather than jump between frames
_RATES = (8, 25_000)  # steps per second, between which the speed slider has stops


def row(*children: widgets.Widget) -> widgets.HBox:
    return widgets.HBox(children).add_class("mdw-row")


def button(label: str, icon: str, tooltip: str, action: Callable[[], None]) -> widgets.Button:
    control = widgets.Button(description=label, icon=icon, tooltip=tooltip)
    control.on_click(lambda _: action())
    return control


def mark(widget: widgets.Widget, css_class: str, on: bool) -> None:
    """Add or remove a CSS class. Nothing is sent if nothing changes."""
    if on != (css_class in widget._dom_classes):
        (widget.add_class if on else widget.remove_class)(css_class)


def close_tree(widget: widgets.Widget) -> None:
    """Close a widget with all that it owns. ipywidgets keeps every one that is not closed."""
    owned = (getattr(widget, name, None) for name in ("layout", "style"))
    parts = [*getattr(widget, "children", ()), *(part for part in owned if isinstance(part, widgets.Widget))]
    widget.close()
    for part in parts:
        close_tree(part)


def _describe(checkbox: widgets.Checkbox, text: str) -> None:
    """ipywidgets typesets LaTeX in a description, but MathJax reads no formula across the edge of a tag."""
    markup, found = re.subn(r"[$\\]", lambda sign: f"<span>&#{ord(sign[0])};</span>", escape(text))
    checkbox.description_allow_html, checkbox.description = bool(found), markup if found else text


def _round_numbers(low: float, high: float) -> list[float]:
    """The numbers of the form 1, 2 or 5 times a power of ten, from low to high."""
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    numbers = (float(f"{digit}e{power}") for power in powers for digit in (1, 2, 5))
    return [number for number in numbers if low <= number <= high]


def speed_slider(dt: float, steps_per_second: float = _OPENING_RATE) -> widgets.SelectionSlider:
    """Its value is in ps of simulated time per second, and inf at the last stop."""
    speeds = _round_numbers(_RATES[0] * dt, _RATES[1] * dt)
    return widgets.SelectionSlider(
        description="Speed",
        options=[*((f"{speed:g} ps/s", speed) for speed in speeds), ("max", math.inf)],
        value=min(speeds, key=lambda speed: abs(math.log(speed / (steps_per_second * dt)))),
        tooltip="Simulated time per second",
    )


class TermControls:
    """A checkbox per interaction, in its colour."""

    def __init__(self, on_click: Callable[[dict[str, bool]], None], suffix: str = "") -> None:
        self.box = row()
        self._suffix = suffix
        self._labelled: Sequence[Interaction] = ()
        self.checkboxes: dict[str, widgets.Checkbox] = {}
        self._on_click = on_click
        self._lock = threading.RLock()
        # A box is written only when this differs from the truth. Comparing with the box's own value
        # would undo a click that has set the value but not yet reached its observer.
        self._known: dict[str, bool] = {}

    def follow(self, interactions: Sequence[Interaction], wanted: Callable[[], tuple[str, ...]]) -> None:
        """Show these interactions, ticked as `wanted()` says at a moment when no click is in progress."""
        with self._lock:
            ticked = wanted()
            names = [interaction.name for interaction in interactions]
            if names != list(self.checkboxes):
                old = self.checkboxes
                self.checkboxes = {n: old.pop(n, None) or self._checkbox(n, n in ticked) for n in names}
                for name, colour in term_colours(names).items():
                    self.checkboxes[name].layout.border_left = f"4px solid {colour}"
                self._label(interactions)
                self.box.children = tuple(self.checkboxes.values())
                for name, checkbox in old.items():
                    del self._known[name]
                    close_tree(checkbox)
            if [*map(id, interactions)] != [*map(id, self._labelled)]:
                self._label(interactions)
            for name, checkbox in self.checkboxes.items():
                if self._known[name] != (name in ticked):
                    self._known[name] = name in ticked
                    checkbox.value = name in ticked

    def _label(self, interactions: Sequence[Interaction]) -> None:
        self._labelled = interactions
        for term, checkbox in zip(interactions, self.checkboxes.values(), strict=True):
            _describe(checkbox, term.label + self._suffix)
            checkbox.tooltip = term.description

    def _checkbox(self, name: str, on: bool) -> widgets.Checkbox:
        checkbox = widgets.Checkbox(on, indent=False)
        self._known[name] = on
        checkbox.observe(lambda change: self._clicked(name, change["new"]), "value")
        return checkbox

    def _clicked(self, name: str, on: bool) -> None:
        with self._lock:
            if self._known.get(name, on) != on:
                self._known[name] = on
                self._on_click({name: on})
