"""What every interaction has: a name, a traced energy, and the values of its parameters."""

import copy
import functools
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, NoReturn, Self

import numpy as np

from ..base import checks
from ..base.checks import Floats
from ..expr.graph import Real
from ..model.replicate import Copies
from ..model.system import System
from .parts import TIME, Parts

LONGEST_NAME = 100


@dataclass(frozen=True)
class ParameterInfo:
    default: float | None = None
    unit: str = ""
    slider: tuple[float, float] | None = None
    positive: bool = False


def Parameter(
    default: float | None = None,
    unit: str = "",
    slider: tuple[float, float] | None = None,
    positive: bool = False,
) -> Any:  # as for dataclasses.field: the argument's own annotation holds
    """The description of a parameter of an energy function, to use as that argument's default.

    Args:
        default: None makes the parameter required.
        unit: shown beside the slider.
        slider: the slider's lowest and highest value.
        positive: refuse zero and negative values.
    """
    return ParameterInfo(default, unit, slider, positive)


@dataclass(frozen=True, eq=False)
class TracedEnergy:
    """An energy function after tracing."""

    title: str
    label: str
    description: str
    energy: Real
    parameters: Mapping[str, ParameterInfo]
    options: Mapping[str, Any] = field(default_factory=dict)
    arguments: tuple[str, ...] = ()  # the symbols of a bias's collective variables


class Interaction(ABC):
    """One term of the energy. It never changes: `replace` and `Simulation.update` make a new one."""

    OPTIONS: ClassVar[Mapping[str, Any]] = {}
    REQUIRED: ClassVar[tuple[str, ...]] = ()  # options that cannot be left as None
    PROPERTIES: ClassVar[tuple[str, ...]] = ()  # symbols that come from the atoms unless given
    INTEGERS: ClassVar[tuple[str, ...]] = ()  # parameters that take whole numbers only
    BY_ROW: ClassVar[bool] = False  # whether a parameter may have a value for each row of atoms
    BY_ARM: ClassVar[bool] = False  # whether arguments x_ij and x_ik are one parameter x
    TAKES_IMAGES: ClassVar[bool] = False  # whether its cutoff may be more than half the box

    name: str
    traced: TracedEnergy
    settings: dict[str, Any]

    def __init__(self, traced: TracedEnergy, name: str, settings: Mapping[str, Any]) -> None:
        if not isinstance(name, str):
            raise TypeError(f"name must be text, but got {name!r}")
        if not name.strip() or not name.isprintable() or len(name) > LONGEST_NAME:
            raise ValueError(f"name {name[:40]!r} is unusable: give 1 to {LONGEST_NAME} printable characters")
        defaults = {key: parameter.default for key, parameter in traced.parameters.items()}
        vars(self).update(name=name, traced=traced, settings={**self.OPTIONS, **traced.options, **defaults})
        self._apply(settings)

    def _apply(self, changes: Mapping[str, Any]) -> None:
        known = [*self.settings, *(key for key in self.PROPERTIES if key in self.traced.energy.symbols)]
        for key in changes:
            if key == TIME and key not in known and key in self.traced.energy.symbols:
                raise TypeError(f"t of {self.name} is the time, which only steps change: rename the argument")
            if key not in known:
                raise TypeError(f"{self.traced.title} has no parameter {key!r}: {checks.suggest(key, known)}")
        vars(self)["settings"] = {**self.settings, **changes}
        for key in self.traced.parameters:
            if self.settings[key] is None:
                raise TypeError(f"{self.traced.title} needs a value for {key}: pass {key}=...")
        self._clean()

    @abstractmethod
    def _clean(self) -> None:
        """Check `settings` and replace each value by its clean form."""

    def _clean_numbers(self) -> None:
        """For a kind whose parameters are each one number."""
        for key, parameter in self.traced.parameters.items():
            above = 0 if parameter.positive else None
            self.settings[key] = checks.number(f"{key} of {self.name}", self.settings[key], above=above)

    @abstractmethod
    def parts_in(self, system: System, box: Floats | None) -> Parts:
        """The parts that the compiler needs for this system and box. Raises if the term does not fit them."""

    def parts_under_shear(self, system: System, box: Floats | None) -> Parts:
        """As `parts_in`, for a box that steps may tilt."""
        return self.parts_in(system, box)

    @abstractmethod
    def variable_names(self) -> list[str]:
        """The parameters that the energy can be differentiated by."""

    @abstractmethod
    def slope_parts(self, system: System, box: Floats | None, key: str, species: Any = None) -> Parts:
        """The parts of dU/d(key), with all the values of that variable shifting together.

        Of a variable that is given by species, `species` picks the one value that shifts.
        """

    def selected(self, system: System) -> Self:
        """With indices in place of any selections. A simulation holds only such terms."""
        return self

    def replicated(self, copies: Copies) -> Self:
        """The same interaction in every copy of its system."""
        return self

    @property
    def is_driven(self) -> bool:
        """Whether its energy takes the time."""
        return TIME in self.traced.energy.symbols and TIME not in self.traced.parameters

    @property
    def changes_with_time(self) -> bool:
        """Whether its energy differs from step to step at the same positions."""
        return self.is_driven

    @property
    def label(self) -> str:
        """The text of its checkbox."""
        usual = snake_case(self.traced.title), self.traced.label.lower().replace("-", "_")
        return self.traced.label if self.name in usual else self.name

    @property
    def description(self) -> str:
        """The first paragraph of its energy function's docstring, or the text of a Formula."""
        return self.traced.description

    @property
    def parameters(self) -> dict[str, Any]:
        """The values of the energy function's parameters."""
        return {key: copy.copy(self.settings[key]) for key in self.traced.parameters}

    def replace(self, /, **changes: Any) -> Self:
        """A copy with some parameters changed."""
        other = copy.copy(self)
        other._apply(changes)
        return other

    def __getattr__(self, key: str) -> Any:
        settings = vars(self).get("settings", {})
        if key not in settings:
            raise AttributeError(f"this interaction has no {key!r}: {checks.suggest(key, settings)}")
        return copy.copy(settings[key])

    def __setattr__(self, key: str, value: object) -> NoReturn:
        raise AttributeError(f"an interaction cannot be changed: use sim.update({self.name!r}, {key}=...)")

    def __repr__(self) -> str:
        defaults = {**self.OPTIONS, **self.traced.options}
        shown = [] if self.name == snake_case(self.traced.title) else [f"name={self.name!r}"]
        for key, value in self.settings.items():
            if getattr(value, "ndim", 0):
                shown.append(f"{key}=<{len(value)} rows>")
            elif isinstance(value, TracedEnergy):
                shown.append(f"{key}=<{value.energy!r:.60}>")
            elif isinstance(value, dict) and not all(isinstance(x, float) for x in value.values()):
                shown.append(f"{key}=<for {', '.join(map(str, value))}>")
            elif key not in defaults or value != defaults[key]:
                shown.append(f"{key}={value!r}")
        return f"{self.traced.title}({', '.join(shown)})"


def same_setting(one: Any, other: Any) -> bool:
    """For numbers, tables and traced functions, and dicts of them."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(same_setting(one[key], other[key]) for key in one)
    if isinstance(one, TracedEnergy) and isinstance(other, TracedEnergy):
        return one.energy.key == other.energy.key
    return np.array_equal(one, other)


@functools.lru_cache
def snake_case(title: str) -> str:
    letters = [
        "_" + letter if letter.isupper() and before.islower() else letter
        for before, letter in zip(" " + title, title, strict=False)
    ]
    return "".join(letters).lower()
