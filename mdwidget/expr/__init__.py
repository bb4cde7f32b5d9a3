"""Expression graphs, their derivatives and their text. Nothing here knows of atoms or of Numba."""

INTERFACE = (
    "autodiff", "curve", "dimensions", "evaluate", "functions", "graph", "lepton", "math", "mathml", "node",
    "parser", "serialize", "spline", "tabulated", "text", "tokens",
)  # fmt: skip
