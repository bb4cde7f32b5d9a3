"""A plot as plain data, from which the browser, matplotlib and CSV all draw."""

from __future__ import annotations

import csv
import io
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np

from ..base.atomic import replacing
from ..base.checks import Floats

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False)
class Series:
    """One value per x of its chart. NaN is a gap, and an error that is not known yet."""

    name: str  # its key among the arrays
    label: str
    y: Floats
    colour: str
    style: Literal["line", "bold", "dashed", "points"] = "line"
    error: Floats | None = None  # one standard error


@dataclass(frozen=True)
class Rule:
    """A reference line at x = value, or at y = value."""

    axis: Literal["x", "y"]
    value: float
    label: str  # may be empty
    colour: str


@dataclass(frozen=True, eq=False)
class Chart:
    """Labels carry their units. All text is plain text, and may be a user's."""

    title: str
    x_name: str  # its key among the arrays
    x_label: str
    y_label: str
    x: Floats
    series: tuple[Series, ...]
    rules: tuple[Rule, ...] = ()
    caption: str = ""
    y_range: tuple[float, float] | None = None  # where showing all the data would hide what matters

    def arrays(self) -> dict[str, Floats]:
        """x, then each series by its name, and its error as `name_error`."""
        return {key: np.array(values) for key, _, values in self.columns()}

    def csv(self) -> str:
        """The same columns, headed by their labels and units."""
        return csv_text({heading: values for _, heading, values in self.columns()})

    def to_csv(self, path: str | os.PathLike[str]) -> None:
        write_csv(path, self.csv())

    def plot(self, other: Chart | None = None, *, labels: tuple[str, str] = ("A", "B")) -> Figure:
        """A matplotlib figure. `other`, the same chart of another run, is laid over it."""
        from .figures import chart_figure

        return chart_figure([self], None if other is None else [other], labels=labels)

    def columns(self) -> list[tuple[str, str, Floats]]:
        columns = [(self.x_name, self.x_label, self.x)]

        def add(key: str, heading: str, values: Floats) -> None:
            while any(key == taken for taken, _, _ in columns):  # a term may be named "time" or "total"
                key += "_"
            while any(heading == taken for _, taken, _ in columns):
                heading += "_"
            columns.append((key, heading, values))

        for series in self.series:
            heading = self.y_label if len(self.series) == 1 else f"{series.label}: {self.y_label}"
            add(series.name, heading, series.y)
            if series.error is not None:
                add(f"{series.name}_error", f"Error of {heading}", series.error)
        return columns


def csv_text(columns: Mapping[str, Floats]) -> str:
    """A number that is missing leaves its cell empty."""
    out = io.StringIO()
    writer = csv.writer(out)
    writer.writerow(map(_inert, columns))
    for row in zip(*columns.values(), strict=True):
        writer.writerow(f"{value:.15g}" if np.isfinite(value) else "" for value in row)
    return out.getvalue()


def write_csv(path: str | os.PathLike[str], text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode("utf-8-sig"))  # Excel reads UTF-8 only after this mark


def _inert(heading: str) -> str:
    """Text that no spreadsheet takes for a formula, even one that splits cells at semicolons or tabs."""
    line = " ".join(heading.replace(";", ",").split())
    return line if line[:1].isalnum() else f"'{line}"
