"""The row of checkboxes, one for each term."""

import re
import threading
from collections.abc import Callable, Sequence
from html import escape

from ...forces.interaction import Interaction
from ...plotting.style import term_colours
from ..jupyter import widgets
from ..jupyter.layout import close_tree, row


class TermRow:
    """A row with one control for each term, in the term's colour."""

    def __init__(self, make: Callable[[Interaction], widgets.Widget]) -> None:
        self.box, self._make = row(), make
        self.controls: dict[str, widgets.Widget] = {}

    def follow(self, terms: Sequence[Interaction]) -> None:
        if [term.name for term in terms] != list(self.controls):
            old = self.controls
            self.controls = {term.name: old.pop(term.name, None) or self._make(term) for term in terms}
            for name, colour in term_colours(self.controls).items():
                self.controls[name].layout.border_left = f"4px solid {colour}"
            self.box.children = tuple(self.controls.values())
            for control in old.values():
                close_tree(control)


class TermCheckboxes:
    """A checkbox for each term. `on_click` gets its name and whether it is now ticked."""

    def __init__(self, on_click: Callable[[dict[str, bool]], None], suffix: str = "") -> None:
        self.row = TermRow(self._checkbox)
        self._on_click, self._suffix, self._lock = on_click, suffix, threading.RLock()
        self._ticked: tuple[str, ...] = ()
        self._labelled: dict[str, Interaction] = {}
        # A box is written only when this differs from the simulation. Comparing with the box's own value
        # would undo a click that has set the value but not yet reached its observer.
        self._known: dict[str, bool] = {}

    def follow(self, terms: Sequence[Interaction], wanted: Callable[[], tuple[str, ...]]) -> None:
        """Show these terms, ticked as `wanted()` says when no click is in progress."""
        with self._lock:
            self._ticked = wanted()
            self.row.follow(terms)
            for term, checkbox in zip(terms, self.row.controls.values(), strict=True):
                if self._labelled.get(term.name) is not term:
                    self._label(checkbox, term)
                if self._known[term.name] != (term.name in self._ticked):
                    self._known[term.name] = checkbox.value = term.name in self._ticked
            self._labelled = {term.name: term for term in terms}

    def _label(self, checkbox: widgets.Checkbox, term: Interaction) -> None:
        """ipywidgets typesets LaTeX in a description, but MathJax reads no formula across a tag's edge."""
        text, checkbox.tooltip = term.label + self._suffix, term.description
        markup, found = re.subn(r"[$\\]", lambda sign: f"<span>&#{ord(sign[0])};</span>", escape(text))
        checkbox.description_allow_html, checkbox.description = bool(found), markup if found else text

    def _checkbox(self, term: Interaction) -> widgets.Checkbox:
        name, checkbox = term.name, widgets.Checkbox(term.name in self._ticked, indent=False)
        self._known[name] = checkbox.value
        self._label(checkbox, term)
        checkbox.observe(lambda change: self._clicked(name, change["new"]), "value")
        return checkbox

    def _clicked(self, name: str, on: bool) -> None:
        with self._lock:
            if name in self.row.controls and self._known[name] != on:
                self._known[name] = on
                self._on_click({name: on})
