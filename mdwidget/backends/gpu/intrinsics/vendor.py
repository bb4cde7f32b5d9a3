"""All that differs between NVIDIA and AMD in a kernel of the portable plan."""

from typing import Any

from ..installed import compiles_for_amd

__all__ = ["device", "exchange", "gpu", "intrinsic", "types", "warp_size"]

if compiles_for_amd():
    from numba import hip as gpu
    from numba import types
    from numba.hip.extending import intrinsic

    device = gpu.jit(device=True)

    @device
    def warp_size() -> Any:
        """32 or 64, by the architecture."""
        return types.int64(gpu.warpsize)

    @device
    def exchange(value: Any, lane_mask: int) -> Any:
        return gpu.shfl_xor(value, types.int32(lane_mask), gpu.warpsize)

else:
    from numba import cuda as gpu
    from numba.cuda import types
    from numba.cuda.extending import intrinsic

    device = gpu.jit(device=True)

    @intrinsic
    def warp_size(_: Any) -> Any:
        return types.int64(), lambda context, *_: context.get_constant(types.int64, 32)

    @device
    def exchange(value: Any, lane_mask: int) -> Any:
        """The value of the lane whose number differs by these bits. The whole warp must call it."""
        return gpu.shfl_xor_sync(-1, value, types.int32(lane_mask))
