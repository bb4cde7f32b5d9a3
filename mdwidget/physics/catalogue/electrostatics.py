"""Pair energies of charges."""

import numpy as np

from ...calculus.evaluate import evaluate
from ...calculus.graph import Real, substitute
from ...calculus.math import erfc
from ..checks import Floats
from ..definition import pair
from ..interaction import Parameter
from ..pair import Pair
from ..parts import ConstantPart, Part
from ..system import System
from ..units import COULOMB_CONSTANT


@pair(label="Coulomb")
def Coulomb(r: Real, qi: Real, qj: Real) -> Real:
    """Coulomb's law in vacuum: k qi qj / r."""
    return COULOMB_CONSTANT * qi * qj / r


class WithSelfEnergy(Pair):
    """Adds half of what a charge feels of its own screening cloud, without which lattice sums are off."""

    def _parts(self, system: System, box: Floats | None) -> list[Part]:
        shift = substitute(self._truncated() - self._form.energy, {"r": 0.0, "qi": 1.0, "qj": 1.0})
        at_zero = 0.0 if self.truncation == "switched" else evaluate(shift, self._values(system))
        per_charge2 = at_zero / 2 - COULOMB_CONSTANT * self.alpha / np.sqrt(np.pi)
        return [*super()._parts(system, box), ConstantPart(float(per_charge2 * np.sum(system.charge**2)))]


@pair.of_kind(WithSelfEnergy)(label="Damped Coulomb", truncation="force-shifted")
def DampedCoulomb(
    r: Real, qi: Real, qj: Real, alpha: Real = Parameter(2.0, "1/nm", slider=(0.5, 5.0), positive=True)
) -> Real:
    """Charges that screen one another, by the damped shifted force method: k qi qj erfc(alpha r) / r."""
    return COULOMB_CONSTANT * qi * qj * erfc(alpha * r) / r
