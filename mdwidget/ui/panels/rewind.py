"""The drawer with a slider through the recent past."""

from collections.abc import Mapping
from typing import Any

from ..jupyter import widgets
from ..jupyter.layout import button, note, row
from ..runtime.session import Feature

# The slider has a fixed range over however many entries there are, so playing sends it no updates.
_LATEST = 100


class Rewind(Feature):
    name = "rewind"
    title = "Rewind"
    _slider: widgets.IntSlider | None = None
    _cursor: int | None = None
    _asked: int | None = None  # the entry that the slider last chose
    _shown: int | None = None  # a value that `follow` has set, and the user has not

    def build(self) -> widgets.Widget:
        self._slider = widgets.IntSlider(_LATEST, max=_LATEST, description="Go back", readout=False)
        self._slider.observe(self._moved, "value")
        self._reading = widgets.HTML()
        go_on = button("Go on from here", "play", "Play, and forget what came later", self.session.play)
        return widgets.VBox([row(self._slider, go_on), self._reading])

    def follow(self) -> None:
        if self._slider is None or not self.is_open:
            return
        timeline = self.session.timeline
        first, last, cursor = timeline.first, len(timeline.entries) - 1, timeline.cursor
        if cursor != self._cursor and (cursor is None or cursor != self._asked):
            place = _LATEST if cursor is None else round(_LATEST * (cursor - first) / max(last - first, 1))
            self._shown = place = max(place, 0)
            self._slider.value = place
        self._cursor = cursor
        self._asked = None if cursor is None else self._asked
        start, end = (timeline.entries[i].checkpoint.time for i in (first, last))
        if self.session.playing:
            text = "Drag left to go back through the last half minute of play. Ticks and plots go back too."
        elif first == last:
            text = "There is nothing to go back to yet: press Play."
        else:
            now = self.session.simulation.time
            text = f"At {now:,.3f} ps. The slider runs from {start:,.3f} to {end:,.3f} ps."
        self._reading.value = note(text)

    def _moved(self, change: Mapping[str, Any]) -> None:
        shown, self._shown = self._shown, None
        if change["new"] != shown:
            self.session.pause()
            self.session.submit(lambda: self._go(change["new"] / _LATEST), replaces="rewind")

    def _go(self, share: float) -> None:
        timeline = self.session.timeline
        with self.session.simulation.lock:
            timeline.keep_the_present()
            self._asked = timeline.first + round(share * (len(timeline.entries) - 1 - timeline.first))
            if self._asked != timeline.cursor:
                self.session.go_back(self._asked)
