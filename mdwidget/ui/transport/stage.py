"""The browser's half of the widget: the atoms and the energy plots."""

import threading
from collections.abc import Callable
from typing import Any

import traitlets

from ..jupyter import widgets
from ..jupyter.host import in_colab
from ..jupyter.outbox import OUTBOX


class Stage(widgets.Bundled):
    """Frames travel as custom messages; only the opening one is state, as is the Modes panel."""

    opening = traitlets.Dict().tag(sync=True)
    spectrum = traitlets.Dict().tag(sync=True)
    mode = traitlets.Dict().tag(sync=True)

    def __init__(self) -> None:
        self.on_message: Callable[[Any], None] = lambda message: None  # gets all but the polls
        # Colab is reported to lose such messages, so one that got through there would prove nothing.
        self._may_probe = not in_colab()
        super().__init__("widget")
        self.on_msg(self._receive)

    def _receive(self, _stage: "Stage", content: Any, _buffers: list[memoryview]) -> None:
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
                self.on_message(content)
