"""Temperature and pressure through time, and their means."""

import math

from ..base.checks import Floats
from ..base.constants import BAR
from ..observing.blocks import Blocks, Estimate, scaled
from ..plotting.charts import Chart, Rule, Series
from ..plotting.style import KINETIC_COLOUR, TOTAL_COLOUR
from ..simulation import Simulation
from .arguments import optional_number
from .base import MEASURED_COLOUR, NO_SAMPLES, THEORY_COLOUR, Analysis
from .trace import Trace


def pressure_unit(sim: Simulation) -> tuple[str, float]:
    """The unit in which the pressure is shown: its name, and its size in the simulation's units."""
    return ("bar", BAR) if sim.system.dimensions == 3 else ("kJ/mol/nm²", 1.0)


def without_stress(sim: Simulation) -> str | None:
    """The name of a calculator that is on and has no stress, so that the box has no pressure."""
    return sim.context.forcefield.without_virial


class Thermodynamics(Analysis):
    """The temperature and, in a periodic box, the pressure: their curves against time, and their means.

    The curves are thinned, and go on through changes. The means hold every sample since the last change.
    The pressure is NaN while a calculator with no stress is on.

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
        self._blocks, self._trace = Blocks(2), Trace(3)

    def _restart(self) -> None:
        self._blocks, self._samples = Blocks(2), 0

    def _sample(self) -> None:
        sim = self._sim
        values = sim.temperature(), math.nan if sim.box is None or without_stress(sim) else sim.pressure()
        self._blocks.add(values)
        self._trace.add(sim.time, *values)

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
            time, temperature, pressure = self._trace.columns()
        arrays = {"time": time, "temperature": temperature}
        return arrays if self._sim.box is None else arrays | {"pressure": pressure}

    def _charts(self) -> tuple[Chart, ...]:
        rows = self._trace.columns().T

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
        if self._sim.box is None or without_stress(self._sim):
            return (temperature,)
        unit, size = pressure_unit(self._sim)
        return temperature, chart(1, "Pressure", unit, 1 / size, MEASURED_COLOUR)
