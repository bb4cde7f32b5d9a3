"""The browser's half of the widget: the atoms and the energy plots."""

import threading
from pathlib import Path
from typing import Any

import traitlets

from ..jupyter import widgets
from ..jupyter.colab import in_colab
from ..jupyter.outbox import OUTBOX

_STATIC = Path(__file__).parents[2] / "static"


class Stage(widgets.AnyWidget):  # type: ignore[misc]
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
        # Colab is reported to lose such messages, so one that got through there would prove nothing.
        self._may_probe = not in_colab()
        super().__init__()

    def _handle_custom_msg(self, content: Any, buffers: list[memoryview]) -> None:
        """Answer the messages of transport/poll.ts, and pass on the others."""
        news = bool(OUTBOX.flush())
        match content:
            case {"type": "poll"}:
                self.send({"type": "polled", "news": news, "holding": OUTBOX.holding})
                if OUTBOX.holding and self._may_probe:
                    self._may_probe = False
                    probe = {"method": "custom", "content": {"type": "probe"}}
                    threading.Thread(target=self.comm.send, args=[probe], name="mdwidget-probe").start()
            case {"type": "probed"}:
                OUTBOX.stop_holding()
            case _:
                super()._handle_custom_msg(content, buffers)
