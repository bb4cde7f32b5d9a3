"""Short-ranged pair energies."""

from ...calculus.graph import Real
from ...calculus.math import where
from ..definition import pair


@pair(label="Lennard-Jones")
def LennardJones(r: Real, sigma: Real, epsilon: Real) -> Real:
    """A hard core and a weak attraction: 4 epsilon ((sigma/r)^12 - (sigma/r)^6)."""
    return 4 * epsilon * ((sigma / r) ** 12 - (sigma / r) ** 6)


@pair(label="Soft sphere")
def SoftSphere(r: Real, sigma: Real, epsilon: Real) -> Real:
    """Repulsion alone: 4 epsilon (sigma/r)^12."""
    return 4 * epsilon * (sigma / r) ** 12


@pair(label="Repulsion")
def Repulsion(r: Real, sigma: Real, epsilon: Real) -> Real:
    """Lennard-Jones inside its minimum, lifted to end at zero (Weeks, Chandler and Andersen)."""
    inside = (sigma / r) ** 6 > 0.5
    return epsilon * where(inside, 4 * ((sigma / r) ** 12 - (sigma / r) ** 6) + 1, 0)


@pair(label="Attraction")
def Attraction(r: Real, sigma: Real, epsilon: Real) -> Real:
    """Lennard-Jones beyond its minimum, and flat inside it. With Repulsion it adds up to Lennard-Jones."""
    inside = (sigma / r) ** 6 > 0.5
    return epsilon * where(inside, -1, 4 * ((sigma / r) ** 12 - (sigma / r) ** 6))
