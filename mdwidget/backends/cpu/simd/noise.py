"""The normal numbers that `AddNoise` specifies, for eight atoms at a time."""

from __future__ import annotations

import math

from ..state import LANES, ROW
from . import maths
from .assembly import INT32, INT64
from .lanes import Kernel, Value, transpose

_LOW_WORD = 0xFFFFFFFF
_MULTIPLIERS = 0xD2511F53, 0xCD9E8D57
_KEY_STEPS = 0x9E3779B9, 0xBB67AE85


def philox(counter: list[Value], seed: Value) -> list[Value]:
    """Philox4x32-10. Words sit in 64-bit lanes, where their products fit; high halves are ignored."""
    a, b, c, d = counter
    keys = [seed, seed >> 32]
    for _ in range(10):
        first, second = (a & _LOW_WORD) * _MULTIPLIERS[0], (c & _LOW_WORD) * _MULTIPLIERS[1]
        a, b, c, d = (second >> 32) ^ (b ^ keys[0]), second, (first >> 32) ^ (d ^ keys[1]), first
        keys = [key + step for key, step in zip(keys, _KEY_STEPS, strict=True)]
    return [word.to(INT32) for word in (a, b, c, d)]


def noise_loop(precision: str) -> str:
    """Fills a slice's rows of `noise`, for the step `draw`."""
    kernel = Kernel(precision)
    start, seed = kernel.number("first_atom"), kernel.number("seed")
    order, noise = kernel.array("order") + start, kernel.array("noise") + start * ROW
    draw, count = kernel.number("draw").repeat(), kernel.number("end_padded") - start
    # Two loops, because one would be too long a chain for the processor to overlap its passes.
    with kernel.loop(count, LANES) as row:
        atom = order.load(row).to(INT64, signed=False)
        for k, word in enumerate(philox([atom, draw, draw >> 32, draw.like(0)], seed)):
            noise.store(row * ROW + k * LANES, ((word >> 9).to(kernel.real) + 0.5) * 2.0**-23)
    with kernel.loop(count, LANES) as row:
        u = [noise.load(row * ROW + k * LANES) for k in range(4)]
        radii = [(maths.log_of_normal(u[k]) * -2).intrinsic("sqrt") for k in (0, 2)]
        sine, cosine = maths.sin_and_cos((u[1] - 0.5) * math.tau)
        third = radii[1] * maths.cos((u[3] - 0.5) * math.tau)
        for k, two in enumerate(transpose([radii[0] * cosine, radii[0] * sine, third, kernel.literal(0)])):
            for half, normals in enumerate(two.halves()):
                noise.store((row + (k + 4 * half)) * ROW, normals)
    return kernel.finish()
