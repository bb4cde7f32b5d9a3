"""A free energy over one or two collective variables."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from ..base.checks import Floats
from ..core.observables import name_of
from ..core.stepper import Stepper
from ..forces.bias import OfVariables
from ..forces.hills import Hills
from ..forces.metadynamics import Metadynamics, metadynamics_terms
from ..plotting.charts import Chart, Series
from ..plotting.maps import Map
from ..plotting.style import PALETTE
from .series import axis_label

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LABEL = "Free energy (kJ/mol)"

_UNREACHED = 1e-3  # of a hill


@dataclass(frozen=True, eq=False, repr=False)
class FreeEnergy:
    """Minus kT times the logarithm of the variables' probability density, with its lowest value at 0.

    Attributes:
        grid: an array of points for each variable.
        values: in kJ/mol, with an axis for each variable; NaN where nothing is known.
        errors: one standard error of each value, and so 0 at the lowest; None for metadynamics.
        hills: of metadynamics, with the arrays `times`, `heights`, `centres` and `widths`; else None.
    """

    grid: tuple[Floats, ...]
    values: Floats
    labels: tuple[str, ...]
    caption: str
    errors: Floats | None = None
    hills: Hills | None = None

    def __repr__(self) -> str:
        return f"<FreeEnergy over {' and '.join(self.labels)}: {self.caption}>"

    def chart(self) -> Chart | Map:
        """What `plot` draws: a Chart for one variable, and a Map for two."""
        if len(self.grid) == 1:
            curve = Series("free_energy", "Free energy", self.values, PALETTE[0], error=self.errors)
            return Chart(
                "Free energy", "s", self.labels[0], _LABEL, self.grid[0], (curve,), caption=self.caption
            )
        (x, y), (x_label, y_label) = self.grid, self.labels
        latest = tuple(self.hills.centres[-1].tolist()) if self.hills else None
        return Map(
            "Free energy", x_label, y_label, _LABEL, x, y, self.values, self.errors, self.caption, latest
        )

    def plot(self, other: FreeEnergy | None = None, *, labels: tuple[str, str] = ("A", "B")) -> Figure:
        """A matplotlib figure. For one variable, `other` is laid over it."""
        chart = self.chart()
        if other is None:
            return chart.plot()
        second = other.chart() if isinstance(other, FreeEnergy) else None
        if not (isinstance(chart, Chart) and isinstance(second, Chart)):
            raise TypeError("only a free energy of one variable can be laid over another of one variable")
        return chart.plot(replace(second, x_label=chart.x_label), labels=labels)

    def to_csv(self, path: str | os.PathLike[str]) -> None:
        """Write a CSV table, with a row for each point of the grid."""
        self.chart().to_csv(path)


def of_metadynamics(stepper: Stepper, name: str | None) -> FreeEnergy:
    field = stepper.context.forcefield
    known = [term.name for term in metadynamics_terms(field.interactions)]
    if not known:
        raise ValueError("a free energy needs hills: call sim.add(md.Metadynamics([...])), and run")
    if name is None and len(known := list(field.hills) or known[:1]) > 1:
        raise ValueError(f"there are several terms with hills: name one of {', '.join(map(repr, known))}")
    term = field.named(name or known[0])
    if not isinstance(term, Metadynamics):
        raise ValueError(f"{term.name} leaves no hills, so it knows no free energy: use {known[0]!r}")
    if not (hills := field.hills.get(term.name)):
        raise ValueError(f"{term.name} has left no hill yet: run at least {term.every} steps with it on")
    grid, bias = hills.on_grid()
    labels = [axis_label(name_of(stepper, variable), variable) for variable in term.variables]
    values = (bias.max() - bias) / term.filling
    caption = f"{len(hills):,} hill{'s' * (len(hills) > 1)}; the last was {hills.heights[-1]:.2g} kJ/mol high"
    if bias.min() < _UNREACHED * hills.heights.max():
        caption += "; where it is flat at the top, none has reached"
    biases = (each for each in field.interactions if isinstance(each, OfVariables) and each is not term)
    if others := [each.label for each in biases if each.name in field.enabled]:
        caption += f"; it includes the bias of {' and '.join(others)}"
    return FreeEnergy(grid, np.asarray(values), tuple(labels), caption, hills=hills)
