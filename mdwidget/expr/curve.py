"""Functions of one variable, given by their values: a cubic on each interval of an even grid.

An interval's coefficients are one row of four in the table, so a kernel fetches them with one load, and
single precision keeps the slope's digits however fine the grid is.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..base import checks
from ..base.checks import Floats
from .graph import Real, call, constant
from .math import where
from .spline import Table

MOST_POINTS = 200_000
_FINEST = 20_000  # intervals, to which uneven grids are refined at the most
_EVEN = 1e-6  # of the spacing


class Grid(NamedTuple):
    start: float
    spacing: float
    points: int

    @property
    def rows(self) -> int:
        """Of one curve: its intervals, and a straight line beyond each end."""
        return self.points + 1


def as_curve(what: str, columns: Any) -> Floats:
    """The rows x, y and, if they are given, the slopes."""
    if len(columns) not in (2, 3):
        raise TypeError(f"{what} has {len(columns)} columns: give (x, y), each with a number for every point")
    x, *others = (checks.finite_array(what, column) for column in columns)
    if x.ndim != 1 or not 4 <= len(x) <= MOST_POINTS:
        raise ValueError(f"{what} has a grid of shape {x.shape}: give a row of 4 to {MOST_POINTS:,} points")
    for other in others:
        if other.shape != x.shape:
            raise ValueError(
                f"{what} has {len(x)} points, but values of shape {other.shape}: give one for each"
            )
    if len(falls := np.flatnonzero(np.diff(x) <= 0)):
        one, following = x[falls[0] : falls[0] + 2]
        raise ValueError(
            f"the grid of {what} has {following:g} after {one:g}: give each point once, ascending"
        )
    if len(others) == 2:
        _check_slopes(what, x, *others)
    return checks.read_only(np.array([x, *others]))


def _check_slopes(what: str, x: Floats, y: Floats, slopes: Floats) -> None:
    """Refuse forces in their place, and other units: nearly all are then off by one factor."""
    secants = np.diff(y) / np.diff(x)
    if (rising := secants != 0).sum() < 3 or not slopes.any():
        return
    ratios = (slopes[1:] + slopes[:-1])[rising] / (2 * secants[rising])
    factor = np.median(ratios)
    if factor and not 0.4 < factor < 2.5 and np.mean(np.abs(ratios / factor - 1) < 0.1) > 0.8:
        raise ValueError(
            f"the slopes of {what} are {factor:.3g} times those of its values: give dy/dx in the table's "
            "own units, which for an energy is minus the force, or leave them out"
        )


def check_covers(what: str, r: Floats, cutoff: float) -> None:
    """That a table of these distances reaches the cutoff, to within a step."""
    if cutoff > r[-1] + 1.01 * (r[-1] - r[-2]):
        raise ValueError(
            f"cutoff {cutoff:g} nm of {what} is beyond its table, which ends at {r[-1]:g} nm: "
            "give a shorter cutoff, or a longer table"
        )
    if cutoff <= r[0]:
        raise ValueError(
            f"cutoff {cutoff:g} nm of {what} is short of its table, which starts at {r[0]:g} nm: "
            "give both in nm, and not in angstrom"
        )


def _grid_for(curves: Sequence[Floats]) -> Grid:
    """Their own, if they share an even one."""
    x = curves[0][0]
    even, spacing = np.linspace(x[0], x[-1], len(x), retstep=True)
    if all(len(c[0]) == len(x) and np.abs(c[0] - even).max() < _EVEN * spacing for c in curves):
        return Grid(float(x[0]), float(spacing), len(x))
    start, end = min(c[0, 0] for c in curves), max(c[0, -1] for c in curves)
    finest = min(np.diff(c[0]).min() for c in curves)
    intervals = max(min(round(4 * (end - start) / finest), _FINEST), *(4 * len(c[0]) for c in curves))
    return Grid(float(start), float(end - start) / intervals, intervals + 1)


def _slopes(x: Floats, y: Floats) -> Floats:
    """The cubic spline's. It would ring all along a table that starts with a wall, such as r^-12 near 0.

    Ringing dies down 3.7 times a point, so a wall that falls about as fast gets monotone cubics instead.
    """
    from scipy.interpolate import CubicSpline, PchipInterpolator  # slow to import

    steepness = np.abs(np.diff(y) / np.diff(x))
    top = foot = int(steepness.argmax())
    while foot < len(x) - 5 and steepness[foot] > 3 * steepness[foot + 1] > 0:
        foot += 1
    if foot == top:
        return np.asarray(CubicSpline(x, y)(x, 1))
    wall, rest = x[: foot + 1], x[foot + 1 :]
    return np.append(PchipInterpolator(x, y)(wall, 1), CubicSpline(rest, y[foot + 1 :])(rest, 1))


def _on_grid(curve: Floats, grid: Grid) -> tuple[Floats, Floats]:
    """The values and the slopes."""
    y, slopes = curve[1], curve[2] if len(curve) == 3 else _slopes(*curve)
    if len(y) == grid.points:  # any grid but its own is finer
        return y, slopes
    from scipy.interpolate import CubicHermiteSpline

    spline, x = CubicHermiteSpline(curve[0], y, slopes), grid.start + grid.spacing * np.arange(grid.points)
    inside = np.clip(x, curve[0, 0], curve[0, -1])
    return spline(inside) + spline(inside, 1) * (x - inside), spline(inside, 1)


def _rows(curve: Floats, grid: Grid) -> Floats:
    y, slope = _on_grid(curve, grid)
    slope = slope * grid.spacing
    rise, left, right = np.diff(y), slope[:-1], slope[1:]
    cubics = np.column_stack([y[:-1], left, 3 * rise - 2 * left - right, left + right - 2 * rise])
    return np.vstack([(y[0] - slope[0], slope[0], 0, 0), cubics, (y[-1], slope[-1], 0, 0)])


def tabulate(curves: Sequence[Floats]) -> tuple[Grid, Table]:
    """A curve with no slopes is the cubic spline through its points."""
    grid = _grid_for(curves)
    return grid, Table(np.concatenate([_rows(curve, grid) for curve in curves], axis=None))


def interpolated(table: Real, grid: Grid, x: Real, which: Real | float = 0) -> Real:
    """Of the `which`th curve. The grid is compiled in, so that curves on one grid share the search."""
    place = x / grid.spacing + (1 - grid.start / grid.spacing)
    at_least_0 = where(place > 0, place, 0.0)  # for a NaN too
    row = call("floor", where(at_least_0 < grid.points, at_least_0, float(grid.points)))
    a, b, c, d = (Real("coefficient", (table, row + which * grid.rows, constant(k))) for k in range(4))
    t = place - row
    return a + t * (b + t * (c + t * d))
