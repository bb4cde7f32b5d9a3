"""Multithreading for large systems: slices of the atoms, and the team of threads that shares them out."""
