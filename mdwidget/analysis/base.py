"""What every analysis can do."""

from __future__ import annotations

import copy
import os
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ..base import checks
from ..base.checks import Floats
from ..base.interrupts import HeldInterrupt
from ..core.ensemble import Ensemble
from ..model.system import System
from ..plotting.charts import Chart, csv_text, write_csv
from ..simulation import Simulation
from .blocks import Blocks

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MEASURED_COLOUR, THEORY_COLOUR = "#0072b2", "#d55e00"
NO_SAMPLES = "No samples yet"


class Analysis(ABC):
    """Looks at one simulation whenever `sample` is called, and never changes it. Any thread may use it.

    An average is of one ensemble: it starts afresh at the first sample under other conditions.
    """

    def __init__(self, sim: Simulation) -> None:
        self._sim = check_simulation(sim)
        self._observer = sim.context.engine.observer()
        self._samples = 0
        self._last: tuple[object, int, int] | None = None
        self._conditions = 0

    def __repr__(self) -> str:
        captions = "; ".join(chart.caption for chart in self.charts())
        return f"<{type(self).__name__} of {self.samples} samples: {captions}>"

    @property
    def samples(self) -> int:
        return self._samples

    def sample(self) -> None:
        """Add the present state, unless it is the one that was added last."""
        sim = self._sim
        with sim.lock, HeldInterrupt():
            now = sim.history, sim.step, sim.revision
            if now != self._last:
                conditions = self._ensemble(sim.stepper.ensemble())
                if self._samples and conditions != self._conditions:
                    self._restart()
                self._conditions = conditions
                with self._observer.looking():
                    self._sample()
                self._samples, self._last = self._samples + 1, now

    def clear(self) -> None:
        """Forget every sample."""
        with self._sim.lock:
            self._samples, self._last = 0, None
            self._clear()

    def charts(self) -> tuple[Chart, ...]:
        """What `plot` draws, as plain data. They share their x."""
        with self._sim.lock:
            return self._charts()

    def arrays(self) -> dict[str, Floats]:
        """The data by name, in nm, ps, kJ/mol and K."""
        return {key: values for chart in self.charts() for key, values in chart.arrays().items()}

    def to_csv(self, path: str | os.PathLike[str]) -> None:
        """Write the charts' data, with the units in the headings."""
        columns = {heading: values for chart in self.charts() for _, heading, values in chart.columns()}
        write_csv(path, csv_text(columns))

    def plot(self, other: Analysis | None = None, *, labels: tuple[str, str] = ("A", "B")) -> Figure:
        """A matplotlib figure. `other`, the same analysis of another run, is laid over it."""
        from ..plotting.figures import chart_figure

        if other is not None and type(other) is not type(self):
            raise TypeError(f"other is a {type(other).__name__}: give another {type(self).__name__}")
        return chart_figure(self.charts(), None if other is None else other.charts(), labels=labels)

    def attach(self, sim: Simulation) -> None:
        """To another simulation of the same atoms, which takes the run over."""
        if sim is not self._sim:
            self._sim, self._observer = sim, sim.context.engine.observer()

    def copy(self) -> Self:
        """Its samples so far, to be taken up again with `resumed`."""
        other = copy.copy(self)
        for name, value in vars(self).items():
            if isinstance(value, Blocks | list):
                setattr(other, name, copy.copy(value))
        return other

    def resumed(self) -> Self:
        """Once the simulation is back at the moment of this copy: another, that goes on from there."""
        other, sim = self.copy(), self._sim
        other._conditions = self._ensemble(sim.stepper.ensemble())
        other._last = (sim.history, sim.step, sim.revision) if self._samples else None
        return other

    def _ensemble(self, conditions: Ensemble) -> int:
        return conditions.number

    def _restart(self) -> None:
        """For other conditions."""
        self.clear()

    def _on_device(self, values: Any) -> Any:
        with self._observer.looking():
            return self._observer.xp.asarray(values)

    @abstractmethod
    def _sample(self) -> None: ...

    @abstractmethod
    def _clear(self) -> None: ...

    @abstractmethod
    def _charts(self) -> tuple[Chart, ...]: ...


def collect(sim: Simulation, *analyses: Analysis, steps: int, every: int = 10) -> None:
    """Run `steps` steps, and have each analysis take a sample after every `every` of them."""
    check_simulation(sim)
    steps, every = checks.whole_number("steps", steps), checks.whole_number("every", every, at_least=1)
    for analysis in analyses:
        if not isinstance(analysis, Analysis):
            raise TypeError(f"{analysis!r} is no analysis: give ones such as md.analysis.Thermodynamics(sim)")
        if analysis._sim is not sim:
            raise ValueError(f"the {type(analysis).__name__} is of another simulation: make one of this one")
    if 0 < steps < every:
        raise ValueError(f"every is {every}, so {steps} steps would give no sample: make it smaller")
    for _ in range(steps // every):
        sim.run(every, progress=False)
        for analysis in analyses:
            analysis.sample()
    sim.run(steps % every, progress=False)


def check_simulation(sim: object) -> Simulation:
    if not isinstance(sim, Simulation):
        raise TypeError(f"sim is a {type(sim).__name__}: give a Simulation, such as explorer.simulation")
    return sim


def optional_number(what: str, value: object, *, above: float | None = None) -> float | None:
    return None if value is None else checks.number(what, value, above=above)


def atoms_of(system: System, element: object) -> Any:
    """Their indices. None stands for every element."""
    if element is None:
        return np.arange(system.n_atoms)
    names, species = system.species
    return np.flatnonzero(species == names.index(checks.one_of("element", element, names)))


def moving_atoms_of(system: System, element: object) -> Any:
    atoms = np.setdiff1d(atoms_of(system, element), system.fixed)
    if not len(atoms):
        which = "atom" if element is None else f"atom of {element!r}"
        raise ValueError(f"every {which} is fixed, so there is no motion to measure: choose atoms that move")
    return atoms


def element_pair(system: System, pair: object) -> tuple[str, str]:
    names = system.species[0]
    if not isinstance(pair, tuple | list) or len(pair) != 2:
        raise TypeError(f"pair is {pair!r}: give two elements, as in {(names[0], names[-1])}")
    return checks.one_of("element", pair[0], names), checks.one_of("element", pair[1], names)
