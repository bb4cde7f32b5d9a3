"""Each use of a library's internals still works. A failure here names the module to mend.

numba-hip's are checked in gpu/test_amd_kernels.py.
"""

import math
import re
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest


def arithmetic_in(ptx):
    return Counter(re.findall(r"^\s*((?!mov|ld\.param)[\w.]+\.f(?:32|64))\s", ptx, re.MULTILINE))


@pytest.mark.slow
@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_gpu_numba_cuda_internals(precision, monkeypatch):
    """The passes, run one by one, give the arithmetic that numba-cuda's own compiler does."""
    pytest.importorskip("numba_cuda", reason="numba-cuda has no build for this platform")
    from numba import cuda
    from numba.cuda import dispatcher, types

    from mdwidget.backends.gpu import numba_cuda_internals, units
    from mdwidget.backends.gpu.intrinsics.primitives import device, like, thread_index

    @device
    def both(x, y):
        return (x / y, math.exp(x)) if x < y else (abs(x) * y + like(x, 1), max(x, y))

    def kernel(values, count):
        kept, total = cuda.local.array(4, types.float64), values[0]
        for k in range(count):
            first, second = both(values[k], total)
            total, kept[k & 3] = first - second, 0.5 * second**2
        values[thread_index()] = total + kept[count % 4]

    signature = types.CPointer(getattr(types, precision)), types.int32
    monkeypatch.setattr(dispatcher, "get_current_device", lambda: pytest.fail("the GPU was opened"))
    ours = numba_cuda_internals.to_ptx(units.modules_of(kernel, signature, "entry"), (7, 5))
    monkeypatch.setattr(dispatcher, "get_current_device", lambda: SimpleNamespace(compute_capability=(7, 5)))
    theirs, _ = cuda.compile_ptx(kernel, signature, cc=(7, 5))
    assert ".entry entry(" in ours and ".func" not in ours
    assert arithmetic_in(ours) == arithmetic_in(theirs)
    assert f"div.rn.f{precision[-2:]}" in arithmetic_in(ours)


@pytest.mark.gpu
def test_gpu_cupy_internals():
    import cupy
    from cupyx.scipy.fft import get_fft_plan

    from mdwidget.backends.gpu import cupy_internals, installed

    function = cupy.RawKernel('extern "C" __global__ void nothing() {}', "nothing").kernel
    assert cupy_internals.max_threads_per_block(function) >= 256
    if not installed.is_portable():
        cupy_internals.set_shared_memory_carveout(function, 50)
    points, waves = cupy.ones((4, 4, 4), np.float32), cupy.zeros((4, 4, 3), np.complex64)
    cupy_internals.run_fft(get_fft_plan(points, points.shape, (0, 1, 2), "R2C"), points, waves, forward=True)
    assert complex(waves[0, 0, 0]) == 64
