"""Atoms, interactions and integrators as plain picklable data. Nothing here knows of Numba."""
