"""The volume that external energies leave accessible in a periodic box, by quasi-Monte Carlo integration."""

import math
from collections.abc import Callable
from functools import cache, cached_property
from typing import Any

import numpy as np

from ..base.checks import Floats
from ..expr.graph import Real
from ..model.system import System
from .evaluation import external_energies
from .parts import ListedPart
from .placement import OFFSETS, home_corner, is_anchored, neighbouring_cells

# By the number of axes that the energy depends on.
_POINTS, _GRID = (1, 2**12, 2**15, 2**16), (1, 4096, 256, 48)
_FEW_POINTS, _PAIRS, _DISTANCES, _TYPICAL_ATOMS = 2**9, 2**14, 13, 16
_IMPASSABLE = 10.0  # kT
_FAR_UP = 100.0  # kJ/mol
_SOFT = 1.05  # walls that let a gas fill this many times the volume between them have no definite place


@cache
def _sobol_points(count: int) -> Floats:
    from scipy.stats import qmc  # slow to import

    points: Floats = qmc.Sobol(3, scramble=False).random(count) + 0.5 / count
    return points


def _rounded(kT: float) -> float:
    """To a coarse grid, so that a kT that fluctuates still hits the caches."""
    return math.exp(round(math.log(max(kT, 1e-9)) * 4) / 4)


class Walls:
    """The external terms of a box. A point, in box vectors, is accessible if some atom can be at an image.

    `positions` gives the present ones, which tell on which side of a thin wall the atoms are.
    """

    def __init__(
        self, fields: dict[str, ListedPart], system: System, box: Floats, positions: Callable[[], Floats]
    ) -> None:
        self._box, self._positions, self._flat = box, positions, np.arange(3) < system.dimensions
        fields = {name: part for name, part in fields.items() if not is_anchored(part.energy)}
        self._names, self._moving = list(fields), np.flatnonzero(system.inverse_mass)
        self._kinds = _typical_energies(list(fields.values()), self._moving) if fields else []
        self._corner = home_corner(system) if self._kinds else np.zeros(3)
        self._cells = neighbouring_cells(system.dimensions)
        self._labels: dict[float, Any] = {}
        self._overlaps: dict[tuple[Any, ...], Floats] = {}

    def _at(self, points: Floats) -> Floats:
        """The external energy at each point, for the kind of atom that has the lowest."""
        points = np.einsum("ai,ij->ja", points * self._flat, self._box).T
        with np.errstate(all="ignore"):
            totals = [sum(external_energies(*term, points) for term in kind) for kind in self._kinds]
        lowest: Floats = np.min(np.nan_to_num(totals, nan=np.inf, posinf=np.inf), axis=0)
        return lowest

    @cached_property
    def _survey(self) -> Floats:
        """The energy at some points of the box and of each of its neighbours."""
        points = (_sobol_points(_FEW_POINTS) + self._corner + self._cells[:, None]).reshape(-1, 3)
        return self._at(points).reshape(len(self._cells), -1)

    @cached_property
    def _axes(self) -> Any:
        """The axes that the energy depends on."""
        alone = (np.flatnonzero((np.abs(self._cells) == axis).all(axis=1)) for axis in np.eye(3))
        shifted = [self._at(_sobol_points(_FEW_POINTS) + self._corner + 0.37 * axis) for axis in np.eye(3)]
        return np.flatnonzero(
            [
                (np.vstack([self._survey[rows], near]) != self._survey[0]).any()
                for rows, near in zip(alone, shifted, strict=True)
            ]
        )

    def enclosing(self, kT: float) -> list[str]:
        """The terms' names, if they keep atoms out of some place. Ripples that atoms can cross do not."""
        if not self._kinds:
            return []
        return self._names if self._survey.max() > max(self._survey.min(), 0.0) + _IMPASSABLE * kT else []

    @cached_property
    def _other_images(self) -> Floats:
        """The neighbouring cells in which some point has a lower energy than its image in the box.

        A wall such as 1/z^9 fades again behind itself. Only one that keeps rising has other images.
        """
        survey, along = self._survey, ~np.delete(self._cells, self._axes, axis=1).any(axis=1)
        rising = self._at(20 * self._cells[1:]).max() >= survey.max()
        cells: Floats = self._cells[along & (survey < survey[0]).any(axis=1) & rising]
        return cells

    def _lowest(self, points: Floats) -> tuple[Floats, Floats]:
        """The image of each point where the energy is lowest, and that energy."""
        best = points = (points - self._corner) % 1 + self._corner
        lowest = self._at(points)
        for cell in self._other_images:
            energy = self._at(points + cell)
            best, lowest = np.where((energy < lowest)[:, None], points + cell, best), np.fmin(energy, lowest)
        return best, lowest

    @cached_property
    def _sample(self) -> tuple[Floats, Floats, float]:
        """Points, their energies, and the share of the box that each stands for."""
        even = _sobol_points(_POINTS[len(self._axes)])
        points, energies = self._lowest(even)
        inside = np.count_nonzero(energies < energies.min() + _FAR_UP)
        near = points[np.argsort(energies)[: 3 * inside + 400]]
        low, size = near.min(axis=0), np.ptp(near, axis=0)
        if inside > len(even) / 20 or (size[self._axes] > 0.9).any():
            return points, energies, 1 / len(even)
        points = low + size * even  # a small container is sampled more finely
        return points, self._at(points), float(size[self._axes].prod()) / len(even)

    @cached_property
    def _floor(self) -> float:
        return max(float(self._sample[1].min()), 0.0)

    def _compartments(self, kT: float) -> Any:
        """A number for each cell of a grid, shared by those that an atom can get between."""
        from scipy import ndimage

        if kT not in self._labels:
            shape = np.ones(3, int)
            shape[self._axes] = _GRID[len(self._axes)]
            energies = self._lowest((np.indices(shape.tolist()).reshape(3, -1).T + 0.5) / shape)[1]
            labels, _ = ndimage.label(energies.reshape(shape) < self._floor + _IMPASSABLE * kT)
            for axis in range(3):
                for one, other in {*zip(labels.take(0, axis).flat, labels.take(-1, axis).flat, strict=True)}:
                    if one and other:
                        labels[labels == other] = one
            self._labels[kT] = ndimage.maximum_filter(labels, 3, mode="wrap"), len(np.setdiff1d(labels, 0))
        return self._labels[kT]

    def _occupied(self, kT: float) -> tuple[int, ...]:
        """The compartments with atoms in them, or none if there is only one."""
        if self._compartments(kT)[1] < 2:
            return ()
        points = self._positions()[self._moving] @ np.linalg.inv(self._box)
        return tuple(np.setdiff1d(self._compartment_of(points, kT), 0).tolist())

    def _compartment_of(self, points: Floats, kT: float) -> Any:
        labels = self._compartments(kT)[0]
        return labels[tuple((np.floor(points * labels.shape).astype(int) % labels.shape).T)]

    def _weights(self, points: Floats, energies: Floats, kT: float, occupied: tuple[int, ...]) -> Floats:
        """How dense an ideal gas is there, as a share of its density away from the walls."""
        weights: Floats = np.exp(-np.maximum(energies - self._floor, 0.0) / max(kT, 1e-300))
        return (
            weights * np.isin(self._compartment_of(points, _rounded(kT)), occupied) if occupied else weights
        )

    def share(self, kT: float) -> float:
        """The share of the box between the walls, or if they are soft, the share that an ideal gas fills."""
        if not self.enclosing(kT):
            return 1.0
        points, energies, each = self._sample
        weights = self._weights(points, energies, kT, self._occupied(_rounded(kT)))
        between, filled = weights[energies == energies.min()].sum(), weights.sum()
        return float(each * (between if filled < _SOFT * between else filled))

    def pair_density(self, r: Floats, kT: float) -> Floats:
        """How many pairs an ideal gas has at each distance, over how many it would have with no walls."""
        if not self.enclosing(kT):
            return np.ones_like(r)
        kT, knots = _rounded(kT), np.linspace(0, r.max(), _DISTANCES)
        occupied = self._occupied(kT)
        if (key := (kT, float(r.max()), occupied)) not in self._overlaps:
            (points, energies, each), rng = self._sample, np.random.default_rng(0)
            weights = self._weights(points, energies, kT, occupied)
            starts = points[np.tile(rng.choice(len(points), _PAIRS // 2, p=weights / weights.sum()), 2)]
            directions = rng.normal(size=(_PAIRS // 2, 3)) * self._flat
            directions /= np.linalg.norm(directions, axis=1, keepdims=True)
            steps = np.vstack([directions, -directions]) @ np.linalg.inv(self._box)
            inside = [self._weights(*self._lowest(starts + x * steps), kT, occupied).mean() for x in knots]
            self._overlaps[key] = np.array(inside) / (each * weights.sum())
        return np.interp(r, knots, self._overlaps[key])


def _typical_energies(parts: list[ListedPart], atoms: Any) -> list[list[tuple[Real, dict[str, float]]]]:
    """The energies and values for each distinct kind in a sample of atoms. Empty if one feels no term."""
    kinds = {}
    for atom in np.random.default_rng(0).choice(atoms, min(len(atoms), _TYPICAL_ATOMS), replace=False):
        own = []
        for part in parts:
            for row in np.flatnonzero(part.indices[:, 0] == atom):
                keys, count = sorted(part.energy.symbols - {*"xyz", *OFFSETS}), len(part.indices)
                numbers = {key: float(np.broadcast_to(part.values[key], count)[row]) for key in keys}
                own.append((part.energy, numbers | dict.fromkeys(OFFSETS, 0.0)))
        if not own:
            return []
        kinds[tuple((energy.key, *numbers.values()) for energy, numbers in own)] = own
    return list(kinds.values())
