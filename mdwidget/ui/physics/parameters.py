"""What the Terms drawer shows of an interaction: its formula, and a slider's range for each parameter."""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...base.checks import Floats
from ...base.constants import COULOMB_CONSTANT
from ...expr.autodiff import derivative
from ...expr.dimensions import Dimension, dimensions
from ...expr.evaluate import evaluate
from ...expr.graph import Real, rebuild, substitute, symbol
from ...expr.mathml import typeset
from ...expr.node import walk
from ...forces.bias import Bias, OfVariables
from ...forces.by_species import stem_of
from ...forces.catalogue.external import NO_WALL
from ...forces.custom.base import Custom
from ...forces.custom.cmap import CMAP
from ...forces.custom.nonbonded import CustomGB
from ...forces.interaction import Interaction, ParameterInfo, TracedEnergy
from ...forces.listed import Angle, External, Torsion
from ...forces.metadynamics import Metadynamics
from ...forces.pair import Pair, values_for_pairs
from ...forces.parts import TIME
from ...forces.registry import catalogue_name, class_name
from ...forces.tabulated import Tabulated
from ...forces.two_functions import TwoFunctions
from ...forces.variables import CollectiveVariable
from ...model.box import cell_of
from ...model.system import System
from . import materials

_UNITS = {"sigma": "nm", "epsilon": "kJ/mol", "cutoff": "nm"}
_CENTRE = ("cx", "cy", "cz")
_MOST_SPECIES = 32  # whose sizes a slider turns into a table
_LARGEST = 1e30  # of an energy or a force that single precision can still add up
_NEAR = 0.8, 1.2  # of a material's lengths and exponents, to which its energy is very sensitive


@dataclass(frozen=True)
class SliderSpec:
    """The setting `key` is the slider's number times `pattern`: a number, one per row, or a dict of them."""

    key: str
    pattern: Any
    unit: str
    low: float
    high: float
    is_factor: bool
    whole: bool
    takes_images: bool = False  # so that a cutoff need not fit the box

    def setting(self, number: float) -> Any:
        return _scaled(self.pattern, number)

    def number(self, setting: Any) -> float | None:
        """The number that gives this setting. None if the setting is no multiple of the pattern."""
        if type(setting) is not type(self.pattern) or _keys(setting) != _keys(self.pattern):
            return None
        values, pattern = _flat(setting), _flat(self.pattern)
        largest = np.abs(pattern).argmax()
        number = float(values[largest] / pattern[largest])
        return number if np.allclose(values, number * pattern, rtol=1e-9, atol=0) else None

    def limits(self, system: System, box: Floats | None) -> tuple[float, float]:
        if self.key != "cutoff" or box is None:
            return self.low, self.high
        fits = longest_cutoff(system, box) / float(_flat(self.pattern).max())
        is_small = self.takes_images and fits < self.low / _NEAR[0]  # for the first value already
        return self.low, self.high if is_small else min(self.high, fits)


def longest_cutoff(system: System, box: Floats | None) -> float:
    """The longest cutoff that fits this box and the starting one, which Reset goes back to."""
    if box is None or system.box is None:
        return np.inf
    return min(cell_of(each, system.dimensions).longest_cutoff for each in (box, system.box))


def slider_specs(term: Interaction, system: System) -> list[SliderSpec]:
    values, used = settings(term, system), shown_energy(term, system).symbols
    keys = [key for key in term.variable_names() if key in used and key in (*term.traced.parameters, *_UNITS)]
    keys += ["cutoff"] * ("cutoff" in term.OPTIONS)
    if class_name(term):  # its formula shows only a part of it
        keys = list(dict.fromkeys([*term.traced.parameters, *keys]))
    if term.TAKES_IMAGES:
        keys = materials.adjustable(term)
    guessed = _guessed_dimensions(term)
    found = []
    for key in keys:
        if values.get(key) is None or not _flat(values[key]).size:
            continue
        info = term.traced.parameters.get(key) or ParameterInfo(unit=_UNITS[key])
        unit = info.unit or ("" if info.slider or key not in guessed else guessed[key].unit)
        distinct = np.unique(_flat(values[key]))
        sizes, whole = distinct[distinct != 0], key in term.INTEGERS
        if len(distinct if unit == "rad" else sizes) <= 1:  # an angle of 0 is one like any other
            value = float(sizes[0]) if len(sizes) else 0.0
            pattern = _scaled(values[key], 1.0, value) if value else _scaled(values[key], 0.0, 1.0, 1.0)
            ends = _range(key, value, unit, info)
            if variable := _centred_on(term, key):
                unit, ends = unit or variable.unit, _reach(variable, value, system, info)
            ends = _for_material(term, key, unit, pattern, value, ends)
            found.append(SliderSpec(key, pattern, unit, *ends, False, whole, term.TAKES_IMAGES))
        elif not whole:
            low, high = (
                (0.5, 1.5)
                if unit in ("nm", "rad") and not isinstance(term, Metadynamics)
                else (0.05 * info.positive, 3.0)
            )
            ends = _for_material(term, key, unit, values[key], None, (low, high))
            found.append(SliderSpec(key, values[key], "\u00d7", *ends, True, False, term.TAKES_IMAGES))
    return found


def _for_material(
    term: Interaction, key: str, unit: str, pattern: Any, value: float | None, ends: tuple[float, float]
) -> tuple[float, float]:
    """A slider's ends, narrowed where a material needs it. The slider of a factor has no `value`."""
    first = 1.0 if value is None else value
    if key == "cutoff" and term.TAKES_IMAGES:
        last = float(term.r[-1] / _flat(pattern).max()) if isinstance(term, Tabulated) else np.inf
        return _NEAR[0] * first, max(first, min(_NEAR[1] * first, last))
    if not materials.is_built_in(term) or first <= 0:
        return ends
    low, high = (0.0, 2.0) if unit == "kJ/mol" else _NEAR
    return max(ends[0], low * first), min(ends[1], high * first)


def _guessed_dimensions(term: Interaction) -> dict[str, Dimension]:
    """Dimensional analysis knows lengths by their names, and no times."""
    energy, parameters = term.traced.energy, list(term.traced.parameters)
    if isinstance(term, Metadynamics | CMAP | CustomGB) or term.is_driven:
        return {}
    if isinstance(term, Tabulated):
        return {}
    if isinstance(term, TwoFunctions):
        summed, outer = (term.settings[key] for key in term.FUNCTIONS)
        if not (isinstance(summed, TracedEnergy) and isinstance(outer, TracedEnergy)):
            return {}
        energy = substitute(energy, {term.FUNCTIONS["energy"][-1]: summed.energy})
    if term.BY_ARM:
        energy = substitute(
            energy, {x: symbol(stem_of(x)) for x in energy.symbols if stem_of(x) in parameters}
        )
    if isinstance(term, Bias):
        lengths = [key for key, variable in term.by_symbol.items() if variable.unit == "nm"]
        free = [symbol(key) for key in ("r", "x", "y", "z") if key not in parameters]
        names = {key: symbol(f"{key} ") for key in term.by_symbol} | dict(zip(lengths, free, strict=False))
        return dimensions(substitute(energy, names), parameters) if len(lengths) <= len(free) else {}
    return dimensions(energy, parameters)


def _centred_on(term: Interaction, key: str) -> CollectiveVariable | None:
    """The variable of a bias whose energy stays the same when it and this parameter shift together."""
    if not isinstance(term, Bias):
        return None
    energy, trials = term.traced.energy, np.array([-2.3, -0.4, 0.13, 0.7, 2.9])
    for name, variable in term.by_symbol.items():
        values = {TIME: 0.3, **dict.fromkeys(term.by_symbol, 0.37), **term.parameters}
        values[name] = values[key] + trials
        with np.errstate(all="ignore"):
            along, against = (evaluate(derivative(energy, each), values) for each in (name, key))
        if np.any(along) and np.allclose(along, -against, rtol=1e-9, atol=0):
            return variable
    return None


def _reach(
    variable: CollectiveVariable, value: float, system: System, info: ParameterInfo
) -> tuple[float, float]:
    """The values that a variable can be held at."""
    low, high = sorted(info.slider) if info.slider else variable.bounds
    if high < np.inf:
        return low, high
    farthest = float(np.linalg.norm(cell_of(system.box, system.dimensions).heights)) / 2
    high = 2.5 * max(value, variable(system), atom_size(system))
    return low, min(high, farthest) if variable.kind == "distance" and farthest else high


def _range(key: str, value: float, unit: str, info: ParameterInfo) -> tuple[float, float]:
    if info.slider:
        low, high = sorted(info.slider)
        if low <= value <= high and not 0 < abs(value) < (high - low) / 50:
            return low, high
    if key == "cutoff":
        return 0.4 * value, 2 * value
    if key == "sigma" and value:
        return 0.5 * value, 1.5 * value
    if value > 0:
        return (0.1 * value if info.positive or unit == "nm" else 0.0), 3 * value
    return (3 * value, -3 * value) if value else (-1.0 * (key not in _UNITS), 1.0)


def settings(term: Interaction, system: System) -> dict[str, Any]:
    return term.settings | from_atoms(term, system)


def from_atoms(term: Interaction, system: System) -> dict[str, Any]:
    """The sigma and epsilon that a pair term leaves to the atoms, as settings that mean the same."""
    if not isinstance(term, Pair):
        return {}
    found: dict[str, Any] = {}
    for key in Pair.PROPERTIES:
        if key not in term.traced.energy.symbols or term.settings.get(key) is not None:
            continue
        values, (names, species) = getattr(system, key), system.species
        first = np.unique(species, return_index=True)[1]
        if values.min() == values.max():
            found[key] = float(values[0])
        elif len(names) <= _MOST_SPECIES and np.array_equal(values, values[first][species]):
            pairs = np.array(list(itertools.combinations_with_replacement(range(len(names)), 2)))
            mixed = _flat(values_for_pairs(term.traced.energy, {}, system, first[pairs])[key]).tolist()
            found[key] = {(names[i], names[j]): value for (i, j), value in zip(pairs, mixed, strict=True)}
    return found


def _keys(setting: Any) -> Any:
    return sorted(setting) if isinstance(setting, dict) else np.shape(setting)


def _flat(setting: Any) -> Floats:
    return np.ravel([setting[key] for key in sorted(setting)] if isinstance(setting, dict) else setting)


def _scaled(setting: Any, times: float, over: float = 1.0, plus: float = 0.0) -> Any:
    if isinstance(setting, dict):
        return {key: value * times / over + plus for key, value in setting.items()}
    return setting * times / over + plus


def shown_energy(term: Interaction, system: System) -> Real:
    """The energy, less a field's parts that cannot act here: a third dimension, charge, an absent wall."""
    energy = term.traced.energy
    if not isinstance(term, External):
        return energy
    absent = {key for key, value in term.parameters.items() if np.all(np.abs(value) == NO_WALL)}
    done: dict[str, Real] = {}
    for node in walk([energy]):
        if node.op == "where" and node.args[0].symbols & absent and node.args[2].op == "constant":
            done[node.key] = node.args[2]
        else:
            done[node.key] = rebuild(node, [done[arg.key] for arg in node.args]) if node.args else node
    zeros = ["z"] * (system.dimensions == 2) + ["q"] * (not system.charge.any())
    zeros += ["z0"] * (system.dimensions == 2 and "z0" not in term.settings)
    if catalogue_name(term) == "SphericalContainer":
        zeros += () if any(np.any(term.settings[key]) for key in _CENTRE) else _CENTRE
    return substitute(done[energy.key], dict.fromkeys(zeros, 0.0))


def formula(term: Interaction, system: System) -> str:
    if isinstance(term, Custom | CMAP):
        return typeset(*term.shown)
    if term.TAKES_IMAGES:
        return materials.markup(term, system)
    coordinates = {
        Angle: ["theta"],
        Torsion: ["phi"],
        External: list("xyz"[: system.dimensions]),
    }
    names = next((names for kind, names in coordinates.items() if isinstance(term, kind)), ["r"])
    names = list(term.by_symbol) if isinstance(term, OfVariables) else names
    names += [TIME] * term.is_driven
    return typeset(shown_energy(term, system), names, {"k_e": COULOMB_CONSTANT}, positive=["sigma"])


def atom_size(system: System) -> float:
    return float(system.sigma.max()) or 0.3


def undefined_at(term: Interaction, system: System) -> float | None:
    """A distance that atoms can have at which a pair term's energy or force is infinite or no number."""
    if not isinstance(term, Pair):
        return None
    first = np.unique(system.species[1], return_index=True)[1][:_MOST_SPECIES]
    pairs = np.array(list(itertools.combinations_with_replacement(first, 2)))
    energy, given = term.energy_in(system)
    values = values_for_pairs(energy, given, system, pairs)
    far = np.asarray(values.get("cutoff", 10 * atom_size(system)))
    r = np.linspace(np.minimum(0.5 * atom_size(system), far / 2), far, 64).reshape(64, -1)
    with np.errstate(all="ignore"):
        sizes = sum(np.abs(evaluate(part, {**values, "r": r})) for part in (energy, derivative(energy, "r")))
    bad = np.broadcast_to(r, (64, len(pairs)))[~np.broadcast_to(sizes < _LARGEST, (64, len(pairs)))]
    return float(bad.min()) if bad.size else None
