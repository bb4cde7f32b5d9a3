"""What these loops need beyond the primitives of the CPU's."""

from ...cpu.simd import maths
from ...cpu.simd.lanes import Memory, Value, join
from ...cpu.simd.translate import primitive


@primitive
def array_at(like: Memory, address: Value) -> Memory:
    return Memory.at_address(address, like.element)


@primitive
def exp(x: Value) -> Value:
    return maths.exp(join([x])).lane(0)
