"""Functions of the pair loop in single precision, in less than half the instructions of the library's."""

import math
from typing import Any

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from .nvidia import exp2, log2, nearest, reciprocal, sin_cos
from .primitives import device, like, where

_PIVOT, _UNDERFLOW = 3.0, 9.3
_LOG2_E = 1 / math.log(2)


@np.vectorize
def _smooth_part(t: float) -> float:
    x = _PIVOT / t - _PIVOT
    return math.erfc(x) * math.exp(x * x) / t


# erfc(x) exp(x^2) / t as a polynomial in t = pivot / (pivot + x), to 2e-7; from the highest power down.
_FIT = Chebyshev.interpolate(_smooth_part, 7, [_PIVOT / (_PIVOT + _UNDERFLOW), 1])
_SERIES = tuple(float(c) for c in _FIT.convert(kind=Polynomial).coef[::-1])


@device
def exp(x: float) -> Any:
    """e^x in one instruction. Rounding the product costs no more than rounding x did."""
    return exp2(x * like(x, _LOG2_E))


@device
def log(x: float) -> Any:
    """Likewise. Near x = 1 its error of 1e-7 is absolute."""
    return log2(x) * like(x, 1 / _LOG2_E)


@device
def _within_pi(x: float) -> Any:
    return x - like(x, math.tau) * nearest(x, like(x, 1 / math.tau))


@device
def sin(x: float) -> Any:
    """Likewise, with an absolute error of 5e-7, and no double precision for a large angle."""
    return sin_cos(_within_pi(x))[0]


@device
def cos(x: float) -> Any:
    return sin_cos(_within_pi(x))[1]


@device
def erfc(x: float) -> Any:
    t = reciprocal(abs(x) * like(x, 1 / _PIVOT) + like(x, 1))
    a, b, c, d, e, f, g, h = _SERIES
    series = ((like(x, a) * t + like(x, b)) * t + like(x, c)) * t + like(x, d)
    series = (((series * t + like(x, e)) * t + like(x, f)) * t + like(x, g)) * t + like(x, h)
    tail = series * t * exp2(x * x * like(x, -_LOG2_E))
    return where(x < like(x, 0), like(x, 2) - tail, tail)
