"""The reciprocal part of the Ewald sum: Numba loops around SciPy's FFT."""

from __future__ import annotations

import math
from typing import Any

import numba
import numpy as np
import scipy.fft

from ...physics.box import Cell, cell_of
from ...physics.checks import Floats
from ...physics.mesh import ORDER, SPLINE, influence
from ...physics.parts import MeshPart

_compiled = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract", "reassoc"})


@_compiled
def _place(
    position: Floats, lengths: Floats, shape: Any, spline: Floats, points: Any, weights: Floats
) -> None:
    """Along each axis: the mesh points that an atom touches, their weights, and the weights' slopes."""
    for axis in range(3):
        fraction = position[axis] / lengths[axis]
        u = (fraction - np.floor(fraction)) * shape[axis]
        first = int(u) if 0 <= u <= shape[axis] else 0  # NaN must not become an index
        t = u - first
        for k in range(ORDER):
            points[axis, k] = first + k - shape[axis] * (first + k >= shape[axis])
            value = slope = 0.0
            for power in range(ORDER - 1, -1, -1):
                slope = slope * t + value
                value = value * t + spline[k, power]
            weights[0, axis, k], weights[1, axis, k] = value, slope * shape[axis] / lengths[axis]


@_compiled
def _spread(positions: Floats, charges: Floats, lengths: Floats, spline: Floats, mesh: Any) -> None:
    points, w = np.empty((3, ORDER), np.uint32), np.empty((2, 3, ORDER))
    mesh[:] = 0
    for atom in range(len(charges)):
        _place(positions[atom], lengths, mesh.shape, spline, points, w)
        for i in range(ORDER):
            for j in range(ORDER):
                share = charges[atom] * w[0, 0, i] * w[0, 1, j]
                for k in range(ORDER):
                    mesh[points[0, i], points[1, j], points[2, k]] += share * w[0, 2, k]


@_compiled
def _gather(positions: Floats, charges: Floats, lengths: Floats, spline: Floats, potential: Any) -> Floats:
    points, w = np.empty((3, ORDER), np.uint32), np.empty((2, 3, ORDER))
    forces = np.empty_like(positions)
    for atom in range(len(charges)):
        _place(positions[atom], lengths, potential.shape, spline, points, w)
        x = y = z = 0.0
        for i in range(ORDER):
            for j in range(ORDER):
                value = slope = 0.0
                for k in range(ORDER):
                    at = potential[points[0, i], points[1, j], points[2, k]]
                    value += at * w[0, 2, k]
                    slope += at * w[1, 2, k]
                x += w[1, 0, i] * w[0, 1, j] * value
                y += w[0, 0, i] * w[1, 1, j] * value
                z += w[0, 0, i] * w[0, 1, j] * slope
        forces[atom, 0], forces[atom, 1], forces[atom, 2] = (
            -charges[atom] * x,
            -charges[atom] * y,
            -charges[atom] * z,
        )
    return forces


def warm_up(real: np.dtype[Any]) -> None:
    """Compile now, on the thread that asks, rather than at the first step."""
    Mesh(MeshPart(1.0, (10, 10, 10), np.ones(1)), real).forces(np.zeros((1, 3)), cell_of(np.eye(3)))


class Mesh:
    def __init__(self, part: MeshPart, real: np.dtype[Any]) -> None:
        self._part, self._charges = part, np.array(part.charges)
        self._mesh = np.zeros(part.shape, real)
        self._cell = cell_of(None)

    def _along_axes(self, positions: Floats, cell: Cell) -> Floats:
        """Coordinates whose periods are `_lengths`."""
        if cell is not self._cell and not np.array_equal(cell.vectors, self._cell.vectors):
            self._fit(cell)
        return np.einsum("ij,kj->ik", positions, cell.reciprocal, order="C") if cell.tilted else positions

    def _spectrum(self, coordinates: Floats) -> Any:
        _spread(coordinates, self._charges, self._lengths, SPLINE, self._mesh)
        return scipy.fft.rfftn(self._mesh)

    def _fit(self, cell: Cell) -> None:
        exact, self._waves2 = influence(self._part.alpha, self._part.shape, cell)
        # Waves that hardly count would be subnormal in single precision, which is slow.
        self._influence = np.where(exact > 1e-25, exact, 0).astype(self._mesh.dtype)
        self._cell, self._lengths = cell, np.ones(3) if cell.tilted else np.array(cell.heights)

    def forces(self, positions: Floats, cell: Cell) -> Floats:
        coordinates = self._along_axes(positions, cell)
        spectrum = self._spectrum(coordinates)
        spectrum *= self._influence
        potential = scipy.fft.irfftn(spectrum, self._part.shape, norm="forward", overwrite_x=True)
        forces: Floats = _gather(coordinates, self._charges, self._lengths, SPLINE, potential)
        return np.einsum("ij,jk->ik", forces, cell.reciprocal) if cell.tilted else forces

    def energy_and_virial(self, positions: Floats, cell: Cell) -> tuple[float, float]:
        spectrum = self._spectrum(self._along_axes(positions, cell)).astype(np.complex128, copy=False)
        energies = (spectrum.real**2 + spectrum.imag**2) * self._influence
        # Each wave stands for its mirror image too, except in the planes that hold both.
        energies[..., 0] /= 2
        energies[..., (self._part.shape[2] + 1) // 2 :] /= 2
        virials = energies * (1 - 2 * (math.pi / self._part.alpha) ** 2 * self._waves2)
        return float(energies.sum()), float(virials.sum())
