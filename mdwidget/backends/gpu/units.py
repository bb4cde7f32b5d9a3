"""Separate compilation for NVIDIA: Numba-CUDA makes each function's IR once, and a cache keeps it.

A function's IR depends on its code, its arguments' types, the globals that it reads, and the types that its
callees return. It does not depend on their bodies, so a new tuple compiles little but its own routines.
"""

from __future__ import annotations

import contextlib
import gc
import pickle
import sys
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np
from numba.cuda import types

from ...compiler.cache import KernelCache, content_hash
from . import numba_cuda_internals as internals
from .fingerprint import fingerprint
from .numba_cuda_internals import OWN_SYMBOL, Lowered, Signature, symbol_of_call

_SWITCH_INTERVAL = 2e-4  # seconds


class _Unit(NamedTuple):
    """A function's IR, and what was assumed in making it."""

    lowered: Lowered
    globals_read: tuple[object, ...]
    return_types: dict[tuple[str, Signature], Any]  # in the order in which typing asked for them


class _Linked(NamedTuple):
    symbol: str
    return_type: Any
    modules: dict[str, None]  # in order, its callees' too


_UNITS = KernelCache[_Unit]("cuda-ir", pickle.loads)


def _closure(function: Any) -> dict[str, Any]:
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    return {name: cell.cell_contents for name, cell in cells}


def _scope(function: Any) -> dict[str, Any]:
    return {**function.__globals__, **_closure(function)}


def _described(value: Any) -> object:
    """A function, a constant or a type, in terms that are the same in every process."""
    value = internals.definition_of_intrinsic(value) or value
    match value:
        case types.BaseNamedTuple():  # its name leaves out the fields' names
            return value.instance_class.__name__, value.fields, _described(value.types)
        case types.BaseTuple():
            return "Tuple", _described(value.types)
        case FunctionType():
            return value.__module__, _described((value.__code__, *_closure(value).values()))
        case CodeType():
            return (
                value.co_name,
                value.co_code,
                value.co_argcount,
                value.co_names,
                _described(value.co_consts),
            )
        case tuple():
            return type(value).__name__, getattr(value, "_fields", ()), *map(_described, value)
        case np.ndarray():  # its repr is rounded and abridged
            return value.dtype.str, value.shape, value.tobytes()
        case ModuleType():
            return value.__name__
    return "a device function" if hasattr(value, "py_func") else (type(value).__name__, repr(value))


def _globals(function: Any, lowered: Lowered) -> tuple[object, ...]:
    scope = _scope(function)
    return tuple(_described(scope[name]) if name in scope else "built in" for name in lowered.globals_read)


class _Linker:
    """For one kernel."""

    def __init__(self) -> None:
        self._done: dict[tuple[Any, Signature], _Linked] = {}

    def link(self, function: Any, args: Signature, symbol: str | None = None) -> _Linked:
        """Only a kernel is given its `symbol`."""
        if (function, args) not in self._done:
            key, unit = self._unit(function, args, is_kernel=bool(symbol))
            callees = [self._callee(function, *call) for call in unit.lowered.calls]
            symbol = symbol or f"unit_{content_hash(key, [each.symbol for each in callees])}"
            own, *subroutines = unit.lowered.modules
            own = own.replace(OWN_SYMBOL, symbol)
            for number, callee in enumerate(callees):
                own = own.replace(symbol_of_call(number), callee.symbol)
            modules = dict.fromkeys((own, *subroutines, *(text for each in callees for text in each.modules)))
            self._done[function, args] = _Linked(symbol, unit.lowered.return_type, modules)
        return self._done[function, args]

    def _callee(self, caller: Any, name: str, args: Signature) -> _Linked:
        return self.link(_scope(caller)[name].py_func, args)

    def _unit(self, function: Any, args: Signature, is_kernel: bool) -> tuple[str, _Unit]:
        """Where an entry assumed something else, what is true instead leads to the next entry's key."""
        key = content_hash(fingerprint(), _described((function, args)), is_kernel)
        while True:
            unit, _ = _UNITS.get(key, lambda: pickle.dumps(self._compile(function, args, is_kernel)))
            if not (difference := self._difference(function, unit)):
                return key, unit
            key = content_hash(key, difference)

    def _difference(self, function: Any, unit: _Unit) -> object:
        if (values := _globals(function, unit.lowered)) != unit.globals_read:
            return values
        for number, (call, assumed) in enumerate(unit.return_types.items()):
            if (found := self._callee(function, *call).return_type) != assumed:
                return number, _described(found)
        return None

    def _compile(self, function: Any, args: Signature, is_kernel: bool) -> _Unit:
        asked: dict[tuple[str, Signature], Any] = {}

        def return_type(name: str, args: Signature) -> Any:
            return asked.setdefault((name, args), self._callee(function, name, args).return_type)

        lowered = internals.lower(function, args, return_type, is_kernel)
        return _Unit(lowered, _globals(function, lowered), asked)


@contextlib.contextmanager
def _sharing_the_gil() -> Iterator[None]:
    """A playing widget would wait 5 ms for the GIL after each call of CuPy's, and 100 ms for a collection."""
    interval, collects = sys.getswitchinterval(), gc.isenabled()
    try:
        sys.setswitchinterval(min(interval, _SWITCH_INTERVAL))
        gc.disable()
        yield
    finally:
        sys.setswitchinterval(interval)
        if collects:
            gc.enable()


def modules_of(kernel: Any, signature: Signature, entry: str) -> list[str]:
    """The NVVM IR of a linked kernel, named `entry`, and of all that it calls."""
    # The compiler's lock comes before those of the cache's entries, or two threads could each hold one.
    with internals.COMPILER_LOCK, _sharing_the_gil():
        return list(_Linker().link(kernel, signature, entry).modules)
