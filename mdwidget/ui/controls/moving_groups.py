"""A speed slider for each group of atoms that `sim.move` has set in motion."""

import functools

import numpy as np

from ...base.checks import Floats
from ...integrate.motion import MovingGroup
from ..jupyter import widgets
from ..runtime.session import Session
from .slider import Notice, ParameterSlider

_METRES_PER_SECOND = 1000  # in a nm/ps
_RANGE = 4.0  # the slider's ends, as a multiple of the first speed
_USUAL_SPEED = 0.01  # nm/ps
_MOST_SLIDERS = 8


class _Speed:
    """Along the direction that the group was last given in a cell. Below 0 it goes the other way."""

    def __init__(self, session: Session, group: MovingGroup, notice: Notice) -> None:
        self._sim, self._atoms = session.simulation, group.atoms
        self._direction: Floats = np.eye(3)[0]
        self._end = 0.0
        self.slider = ParameterSlider(session, "", "m/s", "", self._apply, notice, unbounded=True)

    def show(self, group: MovingGroup, name: str) -> None:
        velocity, speed = np.array(group.velocity), float(np.linalg.norm(group.velocity))
        if speed and (not self._end or np.linalg.norm(np.cross(velocity, self._direction)) > 1e-9 * speed):
            self._direction, self._end = velocity / speed, _RANGE * speed
        along = np.flatnonzero(self._direction)
        way = f"{'+' if self._direction[along[0]] > 0 else '−'}{'xyz'[along[0]]}"
        vector = f"({', '.join(f'{each + 0:.2g}' for each in self._direction)})"
        self.slider.slider.description = f"{name} {way}" if len(along) == 1 else name
        self.slider.slider.tooltip = (
            f"The speed of {len(self._atoms):,} held atoms along {way if len(along) == 1 else vector}. "
            "At 0 they stop, and below it they go back"
        )
        end = (self._end or _RANGE * _USUAL_SPEED) * _METRES_PER_SECOND
        self.slider.follow(float(velocity @ self._direction) * _METRES_PER_SECOND, -end, end)

    def _apply(self, speed: float) -> None:
        try:
            self._sim.move(self._atoms, self._direction * speed / _METRES_PER_SECOND + 0.0)
        except ValueError:
            raise ValueError("the atoms would jump too far in one time step") from None


class GroupSpeeds:
    """It takes no room while the simulation has no such group."""

    def __init__(self, session: Session, notice: Notice) -> None:
        self._sim, self._new = session.simulation, functools.partial(_Speed, session, notice=notice)
        self._speeds: dict[bytes, _Speed] = {}
        self.widget = widgets.Box().add_class("mdw-sliders")
        self.widget.layout.display = "none"

    def show(self) -> None:
        groups, shown = self._sim.moving_groups[:_MOST_SLIDERS], []
        for number, group in enumerate(groups, 1):
            if (key := group.atoms.tobytes()) not in self._speeds:
                self._speeds[key] = self._new(group)
            self._speeds[key].show(group, f"Group {number}" if len(groups) > 1 else "Group")
            shown.append(self._speeds[key].slider.widget)
        self.widget.children, self.widget.layout.display = tuple(shown), None if shown else "none"
