"""Functions and parameters as bytes for the workers, checked before any cluster starts."""

from __future__ import annotations

import contextlib
import functools
import importlib
import inspect
import io
import operator
import pickle
import random
import reprlib
import sys
import threading
from collections.abc import Callable, Collection, Mapping
from types import ModuleType, SimpleNamespace
from typing import Any

import cloudpickle
import numpy as np

from ..forces.decorators import Definition
from ..simulation import Simulation
from ..stencils import Stencil
from .fingerprint import GENERATORS, Fingerprint, fingerprint, global_generator
from .grid import Point
from .modules import Sources, modules_to_send, sources_of

_registry_lock = threading.Lock()
_CACHED = type(functools.cache(abs))
_OF_THE_IMPORT = "__builtins__", "__loader__", "__spec__", "__path__"
_MAKE_IT_INSIDE = "make it inside the function, or first put the part that you need in a variable of its own"
_CODE = type, ModuleType, property
_LEFT_BEHIND = "__left_behind__"
Unsendable = Mapping[int, tuple[str, str]]  # by an object's id: the module that holds it, and its name there


class _Module:
    """Shares its variables with its functions, which cloudpickle's copy of a module does not."""

    def __init__(self, variables: dict[str, Any]) -> None:
        self.__dict__ = variables

    def __getattr__(self, name: str) -> Any:
        variables = vars(self)
        if name in variables.get(_LEFT_BEHIND, ()):
            raise TypeError(f"{variables['__name__']}.{name} cannot be sent to a worker: {_MAKE_IT_INSIDE}")
        if "__getattr__" in variables:
            return variables["__getattr__"](name)
        raise AttributeError(f"module {variables.get('__name__')!r} has no attribute {name!r}")


def _variable(module: str, name: str) -> Any:
    return operator.attrgetter(name)(importlib.import_module(module))


def _cached(function: Any, options: dict[str, Any]) -> Any:
    return functools.lru_cache(**options)(function)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, modules: Collection[str] = (), unsendable: Unsendable | None = None) -> None:
        """`modules` go by value, as a notebook's or a script's own names always do."""
        self._file, self._modules, self._unsendable = io.BytesIO(), modules, unsendable or {}
        super().__init__(self._file)

    def pack(self, value: Any) -> bytes:
        with _registry_lock, contextlib.ExitStack() as stack:
            for name in (sys.modules.keys() & self._modules) - cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(sys.modules[name])
                stack.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
            self.dump(value)
        return self._file.getvalue()

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, ModuleType) and value.__name__ in self._modules:
            variables = {name: entry for name, entry in vars(value).items() if name not in _OF_THE_IMPORT}
            left = [
                n for n, entry in variables.items() if id(entry) in self._unsendable and self._is_data(entry)
            ]
            variables = {name: entry for name, entry in variables.items() if name not in left}
            shared = self.globals_ref.setdefault(id(vars(value)), {})
            return _Module, (shared,), variables | {_LEFT_BEHIND: left}
        if id(value) in self._unsendable and not self._is_data(value):
            return _variable, self._unsendable[id(value)]
        if isinstance(value, Definition | Stencil) and not self._has_a_name(value, value.function):
            return object.__new__, (type(value),), vars(value)
        if isinstance(value, _CACHED) and not self._has_a_name(value, value.__wrapped__):
            return _cached, (value.__wrapped__, value.cache_parameters())
        if type(value) is functools.cached_property:  # which holds a lock in Python 3.11
            return type(value), (value.func,), {"attrname": value.attrname}
        if isinstance(value, GENERATORS):
            for library in (np.random, random):
                if value is global_generator(library):  # a copy would give each point the same numbers
                    return global_generator, (library,)
        return super().reducer_override(value)

    def _is_data(self, value: Any) -> bool:
        """Which the user may well have changed, so that a worker's own import would not do."""
        is_own = type(value).__module__ in self._modules
        return is_own or isinstance(value, Simulation | SimpleNamespace | dict | list | tuple | set)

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
        self._functions, self._points = functions, points
        self._unsendable: Unsendable = {}
        self._sources_of = functools.cache(sources_of)
        self.fingerprint = fingerprint(*functions)
        values = {id(value): value for point in points for value in point.values()}.values()
        of_grid = fingerprint(*(value for value in values if callable(value) or isinstance(value, str)))
        homes = {getattr(getattr(function, "func", function), "__module__", None) for function in functions}
        imported = self._sources_of(self._imports(self.fingerprint) | self._imports(of_grid))
        self._modules = modules_to_send(homes, imported.digests)
        try:
            self._pack((functions, points))
        except Exception:
            self._unsendable = _unsendable_variables(self._modules)
            _check_each(self._pack, functions, points)
        if self.fingerprint.has_generator and len(points) > 1:
            raise ValueError(
                "make_simulation or measure uses a random generator that was made outside them, so every "
                "point would draw the same numbers: put a seed in the grid, and make the generator from it "
                "inside the function"
            )
        self.imported = self.sources(self.fingerprint).digests | self.sources(of_grid).digests

    def __getitem__(self, index: int) -> bytes:
        return self._pack((*self._functions, self._points[index]))

    def sources(self, found: Fingerprint) -> Sources:
        """Of the user's modules that a worker imports for this code."""
        holders = {module for module, _ in self._unsendable.values()} & found.modules
        return self._sources_of(self._imports(found) | (found.modules - self._modules) | holders)

    def _imports(self, found: Fingerprint) -> frozenset[str]:
        texts = found.texts if found.imports_by_name or self.fingerprint.imports_by_name else ()
        return frozenset((*found.imports, *(text for text in texts if text.replace(".", "_").isidentifier())))

    def _pack(self, value: Any) -> bytes:
        return _Pickler(self._modules, self._unsendable).pack(value)


def _unsendable_variables(modules: Collection[str]) -> Unsendable:
    """Such as a lock, an open file or a C library, which a worker takes from its own import of the module."""
    found = {}
    for module in sorted(modules):
        variables = dict(vars(sys.modules[module]))
        for name, kind in list(variables.items()):
            if isinstance(kind, type) and kind.__module__ == module:
                variables |= {f"{name}.{key}": value for key, value in vars(kind).items() if key[:2] != "__"}
        for name, value in variables.items():
            if name not in _OF_THE_IMPORT and not (inspect.isroutine(value) or isinstance(value, _CODE)):
                try:
                    dumps(value)
                except Exception:
                    found[id(value)] = module, name
    return found


def _check_each(pack: Callable[[Any], bytes], functions: tuple[Any, ...], points: list[Point]) -> None:
    for role, function in zip(("make_simulation", "measure"), functions, strict=True):
        try:
            pack(function)
        except Exception as error:
            raise TypeError(
                f"{role} uses {_culprit(pack, function)}, which cannot be sent to a worker "
                f"({_cause(error)}): {_MAKE_IT_INSIDE}"
            ) from error
    for name, value in {id(item[1]): item for point in points for item in point.items()}.values():
        try:
            pack(value)
        except Exception as error:
            raise TypeError(
                f"{name}={reprlib.repr(value)} cannot be sent to a worker ({_cause(error)}): "
                "put a name or a number in the grid, and make the object in make_simulation"
            ) from error


def _culprit(pack: Callable[[Any], bytes], function: Any) -> str:
    with contextlib.suppress(TypeError, ValueError):  # it is no plain function
        outside = inspect.getclosurevars(function)
        for name, value in {**outside.globals, **outside.nonlocals}.items():
            try:
                pack(value)
            except Exception:
                return f"`{name}`"
    return "something"


def _cause(error: Exception) -> str:
    return str(error).partition(": sim.fork()")[0]  # a remedy that does not help here
