"""A simulation's state and its steps, behind the `Simulation` class."""

INTERFACE = (
    "atom_array", "checkpoint", "context", "coupling", "ensemble", "forcefield", "frames", "history",
    "ledger", "minimization", "pressure", "replication", "sampling", "seeding", "stability", "stepper",
    "straining", "switching", "views",
)  # fmt: skip
