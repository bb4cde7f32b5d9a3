"""The base class of the analyses, and the loop that samples them."""

from __future__ import annotations

import copy
import os
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, Self

from ..base import checks
from ..base.checks import Floats
from ..base.interrupts import HeldInterrupt
from ..core.ensemble import Ensemble
from ..observing.blocks import Blocks
from ..plotting.charts import Chart, csv_text, write_csv
from ..simulation import Simulation
from .arguments import check_simulation
from .trace import Trace

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MEASURED_COLOUR, THEORY_COLOUR = "#0072b2", "#d55e00"
NO_SAMPLES = "No samples yet"


class Analysis(ABC):
    """A running average over one simulation, which it never changes. Any thread may use it.

    An average is of one ensemble: it starts afresh at the first sample under other conditions.
    """

    _is_light = False  # whether a sample takes only a few operations on each atom

    def __init__(self, sim: Simulation) -> None:
        self._observe(check_simulation(sim))
        self._samples = 0
        self._last: tuple[object, int, int] | None = None
        self._conditions = 0

    def __repr__(self) -> str:
        captions = "; ".join(chart.caption for chart in self.charts())
        return f"<{type(self).__name__} of {self.samples} samples: {captions}>"

    @property
    def samples(self) -> int:
        """How many samples the average holds."""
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
                with self._observer.on_device():
                    self._sample()
                self._samples, self._last = self._samples + 1, now

    def clear(self) -> None:
        """Forget every sample."""
        with self._sim.lock:
            self._samples, self._last = 0, None
            self._clear()

    def charts(self) -> tuple[Chart, ...]:
        """The charts that `plot` draws, which share their x axis."""
        with self._sim.lock:
            return self._charts()

    def arrays(self) -> dict[str, Floats]:
        """The data by name, in nm, ps, kJ/mol and K."""
        return {key: values for chart in self.charts() for key, values in chart.arrays().items()}

    def to_csv(self, path: str | os.PathLike[str]) -> None:
        """Write the charts' data as a CSV table, with the units in the headings."""
        columns = {heading: values for chart in self.charts() for _, heading, values in chart.columns()}
        write_csv(path, csv_text(columns))

    def plot(self, other: Analysis | None = None, *, labels: tuple[str, str] = ("A", "B")) -> Figure:
        """A matplotlib figure. `other`, the same analysis of another run, is laid over it."""
        from ..plotting.figures import chart_figure

        if other is not None and type(other) is not type(self):
            raise TypeError(f"other is a {type(other).__name__}: give another {type(self).__name__}")
        return chart_figure(self.charts(), None if other is None else other.charts(), labels=labels)

    # For the widget, which rewinds averages with the run. These four are not part of the users' interface.

    def attach(self, sim: Simulation) -> None:
        """Sample another simulation of the same atoms from now on."""
        if sim is not self._sim:
            self._observe(sim)

    def restart(self) -> None:
        """Start the average afresh. A curve that goes on through changes stays."""
        self._restart()
        self._last = None

    def copy(self) -> Self:
        """A copy of the averages so far, to be continued with `resumed`."""
        other = copy.copy(self)
        for name, value in vars(self).items():
            if isinstance(value, Blocks | Trace | list):
                setattr(other, name, copy.copy(value))
        return other

    def resumed(self) -> Self:
        """An analysis that continues this copy, once the simulation is back where the copy was made."""
        other, sim = self.copy(), self._sim
        other._conditions = self._ensemble(sim.stepper.ensemble())
        other._last = (sim.history, sim.step, sim.revision) if self._samples else None
        return other

    def _ensemble(self, conditions: Ensemble) -> int:
        """A number that changes when the average has to start afresh."""
        return conditions.number

    def _restart(self) -> None:
        """Start the average afresh, since the conditions have changed."""
        self.clear()

    def _observe(self, sim: Simulation) -> None:
        observer = sim.context.engine.observer()
        self._sim, self._observer = sim, observer.for_light_work() if self._is_light else observer

    def _on_device(self, values: Any) -> Any:
        with self._observer.on_device():
            return self._observer.xp.asarray(values)

    @abstractmethod
    def _sample(self) -> None: ...

    @abstractmethod
    def _clear(self) -> None: ...

    @abstractmethod
    def _charts(self) -> tuple[Chart, ...]: ...


def collect(sim: Simulation, *analyses: Analysis, steps: int, every: int = 10) -> None:
    """Run the simulation for `steps` steps, and sample each of its `analyses` every `every` steps."""
    check_simulation(sim)
    steps, every = checks.whole_number("steps", steps), checks.whole_number("every", every, at_least=1)
    for analysis in analyses:
        if not isinstance(analysis, Analysis):
            raise TypeError(f"{analysis!r} is no analysis: give ones such as md.analysis.Thermodynamics(sim)")
        if analysis._sim is not sim:
            raise ValueError(f"the {type(analysis).__name__} is of another simulation: make one of this one")
    if 0 < steps < every:
        raise ValueError(f"every is {every}, so {steps} steps would give no sample: make it smaller")

    def sample(_: Simulation) -> None:
        for analysis in analyses:
            analysis.sample()

    sim.run(steps, progress=False, callback=sample, every=every)
