"""A checkbox or a dropdown, for a setting that lives in the simulation."""

import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ..jupyter import widgets
from ..runtime.session import Session


class Choice:
    """`apply` gets the user's value on the compiler's thread, since a choice may need another step."""

    def __init__(self, session: Session, widget: widgets.Widget, apply: Callable[[Any], None]) -> None:
        self._session, self.widget, self._apply = session, widget, apply
        self._lock = threading.RLock()
        self._known = widget.value  # what it holds, unless the user has just changed it
        self._pending = 0  # clicks that are yet to take effect
        widget.observe(self._changed, "value")

    def follow(self, value: object, options: tuple[str, ...] | None = None) -> None:
        """Show the simulation's value, unless a click is yet to take effect."""
        with self._lock:
            if self._pending:
                return
            if options is not None and options != self.widget.options:
                self._known = options[0]  # which new options select
                self.widget.options = options
            if self._known != value:
                self._known = self.widget.value = value

    def _changed(self, change: Mapping[str, Any]) -> None:
        with self._lock:
            if change["new"] != self._known:
                self._known, self._pending = change["new"], self._pending + 1
                self._session.compile(lambda: self._apply_click(change["new"]), self._failed)
                self._session.runner.wake()  # so that the status says so

    def _failed(self, error: Exception) -> None:
        self._session.alert.show_error("The conditions were left as they were.", error)

    def _apply_click(self, value: object) -> None:
        try:
            if self._pending == 1:  # or else a later click has overtaken it, and it need not be compiled for
                self._apply(value)
        finally:
            with self._lock:
                self._pending -= 1


def checkbox(session: Session, label: str, tooltip: str, apply: Callable[[bool], None]) -> Choice:
    return Choice(session, widgets.Checkbox(description=label, indent=False, tooltip=tooltip), apply)


def dropdown(
    session: Session, css_class: str, options: Sequence[str], tooltip: str, apply: Callable[[str], None]
) -> Choice:
    return Choice(
        session, widgets.Dropdown(options=tuple(options), tooltip=tooltip).add_class(css_class), apply
    )
