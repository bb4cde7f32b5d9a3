"""Listed rows as the vector kernels read them: transposed, with the last repeated to fill the lanes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ...compiler.program import Rows
from ..unchanged import same_array
from .state import LANES, TILE
from .threads.slices import round_up


class PackedRows(NamedTuple):
    rows: Rows
    indices: NDArray[np.int32]
    values: NDArray[Any]


def pack(kinds: Sequence[Rows], real: DTypeLike, earlier: Sequence[PackedRows]) -> list[PackedRows]:
    """Keeps those of the earlier arrays that would come out the same."""
    packed = []
    for k, rows in enumerate(kinds):
        old = earlier[k] if k < len(earlier) else None
        same_atoms = old and same_array(old.rows.indices, rows.indices)
        indices = old.indices if old and same_atoms else by_lanes(rows.indices, np.int32)
        values = (
            old.values if old and same_array(old.rows.values, rows.values) else by_lanes(rows.values, real)
        )
        packed.append(PackedRows(rows, indices, values))
    return packed


def tiles_of_shares(packed: Sequence[PackedRows], n_slices: int, n_tiles: int) -> NDArray[np.bool_]:
    """For each slice, which tiles of the atoms in the System's order its share of the rows touches."""
    touched = np.zeros((n_slices, n_tiles), bool)
    for each in packed:
        cuts = np.arange(n_slices + 1) * (each.indices.shape[1] // LANES) // n_slices * LANES
        touched[np.arange(n_slices).repeat(np.diff(cuts)), each.indices // TILE] = True
    return touched


def by_lanes(rows: NDArray[Any], dtype: DTypeLike) -> NDArray[Any]:
    return np.ascontiguousarray(rows[np.minimum(np.arange(round_up(len(rows))), len(rows) - 1)].T, dtype)
