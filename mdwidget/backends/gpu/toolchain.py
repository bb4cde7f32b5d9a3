"""Bind the kernels' one source to a tuple's generated functions, and to portable or tuned primitives."""

from __future__ import annotations

import functools
import importlib.util
import math
import re
from collections.abc import Callable
from importlib import metadata
from pathlib import Path
from types import ModuleType
from typing import Any

import numba

from ...compiler.cache import source_hash
from ...compiler.hessian import Curvature
from ...compiler.program import Program
from ...forces.pme import ORDER
from .installed import compiles_for_amd
from .records import FIRST_CONSTANTS, REAL_NAMES

_FROM_MATH = ("exp", "log", "sin", "cos", "tanh", "erf", "erfc", "atan2", "pow")
_FROM_PRIMITIVES = ("reciprocal", "sqrt", "rsqrt", "where")
_CALLED = ("pair_force", "pair_energies", "listed_row", "pair_curvature", "listed_tangent", "stencil_point")
_MOST_REUSABLE = 64
_REUSABLE: dict[str, Any] = {}


@functools.cache
def fingerprint() -> tuple[object, ...]:
    """Everything besides the tuple that compiled code depends on."""
    compiler = metadata.version("numba-hip" if compiles_for_amd() else "numba-cuda")
    return source_hash(Path(__file__).parent), ORDER, numba.__version__, compiler


def _named(module: str, portable: bool) -> str:
    return f"{__package__}.{'kernels' if portable else 'tuned'}.{module}"


def twin(kernel: Callable[..., None], portable: bool) -> Any:
    """A kernel that no tuple changes, with these primitives."""
    module = kernel.__module__.rpartition(".")[2]
    return getattr(importlib.import_module(_named(module, portable)), kernel.__name__)


def _device_function(function: Any, generated: dict[str, Any], primitives: ModuleType, precision: str) -> Any:
    """Numba compiles each of these once, so one that a toggle leaves unchanged is used again."""
    code = function.__code__
    if not generated.keys().isdisjoint(code.co_names):
        return primitives.device(function)
    used = [function.__globals__.get(name) for name in code.co_names]
    body = code.co_name, code.co_varnames, code.co_code, code.co_consts, code.co_names
    key = repr((primitives.__name__, precision, body, used))
    if len(_REUSABLE) >= _MOST_REUSABLE:
        _REUSABLE.clear()
    return _REUSABLE.setdefault(key, primitives.device(function))


def _load_with(kernels: str, source: str, precision: str, portable: bool, **settings: Any) -> ModuleType:
    """A fresh copy of a module of kernels that calls the generated functions."""
    real = getattr(numba, REAL_NAMES[precision])
    primitives = importlib.import_module(_named("primitives", portable))
    scope: dict[str, Any] = {"__name__": "generated", "real": real, "math": math}
    scope |= {name: getattr(math, name) for name in _FROM_MATH}
    scope |= {name: getattr(primitives, name) for name in _FROM_PRIMITIVES}
    if precision == "single" and not portable:
        from .tuned import special

        scope["erfc"] = special.erfc
        scope["exp"] = special.exp if kernels == "fused" else math.exp
    given = set(scope)
    exec(compile(source, "<kernel_source>", "exec"), scope)
    functions = {name: f for name, f in scope.items() if name not in given and callable(f)}
    generated = {name: _device_function(f, functions, primitives, precision) for name, f in functions.items()}
    scope |= generated

    spec = importlib.util.find_spec(_named(kernels, portable))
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


def bind(program: Program, precision: str, constrained: bool = False, portable: bool = False) -> ModuleType:
    return _load_with(
        "fused",
        program.source,
        precision,
        portable,
        HAS_PAIRS=program.pair_force is not None,
        HAS_MESH=bool(program.mesh_slots),
        HAS_ROWS=bool(program.listed),
        HAS_CONSTRAINTS=constrained,
        FEW_CONSTANTS=_reads_few_constants(program.source),
        SUMS=len(program.names) + 2,
    )


def bind_tangents(curvature: Curvature, precision: str, portable: bool = False) -> ModuleType:
    has = {"HAS_PAIRS": curvature.pair is not None, "HAS_ROWS": bool(curvature.listed)}
    return _load_with("tangents", curvature.source, precision, portable, **has)


def bind_stencil(source: str, precision: str, portable: bool = False) -> ModuleType:
    return _load_with("stencil", source, precision, portable)
