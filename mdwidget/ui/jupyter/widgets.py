"""ipywidgets' classes, made to work alike under versions 7 and 8, and to send through the outbox.

The rest of the package takes its widgets from here, and uses them as version 8 documents them. No other
module uses a private name of ipywidgets or anywidget: tests/ui/jupyter/test_widgets.py lists those used here.
"""

import functools
from html import escape
from pathlib import Path
from typing import Any

import anywidget
import ipywidgets
import traitlets
from ipywidgets.widgets import widget as base

from .outbox import OUTBOX

VERSION_7: bool = ipywidgets.__version__.startswith("7.")
Widget: Any = ipywidgets.Widget
_STATIC = Path(__file__).parents[2] / "static"


def open_widgets() -> dict[str, Any]:
    """Every widget in the kernel that is not closed, by its model's id."""
    return dict(Widget.widgets if VERSION_7 else base._instances)


def has_class(widget: Widget, css_class: str) -> bool:
    return css_class in widget._dom_classes


def reopen(widget: Widget) -> None:
    """Open a closed widget again, as a new model."""
    widget._model_id = None
    widget.open()


def _unopened_comm(comm_id: str | None) -> Any:
    """A comm that is not primary has an id, and sends nothing until it is told to open."""
    if VERSION_7:
        create = base.Comm
    else:
        from comm import create_comm as create
    comm = create(target_name="jupyter.widget", primary=False, **({"comm_id": comm_id} if comm_id else {}))
    comm.kernel = OUTBOX.kernel  # ipywidgets sends nothing without it, and ipykernel sets it too late
    return comm


class _Queued(Widget):  # type: ignore[misc]
    """A widget whose comm opens, sends and closes through the outbox."""

    comm: Any

    def open(self) -> None:
        if self.comm is not None or not OUTBOX.holding:
            super().open()
            return
        state, paths, buffers = base._remove_buffers(self.get_state())
        data, metadata = {"state": state, "buffer_paths": paths}, {"version": ipywidgets.__protocol_version__}
        self.comm = _unopened_comm(self._model_id)
        OUTBOX.post(functools.partial(self.comm.open, data=data, metadata=metadata, buffers=buffers))

    def close(self) -> None:
        if self.comm is not None:
            OUTBOX.post(super().close)

    def _send(self, msg: dict[str, Any], buffers: list[bytes] | None = None) -> None:
        if self.comm is not None:
            replaces = (id(self), *sorted(msg["state"])) if msg["method"] == "update" else None
            OUTBOX.post(functools.partial(super()._send, msg, buffers), replaces)

    def set_state(self, sync_data: dict[str, Any]) -> None:
        overtaken = OUTBOX.flush()
        super().set_state(sync_data)
        # What was held may have just overwritten the user's move, and version 7 sends no echo to mend that.
        if any(key[0] == id(self) for key in overtaken if isinstance(key, tuple)):
            self.send_state([name for name in sync_data if name in self.keys])


class _Layout7(_Queued, ipywidgets.Layout):  # type: ignore[misc]
    """Colab's manager knows `border_left`. Other hosts know only `border`, which widget.css cuts down."""

    border_left = traitlets.Unicode(None, allow_none=True).tag(sync=True)

    @traitlets.observe("border_left")
    def _copy_border(self, change: Any) -> None:
        self.border = change["new"]


@functools.cache
def _queued(kind: type) -> Any:
    return type(kind.__name__, (_Queued, kind), {})


Layout: Any = _Layout7 if VERSION_7 else _queued(ipywidgets.Layout)


class _Control(_Queued):
    """A widget whose layout and style, which are widgets too, also send through the outbox."""

    def __init__(self, *args: Any, **traits: Any) -> None:
        kinds = {"layout": Layout}
        if style := getattr(type(self), "style", None):
            kinds["style"] = _queued(style.klass)
        for name, kind in kinds.items():
            if isinstance(given := traits.get(name, {}), dict):
                traits[name] = kind(**given)
        super().__init__(*args, **traits)


def _description_markup(text: str, control: Any) -> str:
    markup = text if control.description_allow_html else escape(text)
    return f'<span title="{escape(control.tooltip)}">{markup}</span>' if text and control.tooltip else markup


class _Described7(_Control):
    """Version 7 reads every description as HTML, and its hosts agree on no other place for a tooltip."""

    description = traitlets.Unicode().tag(sync=True, to_json=_description_markup)
    description_allow_html = traitlets.Bool(False)
    tooltip = traitlets.Unicode("", allow_none=True).tag(sync=True)

    @traitlets.observe("tooltip", "description_allow_html")
    def _describe_again(self, _change: Any) -> None:
        self.send_state("description")


class _Slider(Widget):  # type: ignore[misc]
    """Makes up for the faults of Colab's sliders, with shell/sliders.ts, which reads the CSS class."""

    def __init__(self, *args: Any, **traits: Any) -> None:
        classes = [] if traits.get("continuous_update", True) else ["mdw-on-release"]
        super().__init__(*args, _dom_classes=classes, **traits)

    def set_state(self, sync_data: dict[str, Any]) -> None:
        if "index" in sync_data:  # Colab's manager sends the likes of 5.000000000000001
            sync_data = sync_data | {"index": round(sync_data["index"])}
        super().set_state(sync_data)


def _control(kind: type, *mixins: type) -> Any:
    described = VERSION_7 and hasattr(kind, "description_tooltip")
    bases = *mixins, _Described7 if described else _Control, kind
    return type(kind.__name__, bases, {"__module__": __name__})


class Bundled(_Control, anywidget.AnyWidget):  # type: ignore[misc, unused-ignore]
    """An anywidget whose front end is the bundle of frontend/src/<name>.ts."""

    def __init__(self, name: str, **traits: Any) -> None:
        if not (script := _STATIC / f"{name}.js").exists():
            raise RuntimeError(
                f"the widget's front end is not built ({script} is missing): install mdwidget with "
                "pip, or run `npm ci && npm run build` in frontend/"
            )
        self._esm = script.read_text(encoding="utf-8")
        if (styles := script.with_suffix(".css")).exists():
            self._css = styles.read_text(encoding="utf-8")
        super().__init__(**traits)


Box: Any = _control(ipywidgets.Box)
Button: Any = _control(ipywidgets.Button)
Checkbox: Any = _control(ipywidgets.Checkbox)
Dropdown: Any = _control(ipywidgets.Dropdown)
FloatSlider: Any = _control(ipywidgets.FloatSlider, _Slider)
HBox: Any = _control(ipywidgets.HBox)
HTML: Any = _control(ipywidgets.HTML)
IntSlider: Any = _control(ipywidgets.IntSlider, _Slider)
SelectionSlider: Any = _control(ipywidgets.SelectionSlider, _Slider)
Text: Any = _control(ipywidgets.Text)
VBox: Any = _control(ipywidgets.VBox)
