"""From LLVM IR to a function that can be called by address, through the kernel cache.

llvmlite takes a global lock around each call, and every module here has a context of its own, so any
thread may compile at any time. Running a kernel needs neither that lock nor the GIL.
"""

from __future__ import annotations

import ctypes
import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm

from ...compiler.cache import KernelCache, content_hash, source_hash
from ...forces.pme import ORDER
from ..engine import SHARED_FACTS

SIGNATURE = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64, ctypes.c_int64)


@cache
def host_target() -> tuple[str, str, str]:
    """Triple, processor and features. Numba's own variables name another processor than this one."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    name, features = os.environ.get("NUMBA_CPU_NAME"), os.environ.get("NUMBA_CPU_FEATURES")
    if features is None:
        features = "" if name == "generic" else llvm.get_host_cpu_features().flatten()
    return llvm.get_process_triple(), name or llvm.get_host_cpu_name(), features


@cache
def _toolchain() -> str:
    source = source_hash(Path(__file__).parent)
    return content_hash(host_target(), llvm.llvm_version_info, source, SHARED_FACTS, ORDER)


def _machine() -> Any:
    triple, name, features = host_target()
    target = llvm.Target.from_triple(triple)
    relocation = "static" if target.name.startswith("x86") else "default"  # as LLVM's JIT requires
    return target.create_target_machine(
        name, features, opt=2, reloc=relocation, codemodel="jitdefault", jit=True
    )


# Each new machine spends milliseconds on tables for its processor. llvmlite's lock lets threads share one.
_compiling_machine = cache(_machine)


def object_code(source: str, optimise: bool = False, unroll: bool = False, machine: Any = None) -> bytes:
    """For this processor, unless LLVM's target `machine` for another is given."""
    machine, context = machine or _compiling_machine(), llvm.create_context()
    with llvm.parse_assembly(source, context) as module:  # it must not outlive its context
        module.triple, module.data_layout = machine.triple, str(machine.target_data)
        module.verify()
        if optimise:
            options = llvm.create_pipeline_tuning_options(speed_level=2 if unroll else 1)
            options.loop_unrolling, options.loop_vectorization = (
                unroll,
                False,
            )  # the loops bring their own vectors
            passes = llvm.create_pass_builder(machine, options)
            passes.getModulePassManager().run(module, passes)
        return bytes(machine.emit_object(module))


class Function:
    """Machine code, which lives as long as this object. `call(state, first, count)` releases the GIL."""

    def __init__(self, code: bytes) -> None:
        with llvm.parse_assembly("") as empty:
            self._engine = llvm.create_mcjit_compiler(empty, _machine())
            self._engine.remove_module(empty)  # or it would be compiled
        self._code = code  # LLVM reads the object file in place
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        self._engine.finalize_object()
        self.address: int = self._engine.get_function_address("kernel")
        self.call = SIGNATURE(self.address)


_CACHE = KernelCache("cpu", Function)


def compiled(
    key: object, print_ir: Callable[[], str], optimise: bool = False, unroll: bool = False
) -> tuple[Function, bool]:
    """A kernel, and whether it was cached. `key` is all that its IR depends on outside this package.

    A printed routine is straight-line vector code, which gains nothing from `optimise`. To `unroll`
    can double the time to compile, and pays only where short loops do most of the work.
    """
    return _CACHE.get(content_hash(_toolchain(), key), lambda: object_code(print_ir(), optimise, unroll))
