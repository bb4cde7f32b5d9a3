"""What is used of CuPy beyond its documented interface: a kernel's attributes, and FFT plans."""

from typing import Any

import cupy

_MAX_THREADS = 0  # CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, and HIP's
_CARVEOUT = 9  # CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT


def max_threads_per_block(function: Any) -> int:
    return int(cupy.cuda.driver.funcGetAttribute(_MAX_THREADS, function.ptr))


def set_shared_memory_carveout(function: Any, per_cent: int) -> None:
    """NVIDIA only."""
    cupy.cuda.driver.funcSetAttribute(function.ptr, _CARVEOUT, per_cent)


def run_fft(plan: Any, source: Any, target: Any, forward: bool) -> None:
    """Run a result of `get_fft_plan` into an existing array, so that a CUDA graph can hold it."""
    from cupy.cuda import cufft

    plan.fft(source, target, cufft.CUFFT_FORWARD if forward else cufft.CUFFT_INVERSE)
