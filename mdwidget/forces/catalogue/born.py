"""Implicit water: the generalised Born model of Onufriev, Bashford and Case, as in OpenMM's GBSAOBCForce."""

from __future__ import annotations

import functools
import math
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from ...base import checks
from ...base.checks import Floats
from ...base.constants import COULOMB_CONSTANT
from ...expr.autodiff import stationary
from ...expr.graph import Real, call, symbol
from ...expr.math import exp, log, sqrt, tanh, where
from ...model.replicate import Copies
from ...model.system import System
from ..arrays import ArrayStage, AtomValues, NeighbourSums, of_pair
from ..interaction import Interaction, ParameterInfo, TracedEnergy
from ..pair import check_reach
from ..parts import ManyBodyPart, Parts

_OFFSET, _PROBE = 0.009, 0.14  # nm: what a radius loses in the integral, and a water molecule's radius
_ALPHA, _BETA, _GAMMA = 1.0, 0.8, 4.85  # of the second model, OBC2
_R = symbol("r")
_SCREENING = -COULOMB_CONSTANT * (1 / symbol("solute_dielectric") - 1 / symbol("solvent_dielectric"))


class GeneralizedBorn(Interaction):
    """Implicit water: it screens the charges by how buried each atom is, and charges for the open surface.

    Args:
        radius: of each atom, in nm.
        scale: of each atom's radius, as it shields the others.
        solvent_dielectric: outside the molecule.
        solute_dielectric: inside it.
        surface_tension: in kJ/mol/nm^2.
        cutoff: nm; None takes all pairs, in open space only.
        name: of the term.
    """

    OPTIONS: ClassVar[Mapping[str, Any]] = {"radius": None, "scale": None, "cutoff": None}

    def __init__(
        self,
        radius: ArrayLike,
        scale: ArrayLike,
        solvent_dielectric: float = 78.3,
        solute_dielectric: float = 1.0,
        surface_tension: float = 2.25936,
        cutoff: float | None = None,
        *,
        name: str = "solvent",
    ) -> None:
        settings = {"radius": radius, "scale": scale, "cutoff": cutoff, "surface_tension": surface_tension}
        dielectrics = {"solvent_dielectric": solvent_dielectric, "solute_dielectric": solute_dielectric}
        super().__init__(_TRACED, name, settings | dielectrics)

    def _clean(self) -> None:
        settings = self.settings
        self._clean_numbers()
        if settings["cutoff"] is not None:
            settings["cutoff"] = checks.number("cutoff", settings["cutoff"], above=0)
        for key in ("radius", "scale"):
            values = checks.finite_array(f"{key} of {self.name}", settings[key])
            settings[key] = values if values.ndim else float(values)
        radius, scale = (np.atleast_1d(settings[key]) for key in ("radius", "scale"))
        checks.require("scale", scale, scale >= 0, "give a factor, such as 0.8")
        checks.require("radius", radius, radius > _OFFSET, f"give more than {_OFFSET} nm")

    def variable_names(self) -> list[str]:
        return list(self.traced.parameters)

    def parts_in(self, system: System, box: Floats | None) -> Parts:
        check_reach(self.name, self.cutoff, system, box)
        radius, scale = (
            checks.one_each(f"{key} of {self.name}", self.settings[key], system.n_atoms)
            for key in ("radius", "scale")
        )
        given = {"charge": system.charge, "radius": radius, "inner": radius - _OFFSET}
        values = self.parameters | ({} if self.cutoff is None else {"cutoff": self.cutoff})
        stages, energy = _model(self.cutoff is not None)
        arrays = given | {"shield": scale * given["inner"]}
        return Parts(many_body=(ManyBodyPart(stages, energy, arrays, values),))

    def slope_parts(
        self, system: System, box: Floats | None, key: str, species: tuple[str, str] | None = None
    ) -> Parts:
        return Parts(many_body=(self.parts_in(system, box).many_body[0].slope(key),))

    def replicated(self, copies: Copies) -> Self:
        own = (key for key in ("radius", "scale") if np.ndim(self.settings[key]))
        return self.replace(**{key: np.tile(self.settings[key], copies.count) for key in own})


def _screened_distance(born_i: Real, born_j: Real) -> Real:
    return sqrt(_R**2 + born_i * born_j * exp(-(_R**2) / (4 * born_i * born_j)))


@functools.cache
def _model(has_cutoff: bool) -> tuple[tuple[ArrayStage, ...], Real]:
    """The stages, and an atom's energy."""
    (inner, _), (_, shield) = of_pair("inner"), of_pair("shield")
    # The shells at the limits of the integral only touch the other sphere, or lie whole within it.
    low, high = stationary(call("fmax", inner, call("fabs", _R - shield))), stationary(_R + shield)
    near, far = 1 / low, 1 / high
    integral = near - far + (_R - shield**2 / _R) * (far**2 - near**2) / 4 + log(low * far) / (2 * _R)
    integral += where(inner < shield - _R, 2 * (1 / inner - near), 0.0)  # the atom is inside the other
    burial, radius, born = symbol("burial"), symbol("radius"), symbol("born")
    rescaled = tanh(_ALPHA * burial - _BETA * burial**2 + _GAMMA * burial**3)
    inverse = 1 / _screened_distance(*of_pair("born")) - (1 / symbol("cutoff") if has_cutoff else 0)
    charge_i, charge_j = of_pair("charge")
    stages = (
        NeighbourSums({"integral": where(inner < _R + shield, integral / 2, 0.0)}, with_skipped=True),
        AtomValues(
            {
                "burial": symbol("integral") * symbol("inner"),
                "born": 1 / (1 / symbol("inner") - rescaled / radius),
            }
        ),
        NeighbourSums({"polarisation": charge_i * charge_j * inverse}, with_skipped=True),
    )
    surface = 4 * math.pi * symbol("surface_tension") * (radius + _PROBE) ** 2 * (radius / born) ** 6
    return stages, _SCREENING * (symbol("polarisation") + symbol("charge") ** 2 / born) / 2 + surface


_TRACED = TracedEnergy(
    "Solvent",
    "Solvent",
    "Implicit water screens each two charges: the less, the more buried they are, by their Born radii B.",
    _SCREENING * symbol("qi") * symbol("qj") / _screened_distance(symbol("B_i"), symbol("B_j")),
    {
        "solvent_dielectric": ParameterInfo(78.3, "", (1.0, 100.0), positive=True),
        "solute_dielectric": ParameterInfo(1.0, "", (1.0, 20.0), positive=True),
        "surface_tension": ParameterInfo(2.25936, "kJ/mol/nm^2", (0.0, 10.0)),
    },
)
