"""Interactions between every two atoms within a cutoff."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, ClassVar, TypeAlias

import numpy as np

from ..base import checks
from ..base.checks import Floats, Indices
from ..expr.autodiff import derivative
from ..expr.graph import ZERO, Real, symbol
from ..expr.math import where
from ..model.box import cell_of, too_small
from ..model.system import System
from .arrays import of_pair
from .by_species import check_elements, clean_elements
from .interaction import Interaction
from .parts import PAIR_PROPERTIES, ConstantPart, ListedPart, PairPart, Parts, PerAtom, Values
from .species import as_table, clean_by_species
from .tail import ValuesFor, tail_correction
from .truncation import TRUNCATIONS, at_cutoff, guarded

MOST_ATOMS_WITHOUT_CUTOFF = 20_000
SWITCH_FRACTION = 0.9
_CHOSEN = "chosen species"  # with its space, this can be no parameter's name

Linear: TypeAlias = Callable[[Real], Real]

_FROM_ATOMS: dict[str, Callable[[System, Indices, Indices], Floats]] = {
    "sigma": lambda system, i, j: (system.sigma[i] + system.sigma[j]) / 2,
    "epsilon": lambda system, i, j: np.sqrt(system.epsilon[i] * system.epsilon[j]),
    "qi": lambda system, i, j: system.charge[i],
    "qj": lambda system, i, j: system.charge[j],
    "mi": lambda system, i, j: system.mass[i],
    "mj": lambda system, i, j: system.mass[j],
}


class Pair(Interaction):
    """An energy of the distance `r` in nm, summed over the pairs of atoms that are not excluded.

    It may also take the `cutoff`, the charges `qi` and `qj`, the masses `mi` and `mj`, and `sigma` and
    `epsilon`, which are mixed by the Lorentz-Berthelot rules.

    Options:
        cutoff: nm; None takes all pairs, in open space only.
        truncation: "shifted", "plain", "force-shifted" or "switched".
        switch_distance: nm, where "switched" begins; 0.9 of the cutoff unless given.
        special_scale: multiplies the energy of the system's special pairs.
        tail: add the energy and pressure from beyond the cutoff, as if the fluid there were uniform,
            and give back what the truncation takes from the energy within it.

    A parameter, the cutoff, `sigma` and `epsilon` may each be a dict with a value per pair of species.
    """

    OPTIONS: ClassVar[Mapping[str, Any]] = {
        "cutoff": None,
        "truncation": "shifted",
        "switch_distance": None,
        "special_scale": 1.0,
        "tail": False,
    }
    PROPERTIES = ("sigma", "epsilon")

    def _clean(self) -> None:
        settings = self.settings
        checks.one_of("truncation", settings["truncation"], TRUNCATIONS)
        settings["special_scale"] = checks.number("special_scale", settings["special_scale"])
        for key, parameter in self.traced.parameters.items():
            settings[key] = self._clean_value(key, above=0 if parameter.positive else None)
        for key in ("cutoff", "switch_distance", *self.PROPERTIES):
            if settings.get(key) is not None:
                settings[key] = self._clean_value(key, at_least=0, above=0 if key == "cutoff" else None)
        settings["tail"] = checks.flag("tail", settings["tail"])
        if settings["cutoff"] is None and "cutoff" in self.traced.energy.symbols:
            raise ValueError(f"the energy of {self.name} depends on its cutoff: pass cutoff=, in nm")
        if settings["switch_distance"] is not None and settings["truncation"] != "switched":
            raise ValueError(
                "switch_distance has no effect here: pass truncation='switched', or leave it out"
            )

    def _clean_value(self, key: str, **limits: float | None) -> Any:
        value = self.settings[key]
        return (clean_by_species if isinstance(value, Mapping) else checks.number)(key, value, **limits)

    def values_in(self, system: System) -> dict[str, Any]:
        keys = (*self.traced.parameters, "cutoff", "switch_distance", *self.PROPERTIES)
        values = {key: self.settings[key] for key in keys if self.settings.get(key) is not None}
        from_atoms = self.traced.energy.symbols & {*self.PROPERTIES} - values.keys()
        if "epsilon" in from_atoms and (lacking := system.elements_without_epsilon()):
            raise ValueError(
                f"{self.name} needs an epsilon for {', '.join(lacking[:8])}, and only the noble gases have a "
                "usual one: give your force field's sigma= and epsilon=, in nm and kJ/mol, to the term or to "
                "the atoms, as in system.replace(sigma=0.3, epsilon=0.5). md.elastic_model needs none"
            )
        if from_atoms and system.mixing_conflict:
            raise ValueError(
                f"{self.name} cannot take sigma and epsilon from the file: {system.mixing_conflict}"
            )
        for key, value in values.items():
            if isinstance(value, dict):
                table = as_table(f"{key} of {self.name}", value, system)
                values[key] = table if table.size > 1 else table.item()
        if "cutoff" in values and self.truncation == "switched":
            values.setdefault("switch_distance", SWITCH_FRACTION * values["cutoff"])
            if np.any(values["switch_distance"] >= values["cutoff"]):
                raise ValueError(
                    f"switch_distance {np.max(values['switch_distance']):g} nm of {self.name} is not below "
                    f"its cutoff ({np.min(values['cutoff']):g} nm): make it smaller"
                )
        return values

    @property
    def _effective_truncation(self) -> str:
        """A tail correction restores the whole energy, so a shift is left out, which is exact."""
        return "plain" if self.tail and self.truncation == "shifted" else str(self.truncation)

    def energy_in(self, system: System) -> tuple[Real, Values]:
        """Before its truncation, and with the values that it needs."""
        return self.traced.energy, self.values_in(system)

    def _truncated(self, energy: Real) -> Real:
        return energy if self.cutoff is None else TRUNCATIONS[self._effective_truncation](guarded(energy))

    def parts_in(self, system: System, box: Floats | None) -> Parts:
        energy, values = self.energy_in(system)
        check_reach(self.name, values.get("cutoff"), system, box, self.TAKES_IMAGES)
        return self._parts_under(lambda energy: energy, energy, values, system, box)

    def variable_names(self) -> list[str]:
        used = [key for key in self.PROPERTIES if key in self.traced.energy.symbols]
        return [*self.traced.parameters, *used]

    def slope_parts(
        self, system: System, box: Floats | None, key: str, species: tuple[str, str] | None = None
    ) -> Parts:
        (given, values), share = self.energy_in(system), 1.0 if species is None else symbol(_CHOSEN)
        if species is not None:
            first, second = (np.equal(system.species[0], name) for name in species)
            values = {
                **values,
                _CHOSEN: (np.outer(first, second) | np.outer(second, first)).astype(np.float64),
            }
        return self._parts_under(lambda energy: derivative(energy, key) * share, given, values, system, box)

    def _parts_under(
        self, linear: Linear, given: Real, values: Values, system: System, box: Floats | None
    ) -> Parts:
        """The parts of `linear(given)`. Each is linear in the energy, so this serves derivatives too."""
        energy = linear(self._truncated(given))
        jumps = self.cutoff is not None and self._effective_truncation == "plain"
        parts = Parts(pair=(PairPart(energy, values, at_cutoff(energy) if jumps else ZERO),))
        if len(system.special):
            if self.cutoff is not None:
                energy = where(symbol("r") < symbol("cutoff"), energy, 0.0)
            rows = values_for_pairs(energy, values, system, system.special)
            rows["special_scale"] = self.special_scale
            special = ListedPart("bond", symbol("special_scale") * energy, system.special, rows, "special")
            parts += Parts(listed=(special,))
        if self.tail:
            if box is None:
                raise ValueError(f"open space has no density, so {self.name} has no tail: pass tail=False")
            whole = linear(given)
            own = [value.numbers for value in values.values() if isinstance(value, PerAtom)]
            values_for = partial(values_for_pairs, whole, values, system)
            tail = self._tail(
                partial(
                    tail_correction, self.name, whole, linear(given - self._truncated(given)), own, system
                ),
                values_for,
                system,
            )
            parts += Parts(constant=(tail,))
        return parts

    def _tail(
        self, correction: Callable[[ValuesFor], ConstantPart], values_for: ValuesFor, system: System
    ) -> ConstantPart:
        """Over all N^2 ordered pairs, each with the values that `values_for` gives."""
        return correction(values_for)


class PairOverImages(Pair):
    """As a pair energy, but in a small box it takes every periodic image within the cutoff.

    With `elements`, it refuses atoms of any others.
    """

    OPTIONS: ClassVar[Mapping[str, Any]] = {**Pair.OPTIONS, "elements": None}
    TAKES_IMAGES = True

    def _clean(self) -> None:
        super()._clean()
        clean_elements(self)

    def values_in(self, system: System) -> dict[str, Any]:
        check_elements(f"the term {self.name}", self.elements, system.species[0])
        return super().values_in(system)


def check_reach(
    name: str, cutoffs: float | Floats | None, system: System, box: Floats | None, takes_images: bool = False
) -> None:
    """With excluded or special pairs no term `takes_images`, since it is not clear which image is meant."""
    if cutoffs is None and box is None and system.n_atoms > MOST_ATOMS_WITHOUT_CUTOFF:
        raise ValueError(
            f"{name} has no cutoff, which allows at most {MOST_ATOMS_WITHOUT_CUTOFF} atoms, "
            f"but there are {system.n_atoms}: pass cutoff=, in nm"
        )
    if box is None or (takes_images and cutoffs is not None and not len(system.excluded_partners[1])):
        return
    # Rounded down, so that the number in a message is one that is accepted.
    most = math.floor(cell_of(box, system.dimensions).longest_cutoff * (1e4 + 1e-9)) / 1e4
    if cutoffs is None:
        raise ValueError(f"{name} needs a cutoff in a periodic box: pass cutoff= with at most {most:g} nm")
    if misfit := too_small(float(np.max(cutoffs)), box, system.dimensions):
        raise ValueError(
            f"cutoff {np.max(cutoffs):g} nm of {name} is more than {misfit[0]}: "
            f"use at most {most:g} nm, or {misfit[1]}"
        )


def values_for_pairs(energy: Real, values: Values, system: System, pairs: Indices) -> dict[str, Any]:
    """What each symbol of a pair energy, other than `r`, is for each of the given pairs."""
    i, j = pairs.T
    mixed: dict[str, Any] = {
        key: _FROM_ATOMS[key](system, i, j) for key in PAIR_PROPERTIES if key in energy.symbols
    }
    species = system.species[1]
    for key, value in values.items():
        if isinstance(value, PerAtom):
            mixed |= {end.name: value.numbers[atoms] for end, atoms in zip(of_pair(key), (i, j), strict=True)}
        else:
            mixed[key] = value[species[i], species[j]] if isinstance(value, np.ndarray) else value
    return mixed
