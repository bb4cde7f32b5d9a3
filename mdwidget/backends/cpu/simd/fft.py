"""A pass of a mixed-radix FFT by decimation in frequency, and the primitives that move its lines.

A line is a sequence of points, each eight real parts and eight imaginary parts: eight transforms at once.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import reduce

from ..state import LANES, PASS_WORDS, POINT
from .assembly import INT32
from .lanes import Kernel, Memory, Value, transpose
from .translate import Parts, primitive

Complex = tuple[Value, Value]


def _plus(a: Complex, b: Complex) -> Complex:
    return a[0] + b[0], a[1] + b[1]


def _minus(a: Complex, b: Complex) -> Complex:
    return a[0] - b[0], a[1] - b[1]


def _times_i(a: Complex) -> Complex:
    return -a[1], a[0]


def _weighted(points: Sequence[Complex], weights: Sequence[float]) -> Complex:
    return reduce(_plus, ((x * weight, y * weight) for (x, y), weight in zip(points, weights, strict=True)))


def _dft(x: Sequence[Complex]) -> list[Complex]:
    """The discrete Fourier transform of two points, of four, or of an odd number."""
    n = len(x)
    if n == 2:
        return [_plus(*x), _minus(*x)]
    if n == 4:
        even, odd = _dft(x[::2]), _dft(x[1::2])
        turned = _times_i(odd[1])
        return [
            _plus(even[0], odd[0]),
            _minus(even[1], turned),
            _minus(even[0], odd[0]),
            _plus(even[1], turned),
        ]
    half = range(1, n // 2 + 1)
    sums, differences = ([combine(x[j], x[-j]) for j in half] for combine in (_plus, _minus))
    result = [reduce(_plus, sums, x[0])] * n
    for k in half:
        angles = [math.tau * j * k / n for j in half]
        even_part = _plus(x[0], _weighted(sums, [*map(math.cos, angles)]))
        odd_part = _times_i(_weighted(differences, [*map(math.sin, angles)]))
        result[k], result[-k] = _minus(even_part, odd_part), _plus(even_part, odd_part)
    return result


def pass_loop(radix: int, precision: str) -> str:
    """Row `count` of a mesh's `fft_passes`, in place on the line at `first` in its `lines`."""
    kernel = Kernel(precision)
    line, entry = kernel.array("lines") + kernel.first, kernel.array("fft_passes") + kernel.count * PASS_WORDS
    stride, starts = entry[2], Memory.at_address(entry[3], INT32)
    twiddles = Memory.at_address(entry[4], kernel.real)
    with kernel.loop(entry[1]) as butterfly:
        first, factors = line + starts[butterfly], twiddles + butterfly * (2 * radix)
        points = [first + stride * k for k in range(radix)]
        results = _dft([(point.load(0), point.load(LANES)) for point in points])
        for k, (point, (x, y)) in enumerate(zip(points, results, strict=True)):
            cosine, sine = factors[2 * k], factors[2 * k + 1]
            point.store(0, x * cosine - y * sine if k else x)
            point.store(LANES, y * cosine + x * sine if k else y)
    return kernel.finish()


@primitive
def load_point(array: Memory, offset: Value) -> Parts:
    return [(array + offset).load(k) for k in (0, LANES)]


@primitive
def store_block(array: Memory, offset: Value, block: Parts) -> None:
    """To the real parts of eight consecutive points, or to their imaginary parts."""
    for k, part in enumerate(block):
        (array + offset).store(POINT * k, part)


@primitive
def gather_block(array: Memory, offset: Value, places: Memory, first: Value) -> Parts:
    """One part of each of the eight points that `places` lists from `first` on."""
    return [(array + offset).load((places + first)[k]) for k in range(LANES)]


@primitive
def scatter_block(array: Memory, offset: Value, places: Memory, first: Value, block: Parts) -> None:
    for k, part in enumerate(block):
        (array + offset).store((places + first)[k], part)


@primitive
def transposed(block: Parts) -> Parts:
    halves = (0, 1, 2, 3, 8, 9, 10, 11), (4, 5, 6, 7, 12, 13, 14, 15)
    return [
        x for picks in halves for x in transpose([block[k].shuffle(picks, block[k + 4]) for k in range(4)])
    ]
