"""Energies that hold a molecule together."""

from ...calculus.graph import Real
from ...calculus.math import cos, exp, log, pi, where
from ..definition import angle, bond, torsion
from ..interaction import Parameter

_FENE_LIMIT = 0.98  # of (r / r_max)^2


@bond(label="Bonds")
def HarmonicBond(
    r: Real,
    r0: Real = Parameter(None, "nm", slider=(0.05, 0.5)),
    k: Real = Parameter(None, "kJ/mol/nm^2", slider=(0, 5e5)),
) -> Real:
    """A spring of length r0: k (r - r0)^2 / 2."""
    return k * (r - r0) ** 2 / 2


@bond(label="FENE bonds")
def FeneBond(
    r: Real,
    r_max: Real = Parameter(None, "nm", slider=(0.2, 1.0), positive=True),
    k: Real = Parameter(None, "kJ/mol/nm^2", slider=(0, 1000)),
) -> Real:
    """A spring that hardly stretches past r_max: -k r_max^2 ln(1 - (r/r_max)^2) / 2.

    From 0.99 r_max on the force grows only as r does, so that an overstretched bond pulls back.
    """
    x = (r / r_max) ** 2
    beyond = log(1 - _FENE_LIMIT) - (x - _FENE_LIMIT) / (1 - _FENE_LIMIT)
    return -k * r_max**2 / 2 * where(x < _FENE_LIMIT, log(1 - x), beyond)


@bond(label="Morse bonds")
def MorseBond(
    r: Real,
    D: Real = Parameter(None, "kJ/mol", slider=(0, 1000)),
    a: Real = Parameter(None, "1/nm", slider=(5, 40), positive=True),
    r0: Real = Parameter(None, "nm", slider=(0.05, 0.5)),
) -> Real:
    """A bond that breaks, at the cost of D: D (1 - exp(-a (r - r0)))^2."""
    return D * (1 - exp(-a * (r - r0))) ** 2


@angle(label="Angles")
def HarmonicAngle(
    theta: Real,
    theta0: Real = Parameter(None, "rad", slider=(1.0, pi)),
    k: Real = Parameter(None, "kJ/mol/rad^2", slider=(0, 1000)),
) -> Real:
    """A spring on the angle: k (theta - theta0)^2 / 2."""
    return k * (theta - theta0) ** 2 / 2


@angle(label="Bending")
def CosineAngle(
    theta: Real,
    theta0: Real = Parameter(pi, "rad", slider=(1.0, pi)),
    k: Real = Parameter(None, "kJ/mol", slider=(0, 100)),
) -> Real:
    """The stiffness of a chain: k (1 - cos(theta - theta0)), which by default prefers it straight."""
    return k * (1 - cos(theta - theta0))


@torsion(label="Torsions")
def PeriodicTorsion(
    phi: Real,
    periodicity: Real = Parameter(None, "", slider=(1, 6)),
    phase: Real = Parameter(0.0, "rad", slider=(-pi, pi)),
    k: Real = Parameter(None, "kJ/mol", slider=(0, 50)),
) -> Real:
    """Barriers to turning about a bond: k (1 + cos(periodicity phi - phase))."""
    return k * (1 + cos(periodicity * phi - phase))
