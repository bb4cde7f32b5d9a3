"""Well-tempered metadynamics (Barducci, Bussi and Parrinello, Phys. Rev. Lett. 100, 020603, 2008)."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, NoReturn

import numpy as np

from ..base import checks
from ..base.checks import Floats
from ..expr.graph import Real, symbol, weighted_sum
from ..expr.math import exp
from ..expr.spline import Axis, spline
from ..model.system import System
from .bias import OfVariables, as_variables
from .hills import Hills
from .interaction import Interaction, ParameterInfo, TracedEnergy
from .parts import TABLE_START, Parts, StagedPart
from .variables import CollectiveVariable

_TORSION_WIDTH = 0.35  # rad


class Metadynamics(OfVariables):
    """Well-tempered metadynamics: Gaussian hills fill the wells of one or two collective variables.

    A hill is as high as `height exp(-V / ((bias_factor - 1) kT))`, where V is the bias that is there already.
    The hills belong to the simulation, and `sim.free_energy(name)` gives what they have found.

    Args:
        variables: one or two from `md.cv`.
        height: of the first hill, in kJ/mol.
        width: a hill's standard deviation, for all variables or for each. For torsions it may be left out.
        bias_factor: the variables end up sampled as if at so many times the temperature.
        every: the steps between hills.
        name: of the term.
    """

    OPTIONS: ClassVar[Mapping[str, Any]] = {"variables": None, "every": 500}

    def __init__(
        self,
        variables: Sequence[CollectiveVariable] | CollectiveVariable,
        height: float = 1.2,
        width: float | Sequence[float] | None = None,
        bias_factor: float = 8.0,
        every: int = 500,
        *,
        name: str = "metadynamics",
    ) -> None:
        variables = as_variables("Metadynamics", variables)
        if len(variables) > 2:
            raise ValueError(f"Metadynamics has {len(variables)} variables: give one or two")
        if width is None and all(each.periodic for each in variables):
            width = _TORSION_WIDTH
        settings = {"height": height, "width": width, "bias_factor": bias_factor, "every": every}
        units = tuple(each.unit for each in variables)
        super().__init__(_traced(units), name, {"variables": variables, **settings})

    def _clean(self) -> None:
        super()._clean()
        settings = self.settings
        if len({*settings["variables"]}) < len(settings["variables"]):
            raise ValueError(f"{self.name} has {settings['variables'][0]!r} twice: give it once")
        settings["height"] = checks.number(f"height of {self.name}", settings["height"], at_least=0)
        settings["bias_factor"] = checks.number(
            f"bias_factor of {self.name}", settings["bias_factor"], above=1
        )
        settings["every"] = checks.whole_number(f"every of {self.name}", settings["every"], at_least=1)
        widths = checks.one_each(f"width of {self.name}", settings["width"], len(self.by_symbol), "variable")
        for width, variable in zip(widths, settings["variables"], strict=True):
            checks.number(f"width of {self.name}", width, above=0)
            if variable.unit == "rad" and width > math.pi:
                raise ValueError(f"width of {self.name} is {width:g}: give radians, as np.radians does")
        several = np.ndim(settings["width"]) and len(widths) > 1
        settings["width"] = checks.read_only(np.array(widths)) if several else float(widths[0])

    @property
    def widths(self) -> Floats:
        """One for each variable."""
        return np.broadcast_to(self.settings["width"], len(self.by_symbol))

    @property
    def filling(self) -> float:
        """The share of the free energy that the hills make up for in the end."""
        return 1 - 1 / float(self.settings["bias_factor"])

    @property
    def changes_with_time(self) -> bool:
        return bool(self.settings["height"])

    def no_hills(self) -> Hills:
        return Hills.none(tuple(each.periodic for each in self.settings["variables"]), self.widths)

    def variable_names(self) -> list[str]:
        return []

    def parts_for(self, system: System, tilted: bool) -> Parts:
        part = StagedPart(
            self.stages_in(system, tilted), _bias(self.traced.arguments), {}, reports=self.traced.arguments
        )
        return self.with_hills(Parts(staged=(part,)), self.no_hills())

    def slope_parts(
        self, system: System, box: Floats | None, key: str, species: tuple[str, str] | None = None
    ) -> NoReturn:
        raise ValueError(f"the energy of {self.name} is that of its hills, which {key} does not change")

    def with_hills(self, parts: Parts, hills: Hills) -> Parts:
        """Its parts, with these hills."""
        values: dict[str, float] = {}
        grids = zip(self.traced.arguments, hills.first, hills.spacing, hills.coefficients.shape, strict=True)
        for name, first, spacing, nodes in grids:
            values |= dict(zip(_grid_names(name), (first * spacing, spacing, float(nodes)), strict=True))
        return Parts(staged=(replace(parts.staged[0], values=values, table=hills.coefficients.ravel()),))

    def deposited(self, hills: Hills, time: float, centre: Floats, bias: float, kT: float) -> Hills:
        """With a hill at `centre`, where the bias has that energy."""
        scale = (self.settings["bias_factor"] - 1) * kT
        tempering = math.exp(-max(bias, 0.0) / scale) if scale else float(bias <= 0)
        return hills.plus(time, self.settings["height"] * tempering, centre, self.widths)


def metadynamics_terms(terms: Iterable[Interaction]) -> list[Metadynamics]:
    return [term for term in terms if isinstance(term, Metadynamics)]


def _grid_names(variable: str) -> list[str]:
    return [f"{variable} {key}" for key in Axis._fields]


@functools.cache
def _bias(variables: tuple[str, ...]) -> Real:
    axes = [Axis(*map(symbol, _grid_names(name))) for name in variables]
    return spline(symbol(TABLE_START), axes, [symbol(name) for name in variables])


@functools.cache
def _traced(units: tuple[str, ...]) -> TracedEnergy:
    """Its energy is one hill's, to be shown."""
    names = ("s",) if len(units) == 1 else ("s1", "s2")
    centres = ("c",) if len(units) == 1 else ("c1", "c2")
    square = weighted_sum(((symbol(s) - symbol(c)) ** 2, 1) for s, c in zip(names, centres, strict=True))
    parameters = {
        "height": ParameterInfo(1.2, "kJ/mol", (0.0, 5.0)),
        "width": ParameterInfo(None, units[0] if len(set(units)) == 1 else "", positive=True),
        "bias_factor": ParameterInfo(8.0, "", (2.0, 30.0), positive=True),
    }
    hill = symbol("height") * exp(-square / (2 * symbol("width") ** 2))
    description = "A sum of hills like this one, each left where the run was, and lower as a well fills."
    return TracedEnergy("Metadynamics", "Metadynamics", description, hill, parameters, arguments=names)
