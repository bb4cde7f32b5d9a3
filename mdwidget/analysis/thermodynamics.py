"""Temperature and pressure through time, and their means."""

import math

import numpy as np

from ..base.checks import Floats
from ..base.constants import BAR
from ..plotting.charts import Chart, Rule, Series
from ..plotting.style import KINETIC_COLOUR, TOTAL_COLOUR
from ..simulation import Simulation
from .arguments import optional_number
from .base import MEASURED_COLOUR, NO_SAMPLES, THEORY_COLOUR, Analysis
from .blocks import Blocks, Estimate, scaled

_MOST_ROWS = 2000


class Thermodynamics(Analysis):
    """The temperature and, in a periodic box, the pressure: their curves against time, and their means.

    The curves are thinned, and go on through changes. The means hold every sample since the last change.

    Args:
        published_temperature: a value in K, to show beside the measured one.
        published_pressure: a value in kJ/mol/nm^3, likewise.
    """

    def __init__(
        self,
        sim: Simulation,
        *,
        published_temperature: float | None = None,
        published_pressure: float | None = None,
    ) -> None:
        super().__init__(sim)
        self._published = (
            optional_number("published_temperature", published_temperature),
            optional_number("published_pressure", published_pressure),
        )
        self.clear()

    def _clear(self) -> None:
        self._blocks, self._stride, self._seen = Blocks(2), 1, 0
        self._rows: list[tuple[float, float, float]] = []

    def _restart(self) -> None:
        self._blocks, self._samples = Blocks(2), 0

    def _sample(self) -> None:
        sim = self._sim
        values = sim.temperature(), math.nan if sim.box is None else sim.pressure()
        self._blocks.add(values)
        while self._rows and self._rows[-1][0] >= sim.time:  # a curve cannot go back in time
            self._rows.pop()
        if self._seen % self._stride == 0:
            self._rows.append((sim.time, *values))
        self._seen += 1
        if len(self._rows) > _MOST_ROWS:
            self._rows, self._stride = self._rows[::2], 2 * self._stride

    def _mean(self, column: int) -> Estimate:
        with self._sim.lock:
            return Estimate(float(self._blocks.mean()[column]), float(self._blocks.error()[column]))

    @property
    def temperature(self) -> Estimate:
        """The mean temperature, in K."""
        return self._mean(0)

    @property
    def pressure(self) -> Estimate:
        """The mean pressure, in kJ/mol/nm^3 like `sim.pressure()`. It is NaN in open space."""
        return self._mean(1)

    def arrays(self) -> dict[str, Floats]:
        with self._sim.lock:
            time, temperature, pressure = np.reshape(self._rows, (-1, 3)).T
        arrays = {"time": time, "temperature": temperature}
        return arrays if self._sim.box is None else arrays | {"pressure": pressure}

    def _charts(self) -> tuple[Chart, ...]:
        rows = np.reshape(self._rows, (-1, 3))

        def chart(column: int, title: str, unit: str, factor: float, colour: str) -> Chart:
            mean, published = scaled(self._mean(column), factor), self._published[column]
            caption = f"{title[0]} = {mean} {unit}" if self.samples else NO_SAMPLES
            rules = [Rule("y", mean.value, "Mean", TOTAL_COLOUR)] if math.isfinite(mean.value) else []
            if published is not None:
                caption += f" (published {published * factor:.4g})"
                rules.append(Rule("y", published * factor, "Published", THEORY_COLOUR))
            series = (Series(title.lower(), title, rows[:, column + 1] * factor, colour),)
            return Chart(
                title, "time", "Time (ps)", f"{title} ({unit})", rows[:, 0], series, tuple(rules), caption
            )

        temperature = chart(0, "Temperature", "K", 1.0, KINETIC_COLOUR)
        if self._sim.box is None:
            return (temperature,)
        unit = ("bar", 1 / BAR) if self._sim.system.dimensions == 3 else ("kJ/mol/nm²", 1.0)
        return temperature, chart(1, "Pressure", *unit, MEASURED_COLOUR)
