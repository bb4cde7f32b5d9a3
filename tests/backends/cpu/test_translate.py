"""A translated loop does what Python does with the same function."""

import math

import numpy as np
import pytest

from mdwidget.backends.cpu import native
from mdwidget.backends.cpu.simd.assembly import DOUBLE, INT32
from mdwidget.backends.cpu.simd.lanes import Memory
from mdwidget.backends.cpu.simd.translate import loop_ir

FLIPPED = False


def integers(out, small, reals):
    for k in range(20):
        a, b = small[k], small[k + 20] if small[k + 20] else 7
        out[k], out[20 + k] = a // b, a % b
        out[40 + k] = (a >> 1) - (~b & 5 | 1 << 33) + (-a if a < b <= 3 else a * (a > 0)) + int(reals[k])


def clipped(x, limit):
    if not x <= limit:
        return limit, 1
    return x, 0


def real_numbers(out, small, reals):
    total = count = 0
    for k in range(19, -1, -1):
        x, over = clipped(reals[k], 2)
        total += x * small[k] / 3 + math.sqrt(max(x, 0)) + min(small[k], 0.5)
        count += over
        reals[k], reals[20 + k] = total, reals[20 + k] != reals[k]
    out[0] = count


def branches(out, small, reals):
    k = a = 0
    b = 1
    while True:
        k += 1
        if k > 39 or (small[k] == 9 and k > 30):
            break
        elif small[k] < 0 and not FLIPPED:
            continue
        a, b = b, (a + b) % 1000
        for j in range(small[k]):
            if j == 4:
                break
            out[k] += a + min(j, 2)


def translated(loop, **overrides):
    def arrays(kernel):
        return kernel.state, Memory.at_address(kernel.first, INT32), Memory.at_address(kernel.count, DOUBLE)

    return native.Function(native.object_code(loop_ir(loop, "double", arrays, **overrides), optimise=True))


@pytest.mark.parametrize("flipped", [False, True])
@pytest.mark.parametrize("loop", [integers, real_numbers, branches])
def test_a_loop_gives_what_python_does(loop, flipped, monkeypatch):
    function = translated(loop, FLIPPED=flipped)
    monkeypatch.setitem(globals(), "FLIPPED", flipped)
    for rng in map(np.random.default_rng, range(20)):
        arrays = np.zeros(60, np.int64), rng.integers(-9, 10, 40, np.int32), rng.normal(0, 3, 40)
        arrays[2][3] = math.nan if loop is real_numbers else 0.0
        expected = [array.tolist() for array in arrays]
        loop(*expected), function.call(*(array.ctypes.data for array in arrays))
        assert any(expected[0]) and [array.tolist() for array in arrays] == expected


def two_kinds(out, small, reals):
    x = out
    x = 1
    out[0] = x


def a_list(out, small, reals):
    out[0] = [1, 2][0]


@pytest.mark.parametrize(("loop", "message"), [(two_kinds, "two kinds of value"), (a_list, r"have \[1, 2\]")])
def test_what_a_loop_cannot_have_is_named(loop, message):
    with pytest.raises((TypeError, SyntaxError), match=message):
        translated(loop)
