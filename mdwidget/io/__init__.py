"""Files: structures in; trajectories, saved simulations and scripts out."""

INTERFACE = (
    "ase", "formats.file_units", "read", "save", "script", "stored_terms", "trajectory.recorder", "write",
)  # fmt: skip
