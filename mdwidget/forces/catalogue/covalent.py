"""The parts of the Stillinger-Weber and Tersoff potentials. The defaults are silicon's."""

import math

from ... import units
from ...expr.graph import Real
from ...expr.math import exp, log, maximum, minimum, sin, where
from ..decorators import pair, triplet
from ..interaction import Parameter
from ..pair import PairOverImages

_bond = pair.of_kind(PairOverImages)
_DECAY = Parameter(1.2 * 0.20951, "nm", slider=(0.1, 0.4), positive=True)
_MIDDLE = Parameter(0.285, "nm", slider=(0.15, 0.3), positive=True)
_HALF_WIDTH = Parameter(0.015, "nm", slider=(0.005, 0.03), positive=True)
_B, _LAMBDA2 = Parameter(471.18 * units.eV, "kJ/mol"), Parameter(17.322, "1/nm", slider=(12.0, 24.0))
_LARGEST_EXPONENT = 69.0776  # as in LAMMPS: its exponential is 1e30


@_bond(label="Two-body", cutoff=1.8 * 0.20951, truncation="plain")
def StillingerWeberPair(
    r: Real,
    cutoff: Real,
    A: Real = Parameter(7.049556277 * 2.1683 * units.eV, "kJ/mol"),
    B: Real = Parameter(0.6022245584, slider=(0.3, 1.0)),
    size: Real = Parameter(0.20951, "nm", slider=(0.15, 0.3), positive=True),
    p: Real = Parameter(4.0, slider=(2.0, 8.0)),
    q: Real = Parameter(0.0, slider=(0.0, 2.0)),
) -> Real:
    """A bond between neighbours, which fades to nothing at the cutoff. By itself it packs atoms closely."""
    closeness = log(size / r)
    return A * (B * exp(p * closeness) - exp(q * closeness)) * exp(size / (r - cutoff))


@triplet(label="Three-body", cutoff=1.8 * 0.20951)
def StillingerWeberTriplet(
    rij: Real,
    rik: Real,
    cos_theta: Real,
    cutoff_ij: Real,
    cutoff_ik: Real,
    strength: Real = Parameter(21 * 2.1683 * units.eV, "kJ/mol"),
    cos_theta0: Real = Parameter(-1 / 3, slider=(-1.0, 1.0)),
    decay_ij: Real = _DECAY,
    decay_ik: Real = _DECAY,
) -> Real:
    """The price of an angle between two bonds that is not the tetrahedron's."""
    arms = exp(decay_ij / (rij - cutoff_ij)) * exp(decay_ik / (rik - cutoff_ik))
    return strength * (cos_theta - cos_theta0) ** 2 * arms


def _fading(r: Real, R: Real, D: Real) -> Real:
    """From 1 at R - D to 0 at R + D."""
    turn: Real = sin(math.pi / 2 * minimum(maximum((r - R) / D, -1.0), 1.0))
    return (1 - turn) / 2


@_bond(label="Repulsion", cutoff=0.3, truncation="plain")
def TersoffRepulsion(
    r: Real,
    A: Real = Parameter(1830.8 * units.eV, "kJ/mol"),
    lambda1: Real = Parameter(24.799, "1/nm", slider=(20.0, 36.0)),
    R: Real = _MIDDLE,
    D: Real = _HALF_WIDTH,
) -> Real:
    """The repulsion between two neighbours."""
    return A * exp(-lambda1 * r) * _fading(r, R, D)


@_bond(label="Attraction", cutoff=0.3, truncation="plain")
def TersoffAttraction(
    r: Real, B: Real = _B, lambda2: Real = _LAMBDA2, R: Real = _MIDDLE, D: Real = _HALF_WIDTH
) -> Real:
    """The attraction of a bond whose atoms have no other."""
    return -B * exp(-lambda2 * r) * _fading(r, R, D)


def tersoff_environment(
    rij: Real,
    rik: Real,
    cos_theta: Real,
    gamma: Real = Parameter(1.0),
    c: Real = Parameter(100390.0),
    d: Real = Parameter(16.217, positive=True),
    cos_theta0: Real = Parameter(-0.59825, slider=(-1.0, 1.0)),
    lambda3: Real = Parameter(0.0, "1/nm", slider=(0.0, 20.0)),
    m: Real = Parameter(3.0, slider=(1.0, 3.0)),
    R: Real = _MIDDLE,
    D: Real = _HALF_WIDTH,
) -> Real:
    """The angular function is written with no difference of large numbers. `m` is 3 or 1."""
    bend, longer = (cos_theta - cos_theta0) ** 2, lambda3 * (rij - rik)
    exponent: Real = minimum(where(m < 2, longer, longer**3), _LARGEST_EXPONENT)
    return _fading(rik, R, D) * gamma * (1 + (c / d) ** 2 * bend / (d**2 + bend)) * exp(exponent)


def tersoff_weakening(
    rij: Real,
    zeta: Real,
    B: Real = _B,
    lambda2: Real = _LAMBDA2,
    beta: Real = Parameter(1.1e-6),
    n: Real = Parameter(0.78734, slider=(0.4, 1.5), positive=True),
    R: Real = _MIDDLE,
    D: Real = _HALF_WIDTH,
) -> Real:
    """An atom shares its attraction out among its bonds: the more of them, the weaker is each."""
    # The bond order is (1 + (beta zeta)^n)^(-1 / 2n), whose power may overflow. So would the second
    # derivatives of log(beta * zeta).
    power = n * (log(maximum(beta, 1e-30)) + log(maximum(zeta, 1e-30)))
    order: Real = exp(-(maximum(power, 0.0) + log(1 + exp(-abs(power)))) / (2 * n))
    return (1 - order) * B * exp(-lambda2 * rij) * _fading(rij, R, D) / 2
