"""Points and their outcomes as a DataFrame."""

from typing import Any

import numpy as np
import pandas as pd

from .grid import ERROR, Point
from .report import warn
from .task import Failure

Outcome = dict[str, Any] | Failure
_SUFFIX = "_measured"
_EXACT = 2**53  # whole numbers up to here survive as floats


def table(names: list[str], points: list[Point], outcomes: list[Outcome]) -> Any:
    results = [{} if isinstance(outcome, Failure) else outcome for outcome in outcomes]
    keys = dict.fromkeys(key for result in results for key in result)
    # None is a value that a parameter can have, as in cutoff=None.
    columns = {name: _column([point.get(name, np.nan) for point in points]) for name in names}
    for key in keys:
        name = key
        while name in columns or name == ERROR or (name != key and name in keys):
            name += _SUFFIX
        if name != key:
            warn(f"the table already has a column {key!r}, so that result of measure is under {name!r}")
        found = [result.get(key) for result in results]
        if {type(value) for value in found} == {bool, type(None)}:
            columns[name] = pd.Series(found, dtype="boolean")  # as objects, ~True would be -2
        else:
            columns[name] = _column([np.nan if value is None else value for value in found])
    columns[ERROR] = _objects([each.text if isinstance(each, Failure) else None for each in outcomes])
    return pd.DataFrame(columns)


def _column(values: list[Any]) -> Any:
    """Numbers, truth values or text if all are of one sort, and otherwise the objects as they are."""
    kinds = {type(value) for value in values}
    exact = kinds == {int} or all(abs(value) <= _EXACT for value in values if type(value) is int)
    if kinds in ({bool}, {str}) or (kinds <= {int, float, complex} and exact):
        return pd.Series(values)
    return _objects(values)


def _objects(values: list[Any]) -> Any:
    # One by one, or NumPy would stack arrays and tuples of equal length.
    return pd.Series(np.fromiter(values, object, len(values)), dtype=object)
