"""Functions and parameters as bytes for the workers, checked before any cluster starts."""

import contextlib
import functools
import inspect
import reprlib
from collections.abc import Callable
from typing import Any

from .fingerprint import Fingerprint, fingerprint
from .grid import Point
from .modules import Sources, modules_to_send, sources_of
from .pickling import MAKE_IT_INSIDE, Unsendable, dumps, unsendable_variables


class Payloads:
    """Each point, pickled together with the functions, so that `kind is well` holds on the worker too."""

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
            self._unsendable = unsendable_variables(self._modules)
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
        """The sources of the user's modules that a worker imports for this code."""
        holders = {module for module, _ in self._unsendable.values()} & found.modules
        return self._sources_of(self._imports(found) | (found.modules - self._modules) | holders)

    def _imports(self, found: Fingerprint) -> frozenset[str]:
        texts = found.texts if found.imports_by_name or self.fingerprint.imports_by_name else ()
        return frozenset((*found.imports, *(text for text in texts if text.replace(".", "_").isidentifier())))

    def _pack(self, value: Any) -> bytes:
        return dumps(value, self._modules, self._unsendable)


def _check_each(pack: Callable[[Any], bytes], functions: tuple[Any, ...], points: list[Point]) -> None:
    for role, function in zip(("make_simulation", "measure"), functions, strict=True):
        try:
            pack(function)
        except Exception as error:
            raise TypeError(
                f"{role} uses {_unsendable_name(pack, function)}, which cannot be sent to a worker "
                f"({_cause(error)}): {MAKE_IT_INSIDE}"
            ) from error
    for name, value in {id(item[1]): item for point in points for item in point.items()}.values():
        try:
            pack(value)
        except Exception as error:
            raise TypeError(
                f"{name}={reprlib.repr(value)} cannot be sent to a worker ({_cause(error)}): "
                "put a name or a number in the grid, and make the object in make_simulation"
            ) from error


def _unsendable_name(pack: Callable[[Any], bytes], function: Any) -> str:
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
