"""Moving atoms without taking steps: minimisation, removing overlaps, and rebuilding molecules."""

INTERFACE = ("bond_lengths", "distortion", "lbfgs", "overlaps", "reassembly")
