"""Cubic B-splines on an even grid, in any number of dimensions, as graphs that can be differentiated."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..base.checks import Floats
from .graph import Real, call, weighted_sum
from .math import maximum, minimum


class Axis(NamedTuple):
    origin: Real  # of the first node
    spacing: Real
    nodes: Real  # how many; at least 4


def lookup(position: Real) -> Real:
    """The entry of the program's table at a whole number. It has no slope."""
    return Real("lookup", (position,))


@dataclass(frozen=True, eq=False)
class Table:
    """The value of a symbol that `entry` reads. As a number, it is where the program's table has it."""

    entries: Floats
    start: int = 0

    def __float__(self) -> float:
        return float(self.start)


def entry(table: Real, position: Real) -> Real:
    """As `lookup`, in the Table that is this symbol's value. The host can evaluate it too."""
    return Real("entry", (table, position))


def spline(
    start: Real, axes: Sequence[Axis], point: Sequence[Real], read: Callable[[Real], Real] = lookup
) -> Real:
    """Its coefficients are those that `read` gives from `start` on, with the last axis running fastest.

    It is defined from the second node to the last but one, and keeps its value beyond them.
    """
    axis, *others = axes
    place = minimum(maximum((point[0] - axis.origin) / axis.spacing, 1), axis.nodes - 2)
    node = minimum(call("floor", place), axis.nodes - 3)
    f = place - node
    weights = (1 - f) ** 3, 4 - 3 * f**2 * (2 - f), 1 + 3 * f * (1 + f - f**2), f**3

    def along_the_rest(offset: int) -> Real:
        first = node + offset
        for other in others:
            first = first * other.nodes
        return spline(start + first, others, point[1:], read) if others else read(start + first)

    return weighted_sum((weight * along_the_rest(k - 1), 1 / 6) for k, weight in enumerate(weights))
