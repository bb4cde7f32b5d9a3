"""CMAP: a correction map of two torsions, as CHARMM and ff19SB have for each residue's phi and psi."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from ...base import checks
from ...base.checks import Indices
from ...expr.graph import Real, symbol
from ...expr.spline import Table
from ...expr.tabulated import coefficients, interpolated
from ...model.replicate import Copies
from ...model.system import System
from ..compound import coordinate
from ..interaction import ParameterInfo, TracedEnergy
from .listed import Compound

_TURNS = np.array([[0, math.tau]] * 2)
_TORSIONS = coordinate("dihedral", range(4)), coordinate("dihedral", range(4, 8))
_MAP = interpolated(
    symbol("table maps"), [symbol("map points")] * 2, _TURNS, True, _TORSIONS, symbol("map start")
)
_TRACED = TracedEnergy(
    "CMAP",
    "CMAP",
    "A correction to two torsions together, as a bicubic spline through a map of energies.",
    symbol("scale") * _MAP,
    {"scale": ParameterInfo(1.0, "", (0.0, 3.0))},
)


class CMAP(Compound):
    """An energy of two torsions, from a map: a periodic bicubic spline through its values.

    Args:
        indices: rows of eight atoms: the first torsion's, then the second's.
        maps: square arrays in kJ/mol. `[i, j]` is for the two angles at 2 pi i / n and 2 pi j / n.
        map_numbers: which map each row takes.
        scale: multiplies the energy.
        name: of the term.
    """

    OPTIONS: ClassVar[Mapping[str, Any]] = {"indices": None, "maps": None, "map_numbers": 0}
    shown = symbol("scale") * Real("map", (symbol("phi"), symbol("psi"))), ("phi", "psi")

    def __init__(
        self, indices: ArrayLike, maps: Iterable[ArrayLike], map_numbers: ArrayLike = 0,
        scale: ArrayLike = 1.0, *, name: str = "cmap",
    ) -> None:  # fmt: skip
        super().__init__(
            _TRACED, name, {"indices": indices, "maps": maps, "map_numbers": map_numbers, "scale": scale}
        )

    def _clean(self) -> None:
        super()._clean()
        settings = self.settings
        if settings["maps"] is not vars(self).get("_fitted", [None])[0]:
            maps = tuple(checks.finite_array(f"a map of {self.name}", each) for each in settings["maps"])
            if not maps or any(
                each.ndim != 2 or len(each) != each.shape[1] or len(each) < 2 for each in maps
            ):
                raise ValueError(f"maps of {self.name} must be a list of square arrays, of at least 2 by 2")
            fits = [coefficients(np.pad(each, (0, 1), "wrap"), periodic=True).ravel() for each in maps]
            settings["maps"], starts = maps, np.cumsum([0, *map(len, fits)])
            vars(self)["_fitted"] = maps, Table(np.concatenate(fits)), starts
        what, count = f"map_numbers of {self.name}", len(settings["maps"])
        numbers = checks.one_each(what, settings["map_numbers"], len(settings["indices"]), of="row")
        if not np.isin(numbers, np.arange(count)).all():
            raise ValueError(f"{what} must be whole numbers from 0 to {count - 1}")
        settings["map_numbers"] = numbers.astype(np.int32)

    def values_in(self, system: System, rows: Indices) -> dict[str, Any]:
        (maps, table, starts), numbers = vars(self)["_fitted"], self.settings["map_numbers"]
        points = np.array([len(each) + 1.0 for each in maps])
        own = {
            "map points": points[numbers] if np.ptp(points) else points[0],
            "map start": starts[numbers] * 1.0,
        }
        return super().values_in(system, rows) | own | {"table maps": table}

    def replicated(self, copies: Copies) -> Self:
        scale = np.tile(self.scale, copies.count) if np.ndim(self.scale) else self.scale
        numbers = np.tile(self.map_numbers, copies.count)
        return self.replace(indices=copies.rows(self.indices), map_numbers=numbers, scale=scale)
