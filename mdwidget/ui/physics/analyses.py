"""The analyses behind the plot pane's More menu. Each samples only while its page is on show."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ... import analysis
from ...analysis.base import Analysis
from ...plotting.charts import Chart
from ...simulation import Simulation
from .page import Menu

_MOST_ELEMENTS = 12
_SPECTRUM_SHOWN = 0.995  # of its area
_PAST_THE_PLATEAU = 1.5
# Remedies for a cell, and the same for the widget's controls.
_REMEDIES = {
    "set sim.deformation = None": "untick Deform, under Conditions",
    "call sim.move(atoms, 0)": "set its speed to 0, under Conditions",
    "use an integrator such as md.VelocityRescaling": "tick Thermostat",
    "use an integrator with inertia, such as md.VelocityRescaling": "choose another thermostat",
    "set sim.barostat = None": "untick Barostat",
    "md.Brownian": "Brownian dynamics",
    ", or raise max_lag": "",
    ": give the System a box": "",
    "give them velocities": "raise the temperature",
    "give wider limits": "press Restart",
}


class Kind(NamedTuple):
    label: str
    tab: str  # short enough to stand beside the other pages' names
    make: Callable[..., Analysis]  # of a simulation, and the choices of its menus by their names
    menus: tuple[str, ...] = ()
    every: int = 0  # steps between samples, if they must resolve the atoms' motion


_VACF = Kind("Velocity autocorrelation", "VACF", analysis.VelocityAutocorrelation, ("element",), 5)
ANALYSES = {
    "vacf": _VACF,
    "spectrum": _VACF._replace(label="Vibrational spectrum", tab="Spectrum"),
    "viscosity": Kind("Viscosity (Green–Kubo)", "Viscosity", analysis.GreenKuboViscosity, every=5),
    "structure_factor": Kind("Structure factor", "S(k)", analysis.StructureFactor, ("element",)),
    "density_profile": Kind("Density profile", "Density", analysis.DensityProfile, ("axis", "element")),
    "velocity_profile": Kind("Velocity profile", "Flow", analysis.VelocityProfile, ("axis",)),
    "heat_capacity": Kind("Heat capacity", "Capacity", analysis.HeatCapacity),
    "chemical_potential": Kind("Chemical potential (Widom)", "Widom", analysis.WidomInsertion, ("like",)),
}


def sampled_as(panel: str) -> str:
    """The panel whose samples and choices this one shows."""
    return "vacf" if panel == "spectrum" else panel


def menus(sim: Simulation, panel: str) -> list[Menu]:
    names, kinds = sim.system.species
    elements = [str(names[k]) for k in np.unique(np.delete(kinds, sim.system.sites))[:_MOST_ELEMENTS]]
    axes = {axis: f"Along {axis}" for axis in reversed("xyz"[: sim.system.dimensions])}
    usual = {"": "Across the flow"} if panel == "velocity_profile" else {}
    every = [Menu("axis", "Axis of the profile", usual | axes)]
    if len(elements) > 1:
        every.append(Menu("element", "Element", {"": "All atoms", **{each: each for each in elements}}))
        every.append(Menu("like", "Element to insert", {each: f"Insert {each}" for each in elements}))
    return [menu for menu in every if menu.name in ANALYSES[panel].menus]


def wanted_interval(measured: Analysis) -> int | None:
    """The steps between samples that a correlation function asks for, if it has had too few."""
    found = re.search(r"too sparse for the motion: sample every (\d+)", getattr(measured, "problem", ""))
    return int(found[1]) if found else None


def for_the_widget(text: str) -> str:
    for code, control in _REMEDIES.items():
        text = text.replace(code, control)
    return text


def charts_of(panel: str, measured: Analysis) -> tuple[Chart, ...]:
    if panel == "spectrum":
        assert isinstance(measured, analysis.VelocityAutocorrelation)
        return (measured.spectrum(),)
    return measured.charts()


def cropped(panel: str, charts: tuple[Chart, ...]) -> tuple[Chart, ...]:
    """Without the long, flat tail that would squeeze a correlation function or a spectrum into a corner."""
    x, plateau = charts[0].x, [rule.value for rule in charts[-1].rules if rule.axis == "x"]
    if panel == "spectrum" and len(x):
        area = np.cumsum(charts[0].series[0].y)
        end = 1.2 * x[np.argmax(area >= _SPECTRUM_SHOWN * area[-1])]
    elif panel in ("vacf", "viscosity") and plateau:
        end = _PAST_THE_PLATEAU * max(plateau)
    else:
        return charts
    count = max(int(np.searchsorted(x, end)), 8)

    def crop(chart: Chart) -> Chart:
        series = (
            replace(one, y=one.y[:count], error=None if one.error is None else one.error[:count])
            for one in chart.series
        )
        return replace(chart, x=chart.x[:count], series=tuple(series))

    return tuple(map(crop, charts))
