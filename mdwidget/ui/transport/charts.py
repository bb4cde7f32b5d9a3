"""Encodes charts for a view. The other half is frontend/src/plots/chart.ts."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...base.checks import Floats
from ...plotting.charts import Chart

_MOST_POINTS = 300
_MOST_DOTS = 600
_FROM_ZERO = ("r", "lag", "speed", "k", "wavenumber")  # the x axes that start there
_MOST_RULES = 12
_MARGIN = 0.06  # of the range of y, above and below


def encode(
    runs: Sequence[Sequence[Chart]], histograms: Sequence[Chart] = ()
) -> tuple[list[dict[str, Any]], bytes]:
    """Descriptions and float32 numbers of a stack of charts, given once for each branch.

    `histograms`, one for each branch, stand beside the last chart, along its y axis.
    """
    every = [chart for run in runs for chart in run if len(chart.x)]
    if not every:
        return [], b""
    first, last = min(chart.x[0] for chart in every), max(chart.x[-1] for chart in every)
    x_range = [
        0.0 if every[0].x_name in _FROM_ZERO else float(first),
        float(last if last > first else first + 1),
    ]
    specs, numbers = [], []
    for charts in zip(*runs, strict=True):
        low, high = _y_range(charts)
        layers = []
        for chart in charts:
            layer, values = _layer(chart, low, high)
            layers.append(layer)
            numbers += values
        labels = {"xLabel": charts[0].x_label, "yLabel": charts[0].y_label}
        ranges = {"xRange": x_range, "yRange": [low, high]}
        specs.append(labels | ranges | {"layers": layers, "rules": _rules(charts)})
    specs[-1]["histograms"] = [
        {"count": len(chart.x), "colours": [series.colour for series in chart.series]} for chart in histograms
    ]
    numbers += [column for chart in histograms for column in (chart.x, *(one.y for one in chart.series))]
    with np.errstate(over="ignore"):
        return specs, np.concatenate(numbers).astype("<f4").tobytes()


def _layer(chart: Chart, low: float, high: float) -> tuple[dict[str, Any], list[Floats]]:
    kept = _thinned(chart.x, _MOST_DOTS if chart.series[0].style == "points" else _MOST_POINTS)
    curves, numbers = [], [chart.x[kept]]
    has_measurement = any(series.error is not None for series in chart.series)
    # A sum lies under its terms, and a theory under its measurement.
    for series in sorted(chart.series, key=lambda series: (series.error is not None, series.style != "bold")):
        # A canvas draws nothing of a line that goes as far as a repulsive wall does.
        numbers.append(np.clip(series.y[kept], low - 9 * (high - low), high + 9 * (high - low)))
        curve = {"label": series.label if len(chart.series) > 1 else "", "band": series.error is not None}
        if series.error is None:
            style = (
                "guide" if has_measurement else series.style if series.style in ("bold", "points") else "line"
            )
            curves.append(curve | {"colour": series.colour, "style": style})
        else:
            numbers.append(series.error[kept])
            curves.append(curve | {"colour": None, "style": "line"})  # in a colour it would pass for a term
    return {"count": len(kept), "curves": curves}, numbers


def _thinned(x: Floats, most: int) -> Any:
    """Indices of points that are evenly spread over x, with both ends."""
    if len(x) <= most:
        return np.arange(len(x))
    return np.unique(np.searchsorted(x, np.linspace(x[0], x[-1], most)).clip(0, len(x) - 1))


def _y_range(charts: Sequence[Chart]) -> tuple[float, float]:
    if given := [chart.y_range for chart in charts if chart.y_range and np.isfinite(chart.y_range).all()]:
        return min(low for low, _ in given), max(high for _, high in given)
    rules = [rule.value for chart in charts for rule in chart.rules if rule.axis == "y"]
    values = np.concatenate([rules, *(series.y for chart in charts for series in chart.series)])
    values = values[np.abs(values) < 1e30]
    if not len(values):
        return 0.0, 1.0
    least, most = float(values.min()), float(values.max())
    # float32 has seven digits, and its steps should not show.
    margin = max(_MARGIN * (most - least), 1e-4 * abs(most)) or 1.0
    from_zero = least >= 0 and charts[0].x_name != "time"
    return 0.0 if from_zero else least - margin, most + margin


def _rules(charts: Sequence[Chart]) -> list[dict[str, Any]]:
    prefixes = {
        rule: "" if all(rule in other.rules[-_MOST_RULES:] for other in charts) else f"{branch}: "
        for branch, chart in zip("AB", charts, strict=False)
        for rule in chart.rules[-_MOST_RULES:]
    }
    return [
        {"axis": rule.axis, "value": float(rule.value), "label": rule.label and prefix + rule.label}
        for rule, prefix in prefixes.items()
        if np.isfinite(rule.value)
    ]
