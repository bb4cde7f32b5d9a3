"""Arrays that live on a device but read and write like NumPy's."""

from __future__ import annotations

import copy
import sys
from collections.abc import Callable, Iterator
from functools import partialmethod
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from ..base.checks import Floats
from .atom_array import AtomArray

_IN_PLACE_METHODS = ("fill", "sort", "put", "partition")


class _Origin:
    """Where a part was indexed. Python runs `view[i] += x` as a read, an update of the part, and a write.

    Another thread may take steps in between, so the write repeats the update on the present values.
    """

    def __init__(self, whole: object, index: Any) -> None:
        self._whole, self._index, self._line = whole, index, _callers_line()
        self.update: Callable[[Floats], Any] | None = None

    def is_written_back(self, whole: object, index: Any, line: object) -> bool:
        # From Python 3.12 on, the read and the write each make a slice of their own.
        same = index is self._index or (type(index) is type(self._index) is slice and index == self._index)
        return self.update is not None and whole is self._whole and same and line == self._line


def _callers_line() -> object:
    frame = sys._getframe(1)
    while frame.f_back and frame.f_globals is globals():
        frame = frame.f_back
    return frame.f_code, frame.f_lineno


def _part(whole: object, values: Floats, at: Any, view: StateView, path: tuple[Any, ...]) -> Any:
    """`values[at]`, found by `path`. As in NumPy, a write reaches the whole only from a row or a slice."""
    found = values[at]
    part: Excerpt | Coordinate
    if isinstance(found, np.ndarray):
        part = Excerpt(found, view if np.may_share_memory(found, values) else None, path)
    else:
        part = Coordinate(found)
    part._origin = _Origin(whole, path[-1])
    return part


def _assignment(whole: object, index: Any, value: Any) -> Callable[[Floats, Any], None] | None:
    """What `whole[index] = value` does to the present values, at an index. None if that has been done."""
    origin = value._origin if isinstance(value, Excerpt | Coordinate) else None
    if origin is None or not origin.is_written_back(whole, index, _callers_line()):
        return lambda values, at: values.__setitem__(at, _plain(value))
    update, value._origin = origin.update, None

    def repeat(values: Floats, at: Any) -> None:
        assert update
        part = np.array(values[at])
        update(part)
        values[at] = part

    return None if update is _done else repeat


def _done(values: Floats) -> None:
    """Do nothing: it takes the place of an update that has reached the simulation already."""


class StateView(NDArrayOperatorsMixin):
    """The simulation's present positions or velocities. `np.array(view)` keeps a copy.

    Assignment and `+=` change the simulation, also through an index, as in `view[3][0] = 1.0`.
    """

    def __init__(self, array: AtomArray) -> None:
        self._array, self._read = array, array.read

    def shows(self, name: str, lock: object) -> bool:
        """Whether it is the view of that array, in the simulation that has that lock."""
        return (self._array.name, self._array.lock) == (name, lock)

    def _edit(self, change: Callable[[Floats], Any]) -> None:
        self._array.edit(..., lambda values, _: change(values))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self._read(), dtype=dtype)

    def __getitem__(self, index: Any) -> Any:
        return _part(self, *self._array.read_part(index), self, (index,))

    def __setitem__(self, index: Any, value: Any) -> None:
        if change := _assignment(self, index, value):
            self._array.edit(index, change)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        return _apply_ufunc(ufunc, method, inputs, options)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name in _IN_PLACE_METHODS:
            return lambda *args, **options: self._edit(lambda values: getattr(values, name)(*args, **options))
        return getattr(self._read(), name)  # read-only, so no write through .T or .flat is lost silently

    def __len__(self) -> int:
        return len(self._array)

    def __iter__(self) -> Iterator[Floats]:
        return iter(self._read())

    def __reduce__(self) -> tuple[Any, ...]:
        return np.array, (np.array(self),)

    def __repr__(self) -> str:
        return repr(self._read())


class Coordinate(np.float64):
    """One number of the positions or velocities."""

    _origin: _Origin | None = None

    def _updated(self, ufunc: np.ufunc, other: Any) -> Any:
        result = ufunc(np.float64(self), _plain(other))
        if not isinstance(result, np.float64) or self._origin is None or self._origin.update:
            return result
        updated = Coordinate(result)
        updated._origin = copy.copy(self._origin)
        updated._origin.update = lambda values: ufunc(values, _plain(other), out=values)
        return updated

    __iadd__, __isub__ = partialmethod(_updated, np.add), partialmethod(_updated, np.subtract)
    __imul__, __itruediv__ = partialmethod(_updated, np.multiply), partialmethod(_updated, np.divide)
    __imod__, __ipow__ = partialmethod(_updated, np.mod), partialmethod(_updated, np.power)
    __ifloordiv__ = partialmethod(_updated, np.floor_divide)

    def __reduce__(self) -> tuple[Any, ...]:
        return np.float64, (float(self),)


class Excerpt(np.ndarray[Any, np.dtype[np.float64]]):
    """A copy of some atoms at the time of indexing. Writing to a row or a slice also changes the simulation.

    Once the atoms have moved on, `+=` and the like change a kept excerpt alone: they would undo the run.
    """

    _view: StateView | None = None
    _path: tuple[Any, ...] = ()
    _origin: _Origin | None = None

    def __new__(cls, values: Floats, view: StateView | None, path: tuple[Any, ...]) -> Excerpt:
        excerpt = np.array(values).view(cls)
        excerpt._view, excerpt._path = view, path
        return excerpt

    def __array_finalize__(self, parent: Any) -> None:
        if getattr(parent, "_view", None) is not None and np.may_share_memory(self, parent):
            self.flags.writeable = False  # a write through .T or .reshape would not reach the simulation

    def _edit(self, change: Callable[[Floats], Any]) -> None:
        values, update = np.array(self), change
        change(values)
        if (view := self._view) is not None:
            array, first = view._array, self._path[0]
            with array.lock:
                if np.array_equal(self._within(*array.read_part(first)), self):
                    array.edit(first, lambda rows, at: self._within(rows, at).__setitem__(..., values))
                    update = _done
        np.asarray(self)[...] = values
        if self._origin is not None:
            repeated, self._origin.update = self._origin.update is not None, update
            self._origin = None if repeated else self._origin

    def _within(self, values: Floats, first: Any) -> Floats:
        for step in (first, *self._path[1:]):
            values = values[step]
        return values

    def fill(self, value: Any) -> None:
        self[...] = value

    def __getitem__(self, index: Any) -> Any:
        if self._view is None:
            return np.asarray(self)[index]
        return _part(self, np.asarray(self), index, self._view, (*self._path, index))

    def __setitem__(self, index: Any, value: Any) -> None:
        if self._view is not None and (change := _assignment(self, index, value)):
            self._view._array.edit(self._path[0], lambda rows, at: change(self._within(rows, at), index))
        np.asarray(self)[index] = value

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        return _apply_ufunc(ufunc, method, inputs, options)

    def __reduce__(self) -> tuple[Any, ...]:
        return np.array, (np.array(self),)

    def __repr__(self) -> str:
        return repr(np.asarray(self))


def _plain(value: Any) -> Any:
    return np.asarray(value) if isinstance(value, StateView | Excerpt) else value


def _apply_ufunc(ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], options: dict[str, Any]) -> Any:
    out = options.pop("out", None)
    target = inputs[0] if method == "at" else out and out[0]
    if not isinstance(target, StateView | Excerpt):
        return getattr(ufunc, method)(*map(_plain, inputs), **options, **({"out": out} if out else {}))

    def change(values: Floats) -> None:
        operands = [values if x is target else _plain(x) for x in inputs]
        getattr(ufunc, method)(*operands, **options, **({} if method == "at" else {"out": values}))

    target._edit(change)
    return None if method == "at" else target
