"""Interactions: energy functions, their options, and their parts in a system."""

INTERFACE = (
    "arrays", "bias", "by_species", "calculator", "catalogue.bonded", "catalogue.born", "catalogue.covalent",
    "catalogue.electrostatics", "catalogue.ewald", "catalogue.external", "catalogue.gravity",
    "catalogue.molecular", "catalogue.restraint", "catalogue.van_der_waals", "compound", "custom.base",
    "custom.cmap", "custom.listed", "custom.nonbonded", "decorators", "evaluation", "fading", "formula",
    "geometry", "groups", "hills", "interaction", "listed", "metadynamics", "pair", "parts", "placement",
    "pme", "registry", "selected", "stages", "stiffness", "symmetry", "tabulated", "transient", "triplet",
    "two_functions", "variables", "walls",
)  # fmt: skip
