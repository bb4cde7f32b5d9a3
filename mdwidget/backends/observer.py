"""Read-only access to an engine's atoms on their device, so that only histograms and sums leave it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..base.checks import Floats

BOX_UNITS = 2**32  # a box side in integer coordinates, whose overflow finds the nearest image
MOST_CELLS = 1024  # along an axis


@dataclass(frozen=True)
class Pairs:
    """Which pairs to count, in arrays on the device. Atoms are numbered by their place in `atoms`."""

    atoms: Any  # indices in the System
    kinds: Any  # int32, one per atom
    unlike: bool  # count only the pairs whose kinds differ
    skipped_starts: Any  # int32: atom i is not paired with `skipped[skipped_starts[i]:skipped_starts[i + 1]]`
    skipped: Any  # int32, later atoms only


def widths(box: Floats) -> Floats:
    """The distance between each two opposite faces."""
    across: Floats = 1 / np.linalg.norm(np.linalg.inv(box), axis=0)
    return across


class Observer(ABC):
    """Changes nothing in its engine. Its arrays are those of the module `xp`, and used in `on_device`."""

    xp: Any

    def for_light_work(self) -> Observer:
        """The best one for a few operations on each atom."""
        return self

    @abstractmethod
    def on_device(self) -> AbstractContextManager[None]: ...

    @abstractmethod
    def positions(self) -> Any:
        """(N, 3) float64, unwrapped, in the System's order."""

    @abstractmethod
    def velocities(self) -> Any: ...

    @abstractmethod
    def to_host(self, array: Any) -> Floats: ...

    @abstractmethod
    def _count(
        self, coordinates: Any, box: Floats, cells: Any, pairs: Pairs, width: float, bins: int
    ) -> Floats:
        """`coordinates` are (3, N) uint32. None of the `cells` is narrower than the histogram's range."""

    def transformed(self, rows: Any, matrix: Floats) -> Any:
        """rows @ matrix, with no linear algebra library to load on the device."""
        return self.xp.stack(
            [sum(rows[:, k] * float(matrix[k, j]) for k in range(3)) for j in range(3)], axis=1
        )

    def count_pairs(
        self, pairs: Pairs, box: Floats | None, dimensions: int, reach: float, bins: int
    ) -> Floats:
        """A histogram of the distances below `reach`, each pair once, to the nearest image.

        It is complete up to half the narrowest width of the box, which may have any shape.
        """
        xp, positions = self.xp, self.positions()[pairs.atoms]
        if box is None:  # one so large that no image comes within reach
            box = np.diag(self.to_host(positions.max(axis=0) - positions.min(axis=0)) + 2 * reach)
        fractions = self.transformed(positions, np.asarray(np.linalg.inv(box), np.float64))
        coordinates = ((fractions - xp.floor(fractions)) * BOX_UNITS).astype(np.int64).astype(np.uint32)
        cells = np.clip(widths(box) // reach, 1, MOST_CELLS).astype(np.int64)
        cells[dimensions:] = 1
        return self._count(xp.ascontiguousarray(coordinates.T), box, cells, pairs, reach / bins, bins)


def cell_numbers(coordinates: Any, cells: Any) -> Any:
    """Each atom's cell, with z running fastest."""
    x, y, z = (coordinates[axis].astype(np.int64) * int(cells[axis]) // BOX_UNITS for axis in range(3))
    return (x * int(cells[1]) + y) * int(cells[2]) + z
