"""Integrators, thermostats and the barostat: their settings and their equations."""

INTERFACE = ("barostat", "integrators", "time_step")
