"""A simulation's state and its steps, behind the `Simulation` class."""

INTERFACE = (
    "atom_array", "checkpoint", "context", "coupling", "deposition", "ensemble", "forcefield", "frames",
    "history", "ledger", "minimization", "observables", "per_atom", "pressure", "relaxing", "replication",
    "samples", "schedule", "seeding", "stability", "stepper", "straining", "supercell", "switching", "views",
)  # fmt: skip
