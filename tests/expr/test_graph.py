"""Tracing: what students will write, and what they are told when it cannot work."""

import math as python_math
import pickle

import numpy as np
import pytest
from support.expressions import EXPRESSIONS, X, Y

from mdwidget.expr import math
from mdwidget.expr.evaluate import evaluate
from mdwidget.expr.graph import substitute, symbol

x, y = symbol("x"), symbol("y")
VALUES = {"x": X, "y": Y}
NUMPY = [
    *(f"np.{name}(x - y)" for name in ("exp", "sin", "tanh", "abs", "square", "cbrt", "sign", "expm1")),
    *(f"np.{name}(x / 3)" for name in ("sqrt", "log", "log2", "log10", "log1p", "arccos", "radians")),
    *(f"np.{name}(x, y)" for name in ("power", "hypot", "arctan2", "minimum", "maximum")),
    "np.where(np.logical_not(x < y), x, 0)",
    "np.clip(x, 0.8, y)",
    "np.heaviside(x - y, 0.5)",
    "np.float64(2) * x ** np.int64(-12) - np.float32(0.5) / y",
    "(x < y) * x + (x != y) + (x == x)",
    "sum([x, y, 1])",
]


@pytest.mark.parametrize("text", NUMPY)
def test_numpy_means_the_same_on_traced_values(text):
    traced, direct = (eval(text, {"np": np, **names}) for names in ({"x": x, "y": y}, VALUES))
    np.testing.assert_allclose(evaluate(traced, VALUES), direct, rtol=1e-12)


@pytest.mark.parametrize("name", EXPRESSIONS)
def test_arrays_substitution_pickling_and_text_agree_with_the_graph(name):
    node = EXPRESSIONS[name](math, x, y)
    expected = pytest.approx(evaluate(node, VALUES), rel=1e-7)
    with np.errstate(invalid="ignore"):
        assert EXPRESSIONS[name](math, X, Y) == expected
        assert eval(repr(node), {**vars(math), **VALUES}) == expected
    assert evaluate(substitute(node, {"x": y, "y": x}), {"x": Y, "y": X}) == expected
    assert pickle.loads(pickle.dumps(node)).key == node.key


def test_equal_expressions_have_one_key():
    assert (x * y + 2 * x).key == (x + y * x + x + 0 * y).key
    assert len({node.key for node in (x - y, y - x, x / y, y / x, x**y, y**x)}) == 6


@pytest.mark.parametrize(
    ("text", "remedy"),
    [
        ("1 if x < 1 else 0", "md.math.where"),
        ("0 < x < 1", "& and |"),
        ("max(x, 1)", "md.math.maximum"),
        ("math.exp(x)", "md.math.exp"),
        ("np.floor(x)", "np.floor cannot"),
        ("x * np.ones(3)", "single real numbers"),
        ("x + 'a'", "single real numbers"),
    ],
)
def test_what_cannot_be_traced_names_the_remedy(text, remedy):
    with pytest.raises(TypeError) as caught:
        eval(text, {"x": x, "np": np, "math": python_math})
    assert remedy in str(caught.value)


def test_a_deep_graph_needs_no_recursion():
    node, expected = x, X
    for _ in range(1500):
        node, expected = math.sin(node), np.sin(expected)
    np.testing.assert_allclose(evaluate(node, VALUES), expected)
