"""Interactions between an atom and two of its neighbours."""

from collections.abc import Mapping
from functools import partial
from typing import Any, ClassVar

from ..base import checks
from ..base.checks import Floats
from ..expr.graph import Real, substitute, symbol
from ..expr.math import where
from ..expr.node import walk
from ..model.system import System
from .by_species import (
    NUDGE,
    Binding,
    Key,
    check_elements,
    clean_elements,
    clean_parameters,
    cleaned,
    names_in,
    stem_of,
)
from .interaction import Interaction
from .pair import check_reach
from .parts import Parts, TripletPart
from .symmetry import check_symmetric_arms

OF_TRIPLET = {1: "i", 3: "ijk"}
_STEEP = "acos", "asin", "sqrt", "pow"


def within(graph: Real, *arms: str) -> Real:
    """Zero unless these arms are shorter than their cutoffs."""
    for arm in arms:
        graph = where(symbol(f"r{arm}") < symbol(f"cutoff_{arm}"), graph, 0.0)
    return graph


def safe_in_line(graph: Real) -> Real:
    """For three atoms in a line, where the cosine may be rounded past 1, and acos(cos_theta) has no slope.

    The cosine is stationary there, so its slope gives no force and is taken as zero.
    """
    cosine = symbol("cos_theta")
    if not any(node.op in _STEEP and "cos_theta" in node.symbols for node in walk([graph])):
        return graph
    return where(abs(cosine) < 1, graph, substitute(graph, {"cos_theta": where(cosine > 0, 1.0, -1.0)}))


class OfNeighbours(Interaction):
    """What the terms that take all of an atom's neighbours together have in common."""

    OPTIONS: ClassVar[Mapping[str, Any]] = {"cutoff": None, "elements": None}
    REQUIRED = ("cutoff",)
    TAKES_IMAGES = True

    def _clean(self) -> None:
        if (cutoff := self.settings["cutoff"]) is None:
            raise TypeError(f"{self.traced.title} needs to know its neighbours: pass cutoff=, in nm")
        self.settings["cutoff"] = cleaned("cutoff", cutoff, partial(checks.number, above=0))
        clean_parameters(self)
        clean_elements(self)

    def variable_names(self) -> list[str]:
        return list(self.traced.parameters)

    def _binding(
        self,
        system: System,
        box: Floats | None,
        nudged: tuple[str, Key | None] | None,
        unordered: bool = False,
    ) -> Binding:
        check_elements(f"the term {self.name}", self.elements, system.species[0])
        binding = Binding(self, system, nudged, unordered)
        check_reach(self.name, binding.values["cutoff"], system, box, self.TAKES_IMAGES)
        return binding


class Triplet(OfNeighbours):
    """An energy of two arms `rij` and `rik` in nm, and of `cos_theta`, the cosine of the angle between them.

    It is summed over each atom i, and each unordered pair j, k of its neighbours: the atoms within the
    `cutoff` that are neither excluded nor special. It may take the cutoff, and should vanish there.

    A parameter may be a dict by the element of i, or by those of (i, j, k). Two arguments such as `width_ij`
    and `width_ik` are one parameter `width`, which may be a dict by pairs of elements; so may the cutoff.
    With `elements`, it refuses atoms of any others.
    """

    BY_ARM = True

    def _clean(self) -> None:
        super()._clean()
        samples = {}
        for name in self.traced.energy.symbols | {"cutoff"}:
            if isinstance(given := self.settings.get(stem_of(name)), dict):
                given = max(self._each_triple_once(stem_of(name), given).values())
            samples[name] = given
        check_symmetric_arms(f"the energy of {self.name}", self.traced.energy, samples)

    def _each_triple_once(self, name: str, given: dict[Key, float]) -> dict[Key, float]:
        once: dict[Key, float] = {}
        for key, value in given.items():
            own = (key[0], *sorted(key[1:])) if len(names_in(key)) == 3 else key
            if once.setdefault(own, value) != value:
                raise ValueError(
                    f"{name} of {self.name} differs between {key} and {(key[0], key[2], key[1])}, "
                    "but two neighbours have no order: give that triple once"
                )
        self.settings[name] = once
        return once

    def parts_in(self, system: System, box: Floats | None) -> Parts:
        return Parts(triplet=(self._part(system, box, None),))

    def slope_parts(self, system: System, box: Floats | None, key: str, species: Key | None = None) -> Parts:
        return Parts(triplet=(self._part(system, box, (key, species)).slope(NUDGE),))

    def _part(self, system: System, box: Floats | None, nudged: tuple[str, Key | None] | None) -> TripletPart:
        binding = self._binding(system, box, nudged, unordered=True)
        energy = within(safe_in_line(self.traced.energy), "ij", "ik")
        return TripletPart(binding.bound(energy, OF_TRIPLET), binding.values)
