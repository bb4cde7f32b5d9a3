"""What is used of Numba beyond its documented interface: options, a template, its calling convention."""

from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.core.typing.templates import AttributeTemplate as AttributeTemplate

from .simd.lanes import INT32, INT64, STATE, Kernel

_NO_WRAPPERS = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
# Code compiled so may not raise or allocate, and needs nothing of Numba's when it runs.
standalone = numba.njit(error_model="numpy", _nrt=False, boundscheck=False, debug=False, **_NO_WRAPPERS)


def kernel_ir(loop: Callable[..., None], *signature: Any) -> tuple[str, str]:
    """The optimised IR of a loop that takes up to three addresses, and of a `kernel` that calls it."""
    dispatcher, wrapper = standalone(loop), Kernel("double")
    dispatcher.compile(signature)
    builder, words = wrapper.builder, (wrapper.first, wrapper.count)[: len(signature) - 1]
    others = [builder.inttoptr(word.raw, STATE) for word in words]
    # Numba's convention: a status is returned, and places for the result and an exception come first.
    arguments = [builder.alloca(INT64), builder.alloca(INT64), wrapper.state.pointer, *others]
    kind = ir.FunctionType(INT32, [STATE] * len(arguments))
    name = dispatcher.overloads[signature].fndesc.mangled_name
    builder.call(ir.Function(wrapper.module, kind, name), arguments)
    return dispatcher.inspect_llvm(signature), wrapper.finish()
