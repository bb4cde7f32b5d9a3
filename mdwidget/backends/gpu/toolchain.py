"""Compile kernels with Numba-CUDA: bind the tuple, then Python to PTX to machine code. It needs no GPU."""

from __future__ import annotations

import functools
import importlib.util
import math
import re
import typing
from collections.abc import Callable
from importlib import metadata
from pathlib import Path
from types import ModuleType
from typing import Any

import numba
from numba import cuda

from ...compiler.cache import source_hash
from ...compiler.curvature import Curvature
from ...compiler.program import Program
from ...physics.mesh import ORDER
from .kernels import primitives, special
from .records import FIRST_CONSTANTS

ENTRY = "mdwidget_kernel"
_FROM_MATH = ("exp", "log", "sin", "cos", "tanh", "erf", "erfc", "atan2", "pow")
_FROM_PRIMITIVES = ("reciprocal", "sqrt", "rsqrt", "where")
_CALLED = ("pair_force", "pair_energies", "listed_row", "pair_curvature", "listed_tangent", "stencil_point")
REAL_NAMES = {"single": "float32", "double": "float64"}
_MOST_REUSABLE = 64
_REUSABLE: dict[str, Any] = {}


@functools.cache
def fingerprint() -> tuple[object, ...]:
    """Everything besides the tuple that compiled code depends on."""
    return source_hash(Path(__file__).parent), ORDER, numba.__version__, metadata.version("numba-cuda")


def _device_function(function: Any, generated: dict[str, Any], precision: str) -> Any:
    """Numba compiles each of these once, so one that a toggle leaves unchanged is used again."""
    code = function.__code__
    if not generated.keys().isdisjoint(code.co_names):
        return primitives.device(function)
    used = [function.__globals__.get(name) for name in code.co_names]
    key = repr((precision, code.co_name, code.co_varnames, code.co_code, code.co_consts, code.co_names, used))
    if len(_REUSABLE) >= _MOST_REUSABLE:
        _REUSABLE.clear()
    return _REUSABLE.setdefault(key, primitives.device(function))


def _load_with(kernels: str, source: str, precision: str, **settings: Any) -> ModuleType:
    """A fresh copy of a module of kernels that calls the generated functions."""
    real = getattr(numba, REAL_NAMES[precision])
    scope: dict[str, Any] = {"__name__": "generated", "real": real, "math": math}
    scope |= {name: getattr(math, name) for name in _FROM_MATH}
    scope |= {name: getattr(primitives, name) for name in _FROM_PRIMITIVES}
    if precision == "single":
        scope["erfc"] = special.erfc
        scope["exp"] = special.exp if kernels == "fused" else math.exp
    given = set(scope)
    exec(compile(source, "<kernel_source>", "exec"), scope)
    functions = {name: f for name, f in scope.items() if name not in given and callable(f)}
    generated = {name: _device_function(f, functions, precision) for name, f in functions.items()}
    scope |= generated

    spec = importlib.util.find_spec(f"{__package__}.kernels.{kernels}")
    assert spec is not None and spec.loader is not None
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    vars(module).update({name: f for name, f in generated.items() if name in _CALLED}, real=real, **settings)
    return module


def _reads_few_constants(source: str) -> bool:
    pair_force = source.partition("def pair_force(")[2].partition("\ndef ")[0]
    return all(
        k.isdigit() and int(k) < FIRST_CONSTANTS for k in re.findall(r"constants\[(.*?)\]", pair_force)
    )


def bind(program: Program, precision: str, constrained: bool = False) -> ModuleType:
    return _load_with(
        "fused",
        program.source,
        precision,
        HAS_PAIRS=program.pair_force is not None,
        HAS_MESH=bool(program.mesh_slots),
        HAS_ROWS=bool(program.listed),
        HAS_CONSTRAINTS=constrained,
        FEW_CONSTANTS=_reads_few_constants(program.source),
        SUMS=len(program.names) + 2,
    )


def bind_tangents(curvature: Curvature, precision: str) -> ModuleType:
    has = {"HAS_PAIRS": curvature.pair is not None, "HAS_ROWS": bool(curvature.listed)}
    return _load_with("tangents", curvature.source, precision, **has)


def bind_stencil(source: str, precision: str) -> ModuleType:
    return _load_with("stencil", source, precision)


@functools.cache
def fields(owner: Any) -> tuple[Any, ...]:
    """The annotations of a kernel's arguments, a record's fields or a tuple's items."""
    if typing.get_origin(owner) is tuple:
        return typing.get_args(owner)
    hints = typing.get_type_hints(owner, include_extras=True)
    return tuple(hint for name, hint in hints.items() if name != "return")


def _numba_type(annotation: Any, real: str, tilted: bool) -> Any:
    from numba.cuda import types

    if annotation in (int, float):
        return types.int32 if annotation is int else getattr(types, real)
    if typing.get_origin(annotation) is typing.Annotated:
        (item,) = annotation.__metadata__
        return types.CPointer(getattr(types, real if item == "real" else item))
    if type(None) in typing.get_args(annotation):
        return _numba_type(typing.get_args(annotation)[0], real, tilted) if tilted else types.none
    items = [_numba_type(field, real, tilted) for field in fields(annotation)]
    return types.BaseTuple.from_types(items, None if typing.get_origin(annotation) else annotation)


def to_ptx(
    kernel: Callable[..., None], precision: str, capability: tuple[int, int], tilted: bool = False
) -> str:
    signature = tuple(_numba_type(field, REAL_NAMES[precision], tilted) for field in fields(kernel))
    ptx, _ = cuda.compile_ptx(kernel, signature, cc=capability)
    (mangled,) = re.findall(r"\.entry\s+(\w+)", ptx)
    return str(ptx).replace(mangled, ENTRY)


def to_cubin(ptx: str, capability: tuple[int, int]) -> bytes:
    """Assembled here, since the driver refuses PTX from a toolkit newer than itself."""
    from cuda.core import Linker, LinkerOptions, ObjectCode

    options = LinkerOptions(arch=f"sm_{capability[0]}{capability[1]}")
    return bytes(Linker(ObjectCode.from_ptx(ptx.encode()), options=options).link("cubin").code)
