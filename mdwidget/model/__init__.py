"""The atoms, their box, their constraints and their topology, as plain picklable data."""

INTERFACE = (
    "box", "constraints", "elements", "molecules", "neighbours", "projection", "replicate", "residues",
    "selection", "sites", "system", "topology",
)  # fmt: skip
