"""Lays out an Ewald mesh for `loops.mesh` and `loops.convolution`: its arrays, and the plans of its FFTs."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...base.checks import Floats, Indices
from ...forces.parts import MeshPart
from ...forces.pme import ORDER, SPLINE, influence
from ...integrate.variables import PLANES
from ..cell_values import cell_from
from .code import Code
from .state import LANES, LINE, POINT, ROW
from .threads.slices import Slice, round_up


def _radices(points: int) -> Iterator[int]:
    for radix in (4, *range(2, points + 1)):
        while points % radix == 0:
            yield radix
            points //= radix


def _places(points: int) -> Indices:
    """Where a transform leaves each wave: at its number with the digits reversed."""
    radices = tuple(_radices(points))
    return POINT * np.arange(points, dtype=np.int32).reshape(radices).T.ravel()


class Mesh:
    def __init__(self, part: MeshPart, real: np.dtype[Any], n_slices: int, code: Code) -> None:
        self._part, self._own = part, Slice(real, 0, 0)
        self.state, self.address = self._own.state, self._own.address
        m, allocate, fill = self.state, self._own.allocate, self._own.fill
        m.nx, m.ny, m.nz = nx, ny, nz = part.shape
        assert min(part.shape) >= LANES >= ORDER, "a row wraps round in one vector"
        in_pairs, waves = -(-nx // POINT) * POINT, round_up(nz // 2 + 1)
        # Rows and planes run on by points that stand for their first ones.
        m.width = max(in_pairs, round_up(nx) + LANES)
        m.plane_size, m.line_size, m.n_groups = (nz + ORDER - 1) * m.width, POINT * in_pairs, waves // LANES
        m.scratch = ny * m.n_groups * m.line_size
        m.scratch_size = max(m.n_groups * m.line_size + POINT * (nz + 1), 2 * POINT * ny)
        m.starts_size, m.sharpness = round_up(ny + 2) + 2 * LINE, (math.pi / part.alpha) ** 2
        allocate("points", ny, m.plane_size)
        allocate("lines", m.scratch + n_slices * m.scratch_size)
        allocate("influence", m.n_groups, nx, ny, LANES)
        allocate("plane_starts", n_slices, m.starts_size)
        allocate("mesh_frames", 2, 3, ROW)
        for name in ("first_points", "fractions"):
            allocate(name, len(part.charges), ROW)
        fill("fitted_cell", np.full(PLANES, np.nan))
        fill("charges", part.charges)
        fill("mesh_shape", np.array([*part.shape, 1]))
        fill("spline", np.pad(SPLINE.T[::-1], ((0, 0), (0, LANES - ORDER))))
        self._number_waves(in_pairs, waves)
        self._plan(code)

    def _number_waves(self, in_pairs: int, waves: int) -> None:
        fill, (nx, ny, nz), k = self._own.fill, self._part.shape, np.arange(waves)
        fill("x_places", np.resize(_places(nx), in_pairs))
        fill("y_places", _places(ny))
        fill("z_places", _places(nz))
        fill("mirror_places", _places(nz)[-k])
        # Lanes past half the points go to a spare point.
        fill("z_inputs", POINT * np.where(2 * k <= nz, k, nz))
        fill("mirror_inputs", POINT * np.where(2 * k <= nz, -k % nz, nz))
        for axis, points in zip("xyz", self._part.shape, strict=True):
            fill(f"{axis}_waves", np.fft.fftfreq(points, 1 / points))
        # A wave stands for its mirror image too, except in the planes that hold both.
        fill("wave_weights", np.where(2 * k % nz == 0, 0.25, 0.5))

    def _plan(self, code: Code) -> None:
        """Each pass splits a line's blocks into `radix` shorter ones."""
        real, rows, firsts = self._own.real, [], [0]
        self._kept: list[object] = []  # what `fft_passes` has the addresses of
        for points in self._part.shape:
            block = points
            for radix in _radices(points):
                stride = block // radix
                blocks, within = np.divmod(np.arange(points // radix), stride)
                starts = (POINT * (blocks * block + within)).astype(np.int32)
                angles = -math.tau / block * np.outer(within, np.arange(radix))
                twiddles = np.stack([np.cos(angles), np.sin(angles)], axis=-1).astype(real)
                kernel, _ = code.fft_pass(radix)
                rows.append(
                    (kernel.address, len(starts), POINT * stride, starts.ctypes.data, twiddles.ctypes.data)
                )
                self._kept += kernel, starts, twiddles
                block = stride
            firsts.append(len(rows))
        self._own.fill("fft_passes", np.array(rows, np.int64))
        self._own.fill("first_passes", np.array(firsts))

    def fit(self, variables: Floats, tilted: bool) -> None:
        """Work out the influence function for the cell that `variables` begin with, unless that is done."""
        arrays, (nx, ny, nz) = self._own.arrays, self._part.shape
        if np.array_equal(arrays["fitted_cell"], variables[:PLANES]):
            return
        arrays["fitted_cell"][:], cell = np.nan, cell_from(variables, tilted)
        exact: NDArray[Any] = influence(self._part.alpha, self._part.shape, cell)[0]
        # Two real lines share a transform, so a wave must be weighted exactly as its mirror image is.
        for k in (0, nz // 2) if nz % 2 == 0 else (0,):
            exact[..., k] = (exact[..., k] + exact[..., k][-np.arange(nx)][:, -np.arange(ny)]) / 2
        exact[exact < 1e-25] = 0  # these would be subnormal in single precision, which is slow
        for group, lanes in enumerate(arrays["influence"]):
            own = exact[..., LANES * group : LANES * (group + 1)]
            lanes[..., : own.shape[2]] = own / 2
        arrays["mesh_frames"][..., :3] = cell.reciprocal.T, -np.array([[nx], [ny], [nz]]) * cell.reciprocal
        arrays["fitted_cell"][:] = variables[:PLANES]
