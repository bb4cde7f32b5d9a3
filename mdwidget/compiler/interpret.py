"""Run a Routine on whole NumPy arrays, in double precision, for work that is not worth compiling."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ..base.checks import Floats
from ..expr.evaluate import NUMERIC
from .ir import Routine

_OPERATIONS: dict[str, Callable[..., Any]] = {
    **NUMERIC,
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "neg": np.negative,
    "reciprocal": np.reciprocal,
    "rsqrt": lambda x: 1 / np.sqrt(x),
}


def interpret(
    routine: Routine,
    inputs: Mapping[str, Any],
    constants: Floats,
    table: Floats,
    values: Floats | None = None,
) -> dict[str, Any]:
    """`values` has a row for each of the inputs' items. An output that is the same for all is one number."""
    results: list[Any] = []
    with np.errstate(all="ignore"):  # the branch that `where` drops may well be undefined
        for op, args, data in routine.steps:
            if op == "input":
                result = inputs[str(data)]
            elif op == "literal":
                result = np.float64(data)
            elif op == "constant":
                result = constants[int(data)]
            elif op == "parameter":
                assert values is not None
                result = values[:, int(data)]
            elif op == "lookup":
                result = table[results[args[0]].astype(int)]
            else:
                result = _OPERATIONS[op](*(results[arg] for arg in args))
            results.append(result)
    return {name: results[position] for name, position in routine.outputs.items()}
