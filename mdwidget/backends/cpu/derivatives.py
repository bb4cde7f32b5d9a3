"""Second derivatives on the CPU: the tuple's generated routines, run on arrays of pairs and rows."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.sparse

from ...base.checks import Floats, Indices
from ...compiler.hessian import Curvature
from ...compiler.interpret import interpret
from ...compiler.ir import Routine
from ...compiler.program import Arguments, Program, Rows
from ...model.box import Cell
from ...model.neighbours import pairs_within, row_vectors
from ...model.system import System
from ..engine import Derivatives

_AT_ONCE = 2**14  # pairs: every intermediate array then stays in the cache


class CpuDerivatives(Derivatives):
    xp = np

    def __init__(
        self, curvature: Curvature, program: Program, arguments: Arguments,
        system: System, positions: Floats, cell: Cell,
    ) -> None:  # fmt: skip
        self._curvature, self._program, self._arguments = curvature, program, arguments
        self._positions, self._cell = positions, cell
        self._pairs = np.zeros((0, 2), np.int32)
        if curvature.pair is not None:
            self._pairs = pairs_within(arguments.reach, positions, cell, system)

    def _each_pair(self) -> Iterator[tuple[Indices, Indices, Floats, Floats, Floats]]:
        """The two atoms, their separation, force_over_r and slope."""
        for start in range(0, len(self._pairs), _AT_ONCE):
            assert self._curvature.pair is not None
            i, j = self._pairs[start : start + _AT_ONCE].T
            d = self._cell.nearest_image(self._positions[i] - self._positions[j])
            inputs = {"r2": np.einsum("ij,ij->i", d, d) + 1e-30}
            for name, column in zip(self._program.columns, self._arguments.columns.T, strict=True):
                inputs |= {f"{name}_i": column[i], f"{name}_j": column[j]}
            found = interpret(self._curvature.pair, inputs, self._curvature.constants, self._arguments.table)
            force_over_r, slope = (np.broadcast_to(found[key], len(d))[:, None] for key in found)
            yield i, j, d, force_over_r, slope

    def _row_changes(self, routine: Routine, rows: Rows, moves: Floats) -> Floats:
        """The change of the force on each atom of each row; both are (atoms in a row, rows, 3)."""
        vectors = row_vectors(rows.indices, self._positions, self._cell)
        changes = moves if len(moves) == 1 else np.diff(moves, axis=0)
        inputs: dict[str, Floats] = {}
        for name, vector, change in zip("abc", vectors, changes, strict=False):
            for axis, letter in enumerate("xyz"):
                inputs |= {name + letter: vector[:, axis], f"d{name}{letter}": change[:, axis]}
        found = interpret(routine, inputs, self._curvature.constants, self._arguments.table, rows.values)
        flat = np.array([np.broadcast_to(value, len(rows.indices)) for value in found.values()])
        gradients = flat.reshape(len(vectors), 3, -1).transpose(0, 2, 1)
        return -gradients if len(moves) == 1 else np.diff(gradients, axis=0, prepend=0, append=0)

    def _listed(self) -> Iterator[tuple[Routine, Rows]]:
        return zip(self._curvature.listed, self._arguments.rows, strict=True)

    def jvp(self, direction: Any) -> Floats:
        result = np.zeros_like(self._positions)
        for i, j, d, force_over_r, slope in self._each_pair():
            move = direction[i] - direction[j]
            change = force_over_r * move + slope * (d * np.einsum("ij,ij->i", d, move)[:, None])
            np.add.at(result, i, change)
            np.subtract.at(result, j, change)
        for routine, rows in self._listed():
            np.add.at(result, rows.indices.T, self._row_changes(routine, rows, direction[rows.indices.T]))
        return result

    def hessian(self) -> Any:
        n = len(self._positions)
        own = np.zeros((n, 3, 3))
        entries: list[tuple[Any, Any, Floats]] = [(np.arange(n), np.arange(n), own)]
        for i, j, d, force_over_r, slope in self._each_pair():
            block = force_over_r[:, :, None] * np.eye(3) + slope[:, :, None] * (d[:, :, None] * d[:, None])
            np.subtract.at(own, i, block)
            np.subtract.at(own, j, block)
            entries += [(i, j, block), (j, i, block)]
        for routine, rows in self._listed():
            count, size = rows.indices.shape
            for place in range(size):  # three seeds for each atom of a row, for all rows at once
                seeds = np.zeros((3, size, count, 3))
                seeds[:, place] = np.eye(3)[:, None]
                blocks = -np.stack([self._row_changes(routine, rows, seed) for seed in seeds], axis=-1)
                entries += [(rows.indices[:, k], rows.indices[:, place], blocks[k]) for k in range(size)]
        first, second, blocks = (np.concatenate(column) for column in zip(*entries, strict=True))
        order = np.argsort(first, kind="stable")
        starts = np.searchsorted(first[order], np.arange(n + 1))
        return scipy.sparse.bsr_matrix((blocks[order], second[order], starts), (3 * n, 3 * n)).tocsr()
