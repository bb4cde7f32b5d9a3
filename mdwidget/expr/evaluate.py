"""Evaluate a graph with NumPy, in double precision."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from .functions import OPERATIONS
from .node import Node, walk

NUMERIC: dict[str, Callable[..., Any]] = {name: each.numeric for name, each in OPERATIONS.items()}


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
            elif node.op == "stationary":
                (result,) = args
            elif node.op in ("entry", "coefficient"):
                entries = values[node.args[0].name].entries
                position = args[1] if node.op == "entry" else 4 * args[1] + args[2]
                result = entries[np.clip(np.nan_to_num(position), 0, len(entries) - 1).astype(int)]
            else:
                result = NUMERIC[node.op](*args)
            done[node.key] = result
    return done[root.key]
