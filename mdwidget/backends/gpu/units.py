"""Separate compilation for NVIDIA: Numba-CUDA makes each function's IR once, and a cache keeps it.

A function's IR depends on its code, its arguments' types, the globals that it reads, and the types that its
callees return. It does not depend on their bodies, so a new tuple compiles little but its own routines.
"""

from __future__ import annotations

import pickle
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

from ...compiler.cache import KernelCache, content_hash
from . import numba_cuda_internals as internals
from .fingerprint import fingerprint
from .numba_cuda_internals import OWN_SYMBOL, Lowered, Signature, symbol_of_call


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


def _scope(function: Any) -> dict[str, Any]:
    cells = (cell.cell_contents for cell in function.__closure__ or ())
    return {**function.__globals__, **dict(zip(function.__code__.co_freevars, cells, strict=True))}


def _described(value: Any) -> object:
    """A global, in terms that are the same in every process."""
    if hasattr(value, "py_func"):
        return "a device function"
    value = internals.definition_of_intrinsic(value) or value
    if isinstance(value, FunctionType):
        return _described(value.__code__), [
            _described(cell.cell_contents) for cell in value.__closure__ or ()
        ]
    if isinstance(value, CodeType):
        return value.co_code, value.co_argcount, value.co_names, [*map(_described, value.co_consts)]
    return value.__name__ if isinstance(value, ModuleType) else (type(value).__name__, repr(value))


class _Linker:
    """For one kernel."""

    def __init__(self) -> None:
        self._done: dict[tuple[Any, Signature], _Linked] = {}

    def link(self, function: Any, args: Signature, symbol: str | None = None) -> _Linked:
        """Only a kernel is given its `symbol`."""
        if (function, args) not in self._done:
            key, unit = self._unit(function, args, is_kernel=bool(symbol))
            callees = [self._callee(function, *call) for call in unit.lowered.calls]
            symbol = symbol or f"{function.__name__}_{content_hash(key, [each.symbol for each in callees])}"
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
        key = content_hash(fingerprint(), _described(function), [each.name for each in args], is_kernel)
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
                return number, found.name
        return None

    def _compile(self, function: Any, args: Signature, is_kernel: bool) -> _Unit:
        asked: dict[tuple[str, Signature], Any] = {}

        def return_type(name: str, args: Signature) -> Any:
            return asked.setdefault((name, args), self._callee(function, name, args).return_type)

        lowered = internals.lower(function, args, return_type, is_kernel)
        return _Unit(lowered, _globals(function, lowered), asked)


def _globals(function: Any, lowered: Lowered) -> tuple[object, ...]:
    return tuple(_described(_scope(function).get(name)) for name in lowered.globals_read)


def modules_of(kernel: Any, signature: Signature, entry: str) -> list[str]:
    """The NVVM IR of a linked kernel, named `entry`, and of all that it calls."""
    return list(_Linker().link(kernel, signature, entry).modules)
