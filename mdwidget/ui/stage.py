"""The browser's half of the widget: the atoms and the energy plots."""

from pathlib import Path

import anywidget
import traitlets

_STATIC = Path(__file__).parent.parent / "static"


class Stage(anywidget.AnyWidget):  # type: ignore[misc]
    """Frames travel as custom messages; only the opening one is state, as is the Modes panel."""

    opening = traitlets.Dict().tag(sync=True)
    spectrum = traitlets.Dict().tag(sync=True)
    mode = traitlets.Dict().tag(sync=True)

    def __init__(self) -> None:
        try:
            self._esm = (_STATIC / "widget.js").read_text(encoding="utf-8")
            self._css = (_STATIC / "widget.css").read_text(encoding="utf-8")
        except FileNotFoundError as error:
            raise RuntimeError(
                f"the widget's front end is not built ({error.filename} is missing): install mdwidget with "
                "pip, or run `npm ci && npm run build` in frontend/"
            ) from None
        super().__init__()
