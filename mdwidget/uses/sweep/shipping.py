"""Functions and parameters as bytes for the workers, checked before any cluster starts."""

from __future__ import annotations

import contextlib
import functools
import inspect
import io
import operator
import pickle
import random
import reprlib
import sys
import threading
from collections.abc import Collection
from types import ModuleType
from typing import Any

import cloudpickle
import numpy as np

from ...physics.definition import Definition
from ..stencil import Stencil
from .fingerprint import is_users_own
from .grid import Point
from .report import warn

_registry_lock = threading.Lock()
_CACHED = type(functools.cache(abs))
_OF_THE_IMPORT = "__builtins__", "__loader__", "__spec__"
_generator_of = operator.attrgetter("random.__self__")


class _Module:
    """Shares its variables with its functions, which cloudpickle's copy of a module does not."""

    def __init__(self, variables: dict[str, Any]) -> None:
        self.__dict__ = variables


def _cached(function: Any, options: dict[str, Any]) -> Any:
    return functools.lru_cache(**options)(function)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, modules: Collection[str] = ()) -> None:
        """`modules` go by value, as a notebook's or a script's own names always do."""
        self._file, self._modules = io.BytesIO(), modules
        self.met_generator = False
        super().__init__(self._file)

    def pack(self, value: Any) -> bytes:
        with _registry_lock, contextlib.ExitStack() as stack:
            for name in {*self._modules} - cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(sys.modules[name])
                stack.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
            self.dump(value)
        return self._file.getvalue()

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, ModuleType) and value.__name__ in self._modules:
            variables = {name: entry for name, entry in vars(value).items() if name not in _OF_THE_IMPORT}
            return _Module, (self.globals_ref.setdefault(id(vars(value)), {}),), variables
        if isinstance(value, Definition | Stencil) and not self._has_a_name(value, value._function):
            return object.__new__, (type(value),), vars(value)
        if isinstance(value, _CACHED) and not self._has_a_name(value, value.__wrapped__):
            return _cached, (value.__wrapped__, value.cache_parameters())
        if isinstance(value, np.random.Generator | np.random.RandomState | random.Random):
            for library in (np.random, random):
                if value is _generator_of(library):  # a copy would give each point the same numbers
                    return _generator_of, (library,)
            self.met_generator = True
        return super().reducer_override(value)

    def _has_a_name(self, wrapper: Any, function: Any) -> bool:
        """Under which a worker would find it."""
        home = getattr(function, "__module__", "")
        return home != "__main__" and home not in self._modules and _named_like(function) is wrapper


class _Unpickler(pickle.Unpickler):
    """When a class comes home, cloudpickle would replace its methods by copies that read stale globals."""

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        if name == "_class_setstate":
            return lambda kind, state: kind if _named_like(kind) is kind else found(kind, state)
        return found


def _named_like(value: Any) -> Any:
    home = sys.modules.get(getattr(value, "__module__", ""))
    return getattr(home, getattr(value, "__qualname__", ""), None)


def dumps(value: Any) -> bytes:
    return _Pickler().pack(value)


def loads(packed: bytes) -> Any:
    return _Unpickler(io.BytesIO(packed)).load()


class Parcels:
    """A point is packed with the functions, or `kind is well` would compare two copies on the worker."""

    def __init__(self, functions: tuple[Any, ...], points: list[Point]) -> None:
        self._functions, self._points, self._modules = functions, points, _own_modules(functions)
        try:
            _Pickler(self._modules).pack((functions, points))
        except Exception as error:
            _check_each(functions, points)
            self._modules = set()
            warn(
                f"a module of yours holds something that cannot be sent to a worker ({_cause(error)}), so "
                "the workers import your modules from their files, without any change that you have made here"
            )
        pickler = _Pickler(self._modules)
        pickler.pack(functions)
        if pickler.met_generator and len(points) > 1:
            warn(
                "every point gets a copy of a random generator that was made outside make_simulation and "
                "measure, and would draw the same numbers: put a seed in the grid, and make it from that"
            )

    def __getitem__(self, index: int) -> bytes:
        return _Pickler(self._modules).pack((*self._functions, self._points[index]))


def _own_modules(functions: tuple[Any, ...]) -> set[str]:
    """A worker may lack them, hold an older import of them, or miss what the user has set in them.

    Whole packages stay behind, since one that is installed as editable looks like the user's own.
    """
    homes = {getattr(getattr(function, "func", function), "__module__", None) for function in functions}
    chosen = set()
    for name, module in list(sys.modules.items()):
        if type(module) is ModuleType and name == vars(module).get("__name__") != "__main__":
            source = str(vars(module).get("__file__")).endswith(".py")
            single = "." not in name and "__path__" not in vars(module)
            if source and (single or name in homes) and is_users_own(name):
                chosen.add(name)
    return chosen


def _check_each(functions: tuple[Any, ...], points: list[Point]) -> None:
    for role, function in zip(("make_simulation", "measure"), functions, strict=True):
        try:
            dumps(function)
        except Exception as error:
            raise TypeError(
                f"{role} uses {_culprit(function)}, which cannot be sent to a worker ({_cause(error)}): make "
                "it inside the function, or first put the part that you need in a variable of its own"
            ) from error
    for name, value in {id(item[1]): item for point in points for item in point.items()}.values():
        try:
            dumps(value)
        except Exception as error:
            raise TypeError(
                f"{name}={reprlib.repr(value)} cannot be sent to a worker ({_cause(error)}): "
                "put a name or a number in the grid, and make the object in make_simulation"
            ) from error


def _culprit(function: Any) -> str:
    with contextlib.suppress(TypeError, ValueError):  # it is no plain function
        outside = inspect.getclosurevars(function)
        for name, value in {**outside.globals, **outside.nonlocals}.items():
            try:
                dumps(value)
            except Exception:
                return f"`{name}`"
    return "something"


def _cause(error: Exception) -> str:
    return str(error).partition(": sim.fork()")[0]  # a remedy that does not help here
