"""Exact second derivatives of the Ewald mesh's energy, in double precision, with NumPy or CuPy as `xp`."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.polynomial import polynomial

from ..base.checks import Floats
from ..forces.parts import MeshPart
from ..forces.pme import ORDER, SPLINE, influence
from ..model.box import Cell

_NUMBERS_AT_ONCE = 2**22
_AXES = np.eye(3, dtype=int)
# For each entry of a block: how often either atom's weights are differentiated, axis by axis.
_ONCE_EACH = [np.column_stack(pair).ravel().tolist() for pair in itertools.product(_AXES, repeat=2)]


class MeshCurvature:
    """The energy is q^T G q / 2, with q the charges on the mesh. G is the influence function."""

    def __init__(self, xp: Any, part: MeshPart, positions: Floats, cell: Cell) -> None:
        self._xp, self._shape, self._charges = xp, part.shape, xp.asarray(part.charges)
        self._influence = xp.asarray(influence(part.alpha, part.shape, cell)[0])
        # Derivatives are taken by the mesh's own coordinates u, and turned into x, y and z at the end.
        to_mesh = np.array(part.shape)[:, None] * cell.reciprocal
        u, self._to_mesh = positions @ to_mesh.T, xp.asarray(to_mesh)
        self._first = xp.asarray(np.floor(u).astype(np.int64))
        # By order of derivative, axis, atom and point.
        splines = [polynomial.polyder(SPLINE.T, order) for order in range(3)]
        self._weights = xp.asarray(np.array([polynomial.polyval(u - np.floor(u), c).T for c in splines]))
        potential = self._potential([(self._charges, (0, 0, 0))])
        seconds = [self._sample(potential, a + b) for a, b in itertools.product(_AXES, repeat=2)]
        self._own = xp.stack(seconds, axis=1).reshape(-1, 3, 3)  # each atom alone, in the others' potential

    def _chunks(self, numbers_per_atom: int) -> Iterator[slice]:
        size = max(1, _NUMBERS_AT_ONCE // numbers_per_atom)
        return (slice(start, start + size) for start in range(0, len(self._charges), size))

    def _stencil(self, atoms: slice, orders: Any) -> tuple[Any, Any]:
        """The flat mesh points of these atoms, and their weights differentiated so often along each axis."""
        steps = self._xp.arange(ORDER)
        i, j, k = ((self._first[atoms, axis, None] + steps) % self._shape[axis] for axis in range(3))
        x, y, z = (self._weights[int(orders[axis]), axis, atoms] for axis in range(3))
        rows = i[:, :, None, None] * self._shape[1] + j[:, None, :, None]
        points = rows * self._shape[2] + k[:, None, None]
        weights = x[:, :, None, None] * y[:, None, :, None] * z[:, None, None]
        return points.reshape(len(i), -1), weights.reshape(len(i), -1)

    def _convolve(self, spectrum: Any) -> Any:
        return self._xp.fft.irfftn(spectrum * self._influence, self._shape, (0, 1, 2), norm="forward").ravel()

    def _potential(self, sources: list[tuple[Any, Any]]) -> Any:
        mesh = self._xp.zeros(int(np.prod(self._shape)))
        for (strengths, orders), atoms in itertools.product(sources, self._chunks(ORDER**3)):
            points, weights = self._stencil(atoms, orders)
            mesh += self._xp.bincount(points.ravel(), (strengths[atoms, None] * weights).ravel(), len(mesh))
        return self._convolve(self._xp.fft.rfftn(mesh.reshape(self._shape)))

    def _sample(self, potential: Any, orders: Any) -> Any:
        stencils = (self._stencil(atoms, orders) for atoms in self._chunks(ORDER**3))
        return self._charges * self._xp.concatenate([(potential[at] * w).sum(axis=1) for at, w in stencils])

    def jvp(self, direction: Any) -> Any:
        direction = direction @ self._to_mesh.T
        change = self._potential([(self._charges * direction[:, axis], _AXES[axis]) for axis in range(3)])
        through_others = self._xp.stack([self._sample(change, axis) for axis in _AXES], axis=1)
        return -(through_others + (self._own * direction[:, None]).sum(axis=2)) @ self._to_mesh

    def add_hessian(self, hessian: Any) -> None:
        """Add to a dense (3N, 3N) matrix. Two atoms' weights overlap in nine ways along each axis."""
        xp, n = self._xp, len(self._charges)
        green, blocks = self._convolve(xp.ones(1)), hessian.reshape(n, 3, n, 3)
        shifts = xp.arange(1 - ORDER, ORDER)
        overlap = xp.asarray(np.array([np.eye(ORDER, k=-shift) for shift in range(1 - ORDER, ORDER)]))
        for rows in self._chunks(n * len(shifts) ** 3):
            apart = self._first[rows, None] - self._first
            i, j, k = ((apart[:, :, axis, None] + shifts) % self._shape[axis] for axis in range(3))
            at = (i[..., None, None] * self._shape[1] + j[:, :, None, :, None]) * self._shape[2]
            block = green[at + k[:, :, None, None]]
            for axis in (2, 1, 0):
                shifted = (self._weights[:2, axis, rows][:, :, None, :, None] * overlap).sum(axis=3)
                both = xp.einsum("misp,tjp->ijmts", shifted, self._weights[:2, axis])
                both = both.reshape(-1, 4, len(shifts))  # with either atom's weights differentiated or not
                block = both @ block.reshape(len(both), -1, len(shifts)).transpose(0, 2, 1)
            block = block.reshape(-1, n, *(2,) * 6)
            charges = self._charges[rows, None] * self._charges
            seconds = xp.stack([charges * block[(..., *orders)] for orders in _ONCE_EACH], axis=-1)
            blocks[rows] += self._in_space(seconds).transpose(0, 2, 1, 3).astype(hessian.dtype)
        atoms = xp.arange(n)
        blocks[atoms, :, atoms, :] += self._in_space(self._own.reshape(n, 9)).astype(hessian.dtype)

    def _in_space(self, seconds: Any) -> Any:
        """Second derivatives by position, (..., 3, 3), from those by the mesh's coordinates, (..., 9)."""
        return (seconds @ self._xp.kron(self._to_mesh, self._to_mesh)).reshape(*seconds.shape[:-1], 3, 3)
