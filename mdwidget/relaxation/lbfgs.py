"""Energy minimisation by L-BFGS (Liu and Nocedal, Math. Program. 45, 503, 1989).

The line search uses forces alone: near a minimum, single precision loses energy differences much sooner.
"""

from collections import deque
from collections.abc import Callable, Iterator
from itertools import chain, islice
from operator import attrgetter
from typing import NamedTuple, Protocol

import numpy as np

from ..base.checks import Floats

_MEMORY = 12
_PATIENCE = 200  # evaluations without progress
_MOST_BACKTRACKS = 8
_COLLAPSE = 100.0  # by how much the forces must have grown on the way down
_BOTTOMLESS = -1e9  # kJ/mol: two atoms that have met exactly have such an energy, and no force
_force = attrgetter("force")


class Surface(Protocol):
    """The energy on the constraint surface. `energy` is that of the positions last given to `forces_at`."""

    def place(self, positions: Floats) -> Floats: ...
    def forces_at(self, positions: Floats) -> Floats: ...
    def energy(self) -> float: ...


class Point(NamedTuple):
    positions: Floats
    gradient: Floats
    force: float  # the largest component


class Descent(NamedTuple):
    end: Point
    outcome: str  # "reached", "stalled", "rounded", "unfinished" or "collapsed"


def descend(surface: Surface, start: Floats, longest_move: float, tolerance: float, most: int) -> Descent:
    """Minimise until no force component is above `tolerance`, in at `most` that many evaluations."""

    def at(positions: Floats) -> Point:
        positions = surface.place(positions)
        gradient = -surface.forces_at(positions)
        force = float(np.nan_to_num(np.abs(gradient).max(), nan=np.inf, posinf=np.inf))
        return Point(positions, gradient, force)

    best = first = at(start)
    lowest, points, outcome = surface.energy(), _trials(at, first, longest_move), "unfinished"
    floor = _BOTTOMLESS - _COLLAPSE * abs(lowest)
    for done in range(0, most, _PATIENCE):
        recent = next(points)  # the point with the least force in this round
        for point in chain([recent], islice(points, min(_PATIENCE, most - done) - 1)):
            if point.force <= tolerance:
                return Descent(point, "collapsed" if surface.energy() < floor else "reached")
            recent = min(recent, point, key=_force)
        now = surface.energy()
        if not (now < lowest - 1e-7 * abs(lowest) or recent.force < 0.9 * best.force):
            best, outcome = min(best, recent, key=_force), "stalled"
            break
        best, lowest = recent, min(now, lowest)
    collapsed = not recent.force <= _COLLAPSE * first.force or lowest < floor
    return Descent(best, "collapsed" if collapsed else outcome)


def _trials(at: Callable[[Floats], Point], here: Point, longest_move: float) -> Iterator[Point]:
    """Every point that the search tries, without end."""
    memory: deque[tuple[Floats, Floats, float]] = deque(maxlen=_MEMORY)
    move = 0.1 * longest_move
    yield here
    while True:
        direction = _direction(here.gradient, memory)
        length = max(float(np.abs(direction).max()), 1e-300)
        step = direction / length * min(length if memory else move, longest_move)
        slope = _dot(here.gradient, step)
        for _ in range(_MOST_BACKTRACKS):
            there = at(here.positions + step)
            yield there
            new_slope = _dot(there.gradient, step)
            if new_slope <= -0.8 * slope:
                break
            share = max(slope / (slope - new_slope), 0.2) if np.isfinite(new_slope) else 0.2
            step, slope = share * step, share * slope
        move = min(max(2 * float(np.abs(step).max()), 1e-9 * longest_move), longest_move)
        if new_slope - slope > -1e-3 * slope and np.isfinite(new_slope):
            memory.append((step, there.gradient - here.gradient, new_slope - slope))
        else:
            memory.clear()  # the surface curves down, or not measurably: use steepest descent
        here = there if np.isfinite(there.force) else here


def _direction(gradient: Floats, memory: deque[tuple[Floats, Floats, float]]) -> Floats:
    """The two-loop recursion."""
    direction, shares = -np.nan_to_num(gradient, posinf=0.0, neginf=0.0), []
    for step, change, curvature in reversed(memory):
        shares.append(_dot(step, direction) / curvature)
        direction -= shares[-1] * change
    if memory:
        direction *= memory[-1][2] / _dot(memory[-1][1], memory[-1][1])
    for (step, change, curvature), share in zip(memory, reversed(shares), strict=True):
        direction += (share - _dot(change, direction) / curvature) * step
    return direction


def _dot(a: Floats, b: Floats) -> float:
    # BLAS would share a long sum among threads, and on a busy machine mostly wait for them.
    return float(np.vdot(a, b) if a.size <= 10_000 else np.einsum("ij,ij", a, b))
