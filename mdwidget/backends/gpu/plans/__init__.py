"""The ways to launch steps. Only a calculator makes one come back to the host between them."""

from .base import Launches, Plan
from .graph import Graph
from .half import HalfList
from .lockstep import Lockstep
from .resident import Resident
from .tiled import Tiled

__all__ = ["Graph", "HalfList", "Launches", "Lockstep", "Plan", "Resident", "Tiled"]
