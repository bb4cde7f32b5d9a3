"""Coulomb's law summed over every periodic image, by the smooth particle-mesh Ewald method."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from ...base import checks
from ...base.checks import Floats
from ...base.constants import COULOMB_CONSTANT
from ...expr.graph import Real, symbol
from ...expr.math import erfc, log, sqrt
from ...model.box import cell_of
from ...model.system import System
from ..decorators import pair
from ..interaction import Parameter
from ..pair import Pair, check_reach
from ..parts import ConstantPart, ListedPart, MeshPart, PairPart, Parts
from ..pme import mesh_shape
from ..truncation import at_cutoff
from .electrostatics import screening_cloud

TIGHTEST, LOOSEST = 1e-9, 1e-2
# The usual estimates miss by up to 2.5 times where exclusions remove the strongest forces.
MARGIN = 4


def _alpha(tolerance: Any, cutoff: Any) -> Any:
    """The splitting parameter at which the direct sum has fallen below the tolerance at the cutoff."""
    return sqrt(-log(2 * tolerance / MARGIN)) / cutoff


class EwaldSum(Pair):
    """The energy function is the short-ranged part. The rest is on the mesh, and in corrections to it."""

    OPTIONS: ClassVar[Mapping[str, Any]] = {"cutoff": None, "truncation": "plain", "special_scale": 1.0}

    def _clean(self) -> None:
        settings = self.settings
        if settings["cutoff"] is None:
            raise ValueError(f"{self.name} needs a cutoff for its direct sum: pass cutoff=, such as 0.9 nm")
        if settings["truncation"] != "plain":
            raise ValueError(
                f"{self.name} is summed to its tolerance and is not truncated: leave truncation out"
            )
        settings["cutoff"] = checks.number("cutoff", settings["cutoff"], above=0)
        settings["special_scale"] = checks.number("special_scale", settings["special_scale"])
        tolerance = settings["tolerance"] = checks.number("tolerance", settings["tolerance"])
        if not TIGHTEST <= tolerance <= LOOSEST:
            raise ValueError(f"tolerance of {self.name} is {tolerance:g}: give {TIGHTEST:g} to {LOOSEST:g}")

    def variable_names(self) -> list[str]:
        return []  # the tolerance says how well the sum is done, not what it is

    def parts_in(self, system: System, box: Floats | None) -> Parts:
        if box is None or system.dimensions != 3:
            raise ValueError(f"{self.name} needs a periodic box in three dimensions: use md.Coulomb here")
        check_reach(self.name, self.cutoff, system, box)
        values, energy = self.values_in(system), self.traced.energy
        alpha, charge = float(_alpha(self.tolerance, self.cutoff)), system.charge
        own = -COULOMB_CONSTANT * alpha / math.sqrt(math.pi) * float(np.sum(charge**2))
        background = -COULOMB_CONSTANT * math.pi / (2 * alpha**2) * float(charge.sum()) ** 2
        parts = Parts(
            pair=(PairPart(energy, values, at_cutoff(energy)),),
            mesh=(MeshPart(alpha, mesh_shape(alpha, self.tolerance / MARGIN, cell_of(box)), charge),),
            constant=(ConstantPart(own, background, 3 * background),),
        )
        # The mesh counts every pair. Take these out of it at any distance, and give special ones their share.
        r, product = symbol("r"), COULOMB_CONSTANT * symbol("charge_product")
        on_mesh = product * screening_cloud(r, symbol("alpha"))
        corrections = {
            "excluded": (system.exclusions, -on_mesh),
            "special": (system.special, symbol("scale") * product / r - on_mesh),
        }
        for role, (pairs, correction) in corrections.items():
            charge_product = charge[pairs[:, 0]] * charge[pairs[:, 1]]
            numbers = {"alpha": alpha, "scale": self.special_scale, "charge_product": charge_product}
            parts += Parts(listed=(ListedPart("bond", correction, pairs, numbers, role),))
        return parts


@pair.of_kind(EwaldSum)(label="Ewald")
def Ewald(r: Real, qi: Real, qj: Real, cutoff: Real, tolerance: Real = Parameter(5e-4)) -> Real:
    """Coulomb's law over all periodic images, with forces good to the tolerance.

    Pairs within the cutoff have U = k qi qj erfc(alpha r) / r, and the rest is summed by smooth particle-mesh
    Ewald (Essmann, Perera, Berkowitz, Darden, Lee and Pedersen, J. Chem. Phys. 103, 8577, 1995).
    """
    alpha: Real = _alpha(tolerance, cutoff)
    return COULOMB_CONSTANT * qi * qj * erfc(alpha * r) / r
