"""Biases: energies of collective variables, and perhaps of the time."""

from __future__ import annotations

import itertools
import math
import warnings
from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, NoReturn, Self

import numpy as np

from ..base.checks import Floats
from ..expr.autodiff import derivative
from ..expr.evaluate import evaluate
from ..expr.graph import Real, substitute, symbol
from ..model.box import is_rectangular
from ..model.replicate import Copies
from ..model.system import System
from .interaction import Interaction
from .parts import TIME, ListedPart, Parts, StagedPart
from .stages import Stage
from .variables import CollectiveVariable, InternalCoordinate

MOST_VARIABLES = 16


def as_variables(what: str, given: Any) -> tuple[CollectiveVariable, ...]:
    variables = tuple(given) if isinstance(given, list | tuple) else (given,)
    for each in variables or (None,):
        if not isinstance(each, CollectiveVariable):
            shown = "none" if each is None else repr(each)[:60]
            remedy = "A Python function has no forces, so it can only be observed"
            raise TypeError(
                f"{what} takes collective variables, such as md.cv.distance(0, 1), but got {shown}. "
                + (remedy if callable(each) else "Parameters go by name")
            )
    if len(variables) > MOST_VARIABLES:
        raise ValueError(f"{what} has {len(variables)} variables, and may have {MOST_VARIABLES}: split it up")
    return variables


class OfVariables(Interaction):
    """A term that acts on its `variables`, whose symbols in the energy are `traced.arguments`."""

    OPTIONS: ClassVar[Mapping[str, Any]] = {"variables": None}

    def _clean(self) -> None:
        variables = self.settings["variables"] = as_variables(self.traced.title, self.settings["variables"])
        if len(variables) != len(self.traced.arguments):
            raise ValueError(
                f"{self.name} was made for {len(self.traced.arguments)} variables, but got {len(variables)}: "
                "add a new term instead"
            )

    @property
    def by_symbol(self) -> dict[str, CollectiveVariable]:
        """Its variables, by their names in the energy."""
        return dict(zip(self.traced.arguments, self.settings["variables"], strict=True))

    def replace(self, /, **changes: Any) -> Self:
        other = super().replace(**changes)
        for old, new in zip(self.by_symbol.values(), other.by_symbol.values(), strict=True):
            if (old.unit, old.periodic) != (new.unit, new.periodic):
                raise ValueError(
                    f"{self.name} was made for {old!r}, and its parameters do not fit {new!r}: "
                    "add a new term instead"
                )
        return other

    def selected(self, system: System) -> Self:
        variables = tuple(each.selected(system) for each in self.settings["variables"])
        return self if variables == self.settings["variables"] else self.replace(variables=variables)

    def parts_in(self, system: System, box: Floats | None) -> Parts:
        return self.parts_for(system, box is not None and not is_rectangular(box))

    def parts_under_shear(self, system: System, box: Floats | None) -> Parts:
        return self.parts_for(system, tilted=True)

    @abstractmethod
    def parts_for(self, system: System, tilted: bool) -> Parts:
        """`tilted` says whether the box is, or may become so in steps."""

    def stages_in(self, system: System, tilted: bool) -> tuple[Stage, ...]:
        own = (each.stages_in(system, key, tilted) for key, each in self.by_symbol.items())
        return tuple(itertools.chain(*own))

    def replicated(self, copies: Copies) -> NoReturn:
        raise ValueError(
            f"{self.name} biases one set of atoms, so the copies would not feel it: call "
            f"sim.remove({self.name!r}) first, and add a bias for each copy that is to have one"
        )


class Bias(OfVariables):
    """An energy of collective variables. Give the term as many as the function has leading arguments.

    An argument named `t` is the simulation's time, in ps.
    """

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._warn_of_jump()

    def replace(self, /, **changes: Any) -> Self:
        other = super().replace(**changes)
        if not self._jumps_in():
            other._warn_of_jump()
        return other

    def _warn_of_jump(self) -> None:
        if name := self._jumps_in():
            warnings.warn(
                f"the energy of {self.name} jumps where the torsion {name} passes from pi to -pi, which no "
                f"force stands for. Write md.math.wrap({name} - centre) for a difference of angles, or use "
                "md.Restraint",
                RuntimeWarning,
                stacklevel=4,
            )

    def _clean(self) -> None:
        super()._clean()
        self._clean_numbers()
        for key, parameter in self.traced.parameters.items():
            if parameter.unit == "rad" and abs(value := self.settings[key]) > 2.001 * math.pi:
                raise ValueError(f"{key} of {self.name} is {value:g}: give radians, as np.radians does")

    def _jumps_in(self) -> str | None:
        """A periodic variable at whose two ends the energy differs."""
        values = {**dict.fromkeys((TIME, *self.by_symbol), 1.0), **self.parameters}
        for name in (name for name, variable in self.by_symbol.items() if variable.periodic):
            ends = evaluate(self.traced.energy, values | {name: np.array([-math.pi, math.pi])})
            if np.ptp(ends) > 1e-6 * (1 + np.abs(ends).max()):
                return name
        return None

    def variable_names(self) -> list[str]:
        return list(self.traced.parameters)

    def parts_for(self, system: System, tilted: bool) -> Parts:
        return self._parts_of(self.traced.energy, system, tilted)

    def slope_parts(
        self, system: System, box: Floats | None, key: str, species: tuple[str, str] | None = None
    ) -> Parts:
        return self._parts_of(
            derivative(self.traced.energy, key), system, box is not None and not is_rectangular(box)
        )

    def _parts_of(self, energy: Real, system: System, tilted: bool) -> Parts:
        """On one coordinate of single atoms, it is one stage: a row like a bond's, in the fused kernel."""
        stages, values, driven = self.stages_in(system, tilted), self.parameters, TIME in energy.symbols
        (name, variable), *others = self.by_symbol.items()
        if others or not (isinstance(variable, InternalCoordinate) and variable.is_row(system, tilted)):
            return Parts(staged=(StagedPart(stages, energy, values, driven=driven),))
        # With a space, a parameter's name can be no coordinate's.
        renamed = {key: symbol(f" {key}") for key in values} | {name: symbol(variable.coordinate)}
        numbers = {f" {key}": value for key, value in values.items()} | {TIME: 0.0}
        row = np.array(variable.groups, np.int32).T
        part = ListedPart(variable.geometry, substitute(energy, renamed), row, numbers, "bias", driven=driven)
        return Parts(listed=(part,))
