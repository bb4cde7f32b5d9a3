"""What users read of the quantities that a run follows: time series, their means, and free energies."""

INTERFACE = ("blocks", "free_energy", "series")
