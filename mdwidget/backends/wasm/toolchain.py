"""From a kernel's LLVM IR to a WebAssembly module.

An object file needs no linker: it instantiates as it is, given a memory, a stack pointer and a table of
functions. Kernels call each other by their places in that table.
"""

from __future__ import annotations

import itertools
import marshal
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm

from ...compiler.cache import KernelCache, content_hash, source_hash
from ..cpu import native

_FEATURES = "+simd128,+bulk-memory,+nontrapping-fptoint,+sign-ext,+mutable-globals"
_ADDRESSES = itertools.count(2**62)


class Module:
    """Its `address` stands for it in a recorded memory, and is no array's.

    `fused` is the same with fused multiply-adds, which are a tenth faster, and which not every browser has.
    """

    def __init__(self, both: bytes) -> None:
        self.code, self.fused = marshal.loads(both)
        self.address = next(_ADDRESSES)
        MODULES[self.address] = self


MODULES: dict[int, Module] = {}
_CACHE = KernelCache("wasm", Module)


@cache
def _machine(features: str) -> Any:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    target = llvm.Target.from_triple("wasm32-unknown-unknown")
    return target.create_target_machine("generic", features, opt=2, reloc="static", codemodel="default")


@cache
def _toolchain() -> str:
    """The loops take constants from all over the package."""
    return content_hash(llvm.llvm_version_info, source_hash(Path(__file__).parents[2]))


def compiled(
    key: object, print_ir: Callable[[], str], optimise: bool = False, unroll: bool = False
) -> tuple[Any, bool]:
    """As `native.compiled`, but it gives a Module."""

    def build() -> bytes:
        source = print_ir().replace(" nounwind {", ' nounwind "wasm-export-name"="kernel" {', 1)
        code = fused = native.object_code(source, optimise, unroll, _machine(_FEATURES))
        if not optimise:  # a printed routine, which is where the arithmetic is
            fused = native.object_code(source, machine=_machine(f"{_FEATURES},+relaxed-simd"))
        return marshal.dumps((code, fused))

    return _CACHE.get(content_hash(_toolchain(), key), build)
