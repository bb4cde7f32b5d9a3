"""Matplotlib figures of charts and of energies, for users to keep and restyle."""

import io
import os
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ..base.atomic import replacing
from ..base.checks import Floats
from ..core.history import Event
from ..core.stepper import Stepper
from .chart_data import ChartData, MapData, Series
from .energies import EnergyHistory
from .style import TOTAL_COLOUR

_LEGEND_ROW = 0.22  # inches
_LEGEND_ROWS = 14
_LEGEND_STYLE: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1.01, 1), "frameon": False}
_AS_TYPED: dict[str, Any] = {"parse_math": False, "usetex": False}  # labels are the user's text
_SWITCH_MARKERS = {True: ("^", "switched on"), False: ("v", "switched off")}


class _NotebookFigure(Figure):
    """A figure that pyplot does not own, so a cell shows it once (as its value) and it is freed after use."""

    def _repr_png_(self) -> bytes:
        # IPython learns to draw plain figures only when pyplot makes its first one.
        image = io.BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()

    def savefig(self, fname: Any, **options: Any) -> None:
        """As matplotlib's, but a file that exists is replaced in one move."""
        if not isinstance(fname, str | os.PathLike):
            super().savefig(fname, **options)
            return
        path = os.fsdecode(fname)
        if options.get("format") is None:
            options["format"] = os.path.splitext(path)[1][1:]
            if not options["format"]:
                options["format"] = self.canvas.get_default_filetype()
                path = f"{path.rstrip('.')}.{options['format']}"
        with replacing(path) as file:
            super().savefig(file, **options)


def energy_figure(stepper: Stepper) -> Figure:
    """Each term's energy, the kinetic energy and their total against time, with a marker at each toggle."""
    history = EnergyHistory.of(stepper)
    figure = _NotebookFigure(figsize=(8, 4), layout="constrained")
    axes = figure.add_subplot(xlabel="Time (ps)", ylabel="Energy (kJ/mol)")
    axes.spines[["top", "right"]].set_visible(False)
    axes.ticklabel_format(useOffset=False)
    if not history.samples:
        note = "No steps yet: call run() first"
        axes.text(0.5, 0.5, note, horizontalalignment="center", transform=axes.transAxes)
        return figure

    entries = [_series(axes, history.times(), series) for series in history.series()]
    entries += _mark_toggles(axes, history.toggles, history.colours)
    figure.set_figheight(max(figure.get_figheight(), _LEGEND_ROW * (len(entries) + 3)))
    _add_legend(axes, entries)
    return figure


def _add_legend(axes: Axes, entries: list[Line2D], columns: int = 1) -> None:
    legend = axes.legend(handles=entries, ncols=columns, **_LEGEND_STYLE)
    for text in legend.get_texts():
        text.set(**_AS_TYPED)


def _mark_toggles(axes: Axes, events: Sequence[Event], colours: dict[str, str]) -> list[Line2D]:
    """Draw a rule and a triangle per toggle, in the term's colour, and return their legend entries."""
    toggles_at: Counter[int] = Counter()
    for event in events:
        height = 1 - 0.04 * toggles_at[event.step]  # toggles at the same step stack downwards
        toggles_at[event.step] += 1
        rule = axes.axvline(event.time, ymax=height, color=colours[event.name], linestyle=":", linewidth=1)
        rule.set(marker=_SWITCH_MARKERS[event.enabled][0], markevery=[1], clip_on=False, gid="toggle")
    return [
        Line2D([], [], color=TOTAL_COLOUR, linestyle="none", marker=marker, label=meaning)
        for enabled, (marker, meaning) in _SWITCH_MARKERS.items()
        if any(event.enabled == enabled for event in events)
    ]


def chart_figure(
    charts: Sequence[ChartData],
    others: Sequence[ChartData] | None = None,
    *,
    labels: tuple[str, str] = ("A", "B"),
) -> Figure:
    """Charts one above the other. `others`, the same charts of another run, are laid over them, dashed."""
    if isinstance(labels, str) or len(labels) != 2:
        raise ValueError(f"labels is {labels!r}: give a name for each run, as in ('before', 'after')")
    figure = _NotebookFigure(figsize=(8, 1.5 + 2.5 * len(charts)), layout="constrained")
    shared = len({chart.x_label for chart in charts}) == 1
    column = figure.subplots(len(charts), sharex=shared, squeeze=False)[:, 0]
    for index, (axes, chart) in enumerate(zip(column, charts, strict=True)):
        runs = [(chart, "")]
        if others is not None and index < len(others):
            other = others[index]
            if not isinstance(other, ChartData) or other.x_label != chart.x_label:
                raise ValueError(
                    f"only another chart against {chart.x_label} can be laid over {chart.title!r}"
                )
            runs = [(chart, f"{labels[0]}: "), (other, f"{labels[1]}: ")]
        _draw(axes, runs)
        if shared and index < len(charts) - 1:
            axes.set_xlabel("")
    return figure


def map_figure(data: MapData) -> Figure:
    figure = _NotebookFigure(figsize=(6, 5), layout="constrained")
    axes = figure.add_subplot()
    mesh = axes.pcolormesh(data.x, data.y, np.transpose(data.z), shading="nearest", rasterized=True)
    figure.colorbar(mesh).set_label(data.z_label, **_AS_TYPED)
    axes.ticklabel_format(useOffset=False)
    axes.set_xlabel(data.x_label, **_AS_TYPED)
    axes.set_ylabel(data.y_label, **_AS_TYPED)
    axes.set_title(f"{data.title}\n{data.caption}".strip(), loc="left", fontsize="medium", **_AS_TYPED)
    return figure


def _draw(axes: Axes, runs: Sequence[tuple[ChartData, str]]) -> None:
    """Draw the same chart of one or two runs, each given with a prefix for its labels."""
    chart, entries = runs[0][0], []
    for second, (run, prefix) in enumerate(runs):
        entries += [_series(axes, run.x, series, prefix, bool(second)) for series in run.series]
    rules = {rule: prefix for run, prefix in reversed(runs) for rule in run.rules}
    named: dict[str, Line2D] = {}
    for rule, prefix in rules.items():
        draw = axes.axvline if rule.axis == "x" else axes.axhline
        label = rule.label if all(rule in run.rules for run, _ in runs) else prefix + rule.label
        line = draw(rule.value, color=rule.colour, linestyle=":", linewidth=1.2, label=label)
        if rule.label:
            named[label] = line
    entries += named.values()
    if ranges := [run.y_range for run, _ in runs if run.y_range]:
        axes.set_ylim(min(low for low, _ in ranges), max(high for _, high in ranges))
    axes.spines[["top", "right"]].set_visible(False)
    axes.ticklabel_format(useOffset=False)
    axes.margins(x=0)
    captions = "\n".join(prefix + run.caption for run, prefix in runs if run.caption)
    axes.set_xlabel(chart.x_label, **_AS_TYPED)
    axes.set_ylabel(chart.y_label, **_AS_TYPED)
    axes.set_title(f"{chart.title}\n{captions}".strip(), loc="left", fontsize="medium", **_AS_TYPED)
    if len(entries) > 1:
        _add_legend(axes, entries, columns=-(-len(entries) // _LEGEND_ROWS))


def _series(axes: Axes, x: Floats, series: Series, prefix: str = "", second: bool = False) -> Line2D:
    """Draw one curve. That of the `second` run of two is dashed or hollow."""
    (line,) = axes.plot(x, series.y, label=prefix + series.label, color=series.colour, linewidth=1.5)
    # A line cannot show a sample that has a gap on both sides.
    present = np.pad(np.isfinite(series.y), 1)
    if (alone := present[1:-1] & ~present[:-2] & ~present[2:]).any():
        line.set(marker=".", markevery=alone.tolist())
    if series.style == "points":
        line.set(linestyle="none", marker="o", markersize=4, markevery=None)
        line.set_fillstyle("none" if second else "full")
    elif series.style == "dashed":
        line.set(linestyle=":" if second else "--", linewidth=2)
    elif second:
        line.set_linestyle("--")
    if series.style == "bold":
        line.set(linewidth=2.5, zorder=1.9)  # under a curve that it coincides with
    if series.error is not None:
        low, high = series.y - series.error, series.y + series.error
        if series.style == "points":
            axes.vlines(x, low, high, color=series.colour, linewidth=1)
        else:
            axes.fill_between(x, low, high, color=series.colour, alpha=0.25, linewidth=0)
    return line
