"""The four ways to end a pair energy at its cutoff, as transforms of the energy."""

from collections.abc import Callable

from ..expr.autodiff import derivative
from ..expr.graph import Real, is_zero, substitute, symbol
from ..expr.math import maximum, where
from ..expr.node import walk

_R, _CUTOFF, _SWITCH = symbol("r"), symbol("cutoff"), symbol("switch_distance")


def at_cutoff(energy: Real) -> Real:
    return substitute(energy, {"r": _CUTOFF})


def guarded(energy: Real) -> Real:
    """One that divides by r - cutoff, as in exp(1 / (r - cutoff)), is zero there, however r is rounded."""
    products = (node for node in walk([energy]) if node.op == "product" and "cutoff" in node.symbols)
    divisors = (
        arg for node in products for arg, power in zip(node.args, node.weights, strict=True) if power < 0
    )
    return where(_R < _CUTOFF, energy, 0.0) if any(is_zero(at_cutoff(each)) for each in divisors) else energy


def _force_shifted(energy: Real) -> Real:
    return energy - at_cutoff(energy) - (_R - _CUTOFF) * at_cutoff(derivative(energy, "r"))


def _switched(energy: Real) -> Real:
    x = maximum((_R - _SWITCH) / (_CUTOFF - _SWITCH), 0.0)
    result: Real = energy * (1 + x**3 * (-10 + x * (15 - 6 * x)))
    return result


TRUNCATIONS: dict[str, Callable[[Real], Real]] = {
    "shifted": lambda energy: energy - at_cutoff(energy),
    "plain": lambda energy: energy,
    "force-shifted": _force_shifted,
    "switched": _switched,
}
