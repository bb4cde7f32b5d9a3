"""Expression graphs, their derivatives and their text. Nothing here knows of atoms or of Numba."""

INTERFACE = (
    "autodiff", "dimensions", "evaluate", "functions", "graph", "math", "mathml", "node", "parser",
    "serialize", "spline", "text", "tokens",
)  # fmt: skip
