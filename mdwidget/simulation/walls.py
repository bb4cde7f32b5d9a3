"""What external energies do to the pressure: walls take room away, and tethers resist a barostat."""

from __future__ import annotations

import itertools
import math
from functools import cache, cached_property

import numpy as np

from ..calculus.dual import derivative
from ..calculus.evaluate import evaluate
from ..physics.checks import Floats
from ..physics.parts import ListedPart, Part
from ..physics.placement import OFFSETS, home_corner, is_anchored, is_uniform
from ..physics.system import System

_POINTS, _FEW_POINTS, _PAIRS = 2**16, 2**11, 2**15
_IMPASSABLE = 10.0  # kT


@cache
def _even_points(count: int) -> Floats:
    from scipy.stats import qmc  # slow to import

    points: Floats = qmc.Sobol(3, scramble=False).random(count) + 0.5 / count
    return points


def _fields(parts: dict[str, list[Part]]) -> dict[str, ListedPart]:
    """The external energies whose force depends on the place."""
    return {
        name: part
        for name in parts
        for part in parts[name]
        if isinstance(part, ListedPart) and part.geometry == "external" and not is_uniform(part.energy)
    }


class Walls:
    """The external energies that are alike for all atoms that move, and the room that they leave in a box.

    An atom is unwrapped, so it can be at a point of the box if it can be at any image of that point.
    """

    def __init__(self, parts: dict[str, list[Part]], system: System, box: Floats) -> None:
        self._box, self._dimensions = box, system.dimensions
        self._flat = np.arange(3) < system.dimensions
        self._energies = {}
        for name, part in _fields(parts).items():
            everyone = np.isin(np.flatnonzero(system._inverse_mass), part.indices).all()
            values = {key: part.values[key] for key in part.energy.symbols - {*"xyz", *OFFSETS}}
            if everyone and not is_anchored(part.energy) and not any(map(np.ptp, values.values())):
                numbers = {key: float(np.ravel(value)[0]) for key, value in values.items()}
                self._energies[name] = part.energy, numbers | dict.fromkeys(OFFSETS, 0.0)
        self._corner = home_corner(system) if self._energies else np.zeros(3)
        self._overlaps: dict[tuple[float, float], Floats] = {}

    def _at(self, fractions: Floats) -> Floats:
        place = dict(zip("xyz", np.einsum("ai,ij->ja", fractions * self._flat, self._box), strict=True))
        total = np.zeros(len(fractions))
        with np.errstate(all="ignore"):
            for energy, values in self._energies.values():
                total += evaluate(energy, values | place)
        return np.where(np.isnan(total), np.inf, total)

    @cached_property
    def _survey(self) -> tuple[Floats, Floats]:
        """The box and its neighbours, and the energy at some points in each."""
        cells = np.array(list(itertools.product(*((0, -1, 1) if flat else (0,) for flat in self._flat))))
        points = _even_points(_FEW_POINTS) + self._corner
        return cells, np.array([self._at(points + cell) for cell in cells])

    def enclosing(self, kT: float) -> list[str]:
        """The terms' names, if they keep atoms out of some place. Ripples that atoms can cross do not."""
        if not self._energies:
            return []
        energies = self._survey[1]
        floor = max(energies.min(), 0.0)
        return list(self._energies) if energies.max() > floor + _IMPASSABLE * kT else []

    def _lowest(self, fractions: Floats) -> tuple[Floats, Floats]:
        """The image of each point where the energy is lowest, and that energy."""
        cells, energies = self._survey
        best, lowest = fractions, self._at(fractions)
        # A wall such as 1/z^9 has a mirror image behind it, which no atom can reach.
        for cell in cells[1:][(energies[1:] < energies[0]).any(axis=1) & (energies[1:].min(axis=1) >= 0)]:
            energy = self._at(fractions + cell)
            best, lowest = (
                np.where((energy < lowest)[:, None], fractions + cell, best),
                np.fmin(energy, lowest),
            )
        return best, lowest

    @cached_property
    def _sample(self) -> tuple[Floats, Floats, float]:
        """Points where the energy is low, their energies, and the share of the box that each stands for."""
        points, energies = self._lowest(_even_points(_POINTS) + self._corner)
        free = points[energies == energies.min()]
        if len(free) > _POINTS / 20:
            return points, energies, 1 / _POINTS
        # A small container is looked at more closely. A smooth trap has one lowest point, and no edge.
        near = points[np.argsort(energies)[: 3 * len(free) + 200]]
        low, size = near.min(axis=0), np.ptp(near, axis=0)
        if len(free) < 2 or (size[self._flat] > 0.9).any():
            return points, energies, 1 / _POINTS
        points = low + size * _even_points(_POINTS)
        return points, self._at(points), float(size[self._flat].prod()) / _POINTS

    def _weights(self, energies: Floats, kT: float) -> Floats:
        """How dense an ideal gas is there, as a share of its density away from the walls."""
        floor = max(float(self._sample[1].min()), 0.0)
        weights: Floats = np.exp(-np.maximum(energies - floor, 0.0) / max(kT, 1e-300))
        return weights

    def share(self, kT: float) -> float:
        """Of the box's volume: that between the walls, or if they begin gradually, that of an ideal gas."""
        if not self.enclosing(kT):
            return 1.0
        _, energies, each = self._sample
        free = np.count_nonzero(energies == energies.min())
        return float(each * (free if free >= 20 else self._weights(energies, kT).sum()))

    def pair_density(self, r: Floats, kT: float) -> Floats:
        """How many pairs an ideal gas has at each distance, over how many it would have with no walls."""
        if not self.enclosing(kT):
            return np.ones_like(r)
        kT = math.exp(round(math.log(max(kT, 1e-9)) * 4) / 4)  # so that a fluctuating one is looked up
        knots = np.linspace(0, r.max(), 17)
        if (key := (kT, float(r.max()))) not in self._overlaps:
            points, energies, each = self._sample
            weights = self._weights(energies, kT)
            rng = np.random.default_rng(0)
            chosen = np.tile(rng.choice(len(points), _PAIRS // 2, p=weights / weights.sum()), 2)
            directions = rng.normal(size=(_PAIRS // 2, 3)) * self._flat
            directions /= np.linalg.norm(directions, axis=1, keepdims=True)
            steps = np.vstack([directions, -directions]) @ np.linalg.inv(self._box)
            ends = ((points[chosen] + knot * steps - self._corner) % 1 + self._corner for knot in knots)
            inside = [self._weights(self._lowest(end)[1], kT).mean() for end in ends]
            self._overlaps[key] = np.array(inside) / (each * weights.sum())
        density: Floats = np.interp(r, knots, self._overlaps[key])
        return density


def resisting(parts: dict[str, list[Part]]) -> list[ListedPart]:
    """The external energies that a barostat scales atoms against. One spring alone cannot strain the box."""
    fields = list(_fields(parts).values())
    return fields if sum(len(part.indices) for part in fields) > 1 else []


def external_virial(fields: list[ListedPart], positions: Floats) -> float:
    """The sum of x . f, about the origin, since a barostat scales the positions about that."""
    total = 0.0
    for part in fields:
        place = dict(zip("xyz", positions[part.indices[:, 0]].T, strict=True))
        for axis, x in place.items():
            total -= float(np.sum(x * evaluate(derivative(part.energy, axis), {**part.values, **place})))
    return total
