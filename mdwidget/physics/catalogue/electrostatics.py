"""Pair energies of charges."""

import math
from collections.abc import Mapping

import numpy as np

from ...calculus.evaluate import evaluate
from ...calculus.graph import ZERO, Real, substitute, symbol
from ...calculus.math import erfc, exp
from ..checks import Floats
from ..definition import pair
from ..interaction import Parameter
from ..pair import Linear, Pair, values_for_pairs
from ..parts import ConstantPart, Part
from ..system import System
from ..units import COULOMB_CONSTANT


@pair(label="Coulomb")
def Coulomb(r: Real, qi: Real, qj: Real) -> Real:
    """Coulomb's law in vacuum: k qi qj / r."""
    return COULOMB_CONSTANT * qi * qj / r


class WithSelfEnergy(Pair):
    """Adds half of what a charge feels of its own screening cloud, without which lattice sums are off."""

    def _parts_through(
        self, linear: Linear, values: Mapping[str, float | Floats], system: System, box: Floats | None
    ) -> list[Part]:
        shift = ZERO if self.truncation == "switched" else self._truncated() - self._form.energy
        at_zero = substitute(shift, {"r": 0.0, "qi": 1.0, "qj": 1.0})
        own = linear(at_zero / 2 - COULOMB_CONSTANT / math.sqrt(math.pi) * symbol("alpha"))
        with_itself = np.arange(system.n_atoms, dtype=np.int32).repeat(2).reshape(-1, 2)
        per_charge2 = evaluate(own, values_for_pairs(own, values, system, with_itself))
        constant = ConstantPart(float(np.sum(per_charge2 * system.charge**2)))
        return [*super()._parts_through(linear, values, system, box), constant]


@pair.of_kind(WithSelfEnergy)(label="Damped Coulomb", truncation="force-shifted")
def DampedCoulomb(
    r: Real, qi: Real, qj: Real, alpha: Real = Parameter(2.0, "1/nm", slider=(0.5, 5.0), positive=True)
) -> Real:
    """Charges that screen one another, by the damped shifted force method: k qi qj erfc(alpha r) / r."""
    return COULOMB_CONSTANT * qi * qj * erfc(alpha * r) / r


@pair(label="Yukawa")
def Yukawa(r: Real, qi: Real, qj: Real, kappa: Real = Parameter(1.0, "1/nm", slider=(0.1, 10))) -> Real:
    """Coulomb's law screened by a medium, with Debye length 1/kappa."""
    return COULOMB_CONSTANT * qi * qj * exp(-kappa * r) / r


@pair(label="Reaction field")
def ReactionField(
    r: Real,
    qi: Real,
    qj: Real,
    cutoff: Real,
    dielectric: Real = Parameter(78.3, "", slider=(1, 100), positive=True),
) -> Real:
    """Coulomb's law with a uniform dielectric beyond the cutoff, where it reaches zero."""
    response = (dielectric - 1) / (2 * dielectric + 1)
    return COULOMB_CONSTANT * qi * qj * (1 / r + response * r**2 / cutoff**3 - (1 + response) / cutoff)
