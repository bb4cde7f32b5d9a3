"""The banner above the stage, for errors and notices."""

import traceback
from collections.abc import Callable
from html import escape

from ..jupyter import widgets
from ..jupyter.layout import button, mark, row


def _text_of(error: Exception) -> str:
    notes = dict.fromkeys(f"({note})" for note in getattr(error, "__notes__", ()))
    return " ".join([f"{type(error).__name__}: {error}", *notes])


class Alert:
    """Says what went wrong; takes no room until something does."""

    def __init__(self, *, rewind: Callable[[], None], shorten: Callable[[], None]) -> None:
        self._text = widgets.HTML().add_class("tex2jax_ignore")  # a name may hold dollar signs
        self._shorten = button("", "compress", "Shorten the time step, and go on", shorten)
        self._rewind = button("Rewind", "backward", "Go back to before the trouble began", rewind)
        self.widget = row(self._text, self._shorten, self._rewind).add_class("mdw-banner")
        self.clear()

    def show(
        self, heading: str, text: str, details: str = "", *, rewind: bool = False, shorten: str = ""
    ) -> None:
        """`shorten` is the label of the button that shortens the time step, if there is to be one."""
        more = f"<details><summary>Details</summary><pre>{escape(details)}</pre></details>" if details else ""
        markup = f'<div class="mdw-alert" role="alert"><b>{escape(heading)}</b> {escape(text)}{more}</div>'
        self._put(markup, warning=True, rewind=rewind, shorten=shorten)

    def show_error(self, heading: str, error: Exception) -> None:
        text = _text_of(error)
        self.show(heading, text, "".join(traceback.format_exception(error)))

    def shows(self, error: Exception) -> bool:
        """Whether it shows an error like this one."""
        return f"</b> {escape(_text_of(error))}<" in self._text.value

    def inform(self, text: str) -> None:
        """Show a notice that is no warning."""
        self._put(f'<div class="mdw-notice" role="status">{escape(text)}</div>', warning=False, rewind=False)

    @property
    def is_warning(self) -> bool:
        return bool(self._text.value) and widgets.has_class(self.widget, "mdw-warning")

    def clear(self) -> None:
        mark(self.widget, "mdw-hidden", True)
        self._text.value = ""

    def clear_notice(self) -> None:
        if not widgets.has_class(self.widget, "mdw-warning"):
            self.clear()

    def _put(self, markup: str, *, warning: bool, rewind: bool, shorten: str = "") -> None:
        self._shorten.description = shorten
        mark(self._shorten, "mdw-hidden", not shorten)
        mark(self._rewind, "mdw-hidden", not rewind)
        mark(self.widget, "mdw-warning", warning)
        self._text.value = markup
        mark(self.widget, "mdw-hidden", False)
