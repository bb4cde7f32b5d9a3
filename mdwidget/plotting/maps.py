"""A quantity over two others as plain data, such as a Ramachandran plot or a free energy surface."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

import numpy as np

from ..base.checks import Floats
from .chart_data import MapData
from .charts import csv_text, write_csv

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Map(MapData):
    """A quantity on a grid of two others, which gives arrays, a CSV table or a matplotlib figure.

    Attributes:
        x: the grid's points along the first axis.
        y: those along the second.
        z: the quantity, (len(x), len(y)).
    """

    def arrays(self) -> dict[str, Floats]:
        """`x`, `y` and `z`."""
        return {"x": np.array(self.x), "y": np.array(self.y), "z": np.array(self.z)}

    def csv(self) -> str:
        """The text of a CSV table, with a row for each point of the grid."""
        x, y = np.meshgrid(self.x, self.y, indexing="ij")
        y_label = self.y_label + "_" * (self.y_label == self.x_label)
        columns = {self.x_label: x, y_label: y, self.z_label: self.z}
        columns |= {} if self.error is None else {f"Error of {self.z_label}": self.error}
        return csv_text({heading: values.ravel() for heading, values in columns.items()})

    def to_csv(self, path: str | os.PathLike[str]) -> None:
        """Write the table that `csv` returns, in a form that Excel opens."""
        write_csv(path, self.csv())

    def plot(self) -> Figure:
        """A matplotlib figure."""
        from .figures import map_figure

        return map_figure(self)
