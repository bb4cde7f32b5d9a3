"""What kernels are built from, in plain LLVM IR and `math`, which both vendors compile.

Arrays are bare pointers. A literal would promote single precision to double: pass it through `like`.
"""

import math
from typing import Any

from llvmlite import ir

from ..kernels.externals import External
from .vendor import device as device
from .vendor import exchange as exchange
from .vendor import gpu as gpu
from .vendor import intrinsic, types
from .vendor import warp_size as warp_size

_I32 = ir.IntType(32)
_SHARED = 3  # the address space, for both vendors
_FARTHEST_INDEX = 2**30
grid_vote: Any = External("grid_vote")  # a barrier across the grid, which only `nvidia` defines
publish: Any = External("publish")  # likewise these three, by which blocks hand their results to others
arrive: Any = External("arrive")
wait_for: Any = External("wait_for")
converge: Any = External("converge")  # and these, for a warp
ballot: Any = External("ballot")
count_bits: Any = External("count_bits")
of_lane: Any = External("of_lane")
add_double: Any = External("add_double")
prefetch: Any = External("prefetch")  # into the L1 cache


def row_of(builder: Any, pointer: Any, row: Any) -> Any:
    return builder.gep(builder.bitcast(pointer, ir.VectorType(pointer.type.pointee, 4).as_pointer()), [row])


@intrinsic
def load4(_: Any, pointer: Any, row: Any) -> Any:
    """Read a row of four in one 16-byte load; Numba alone emits four."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = builder.load(row_of(builder, *args), align=16)
        lanes = [builder.extract_element(vector, _I32(k)) for k in range(4)]
        return context.make_tuple(builder, signature.return_type, lanes)

    return types.UniTuple(pointer.dtype, 4)(pointer, row), build


@device
def load4_once(entries: Any, row: int) -> Any:
    """A row of integers that need not stay in any cache."""
    return load4(entries, row)


@intrinsic
def store4(_: Any, pointer: Any, row: Any, values: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = ir.VectorType(args[0].type.pointee, 4)(ir.Undefined)
        for k in range(4):
            vector = builder.insert_element(vector, builder.extract_value(args[2], k), _I32(k))
        builder.store(vector, row_of(builder, args[0], args[1]), align=16)
        return context.get_dummy_value()

    return types.void(pointer, row, types.UniTuple(pointer.dtype, 4)), build


@intrinsic
def skip(_: Any, pointer: Any, count: Any) -> Any:
    """The same array without its first `count` items."""
    return pointer(pointer, types.int64), lambda context, builder, _, args: builder.gep(args[0], [args[1]])


@intrinsic
def like(_: Any, model: Any, value: Any) -> Any:
    """`value` in the type of `model`."""
    return model(model, value), lambda c, builder, sig, args: c.cast(builder, args[1], sig.args[1], model)


@intrinsic
def where(_: Any, condition: Any, one: Any, other: Any) -> Any:
    one = types.unliteral(one)
    return one(types.boolean, one, one), lambda context, builder, _, args: builder.select(*args)


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """The place of the lowest bit that is set."""
    return types.int32(types.int32), lambda c, builder, _, args: builder.cttz(args[0], ir.IntType(1)(1))


def _approximate_flags(x: Any) -> tuple[str, ...]:
    """Good to about the last bit in single precision, which saves some ten instructions on AMD."""
    return ("afn",) if x == types.float32 else ()


def _of_llvm(name: str, rough: bool = False) -> Any:
    def function(_: Any, x: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            declared = builder.module.declare_intrinsic(f"llvm.{name}", [args[0].type])
            return builder.call(declared, args, fastmath=_approximate_flags(x) if rough else ())

        return x(x), build

    return intrinsic(function)


sqrt, floor = _of_llvm("sqrt", rough=True), _of_llvm("floor")


@intrinsic
def reciprocal(_: Any, x: Any) -> Any:
    return x(x), lambda c, builder, _, args: builder.fdiv(
        args[0].type(1), args[0], flags=_approximate_flags(x)
    )


@device
def table_row(table: Any, row: float) -> Any:
    return load4(table, types.int32(row))


@device
def fmax(a: float, b: float) -> Any:
    return max(a, b)


@device
def rsqrt(x: float) -> Any:
    return reciprocal(sqrt(x))


@device
def sin_cos(angle: float) -> Any:
    return math.sin(angle), math.cos(angle)


@device
def nearest(x: float, scale: float) -> Any:
    """The whole number nearest to x * scale, and of two the one nearer zero.

    NVVM has no `rint`. Adding a large number would not do: the compiler merges that into the sum before it.
    """
    product = x * scale
    negative = floor(like(x, 0.5) - abs(product))
    return where(product < like(x, 0), negative, -negative)


@device
def floor_index(x: float) -> Any:
    """Round down to a 32-bit integer. It saturates, so that no position, NaN included, is undefined."""
    limit = like(x, _FARTHEST_INDEX)
    return types.int32(floor(where(x > -limit, where(x < limit, x, limit), -limit)))


@intrinsic
def modulo(_: Any, value: Any, count: Any) -> Any:
    """Python's %, kept in 32 bits."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        rest = builder.srem(*args)
        return builder.select(builder.icmp_signed("<", rest, _I32(0)), builder.add(rest, args[1]), rest)

    return types.int32(types.int32, types.int32), build


def _atomic(operation: str) -> Any:
    """On integers, as one LLVM instruction: numba-hip has no atomic functions for arrays."""

    def function(_: Any, pointer: Any, index: Any, value: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return builder.atomic_rmw(operation, builder.gep(args[0], [args[1]]), args[2], "monotonic")

        return pointer.dtype(pointer, types.int64, pointer.dtype), build

    return intrinsic(function)


atomic_add, atomic_max = _atomic("add"), _atomic("max")


@device
def thread_index() -> int:
    return types.int32(gpu.blockIdx.x * gpu.blockDim.x + gpu.threadIdx.x)  # type: ignore[no-any-return]


@device
def place_in_block() -> tuple[int, int, int]:
    """The block's number, the thread's number in it, and its size."""
    return gpu.blockIdx.x, gpu.threadIdx.x, gpu.blockDim.x


@device
def block_count() -> int:
    return gpu.gridDim.x  # type: ignore[no-any-return]


def shared_ints(count: int) -> Any:
    """Gives an array in the block's shared memory. Numba-CUDA's own fails to link in a device function."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        item, module = _I32, builder.module
        array = ir.GlobalVariable(
            module, ir.ArrayType(item, count), module.get_unique_name("shared"), _SHARED
        )
        array.linkage, array.initializer = "internal", ir.Constant(array.value_type, ir.Undefined)
        array.align = 16
        return builder.addrspacecast(array, item.as_pointer())

    return intrinsic(lambda _: (types.CPointer(types.int32)(), build))


_vote_flag = shared_ints(1)


@device
def block_vote(vote: bool) -> bool:
    """A barrier across the block that also says whether any of its threads voted."""
    anyone = _vote_flag()
    gpu.syncthreads()  # all have read the last vote
    if gpu.threadIdx.x == 0:
        anyone[0] = 0
    gpu.syncthreads()
    if vote:
        anyone[0] = 1
    gpu.syncthreads()
    return anyone[0] != 0  # type: ignore[no-any-return]
