"""A simulation's state and its steps, behind the `Simulation` class."""

INTERFACE = (
    "checkpoint", "context", "coupling", "ensemble", "forcefield", "history", "ledger", "minimization",
    "pressure", "replication", "sampling", "seeding", "stability", "stepper", "straining", "switching",
    "views",
)  # fmt: skip
