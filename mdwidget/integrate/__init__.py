"""Integrators, thermostats, the barostat and deformation: each a list of operations, for every backend."""

INTERFACE = (
    "barostat", "brownian", "deformation", "integrators", "moves", "operations", "strain", "thermostats",
    "time_step", "variables",
)  # fmt: skip
