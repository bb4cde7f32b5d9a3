"""Integrators, thermostats, the barostat and deformation: each a list of operations, for every backend."""

INTERFACE = (
    "barostat", "brownian", "deformation", "integrators", "motion", "moves", "operations", "stability",
    "strain", "thermostats", "time_step", "variables",
)  # fmt: skip
