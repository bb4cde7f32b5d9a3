"""Simulations made from what users bring: an OpenMM System, or a bare structure."""

INTERFACE = ("elastic", "openmm", "protein")
