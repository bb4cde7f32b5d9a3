"""Terms of two functions: one that is summed over an atom's neighbours, and an energy of that sum."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator, Mapping
from typing import Any, ClassVar

import numpy as np

from ..base.checks import Floats
from ..expr.curve import as_curve, check_covers, interpolated, tabulate
from ..expr.graph import ZERO, Real, constant, substitute, symbol, weighted_sum
from ..expr.math import where
from ..expr.spline import Table, entry
from ..model.system import System
from .arrays import NeighbourSums
from .by_species import NUDGE, SPECIES, Binding, Key, Roles, choices, cleaned, place_among, stem_of
from .decorators import Decorator, Definition
from .interaction import ParameterInfo, TracedEnergy, snake_case
from .parts import ManyBodyPart, Parts, TripletPart
from .triplet import OF_TRIPLET, OfNeighbours, safe_in_line
from .truncation import guarded

_SCALE = ParameterInfo(1.0, "", (0.0, 2.0))
# Added to the sum, so that a root of it has a finite slope at an atom with no neighbours.
_LEAST_SUM = 1e-30


def _each(given: Any) -> Iterator[Any]:
    yield from given.values() if isinstance(given, dict) else [given]


class TwoFunctions(OfNeighbours):
    """Its settings hold them as traced functions or as tables, or as dicts of those by species."""

    FUNCTIONS: ClassVar[Mapping[str, tuple[str, ...]]]  # the coordinates of each. The last is "energy".
    SUMMARY: ClassVar[str]

    def __init__(self, functions: Mapping[str, Any], name: str, settings: Mapping[str, Any]) -> None:
        own = {key: self._traced(key, given) for key, given in functions.items()}
        super().__init__(self._described(own, settings["label"], name), name, {**own, **settings})

    def _traced(self, key: str, given: Any) -> Any:
        coordinates = self.FUNCTIONS[key]
        supplied = ("cutoff", "cutoff_ij", "cutoff_ik")[: 3 if self.BY_ARM else 1]

        def trace(what: str, function: Any) -> TracedEnergy | Floats:
            if isinstance(function, tuple | list | np.ndarray) and len(coordinates) == 1:
                return as_curve(what, function)
            if isinstance(function, TracedEnergy):  # it may come from a file
                stems = {stem_of(x) if self.BY_ARM else x for x in function.energy.symbols}
                if unknown := stems - {*coordinates, *supplied, *function.parameters}:
                    raise ValueError(f"{what} uses {sorted(unknown)}, which have no values")
                return function
            if not callable(function) or type(function).__module__.startswith("scipy.interpolate"):
                table = ", or a table (x, y)" * (len(coordinates) == 1)
                raise TypeError(
                    f"{what} is {function!r:.60}: give a function of {', '.join(coordinates)}{table}"
                )
            if not (inspect.isfunction(function) or inspect.ismethod(function)):
                return TracedEnergy(key, key, "", ZERO + function(*map(symbol, coordinates)), {})
            return Definition(function, Decorator(type(self), coordinates, supplied), None, {}).trace()

        return cleaned(f"{key} of {type(self).__name__}", given, trace)

    def _described(self, functions: Mapping[str, Any], label: str | None, name: str) -> TracedEnergy:
        if not isinstance(label, str | None):
            raise TypeError(f"label must be text, but got {label!r}")
        title, parameters = type(self).__name__, dict[str, ParameterInfo]()
        traced = [x for given in functions.values() for x in _each(given) if isinstance(x, TracedEnergy)]
        for key, info in (item for function in traced for item in function.parameters.items()):
            known = parameters.setdefault(key, info)
            if key in {x for own in self.FUNCTIONS.values() for x in own} | {"species"}:
                raise TypeError(f"{key} cannot be a parameter of {name}: give it another name")
            if None not in (known.default, info.default) and known.default != info.default:
                raise ValueError(
                    f"{key} of {name} has the defaults {known.default:g} and {info.default:g}, but "
                    "arguments of one name are one parameter: rename one, or give it by element, as in "
                    f"{key}={{'Cu': {known.default:g}, 'Ni': {info.default:g}}}"
                )
            parameters[key] = info if known.default is None else known
        energy, summary = symbol("F"), self.SUMMARY
        if isinstance(own := functions["energy"], TracedEnergy):
            energy, summary = own.energy, own.description or summary
        elif not any(isinstance(each, TracedEnergy) for each in _each(own)) and "scale" not in parameters:
            energy, parameters["scale"] = symbol("scale") * energy, _SCALE
        return TracedEnergy(
            title, label or snake_case(title).replace("_", " ").capitalize(), summary, energy, parameters
        )

    def _clean(self) -> None:
        self.settings.update({key: self._traced(key, self.settings[key]) for key in self.FUNCTIONS})
        traced = self._described(
            {key: self.settings[key] for key in self.FUNCTIONS}, self.settings["label"], self.name
        )
        if traced.parameters.keys() != self.traced.parameters.keys():
            raise ValueError(f"the new function of {self.name} has other parameters: add it as a new term")
        # Copies that differ only in their numbers share it, and are known by that as the same term.
        if traced.energy.key != self.traced.energy.key or any(
            getattr(traced, key) != getattr(self.traced, key)
            for key in ("label", "description", "parameters")
        ):
            vars(self)["traced"] = traced
        super()._clean()

    @property
    def label(self) -> str:
        return self.settings["label"] or super().label

    def _graph(self, key: str, roles: Roles, binding: Binding, system: System) -> Real:
        """Of the function that applies to the atoms at hand."""
        given, place, what = self.settings[key], ZERO, f"{key} of {self.name}"
        functions = [given]
        if isinstance(given, dict):
            keys, place = choices(what, given, system), place_among(what, given, roles, system)
            distinct = list(dict.fromkeys(keys))
            functions = [given[each] for each in distinct]
            if len(distinct) < len(keys):
                binding.values[f"which {key}"] = Table(np.array([distinct.index(x) for x in keys], float))
                place = entry(symbol(f"which {key}"), place)

        def of_tables(tables: list[Floats], name: str, which: Real) -> Real:
            grid, binding.values[name] = tabulate(tables)
            return interpolated(symbol(name), grid, symbol(self.FUNCTIONS[key][0]), which)

        if not any(isinstance(each, TracedEnergy) for each in functions):
            graph = of_tables(functions, f"{key} table", place)
        else:
            graphs = [
                each.energy if isinstance(each, TracedEnergy) else of_tables([each], f"{key} table {k}", ZERO)
                for k, each in enumerate(functions)
            ]
            chosen = ((where(place == k, each, 0.0), 1.0) for k, each in enumerate(graphs))
            graph = weighted_sum(chosen) if len(graphs) > 1 else graphs[0]
        if key == "energy":
            total = symbol(self.FUNCTIONS[key][-1])
            graph = graph if isinstance(given, TracedEnergy) else substitute(self.traced.energy, {"F": graph})
            graph = substitute(graph, {total.name: total + constant(_LEAST_SUM)})
        return binding.bound(graph, roles)


class Embedding(TwoFunctions):
    """The energy of each atom in the density that its neighbours give it: `energy(sum of density(r))`.

    Each function takes its coordinate, and then any parameters by name; or it is a table (x, y), which is
    a cubic spline that goes on straight beyond its ends. The density should vanish at the cutoff.

    Args:
        density: of the distance `r` in nm. It may be a dict by the neighbour's element, or by the elements
            of (atom, neighbour).
        energy: of the density `rho`, in kJ/mol. It may be a dict by the atom's element.
        cutoff: nm.
        name: of the term.
        label: of its checkbox.
        **parameters: numbers, or dicts with keys as for the function that takes them.
    """

    OPTIONS: ClassVar[Mapping[str, Any]] = {
        "density": None,
        "energy": None,
        **OfNeighbours.OPTIONS,
        "label": None,
    }
    FUNCTIONS: ClassVar[Mapping[str, tuple[str, ...]]] = {"density": ("r",), "energy": ("rho",)}
    SUMMARY = "The energy of each atom in the electron density of its neighbours."

    def __init__(
        self,
        density: Any,
        energy: Any,
        cutoff: float | None = None,
        *,
        name: str = "embedding",
        label: str | None = None,
        **parameters: Any,
    ) -> None:
        settings = {"cutoff": cutoff, "label": label, **parameters}
        super().__init__({"density": density, "energy": energy}, name, settings)

    def _clean(self) -> None:
        if isinstance(self.settings["cutoff"], Mapping):
            raise TypeError(f"{self.name} has one cutoff for all elements: give the longest, in nm")
        super()._clean()
        for table in _each(self.settings["density"]):
            if not isinstance(table, TracedEnergy):
                check_covers(f"the density of {self.name}", table[0], self.settings["cutoff"])

    def parts_in(self, system: System, box: Floats | None) -> Parts:
        return Parts(many_body=(self._part(system, box, None),))

    def slope_parts(self, system: System, box: Floats | None, key: str, species: Key | None = None) -> Parts:
        return Parts(many_body=(self._part(system, box, (key, species)).slope(NUDGE),))

    def _part(
        self, system: System, box: Floats | None, nudged: tuple[str, Key | None] | None
    ) -> ManyBodyPart:
        binding = self._binding(system, box, nudged)
        density = guarded(self._graph("density", {1: "j", 2: "ij"}, binding, system))
        energy = self._graph("energy", {1: "a"}, binding, system)
        by_species = any(each.name in density.symbols | energy.symbols for each in SPECIES.values())
        given = {"species": system.species[1].astype(np.float64)} if by_species else {}
        return ManyBodyPart((NeighbourSums({"rho": density}),), energy, given, binding.values)


class BondOrder(TwoFunctions):
    """A bond's energy that depends on the atom's other bonds: `energy(rij, sum over k of environment)`.

    It is summed over each atom i and each of its neighbours j, so every bond counts from both ends. The atoms
    k are the other neighbours of i. Each function takes its coordinates, and then any parameters by name.

    Args:
        environment: of `rij`, `rik` and `cos_theta`, as for `triplet`, but j and k need not be alike.
        energy: of `rij` and that sum `zeta`, in kJ/mol.
        cutoff: nm, at which both should vanish. It may be a dict by pairs of elements.
        name: of the term.
        label: of its checkbox.
        **parameters: as for `triplet`. The energy takes a pair's value, or a triple's for (i, j, j).
    """

    OPTIONS: ClassVar[Mapping[str, Any]] = {
        "environment": None,
        "energy": None,
        **OfNeighbours.OPTIONS,
        "label": None,
    }
    FUNCTIONS: ClassVar[Mapping[str, tuple[str, ...]]] = {
        "environment": ("rij", "rik", "cos_theta"),
        "energy": ("rij", "zeta"),
    }
    SUMMARY = "What an atom's other neighbours change in the energy of each of its bonds."
    BY_ARM = True

    def __init__(
        self,
        environment: Callable[..., Any],
        energy: Callable[..., Any],
        cutoff: Any = None,
        *,
        name: str = "bond_order",
        label: str | None = None,
        **parameters: Any,
    ) -> None:
        settings = {"cutoff": cutoff, "label": label, **parameters}
        super().__init__({"environment": environment, "energy": energy}, name, settings)

    def parts_in(self, system: System, box: Floats | None) -> Parts:
        return Parts(triplet=(self._part(system, box, None),))

    def slope_parts(self, system: System, box: Floats | None, key: str, species: Key | None = None) -> Parts:
        return Parts(triplet=(self._part(system, box, (key, species)).slope(NUDGE),))

    def _part(self, system: System, box: Floats | None, nudged: tuple[str, Key | None] | None) -> TripletPart:
        binding, of_bond = self._binding(system, box, nudged), {1: "i", 2: "ij", 3: "ijj"}
        environment = safe_in_line(self._graph("environment", OF_TRIPLET, binding, system))
        energy = self._graph("energy", of_bond, binding, system)
        ij, ik = (binding.bound(symbol(f"r{x}") < symbol(f"cutoff_{x}"), {}) for x in ("ij", "ik"))
        return TripletPart(
            ZERO, binding.values, {"zeta": where(ij & ik, environment, 0.0)}, where(ij, energy, 0.0)
        )
