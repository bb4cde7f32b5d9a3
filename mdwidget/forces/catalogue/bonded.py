"""Energies that hold a molecule together."""

import numpy as np

from ...base.checks import Floats
from ...expr.graph import Real
from ...expr.math import cos, exp, log, pi, where
from ...model.box import too_small
from ...model.system import System
from ..decorators import angle, bond, torsion
from ..interaction import Parameter
from ..listed import Angle, Bond, Torsion
from ..parts import Parts

_FENE_LIMIT = 0.98  # of (r / r_max)^2


class _WithRestLength(Bond):
    def _clean(self) -> None:
        super()._clean()
        if np.any(self.r0 < 0):
            raise ValueError(f"r0 of {self.name} is {np.min(self.r0):g}: give a length of 0 nm or more")

    def parts_in(self, system: System, box: Floats | None) -> Parts:
        if box is not None and (misfit := too_small(np.max(self.r0, initial=0), box, system.dimensions)):
            raise ValueError(
                f"r0 {np.max(self.r0):g} nm of {self.name} is more than {misfit[0]}, so the "
                f"bond would join the wrong periodic image: use {misfit[1]}"
            )
        return super().parts_in(system, box)


class _WithRestAngle(Angle):
    def _clean(self) -> None:
        super()._clean()
        if np.any((self.theta0 < 0) | (self.theta0 > 1.001 * pi)):  # files round pi up
            raise ValueError(f"theta0 of {self.name} is no angle of three atoms: give 0 to pi radians")


class _WithWholeTurns(Torsion):
    INTEGERS = ("periodicity",)

    def _clean(self) -> None:
        super()._clean()
        if np.any(self.periodicity % 1):
            raise ValueError(
                f"periodicity of {self.name} has a fraction, so the energy would jump at phi = pi: "
                "give whole numbers"
            )


@bond.of_kind(_WithRestLength)(label="Bonds")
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

    The finitely extensible nonlinear elastic bond, as in Kremer and Grest, J. Chem. Phys. 92, 5057 (1990).
    From 0.99 r_max on the force grows only as r does, so that an overstretched bond pulls back.
    """
    x = (r / r_max) ** 2
    beyond = log(1 - _FENE_LIMIT) - (x - _FENE_LIMIT) / (1 - _FENE_LIMIT)
    return -k * r_max**2 / 2 * where(x < _FENE_LIMIT, log(1 - x), beyond)


@bond.of_kind(_WithRestLength)(label="Morse bonds")
def MorseBond(
    r: Real,
    D: Real = Parameter(None, "kJ/mol", slider=(0, 1000)),
    a: Real = Parameter(None, "1/nm", slider=(5, 40), positive=True),
    r0: Real = Parameter(None, "nm", slider=(0.05, 0.5)),
) -> Real:
    """A bond that breaks, at the cost of D: D (1 - exp(-a (r - r0)))^2."""
    return D * (1 - exp(-a * (r - r0))) ** 2


@angle.of_kind(_WithRestAngle)(label="Angles")
def HarmonicAngle(
    theta: Real,
    theta0: Real = Parameter(None, "rad", slider=(1.0, pi)),
    k: Real = Parameter(None, "kJ/mol/rad^2", slider=(0, 1000)),
) -> Real:
    """A spring on the angle: k (theta - theta0)^2 / 2."""
    return k * (theta - theta0) ** 2 / 2


@angle.of_kind(_WithRestAngle)(label="Bending")
def CosineAngle(
    theta: Real,
    theta0: Real = Parameter(pi, "rad", slider=(1.0, pi)),
    k: Real = Parameter(None, "kJ/mol", slider=(0, 100)),
) -> Real:
    """The stiffness of a chain: k (1 - cos(theta - theta0)), which by default prefers it straight."""
    return k * (1 - cos(theta - theta0))


@torsion.of_kind(_WithWholeTurns)(label="Torsions")
def PeriodicTorsion(
    phi: Real,
    periodicity: Real = Parameter(None, "", slider=(1, 6)),
    phase: Real = Parameter(0.0, "rad", slider=(-pi, pi)),
    k: Real = Parameter(None, "kJ/mol", slider=(0, 50)),
) -> Real:
    """Barriers to turning about a bond: k (1 + cos(periodicity phi - phase))."""
    return k * (1 + cos(periodicity * phi - phase))
