"""NVIDIA's own instructions for the primitives where those are faster, and a barrier across the grid."""

import math
from typing import Any

from llvmlite import ir
from numba import cuda
from numba.cuda import types
from numba.cuda.extending import intrinsic

from . import primitives
from .primitives import device

_I32, _I64 = ir.IntType(32), ir.IntType(64)


def _assembly(
    builder: Any, result: Any, text: str, constraints: str, args: Any, effects: bool = False
) -> Any:
    signature = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(ir.InlineAsm(signature, text, constraints, side_effect=effects), args)


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """The place of the lowest bit that is set."""
    text = "brev.b32 $0, $1; bfind.shiftamt.u32 $0, $0;"
    return types.int32(types.int32), lambda c, builder, _, args: _assembly(builder, _I32, text, "=r,r", args)


def _one_instruction(single: str, double: str) -> Any:
    """Accurate to about the last bit, where IEEE rounding in single precision takes ten and a branch."""

    def function(_: Any, x: Any) -> Any:
        text, kinds = (single, "=f,f") if x == types.float32 else (double, "=d,d")
        return x(x), lambda c, builder, _, args: _assembly(builder, args[0].type, text, kinds, args)

    return intrinsic(function)


sqrt = _one_instruction("sqrt.approx.ftz.f32 $0, $1;", "sqrt.rn.f64 $0, $1;")
reciprocal = _one_instruction("rcp.approx.ftz.f32 $0, $1;", "rcp.rn.f64 $0, $1;")
rsqrt = _one_instruction("rsqrt.approx.ftz.f32 $0, $1;", "sqrt.rn.f64 $0, $1; rcp.rn.f64 $0, $0;")
exp2 = _one_instruction("ex2.approx.ftz.f32 $0, $1;", "")  # there is none in double precision
log2 = _one_instruction("lg2.approx.ftz.f32 $0, $1;", "")


@intrinsic
def sin_cos(_: Any, angle: Any) -> Any:
    """For angles within pi of zero. The general single-precision sine reduces its angle in double."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if angle == types.float64:
            results = [context.get_function(f, angle(angle))(builder, args) for f in (math.sin, math.cos)]
        else:
            texts = [f"{name}.approx.ftz.f32 $0, $1;" for name in ("sin", "cos")]
            results = [_assembly(builder, args[0].type, text, "=f,f", args) for text in texts]
        return context.make_tuple(builder, signature.return_type, results)

    return types.UniTuple(angle, 2)(angle), build


@intrinsic
def nearest(_: Any, x: Any, scale: Any) -> Any:
    """The whole number nearest to x * scale. Adding 1.5 * 2^23 rounds at four times the rate of `cvt`."""
    if x == types.float32:
        text, kinds = "fma.rn.f32 $0, $1, $2, 0f4B400000; add.rn.f32 $0, $0, 0fCB400000;", "=f,f,f"
    else:
        text, kinds = "mul.rn.f64 $0, $1, $2; cvt.rni.f64.f64 $0, $0;", "=d,d,d"
    return x(x, x), lambda context, builder, _, args: _assembly(builder, args[0].type, text, kinds, args)


@intrinsic
def floor_index(_: Any, x: Any) -> Any:
    """Round down to a 32-bit integer. It saturates, so no position gives an undefined result."""
    text = f"cvt.rmi.s32.f{x.bitwidth} $0, $1;"
    kinds = "=r,f" if x == types.float32 else "=r,d"
    return types.int32(x), lambda context, builder, _, args: _assembly(builder, _I32, text, kinds, args)


@device
def block_vote(vote: bool) -> bool:
    return cuda.syncthreads_or(types.int32(vote)) != 0  # type: ignore[no-any-return]


def _releasing(instruction: str) -> Any:
    def function(_: Any, pointer: Any, value: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            operands = [builder.ptrtoint(args[0], _I64), args[1]]
            _assembly(builder, ir.VoidType(), f"{instruction} [$0], $1;", "l,l,~{memory}", operands, True)
            return context.get_dummy_value()

        return types.void(pointer, types.int64), build

    return intrinsic(function)


_arrive, _release = _releasing("red.release.gpu.global.add.u64"), _releasing("st.release.gpu.global.u64")


@intrinsic
def _peek(_: Any, pointer: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        operands = [builder.ptrtoint(args[0], _I64)]
        return _assembly(
            builder, _I64, "ld.acquire.gpu.global.u64 $0, [$1];", "=l,l,~{memory}", operands, True
        )

    return types.int64(pointer), build


@device
def grid_vote(counter: Any, rounds: int, vote: bool, votes_before: int) -> tuple[bool, int]:
    """A barrier across a cooperative launch that also says whether any thread voted.

    The counter's low half counts arrivals and its high half votes; this is its use number `rounds`.
    Alternate between two counters, or a fast block's next vote would be read as part of this one.
    """
    block_votes = cuda.syncthreads_or(types.int32(vote))
    anyone, votes = False, votes_before
    if cuda.threadIdx.x == 0:
        _arrive(counter, 1 + (block_votes != 0) * (1 << 32))
        seen = _peek(counter)
        while seen & 0xFFFFFFFF < rounds * cuda.gridDim.x:
            seen = _peek(counter)
        votes = seen >> 32
        anyone = votes != votes_before
    return cuda.syncthreads_or(types.int32(anyone)) != 0, votes


@device
def converge() -> None:
    """Or else the assembler tests for divergence at the next exchange, and overlaps no work across that."""
    cuda.syncwarp()


@intrinsic
def ballot(_: Any, vote: Any) -> Any:
    """A bit for each lane that votes. The whole warp must call it, like the next."""
    text = "{.reg .pred p; setp.ne.u32 p, $1, 0; vote.sync.ballot.b32 $0, p, -1;}"
    return types.int32(types.int32), lambda c, builder, _, args: _assembly(
        builder, _I32, text, "=r,r", args, True
    )


@device
def of_lane(value: int, lane: int) -> Any:
    return cuda.shfl_sync(-1, value, lane)


@intrinsic
def count_bits(_: Any, bits: Any) -> Any:
    return types.int32(types.int32), lambda context, builder, _, args: builder.ctpop(args[0])


@intrinsic
def add_double(_: Any, pointer: Any, index: Any, value: Any) -> Any:
    """Atomically, and without waiting for it."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        operands = [builder.ptrtoint(builder.gep(args[0], [args[1]]), _I64), args[2]]
        _assembly(builder, ir.VoidType(), "red.global.add.f64 [$0], $1;", "l,d", operands, True)
        return context.get_dummy_value()

    return types.void(pointer, types.int32, types.float64), build


@intrinsic
def load4_once(_: Any, pointer: Any, row: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        text, four = "ld.global.cs.v4.s32 {$0, $1, $2, $3}, [$4];", ir.LiteralStructType([_I32] * 4)
        address = builder.ptrtoint(primitives.row_of(builder, *args), _I64)
        found = _assembly(builder, four, text, "=r,=r,=r,=r,l", [address], True)
        return context.make_tuple(
            builder, signature.return_type, [builder.extract_value(found, k) for k in range(4)]
        )

    return types.UniTuple(types.int32, 4)(pointer, types.int32), build


@intrinsic
def prefetch(_: Any, pointer: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        _assembly(
            builder, ir.VoidType(), "prefetch.global.L1 [$0];", "l", [builder.ptrtoint(args[0], _I64)], True
        )
        return context.get_dummy_value()

    return types.void(pointer), build


@device
def publish(flag: Any, value: int) -> None:
    """All of a block's threads call it. Whoever then sees the value sees what they have written."""
    cuda.syncthreads()
    if cuda.threadIdx.x == 0:
        _release(flag, value)


@device
def arrive(counter: Any) -> None:
    """As `publish`, but it adds one."""
    cuda.syncthreads()
    if cuda.threadIdx.x == 0:
        _arrive(counter, 1)


@device
def wait_for(flag: Any, value: int) -> None:
    """Only for a block that is sure to have started: the launch's first, or any if all fit at once."""
    while _peek(flag) < value:
        pass


# What `linker` puts in place of the portable primitives.
REPLACEMENTS = {
    primitives.add_double: add_double,
    primitives.arrive: arrive,
    primitives.ballot: ballot,
    primitives.block_vote: block_vote,
    primitives.converge: converge,
    primitives.count_bits: count_bits,
    primitives.floor_index: floor_index,
    primitives.grid_vote: grid_vote,
    primitives.load4_once: load4_once,
    primitives.lowest_bit: lowest_bit,
    primitives.nearest: nearest,
    primitives.of_lane: of_lane,
    primitives.prefetch: prefetch,
    primitives.publish: publish,
    primitives.wait_for: wait_for,
    primitives.reciprocal: reciprocal,
    primitives.rsqrt: rsqrt,
    primitives.sin_cos: sin_cos,
    primitives.sqrt: sqrt,
}
