"""The kernels' primitives for Numba's CUDA simulator, which has no pointers, intrinsics or shuffles."""

import math
import threading

import numpy as np
from numba import cuda
from numba.cuda.simulator import kernel as simulator

WARP = 4  # a thread of the simulator is a thread of the host
gpu = cuda
_atomics = threading.Lock()


class Block(simulator.BlockManager):
    """Its threads sleep at a barrier. The simulator's own manager polls them, which takes most of a run."""

    def run(self, grid_point, *args):
        self.lock, self.waiting, self.failures = threading.Lock(), [], []
        places = list(np.ndindex(*self._block_dim))
        threads = [Thread(lambda: self._f(*args), self, grid_point, place, self._debug) for place in places]
        self.running = len(threads)
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        if self.failures:
            error, traceback = self.failures[0]
            raise error.with_traceback(traceback)

    def open_if_all_wait(self):
        """No barrier waits for a thread that has left the kernel."""
        if len(self.waiting) == self.running:
            while self.waiting:
                self.waiting.pop().release()


class Thread(simulator.BlockThread):
    def run(self):
        super().run()
        block = self._manager
        with block.lock:
            block.failures += [self.exception] if self.exception else []
            block.running -= 1
            block.open_if_all_wait()

    def syncthreads(self):
        block, gate = self._manager, threading.Lock()
        gate.acquire()
        with block.lock:
            block.waiting.append(gate)
            block.open_if_all_wait()
        gate.acquire()
        if block.failures:
            raise RuntimeError("another thread of the block has failed")


simulator.BlockManager = Block


class Lanes:
    """A class, since the linker needs a device function's globals to be hashable."""

    values = {}  # noqa: RUF012


def device(function):
    """The simulator's wrapper makes each call slow, and only a function that uses `cuda` needs it."""
    if {"cuda", "gpu"} & {*function.__code__.co_names}:
        return cuda.jit(device=True)(function)
    function.py_func = function
    return function


def warp_size():
    return WARP


def load4(array, row):
    assert 0 <= 4 * row < len(array)
    return tuple(array[4 * row : 4 * row + 4])


load4_once = load4


def lowest_bit(bits):
    return (int(bits) & -int(bits)).bit_length() - 1


def store4(array, row, values):
    assert 0 <= 4 * row < len(array)
    array[4 * row : 4 * row + 4] = values


def prefetch(array):
    assert len(array)


def shared_ints(count):
    """Blocks run one after another, so one array serves them all."""
    array = np.zeros(count, np.int32)
    return lambda: array


def skip(array, count):
    return array[count:]


def like(model, value):
    return type(model)(value)


def where(condition, one, other):
    return one if condition else other


sqrt, reciprocal, floor, fmax = np.sqrt, np.reciprocal, np.floor, np.fmax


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
def converge():
    cuda.syncthreads()


@device
def of_lane(value, lane):
    return exchange(value, cuda.threadIdx.x % WARP ^ lane)


@device
def ballot(vote):
    Lanes.values[cuda.threadIdx.x] = vote
    cuda.syncthreads()
    votes = sum(int(Lanes.values[cuda.threadIdx.x // WARP * WARP + lane]) << lane for lane in range(WARP))
    cuda.syncthreads()
    return votes


def count_bits(bits):
    return int(bits).bit_count()


add_double = atomic_add


@device
def publish(flag, value):
    cuda.syncthreads()
    flag[0] = value


arrive = None  # for blocks that run at once, as none do here


def wait_for(flag, value):
    assert flag[0] >= value, "the simulator runs the first block first"


@device
def block_count():
    return cuda.gridDim.x


@device
def place_in_block():
    return cuda.blockIdx.x, cuda.threadIdx.x, cuda.blockDim.x


@device
def block_vote(vote):
    return bool(cuda.syncthreads_or(int(vote)))


def table_row(table, row):
    return load4(table, int(row))
