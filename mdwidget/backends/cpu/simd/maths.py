"""Elementary functions on eight lanes, inline and without branches.

A call to the C library, lane by lane, would cost more than the rest of a step. Each function is good
to a few units in the last place, times its own condition number. Results too small for a normal
number become zero.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cache
from typing import TypeVar

import numpy as np
from numpy.polynomial import chebyshev

from .assembly import FLOAT, INT32
from .lanes import Value

T = TypeVar("T")
_LN2 = Fraction("0.6931471805599453094172321214581765680755")
_HALF_PI = Fraction("1.5707963267948966192313216916397514420986")
_TAN_EIGHTH_PI = math.sqrt(2) - 1
_ERFC_PIVOT = 3.0


def _by_precision(x: Value, single: T, double: T) -> T:
    return single if x.element == FLOAT else double


def _polynomial(x: Value, coefficients: Sequence[float]) -> Value:
    """Lowest power first. Even and odd powers are summed apart, which halves the wait for the result."""
    square = x * x

    def horner(terms: Sequence[float]) -> Value:
        total = x.like(terms[-1])
        for term in reversed(terms[:-1]):
            total = total * square + term
        return total

    return horner(coefficients[1::2]) * x + horner(coefficients[::2])


def _fit(function: Callable[[float], float], low: float, high: float, terms: int) -> list[float]:
    """Least squares on Chebyshev's points: near the best polynomial, and it averages out rounding."""
    points = chebyshev.chebpts1(8 * terms) * (high - low) / 2 + (high + low) / 2
    values = np.array([function(x) for x in points])
    result = np.polynomial.Polynomial([0.0])
    for _ in range(2):  # the second pass fits what the first lost to rounding
        correction = np.polynomial.Chebyshev.fit(points, values - result(points), terms - 1)
        result += correction.convert(kind=np.polynomial.Polynomial)
    return [float(c) for c in result.coef]


def _subtract_multiple(x: Value, n: Value, constant: Fraction, pieces: int) -> Value:
    """x - n * constant. All pieces but the last are so short that their products with n are exact."""
    for _ in range(pieces - 1):
        mantissa, exponent = math.frexp(constant)
        bits = _by_precision(x, 11, 26)
        piece = math.ldexp(round(mantissa * 2**bits), exponent - bits)
        x, constant = x - n * piece, constant - Fraction(piece)
    return x - n * float(constant)


def _round(x: Value, offset: int = 0) -> tuple[Value, Value]:
    """The nearest whole number, and an integer whose low bits hold that number plus `offset`."""
    shift = 1.5 * 2 ** _by_precision(x, 23, 52) + offset
    shifted = x + shift
    return shifted - shift, shifted.bits()


def _exponential_parts(x: Value) -> tuple[Value, Value]:
    """(p, s) such that exp(x) = (p + 2) s. Halving s keeps it finite wherever the result is."""
    n, bits = _round(x * (1 / math.log(2)), _by_precision(x, 126, 1022))
    r = _subtract_multiple(x, n, _LN2, 2)
    series = [2 / math.factorial(k + 1) for k in range(_by_precision(x, 7, 13))]
    return _polynomial(r, series) * r, (bits << _by_precision(x, 23, 52)).view(x.element)


def sqrt(x: Value) -> Value:
    return x.intrinsic("sqrt")


def floor(x: Value) -> Value:
    return x.intrinsic("floor")


def fabs(x: Value) -> Value:
    return abs(x)


def fmax(a: Value, b: Value) -> Value:
    return a.at_least(b)


def exp(x: Value) -> Value:
    low, high = _by_precision(x, (-87.4, 89.0), (-708.5, 710.0))
    p, scale = _exponential_parts(x.at_least(low).at_most(high))
    return (p + 2) * scale


def tanh(x: Value) -> Value:
    p, scale = _exponential_parts(abs(x).at_most(20) * 2)
    less_one = p * scale + (scale * 2 - 1)
    return (less_one / (less_one + 2)).intrinsic("copysign", x)


def log_of_normal(x: Value, halvings: Value | float = 0) -> Value:
    """log(x / 2^halvings), for x positive, finite and not subnormal."""
    width = _by_precision(x, 23, 52)
    exponent = (x.bits() - x.like(math.sqrt(0.5)).bits()).apply("ashr", width)
    mantissa = (x.bits() - (exponent << width)).view(x.element)
    s = (mantissa - 1) / (mantissa + 1)
    series = [2 / (2 * k + 1) for k in range(_by_precision(x, 5, 11))]
    return _polynomial(s * s, series) * s + (exponent.to(INT32).to(x.element) - halvings) * math.log(2)


def log(x: Value) -> Value:
    small = x < 2.0**-100
    result = log_of_normal(x.unless(small, x * 2.0**60), x.like(60).where(small, 0))
    special = x.unless(x < 0, math.nan).unless(x.equals(0), -math.inf)
    return result.where((x > 0) & (x < math.inf), special)


def sin_and_cos(x: Value) -> tuple[Value, Value]:
    n, quadrant = _round(x * (2 / math.pi))
    # The limits matter only where x is too large to have a meaningful phase.
    r = _subtract_multiple(x, n, _HALF_PI, 3).at_least(-0.8).at_most(0.8)
    terms = _by_precision(x, 5, 9)
    sine = _polynomial(r * r, [(-1) ** k / math.factorial(2 * k + 1) for k in range(terms)]) * r
    cosine = _polynomial(r * r, [(-1) ** k / math.factorial(2 * k) for k in range(terms + 1)])
    even = (quadrant & 1).equals(0)

    def signed(value: Value, quarters: Value) -> Value:
        return (value.bits() ^ ((quarters & 2) << _by_precision(x, 30, 62))).view(x.element)

    return signed(sine.where(even, cosine), quadrant), signed(cosine.where(even, sine), quadrant + 1)


def sin(x: Value) -> Value:
    return sin_and_cos(x)[0]


def cos(x: Value) -> Value:
    return sin_and_cos(x)[1]


@cache
def _erfc_series(limit: float, terms: int) -> list[float]:
    """erfc(x) exp(x^2) (x + pivot), as a polynomial in t = (x - pivot) / (x + pivot)."""

    def scaled(t: float) -> float:
        x = _ERFC_PIVOT * (1 + t) / (1 - t)
        rounding = float(Fraction(x) ** 2 - Fraction(x * x))
        return math.erfc(x) * math.exp(x * x) * (1 + rounding) * (x + _ERFC_PIVOT)

    return _fit(scaled, -1, (limit - _ERFC_PIVOT) / (limit + _ERFC_PIVOT), terms)


def gaussian(x: Value) -> Value:
    return exp(-(x * x))


def erfc(x: Value, its_gaussian: Value | None = None) -> Value:
    limit, terms = _by_precision(x, (9.4, 10), (26.5, 22))
    size = abs(x).at_most(limit)
    inverse = 1 / (size + _ERFC_PIVOT)
    tail = _polynomial((size - _ERFC_PIVOT) * inverse, _erfc_series(limit, terms)) * inverse
    tail *= its_gaussian or gaussian(x)
    return tail.unless(x < 0, 2 - tail)


def erf(x: Value) -> Value:
    factor = 2 / math.sqrt(math.pi)
    series = [factor * (-1) ** k / (math.factorial(k) * (2 * k + 1)) for k in range(_by_precision(x, 9, 16))]
    far = (1 - erfc(abs(x))).intrinsic("copysign", x)
    return far.unless(abs(x) < 0.8, _polynomial(x * x, series) * x)


@cache
def _atan_series(terms: int) -> list[float]:
    return _fit(lambda z: math.atan(z**0.5) / z**0.5, 0, _TAN_EIGHTH_PI**2, terms)


def atan2(y: Value, x: Value) -> Value:
    steep = abs(y) > abs(x)
    small, large = abs(x).where(steep, abs(y)), abs(y).where(steep, abs(x))
    ratio = (small / large).unless(small.equals(large), 1).unless(small.equals(0) & large.equals(0), 0)
    upper = ratio > _TAN_EIGHTH_PI
    z = ratio.unless(upper, (ratio - 1) / (ratio + 1))
    angle = _polynomial(z * z, _atan_series(_by_precision(x, 6, 12))) * z
    angle = angle.unless(upper, angle + math.pi / 4)
    angle = angle.unless(steep, math.pi / 2 - angle)
    return angle.unless(x.bits() < 0, math.pi - angle).intrinsic("copysign", y)


def pow(x: Value, y: Value) -> Value:
    size = exp(y * log(abs(x))).unless(y.equals(0) | abs(x).equals(1) & y.equals(y) | x.equals(1), 1)
    whole, half = y.intrinsic("rint").equals(y), y * 0.5
    odd = whole & ~half.intrinsic("rint").equals(half)
    return size.unless(odd, size.intrinsic("copysign", x)).unless(
        (x < 0) & (x > -math.inf) & ~whole, math.nan
    )
