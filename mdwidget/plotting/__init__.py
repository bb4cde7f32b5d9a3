"""Charts, matplotlib figures and py3Dmol views. Nothing here needs Jupyter."""

INTERFACE = ("cartoon", "charts", "energies", "figures", "maps", "replay", "snapshot", "style")
