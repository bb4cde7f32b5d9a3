"""Attraction between masses."""

from ...expr.graph import Real
from ...expr.math import sqrt
from ..decorators import pair
from ..interaction import Parameter


@pair(label="Gravity")
def Gravity(
    r: Real,
    mi: Real,
    mj: Real,
    G: Real = Parameter(1e-3, "kJ/mol nm/amu^2", slider=(0, 0.01)),
    softening: Real = Parameter(0.0, "nm", slider=(0, 0.5)),
) -> Real:
    """Newton's law, -G mi mj / sqrt(r^2 + softening^2). The default G is made up, so that atoms notice it."""
    return -G * mi * mj / sqrt(r**2 + softening**2)
