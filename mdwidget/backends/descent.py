"""The long vectors of a minimiser, which stay where an engine keeps its atoms."""

from abc import ABC, abstractmethod

from ..base.checks import Floats


class DescentVectors(ABC):
    """Numbered vectors with three numbers for each atom, which reach the atoms through the velocities.

    Each atom has a `scale`: it moves by its numbers over that, and its gradient is minus its force over that.
    A call that fills a vector returns its dot products with all, and the largest move or force component.
    """

    @abstractmethod
    def combine(self, target: int, weights: Floats) -> tuple[Floats, float]:
        """Make one a weighted sum of the others."""

    @abstractmethod
    def to_velocities(self, source: int, times: float) -> None:
        """Set the velocities to a multiple of a vector's moves."""

    @abstractmethod
    def from_velocities(self, target: int) -> tuple[Floats, float]:
        """Make one the gradient, given velocities that are the forces over the masses."""
