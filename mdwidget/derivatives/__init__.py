"""Hessians, normal modes, and derivatives by parameters."""

INTERFACE = ("hessian", "modes", "parameters", "tangent")
