"""Evaluate a graph with NumPy, in double precision."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from .node import Node, walk


def _special(name: str) -> Callable[[Any], Any]:
    def function(x: Any) -> Any:
        import scipy.special  # slow to import, and few energies need it

        return getattr(scipy.special, name)(x)

    return function


NUMERIC: dict[str, Callable[..., Any]] = {
    "sqrt": np.sqrt,
    "exp": np.exp,
    "log": np.log,
    "sin": np.sin,
    "cos": np.cos,
    "tanh": np.tanh,
    "erf": _special("erf"),
    "erfc": _special("erfc"),
    "atan2": np.arctan2,
    "pow": np.power,
    "where": np.where,
    "less": np.less,
    "less_equal": np.less_equal,
    "equal": np.equal,
    "and": np.logical_and,
    "or": np.logical_or,
    "not": np.logical_not,
}


def evaluate(root: Node, values: Mapping[str, Any]) -> Any:
    """The value of `root`; symbols take numbers or arrays, which broadcast."""
    done: dict[str, Any] = {}
    with np.errstate(all="ignore"):  # the branch that `where` drops may well be undefined
        for node in walk([root]):
            args = [done[arg.key] for arg in node.args]
            result: Any
            if node.op == "symbol":
                result = np.asarray(values[node.name], dtype=np.float64)
            elif node.op in ("sum", "constant"):
                result = np.float64(node.value)
                for arg, weight in zip(args, node.weights, strict=True):
                    result = result + weight * arg
            elif node.op == "product":
                result = np.float64(1.0)
                for arg, exponent in zip(args, node.weights, strict=True):
                    result = result * arg**exponent
            else:
                result = NUMERIC[node.op](*args)
            done[node.key] = result
    return done[root.key]
