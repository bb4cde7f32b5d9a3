"""Small helpers for building a tree of widgets."""

from collections.abc import Callable
from html import escape

from . import widgets


def row(*children: widgets.Widget) -> widgets.HBox:
    return widgets.HBox(children).add_class("mdw-row")


def button(label: str, icon: str, tooltip: str, action: Callable[[], None]) -> widgets.Button:
    control = widgets.Button(description=label, icon=icon, tooltip=tooltip)
    control.on_click(lambda _: action())
    return control


def mark(widget: widgets.Widget, css_class: str, on: bool) -> None:
    """Add or remove a CSS class. Nothing is sent if nothing changes."""
    if on != widgets.has_class(widget, css_class):
        (widget.add_class if on else widget.remove_class)(css_class)


def close_tree(widget: widgets.Widget) -> None:
    """Close a widget with all that it owns. ipywidgets keeps every one that is not closed."""
    owned = (getattr(widget, name, None) for name in ("layout", "style"))
    parts = [*getattr(widget, "children", ()), *(part for part in owned if isinstance(part, widgets.Widget))]
    widget.close()
    for part in parts:
        close_tree(part)


def note(text: str) -> str:
    return f'<div class="mdw-note">{escape(text)}</div>'
