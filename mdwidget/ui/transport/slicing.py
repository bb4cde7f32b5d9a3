"""Which of the atoms that are not hidden a frame holds: a slice of them, or the defects of a crystal."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...base.checks import Floats, Indices
from ...model.residues import Mask
from ...simulation import Simulation
from . import geometry

_FILLED = 0.9  # of the most atoms that can be drawn, which leaves room for those that wander in
_SNAP = 0.12  # nm that a face may move to lie between two layers
_BINS = 24  # places that it tries each way


@dataclass(frozen=True)
class Slice:
    """It lies across one of the box's vectors, or in open space an axis. With none, only if it has to."""

    axis: int | None = None
    position: float = 0.5  # from one side, 0, to the other, 1
    thickness: float = 0.2  # as a share of the whole, unless that would be too many atoms
    # The faces stay where they were first put, or whole layers would flicker in and out.
    _faces: dict[object, tuple[float, float]] = field(default_factory=dict, init=False, compare=False)

    def cut(
        self, positions: Floats, box: Floats | None, dimensions: int, first: Mask | None = None
    ) -> tuple[Indices, dict[str, Any]] | None:
        """The places of the atoms in it and its description, or None to draw all.

        If there are too many atoms and no axis was chosen, the `first` are kept wherever they are.
        """
        most, axis = geometry.MOST_DRAWN_ATOMS, self.axis
        if not len(positions) or (axis is None and len(positions) <= most):
            return None
        if axis is None and dimensions == 2:
            return geometry.patch(positions, box), {"axis": None}
        axis = 2 if axis is None else axis
        depths, nm = _depths(positions, box, axis)
        key = axis, round(2 * math.log2(len(depths)))  # they are put anew if far more or fewer atoms show
        if key not in self._faces:
            self._faces[key] = self._placed(depths, nm, is_periodic=box is not None)
        low, high = self._faces[key]
        away = _away(depths, low, high, box is not None)
        if self.axis is None and first is not None:
            away[first] -= away.max()
        inside = np.flatnonzero(away <= (high - low) / 2)
        if len(inside) > most:
            inside = np.sort(inside[np.argpartition(away[inside], most)[:most]])
        return inside.astype(np.int32), {"axis": "xyz"[axis], "thickness": float(f"{(high - low) * nm:.2g}")}

    def _placed(self, depths: Floats, nm: float, *, is_periodic: bool) -> tuple[float, float]:
        start, span = (0.0, 1.0) if is_periodic else (depths.min() - _SNAP, np.ptp(depths) + 2 * _SNAP)
        thickness = span * (1.0 if self.axis is None else self.thickness)
        # The thickest about this position that the view can hold: an atom is in it from this thickness on.
        offsets = depths - (start + self.position * span)
        joins = np.maximum(offsets / max(1 - self.position, 1e-9), -offsets / max(self.position, 1e-9))
        if len(depths) > geometry.MOST_DRAWN_ATOMS:
            room = int(_FILLED * geometry.MOST_DRAWN_ATOMS)
            thickness = min(thickness, float(np.partition(joins, room)[room]))
        if thickness >= span:
            return start, start + span
        for aim in thickness - np.arange(4) * _SNAP / nm:  # whole layers may be more atoms than it can hold
            face = start + self.position * (span - aim)
            low, high = (_between_layers(depths, each, nm, is_periodic) for each in (face, face + aim))
            count = np.count_nonzero(_away(depths, low, high, is_periodic) <= (high - low) / 2)
            if low < high and 0 < count <= geometry.MOST_DRAWN_ATOMS:
                return low, high
        low = start + self.position * (span - thickness)
        return low, low + thickness


def _away(depths: Floats, low: float, high: float, is_periodic: bool) -> Floats:
    """The distances from the middle between two faces."""
    offsets = depths - (low + high) / 2
    return np.asarray(np.abs(offsets - np.rint(offsets) if is_periodic else offsets))


def _depths(positions: Floats, box: Floats | None, axis: int) -> tuple[Floats, float]:
    """As fractions of the box, which a strain leaves alone, or in nm; and the nm in one of those."""
    if box is None:
        return positions[:, axis], 1.0
    normal = np.linalg.inv(box)[:, axis]
    fractions = np.einsum("ai,i->a", positions, normal)
    return fractions - np.floor(fractions), float(1 / np.linalg.norm(normal))


def _between_layers(depths: Floats, face: float, nm: float, is_periodic: bool) -> float:
    """The place near `face` with the fewest atoms about it."""
    offsets = depths - face
    offsets = (offsets - np.rint(offsets) if is_periodic else offsets) * nm
    near, places = offsets[np.abs(offsets) < 2 * _SNAP], np.linspace(-_SNAP, _SNAP, 2 * _BINS + 1)
    crowding = [np.exp(-np.abs(near - place) * (8 / _SNAP)).sum() for place in places]
    return float(face + places[np.argmin(crowding + 1e-9 * np.abs(places))] / nm)


@dataclass
class Filter:
    """What the View drawer leaves out of the frames of every branch."""

    slice: Slice = field(default_factory=Slice)
    kept: Callable[[Simulation], Mask | None] = lambda simulation: None  # None keeps all
