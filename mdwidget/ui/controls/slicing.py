"""The menu and the sliders of the view's slice."""

from collections.abc import Mapping
from typing import Any

from ..jupyter import widgets
from ..jupyter.layout import mark
from ..runtime.session import Session
from ..transport import geometry
from ..transport.slicing import Slice


class SliceControls:
    def __init__(self, session: Session) -> None:
        self._session, system, usual = session, session.simulation.system, Slice()
        is_huge = system.n_atoms > geometry.MOST_DRAWN_ATOMS
        self._is_forced = is_huge and system.dimensions == 3
        self._options = ["If needed" if is_huge else "None"]
        self._options += [f"Across {axis}" for axis in "xyz"[: system.dimensions]]
        self._axis = widgets.Dropdown(
            options=self._options, description="Slice", tooltip="Draw only a slice. All atoms are simulated"
        )
        share: dict[str, Any] = {"max": 1.0, "step": 0.01, "readout_format": ".0%"}
        self._position = widgets.FloatSlider(usual.position, description="Position", **share)
        self._thickness = widgets.FloatSlider(usual.thickness, description="Thickness", min=0.01, **share)
        self.widgets = [self._axis, self._position, self._thickness]
        for control in self.widgets:
            control.observe(self._changed, "value")
        self._offer(is_chosen=False)

    def _offer(self, *, is_chosen: bool) -> None:
        mark(self._position, "mdw-hidden", not (is_chosen or self._is_forced))
        mark(self._thickness, "mdw-hidden", not is_chosen)

    def _changed(self, _change: Mapping[str, Any]) -> None:
        axis = self._options.index(self._axis.value) - 1
        self._offer(is_chosen=axis >= 0)
        chosen = Slice(axis if axis >= 0 else None, self._position.value, self._thickness.value)
        self._session.encoder.filter.slice = chosen
        self._session.request_frame()
