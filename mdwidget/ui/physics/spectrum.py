"""The spectrum that the Modes panel shows, as arrays, CSV and a figure."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from ...base.checks import Floats
from ...plotting.charts import Chart, Series, csv_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MODES = "modes"  # its name among the panels
_MOST_LINES, _BINS = 36, 48  # as in plots/spectrum.ts
_WAVENUMBER = "Wavenumber (1/cm)"
_COLOUR, _BEFORE_COLOUR = "#0072b2", "#999999"


class Spectrum:
    """Made from `Stage.spectrum`. A zero mode is at exactly 0, and an imaginary one is negative."""

    def __init__(self, state: Mapping[str, Any]) -> None:
        if not state:
            raise ValueError("there is no spectrum: press Modes, and leave that panel open")
        if state["busy"]:
            raise ValueError("the modes are still being found: try again once they show")
        if "wavenumbers" not in state:
            raise ValueError(f"there is no spectrum. {state['caution']}")
        self._wavenumbers, self._before = (np.array(state[key], float) for key in ("wavenumbers", "before"))
        self._caption = f"{state['summary']}\n{state['caution']}".strip()

    def arrays(self) -> dict[str, Floats]:
        return {"mode": np.arange(1.0, len(self._wavenumbers) + 1), "wavenumber": self._wavenumbers}

    def csv(self) -> str:
        return csv_text(dict(zip(("Mode", _WAVENUMBER), self.arrays().values(), strict=True)))

    def figure(self) -> "Figure":
        """A line for each of a few modes, or a histogram of many, as on the page."""
        every = np.concatenate([[0.0], self._wavenumbers, self._before])
        width = (np.ptp(every) or 1.0) / _BINS
        if len(self._wavenumbers) <= _MOST_LINES:
            y_label, (x, heights) = "Modes", self._lines(width / 50)
        else:
            y_label, (x, heights) = f"Modes per {width:.3g}/cm", self._histogram(every, width)
        x = np.concatenate([[every.min() - 2 * width], x, [every.max() + 2 * width]])
        now, before = (np.pad(y, 1) for y in heights)
        series = [Series("modes", "Now", now, _COLOUR)]
        if len(self._before):
            series.insert(0, Series("before", "Before the last change", before, _BEFORE_COLOUR, "dashed"))
        x_label = _WAVENUMBER + ", imaginary to the left of 0" * bool(every.min() < 0)
        y_range = 0.0, 1.08 * max(now.max(), before.max())
        chart = Chart(
            "Normal modes", "wavenumber", x_label, y_label, x, tuple(series), (), self._caption, y_range
        )
        figure = chart.plot()
        figure.axes[0].locator_params(axis="y", integer=True)
        return figure

    def _lines(self, resolution: float) -> tuple[Floats, list[Floats]]:
        """Each line is as tall as the number of modes that share it."""
        places = np.unique(np.concatenate([self._wavenumbers, self._before]))
        counts = (
            (np.abs(places[:, None] - x) < resolution).sum(axis=1) for x in (self._wavenumbers, self._before)
        )
        return places.repeat(3), [np.outer(count, (0.0, 1.0, 0.0)).ravel() for count in counts]

    def _histogram(self, every: Floats, width: float) -> tuple[Floats, list[Floats]]:
        edges = width * np.arange(np.floor(every.min() / width), np.floor(every.max() / width) + 2)
        counts = (np.histogram(x, edges)[0].astype(float) for x in (self._wavenumbers, self._before))
        return edges.repeat(2), [np.pad(count.repeat(2), 1) for count in counts]
