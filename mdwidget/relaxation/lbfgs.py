"""Energy minimisation by L-BFGS (Liu and Nocedal, Math. Program. 45, 503, 1989).

The steps and gradients stay with a Landscape, and the recursion works on their dot products alone.
The line search uses forces alone: near a minimum, single precision loses energy differences much sooner.
"""

import math
from collections import deque
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple, Protocol

import numpy as np

from ..base.checks import Floats

_MEMORY = 12
VECTORS = 2 * _MEMORY + 3  # the remembered steps and gradients, and one more of each on trial
_PATIENCE = 200  # evaluations without progress
_MOST_BACKTRACKS = 8
_COLLAPSE = 100.0  # by how much the forces must have grown on the way down
_BOTTOMLESS = -1e9  # kJ/mol: two atoms that have met exactly have such an energy, and no force


class Landscape(Protocol):
    """An energy, a place on it, and VECTORS numbered vectors. Filling one gives its dot products with all."""

    def combine(self, target: int, weights: Floats) -> tuple[Floats, float]:
        """Make a vector a weighted sum of the others. Also gives the longest move that it stands for."""

    def move(self, step: int, times: float, gradient: int) -> tuple[Floats, float]:
        """Go by a multiple of one vector, and make another the gradient there. Also gives the largest force.

        If that is not finite, there is no going on but by `go_back`.
        """

    def energy(self) -> float: ...
    def mark(self) -> None: ...
    def go_back(self) -> None:
        """To the place of the last `mark`."""


class Descent(NamedTuple):
    force: float  # the largest component where it ended
    outcome: str  # "reached", "stalled", "rounded", "unfinished" or "collapsed"
    evaluations: int


def descend(
    land: Landscape, longest_move: float, tolerance: float, most: int, report: Callable[[int, float], None]
) -> Descent:
    """Minimise until no force component is above `tolerance`, in at `most` that many evaluations.

    It ends at the least force of its last round. `report` gets the evaluations so far, and the force.
    """
    land.mark()
    forces, outcome, done = _trials(land, longest_move), "unfinished", 0
    first = best = least = lowest = floor = math.inf
    while done < most:
        best, least = least, math.inf
        for force in islice(forces, min(_PATIENCE, most - done)):
            if not done:
                first, lowest = force, land.energy() if force < math.inf else math.inf
                floor = _BOTTOMLESS - _COLLAPSE * abs(lowest)
            report(done := done + 1, force)
            if force <= tolerance:
                return Descent(force, "collapsed" if land.energy() < floor else "reached", done)
            if force < least:
                least = force
                land.mark()
        now = land.energy() if force < math.inf else math.inf
        if not (now < lowest - 1e-7 * abs(lowest) or least < 0.9 * min(best, first)):
            outcome = "stalled"
            break
        lowest = min(now, lowest)
    land.go_back()
    collapsed = not least <= _COLLAPSE * first or lowest < floor
    return Descent(least, "collapsed" if collapsed else outcome, done)


class _Pair(NamedTuple):
    """A step and the change of the gradient along it, as weights on the vectors."""

    step: Floats
    change: Floats
    curvature: float


def _trials(land: Landscape, longest_move: float) -> Iterator[float]:
    """The largest force at every point that the search tries, without end."""
    products, unit = np.zeros((VECTORS, VECTORS)), np.eye(VECTORS)
    memory: deque[_Pair] = deque(maxlen=_MEMORY)
    here, move, force = 0, 0.1 * longest_move, math.inf

    def noted(vector: int, found: tuple[Floats, float]) -> float:
        products[vector] = products[:, vector] = np.nan_to_num(found[0], posinf=0.0, neginf=0.0)
        return found[1] if found[1] < math.inf else math.inf

    while True:
        if force == math.inf:
            memory.clear()
            yield (force := noted(here, land.move(here, 0.0, here)))
        else:
            used = unit[here] + sum(np.abs(pair.step) + np.abs(pair.change) for pair in memory)
            step, there = np.flatnonzero(used == 0)[:2].tolist()
            length = max(noted(step, land.combine(step, _direction(unit[here], memory, products))), 1e-300)
            times, taken = min(length if memory else move, longest_move) / length, 0.0
            for _ in range(_MOST_BACKTRACKS):
                yield (force := noted(there, land.move(step, times - taken, there)))
                taken, slope, new_slope = times, times * products[step, here], times * products[step, there]
                if force == math.inf or new_slope <= -0.8 * slope:
                    break
                times *= max(slope / (slope - new_slope), 0.2)
            move = min(
                max((2 if force < math.inf else 0.2) * taken * length, 1e-9 * longest_move), longest_move
            )
            if new_slope - slope > -1e-3 * slope > 0:
                memory.append(_Pair(taken * unit[step], unit[there] - unit[here], new_slope - slope))
            else:
                memory.clear()  # the surface curves down, or not measurably: use steepest descent
            here = there
        if force == math.inf:
            land.go_back()


def _direction(gradient: Floats, memory: deque[_Pair], products: Floats) -> Floats:
    """The two-loop recursion."""
    direction, shares = -gradient, []
    for step, change, curvature in reversed(memory):
        shares.append(step @ products @ direction / curvature)
        direction -= shares[-1] * change
    if memory:
        direction *= memory[-1].curvature / max(
            float(memory[-1].change @ products @ memory[-1].change), 1e-300
        )
    for (step, change, curvature), share in zip(memory, reversed(shares), strict=True):
        direction += (share - change @ products @ direction / curvature) * step
    return direction
