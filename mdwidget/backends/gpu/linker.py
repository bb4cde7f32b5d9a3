"""Link a kernel: copy it and the device functions that it calls, with some of their globals replaced.

Numba takes a function's globals as compile-time constants, so the copy compiles as if it had been written
with the replacements. No module is changed.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from types import CodeType, FunctionType
from typing import Any

from .intrinsics.primitives import device
from .kernels.externals import External


@functools.lru_cache(maxsize=256)
def _device_function(code: CodeType, scope: tuple[tuple[str, Any], ...], spelling: str) -> Any:
    """Numba compiles each of these once, so what a new program leaves unchanged is not compiled again.

    `spelling` tells apart globals that are equal, such as zeros of two precisions.
    """
    return device(FunctionType(code, dict(scope)))


def link(kernel: Any, definitions: Mapping[Any, Any]) -> Callable[..., None]:
    """`definitions` has a value for each External that is reached, and for any primitive to be replaced."""

    def scope_of(function: Any) -> dict[str, Any]:
        names, values = ("__name__", *function.__code__.co_names), function.__globals__
        return {name: resolve(values[name]) for name in names if name in values}

    @functools.lru_cache(maxsize=None, typed=True)
    def resolve(value: Any) -> Any:
        value = definitions.get(value, value)
        if isinstance(value, External):
            raise LookupError(f"the kernel {kernel.__name__} uses {value.name}, which has no definition")
        if not hasattr(value, "py_func"):  # all but a device function
            return value
        scope = tuple(scope_of(value.py_func).items())
        return _device_function(value.py_func.__code__, scope, repr(scope))

    linked = FunctionType(kernel.__code__, scope_of(kernel))
    linked.__annotations__, linked.__dict__ = kernel.__annotations__, kernel.__dict__
    return linked
