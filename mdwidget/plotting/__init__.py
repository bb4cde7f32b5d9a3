"""Charts, matplotlib figures and py3Dmol views. Nothing here needs Jupyter."""

INTERFACE = ("charts", "figures", "replay", "snapshot", "style")
