"""Each use of a library's internals still works. A failure here names the module to mend.

numba-hip's are checked in gpu/test_amd_kernels.py, and `threading`'s in gpu/test_helpers.py.
"""

import numpy as np
import pytest


def add(first, second, result):
    result[0] = first[0] + second[0]


def test_gpu_numba_cuda_internals(monkeypatch):
    pytest.importorskip("numba_cuda", reason="numba-cuda has no build for this platform")
    from numba import cuda, types
    from numba.cuda import dispatcher

    from mdwidget.backends.gpu import numba_cuda_internals

    monkeypatch.setattr(dispatcher, "get_current_device", lambda: pytest.fail("the GPU was opened"))
    numba_cuda_internals.assume_capability((7, 5))
    cuda.jit(device=True)(add).compile_device((types.CPointer(types.int64),) * 3)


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
