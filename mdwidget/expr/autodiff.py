"""Forward-mode differentiation: an energy is replayed on dual numbers whose parts are graph nodes.

The derivative is a graph again, so applying this twice gives second derivatives.
"""

import math
from collections.abc import Callable, Mapping

from .dual import Dual
from .functions import FUNCTIONS
from .graph import (
    CONDITIONS,
    ONE,
    ZERO,
    Operand,
    Real,
    as_real,
    call,
    is_zero,
    memoized,
    product,
    weighted_sum,
)
from .node import walk


def _tangent(node: Real, duals: Mapping[str, Dual]) -> Real:
    args = [duals[arg.key] for arg in node.args]
    if node.op == "sum":
        return weighted_sum((arg.tangent, weight) for arg, weight in zip(args, node.weights, strict=True))
    if node.op == "product":
        result = Dual(ONE, ZERO)
        for arg, weight in zip(args, node.weights, strict=True):
            result = result * arg**weight
        return result.tangent
    if node.op == "where":
        # Select, never multiply by a mask: the branch not taken may be infinite.
        return call("where", args[0].value, args[1].tangent, args[2].tangent)
    if node.op == "fmax":
        return call("where", args[1].value < args[0].value, args[0].tangent, args[1].tangent)
    if node.op == "pow":
        base, exponent = args
        through_base = _flat_where_clamped((base**exponent.value).tangent, base)
        if is_zero(exponent.tangent):
            return through_base
        logarithm = call("where", base.value > 0, call("log", base.value), 0)
        return through_base + node * logarithm * exponent.tangent
    if node.op == "atan2":
        y, x = args
        return (x.value * y.tangent - y.value * x.tangent) / (x.value**2 + y.value**2)
    if node.op in ("lookup", "entry", "coefficient", "stationary"):
        return ZERO
    slope = FUNCTIONS[node.op].slope
    assert slope
    change: Real = slope(args[0].value, node, call) * args[0].tangent
    return _flat_where_clamped(change, args[0]) if node.op == "sqrt" else change


def _flat_where_clamped(change: Real, inner: Dual) -> Real:
    """A root is infinitely steep at 0, yet sqrt(maximum(x, 0)) is flat wherever the clamp holds."""
    if any(part.op == "where" for part in walk([inner.value])):
        return call("where", (inner.value == 0) & (inner.tangent == 0), 0, change)
    return change


def _guarded_tangent(node: Real, duals: Mapping[str, Dual]) -> Real:
    """The sum of each operand's share, which is zero if its tangent is, whatever its slope."""
    args = [duals[arg.key] for arg in node.args]
    if node.op in ("sum", "where"):
        return _tangent(node, duals)
    constants = {arg.key: Dual(arg, ZERO) for arg in node.args}
    shares = []
    for moving in {arg.value.key: arg for arg in args if not is_zero(arg.tangent)}.values():
        share, rate = _tangent(node, constants | {moving.value.key: moving}), moving.tangent
        if node.op == "product":
            share, rate = _share_of_factor(node, moving, share, duals)
        elif node.op == "pow" and node.args[1].op != "constant" and moving is not args[1]:
            share = call("where", node.args[1] == 0, 0, share)  # x**0 is 1 even at x = 0
        shares.append((share if rate.op == "constant" else call("where", rate == 0, 0, share), 1.0))
    return weighted_sum(shares)


def _share_of_factor(node: Real, moving: Dual, share: Real, duals: Mapping[str, Dual]) -> tuple[Real, Real]:
    """The share, and the rate that it is a multiple of. A root's infinite slope at 0 may cancel."""
    factor, rate = moving.value, moving.tangent
    powers = {arg.key: weight for arg, weight in zip(node.args, node.weights, strict=True)}
    power = powers.pop(factor.key)
    if factor.op == "sqrt" and power >= 2:  # a power of the radicand, with a finite slope
        rate = duals[factor.args[0].key].tangent
        rest = product((duals[key].value, weight) for key, weight in powers.items())
        share = rest * power / 2 * factor ** (power - 2) * rate
    if power > 0 and any(part.op in ("sqrt", "pow") for part in walk([factor])):
        # Where g passes through zero at a finite rate, (f g)' is f g' however steep f is, as in x sqrt(x).
        for other in (duals[key] for key, weight in powers.items() if weight > 0):
            vanishes = (other.value == 0) & (abs(other.tangent) < math.inf) & (abs(factor) < math.inf)
            share = call("where", vanishes, 0, share)
    return share, rate


@memoized
def tangent(root: Real, seeds: Mapping[str, Operand]) -> Real:
    """The change of `root` when each named symbol changes at the rate of its seed."""
    return _propagate(root, seeds, _tangent)


@memoized
def guarded_tangent(root: Real, seeds: Mapping[str, Operand]) -> Real:
    """As `tangent`, but an infinite slope times a rate of zero is zero, at the cost of a test for each."""
    return _propagate(root, seeds, _guarded_tangent)


def _propagate(
    root: Real, seeds: Mapping[str, Operand], rule: Callable[[Real, Mapping[str, Dual]], Real]
) -> Real:
    def varies(node: Real) -> bool:
        return node.op not in CONDITIONS and not node.symbols.isdisjoint(seeds)

    duals: dict[str, Dual] = {}
    for node in walk([root], varies):
        if not varies(node):
            change = ZERO
        elif node.op == "symbol":
            change = as_real(seeds[node.name])
        else:
            change = rule(node, duals)
        duals[node.key] = Dual(node, change)
    return duals[root.key].tangent


def stationary(x: Real) -> Real:
    """x, where the energy's slope by it is known to vanish. First derivatives then leave it out."""
    return Real("stationary", (x,))


def derivative(root: Real, name: str) -> Real:
    return tangent(root, {name: ONE})
