"""Matplotlib figures of a simulation, for users to keep and restyle."""

from __future__ import annotations

import io
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from mdwidget.uses.appearance import KINETIC_COLOUR, TOTAL_COLOUR, term_colours

if TYPE_CHECKING:
    from mdwidget.simulation.history import Event
    from mdwidget.simulation.simulation import Simulation

_LEGEND_ROW = 0.22  # inches
_SWITCH_MARKERS = {True: ("^", "switched on"), False: ("v", "switched off")}


class _NotebookFigure(Figure):
    """A figure that pyplot does not own, so a cell shows it once (as its value) and it is freed after use."""

    def _repr_png_(self) -> bytes:
        # IPython learns to draw plain figures only when pyplot makes its first one.
        image = io.BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


def energy_figure(sim: Simulation) -> Figure:
    """Each term's energy, the kinetic energy and their total against time, with a marker at each toggle.

    A term's line has a gap while the term is off.
    """
    with sim.lock:
        samples, events = list(sim.history.samples), list(sim.history.events)
        labels = {term.name: term.label for term in sim.interactions}
    colours = term_colours(labels)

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


def _curve(axes: Axes, times: Sequence[float], energies: Sequence[float], label: str, colour: str) -> Line2D:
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
