"""A checkbox or a dropdown, for a setting that lives in the simulation."""

import threading
from collections.abc import Callable, Mapping
from typing import Any

from ..jupyter import widgets
from ..runtime.session import Session


class Choice:
    """`apply` gets the user's value on the runner's thread."""

    def __init__(self, session: Session, widget: widgets.Widget, apply: Callable[[Any], None]) -> None:
        self._session, self.widget, self._apply = session, widget, apply
        self._lock = threading.RLock()
        self._known = widget.value  # what it holds, unless the user has just changed it
        self._pending = 0  # clicks that are yet to take effect
        widget.observe(self._changed, "value")

    def follow(self, value: object) -> None:
        """Show the simulation's value, unless a click is yet to take effect."""
        with self._lock:
            if not self._pending and self._known != value:
                self._known = self.widget.value = value

    def _changed(self, change: Mapping[str, Any]) -> None:
        with self._lock:
            if change["new"] != self._known:
                self._known, self._pending = change["new"], self._pending + 1
                self._session.submit(lambda: self._apply_click(change["new"]))

    def _apply_click(self, value: object) -> None:
        try:
            self._apply(value)
        finally:
            with self._lock:
                self._pending -= 1
