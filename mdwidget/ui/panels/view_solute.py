"""What a frame says about a solute: where it is, its secondary structure, and its contacts."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...base.checks import Floats
from ...model.backbone import backbone_of
from ...model.box import cell_of
from ...model.contacts import HydrogenBonds, SaltBridges
from ...model.system import System
from ...plotting.cartoon import SteadyStructure, broadside
from ..transport.frames import Frame
from ..transport.layout import Drawn, Visible

_EVERY = 3  # frames of play between two assignments of secondary structure
_LEAST_SHARE = 1 / 3  # of the drawn atoms, for the view to frame the solute and not all of them
_CORE, _REACH = 0.95, 1.4  # no atom is framed beyond this multiple of the radius that holds this share


def focus(drawn: Drawn, *, with_rotation: bool) -> dict[str, Any] | None:
    """A ball around the solute and the side to see it from, unless most of what shows is something else."""
    solute = drawn.positions[backbone_of(drawn.layout.visible.system).solute[drawn.layout.atoms]]
    if len(solute) < max(1, _LEAST_SHARE * len(drawn.positions)):
        return None
    centre = solute.mean(axis=0)
    squares, rank = np.sum((solute - centre) ** 2, axis=1), int(_CORE * len(solute))
    radius = np.sqrt(min(squares.max(), _REACH**2 * np.partition(squares, rank)[rank]))
    ball = {"centre": centre.tolist(), "radius": float(radius)}
    return ball | {"rotation": broadside(solute)} if with_rotation else ball


class RunningStructure:
    """The secondary structure of one branch, from frame to frame."""

    def __init__(self, system: System) -> None:
        self._steady, self._trace = SteadyStructure(system), backbone_of(system).trace
        self._step, self._playing, self._skipped = -1, False, 0
        self._seen: Floats | None = None

    def codes(self, frame: Frame, box: Floats | None) -> NDArray[np.uint8]:
        """After Rewind, Reset or a cell's work in a pause, they are at once those of the new positions."""
        positions, step, playing = frame.drawn.unwrapped, frame.header["step"], frame.header["playing"]
        seen = positions[self._trace]
        if self._seen is None or step != self._step or not np.array_equal(seen, self._seen):
            follows = step > self._step >= 0 and (playing or self._playing or step == self._step + 1)
            self._skipped = (self._skipped + 1) % _EVERY if follows else 0
            if not self._skipped:
                self._steady.update(positions, box, afresh=not follows)
        self._step, self._playing, self._seen = step, playing, seen
        return self._steady.codes


class Contacts:
    """The hydrogen bonds and salt bridges among the atoms that show."""

    def __init__(self, visible: Visible) -> None:
        self.visible, system = visible, visible.system
        self._hydrogen_bonds = HydrogenBonds(system, visible.mask)
        self.possible = self._hydrogen_bonds.possible
        self._salt_bridges = SaltBridges(system, visible.mask) if visible.polymer else None

    def lines(self, drawn: Drawn, box: Floats | None) -> tuple[dict[str, Any], dict[str, bytes]]:
        """Which kinds are looked for, and the two ends of each line."""
        layout, system = drawn.layout, self.visible.system
        cell, buffers = cell_of(box, system.dimensions), {}
        if self.possible:
            rows = self._hydrogen_bonds.find(drawn.unwrapped, cell)
            if self.visible.polymer:  # those within the water would bury the solute's
                rows = rows[~system.residue_kinds.water[rows].all(axis=1)]
            starts = np.where(layout.places(rows[:, 1]) >= 0, rows[:, 1], rows[:, 0])
            buffers["hydrogen_bonds"] = layout.pairs(np.column_stack([starts, rows[:, 2]]))
        if self._salt_bridges:
            buffers["salt_bridges"] = layout.pairs(self._salt_bridges.find(drawn.unwrapped, cell))
        return {"hydrogenBonds": self.possible, "saltBridges": bool(self._salt_bridges)}, buffers
