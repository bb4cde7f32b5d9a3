"""What one page of the plot pane shows of one simulation."""

from typing import NamedTuple

from ...plotting.charts import Chart
from ...plotting.maps import Map


class Page(NamedTuple):
    charts: tuple[Chart, ...]  # none if the page does not apply, or has a heat map
    result: str
    note: str = ""
    averaged: str = ""
    histogram: Chart | None = None  # of the only chart's values, drawn along its y axis
    heat_map: Map | None = None


class Menu(NamedTuple):
    """A choice under a page's chart."""

    name: str
    title: str
    options: dict[str, str]  # the label of each value. The first is the default.

    def chosen(self, choices: dict[str, str]) -> str:
        value = choices.get(self.name, "")
        return value if value in self.options else next(iter(self.options))


def sentence(error: Exception) -> str:
    return f"{str(error)[:1].upper()}{str(error)[1:].rstrip('.')}."
