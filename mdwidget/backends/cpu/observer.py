"""Looking at the CPU's atoms. It is all NumPy, so nothing has to compile."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...physics.checks import Floats
from ..engine import Engine
from ..observer import TURN, Observer, Pairs, cell_numbers

_BLOCK = 2**15  # pairs at a time: enough to hide Python's share, and they stay in the cache
_LEAST_PER_CELL = 40  # atoms, likewise


class CpuObserver(Observer):
    xp = np

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def looking(self) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext()

    def positions(self) -> Floats:
        return self._engine.positions()

    def velocities(self) -> Floats:
        return self._engine.velocities()

    def to_host(self, array: Any) -> Floats:
        return np.asarray(array, np.float64)

    def _count(self, turns: Any, box: Floats, cells: Any, pairs: Pairs, width: float, bins: int) -> Floats:
        atoms = np.vstack([turns.view(np.int32), pairs.kinds])
        to_bins = (box / TURN / width).astype(np.float32)

        def histogram(one: Any, other: Any) -> Any:
            steps = [(one[axis] - other[axis]).astype(np.float32) for axis in range(3)]
            squares = np.zeros_like(steps[0])
            for column in to_bins.T:
                first, *rest = (step * scale for step, scale in zip(steps, column, strict=True) if scale)
                along = sum(rest, first)
                squares += np.square(along, out=along)
            wanted = squares < bins**2
            if pairs.unlike:
                wanted &= one[3] != other[3]
            near = np.compress(wanted.ravel(), squares)
            return np.bincount(np.sqrt(near, out=near).astype(np.intp), minlength=bins + 1)[:bins]

        counts = np.zeros(bins)
        for own, others in _neighbourhoods(atoms, cells):
            for one, other in itertools.chain(_within(own), _between(own, others)):
                counts += histogram(one, other)
        if len(pairs.skipped):
            counts -= histogram(atoms.repeat(np.diff(pairs.skipped_starts), axis=1), atoms[:, pairs.skipped])
        return counts


def _neighbourhoods(atoms: Any, cells: Any) -> Iterator[tuple[Any, Any]]:
    """The atoms of each cell that has any, and those of the later cells that touch it."""
    while True:
        cells = np.where(cells > 3, cells, 1)  # three in a ring all touch
        if cells.prod() == 1:
            yield atoms, atoms[:, :0]
            return
        numbers = cell_numbers(atoms[:3].view(np.uint32), cells)
        filled, sizes = np.unique(numbers, return_counts=True)
        if np.mean(sizes**2) / np.mean(sizes) >= _LEAST_PER_CELL:
            break
        cells = cells * 4 // 5
    members = np.split(atoms[:, np.argsort(numbers)], np.cumsum(sizes)[:-1], axis=1)
    by_cell = dict(zip(filled.tolist(), members, strict=True))
    offsets = np.array(list(itertools.product(*((-1, 0, 1) if count > 1 else (0,) for count in cells))))
    places = np.array(np.unravel_index(filled, cells))[:, :, None] + offsets.T[:, None]
    touching = np.ravel_multi_index(tuple(places), cells, mode="wrap")
    for (cell, own), around in zip(by_cell.items(), touching.tolist(), strict=True):
        later = [by_cell[other] for other in around if other > cell and other in by_cell]
        yield np.ascontiguousarray(own), np.ascontiguousarray(np.hstack([own[:, :0], *later]))


def _within(atoms: Any) -> Iterator[tuple[Any, Any]]:
    """Each pair once: stand the atoms in a ring, and pair each with those up to halfway round."""
    n = atoms.shape[1]
    turned = sliding_window_view(np.hstack([atoms, atoms]), n, axis=1)[:, 1 : (n + 1) // 2]
    rows = _BLOCK // n + 1
    for start in range(0, turned.shape[1], rows):
        yield atoms[:, None], turned[:, start : start + rows]
    if n % 2 == 0:
        yield atoms[:, : n // 2], atoms[:, n // 2 :]


def _between(own: Any, others: Any) -> Iterator[tuple[Any, Any]]:
    if others.size:
        rows = _BLOCK // others.shape[1] + 1
        for start in range(0, own.shape[1], rows):
            yield own[:, start : start + rows, None], others[:, None]
