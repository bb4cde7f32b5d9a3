"""The Jupyter widget.

Each package imports only from those before it: jupyter, physics, transport, runtime, controls, panels.
`page` stands beside the panels, since it uses some and Export calls it.
"""

from .explorer import Explorer, explore

__all__ = ["Explorer", "explore"]
INTERFACE = ("page.document", "page.gallery", "physics.straining", "physics.thermostats")
