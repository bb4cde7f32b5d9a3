"""A term's parts as a page's sliders change them.

A page cannot make the parts again. So it has those of the widget's sliders in which every number of the
parts is linear, which is found by trying: that is nearly all, but none that changes a mesh or a table.
"""

from __future__ import annotations

import dataclasses
import warnings
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...backends.wasm.numbers import Numbers
from ...base.checks import Floats
from ...expr.node import Node, walk
from ...forces.fading import faded, fading
from ...forces.interaction import Interaction
from ...forces.metadynamics import Metadynamics
from ...forces.parts import ConstantPart, Parts
from ...model.box import volume
from ...model.system import System
from ..physics import materials, parameters

_WITH_VALUES = "pair", "listed", "compound", "staged", "many_body", "triplet", "constant"
_WITHIN = 0.618  # of a slider's range: where it is tried
_BISECTIONS = 8


@dataclass(frozen=True, eq=False)
class Slider:
    spec: parameters.SliderSpec
    value: float
    low: float
    high: float
    place: int  # among the page's numbers
    is_of_atoms: bool  # a sigma or an epsilon that the term leaves to the atoms until this slider moves

    @property
    def trial(self) -> float:
        inside = self.low + _WITHIN * (self.high - self.low)
        return round(inside) if self.spec.whole else inside


def with_numbers(parts: Parts, change: Callable[[Floats], Floats]) -> Parts:
    """With each of its values changed, in a fixed order. `change` takes and gives a flat array."""

    def changed(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            return change(value.astype(np.float64).ravel()).reshape(value.shape)
        return float(change(np.array([value], np.float64))[0]) if isinstance(value, int | float) else value

    kinds = {
        kind: tuple(
            replace(part, values={key: changed(value) for key, value in part.values.items()})
            for part in getattr(parts, kind)
        )
        for kind in _WITH_VALUES
    }
    kinds["constant"] = tuple(replace(part, energy=changed(part.energy)) for part in kinds["constant"])
    return replace(parts, **kinds)


def _numbers_of(parts: Parts) -> Floats:
    found = [np.zeros(0)]

    def note(values: Floats) -> Floats:
        found.append(values)
        return values

    with_numbers(parts, note)
    return np.concatenate(found)


def _filled(parts: Parts, numbers: Floats) -> Parts:
    def take(values: Floats) -> Floats:
        nonlocal numbers
        taken, numbers = numbers[: len(values)], numbers[len(values) :]
        return taken

    return with_numbers(parts, take)


def _form(item: Any) -> Any:
    """Equal for equal data."""
    if isinstance(item, Node):
        return item.key
    if isinstance(item, np.ndarray):
        return item.shape, item.tobytes()
    if dataclasses.is_dataclass(item):
        return _form(vars(item))
    if isinstance(item, Mapping):
        return [(key, _form(value)) for key, value in item.items()]
    return [_form(each) for each in item] if isinstance(item, tuple | list) else item


def _read_by_tables(parts: Parts) -> set[str]:
    """The values at which the host looks something up."""
    graphs = [graph for part in parts.pair for graph in (part.energy, part.jump)]
    reads = (node for node in walk(graphs) if node.op in ("entry", "coefficient"))
    return {name for node in reads if "r" not in node.symbols for name in node.symbols}


class PageTerm:
    """`parts_of` makes the parts of this term or of a changed copy, where they act now."""

    def __init__(
        self,
        term: Interaction,
        parts_of: Callable[[Interaction], Parts],
        system: System,
        box: Floats | None,
        numbers: Numbers,
        has_sliders: bool,
    ) -> None:
        self.term, self._parts_of, self._system, self._box, self._numbers = (
            term,
            parts_of,
            system,
            box,
            numbers,
        )
        self._of_atoms = parameters.from_atoms(term, system)
        self._tried: dict[object, Parts] = {}
        self._tagged: dict[object, Parts] = {}
        self.parts = self._parts({}, explicit=False)
        self.sliders: list[Slider] = []
        settings = parameters.settings(term, system)
        for spec in parameters.slider_specs(term, system) if has_sliders else ():
            value, (low, high) = spec.number(settings[spec.key]) or 0.0, spec.limits(system, box)
            slider = Slider(spec, value, value, value, numbers.given(value), spec.key in self._of_atoms)
            slider = replace(
                slider, low=self._end(slider, min(low, value)), high=self._end(slider, max(high, value))
            )
            if slider.low < slider.high and self._follows(slider):
                self.sliders.append(slider)

    def _end(self, slider: Slider, wanted: float) -> float:
        """As far towards it as the term allows, since the page cannot ask."""
        allowed, refused, end = slider.value, wanted, wanted
        for _ in range(_BISECTIONS):
            end = round(end) if slider.spec.whole else end
            allowed, refused = (end, refused) if self._allows(slider, end) else (allowed, end)
            if allowed == wanted:
                break
            end = (allowed + refused) / 2
        return allowed

    def _allows(self, slider: Slider, value: float) -> bool:
        """As the widget's sliders require."""
        try:
            term = self.changed({slider: value}, slider.is_of_atoms)
        except ValueError:
            return False
        was, now = (parameters.undefined_at(each, self._system) is None for each in (self.term, term))
        return (now or not was) and not (term.TAKES_IMAGES and materials.gains_a_step(self.term, term))

    def changed(self, values: Mapping[Slider, float], explicit: bool) -> Interaction:
        settings = {slider.spec.key: slider.spec.setting(value) for slider, value in values.items()}
        settings = (self._of_atoms if explicit else {}) | settings
        with warnings.catch_warnings(action="ignore"):
            return self.term.replace(**settings) if settings else self.term

    def _parts(self, values: Mapping[Slider, float], explicit: bool) -> Parts:
        key = *values.items(), explicit and bool(self._of_atoms)
        if key not in self._tried:
            with warnings.catch_warnings(action="ignore"):
                parts = self._parts_of(self.changed(values, explicit))
            size = np.inf if self._box is None else volume(self._box)
            constant = (
                replace(part, energy=0.0)
                if part.formula is not None
                else ConstantPart(part.energy + part.energy_volume / size)
                for part in parts.constant
            )
            self._tried[key] = replace(parts, constant=tuple(constant))
        return self._tried[key]

    def _line(
        self, sliders: Collection[Slider], explicit: bool, finish: Callable[[Parts], Parts]
    ) -> tuple[Floats, dict[Slider, Floats]]:
        """The numbers as they are, and their slopes."""
        slopes = {}
        for each in sliders:
            low, high = (_numbers_of(finish(self._parts({each: x}, explicit))) for x in (each.low, each.high))
            with np.errstate(invalid="ignore"):
                slopes[each] = np.where(low == high, 0.0, (high - low) / (each.high - each.low))
        return _numbers_of(finish(self._parts({}, explicit))), slopes

    def _is_linear(self, sliders: list[Slider], explicit: bool) -> bool:
        """The last is new. It is tried at its ends, and within them together with the others."""
        last = sliders[-1]
        trials = [{last: last.low}, {last: last.high}, {each: each.trial for each in sliders}]
        form = _form(with_numbers(self._parts({}, explicit), np.zeros_like))
        if any(_form(with_numbers(self._parts(each, explicit), np.zeros_like)) != form for each in trials):
            return False
        now, slopes = self._line(sliders, explicit, lambda parts: parts)
        for values in trials:
            moves = [slopes[each] * (value - each.value) for each, value in values.items()]
            found = _numbers_of(self._parts(values, explicit))
            if not np.allclose(now + sum(moves), found, rtol=1e-9, atol=1e-9 * sum(map(np.abs, moves))):
                return False
        return True

    def _follows(self, slider: Slider) -> bool:
        if isinstance(self.term, Metadynamics):  # its hills' grid is fixed
            return slider.spec.key == "height"
        if slider.spec.key in _read_by_tables(self.parts):
            return False
        try:
            sliders = [*self.sliders, slider]
            plain = slider.is_of_atoms or self._is_linear([x for x in sliders if not x.is_of_atoms], False)
            return plain and self._is_linear(sliders, True)
        except ValueError:  # the term refuses these values together
            return False

    def tagged(self, off: Collection[str], explicit: bool) -> Parts:
        """While terms of these geometries are `off`, with tags for the numbers that sliders change."""
        explicit = explicit and any(each.is_of_atoms for each in self.sliders)
        marked = fading(self.parts, off)
        key = explicit, *(part.fades for part in (*marked.listed, *marked.compound))
        if key not in self._tagged:

            def finish(parts: Parts) -> Parts:
                parts = fading(parts, off)
                listed, compound = (
                    tuple(replace(faded(part), fades=False) for part in own)
                    for own in (parts.listed, parts.compound)
                )
                return replace(parts, listed=listed, compound=compound)

            sliders = [each for each in self.sliders if explicit or not each.is_of_atoms]
            now, slopes = self._line(sliders, explicit, finish)
            offsets = now - sum(slope * each.value for each, slope in slopes.items())
            numbers = self._numbers.linear(offsets, {each.place: slope for each, slope in slopes.items()})
            parts = _filled(finish(self._parts({}, explicit)), numbers)
            constant = (
                part
                if part.formula is None
                else ConstantPart(self._numbers.constant(part.formula, part.values))
                for part in parts.constant
            )
            self._tagged[key] = replace(parts, constant=tuple(constant))
        return self._tagged[key]
