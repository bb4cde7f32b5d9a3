"""What the plot pane measures of one simulation, and the charts and words of each of its pages."""

import copy
import functools
import math
import time
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ... import analysis, presets
from ...analysis.base import THEORY_COLOUR, Analysis
from ...analysis.strain import stretches
from ...analysis.thermodynamics import without_stress
from ...base.checks import Floats
from ...integrate.brownian import Brownian
from ...plotting.charts import Chart, Rule
from ...presets.recipes import RECIPES
from ...simulation import Simulation
from . import analyses
from .analyses import ANALYSES
from .page import Page, sentence

PANELS = {
    "energy": "Energy",
    "structure": "U(r) and g(r)",
    "diffusion": "Diffusion",
    "speeds": "Speeds",
    "thermodynamics": "Temperature and pressure",
    "ledger": "Ledger",
    "tensor": "Pressure tensor",
    "stress": "Stress and strain",
}

_SHARE_ON_SHOW, _SHARE_HIDDEN = 0.04, 0.003  # of one core, for the sampling of one page
_COSTS_KEPT = 32
_SAME_TEMPERATURE, _SAME_DENSITY = 0.03, 0.005  # relative
_FEW_ATOMS, _CHEAP_ATOMS = 20, 1000
_ANALYSES: dict[str, Callable[[Simulation], Analysis]] = {
    "diffusion": analysis.MeanSquareDisplacement,
    "speeds": analysis.SpeedDistribution,
    "thermodynamics": analysis.Thermodynamics,
    "tensor": analysis.PressureTensor,
    "stress": functools.partial(analysis.StressStrain, material=True),
}
_TRACES = ("thermodynamics", "tensor", "stress")  # their curves go on through changes, and are shown in bar
_PUBLISHED = {"structure": "rdf_peak", "diffusion": "diffusion"}


class _Sampler:
    """An analysis that takes no more than a share of the processor."""

    def __init__(self, measured: Analysis) -> None:
        self.analysis = measured
        self.span = (0.0, 0.0)  # ps: the first and the last sample
        self._sampled_at = 0.0
        self._costs: tuple[float, ...] = ()  # seconds, of the last samples

    def sample(self, now: float, share: float = math.inf) -> None:
        # The cheapest is the true cost. The first may have had to compile, and a compilation on another
        # thread holds up several in a row: to wait in proportion to those would leave a gap in the curves.
        cost = min(self._costs) if len(self._costs) > 1 else 0.0
        if time.perf_counter() - self._sampled_at < cost / share:
            return
        started, before = time.perf_counter(), self.analysis.samples
        self.analysis.sample()
        if self.analysis.samples != before:
            self._costs = (*self._costs, time.perf_counter() - started)[-_COSTS_KEPT:]
            self._sampled_at, self.span = started, (self.span[0] if self.analysis.samples > 1 else now, now)

    @property
    def averaged(self) -> str:
        count, duration = self.analysis.samples, self.span[1] - self.span[0]
        return (
            f"{count:,} samples over {duration:,.{1 if duration >= 1 else 3}f} ps"
            if count > 1
            else "1 sample"
        )

    def of(self, measured: Analysis) -> "_Sampler":
        other = copy.copy(self)
        other.analysis = measured
        return other


class Averages(NamedTuple):
    """A copy of all averages, kept with a checkpoint."""

    samplers: dict[str, _Sampler]

    def attach(self, simulation: Simulation) -> None:
        for sampler in self.samplers.values():
            sampler.analysis.attach(simulation)


class Measurements:
    """Averages since the last change to the simulation. Hold its lock around every call."""

    def __init__(
        self, simulation: Simulation, pair: tuple[str, str], choices: dict[str, dict[str, str]] | None = None
    ) -> None:
        """`choices` are those of each page's menus, which the caller may go on changing."""
        self._choices = {} if choices is None else choices
        self._intervals = {panel: kind.every for panel, kind in ANALYSES.items()}
        self.simulation = simulation
        self.pair = pair  # of elements, for g(r). Other pairs' g(r) keep the samples that they have.
        self._samplers: dict[str, _Sampler | str] = {}  # or why there can be none
        self._history, self._revision = simulation.history, simulation.revision
        # g(r) of many atoms is dear, and on a GPU it compiles, so there it waits to be asked for.
        cheap = simulation.backend == "cpu" and simulation.system.n_atoms <= _CHEAP_ATOMS
        self._unasked = ["diffusion", "speeds", "thermodynamics", *["structure", "tensor"] * cheap]

    def _key(self, panel: str) -> str:
        if panel in ANALYSES:
            return f"{analyses.sampled_as(panel)} {self._options(panel)}"
        return f"{panel} {self.pair}" if panel == "structure" else panel

    def _options(self, panel: str) -> dict[str, str | None]:
        choices = self._choices.get(analyses.sampled_as(panel), {})
        return {menu.name: menu.chosen(choices) or None for menu in analyses.menus(self.simulation, panel)}

    def interval(self, panel: str) -> int:
        """The steps between the calls of `sample_now` that this panel needs, or 0 if it needs none."""
        every = self._intervals.get(analyses.sampled_as(panel), 0)
        return 0 if every and isinstance(self._samplers.get(self._key(panel)), str) else every

    def sample_now(self, panel: str) -> None:
        self._notice_changes()
        self._sample(panel, math.inf)

    def averages(self) -> Averages:
        self._notice_changes()
        samplers = {
            key: m.of(m.analysis.copy()) for key, m in self._samplers.items() if isinstance(m, _Sampler)
        }
        return Averages(samplers)

    def go_back_to(self, averages: Averages) -> None:
        """Resume these averages, once the simulation is back at the checkpoint that they were kept with."""
        self._samplers = {
            key: sampler.of(sampler.analysis.resumed()) for key, sampler in averages.samplers.items()
        }
        self._history, self._revision = self.simulation.history, self.simulation.revision

    def restart(self) -> None:
        self._restart(Analysis.clear)

    def _restart(self, forget: Callable[[Analysis], None]) -> None:
        for panel, sampler in list(self._samplers.items()):
            if isinstance(sampler, str):
                del self._samplers[panel]
            else:
                forget(sampler.analysis)

    @property
    def deformed(self) -> bool:
        """Whether a deformation runs, or has left a curve."""
        if self.simulation.deformation:
            return True
        sampler = self._samplers.get("stress")
        return isinstance(sampler, _Sampler) and len(sampler.analysis.arrays()["strain"]) > 0

    def sample(self, on_show: str) -> None:
        self._notice_changes()
        started = (name for name in PANELS if self._key(name) in self._samplers)
        urgent = ["stress"] * bool(self.simulation.deformation)  # the start of its curve comes only once
        further = [on_show] * (on_show in ANALYSES and not ANALYSES[on_show].every)
        for panel in {*self._unasked, *started, *urgent, *further}:
            self._sample(panel, _SHARE_ON_SHOW if panel in (on_show, *urgent) else _SHARE_HIDDEN)

    def page(self, panel: str) -> Page:
        sim = self.simulation
        if panel == "energy":
            return Page((analysis.energy_chart(sim),), "")
        if panel == "ledger":
            ledger = sim.ledger()
            result = f"Change {sum(ledger.values()):.5g}, error {ledger['error']:.2g} kJ/mol"
            return Page((analysis.ledger_chart(sim),), result)
        sampler = self._started(panel)
        if isinstance(sampler, str):
            return Page((), sampler)
        if panel in ANALYSES:
            return self._further_page(panel, sampler)
        charts = sampler.analysis.charts()
        if panel in _TRACES:
            charts = tuple(replace(chart, rules=_unlabelled(chart)) for chart in charts)
        charts, note = self._beside_published(panel, charts)
        result = ("\n" if panel == "tensor" else ",  ").join(chart.caption for chart in charts)
        if panel == "structure":
            potential = analysis.potential_chart(sim, self.pair)
            charts = (potential, *charts)
            note = potential.caption if len(potential.series) == 1 else note
        if panel == "stress" and not (sim.deformation and len(charts[0].x)):
            return Page(charts, result, "Tick Deform, under Conditions, to start a curve.")
        return Page(charts, result, note or self._caveat(panel), sampler.averaged)

    def _further_page(self, panel: str, sampler: _Sampler) -> Page:
        every = self.interval(panel)
        if every and (wanted := analyses.wanted_interval(sampler.analysis)) and wanted < every:
            self._intervals[analyses.sampled_as(panel)] = wanted
            sampler.analysis.clear()
            self._sample(panel, math.inf)
        charts = analyses.charts_of(panel, sampler.analysis)
        result = analyses.for_the_widget(charts[0].caption)
        if not sampler.analysis.samples:
            return Page((), f"{result}.")
        note = f"Sampled every {every} steps." if every > 1 else "Sampled every step." * every
        if panel == "vacf" and self.simulation.integrator.atom_friction:
            note = f"Friction slows diffusion. {note}"
        return Page(charts, result, note, sampler.averaged)

    def arrays(self, panel: str) -> dict[str, Floats]:
        charts = self.charts(panel)
        if panel in (*_TRACES, *ANALYSES) and isinstance(sampler := self._started(panel), _Sampler):
            return sampler.analysis.arrays()
        arrays = charts[-1].arrays()
        if panel == "structure":
            arrays |= {f"potential_{key}": values for key, values in charts[0].arrays().items()}
        return arrays

    def charts(self, panel: str) -> tuple[Chart, ...]:
        page = self.page(panel)
        if not page.charts:
            raise ValueError(f"there is no {panel!r} panel for this system. {page.result}")
        return page.charts

    def _notice_changes(self) -> None:
        sim = self.simulation
        if sim.history is not self._history:  # it was reset
            self.restart()
        elif sim.revision != self._revision:
            self._restart(Analysis.restart)
        self._history, self._revision = sim.history, sim.revision

    def _started(self, panel: str) -> _Sampler | str:
        self._notice_changes()
        sampler = self._samplers.get(self._key(panel))
        if not isinstance(sampler, _Sampler) or not sampler.analysis.samples:
            self._sample(panel, math.inf)
        return self._samplers[self._key(panel)]

    def _sample(self, panel: str, share: float) -> None:
        key = self._key(panel)
        try:
            if key not in self._samplers:
                self._samplers[key] = _Sampler(self._new_analysis(panel))
            if isinstance(sampler := self._samplers[key], _Sampler):
                sampler.sample(self.simulation.time, share)
        except ValueError as error:
            self._samplers[key] = analyses.for_the_widget(sentence(error))

    def _new_analysis(self, panel: str) -> Analysis:
        sim = self.simulation
        if panel == "structure":
            return analysis.RadialDistribution(sim, self.pair if len(sim.system.species[0]) > 1 else None)
        if panel in ANALYSES:
            return ANALYSES[panel].make(sim, **self._options(panel))
        return _ANALYSES[panel](sim)

    def _caveat(self, panel: str) -> str:
        sim = self.simulation
        if panel == "speeds" and sim.system.n_atoms < _FEW_ATOMS and sim.integrator.temperature is None:
            return "So few atoms follow Maxwell–Boltzmann only with a thermostat."
        if panel == "speeds" and isinstance(sim.integrator, Brownian):
            return "Brownian velocities are drawn afresh each step."
        if panel == "thermodynamics" and (name := without_stress(sim)):
            return f"{sim.context.forcefield.named(name).label} gives no stress, so there is no pressure."
        if sim.deformation:
            return _deformation_caveat(panel, sim)
        if sim.box is None:
            return {
                "structure": "With no box, the height of g(r) is only relative.",
                "diffusion": "Measured from the centre of mass: it levels off if the atoms stay together.",
                "thermodynamics": "Open space has no volume, and so no pressure.",
            }.get(panel, "")
        return "Friction slows diffusion." if panel == "diffusion" and sim.integrator.atom_friction else ""

    def _beside_published(self, panel: str, charts: tuple[Chart, ...]) -> tuple[tuple[Chart, ...], str]:
        """A published value joins the chart only while the run is one that it holds for."""
        sim = self.simulation
        name = sim.stepper.preset and sim.stepper.preset.name
        published = name and presets.about(name).published.get(_PUBLISHED.get(panel, ""))
        if not name or not published or sim.deformation:
            return charts, ""
        (chart,), is_peak = charts, panel == "structure"
        value = f"{published.value:g} nm" if is_peak else f"{1e3 * published.value:g} × 10⁻⁵ cm²/s"
        if not self._is_as_published(name):
            return charts, f"The published value is for the opening terms at {published.conditions}."
        if panel == "diffusion" and sim.integrator.atom_friction:
            return charts, f"Friction slows diffusion. Published, with the thermostat off: {value}."
        rules = (Rule("x", published.value, "Published", THEORY_COLOUR),) if is_peak else ()
        chart = replace(chart, caption=f"{chart.caption} (published {value})", rules=(*chart.rules, *rules))
        return (chart,), published.source

    def _is_as_published(self, preset: str) -> bool:
        sim = self.simulation
        temperature, thermodynamics = sim.integrator.temperature, self._started("thermodynamics")
        if temperature is None and isinstance(thermodynamics, _Sampler):
            assert isinstance(thermodynamics.analysis, analysis.Thermodynamics)
            temperature = thermodynamics.analysis.temperature.value
        box, opening = sim.box, sim.system.box
        growth = 1.0 if box is None or opening is None else np.linalg.det(box) / np.linalg.det(opening)
        wanted = RECIPES[preset].integrator.temperature
        return (
            [repr(term) for term in sim.interactions if term.name in sim.enabled] == _opening_terms(preset)
            and math.isclose(growth, 1.0, rel_tol=_SAME_DENSITY)
            and math.isclose(temperature or 0.0, wanted or 0.0, rel_tol=_SAME_TEMPERATURE)
        )


def _deformation_caveat(panel: str, sim: Simulation) -> str:
    if stretches(sim.deformation):
        return "" if panel == "stress" else "This averages over a box that keeps changing."
    return {
        "structure": "Averaged over all directions of the flow.",
        "stress": "Fast shear thins a liquid: compare rates.",
        "tensor": "",
    }.get(panel, "Measured relative to the flow.")


def _unlabelled(chart: Chart) -> tuple[Rule, ...]:
    """The chart's reference lines without their labels, which would cover the curve."""
    return tuple(replace(rule, label="") for rule in chart.rules)


@functools.cache
def _opening_terms(preset: str) -> list[str]:
    recipe = RECIPES[preset]
    return [repr(term) for term in recipe.parts()[1] if term.name not in recipe.off]
