"""The table of a graph's functions. Evaluating, differentiating, storing and printing all go by it."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np


class Function(NamedTuple):
    """`slope` takes the argument x, the result y, and a way to apply another function by its name."""

    numeric: Callable[..., Any]
    slope: Callable[[Any, Any, Callable[[str, Any], Any]], Any] | None = None  # of a function of one operand
    operands: int = 1


def _special(name: str) -> Callable[[Any], Any]:
    def function(x: Any) -> Any:
        import scipy.special  # slow to import, and few energies need it

        return getattr(scipy.special, name)(x)

    return function


_ERF_SCALE = 2 / math.sqrt(math.pi)

# A GPU takes each from Python's `math`, and the CPU from `backends.cpu.simd.maths`, by this name.
FUNCTIONS = {
    "sqrt": Function(np.sqrt, lambda x, y, call: 0.5 / y),
    "exp": Function(np.exp, lambda x, y, call: y),
    "log": Function(np.log, lambda x, y, call: 1 / x),
    "sin": Function(np.sin, lambda x, y, call: call("cos", x)),
    "cos": Function(np.cos, lambda x, y, call: -call("sin", x)),
    "tanh": Function(np.tanh, lambda x, y, call: 1 - y**2),
    "erf": Function(_special("erf"), lambda x, y, call: _ERF_SCALE * call("exp", -(x**2))),
    "erfc": Function(_special("erfc"), lambda x, y, call: -_ERF_SCALE * call("exp", -(x**2))),
    "floor": Function(np.floor, lambda x, y, call: 0.0),
    # These two are cheaper than the `where` that `expr.math` makes, but are not for a kink's slope or a NaN.
    "fabs": Function(np.fabs, lambda x, y, call: x / y),
    "fmax": Function(np.fmax, operands=2),
    "atan2": Function(np.arctan2, operands=2),
    "pow": Function(np.power, operands=2),
}
LOGIC = {
    "where": Function(np.where, operands=3),
    "less": Function(np.less, operands=2),
    "less_equal": Function(np.less_equal, operands=2),
    "equal": Function(np.equal, operands=2),
    "and": Function(np.logical_and, operands=2),
    "or": Function(np.logical_or, operands=2),
    "not": Function(np.logical_not),
}
OPERATIONS = FUNCTIONS | LOGIC
