"""Interactions: energy functions, their options, and their parts in a system."""

INTERFACE = (
    "catalogue.bonded", "catalogue.electrostatics", "catalogue.ewald", "catalogue.external",
    "catalogue.gravity", "catalogue.molecular", "catalogue.van_der_waals", "decorators", "evaluation",
    "fading", "formula", "geometry", "interaction", "listed", "pair", "parts", "placement", "pme", "registry",
    "stiffness", "symmetry", "transient", "walls",
)  # fmt: skip
