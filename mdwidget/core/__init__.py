"""A simulation's state and its steps, behind the `Simulation` class."""

INTERFACE = (
    "checkpoint", "context", "coupling", "ensemble", "forcefield", "history", "ledger", "minimization",
    "replication", "sampling", "seeding", "stability", "stepper", "switching", "views",
)  # fmt: skip
