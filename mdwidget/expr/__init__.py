"""Expression graphs, their derivatives and their text. Nothing here knows of atoms or of Numba."""

INTERFACE = (
    "autodiff", "dimensions", "evaluate", "graph", "math", "mathml", "node", "parser", "serialize",
    "text", "tokens",
)  # fmt: skip
