"""The row of checkboxes, one for each term."""

import re
import threading
from collections.abc import Callable, Sequence
from html import escape

from ...forces.interaction import Interaction
from ...plotting.style import term_colours
from ..jupyter import widgets
from ..jupyter.layout import close_tree, row


def _describe(checkbox: widgets.Checkbox, text: str) -> None:
    """ipywidgets typesets LaTeX in a description, but MathJax reads no formula across the edge of a tag."""
    markup, found = re.subn(r"[$\\]", lambda sign: f"<span>&#{ord(sign[0])};</span>", escape(text))
    checkbox.description_allow_html, checkbox.description = bool(found), markup if found else text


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
