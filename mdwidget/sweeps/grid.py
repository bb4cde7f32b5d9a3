"""From what the user gives as a grid to a list of points."""

import itertools
import math
import reprlib
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

MOST_POINTS = 100_000
ERROR = "error"
Point = dict[str, Any]
_FORMS = "give a dict such as {'temperature': [80, 90]}, or a list with a dict for each point"


def expand(grid: Any) -> tuple[list[str], list[Point]]:
    """The parameters' names, and the points in order: the last name changes fastest."""
    if isinstance(grid, Mapping):
        names = _names(grid)
        axes = [_axis(name, grid[name]) for name in names]
        _check_size(math.prod(map(len, axes)))
        return names, [dict(zip(names, values, strict=True)) for values in itertools.product(*axes) if values]
    if not _is_many(grid):
        raise TypeError(f"grid is {reprlib.repr(grid)}: {_FORMS}")
    rows = _take(grid)
    for index, row in enumerate(rows):
        if not isinstance(row, Mapping):
            raise TypeError(f"point {index} of the grid is {reprlib.repr(row)}: {_FORMS}")
    points = [{name: _native(value) for name, value in row.items()} for row in rows]
    return _names(dict.fromkeys(name for point in points for name in point)), points


def _names(names: Iterable[Any]) -> list[str]:
    for name in names:
        if not isinstance(name, str):
            raise TypeError(f"the grid has the name {name!r}: name each parameter with text, as a keyword")
        if name == ERROR:
            raise ValueError(f"{ERROR!r} is the column that tells of failed points: rename that parameter")
    return list(names)


def _is_many(value: Any) -> bool:
    one = isinstance(value, str | bytes | Mapping) or getattr(value, "ndim", None) == 0
    return isinstance(value, Iterable) and not one and not hasattr(value, "columns")  # a DataFrame's names


def _axis(name: str, values: Any) -> list[Any]:
    if not _is_many(values):
        return [_native(values)]
    if isinstance(values, set | frozenset):  # whose order differs between processes
        try:
            values = sorted(values)
        except TypeError:
            raise TypeError(f"the values of {name!r} are a set, which has no order: give a list") from None
    return [_native(value) for value in _take(values)]


def _take(values: Iterable[Any]) -> list[Any]:
    taken = list(itertools.islice(values, MOST_POINTS + 1))
    _check_size(len(taken))
    return taken


def _check_size(count: int) -> None:
    if count > MOST_POINTS:
        raise ValueError(
            f"the grid has at least {count:,} points, and a sweep takes up to {MOST_POINTS:,}: "
            "make it coarser, or sweep it in parts"
        )


def _native(value: Any) -> Any:
    scalar = isinstance(value, np.generic | np.ndarray) and value.ndim == 0 and value.dtype.kind in "biufcU"
    return value.item() if scalar else value
