"""Integrators, thermostats and the barostat: their settings and their equations."""

INTERFACE = ("barostat", "integrators", "thermostats", "time_step")
