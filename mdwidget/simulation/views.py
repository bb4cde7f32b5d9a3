"""Arrays that live on a device but read and write like NumPy's."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from ..physics.checks import Floats

_IN_PLACE_METHODS = ("fill", "sort", "put", "partition")


class StateView(NDArrayOperatorsMixin):
    """The simulation's present positions or velocities. `np.array(view)` keeps a copy of this instant.

    Assignment and `+=` change the simulation, also through an index, as in `view[3][0] = 1.0`.
    """

    def __init__(
        self, read: Callable[[], Floats], write: Callable[[Floats], None], lock: AbstractContextManager[None]
    ) -> None:
        self._read, self._write, self._lock = read, write, lock

    def _edit(self, change: Callable[[Floats], Any]) -> None:
        with self._lock:
            values = self._read().copy()
            change(values)
            self._write(values)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self._read(), dtype=dtype)

    def __getitem__(self, index: Any) -> Any:
        whole = self._read()
        part = whole[index]
        if not isinstance(part, np.ndarray) or not np.may_share_memory(part, whole):
            return part
        return Excerpt(part, self, (index,))

    def __setitem__(self, index: Any, value: Any) -> None:
        self._edit(lambda values: values.__setitem__(index, _plain(value)))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        return _apply_ufunc(ufunc, method, inputs, options)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name in _IN_PLACE_METHODS:
            return lambda *args, **options: self._edit(lambda values: getattr(values, name)(*args, **options))
        return getattr(self._read(), name)  # read-only, so no write through .T or .flat is lost silently

    def __len__(self) -> int:
        return len(self._read())

    def __iter__(self) -> Iterator[Floats]:
        return iter(self._read())

    def __reduce__(self) -> tuple[Any, ...]:
        return np.array, (np.array(self),)

    def __repr__(self) -> str:
        return repr(self._read())


class Excerpt(np.ndarray[Any, np.dtype[np.float64]]):
    """A row or slice as it was when it was taken. Writing to it also changes the simulation.

    Once the atoms have moved on, `+=` and the like change the excerpt alone: they would undo the run.
    """

    _view: StateView | None = None
    _path: tuple[Any, ...] = ()

    def __new__(cls, values: Floats, view: StateView, path: tuple[Any, ...]) -> Excerpt:
        excerpt = np.array(values).view(cls)
        excerpt._view, excerpt._path = view, path
        return excerpt

    def __array_finalize__(self, parent: Any) -> None:
        if getattr(parent, "_view", None) is not None and np.may_share_memory(self, parent):
            self.flags.writeable = False  # a write through .T or .reshape would not reach the simulation

    def _edit(self, change: Callable[[Floats], Any]) -> None:
        values = np.array(self)
        change(values)
        if self._view is not None and np.array_equal(self._within(self._view._read()), self):
            self[...] = values
        else:
            np.asarray(self)[...] = values

    def _within(self, values: Floats) -> Floats:
        for step in self._path:
            values = values[step]
        return values

    def fill(self, value: Any) -> None:
        self[...] = value

    def __getitem__(self, index: Any) -> Any:
        part = np.asarray(self)[index]
        if self._view is None or not isinstance(part, np.ndarray) or not np.may_share_memory(part, self):
            return part
        return Excerpt(part, self._view, (*self._path, index))

    def __setitem__(self, index: Any, value: Any) -> None:
        if self._view is not None:
            self._view._edit(lambda values: self._within(values).__setitem__(index, _plain(value)))
        np.asarray(self)[index] = value

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        return _apply_ufunc(ufunc, method, inputs, options)

    def __repr__(self) -> str:
        return repr(np.asarray(self))


def _plain(value: Any) -> Any:
    return np.asarray(value) if isinstance(value, StateView | Excerpt) else value


def _apply_ufunc(ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], options: dict[str, Any]) -> Any:
    out = options.pop("out", None)
    target = inputs[0] if method == "at" else out and out[0]
    if not isinstance(target, StateView | Excerpt):
        return getattr(ufunc, method)(*map(_plain, inputs), **options, **({"out": out} if out else {}))
    if method == "at":
        target._edit(lambda values: ufunc.at(values, *map(_plain, inputs[1:])))
        return None
    target._edit(lambda values: getattr(ufunc, method)(*map(_plain, inputs), **options, out=values))
    return target
