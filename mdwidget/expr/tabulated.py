"""Functions given by their values on a grid: cubic splines through them, or the values themselves."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from ..base.checks import Floats
from .graph import ZERO, Real, call, constant
from .math import maximum, minimum, where
from .spline import Axis, entry, spline


def coefficients(values: Floats, periodic: bool) -> Floats:
    """Those of the B-spline through the values, with one more at each end of each axis.

    It is periodic, and then the last value repeats the first; or else natural, with no curvature at its ends.
    """
    from scipy.linalg import solve_banded, solve_circulant  # slow to import

    for _ in range(values.ndim):
        given = values.reshape(len(values), -1)
        if periodic:
            weights = np.bincount(np.array([-1, 0, 1]) % (len(given) - 1), [1, 4, 1]) / 6
            inner = solve_circulant(weights, given[:-1])
            found = inner.take(np.arange(-1, len(given) + 1), axis=0, mode="wrap")
        else:
            bands = np.repeat([[1 / 6], [4 / 6], [1 / 6]], len(given), axis=1)
            bands[0, 1], bands[1, [0, -1]], bands[2, -2] = 0, 1, 0
            found = np.pad(
                solve_banded((1, 1), bands, given), ((1, 1), (0, 0)), "reflect", reflect_type="odd"
            )
        values = np.moveaxis(found.reshape(-1, *values.shape[1:]), 0, -1)
    return values


def interpolated(
    table: Real,
    shape: Sequence[Real],
    limits: Floats,
    periodic: bool,
    point: Sequence[Real],
    start: Real = ZERO,
) -> Real:
    """`table` has the `coefficients` of so many values from `start` on. It is 0 beyond plain limits."""
    axes, inside = [], list(point)
    for k, (count, (low, high)) in enumerate(zip(shape, limits.tolist(), strict=True)):
        spacing = (high - low) / (count - 1)
        axes.append(Axis(low - spacing, spacing, count + 2))
        if periodic:
            inside[k] -= (high - low) * call("floor", (point[k] - low) / (high - low))
    value = spline(start, axes, inside, partial(entry, table))
    for x, (low, high) in zip(point, limits.tolist(), strict=True):
        value = value if periodic else where((x >= low) & (x <= high), value, 0.0)
    return value


def discrete(
    table: Real, shape: Sequence[int], point: Sequence[Real], is_index: Callable[[Real, int], bool]
) -> Real:
    """The value at the nearest indices. `is_index` says which arguments need no rounding."""
    position = constant(0)
    for x, count in zip(point, shape, strict=True):
        index = x if is_index(x, count) else minimum(maximum(call("floor", x + 0.5), 0), count - 1)
        position = position * count + index
    return entry(table, position)
