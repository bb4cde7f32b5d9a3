"""From a linked kernel to the code that a GPU loads, by Numba-CUDA or numba-hip."""

from __future__ import annotations

import functools
import re
import threading
import typing
from collections.abc import Callable
from typing import Any

from .numba_hip_internals import to_code_object
from .records import REAL_NAMES

Capability = tuple[int, int]
Architecture = Capability | str  # NVIDIA's, or AMD's: "gfx90a"
_ONE_FOR_AMD = threading.Lock()  # numba-hip does not say that threads may compile at once


@functools.lru_cache(maxsize=64)
def fields(owner: Any) -> tuple[Any, ...]:
    """The annotations of a kernel's arguments, a record's fields or a tuple's items."""
    if typing.get_origin(owner) is tuple:
        return typing.get_args(owner)
    hints = typing.get_type_hints(owner, include_extras=True)
    return tuple(hint for name, hint in hints.items() if name != "return")


def _numba_type(annotation: Any, real: str, tilted: bool) -> Any:
    from .intrinsics.vendor import types

    if annotation in (int, float):
        return types.int32 if annotation is int else getattr(types, real)
    if typing.get_origin(annotation) is typing.Annotated:
        (item,) = annotation.__metadata__
        return types.CPointer(getattr(types, real if item == "real" else item))
    if type(None) in typing.get_args(annotation):
        return _numba_type(typing.get_args(annotation)[0], real, tilted) if tilted else types.none
    items = [_numba_type(field, real, tilted) for field in fields(annotation)]
    return types.BaseTuple.from_types(items, None if typing.get_origin(annotation) else annotation)


def _signature(kernel: Callable[..., None], precision: str, tilted: bool) -> tuple[Any, ...]:
    return tuple(_numba_type(field, REAL_NAMES[precision], tilted) for field in fields(kernel))


def entry_of(kernel: Callable[..., None]) -> str:
    """What a profiler calls the kernel, such as mdwidget_mesh_gather."""
    return f"mdwidget_{kernel.__module__.rpartition('.')[2]}_{kernel.__name__}"


def to_ptx(kernel: Callable[..., None], precision: str, capability: Capability, tilted: bool = False) -> str:
    """A kernel that has the attribute `max_registers` gives each thread no more than that."""
    from . import numba_cuda_internals, units

    modules = units.modules_of(kernel, _signature(kernel, precision, tilted), entry_of(kernel))
    ptx = numba_cuda_internals.to_ptx(modules, capability)
    if most := getattr(kernel, "max_registers", None):
        return re.sub(r"\.entry [^)]*\)", rf"\g<0>\n.maxnreg {most}", ptx)
    return ptx


def to_cubin(ptx: str, capability: Capability) -> bytes:
    """Assemble PTX here, since the driver refuses PTX from a toolkit newer than itself.

    By nvJitLink's own interface: that of `cuda.core` differs between Colab's release and later ones.
    """
    from cuda.bindings import nvjitlink

    source, linker = ptx.encode(), nvjitlink.create(1, [f"-arch=sm_{capability[0]}{capability[1]}"])
    try:
        nvjitlink.add_data(linker, nvjitlink.InputType.PTX, source, len(source), "mdwidget")
        nvjitlink.complete(linker)
        cubin = bytearray(nvjitlink.get_linked_cubin_size(linker))
        nvjitlink.get_linked_cubin(linker, cubin)
        return bytes(cubin)
    except nvjitlink.nvJitLinkError as error:
        log = bytearray(nvjitlink.get_error_log_size(linker))
        nvjitlink.get_error_log(linker, log)
        error.add_note(log.decode(errors="replace").strip("\0\n"))
        raise
    finally:
        nvjitlink.destroy(linker)


def build(kernel: Callable[..., None], precision: str, target: Architecture, tilted: bool = False) -> bytes:
    if isinstance(target, str):
        with _ONE_FOR_AMD:
            return to_code_object(kernel, _signature(kernel, precision, tilted), target, entry_of(kernel))
    return to_cubin(to_ptx(kernel, precision, target, tilted), target)
