"""The kernels' primitives for Numba's CUDA simulator, which has no pointers, intrinsics or shuffles."""

import math
import threading

import numpy as np
from numba import cuda

WARP = 4  # a thread of the simulator is a thread of the host
gpu = cuda
_atomics = threading.Lock()


class Lanes:
    """A class, since the linker needs a device function's globals to be hashable."""

    values = {}  # noqa: RUF012


def device(function):
    """The simulator's wrapper makes each call slow, and only a function that uses `cuda` needs it."""
    if "cuda" in function.__code__.co_names:
        return cuda.jit(device=True)(function)
    function.py_func = function
    return function


def warp_size():
    return WARP


def load4(array, row):
    assert 0 <= 4 * row < len(array)
    return tuple(array[4 * row : 4 * row + 4])


def lowest_bit(bits):
    return (int(bits) & -int(bits)).bit_length() - 1


def store4(array, row, values):
    assert 0 <= 4 * row < len(array)
    array[4 * row : 4 * row + 4] = values


def skip(array, count):
    return array[count:]


def like(model, value):
    return type(model)(value)


def where(condition, one, other):
    return one if condition else other


sqrt, reciprocal = np.sqrt, np.reciprocal


def rsqrt(x):
    return 1 / np.sqrt(x)


def sin_cos(angle):
    return np.sin(angle), np.cos(angle)


def nearest(x, scale):
    return np.rint(x * scale)


def floor_index(x):
    return math.floor(x)


def modulo(value, count):
    return value % count


def atomic_add(array, index, value):
    with _atomics:
        array[index] += value
        return array[index] - value


def atomic_max(array, index, value):
    with _atomics:
        array[index] = max(array[index], value)


@device
def thread_index():
    return cuda.grid(1)


@device
def exchange(value, lane_mask):
    Lanes.values[cuda.threadIdx.x] = value
    cuda.syncthreads()
    other = Lanes.values[cuda.threadIdx.x ^ lane_mask]
    cuda.syncthreads()
    return other


@device
def grid_vote(counter, rounds, vote, votes_before):
    assert cuda.gridDim.x == 1, "the simulator runs blocks one after another"
    return bool(cuda.syncthreads_or(int(vote))), 0


@device
def place_in_block():
    return cuda.blockIdx.x, cuda.threadIdx.x, cuda.blockDim.x


@device
def block_vote(vote):
    return bool(cuda.syncthreads_or(int(vote)))
