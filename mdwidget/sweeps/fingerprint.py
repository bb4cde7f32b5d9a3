"""A hash of what the user's functions do, so that a stored result is used only for the code that gave it.

It follows their code, defaults, closures and globals, through all code that is the user's own. Installed code
counts by its name and version. The hash is the same in every process, and ignores comments and line numbers.
"""

import copyreg
import functools
import hashlib
import inspect
import itertools
import os
import random
import sys
from collections.abc import ItemsView, Iterator, KeysView, ValuesView
from dataclasses import dataclass, field
from pathlib import PurePath
from types import BuiltinFunctionType, CodeType, FunctionType, MappingProxyType, MethodType, ModuleType
from typing import Any

import cloudpickle
import numpy as np

from ..base.checks import stable_repr
from ..forces.decorators import Definition
from ..forces.interaction import Interaction
from ..forces.variables import PickedRows
from ..io.stored_terms import stored
from ..model.system import System
from ..stencils import Stencil
from .bytecode import Instruction, listing, nested
from .modules import imported_names, is_users_own

GENERATORS = np.random.Generator, np.random.RandomState, random.Random
_SCALARS = type(None), type(...), bool, int, float, complex, str
_GLOBAL_LOADS = "LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS"
_CELL_LOADS = "LOAD_DEREF", "LOAD_CLASSDEREF", "LOAD_FROM_DICT_OR_DEREF"
_CONSTANTS = "LOAD_CONST", "RETURN_CONST"
_CALL_FLAGS = inspect.CO_VARARGS | inspect.CO_VARKEYWORDS | inspect.CO_GENERATOR | inspect.CO_COROUTINE
_IMMUTABLE_TYPE = 1 << 8  # a flag that only compiled classes have
_METHODS = FunctionType, classmethod, staticmethod, property
CACHED = type(functools.cache(abs))
_NAMESPACES = "analysis", "build", "presets"  # public, and md.presets.load is not md.load


@dataclass
class Fingerprint:
    """The hash, and what was met on the way to it."""

    digest: str = ""
    texts: set[str] = field(default_factory=set)  # every string that was met: any may name a file
    paths: set[str] = field(default_factory=set)
    modules: set[str] = field(default_factory=set)  # the user's own that were reached
    imports: set[str] = field(default_factory=set)  # what the functions import in their bodies
    imports_by_name: bool = False  # as with import_module: then any string may name a module
    has_generator: bool = False  # of random numbers, other than the global ones of NumPy and Python


def fingerprint(*values: Any, into: Fingerprint | None = None) -> Fingerprint:
    """The fingerprint of these values. With `into`, what is met is added to what that one holds."""
    hasher = _Hasher(into or Fingerprint())
    hasher.found.digest = hasher.digest(values).hex()
    return hasher.found


def global_generator(library: ModuleType) -> Any:
    """The generator behind `np.random.random` or `random.random`."""
    return library.random.__self__


class _Hasher:
    def __init__(self, found: Fingerprint) -> None:
        self.found = found
        self._known: dict[int, tuple[Any, bytes]] = {}  # holds each object, or its id could be used again
        self._is_own = functools.cache(is_users_own)

    def digest(self, root: Any) -> bytes:
        """Depth first with a stack of its own, so that no chain of helpers is too long."""
        stack: list[tuple[Any, Iterator[Any], list[bytes]]] = [(root, iter(self._parts(root)), [])]
        while True:
            value, parts, digests = stack[-1]
            for part in parts:
                if (known := self._without_descent(part)) is None:
                    self._known[id(part)] = part, b"cycle %d" % len(stack)
                    stack.append((part, iter(self._parts(part)), []))
                    break
                digests.append(known)
            else:
                if type(value) is frozenset:
                    digests.sort()
                digest = hashlib.sha256(b",".join(digests)).digest()[:16]
                self._known[id(value)] = value, digest
                stack.pop()
                if not stack:
                    return digest
                stack[-1][2].append(digest)

    def _without_descent(self, value: Any) -> bytes | None:
        if type(value) is str:
            self.found.texts.add(value)
        if type(value) in _SCALARS:
            return (hex(value) if type(value) is int else ascii(value)).encode()
        if type(value) is bytes:
            return hashlib.sha256(value).digest()
        return self._known.get(id(value), (None, None))[1]

    def _parts(self, value: Any) -> list[Any]:
        """What the value's hash is made of. Names and tags are bytes, so that none is taken for a path."""
        kind: Any = tuple if type(value) is PickedRows else type(value)
        if kind in (list, tuple):
            return [kind.__name__.encode(), *value]
        if kind is frozenset:  # whose order differs between processes, and decides where a cycle is cut
            return [b"set", *sorted(value, key=stable_repr)]
        if isinstance(value, set | frozenset):
            return [kind, frozenset(iter(value)), getattr(value, "__dict__", None)]
        if kind in (dict, MappingProxyType):
            return [b"dict", *(part for item in value.items() for part in item)]
        if isinstance(value, KeysView | ValuesView | ItemsView):
            return [kind, *value]
        if kind is np.ndarray:
            numeric = not value.dtype.hasobject and value.dtype.kind != "U"
            content = hashlib.sha256(value.ravel().view("u1").data).digest() if numeric else None
            return [str(value.dtype).encode(), value.shape, content or value.tolist()]
        if isinstance(value, PurePath):
            self.found.paths.add(os.fspath(value))
            return [b"path", os.fsencode(value.as_posix())]
        if isinstance(value, CodeType):
            return _code(value)
        if isinstance(value, ModuleType):
            own = self._reach(value.__name__)
            return [b"module", _variables(vars(value)) if own else _installed(value.__name__)]
        if isinstance(value, FunctionType):
            return self._function(value)
        if isinstance(value, type):
            return self._class(value)
        return self._object(value)

    def _reach(self, module_name: str | None) -> bool:
        """Whether the module is the user's own. If so, it is noted as reached."""
        if (own := self._is_own(module_name)) and module_name != "__main__" and module_name in sys.modules:
            self.found.modules.add(module_name)
        return own

    def _class(self, kind: type) -> list[Any]:
        home = kind.__module__ if isinstance(kind.__module__, str) else "builtins"  # Cython's are not
        if not self._reach(home) or kind.__flags__ & _IMMUTABLE_TYPE:
            return [_installed(home, kind.__qualname__)]
        members = {
            name.encode(): member
            for name, member in vars(kind).items()
            if not (name.startswith("__") and name.endswith("__")) or isinstance(member, _METHODS)
            if not name.startswith("__annotate")  # which sees the class's docstring and line number
        }
        return [kind.__qualname__.encode(), type(kind), kind.__bases__, members]

    def _object(self, value: Any) -> list[Any]:
        if isinstance(value, Definition):
            return [value.__name__.encode(), value.function, value.decorator.kind, value.options]
        if isinstance(value, Stencil):
            return [Stencil, value.function]
        if isinstance(value, Interaction):
            return [type(value), stored(value) | {"label": None, "description": None}]
        if isinstance(value, System):  # without what it has cached, and with its labels as no file's name
            named = keyed_arguments(value).items()  # no moments are no entry, as in the keys of stored sweeps
            given = [part for key, part in named if part is not None or key != "magnetic_moments"]
            return [System, *(ascii(part).encode() if type(part) is tuple else part for part in given)]
        if isinstance(value, GENERATORS):
            if any(value is global_generator(library) for library in (np.random, random)):
                return [type(value)]  # each process has its own
            self.found.has_generator = True
        if isinstance(value, MethodType):
            return [value.__func__, value.__self__]
        if isinstance(value, BuiltinFunctionType) and isinstance(value.__self__, ModuleType | None):
            self._reach(value.__module__ or "builtins")  # it may be the user's compiled module
            return [_installed(value.__module__ or "builtins", value.__qualname__)]
        if isinstance(value, property):
            return [value.fget, value.fset]
        if isinstance(value, classmethod | staticmethod | CACHED):
            return [type(value), value.__wrapped__]
        if isinstance(value, functools.cached_property):
            return [type(value), value.func]
        if isinstance(value, np.vectorize):  # without what it has cached
            return [value.pyfunc, value.otypes, value.excluded, value.signature]
        if type(value).__module__.startswith("numba.") and hasattr(value, "__wrapped__"):  # nor compiled
            return [value.__wrapped__, getattr(value, "targetoptions", None)]
        if value is os.environ:  # the variables that a function names count with it
            return [b"environ"]
        return [type(value), _pickled_state(value)]

    def _function(self, function: FunctionType) -> list[Any]:
        scope, cells = function.__globals__, _cells(function)
        defaults = [function.__defaults__, function.__kwdefaults__]
        if not self._reach(scope.get("__name__")):
            name = _installed(scope.get("__name__", ""), function.__code__.co_qualname)
            if isinstance(registry := vars(function).get("registry"), MappingProxyType):  # singledispatch
                return [name, registry]
            # What an installed decorator or factory returns may hold the user's functions and values.
            return [name, defaults, list(cells.values())] if "<locals>" in name.decode() else [name]
        used: dict[bytes, Any] = {}
        for code in nested(function.__code__):
            steps = listing(code).instructions
            used |= self._variables_read(steps, scope, cells) | _environment_read(steps)
            self.found.imports.update(_imports(steps, scope.get("__package__")))
            self.found.imports_by_name |= bool({"import_module", "__import__"} & {*code.co_names})
            # A notebook's variables reach a worker only if a function names them.
            if {"globals", "eval", "exec"} & {*code.co_names} and scope.get("__name__") in self.found.modules:
                used[b"globals()"] = _variables(scope)
        attributes = {name.encode(): value for name, value in vars(function).items()}
        return [function.__code__, defaults, used, attributes]

    def _variables_read(
        self, steps: list[Instruction], scope: dict[str, Any], cells: dict[str, Any]
    ) -> dict[bytes, Any]:
        """The globals and cells that are read. Of `helpers.f` only `f` counts, else the whole module."""
        used = {}
        for place, (operation, name) in enumerate(steps):
            home = scope if operation in _GLOBAL_LOADS else cells if operation in _CELL_LOADS else {}
            if not home or name not in home:
                continue
            value, key = home[name], f"{operation} {name}"
            if name == "__file__":  # an edit anywhere in the script is no change to this function
                value = os.fsencode(value)
            while isinstance(value, ModuleType) and self._reach(value.__name__):
                place += 1
                following, attribute = steps[place]
                if following != "LOAD_ATTR" or attribute not in vars(value):
                    break
                value, key = vars(value)[attribute], f"{key}.{attribute}"
            used[key.encode()] = value
        return used


def _code(code: CodeType) -> list[Any]:
    steps, handlers = listing(code)
    counts = code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount, code.co_flags & _CALL_FLAGS
    # Only a constant can name a file, or be code.
    plain = [step.operation if step.operation in _CONSTANTS else tuple(step) for step in steps]
    constants = [step.argument for step in steps if step.operation in _CONSTANTS]
    return [ascii([plain, handlers, counts, code.co_varnames]).encode(), *constants]


def _cells(function: FunctionType) -> dict[str, Any]:
    cells = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        try:
            cells[name] = cell.cell_contents
        except ValueError:  # not assigned yet
            continue
    return cells


def _variables(scope: dict[str, Any]) -> dict[bytes, Any]:
    return {name.encode(): scope[name] for name in sorted(scope) if not name.startswith(("__", "@"))}


def _environment_read(steps: list[Instruction]) -> dict[bytes, Any]:
    """The variables that are read as in `os.environ["STEPS"]`, `environ.get("STEPS")` or `getenv`."""
    names = [step.argument for step in steps if step != ("LOAD_ATTR", "get")]
    return {
        f"${name!a}".encode(): os.environ.get(name)
        for before, name in itertools.pairwise(names)
        if before in ("environ", "getenv") and isinstance(name, str)
    }


def _imports(steps: list[Instruction], package: str | None) -> Iterator[str]:
    for place, (operation, name) in enumerate(steps):
        if operation == "IMPORT_NAME":
            level, members = (step.argument for step in steps[place - 2 : place])
            yield from imported_names(name, level, members or (), package)


def _installed(module_name: str, name: str = "") -> bytes:
    """What identifies an installed module, or the object `name` in it.

    Keys in stores depend on this, so mdwidget's own objects do not count by the module that holds them.
    """
    top, *inner = module_name.split(".")
    if top == "mdwidget" and inner:
        module_name, name = top + f".{inner[0]}" * (inner[0] in _NAMESPACES), name or inner[-1]
    package = getattr(sys.modules.get(top), "__dict__", {})
    return f"{module_name} {package.get('__version__')} {name}".encode()


def _pickled_state(value: Any) -> Any:
    """What a worker would get of this object."""
    try:
        reduce = copyreg.dispatch_table.get(type(value))
        state: Any = reduce(value) if reduce else value.__reduce_ex__(4)
    except Exception:
        try:
            return cloudpickle.dumps(value)
        except Exception:  # such as a lock, which has no content
            return None
    if isinstance(state, str):
        return state.encode()
    # The last two are iterators over its items. One among the others may be the user's, and endless.
    return [list(part) if place in (3, 4) and part else part for place, part in enumerate(state)]


def keyed_arguments(system: System) -> dict[str, Any]:
    """Less those that stored sweeps know the same System without: insertion codes, and no virtual sites."""
    absent = {"insertion_codes", *["virtual_sites"] * (not len(system.sites))}
    return {key: value for key, value in system.arguments().items() if key not in absent}
