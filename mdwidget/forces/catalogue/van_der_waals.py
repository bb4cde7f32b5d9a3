"""Short-ranged pair energies."""

import numpy as np

from ...base.checks import Floats
from ...expr.graph import Real
from ...expr.math import exp, log, where
from ...model.system import System
from ..decorators import pair
from ..interaction import Parameter
from ..pair import Pair


@pair(label="Lennard-Jones")
def LennardJones(r: Real, sigma: Real, epsilon: Real) -> Real:
    """A hard core and a weak attraction: 4 epsilon ((sigma/r)^12 - (sigma/r)^6).

    The 12-6 form of the potential of Jones, Proc. R. Soc. A 106, 463 (1924).
    """
    return 4 * epsilon * ((sigma / r) ** 12 - (sigma / r) ** 6)


@pair(label="Soft sphere")
def SoftSphere(r: Real, sigma: Real, epsilon: Real) -> Real:
    """Repulsion alone: 4 epsilon (sigma/r)^12."""
    return 4 * epsilon * (sigma / r) ** 12


@pair(label="Repulsion")
def Repulsion(r: Real, sigma: Real, epsilon: Real) -> Real:
    """Lennard-Jones inside its minimum, lifted to end at zero (Weeks, Chandler and Andersen).

    U = 4 epsilon ((sigma/r)^12 - (sigma/r)^6) + epsilon below 2^(1/6) sigma (J. Chem. Phys. 54, 5237, 1971).
    """
    inside = (sigma / r) ** 6 > 0.5
    return epsilon * where(inside, 4 * ((sigma / r) ** 12 - (sigma / r) ** 6) + 1, 0)


@pair(label="Attraction")
def Attraction(r: Real, sigma: Real, epsilon: Real) -> Real:
    """Lennard-Jones beyond its minimum, and flat inside it. With Repulsion it adds up to Lennard-Jones.

    U = -epsilon below 2^(1/6) sigma, and 4 epsilon ((sigma/r)^12 - (sigma/r)^6) beyond.
    """
    inside = (sigma / r) ** 6 > 0.5
    return epsilon * where(inside, -1, 4 * ((sigma / r) ** 12 - (sigma / r) ** 6))


class _OrderedPowers(Pair):
    def values_in(self, system: System) -> dict[str, float | Floats]:
        values = super().values_in(system)
        if np.any(values["n"] <= values["m"]):
            raise ValueError(f"{self.name} has n = {self.n} and m = {self.m}: give an n above m")
        return values


@pair.of_kind(_OrderedPowers)(label="Mie")
def Mie(
    r: Real,
    sigma: Real,
    epsilon: Real,
    n: Real = Parameter(12.0, "", slider=(8, 36), positive=True),
    m: Real = Parameter(6.0, "", slider=(4, 7.5), positive=True),
) -> Real:
    """Lennard-Jones with any two powers, scaled so that the well stays epsilon deep.

    U = n/(n - m) (n/m)^(m/(n - m)) epsilon ((sigma/r)^n - (sigma/r)^m) (Mie, Ann. Phys. 316, 657, 1903).
    """
    logarithm = log(sigma / r)  # shared by both powers; sigma = 0 is taken care of below
    powers = exp(n * logarithm) - exp(m * logarithm)
    return n / (n - m) * (n / m) ** (m / (n - m)) * epsilon * where(sigma > 0, powers, 0)


@pair(label="Morse")
def Morse(
    r: Real,
    D: Real = Parameter(1.0, "kJ/mol", slider=(0, 10)),
    a: Real = Parameter(15.0, "1/nm", slider=(5, 40), positive=True),
    r0: Real = Parameter(0.38, "nm", slider=(0.2, 0.6)),
) -> Real:
    """A well D deep at r0, whose width is set by a: D (exp(-2a(r - r0)) - 2 exp(-a(r - r0))).

    Morse, Phys. Rev. 34, 57 (1929).
    """
    decay = exp(-a * (r - r0))
    return D * (decay**2 - 2 * decay)


@pair(label="Buckingham")
def Buckingham(
    r: Real,
    A: Real = Parameter(1e6, "kJ/mol", slider=(1e5, 3e6)),
    B: Real = Parameter(36.6, "1/nm", slider=(25, 45)),
    C: Real = Parameter(0.0061, "kJ/mol nm^6", slider=(0, 0.02)),
) -> Real:
    """Exponential repulsion and dispersion: A exp(-B r) - C / r^6. It collapses at very short range.

    Buckingham, Proc. R. Soc. A 168, 264 (1938).
    """
    return A * exp(-B * r) - C / r**6


@pair(label="Gaussian")
def Gaussian(
    r: Real,
    A: Real = Parameter(1.0, "kJ/mol", slider=(-10, 10)),
    width: Real = Parameter(0.3, "nm", slider=(0.05, 0.6), positive=True),
) -> Real:
    """A soft core that atoms can pass through: A exp(-r^2 / (2 width^2)).

    The Gaussian core model of Stillinger, J. Chem. Phys. 65, 3968 (1976).
    """
    return A * exp(-(r**2) / (2 * width**2))
