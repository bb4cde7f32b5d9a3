"""The parts of the widget that are text: the status line and the alert."""

import traceback
from html import escape

import ipywidgets as widgets

from ..simulation.simulation import Simulation
from .frames import HAND


def status_html(simulation: Simulation, *, compiling: bool, activity: str) -> str:
    """The backend, the tuple in use, what its kernel cost, and what is going on."""
    if compiling:
        kernel = "compiling…"
    elif simulation.compilation.cached:
        kernel = "cached"
    else:
        kernel = f"compiled in {simulation.compilation.seconds * 1000:,.0f} ms"
    return (
        '<div class="mdw-status">'
        f'<span title="{escape(simulation.backend_reason)}">'
        f"{simulation.backend.upper()}, {simulation.precision} precision</span>"
        f"<code>({escape(', '.join(name for name in simulation.enabled if name != HAND))})</code>"
        f'<span>{kernel}</span><span class="mdw-rate">{activity}</span></div>'
    )


class Alert:
    """Says what went wrong; takes no room until something does."""

    def __init__(self) -> None:
        self.widget = widgets.HTML(layout={"display": "none"})

    def show(self, heading: str, text: str, details: str = "") -> None:
        more = f"<details><summary>Details</summary><pre>{escape(details)}</pre></details>" if details else ""
        self.widget.value = (
            f'<div class="mdw-alert" role="alert"><b>{escape(heading)}</b> {escape(text)}{more}</div>'
        )
        self.widget.layout.display = None

    def show_error(self, heading: str, error: Exception) -> None:
        self.show(heading, f"{type(error).__name__}: {error}", "".join(traceback.format_exception(error)))

    def clear(self) -> None:
        self.widget.layout.display = "none"
        self.widget.value = ""
