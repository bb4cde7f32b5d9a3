"""The atoms, their box, their constraints and their topology, as plain picklable data."""

INTERFACE = (
    "box", "constraints", "elements", "molecules", "neighbours", "projection", "replicate", "residues",
    "selection", "system", "topology",
)  # fmt: skip
