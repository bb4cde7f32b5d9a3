"""A plot as plain data, from which the browser, matplotlib and CSV all draw."""

from dataclasses import dataclass
from typing import Literal

from ..base.checks import Floats


@dataclass(frozen=True, eq=False)
class Series:
    """A curve, with one value per x of its chart. NaN is a gap in `y`, and an unknown `error`."""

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
class ChartData:
    """The fields of a `Chart`. Labels carry their units. All text is plain text, and may be a user's."""

    title: str
    x_name: str  # its key among the arrays
    x_label: str
    y_label: str
    x: Floats
    series: tuple[Series, ...]
    rules: tuple[Rule, ...] = ()
    caption: str = ""
    y_range: tuple[float, float] | None = None  # where showing all the data would hide what matters


@dataclass(frozen=True, eq=False)
class MapData:
    """The fields of a `Map`. Its grid is even, and NaN is a point of which nothing is known."""

    title: str
    x_label: str
    y_label: str
    z_label: str
    x: Floats
    y: Floats
    z: Floats  # (len(x), len(y))
    error: Floats | None = None
    caption: str = ""
    latest: tuple[float, ...] | None = None  # where the run is now
