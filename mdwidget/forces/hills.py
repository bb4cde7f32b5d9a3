"""The hills of metadynamics, and their sum as the coefficients of a spline on a grid that grows with them."""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..base.checks import Floats

NODES_PER_WIDTH = 5  # the spline is then within 1e-5 of a hill's height
MOST_NODES = 4_000_000
REACH = 6.0  # widths, beyond which a hill has 2e-8 of its height
_MARGIN = 3  # nodes that stay zero at an open end


@dataclass(frozen=True, eq=False)
class Hills:
    """It never changes, so a checkpoint needs no copy. Node k of an axis is at k times its spacing."""

    rows: Floats  # one for each hill: the time, the height, the centre, and the widths
    periodic: tuple[bool, ...]
    spacing: tuple[float, ...]
    first: tuple[int, ...]  # the node of the first coefficient
    coefficients: Floats

    @classmethod
    def none(cls, periodic: tuple[bool, ...], widths: Floats) -> Hills:
        """A periodic axis has nodes from one before -pi to one after pi."""
        halves = np.maximum(np.ceil(math.pi * NODES_PER_WIDTH / widths), 8).astype(int)
        spacing = np.where(periodic, math.pi / halves, widths / NODES_PER_WIDTH)
        first, shape = np.where(periodic, -halves - 1, 0), np.where(periodic, 2 * halves + 3, 4)
        _check_size(shape)
        rows = np.zeros((0, 2 + 2 * len(periodic)))
        return cls(rows, periodic, tuple(spacing.tolist()), tuple(first.tolist()), np.zeros(shape))

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def times(self) -> Floats:
        return self.rows[:, 0]

    @property
    def heights(self) -> Floats:
        return self.rows[:, 1]

    @property
    def centres(self) -> Floats:
        return self.rows[:, 2 : 2 + len(self.periodic)]

    @property
    def widths(self) -> Floats:
        return self.rows[:, 2 + len(self.periodic) :]

    @property
    def nbytes(self) -> int:
        return self.rows.nbytes + self.coefficients.nbytes

    def times_as_high(self, factor: float) -> Hills:
        if factor == 1:
            return self
        rows = self.rows.copy()
        rows[:, 1] *= factor
        return replace(self, rows=rows, coefficients=self.coefficients * factor)

    def plus(self, time: float, height: float, centre: Floats, widths: Floats) -> Hills:
        """With one more hill. One that is too narrow for the grid has all of them laid on a finer one."""
        hills = self
        if (widths < (NODES_PER_WIDTH - 1) * np.array(self.spacing)).any():
            hills = Hills.none(self.periodic, np.minimum(widths, NODES_PER_WIDTH * np.array(self.spacing)))
            for k, earlier in enumerate(zip(self.heights, self.centres, self.widths, strict=True)):
                hills = hills._summed(*earlier, is_first=k == 0)
        rows = np.vstack([self.rows, [time, height, *centre, *widths]])
        return replace(hills._summed(height, centre, widths, is_first=not len(self)), rows=rows)

    def _summed(self, height: float, centre: Floats, widths: Floats, is_first: bool) -> Hills:
        first, sizes, starts, profiles = list(self.first), list(self.coefficients.shape), [], []
        for axis, (spacing, middle, width) in enumerate(zip(self.spacing, centre, widths, strict=True)):
            if self.periodic[axis]:
                start, end, turns = (
                    first[axis],
                    first[axis] + sizes[axis],
                    math.ceil(REACH * width / math.tau),
                )
            else:
                start, end = (math.floor((middle + sign * REACH * width) / spacing) for sign in (-1, 1))
                low, high, turns = start - _MARGIN, end + _MARGIN, 0
                if not is_first:
                    low, high = min(low, first[axis]), max(high, first[axis] + sizes[axis])
                first[axis], sizes[axis] = low, high - low
                _check_size(sizes)
            # The spline smooths its coefficients by a variance of spacing^2 / 3, so they are sharper.
            variance, images = width**2 - spacing**2 / 3, math.tau * np.arange(-turns, turns + 1)[:, None]
            apart = np.arange(start, end) * spacing - middle + images
            profiles.append(np.exp(-(apart**2) / (2 * variance)).sum(axis=0) * width / math.sqrt(variance))
            starts.append(start)
        summed = np.zeros(sizes)
        hill = height * functools.reduce(np.multiply.outer, profiles)
        for corner, block in [(starts, hill), *[(list(self.first), self.coefficients)] * (not is_first)]:
            offsets = np.subtract(corner, first)
            summed[tuple(map(slice, offsets, offsets + block.shape))] += block
        return replace(self, first=tuple(first), coefficients=summed)

    def on_grid(self) -> tuple[tuple[Floats, ...], Floats]:
        """The nodes along each axis, and the sum there: all round a periodic one, else among the centres."""
        values = self.coefficients
        grid: list[Any] = []
        for axis, (first, spacing) in enumerate(zip(self.first, self.spacing, strict=True)):
            along = np.moveaxis(values, axis, 0)
            along, nodes = (
                (along[:-2] + 4 * along[1:-1] + along[2:]) / 6,
                np.arange(1, len(along) - 1) + first,
            )
            if not self.periodic[axis]:
                centres = self.centres[:, axis] / spacing
                reached = (nodes >= math.floor(centres.min())) & (nodes <= math.floor(centres.max()) + 1)
                along, nodes = along[reached], nodes[reached]
            values = np.moveaxis(along, 0, axis)
            grid.append(nodes * spacing)
        return tuple(grid), values


def _check_size(shape: object) -> None:
    if (count := float(np.prod(np.array(shape, float)))) > MOST_NODES:
        raise ValueError(
            f"the hills need a grid of {count:.3g} points, and may have {MOST_NODES:,}: make them wider, or "
            "keep the variables within a range by a bias"
        )
