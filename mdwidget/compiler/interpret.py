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
    """`values` has a row for each item; an output that is the same for all is a scalar."""
    leaves: dict[str, Callable[..., Any]] = {
        "input": inputs.__getitem__,
        "literal": np.float64,
        "constant": constants.__getitem__,
        "parameter": lambda column: np.asarray(values)[:, column],
        "lookup": lambda position: table[position.astype(int)],
        "row": lambda row: [table[4 * np.asarray(row, int) + k] for k in range(4)],
    }
    with np.errstate(all="ignore"):  # the branch that `where` drops may well be undefined
        return routine.run(_OPERATIONS | leaves)
