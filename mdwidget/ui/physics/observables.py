"""The plot pane's pages of what a run observes, and of the free energies that its metadynamics finds."""

import math
from dataclasses import replace

import numpy as np

from ...forces.metadynamics import Metadynamics, metadynamics_terms
from ...observing.blocks import scaled
from ...observing.free_energy import of_metadynamics
from ...observing.series import TimeSeries
from ...plotting.charts import Chart, Rule
from ...plotting.maps import Map
from ...plotting.style import TOTAL_COLOUR
from ...simulation import Simulation
from .changes import listed
from .page import Menu, Page

OBSERVABLE, FREE_ENERGY = "observable:", "free_energy:"  # before a name, they make that of its page
TIME, HISTOGRAM, AGAINST = "", "histogram", "against:"  # the values of an observable's menu
_BINS = (12, 60)
_MOST_LISTED = 3  # means of a dict's entries


def pages_of(sim: Simulation) -> dict[str, str]:
    """The label of each page, by its name."""
    hills = [term.name for term in metadynamics_terms(sim.interactions)]
    pages = {OBSERVABLE + name: name for name in sim.observables}
    return pages | {FREE_ENERGY + name: "Free energy" + f": {name}" * (len(hills) > 1) for name in hills}


def opening_page(sim: Simulation) -> str | None:
    """The free energy that is being filled in, or else the first observable."""
    filling = [FREE_ENERGY + t.name for t in metadynamics_terms(sim.interactions) if t.name in sim.enabled]
    return next(iter([*filling, *(OBSERVABLE + name for name in sim.observables)]), None)


def series_of(sim: Simulation) -> dict[str, TimeSeries]:
    """Each observable by its name, and each entry of one that gives a dict as `name[key]`."""
    whole = sim.observables
    entries = {f"{name}[{key}]": series[key] for name, series in whole.items() for key in series.keys}
    return whole | {name: series for name, series in entries.items() if name not in whole}


def menus(sim: Simulation, name: str, choices: dict[str, str]) -> list[Menu]:
    """Which entry of a dict to show, and what to plot it against."""
    every, found, shown = series_of(sim), [], name
    if keys := every[name].keys:
        found.append(Menu("entry", "Entry", {name: "All entries", **{f"{name}[{key}]": key for key in keys}}))
        shown = found[0].chosen(choices)
    options = {TIME: "Against time", HISTOGRAM: "Histogram"}
    if not every[shown].keys:
        others = (other for other, series in every.items() if other != shown and not series.keys)
        options |= {AGAINST + other: f"Against {other}" for other in others}
    return [*found, Menu("view", "Plot it against", options)]


def observable_page(sim: Simulation, name: str, view: str = TIME) -> Page:
    every, other = series_of(sim), view.removeprefix(AGAINST) if view.startswith(AGAINST) else None
    if name not in every or (other is not None and other not in every):
        return Page((), "Not observed in this run.")
    series = every[name]
    note = failure(series)
    if not len(series):
        return Page((), note or f"No samples yet. One is taken every {series.every:,} steps.")
    if not (count := series.averaged):
        note = note or "None of its samples since the last change is a finite number."
    on = (term for term in sim.context.forcefield.biases_on([series.variable]) if term.name in sim.enabled)
    if biases := [term.label for term in on]:
        note = f"Biased by {listed(biases)}."
    bins = int(np.clip(math.sqrt(count), *_BINS))
    if other is not None:
        density = series.against(every[other], bins)
        return Page((), "", note, density.caption, heat_map=density)
    chart, histogram = series.chart(), series.histogram(bins)
    result, averaged = chart.caption, f"{count:,} sample{'s' * (count != 1)}"
    if len(series.keys) > _MOST_LISTED:
        result = "Choose an entry to see its mean."
    if series.variable and series.variable.unit == "rad" and math.isfinite((mean := series.mean).value):
        result = result.replace(" rad", f" rad ({scaled(mean, 180 / math.pi)}°)", 1)
    if view == HISTOGRAM:
        return Page((_as_steps(histogram),), result, note, averaged)
    if series.variable and series.variable.periodic:
        chart = replace(chart, y_range=(-math.pi, math.pi))
    return Page((chart,), result, note, averaged, histogram)


def _as_steps(histogram: Chart) -> Chart:
    """With a point just inside either edge of each bin, so that a line through them outlines the bars."""
    inside = 0.499 * (histogram.x[1] - histogram.x[0])
    x = (histogram.x[:, None] + [-inside, inside]).ravel()
    return replace(histogram, x=x, series=tuple(replace(one, y=one.y.repeat(2)) for one in histogram.series))


def failure(series: TimeSeries, subject: str = "Its function") -> str:
    """The first error of an observed function, if it has had one."""
    if series.error is None:
        return ""
    return f"{subject} failed. {type(series.error).__name__}: {str(series.error)[:300]}".rstrip(".: ") + "."


def metadynamics_named(sim: Simulation, name: str) -> Metadynamics | None:
    return next((term for term in metadynamics_terms(sim.interactions) if term.name == name), None)


def free_energy_page(sim: Simulation, name: str) -> Page:
    if (term := metadynamics_named(sim, name)) is None:
        return Page((), "This run has no such term.")
    on = name in sim.enabled
    if not sim.context.forcefield.hills.get(name):
        waiting = f"No hills yet. One is left every {term.every:,} steps."
        return Page((), waiting if on else f"Tick {term.label} to fill in the free energy.")
    note = "" if sim.integrator.temperature else "Hills heat the atoms: tick Thermostat, under Conditions."
    note = note if on else f"Tick {term.label} to go on."
    chart: Chart | Map = of_metadynamics(sim.stepper, name).chart()
    now = tuple(variable(sim) for variable in term.variables)
    if isinstance(chart, Map):
        return Page((), chart.caption, note, heat_map=replace(chart, latest=now))
    return Page((replace(chart, rules=(Rule("x", now[0], "Now", TOTAL_COLOUR),)),), chart.caption, note)
