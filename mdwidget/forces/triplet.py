"""Interactions between an atom and two of its neighbours."""

from collections.abc import Mapping
from typing import Any, ClassVar

from ..base import checks
from ..base.checks import Floats
from ..expr.autodiff import derivative
from ..expr.graph import Real
from ..model.system import System
from .interaction import Interaction
from .pair import check_reach
from .parts import Parts, TripletPart
from .symmetry import check_symmetric_arms


class Triplet(Interaction):
    """An energy of two arms `rij` and `rik` in nm, and of `cos_theta`, the cosine of the angle between them.

    It is summed over each atom i, and each unordered pair j, k of its neighbours: the atoms within the
    `cutoff` that are neither excluded nor special. It may take the cutoff, and should vanish there.
    """

    OPTIONS: ClassVar[Mapping[str, Any]] = {"cutoff": None}
    REQUIRED = ("cutoff",)

    def _clean(self) -> None:
        settings = self.settings
        if settings["cutoff"] is None:
            raise TypeError(f"{self.traced.title} needs to know its neighbours: pass cutoff=, in nm")
        settings["cutoff"] = checks.number("cutoff", settings["cutoff"], above=0)
        self._clean_numbers()
        check_symmetric_arms(f"the energy of {self.name}", self.traced.energy, settings)

    def variable_names(self) -> list[str]:
        return list(self.traced.parameters)

    def parts_in(self, system: System, box: Floats | None) -> Parts:
        return self._parts_of(self.traced.energy, system, box)

    def slope_parts(
        self, system: System, box: Floats | None, key: str, species: tuple[str, str] | None = None
    ) -> Parts:
        return self._parts_of(derivative(self.traced.energy, key), system, box)

    def _parts_of(self, energy: Real, system: System, box: Floats | None) -> Parts:
        check_reach(self.name, self.cutoff, system, box)
        return Parts(triplet=(TripletPart(energy, self.settings),))
