"""The checkbox and the box of text that hide atoms."""

import contextlib
from collections.abc import Mapping
from html import escape
from typing import Any

import numpy as np

from ...model.residues import Mask
from ...plotting.cartoon import real_atoms
from ...simulation import Simulation
from ..jupyter import widgets
from ..jupyter.layout import mark
from ..runtime.session import Session
from ..transport.layout import Visible
from .slider import Notice


def shown_atoms(sim: Simulation, hidden: str, *, water: bool) -> Mask:
    """Distances in the selection are those of now."""
    shown = real_atoms(sim.system)
    if hidden.strip():
        if not len(atoms := sim.system.select(hidden, now=sim)):
            raise ValueError("no atom matches this selection: check its names and numbers")
        shown[atoms] = False
    if not water:
        shown &= ~sim.system.residue_kinds.water
    if not shown.any():
        raise ValueError("no atom would be left to see: hide fewer")
    return shown


class Hiding:
    """What is refused changes nothing, and the text stays to be mended."""

    def __init__(self, session: Session, hidden: str, *, water: bool) -> None:
        self._session, self._hidden, self._water = session, hidden, water
        self._apply(hidden, water)

    @property
    def chosen(self) -> dict[str, Any]:
        return {"hide": self._hidden, "water": self._water}

    def build(self) -> tuple[list[widgets.Widget], widgets.Widget]:
        """The controls, and the line for their errors."""
        system = self._session.simulation.system
        self._notice = Notice()
        self._checkbox = widgets.Checkbox(self._water, description="Show water", indent=False)
        self._text = widgets.Text(
            self._hidden,
            description="Hide",
            placeholder="a selection, such as "
            + ("resid 1:5 or ions" if any(system.residue_names) else "index 0:9"),
            tooltip="Atoms that are not to be drawn. They are still simulated",
            continuous_update=False,
        ).add_class("mdw-hide")
        water = system.residue_kinds.water if "O" in system.species[0] else np.zeros(1, bool)
        mark(self._checkbox, "mdw-hidden", bool(water.all() or not water.any()))
        for control in (controls := [self._text, self._checkbox]):
            control.observe(self._changed, "value")
        return controls, self._notice.widget

    def _changed(self, _change: Mapping[str, Any]) -> None:
        self._session.submit(self._follow_controls, replaces="hiding")

    def _follow_controls(self) -> None:
        hidden, water = self._text.value, self._checkbox.value
        try:
            self._apply(hidden, water)
        except ValueError as error:
            sentence, *place = str(error).split("\n")
            pointer = escape("\n".join(line.removeprefix("    ") for line in place))
            self._notice.refuse(
                f"Not hidden: {sentence.rstrip('.')}", f"<pre>{pointer}</pre>" if place else ""
            )
            if water != self._water:  # a mistake in the box must not jam the checkbox
                with contextlib.suppress(ValueError):
                    self._apply(self._hidden, water)
        else:
            self._notice.clear()
        self._session.request_frame()

    def _apply(self, hidden: str, water: bool) -> None:
        sim, encoder = self._session.simulation, self._session.encoder
        shown = shown_atoms(sim, hidden, water=water)
        if not np.array_equal(shown, encoder.visible.mask):
            encoder.visible = Visible(sim.system, shown)
        self._hidden, self._water = hidden, water
