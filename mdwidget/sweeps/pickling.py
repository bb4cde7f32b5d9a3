"""Pickling of the user's functions and modules by value. This relies on cloudpickle's internals."""

import contextlib
import functools
import importlib
import inspect
import io
import operator
import pickle
import random
import sys
import threading
from collections.abc import Collection, Mapping
from types import ModuleType, SimpleNamespace
from typing import Any

import cloudpickle
import numpy as np

from ..forces.decorators import Definition
from ..simulation import Simulation
from ..stencils import Stencil
from .fingerprint import CACHED, GENERATORS, global_generator

_registry_lock = threading.Lock()
_OF_THE_IMPORT = "__builtins__", "__loader__", "__spec__", "__path__"
MAKE_IT_INSIDE = "make it inside the function, or first put the part that you need in a variable of its own"
_CODE = type, ModuleType, property
_LEFT_BEHIND = "__left_behind__"
Unsendable = Mapping[int, tuple[str, str]]  # by an object's id: the module that holds it, and its name there


class _Module:
    """A module on a worker. Unlike cloudpickle's copy, it shares its variables with its functions."""

    def __init__(self, variables: dict[str, Any]) -> None:
        self.__dict__ = variables

    def __getattr__(self, name: str) -> Any:
        variables = vars(self)
        if name in variables.get(_LEFT_BEHIND, ()):
            raise TypeError(f"{variables['__name__']}.{name} cannot be sent to a worker: {MAKE_IT_INSIDE}")
        if "__getattr__" in variables:
            return variables["__getattr__"](name)
        raise AttributeError(f"module {variables.get('__name__')!r} has no attribute {name!r}")


def _variable(module: str, name: str) -> Any:
    return operator.attrgetter(name)(importlib.import_module(module))


def _cached(function: Any, options: dict[str, Any]) -> Any:
    return functools.lru_cache(**options)(function)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO, modules: Collection[str], unsendable: Unsendable) -> None:
        self._modules, self._unsendable = modules, unsendable
        super().__init__(file)

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, ModuleType) and value.__name__ in self._modules:
            variables = {name: entry for name, entry in vars(value).items() if name not in _OF_THE_IMPORT}
            left = [n for n, x in variables.items() if id(x) in self._unsendable and self._is_data(x)]
            variables = {name: entry for name, entry in variables.items() if name not in left}
            shared = self.globals_ref.setdefault(id(vars(value)), {})
            return _Module, (shared,), variables | {_LEFT_BEHIND: left}
        if id(value) in self._unsendable and not self._is_data(value):
            return _variable, self._unsendable[id(value)]
        if isinstance(value, Definition | Stencil) and not self._has_a_name(value, value.function):
            return object.__new__, (type(value),), vars(value)
        if isinstance(value, CACHED) and not self._has_a_name(value, value.__wrapped__):
            return _cached, (value.__wrapped__, value.cache_parameters())
        if type(value) is functools.cached_property:  # which holds a lock in Python 3.11
            return type(value), (value.func,), {"attrname": value.attrname}
        if isinstance(value, GENERATORS):
            for library in (np.random, random):
                if value is global_generator(library):  # a copy would give each point the same numbers
                    return global_generator, (library,)
        return super().reducer_override(value)

    def _is_data(self, value: Any) -> bool:
        """Whether the user may have changed it, so that a worker's own import would not do."""
        is_own = type(value).__module__ in self._modules
        return is_own or isinstance(value, Simulation | SimpleNamespace | dict | list | tuple | set)

    def _has_a_name(self, wrapper: Any, function: Any) -> bool:
        """Whether a worker would find the wrapper by importing its name."""
        home = getattr(function, "__module__", "")
        return home != "__main__" and home not in self._modules and _named_like(function) is wrapper


class _Unpickler(pickle.Unpickler):
    """Leaves a returning class as it is. cloudpickle would give it methods that read stale globals."""

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        if name == "_class_setstate":
            return lambda kind, state: kind if _named_like(kind) is kind else found(kind, state)
        return found


def _named_like(value: Any) -> Any:
    home = sys.modules.get(getattr(value, "__module__", ""))
    return getattr(home, getattr(value, "__qualname__", ""), None)


def dumps(value: Any, modules: Collection[str] = (), unsendable: Unsendable | None = None) -> bytes:
    """`modules` go by value, as a notebook's or a script's own names always do."""
    with _registry_lock, contextlib.ExitStack() as stack:
        for name in (sys.modules.keys() & modules) - cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(sys.modules[name])
            stack.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
        _Pickler(file := io.BytesIO(), modules, unsendable or {}).dump(value)
    return file.getvalue()


def loads(packed: bytes) -> Any:
    return _Unpickler(io.BytesIO(packed)).load()


def unsendable_variables(modules: Collection[str]) -> Unsendable:
    """What cannot be pickled, such as a lock or an open file. A worker takes it from its own import."""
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
