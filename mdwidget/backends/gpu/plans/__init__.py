"""The two ways to launch steps, neither of which comes back to the host between them."""

from .base import Launches, Plan
from .graph import Graph
from .resident import Resident

__all__ = ["Graph", "Launches", "Plan", "Resident"]
