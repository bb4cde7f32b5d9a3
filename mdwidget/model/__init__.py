"""The atoms, their box, their constraints and their topology, as plain picklable data."""

INTERFACE = (
    "backbone", "box", "centring", "constraints", "contacts", "crystal_structure", "editing", "elements",
    "molecules", "neighbours", "periodic_images", "projection", "replicate", "residues",
    "secondary_structure", "selection", "sites", "system", "topology",
)  # fmt: skip
