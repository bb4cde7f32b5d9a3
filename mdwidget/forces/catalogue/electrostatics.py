"""Pair energies of charges."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ...base.checks import Floats
from ...base.constants import COULOMB_CONSTANT
from ...expr.evaluate import evaluate
from ...expr.graph import ZERO, Real, substitute, symbol
from ...expr.math import erf, erfc, exp, where
from ...model.system import System
from ..decorators import pair
from ..interaction import Parameter
from ..pair import Linear, Pair, values_for_pairs
from ..parts import ConstantPart, ListedPart, Parts

DIELECTRIC = Parameter(78.3, "", slider=(1, 100), positive=True)


@pair(label="Coulomb")
def Coulomb(r: Real, qi: Real, qj: Real) -> Real:
    """Coulomb's law in vacuum: k qi qj / r."""
    return COULOMB_CONSTANT * qi * qj / r


def screening_cloud(r: Real, alpha: Real) -> Real:
    """erf(alpha r) / r, which stays finite as two sites coincide."""
    x = alpha * r
    series = 2 / math.sqrt(math.pi) * alpha * (1 - x**2 / 3 + x**4 / 10 - x**6 / 42)
    return where(x < 0.03, series, erf(x) / r)


class Damped(Pair):
    """Each charge has a screening cloud, which every charge feels: itself too, and those that it excludes.

    So as in an Ewald sum, an exclusion takes out Coulomb's law, and not the damped energy.
    """

    def _parts_under(
        self,
        linear: Linear,
        given: Real,
        values: Mapping[str, float | Floats],
        system: System,
        box: Floats | None,
    ) -> Parts:
        r, alpha, product = symbol("r"), symbol("alpha"), COULOMB_CONSTANT * symbol("qi") * symbol("qj")
        added = self._truncated(given) - given
        shift = ZERO if self.truncation == "switched" else added
        at_zero = substitute(shift, {"r": 0.0, "qi": 1.0, "qj": 1.0})
        own = linear(at_zero / 2 - COULOMB_CONSTANT / math.sqrt(math.pi) * alpha)
        with_itself = np.arange(system.n_atoms, dtype=np.int32).repeat(2).reshape(-1, 2)
        per_charge2 = evaluate(own, values_for_pairs(own, values, system, with_itself))
        parts = replace(super()._parts_under(linear, given, values, system, box), listed=())
        constant = ConstantPart(float(np.sum(per_charge2 * system.charge**2)))
        if all(isinstance(values.get(key), float) for key in own.symbols):
            numbers = {key: values[key] for key in sorted(own.symbols)}
            constant = replace(constant, formula=own * float(np.sum(system.charge**2)), values=numbers)
        parts += Parts(constant=(constant,))

        excluded = added - product * screening_cloud(r, alpha)
        if self.cutoff is not None:
            excluded = where(r < symbol("cutoff"), excluded, -product / r)
        special = excluded + symbol("special_scale") * product / r
        for role, pairs, energy in (
            ("excluded", system.exclusions, excluded),
            ("special", system.special, special),
        ):
            if len(pairs):
                rows = values_for_pairs(energy, values, system, pairs) | {"special_scale": self.special_scale}
                parts += Parts(listed=(ListedPart("bond", linear(energy), pairs, rows, role),))
        return parts


@pair.of_kind(Damped)(label="Damped Coulomb", truncation="force-shifted")
def DampedCoulomb(
    r: Real, qi: Real, qj: Real, alpha: Real = Parameter(2.0, "1/nm", slider=(0.5, 5.0), positive=True)
) -> Real:
    """Charges that screen one another, by the damped shifted force method: k qi qj erfc(alpha r) / r.

    Fennell and Gezelter, J. Chem. Phys. 124, 234104 (2006). The energy includes each charge's self-energy.
    """
    return COULOMB_CONSTANT * qi * qj * erfc(alpha * r) / r


@pair(label="Yukawa")
def Yukawa(r: Real, qi: Real, qj: Real, kappa: Real = Parameter(1.0, "1/nm", slider=(0.1, 10))) -> Real:
    """Coulomb's law screened by a medium, with Debye length 1/kappa.

    U = k qi qj exp(-kappa r) / r.
    """
    return COULOMB_CONSTANT * qi * qj * exp(-kappa * r) / r


@pair(label="Reaction field")
def ReactionField(r: Real, qi: Real, qj: Real, cutoff: Real, dielectric: Real = DIELECTRIC) -> Real:
    """Coulomb's law with a uniform dielectric beyond the cutoff, where it reaches zero.

    U = k qi qj (1/r + c r^2 / cutoff^3 - (1 + c) / cutoff), with c = (dielectric - 1) / (2 dielectric + 1)
    (Tironi, Sperb, Smith and van Gunsteren, J. Chem. Phys. 102, 5451, 1995).
    """
    response = (dielectric - 1) / (2 * dielectric + 1)
    return COULOMB_CONSTANT * qi * qj * (1 / r + response * r**2 / cutoff**3 - (1 + response) / cutoff)
