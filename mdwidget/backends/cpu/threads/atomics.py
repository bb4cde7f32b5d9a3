"""What threads need of the processor and the operating system, for the loops."""

from __future__ import annotations

from llvmlite import binding

from ..simd.assembly import BOOL, INT32, INT64, VOID, Type
from ..simd.lanes import Memory, Value
from ..simd.translate import primitive
from ..state import SHARED_WORDS


@primitive
def read(array: Memory, offset: Value) -> Value:
    """An atomic load with acquire ordering."""
    instruction = f"load atomic i64, {(array + offset).pointer} acquire, align 8"
    return Value(array.builder, array.builder.compute(INT64, instruction))


@primitive
def add(array: Memory, offset: Value, amount: Value) -> None:
    array.builder.compute(INT64, f"atomicrmw add {(array + offset).pointer}, {amount.to(INT64).raw} acq_rel")


@primitive
def replace(array: Memory, offset: Value, old: Value, new: Value) -> Value:
    """Compare and swap: whether the word held `old`, and so now holds `new`."""
    instruction = f"cmpxchg {(array + offset).pointer}, {old.raw}, {new.raw} acq_rel acquire"
    outcome = array.builder.compute(Type("{i64, i1}"), instruction)
    return Value(array.builder, array.builder.compute(BOOL, f"extractvalue {outcome}, 1"))


@primitive
def pause(state: Value) -> None:
    """The spin-wait hint, which lets the core's other hyperthread run."""
    if binding.get_process_triple().startswith("x86"):
        state.builder.intrinsic(VOID, "x86.sse2.pause", [])


@primitive
def call_system(address: Value, argument: Value) -> None:
    address.builder.call(address.raw, [argument.to(INT32).raw])


@primitive
def copy_shared(state: Value, leader: Value) -> None:
    target, source = (Memory(state.builder, each.raw, INT64) for each in (state, leader))
    for word in range(0, SHARED_WORDS, 4):
        target.store(word, source.load(word, min(4, SHARED_WORDS - word)))
