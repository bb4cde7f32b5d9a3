"""Matplotlib figures of a simulation, for users to keep and restyle."""

from __future__ import annotations

import io
import os
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from ..base.atomic import replacing
from ..plotting.style import labels_and_colours
from .charts import Chart, Series
from .style import KINETIC_COLOUR, TOTAL_COLOUR

if TYPE_CHECKING:
    from ..base.checks import Floats
    from ..core.history import Event
    from ..core.stepper import Stepper

_LEGEND_ROW = 0.22  # inches
_LEGEND_ROWS = 14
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
    """Each term's energy, the kinetic energy and their total against time, with a marker at each toggle.

    A term's line has a gap while the term is off.
    """
    with stepper.lock:
        samples, events = list(stepper.history.samples), list(stepper.history.events)
        labels, colours = labels_and_colours(stepper)
    events = [event for event in events if event.name in labels]

    figure = _NotebookFigure(figsize=(8, 4), layout="constrained")
    axes = figure.add_subplot(xlabel="Time (ps)", ylabel="Energy (kJ/mol)")
    axes.spines[["top", "right"]].set_visible(False)
    axes.ticklabel_format(useOffset=False)
    if not samples:
        note = "No steps yet: call run() first"
        axes.text(0.5, 0.5, note, horizontalalignment="center", transform=axes.transAxes)
        return figure

    times = [sample.time for sample in samples]
    entries = [
        _curve(axes, times, [sample.energies.get(name, np.nan) for sample in samples], label, colours[name])
        for name, label in labels.items()
        if any(name in sample.energies for sample in samples)
    ]
    totals = [sample.kinetic + sum(sample.energies.values()) for sample in samples]
    entries.append(_curve(axes, times, [sample.kinetic for sample in samples], "Kinetic", KINETIC_COLOUR))
    entries.append(_curve(axes, times, totals, "Total", TOTAL_COLOUR))
    entries[-1].set_linewidth(2.5)
    entries[-1].set_zorder(1.9)  # under a curve that it coincides with
    entries += _mark_toggles(axes, events, colours)

    figure.set_figheight(max(figure.get_figheight(), _LEGEND_ROW * (len(entries) + 3)))
    legend = axes.legend(handles=entries, loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False)
    for text in legend.get_texts():
        text.set(parse_math=False, usetex=False)  # labels are the user's text
    return figure


def _curve(axes: Axes, times: ArrayLike, energies: ArrayLike, label: str, colour: str) -> Line2D:
    (line,) = axes.plot(times, energies, label=label, color=colour, linewidth=1.5)
    # A line cannot show a sample that has a gap on both sides.
    present = np.pad(np.isfinite(energies), 1)
    alone = present[1:-1] & ~present[:-2] & ~present[2:]
    if alone.any():
        line.set(marker=".", markevery=alone.tolist())
    return line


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
    charts: Sequence[Chart], others: Sequence[Chart] | None = None, *, labels: tuple[str, str] = ("A", "B")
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
            if not isinstance(other, Chart) or other.x_label != chart.x_label:
                raise ValueError(
                    f"only another chart against {chart.x_label} can be laid over {chart.title!r}"
                )
            runs = [(chart, f"{labels[0]}: "), (other, f"{labels[1]}: ")]
        _draw(axes, runs)
        if shared and index < len(charts) - 1:
            axes.set_xlabel("")
    return figure


def _draw(axes: Axes, runs: Sequence[tuple[Chart, str]]) -> None:
    """Each chart comes with the prefix of its labels."""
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
    texts = [
        axes.set_xlabel(chart.x_label),
        axes.set_ylabel(chart.y_label),
        axes.set_title(f"{chart.title}\n{captions}".strip(), loc="left", fontsize="medium"),
    ]
    if len(entries) > 1:
        columns = -(-len(entries) // _LEGEND_ROWS)
        legend = axes.legend(
            handles=entries, loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False, ncols=columns
        )
        texts += legend.get_texts()
    for text in texts:
        text.set(parse_math=False, usetex=False)  # labels are the user's text


def _series(axes: Axes, x: Floats, series: Series, prefix: str, second: bool) -> Line2D:
    line = _curve(axes, x, series.y, prefix + series.label, series.colour)
    if series.style == "points":
        line.set(
            linestyle="none", marker="o", markersize=4, markevery=None, fillstyle="none" if second else "full"
        )
    elif series.style == "dashed":
        line.set(linestyle=":" if second else "--", linewidth=2)
    elif second:
        line.set_linestyle("--")
    if series.style == "bold":
        line.set(linewidth=2.5, zorder=1.9)
    if series.error is not None:
        low, high = series.y - series.error, series.y + series.error
        if series.style == "points":
            axes.vlines(x, low, high, color=series.colour, linewidth=1)
        else:
            axes.fill_between(x, low, high, color=series.colour, alpha=0.25, linewidth=0)
    return line
