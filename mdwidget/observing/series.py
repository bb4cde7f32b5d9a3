"""The time series of an observable, as `sim.observe` returns it."""

from __future__ import annotations

import math
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from ..base import checks
from ..base.checks import Floats
from ..core.observables import Observable
from ..core.samples import ALONE, STEP, TIME, VALUES, Samples
from ..core.stepper import Stepper
from ..forces.variables import CollectiveVariable
from ..plotting.charts import Chart, Series
from ..plotting.maps import Map
from ..plotting.style import PALETTE
from .blocks import UNKNOWN, Estimate, block_average

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def axis_label(name: str, variable: CollectiveVariable | None) -> str:
    return f"{name} ({variable.unit})" if variable and variable.unit else name


class TimeSeries:
    """The samples of one observable, which grow as its simulation runs. Any thread may read it.

    It holds up to 131,072 samples, and then drops every second one. Of a function that gives a dict,
    `values` and `mean` are dicts too, and `series[key]` is the series of one entry.
    """

    def __init__(self, stepper: Stepper, observable: Observable, key: str | None = None) -> None:
        self._stepper, self._observable, self._key = stepper, observable, key

    def __repr__(self) -> str:
        return f"<TimeSeries {self.name!r} of {len(self)} samples: {self._caption(self._samples())}>"

    def __len__(self) -> int:
        return len(self._samples())

    def __bool__(self) -> bool:
        return True

    def __getitem__(self, key: str) -> TimeSeries:
        if not isinstance(key, str):
            raise TypeError(f"a series is no array: index its samples, as in series.values[{key!r}]")
        return TimeSeries(
            self._stepper, self._observable, checks.one_of(f"key of {self.name}", key, self.keys)
        )

    @property
    def name(self) -> str:
        """The name that it is observed under; or of one entry of a dict, the key."""
        return self._key or self._observable.name

    @property
    def every(self) -> int:
        """The steps from one sample to the next."""
        return self._observable.trigger.every * self._samples().stride

    @property
    def variable(self) -> CollectiveVariable | None:
        """Its collective variable; None for a function."""
        return self._observable.variable

    @property
    def keys(self) -> tuple[str, ...]:
        """Those of a function that gives a dict; otherwise none."""
        return () if self._key else tuple(key for key in self._samples().keys if key != ALONE)

    @property
    def error(self) -> Exception | None:
        """The first exception that its function has raised, if any."""
        return self._observable.error

    @property
    def steps(self) -> Any:
        """The step of each sample."""
        return self._samples().rows()[:, STEP].astype(np.int64)

    @property
    def times(self) -> Floats:
        """The time of each sample, in ps."""
        return self._samples().rows()[:, TIME]

    @property
    def values(self) -> Any:
        """An array with one value for each sample."""
        return _unless_alone(self._columns(self._samples()), lambda values: values)

    @property
    def mean(self) -> Any:
        """An Estimate, from the samples since the conditions last changed. A torsion's is a circular mean."""
        return _unless_alone(self._columns(self._samples(), recent=True), self._mean)

    @property
    def averaged(self) -> int:
        """How many samples the mean is of. For a dict, it is the most of any entry."""
        columns = self._columns(self._samples(), recent=True)
        return max(int(np.isfinite(values).sum()) for values in columns.values())

    def clear(self) -> None:
        """Forget the samples so far, as after equilibration."""
        with self._stepper.lock:
            observable, history = self._observable, self._stepper.history
            keys = observable.samples(history).keys
            if observable.kept is None:
                observable.replace_samples(history, Samples(observable.token, keys))
            else:
                observable.kept = Samples(observable.token, keys)

    def close(self) -> None:
        """Take no more samples. The series keeps those that it has, and the simulation forgets it."""
        with self._stepper.lock:
            self._observable.end(self._stepper.history)

    def chart(self) -> Chart:
        """The values against the time."""
        samples = self._samples()
        style: Any = "points" if self._is_periodic else "line"  # a line would cross the plot at each wrap
        series = tuple(
            Series(key or "value", key or self.name, values, PALETTE[k % len(PALETTE)], style)
            for k, (key, values) in enumerate(self._columns(samples).items())
        )
        times, caption = samples.rows()[:, TIME], self._caption(samples)
        return Chart(self.name, "time", "Time (ps)", self._label, times, series, caption=caption)

    def histogram(self, bins: int = 60) -> Chart:
        """The probability density of the samples since the conditions last changed."""
        columns = self._columns(self._samples(), recent=True)
        edges = self._edges(np.concatenate(list(columns.values())), bins)
        series = []
        for k, (key, values) in enumerate(columns.items()):
            counts = np.histogram(values[np.isfinite(values)], edges)[0]
            density, colour = counts / (max(counts.sum(), 1) * np.diff(edges)), PALETTE[k % len(PALETTE)]
            series.append(Series(key or "density", key or self.name, density, colour))
        middles = (edges[1:] + edges[:-1]) / 2
        return Chart(
            f"Histogram of {self.name}", "value", self._label, "Probability density", middles, tuple(series)
        )

    def against(self, other: TimeSeries, bins: int = 60) -> Map:
        """The probability density with `other` along x, and this series along y.

        `psi.against(phi)` is a Ramachandran plot. It takes the steps at which both have a sample, since
        the conditions last changed.
        """
        if not isinstance(other, TimeSeries) or other._stepper is not self._stepper:
            raise TypeError("against takes another series from sim.observe, of the same simulation")
        with self._stepper.lock:
            (x_steps, x), (y_steps, y) = other._recent(), self._recent()
        _, at_x, at_y = np.intersect1d(x_steps, y_steps, assume_unique=True, return_indices=True)
        x, y = x[at_x], y[at_y]
        edges = other._edges(x, bins), self._edges(y, bins)
        counts = np.histogram2d(x, y, edges)[0]
        density = counts / (max(len(x), 1) * np.outer(*map(np.diff, edges)))
        caption = f"{len(x):,} samples"
        middles = [(each[1:] + each[:-1]) / 2 for each in edges]
        labels = f"{self.name} against {other.name}", other._label, self._label, "Probability density"
        latest = (float(x[-1]), float(y[-1])) if len(x) else None
        return Map(*labels, middles[0], middles[1], density, caption=caption, latest=latest)

    def plot(self, other: TimeSeries | None = None, *, labels: tuple[str, str] = ("A", "B")) -> Figure:
        """A matplotlib figure of the values and their histogram. `other`, of another run, is laid over it."""
        from ..plotting.figures import chart_figure

        if other is not None and not isinstance(other, TimeSeries):
            raise TypeError(f"other is a {type(other).__name__}: give another series from sim.observe")
        others = None if other is None else (other.chart(), other.histogram())
        return chart_figure((self.chart(), self.histogram()), others, labels=labels)

    def to_csv(self, path: str | os.PathLike[str]) -> None:
        """Write the times and the values as a CSV table."""
        self.chart().to_csv(path)

    @property
    def _label(self) -> str:
        return axis_label(self.name, self.variable)

    @property
    def _is_periodic(self) -> bool:
        return bool(self.variable and self.variable.periodic)

    def _samples(self) -> Samples:
        with self._stepper.lock:
            return self._observable.samples(self._stepper.history)

    def _columns(self, samples: Samples, recent: bool = False) -> dict[str, Floats]:
        rows = samples.rows()
        rows = rows[rows[:, STEP] >= samples.since] if recent else rows
        columns = dict(zip(samples.keys, rows[:, VALUES:].T, strict=True))
        if self._key or not columns:
            return {ALONE: columns.get(self._key or ALONE, np.full(len(rows), np.nan))}
        return columns

    def _recent(self) -> tuple[Floats, Floats]:
        """The steps and the values that are finite, of one number."""
        if self.keys:
            raise ValueError(f"{self.name} has several numbers: choose one, as in series[{self.keys[0]!r}]")
        samples = self._samples()
        steps, values = samples.rows()[:, STEP], self._columns(samples)[ALONE]
        chosen = (steps >= samples.since) & np.isfinite(values)
        return steps[chosen], values[chosen]

    def _edges(self, values: Floats, bins: int) -> Floats:
        bins, values = checks.whole_number("bins", bins, at_least=1), values[np.isfinite(values)]
        if self._is_periodic:
            return np.linspace(-math.pi, math.pi, bins + 1)
        low, high = (values.min(), values.max()) if len(values) else (0.0, 1.0)
        if len(values) and high - low < bins and (values % 1 == 0).all() and abs(high) < 1e15:  # a count
            return np.arange(low - 1.5, high + 2)
        margin = max(1e-6 * max(abs(low), abs(high)) - (high - low), 1e-300)
        return np.linspace(low - margin, high + margin, bins + 1)

    def _mean(self, values: Floats) -> Estimate:
        if not len(values := values[np.isfinite(values)]):
            return UNKNOWN
        if not self._is_periodic:
            return block_average(values)
        direction = np.angle(np.exp(1j * values).sum())
        about = block_average(np.angle(np.exp(1j * (values - direction))))
        return Estimate(math.remainder(direction + about.value, math.tau), about.error)

    def _caption(self, samples: Samples) -> str:
        if not len(samples):
            return "No samples yet"
        unit, columns = self.variable.unit if self.variable else "", self._columns(samples, recent=True)
        means = ", ".join(f"{key} {self._mean(values)} {unit}".strip() for key, values in columns.items())
        rows = samples.rows()
        recent = rows[rows[:, STEP] >= samples.since, TIME]
        return f"Mean {means}" + (f", since {recent[0]:.4g} ps" if 0 < len(recent) < len(rows) else "")


def _unless_alone(columns: dict[str, Floats], of: Callable[[Floats], Any]) -> Any:
    return of(columns[ALONE]) if ALONE in columns else {key: of(values) for key, values in columns.items()}
