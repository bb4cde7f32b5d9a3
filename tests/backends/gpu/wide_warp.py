"""Pytest plugin: on NVIDIA, the portable plan with warps of 64 threads, as AMD's Instinct cards have.

Two real warps make one, and meet at a named barrier. Use it as `pytest -p backends.gpu.wide_warp -m gpu`.
"""

import importlib
import os
import tempfile

from llvmlite import ir
from numba import cuda

from mdwidget.backends.gpu.intrinsics import vendor
from mdwidget.backends.gpu.intrinsics.vendor import device, intrinsic, types

WIDTH = 64


@intrinsic
def warp_size(_):
    return types.int64(), lambda context, *_: context.get_constant(types.int64, WIDTH)


@intrinsic
def meet(_, barrier):
    def build(context, builder, signature, args):
        kind = ir.FunctionType(ir.VoidType(), [args[0].type])
        builder.call(ir.InlineAsm(kind, f"barrier.sync $0, {WIDTH};", "r,~{memory}", side_effect=True), args)
        return context.get_dummy_value()

    return types.void(types.int32), build


@intrinsic
def as_type_of(_, model, value):
    return model(model, value), lambda c, builder, sig, args: c.cast(builder, args[1], sig.args[1], model)


@intrinsic
def as_doubles(_, ints):
    kind = types.CPointer(types.float64)
    return kind(ints), lambda c, builder, _, args: builder.bitcast(args[0], c.get_value_type(kind))


@device
def exchange(value, lane_mask):
    if lane_mask < 32:
        return cuda.shfl_xor_sync(-1, value, types.int32(lane_mask))
    thread, passed = cuda.threadIdx.x, as_doubles(shared())
    passed[thread] = value
    meet(1 + thread // WIDTH)
    other = as_type_of(value, passed[thread ^ lane_mask])
    meet(1 + thread // WIDTH)
    return other


vendor.warp_size, vendor.exchange = warp_size, exchange
shared = importlib.import_module("mdwidget.backends.gpu.intrinsics.primitives").shared_ints(2 * 256)
os.environ["MDWIDGET_GPU_PLAN"] = "portable"
# These kernels and the real ones have the same keys, so they must not share a cache. Only a variable of
# this plugin's own tells its workers from its first process, which an outer pytest's worker may have started.
if "WIDE_WARP_CACHE" not in os.environ:
    _cache = tempfile.TemporaryDirectory()
    os.environ["WIDE_WARP_CACHE"] = _cache.name
os.environ["MDWIDGET_CACHE"] = os.environ["WIDE_WARP_CACHE"]


def pytest_sessionstart():
    from mdwidget.backends.gpu import device

    start = device.Device.__init__

    def start_wide(self, *arguments):
        start(self, *arguments)
        self.warp = WIDTH

    device.Device.__init__ = start_wide
