"""The reciprocal part of smooth PME (Essmann et al., J. Chem. Phys. 103, 8577, 1995), around SciPy's FFT."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Sequence
from types import FunctionType
from typing import Any

import numba
import numpy as np
import scipy.fft
from llvmlite import ir
from numba.extending import intrinsic

from ...base.checks import Floats
from ...compiler.cache import content_hash
from ...forces.parts import MeshPart
from ...forces.pme import ORDER, SPLINE, influence
from ...model.box import Cell, cell_of
from .native import host_target
from .simd.lanes import Value

_WIDTH = 8  # of a vector. Rows along z run on by so many points, which stand for their first ones.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"contract"}}
_compiled = numba.njit(**_OPTIONS)


@functools.cache
def _cached(loop: Any, real: np.dtype[Any]) -> Any:
    """The loop in Numba's disk cache, under a name of its own for each type and processor.

    That cache has no lock, so two processes could leave one variant's code under another's entry.
    """
    own = FunctionType(loop.__code__, loop.__globals__)
    own.__qualname__ = f"{loop.__name__}_{real.name}_{content_hash(host_target())[:8]}"
    return numba.njit(cache=True, **_OPTIONS)(own)


class _Stencil:
    """Code for the points that one atom touches. Each row of them along z is the start of one vector."""

    def __init__(self, context: Any, builder: Any, signature: Any, args: Any) -> None:
        self._builder = builder
        self._mesh = context.make_array(signature.args[0])(context, builder, args[0]).data
        real = self._mesh.type.pointee
        self._vector = ir.VectorType(real, _WIDTH)
        self._starts = [builder.extract_value(args[1], k) for k in range(2 * ORDER)]
        splines = [self._spline(Value(builder, builder.extract_value(args[2], k)).to(real)) for k in range(3)]
        self.weights, self.slopes = zip(*splines, strict=True)

    def _spline(self, t: Value) -> tuple[Value, Value]:
        rows = np.pad(SPLINE.T[::-1], ((0, 0), (0, _WIDTH - ORDER))).tolist()
        slope, *rest = (Value(self._builder, ir.Constant(self._vector, row)) for row in rows)
        value = slope * t + rest[0]
        for coefficients in rest[1:]:
            slope, value = slope * t + value, value * t + coefficients
        return value, slope

    def _address(self, i: int, j: int) -> Any:
        at = self._builder.add(self._starts[i], self._starts[ORDER + j])
        return self._builder.bitcast(self._builder.gep(self._mesh, [at]), self._vector.as_pointer())

    def row(self, i: int, j: int) -> Value:
        return Value(self._builder, self._builder.load(self._address(i, j), align=4))

    def set_row(self, i: int, j: int, row: Value) -> None:
        self._builder.store(row.raw, self._address(i, j), align=4)


def _weighted(rows: Sequence[Value], weights: Value) -> Value:
    return functools.reduce(operator.add, (row * weights.lane(k) for k, row in enumerate(rows)))


@intrinsic
def _add_charge(_: Any, mesh: Any, starts: Any, fractions: Any, charge: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        stencil = _Stencil(context, builder, signature, args)
        x, y, z = stencil.weights
        for i in range(ORDER):
            in_plane = z * Value(builder, args[3]) * x.lane(i)
            for j in range(ORDER):
                stencil.set_row(i, j, stencil.row(i, j) + in_plane * y.lane(j))
        return context.get_dummy_value()

    return numba.void(mesh, starts, fractions, charge), build


@intrinsic
def _gradient(_: Any, mesh: Any, starts: Any, fractions: Any) -> Any:
    """The potential's gradient at an atom, per mesh spacing."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        stencil = _Stencil(context, builder, signature, args)
        (x, y, z), (dx, dy, dz) = stencil.weights, stencil.slopes
        planes = [[stencil.row(i, j) for j in range(ORDER)] for i in range(ORDER)]
        values, slopes = zip(*((_weighted(rows, y), _weighted(rows, dy)) for rows in planes), strict=True)
        products = _weighted(values, dx) * z, _weighted(slopes, x) * z, _weighted(values, x) * dz
        sums = [product.total().raw for product in products]
        return context.make_tuple(builder, signature.return_type, sums)

    return numba.types.UniTuple(mesh.dtype, 3)(mesh, starts, fractions), build


@_compiled
def _locate(fraction: float, points: int) -> tuple[int, float]:
    u = (fraction - np.floor(fraction)) * points
    first = int(u) if 0 <= u <= points else 0  # NaN must not become an index
    return first - points * (first == points), u - first


@_compiled
def _starts(first: int, points: int, stride: int, offset: int) -> Any:
    start, end = first * stride + offset, points * stride
    return (
        start,
        start + stride - end * (first + 1 >= points),
        start + 2 * stride - end * (first + 2 >= points),
        start + 3 * stride - end * (first + 3 >= points),
        start + 4 * stride - end * (first + 4 >= points),
    )


@numba.njit(inline="always")
def _place(x: float, y: float, z: float, lengths: Any, shape: Any) -> Any:
    """Where an atom's planes start in memory, and its rows within them; and how far it is into its cell."""
    nx, ny, row = shape
    (i, u), (j, v) = _locate(x / lengths[0], nx), _locate(y / lengths[1], ny)
    k, w = _locate(z / lengths[2], row - _WIDTH)
    return _starts(i, nx, ny * row, k) + _starts(j, ny, row, 0), (u, v, w)


def _spread(positions: Floats, charges: Floats, lengths: Any, mesh: Any) -> None:
    mesh.reshape(-1)[:] = 0
    for atom in range(len(charges)):
        starts, t = _place(positions[atom, 0], positions[atom, 1], positions[atom, 2], lengths, mesh.shape)
        _add_charge(mesh, starts, t, charges[atom])
    nx, ny, row = mesh.shape
    for i in range(nx):
        for j in range(ny):
            for k in range(ORDER - 1):
                mesh[i, j, k] += mesh[i, j, row - _WIDTH + k]


def _gather(positions: Floats, charges: Floats, lengths: Any, potential: Any, mesh: Any) -> Floats:
    nx, ny, nz = potential.shape
    for i in range(nx):
        for j in range(ny):
            for k in range(nz):
                mesh[i, j, k] = potential[i, j, k]
            for k in range(ORDER - 1):
                mesh[i, j, nz + k] = potential[i, j, k]
    forces, scales = np.empty_like(positions), (-nx / lengths[0], -ny / lengths[1], -nz / lengths[2])
    for atom in range(len(charges)):
        starts, t = _place(positions[atom, 0], positions[atom, 1], positions[atom, 2], lengths, mesh.shape)
        gradient = _gradient(mesh, starts, t)
        for axis in range(3):
            forces[atom, axis] = charges[atom] * scales[axis] * gradient[axis]
    return forces


def warm_up(real: np.dtype[Any]) -> None:
    """Compile now, on the thread that asks, rather than at the first step."""
    Mesh(MeshPart(1.0, (10, 10, 10), np.ones(1)), real).forces(np.zeros((1, 3)), cell_of(np.eye(3)))


class Mesh:
    def __init__(self, part: MeshPart, real: np.dtype[Any]) -> None:
        self._part, self._charges = part, np.array(part.charges)
        self._mesh = np.zeros((*part.shape[:2], part.shape[2] + _WIDTH), real)
        self._cell = cell_of(None)
        self._spread, self._gather = (_cached(loop, self._mesh.dtype) for loop in (_spread, _gather))

    def _along_axes(self, positions: Floats, cell: Cell) -> Floats:
        """Coordinates whose periods are `_lengths`."""
        if cell is not self._cell and not np.array_equal(cell.vectors, self._cell.vectors):
            self._fit(cell)
        return np.einsum("ij,kj->ik", positions, cell.reciprocal, order="C") if cell.tilted else positions

    def _spectrum(self, coordinates: Floats) -> Any:
        self._spread(coordinates, self._charges, self._lengths, self._mesh)
        along_z = scipy.fft.rfft(self._mesh[..., :-_WIDTH])[..., : self._influence.shape[2]]
        return scipy.fft.fft2(along_z, axes=(0, 1))

    def _fit(self, cell: Cell) -> None:
        exact, waves2 = influence(self._part.alpha, self._part.shape, cell)
        # Planes of waves whose Gaussian factor is lost in rounding are not transformed any further.
        gaussians = (exact * waves2).max(axis=(0, 1))
        kept = np.flatnonzero(gaussians >= 0.1 * np.finfo(self._mesh.dtype).eps * gaussians.max())[-1] + 1
        exact, self._waves2 = exact[..., :kept], waves2[..., :kept]
        # Waves that hardly count would be subnormal in single precision, which is slow.
        self._influence = np.where(exact > 1e-25, exact, 0).astype(self._mesh.dtype)
        self._cell, self._lengths = cell, (1.0, 1.0, 1.0) if cell.tilted else tuple(map(float, cell.heights))

    def forces(self, positions: Floats, cell: Cell, virial: Floats | None = None) -> Floats:
        """The virial is added to `virial`, if that is given."""
        coordinates = self._along_axes(positions, cell)
        spectrum = self._spectrum(coordinates)
        if virial is not None:
            virial += self._sums(spectrum)[1]
        spectrum *= self._influence
        along_z = scipy.fft.ifft2(spectrum, axes=(0, 1), norm="forward", overwrite_x=True)
        potential = scipy.fft.irfft(along_z, self._part.shape[2], norm="forward")
        forces: Floats = self._gather(coordinates, self._charges, self._lengths, potential, self._mesh)
        return np.einsum("ij,jk->ik", forces, cell.reciprocal) if cell.tilted else forces

    def energy_and_virial(self, positions: Floats, cell: Cell) -> tuple[float, Floats]:
        return self._sums(self._spectrum(self._along_axes(positions, cell)))

    def _sums(self, spectrum: Any) -> tuple[float, Floats]:
        energies = (spectrum.real.astype(float) ** 2 + spectrum.imag.astype(float) ** 2) * self._influence
        # Each wave stands for its mirror image too, except in the planes that hold both.
        energies[..., 0] /= 2
        energies[..., (self._part.shape[2] + 1) // 2 :] /= 2
        weights = energies * (1 / self._waves2 + (math.pi / self._part.alpha) ** 2)
        waves = [
            np.fft.fftfreq(n, 1 / n)[:size] for n, size in zip(self._part.shape, weights.shape, strict=True)
        ]
        moments = np.empty((3, 3))
        for a, b in ((0, 1), (1, 2), (2, 0)):
            plane = weights.sum(axis=3 - a - b)
            plane = plane if a < b else plane.T
            moments[a, a] = plane.sum(axis=1) @ waves[a] ** 2
            moments[a, b] = moments[b, a] = np.einsum("i,ij,j", waves[a], plane, waves[b])
        energy, reciprocal = float(energies.sum()), self._cell.reciprocal
        return energy, energy * np.eye(3) - 2 * reciprocal.T @ moments @ reciprocal
