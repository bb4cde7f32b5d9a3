"""What threads need of the processor and the operating system, for the loops."""

from __future__ import annotations

from llvmlite import binding, ir

from ..simd.lanes import INT32, INT64, Memory, Value
from ..simd.translate import primitive
from ..state import SHARED_WORDS


@primitive
def read(array: Memory, offset: Value) -> Value:
    """An atomic load with acquire ordering."""
    return Value(array.builder, array.builder.load_atomic((array + offset).pointer, "acquire", 8))


@primitive
def add(array: Memory, offset: Value, amount: Value) -> None:
    array.builder.atomic_rmw("add", (array + offset).pointer, amount.to(INT64).raw, "acq_rel")


@primitive
def replace(array: Memory, offset: Value, old: Value, new: Value) -> Value:
    """Compare and swap: whether the word held `old`, and so now holds `new`."""
    outcome = array.builder.cmpxchg((array + offset).pointer, old.raw, new.raw, "acq_rel", "acquire")
    return Value(array.builder, array.builder.extract_value(outcome, 1))


@primitive
def pause(state: Value) -> None:
    """The spin-wait hint, which lets the core's other hyperthread run."""
    if binding.get_process_triple().startswith("x86"):
        module, name = state.builder.module, "llvm.x86.sse2.pause"
        function = module.globals.get(name) or ir.Function(module, ir.FunctionType(ir.VoidType(), []), name)
        state.builder.call(function, [])


@primitive
def call_system(address: Value, argument: Value) -> None:
    kind = ir.FunctionType(ir.VoidType(), [INT32])
    address.builder.call(address.builder.inttoptr(address.raw, kind.as_pointer()), [argument.to(INT32).raw])


@primitive
def copy_shared(state: Value, leader: Value) -> None:
    target, source = (Memory(state.builder, each.raw, INT64) for each in (state, leader))
    for word in range(0, SHARED_WORDS, 4):
        target.store(word, source.load(word, min(4, SHARED_WORDS - word)))
