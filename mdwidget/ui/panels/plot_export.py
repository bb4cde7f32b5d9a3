"""A page of the plot pane as arrays, a CSV table or a figure. Each takes the page of every branch."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ...base.checks import Floats
from ...plotting.charts import Chart, csv_text
from ..physics.page import Page

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def prefixes(branches: int) -> tuple[str, ...]:
    return ("A: ", "B: ") if branches > 1 else ("",)


def arrays_of(page: Page) -> dict[str, Floats]:
    """Those of an observable's or a free energy's page."""
    if page.heat_map:
        return page.heat_map.arrays()
    arrays = page.charts[0].arrays() if page.charts else {}
    for key, values in page.histogram.arrays().items() if page.histogram else ():
        arrays[_unused(f"histogram_{key}", arrays)] = values
    return arrays


def joined(branches: Sequence[dict[str, Floats]]) -> dict[str, Floats]:
    arrays, *others = branches
    for other in others:
        for key, values in other.items():
            arrays[_unused(f"{key}_b", arrays)] = values
    return arrays


def table(pages: Sequence[Page]) -> str:
    """Columns stand side by side, and the shorter ones end in empty cells."""
    columns: dict[str, Floats] = {}
    for prefix, page in zip(prefixes(len(pages)), pages, strict=True):
        if grid := page.heat_map:
            points = (*np.meshgrid(grid.x, grid.y, indexing="ij"), grid.z)
            for heading, values in zip((grid.x_label, grid.y_label, grid.z_label), points, strict=True):
                columns[_unused(prefix + heading, columns)] = values.ravel()
        charts = _charts(page)
        for index, chart in enumerate(charts):
            shares_x = index > 0 and np.array_equal(chart.x, charts[0].x)
            for place, (_, heading, values) in enumerate(chart.columns()):
                if place > 0 or not shares_x:
                    own = f"{heading} for {chart.y_label}" if index > 0 and place == 0 else heading
                    if chart is page.histogram:
                        own = f"Histogram{' bin' * (place == 0)}: {heading}"
                    columns[_unused(prefix + own, columns)] = values
    rows = max(map(len, columns.values()))
    return csv_text({key: np.append(one, np.full(rows - len(one), np.nan)) for key, one in columns.items()})


def figure(pages: Sequence[Page]) -> "Figure":
    """B's curves are laid over A's. Of two heat maps it draws the first."""
    from ...plotting.figures import chart_figure  # matplotlib takes a second to load

    if heat_map := next((page.heat_map for page in pages if page.heat_map), None):
        return heat_map.plot()
    charts, *others = (_charts(page) for page in pages if page.charts)
    return chart_figure(charts, others[0] if others else None)


def _charts(page: Page) -> tuple[Chart, ...]:
    return (*page.charts, *filter(None, [page.histogram]))


def _unused(key: str, taken: Mapping[str, object]) -> str:
    while key in taken:
        key += "_"
    return key
