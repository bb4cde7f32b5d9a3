"""A thread for each point of a stencil."""

from ..intrinsics.primitives import thread_index
from ..records import Ints, Reals
from .externals import stencil_point


def apply(u: Reals, du: Reals, n: int, constants: Reals, out: Reals) -> None:
    i = thread_index()
    if i < n:
        values, _ = stencil_point(u, du, i, n, constants)
        out[i] = values[0]


def dense(u: Reals, du: Reals, n: int, constants: Reals, out: Reals) -> None:
    """Into a matrix of zeros. Numba widens i * n to 64 bits."""
    i = thread_index()
    if i < n:
        values, at = stencil_point(u, du, i, n, constants)
        for k in range(len(at)):
            out[i * n + at[k]] = values[k]


def sparse(u: Reals, du: Reals, n: int, constants: Reals, out: Reals, columns: Ints, starts: Ints) -> None:
    """Straight into compressed sparse rows, each with its columns in order."""
    i = thread_index()
    if i < n:
        values, at = stencil_point(u, du, i, n, constants)
        width = len(at)
        for k in range(width):
            place = i * width
            for other in range(width):
                place += at[other] < at[k]
            out[place], columns[place] = values[k], at[k]
        starts[i + 1] = (i + 1) * width
