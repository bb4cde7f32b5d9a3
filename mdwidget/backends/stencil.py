"""Stencils on NumPy arrays: interpreted in double precision, and rounded to the result's type."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..base import memory
from ..compiler.interpret import interpret
from ..compiler.stencil import Formulas

xp = np
_CHUNK = 16384  # points at a time: the interpreter keeps every intermediate array


def _outputs(formulas: Formulas, real: DTypeLike, u: NDArray[Any], du: NDArray[Any]) -> NDArray[Any]:
    """A row for each point."""
    n, arrays = len(u), {"u": u, "du": du}
    out = np.empty((n, len(formulas.columns)), real)
    for start in range(0, n, _CHUNK):
        i = np.arange(start, min(start + _CHUNK, n))
        inputs = {
            name: arrays[array][(i + offset) % n].astype(np.float64, copy=False)
            for name, (array, offset) in formulas.reads.items()
        }
        results = interpret(formulas.routine, inputs, formulas.constants, np.empty(0))
        for place, result in enumerate(results.values()):
            out[start : start + _CHUNK, place] = result
    return out


def _columns(formulas: Formulas, n: int) -> NDArray[Any]:
    return np.add.outer(np.arange(n), formulas.columns) % n


def apply(formulas: Formulas, real: DTypeLike, u: NDArray[Any], du: NDArray[Any]) -> NDArray[Any]:
    return _outputs(formulas, real, u, du).reshape(-1)


def dense(formulas: Formulas, real: DTypeLike, u: NDArray[Any]) -> NDArray[Any]:
    matrix = np.zeros((len(u), len(u)), real)
    np.put_along_axis(matrix, _columns(formulas, len(u)), _outputs(formulas, real, u, u), axis=1)
    return matrix


def sparse(formulas: Formulas, real: DTypeLike, u: NDArray[Any]) -> Any:
    from scipy.sparse import csr_matrix

    n, starts = len(u), np.arange(len(u) + 1) * len(formulas.columns)
    matrix = csr_matrix((apply(formulas, real, u, u), _columns(formulas, n).ravel(), starts), shape=(n, n))
    matrix.sort_indices()
    return matrix


def free_bytes(u: NDArray[Any]) -> int:
    return memory.free_bytes()
