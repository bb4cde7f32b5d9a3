"""A hash of what the user's functions do, to notice that a store was filled by other ones.

It follows their code, defaults, closures and globals, through all code that is the user's own. Comments and
line numbers do not count.
"""

from __future__ import annotations

import dis
import hashlib
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from ...physics.definition import Definition
from ...physics.system import System
from ..stencil import Stencil

_DEEPEST = 60
_LOADS = "LOAD_GLOBAL", "LOAD_NAME"


def is_users_own(module_name: str | None) -> bool:
    """A notebook, a script, or a module that is neither Python's nor installed."""
    if (module_name or "").partition(".")[0] in ("mdwidget", *sys.stdlib_module_names):
        return module_name == "__main__"
    file = getattr(sys.modules.get(module_name or ""), "__file__", None)
    if file is None or module_name == "__main__":
        return True
    path = Path(file)
    if {"site-packages", "dist-packages"} & {*path.parts}:
        return False
    root = path.joinpath(*[".."] * (str(module_name).count(".") + (path.stem == "__init__") + 1)).resolve()
    installed = any(root.glob("*.dist-info"))  # as by pip install --target
    return not installed and not path.is_relative_to(sysconfig.get_path("stdlib"))


def fingerprint(*functions: Any) -> str:
    return _Hasher().digest(functions).hex()


class _Hasher:
    def __init__(self) -> None:
        self._known: dict[int, tuple[Any, bytes]] = {}  # holds each object, or its id could be used again
        self._depth = 0

    def digest(self, value: Any) -> bytes:
        if value is None or isinstance(value, bool | int | float | complex | str):
            return ascii(value.item() if isinstance(value, np.generic) else value).encode()
        if isinstance(value, bytes):
            return hashlib.sha256(value).digest()
        if id(value) not in self._known and self._depth < _DEEPEST:
            self._known[id(value)] = value, b"itself"
            self._depth += 1
            digests = [self.digest(part) for part in _parts(value)]
            self._depth -= 1
            if isinstance(value, set | frozenset):
                digests.sort()
            self._known[id(value)] = value, hashlib.sha256(b",".join(digests)).digest()[:16]
        return self._known.get(id(value), (None, b"deep"))[1]


def _parts(value: Any) -> list[Any]:
    if isinstance(value, list | tuple | set | frozenset):
        return list(value)
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return [str(value.dtype), value.shape, value.tobytes()]
    if isinstance(value, CodeType):
        return [value.co_code, value.co_consts, value.co_names, value.co_varnames]
    if isinstance(value, ModuleType):
        return [value.__name__]
    if isinstance(value, FunctionType):
        own = is_users_own(value.__globals__.get("__name__"))
        return _function(value) if own else [value.__qualname__, getattr(value, "__wrapped__", None)]
    if isinstance(value, type):
        members = vars(value).items() if is_users_own(value.__module__) else ()
        kept = [(name, member) for name, member in members if not name.startswith("__") or callable(member)]
        return [value.__qualname__, value.__bases__, kept]
    if isinstance(value, Definition):
        return [value._function, value._options]
    if isinstance(value, Stencil):
        return [value._function]
    if isinstance(value, System):  # without what it has cached
        return [getattr(value, name) for name in System.__annotations__]
    if isinstance(value, property):
        return [value.fget]
    try:
        # Caches and Numba's compiled functions wrap the function that matters.
        if (callable(value) or isinstance(value, classmethod)) and hasattr(value, "__wrapped__"):
            return [value.__wrapped__]
        return [list(part) if isinstance(part, Iterator) else part for part in value.__reduce_ex__(4)]
    except Exception:  # such as a lock, which has no content
        return [type(value).__qualname__]


def _function(function: FunctionType) -> list[Any]:
    codes = list(_codes(function.__code__))
    names = sorted({name for code in codes for name in code.co_names})
    # Not all names: `sim.temperature()` does not read a notebook's variable `temperature`.
    loaded = {step.argval for code in codes for step in dis.get_instructions(code) if step.opname in _LOADS}
    read = [function.__globals__[name] for name in sorted(loaded & function.__globals__.keys())]
    for cell in function.__closure__ or ():
        try:
            read.append(cell.cell_contents)
        except ValueError:  # not assigned yet
            continue
    for module in read:  # grows as it goes, to reach package.module.function
        if isinstance(module, ModuleType) and is_users_own(module.__name__):
            members = [vars(module)[name] for name in names if name in vars(module)]
            read += [member for member in members if not any(member is other for other in read)]
    return [function.__code__, function.__defaults__, function.__kwdefaults__, read]


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)
