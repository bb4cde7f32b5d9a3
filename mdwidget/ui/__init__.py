"""The Jupyter widget.

Each package imports only from those before it: jupyter, physics, transport, runtime, controls, panels.
"""

from .explorer import Explorer, explore

__all__ = ["Explorer", "explore"]
INTERFACE = ("physics.straining", "physics.thermostats")
