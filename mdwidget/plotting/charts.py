"""Charts, and their export as arrays, CSV tables and figures."""

from __future__ import annotations

import csv
import io
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from ..base.atomic import replacing
from ..base.checks import Floats
from .chart_data import ChartData, Rule, Series

if TYPE_CHECKING:
    from matplotlib.figure import Figure

__all__ = ["Chart", "Rule", "Series", "csv_text", "write_csv"]


class Chart(ChartData):
    """A plot as plain data, which gives arrays, a CSV table or a matplotlib figure.

    Attributes:
        title: what is plotted.
        caption: the result in one line, such as a mean and its error.
    """

    def arrays(self) -> dict[str, Floats]:
        """The data by name: x, then each series, with its standard error as `<name>_error`."""
        return {key: np.array(values) for key, _, values in self.columns()}

    def csv(self) -> str:
        """The data as the text of a CSV table, with labels and units in its headings."""
        return csv_text({heading: values for _, heading, values in self.columns()})

    def to_csv(self, path: str | os.PathLike[str]) -> None:
        """Write the table that `csv` returns, in a form that Excel opens."""
        write_csv(path, self.csv())

    def plot(self, other: Chart | None = None, *, labels: tuple[str, str] = ("A", "B")) -> Figure:
        """A matplotlib figure. `other`, the same chart of another run, is laid over it."""
        from .figures import chart_figure

        return chart_figure([self], None if other is None else [other], labels=labels)

    def columns(self) -> list[tuple[str, str, Floats]]:
        """The key, the heading and the values of each column. Keys are unique, and so are headings."""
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
    """A CSV table of these columns, in which NaN leaves its cell empty."""
    out = io.StringIO()
    writer = csv.writer(out)
    writer.writerow(map(_escaped, columns))
    for row in zip(*columns.values(), strict=True):
        writer.writerow(f"{value:.15g}" if np.isfinite(value) else "" for value in row)
    return out.getvalue()


def write_csv(path: str | os.PathLike[str], text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode("utf-8-sig"))  # Excel reads UTF-8 only after this mark


def _escaped(heading: str) -> str:
    """Text that no spreadsheet takes for a formula, even one that splits cells at semicolons or tabs."""
    line = " ".join(heading.replace(";", ",").split())
    return line if line[:1].isalnum() else f"'{line}"
