"""A pair energy that is given by its values."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from ..base import checks
from ..base.checks import Floats
from ..expr.curve import as_curve, check_covers, interpolated, tabulate
from ..expr.graph import Real, symbol
from ..expr.math import maximum, minimum
from ..model.system import System
from .arrays import of_pair
from .by_species import choices, cleaned, names_in
from .interaction import ParameterInfo, TracedEnergy
from .pair import PairOverImages
from .parts import PerAtom, Values

_SUMMARY = "A pair energy that is interpolated in a table."


class Tabulated(PairOverImages):
    """A pair energy from a table, by a cubic spline. Below the first distance it goes on straight.

    Args:
        r: the distances in nm, ascending. They need not be evenly spaced.
        energy: in kJ/mol at each of them; or a dict of such rows by pairs of elements.
        cutoff: nm; the last distance unless given.
        slope: dU/dr in the same form, if it is known. The cubics then match it too.
        times_r: whether the table holds r times the energy, as those of the embedded atom model do.
        name: of the term.
        label: of its checkbox.
        **options: `scale`, which multiplies it, and those of any pair term but `tail`.
    """

    OPTIONS: ClassVar[Mapping[str, Any]] = {
        "r": None,
        "energy": None,
        **PairOverImages.OPTIONS,
        "slope": None,
        "times_r": False,
        "label": None,
    }

    def __init__(
        self,
        r: ArrayLike,
        energy: Any,
        cutoff: Any = None,
        *,
        slope: Any = None,
        times_r: bool = False,
        name: str = "tabulated",
        label: str | None = None,
        **options: Any,
    ) -> None:
        scale = {"scale": ParameterInfo(1.0, "", (0.0, 2.0))}
        traced = TracedEnergy("Tabulated", "Tabulated", _SUMMARY, symbol("scale") * symbol("phi"), scale)
        table = {"r": r, "energy": energy, "slope": slope, "times_r": times_r}
        super().__init__(traced, name, {**table, "cutoff": cutoff, "label": label, **options})

    def _clean(self) -> None:
        settings = self.settings
        settings["times_r"] = checks.flag("times_r", settings["times_r"])
        settings["r"] = checks.finite_array(f"r of {self.name}", settings["r"])
        if not isinstance(settings["label"], str | None):
            raise TypeError(f"label must be text, but got {settings['label']!r}")
        for key in ("energy", "slope")[: 1 + (settings["slope"] is not None)]:
            settings[key] = cleaned(
                f"{key} of {self.name}", settings[key], lambda what, y: as_curve(what, (settings["r"], y))[1]
            )
        energy, slope, last = settings["energy"], settings["slope"], float(settings["r"][-1])
        keys = [each.keys() if isinstance(each, dict) else None for each in (energy, slope)]
        if slope is not None and keys[0] != keys[1]:
            raise ValueError(
                f"slope of {self.name} is not for the same elements as its energy: give one for each"
            )
        if slope is not None:
            for rows in [(energy[key], slope[key]) for key in keys[0]] if keys[0] else [(energy, slope)]:
                as_curve(self.name, (settings["r"], *rows))
        for key in keys[0] or ():
            if len(names_in(key)) != 2:
                raise TypeError(f"energy of {self.name} has the key {key!r}: give pairs, as in ('Cu', 'Ni')")
            if not np.array_equal(energy.get(key[::-1], energy[key]), energy[key]):
                raise ValueError(
                    f"energy of {self.name} differs between {key} and {key[::-1]}: give that pair once"
                )
        settings["cutoff"] = last if settings["cutoff"] is None else settings["cutoff"]
        super()._clean()
        longest = max(self.cutoff.values()) if isinstance(self.cutoff, dict) else self.cutoff
        check_covers(self.name, settings["r"], longest)
        if self.tail:
            raise ValueError(f"the table of {self.name} says nothing of its tail: pass tail=False")

    @property
    def label(self) -> str:
        return self.settings["label"] or super().label

    def _curves(self, system: System) -> list[Floats]:
        """By the later of two species, and then by the earlier."""
        r, energy, slope = (self.settings[key] for key in ("r", "energy", "slope"))
        given = [energy] if slope is None else [energy, slope]
        if not isinstance(energy, dict):
            return [np.array([r, *given])]
        keys, count = choices(f"energy of {self.name}", energy, system), len(system.species[0])
        pairs = (keys[i * count + j] for i, j in itertools.product(range(count), repeat=2) if j <= i)
        return [np.array([r, *(each[key] for each in given)]) for key in pairs]

    def energy_in(self, system: System) -> tuple[Real, Values]:
        values, curves, which = super().energy_in(system)[1], self._curves(system), 0.0
        grid, table = tabulate(curves)
        if len(curves) > 1:
            later, earlier = maximum(*of_pair("species")), minimum(*of_pair("species"))
            which = later * (later + 1) / 2 + earlier
            values = {**values, "species": PerAtom(system.species[1].astype(np.float64))}
        energy = symbol("scale") * interpolated(symbol("table"), grid, symbol("r"), which)
        return energy / symbol("r") if self.times_r else energy, {**values, "table": table}
