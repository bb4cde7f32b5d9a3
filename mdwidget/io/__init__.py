"""Files: structures in; trajectories, saved simulations and scripts out."""

INTERFACE = (
    "ase", "formats.file_units", "potentials.read", "read", "save", "script", "stored_terms",
    "trajectory.recorder", "write",
)  # fmt: skip
