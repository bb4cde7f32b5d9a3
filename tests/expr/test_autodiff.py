"""Dual numbers against SymPy."""

from types import SimpleNamespace

import numpy as np
import pytest
import sympy
from support.expressions import EXPRESSIONS, X, Y

from mdwidget.expr import math
from mdwidget.expr.autodiff import derivative, tangent
from mdwidget.expr.evaluate import evaluate
from mdwidget.expr.graph import is_zero, symbol

x, y = symbol("x"), symbol("y")
SYMBOLS = dict(zip("xy", sympy.symbols("x y", positive=True), strict=True))


def _where(condition, one, other):
    return sympy.Piecewise((one, condition), (other, True))


SYMPY = SimpleNamespace(
    **{name: getattr(sympy, name) for name in math.__all__ if hasattr(sympy, name)}
    | {
        "where": _where,
        "minimum": lambda a, b: _where(a < b, a, b),
        "maximum": lambda a, b: _where(a > b, a, b),
        "abs": lambda a: _where(a < 0, -a, a),
    }
)


@pytest.mark.parametrize("by", ["", "x", "y", "xx", "xy"], ids=lambda by: by or "value")
@pytest.mark.parametrize("name", EXPRESSIONS)
def test_against_sympy(name, by):
    ours, theirs = EXPRESSIONS[name](math, x, y), EXPRESSIONS[name](SYMPY, *SYMBOLS.values())
    for variable in by:
        ours, theirs = derivative(ours, variable), theirs.diff(SYMBOLS[variable])
    function = sympy.lambdify(list(SYMBOLS.values()), theirs, "math")
    expected = [function(*point) for point in zip(X.tolist(), Y.tolist(), strict=True)]
    np.testing.assert_allclose(evaluate(ours, {"x": X, "y": Y}), expected, rtol=1e-11, atol=1e-13)


@pytest.mark.parametrize("name", EXPRESSIONS)
def test_a_tangent_is_the_seeded_sum_of_the_derivatives(name):
    """Seeding x with a multiple of itself takes the short cut that pair forces take."""
    node, values = EXPRESSIONS[name](math, x, y), {"x": X, "y": Y}
    expected = -X * evaluate(derivative(node, "x"), values) + 3 * evaluate(derivative(node, "y"), values)
    np.testing.assert_allclose(evaluate(tangent(node, {"x": -x, "y": 3.0}), values), expected, rtol=1e-11)


def test_what_does_not_depend_on_a_symbol_leaves_no_trace():
    assert is_zero(derivative(math.exp(y) * math.where(x < 1, 2.0, 3.0), "x"))


@pytest.mark.parametrize("by", "xy")
def test_a_power_of_zero_has_a_finite_slope(by):
    assert evaluate(derivative(x**y, by), {"x": 0.0, "y": 2.5}) == 0
