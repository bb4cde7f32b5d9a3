"""External terms in a periodic box, whose images a page chooses anew at each tick."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...backends.wasm.numbers import Numbers, tag
from ...base.checks import Floats
from ...core.checkpoint import Checkpoint
from ...forces.listed import External
from ...forces.parts import Parts
from ...forces.placement import ANCHORS, Placement, home_corner, is_anchored, is_uniform, place, with_offsets
from ...model.system import System

_PROBES = 64  # along the box's diagonal


class Placements:
    """`rows` and `points` are as in `backends.wasm.loops.placement`."""

    def __init__(self, system: System, now: Checkpoint, numbers: Numbers) -> None:
        self._system, self._now = system, now
        self._placed = now.forcefield.placements_in(now.box)
        self._tags: dict[str, Floats] = {}
        rows, points = [np.zeros((0, 3), np.int32)], [np.zeros((0, 3, 3))]
        for number, term in enumerate(now.forcefield.persistent()[0]):
            if now.box is None or not isinstance(term, External) or is_uniform(term.traced.energy):
                continue
            own, atoms = self._placed[term.name], term.rows_in(system)[:, 0]
            if term.name not in now.forcefield.enabled:  # as a tick now would place it
                own = place(term, system, now.positions, now.box, own.start, now.time)
            offsets = own.images @ now.box
            places = np.reshape([numbers.given(each) for each in offsets.ravel().tolist()], (-1, 3))
            self._tags[term.name] = tag(places.astype(np.float64))
            rows.append(np.column_stack([np.full(len(atoms), number), atoms, places[:, 0]]))
            points.append(np.stack([self._centres(term, own.start, now.box), offsets, offsets], axis=1))
        self.rows, self.points = (
            np.concatenate(rows),
            np.pad(np.concatenate(points), ((0, 0), (0, 0), (0, 1))),
        )

    def _centres(self, term: External, start: Floats, box: Floats) -> Floats:
        """For each row, the middle of the region in which `place` would have the term act on it."""
        if is_anchored(term.traced.energy):
            anchors = (term.settings.get(key, start[:, k]) for k, key in enumerate(ANCHORS))
            return np.column_stack([np.broadcast_to(each, len(start)) for each in anchors])
        system, total = self._system, np.zeros_like(start)
        for share in (np.arange(_PROBES) + 0.5) / _PROBES:
            point = ((home_corner(system) + share) * (np.arange(3) < system.dimensions)) @ box
            own = place(term, system, np.tile(point, (system.n_atoms, 1)), box, start, self._now.time)
            total += point - own.images @ box
        return total / _PROBES

    def applied(self, term: External, parts: Parts) -> Parts:
        """Of that term, or of a copy with other values. The offsets are tags."""
        start = self._placed[term.name].start
        parts = Placement(start, np.zeros_like(start)).applied(term, parts, self._now.box)
        if term.name not in self._tags:
            return parts
        return replace(
            parts, listed=tuple(with_offsets(part, self._tags[term.name].T) for part in parts.listed)
        )
