"""Functions and parameters as bytes for the workers, made before any cluster starts."""

from __future__ import annotations

import contextlib
import io
import pickle
import reprlib
import sys
import threading
from typing import Any

import cloudpickle

from ...physics.definition import Definition
from ..stencil import Stencil
from .fingerprint import is_users_own
from .grid import Point

_registry_lock = threading.Lock()


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        # These pickle by name, and a worker cannot look a name up in a notebook.
        if isinstance(value, Definition | Stencil) and is_users_own(value._function.__module__):
            return object.__new__, (type(value),), vars(value)
        return super().reducer_override(value)


def dumps(value: Any) -> bytes:
    file = io.BytesIO()
    _Pickler(file).dump(value)
    return file.getvalue()


def pack_functions(*functions: Any) -> bytes:
    """The user's own modules go by value: a worker may lack them, or hold an older import of them."""
    homes = {getattr(getattr(function, "func", function), "__module__", None) for function in functions}
    with _registry_lock, contextlib.ExitStack() as stack:
        for name in homes - cloudpickle.list_registry_pickle_by_value():
            if name in sys.modules and is_users_own(name):
                cloudpickle.register_pickle_by_value(sys.modules[name])
                stack.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
        with contextlib.suppress(Exception):  # a global that cannot travel may still be imported
            return dumps(functions)
    try:
        return dumps(functions)
    except Exception as error:
        raise TypeError(
            f"make_simulation or measure uses something that cannot be sent to a worker ({_cause(error)}): "
            "make that inside the function, and do not read it from a variable outside"
        ) from error


class Parcels:
    """The points' parameters. A value that many points share is held once."""

    def __init__(self, points: list[Point]) -> None:
        self._points = points
        self._packed: dict[int, bytes] = {}
        for point in points:
            for name, value in point.items():
                if id(value) not in self._packed:
                    self._packed[id(value)] = _pack_value(name, value)

    def __getitem__(self, index: int) -> bytes:
        return pickle.dumps({name: self._packed[id(value)] for name, value in self._points[index].items()})


def _pack_value(name: str, value: Any) -> bytes:
    try:
        return dumps(value)
    except Exception as error:
        raise TypeError(
            f"{name}={reprlib.repr(value)} cannot be sent to a worker ({_cause(error)}): "
            "put a name or a number in the grid, and make the object in make_simulation"
        ) from error


def _cause(error: Exception) -> str:
    return str(error).partition(": sim.fork()")[0]  # a remedy that does not help here
