"""The CPU's observer. It is all NumPy, so nothing has to compile."""

from __future__ import annotations

import contextlib
import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...base.checks import Floats
from ..engine import Engine
from ..observer import BOX_UNITS, Observer, Pairs, cell_numbers

_BLOCK = 2**16  # pairs at a time: enough to hide Python's share, and they stay in the cache
_LEAST_PER_CELL = 40  # atoms, likewise
_FEWEST_FOR_CELLS = 800  # atoms


class CpuObserver(Observer):
    xp = np

    def __init__(self, engine: Engine) -> None:
        self._engine, self._scratch = engine, np.empty((4, 0), np.float32)

    def on_device(self) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext()

    def positions(self) -> Floats:
        return self._engine.positions()

    def velocities(self) -> Floats:
        return self._engine.velocities()

    def to_host(self, array: Any) -> Floats:
        return np.asarray(array, np.float64)

    def _count(
        self, coordinates: Any, box: Floats, cells: Any, pairs: Pairs, width: float, bins: int
    ) -> Floats:
        atoms = np.vstack([coordinates.view(np.int32), pairs.kinds])
        to_bins = (box / BOX_UNITS / width).astype(np.float32)
        if not np.count_nonzero(to_bins - np.diag(to_bins.diagonal())):
            to_bins = to_bins.diagonal()
        blocks = itertools.chain.from_iterable(
            itertools.chain(_within(own), _between(own, others))
            for own, others in _neighbourhoods(atoms, cells)
        )
        counts = np.zeros(bins)
        for one, other in blocks:
            counts += self._histogram(one, other, to_bins, pairs.unlike, bins)
        if len(pairs.skipped):
            one, other = atoms.repeat(np.diff(pairs.skipped_starts), axis=1), atoms[:, pairs.skipped]
            counts -= self._histogram(one, other, to_bins, pairs.unlike, bins)
        return counts

    def _histogram(self, one: Any, other: Any, to_bins: Any, unlike: bool, bins: int) -> Any:
        """The atoms' rows are x, y, z and kind, and broadcast. `to_bins` is the box, or only its sides."""
        shape = np.broadcast(one[0], other[0]).shape
        size = math.prod(shape)
        if self._scratch.shape[1] < size:  # fresh arrays would spend half the time on page faults
            self._scratch = np.empty((4, size), np.float32)
        steps, whole = self._scratch[:3, :size], self._scratch[3, :size].view(np.int32)
        for axis in range(3):
            np.subtract(one[axis], other[axis], out=whole.reshape(shape))
            steps[axis] = whole
        if to_bins.ndim == 1:
            steps *= to_bins[:, None]
        else:
            steps = np.einsum("kp,kj->jp", steps, to_bins)
        squares, y2, z2 = np.square(steps, out=steps)
        squares += y2
        squares += z2
        wanted = squares < bins**2
        if unlike:
            wanted &= (one[3] != other[3]).ravel()
        near = np.compress(wanted, squares)
        return np.bincount(np.sqrt(near, out=near).astype(np.intp), minlength=bins + 1)[:bins]


def _neighbourhoods(atoms: Any, cells: Any) -> Iterator[tuple[Any, Any]]:
    """The atoms of each cell that has any, and those of the later cells that touch it."""
    while True:
        cells = np.where(cells > 3, cells, 1)  # three in a ring all touch
        if cells.prod() == 1 or atoms.shape[1] < _FEWEST_FOR_CELLS:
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
    shifted = sliding_window_view(np.concatenate([atoms, atoms], axis=1), n, axis=1)[:, 1 : (n + 1) // 2]
    rows = _BLOCK // n + 1
    for start in range(0, shifted.shape[1], rows):
        yield atoms[:, None], shifted[:, start : start + rows]
    if n % 2 == 0:
        yield atoms[:, : n // 2], atoms[:, n // 2 :]


def _between(own: Any, others: Any) -> Iterator[tuple[Any, Any]]:
    if others.size:
        rows = _BLOCK // others.shape[1] + 1
        for start in range(0, own.shape[1], rows):
            yield own[:, start : start + rows, None], others[:, None]
