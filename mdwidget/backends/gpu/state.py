"""The atoms' arrays on the device, and their transfer to and from the host."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from ...base.checks import Floats
from ...compiler.program import Arguments
from ...model.box import Cell, cell_of
from ..engine import same_layout
from . import toolchain
from .kernels.motion import fold
from .records import FIRST_CONSTANTS, Atoms, ForceArrays, Matrix, Space, Tilt

if TYPE_CHECKING:
    from .device import Device, Kernel


def static_kernel(device: Device, function: Callable[..., None], tilted: bool = False) -> Kernel:
    """Compile, or fetch from the cache, a kernel that calls no generated code."""
    return device.kernel(function.__name__, lambda: toolchain.link_static(function, device.portable), tilted)


def as_vector(values: Floats) -> tuple[float, float, float]:
    return float(values[0]), float(values[1]), float(values[2])


def as_matrix(rows: Floats) -> Matrix:
    return as_vector(rows[0]), as_vector(rows[1]), as_vector(rows[2])


class DeviceState:
    def __init__(self, device: Device, inverse_mass: Floats, dimensions: int) -> None:
        self.device, self._inverse_mass = device, inverse_mass
        self._free = (inverse_mass[:, None] > 0) & (np.arange(3) < dimensions)
        n = self.count = len(inverse_mass)
        reals = {"positions": 8, "velocities": 4, "origins": 4, "properties": 4, "heat": 1}
        reals |= {"first_columns": 1, "other_columns": 4}
        integers = {"ids": 1, "slots": 1, "images": 3}
        self.atoms = Atoms(
            n,
            **{name: device.zeros(width * n, device.real) for name, width in reals.items()},
            **{name: device.zeros(width * n, np.int32) for name, width in integers.items()},
        )
        self.front = 0
        self.set_space(cell_of(None), np.zeros(3))
        self.extent: Floats = np.zeros(3)  # of the atoms when they were loaded
        self._saved = [device.zeros(array.size, array.dtype) for array in self._moving()]
        self._saved_origins = device.zeros(4 * n, device.real)
        self._saved_space = self.cell, self.origin

    @property
    def front_positions(self) -> Any:
        """The buffer that holds the present positions."""
        return self.atoms.positions[4 * self.count * self.front : 4 * self.count * (self.front + 1)]

    def _moving(self) -> tuple[Any, ...]:
        atoms = self.atoms
        return self.front_positions, atoms.velocities, atoms.slots, atoms.images, atoms.ids

    def set_space(self, cell: Cell, origin: Floats) -> None:
        inverse, tilt = np.divide(1, cell.heights, out=np.zeros(3), where=cell.heights > 0), None
        if cell.tilted:
            vectors, planes, reciprocal = map(as_matrix, (cell.vectors, cell.planes, cell.reciprocal))
            tilt = Tilt(vectors, planes, reciprocal, cell.longest_cutoff)
        self.cell, self.origin = cell, origin
        self.space = Space(as_vector(cell.heights), as_vector(inverse), as_vector(origin), tilt)

    def shifts(self, images: Any, xp: Any = np) -> Any:
        """The displacements for these counts of box crossings."""
        cell = self.cell
        if cell.tilted:  # not a matrix product, for which CuPy would load cuBLAS
            return sum(images[:, k, None] * xp.asarray(cell.vectors[k]) for k in range(3))
        return images * xp.asarray(cell.heights)

    def _images(self, separations: Floats) -> Any:
        cell = self.cell
        if cell.tilted:
            return np.rint((separations - cell.nearest_image(separations)) @ cell.reciprocal.T)
        return np.rint(separations * self.space.inverse_lengths)

    def load(self, positions: Floats, velocities: Floats, cell: Cell) -> None:
        # Measured from a typical atom, a small cluster keeps its digits wherever it is.
        typical = np.partition(positions, self.count // 2, axis=0)[self.count // 2]
        self.set_space(cell, cell.nearest_image(typical))
        images = self._images(positions - self.origin)
        wrapped = positions - self.origin - self.shifts(images)
        self.extent = np.ptp(wrapped, axis=0)
        order, velocities = np.arange(self.count), velocities * self._free
        with np.errstate(over="ignore", invalid="ignore"):  # too large a number explodes at the first step
            rows = (
                np.column_stack([wrapped, np.zeros(self.count)]),
                np.column_stack([velocities, self._inverse_mass]),
            )
            for array, values in zip(self._moving(), (*rows, order, images, order), strict=True):
                self.device.write(array, values)

    def sort(self, side: float) -> None:
        """On the host, into pencils of this width along x. Columns and list are then stale."""
        positions, velocities, slots, _, ids = self._moving()
        x = self.device.read(positions).reshape(-1, 4)
        order = np.lexsort((x[:, 0], np.floor(x[:, 1] / side), np.floor(x[:, 2] / side)))
        moving, names = self.device.read(velocities).reshape(-1, 4)[order], self.device.read(ids)[order]
        places = np.empty_like(names)
        places[names] = np.arange(self.count)
        for array, values in ((positions, x[order]), (velocities, moving), (ids, names), (slots, places)):
            self.device.write(array, values)

    def _by_id(self, rows: Any) -> Floats:
        slots = self.device.read(self.atoms.slots)
        return self.device.read(rows).reshape(-1, 4)[slots, :3].astype(np.float64)

    def positions(self) -> Floats:
        images = self.device.read(self.atoms.images).reshape(-1, 3)
        unwrapped: Floats = self._by_id(self.front_positions) + self.shifts(images) + self.origin
        return unwrapped

    def velocities(self) -> Floats:
        return self._by_id(self.atoms.velocities)

    def checkpoint(self) -> None:
        self.device.copy(self._saved_origins, self.atoms.origins)
        self._saved_space = self.cell, self.origin
        for saved, array in zip(self._saved, self._moving(), strict=True):
            self.device.copy(saved, array)

    def restore(self, *, at_origins: bool = False) -> None:
        """`at_origins` puts the atoms where they were when the checkpoint's neighbour list was built."""
        self.set_space(*self._saved_space)
        for saved, array in zip(self._saved, self._moving(), strict=True):
            self.device.copy(array, saved)
        if at_origins:
            self.device.copy(self.front_positions, self._saved_origins)

    def export(self) -> dict[str, Any]:
        """The checkpoint, with all that decides how its atoms are sorted and how their images round."""
        cell, origin = self._saved_space
        arrays = {name: self.device.read(array) for name, array in self._saved_by_name().items()}
        return dict(arrays, origin=origin, extent=self.extent, vectors=cell.vectors, planes=cell.planes)

    def _saved_by_name(self) -> dict[str, Any]:
        names = "positions", "velocities", "slots", "images", "ids", "origins"
        return dict(zip(names, (*self._saved, self._saved_origins), strict=True))

    def accept(self, arrays: dict[str, Any]) -> bool:
        """Make an `export` the checkpoint, if it is one of these atoms in this box."""
        if not same_layout(arrays, self.export()):
            return False
        ids, cell = arrays["ids"], Cell(arrays["vectors"], arrays["planes"])
        masses = arrays["velocities"][3::4]
        fits = (
            np.array_equal(np.sort(ids), np.arange(self.count))
            and np.array_equal(arrays["slots"], np.argsort(ids))
            and np.array_equal(masses, self._inverse_mass[ids].astype(masses.dtype))
            and np.allclose([cell.vectors, cell.planes], [self.cell.vectors, self.cell.planes], 1e-9, 1e-12)
            and np.array_equal(cell.periodic, self.cell.periodic)
        )
        if fits:
            for name, array in self._saved_by_name().items():
                self.device.write(array, arrays[name])
            self._saved_space, self.extent = (cell, arrays["origin"]), arrays["extent"]
        return bool(fits)

    def set_columns(self, columns: Floats) -> None:
        padded = np.zeros((self.count, 5))
        padded[:, : columns.shape[1]] = columns
        self.device.write(self.atoms.first_columns, padded[:, 0])
        self.device.write(self.atoms.other_columns, padded[:, 1:])


def upload_forces(device: Device, arguments: Arguments, n_atoms: int) -> ForceArrays:
    """Each listed row is stored once for every atom in it, grouped by that atom."""
    entries, offset = [np.zeros((0, 8), np.int64)], 0
    for kind, rows in enumerate(arguments.rows):
        count, size = rows.indices.shape
        for place in range(size):
            block = np.zeros((count, 8), np.int64)
            block[:, :size] = rows.indices
            block[:, 4:] = kind, place, offset, size
            block[:, 6] += np.arange(count) * rows.values.shape[1]
            entries.append(block)
        offset += rows.values.size
    table = np.concatenate(entries)
    owners = table[np.arange(len(table)), table[:, 5]]
    values = np.concatenate([np.zeros(0), *(rows.values.ravel() for rows in arguments.rows)])
    first = np.append(arguments.constants, np.zeros(FIRST_CONSTANTS))[:FIRST_CONSTANTS]
    with np.errstate(over="ignore"):
        return ForceArrays(
            device.upload(arguments.constants, device.real),
            device.upload(arguments.table, device.real),
            device.upload(np.append(0, np.cumsum(np.bincount(owners, minlength=n_atoms))), np.int32),
            device.upload(table[np.argsort(owners, kind="stable")], np.int32),
            device.upload(values, device.real),
            device.zeros(4 * n_atoms * bool(arguments.meshes), device.real),
            tuple(first.astype(device.real).tolist()),
        )


class Sums:
    """A row of sums for each warp of a launch. Many rows are folded on the device before they are read."""

    MOST_ROWS = 1024

    def __init__(self, device: Device, threads: int, width: int) -> None:
        self._device, self._width, rows = device, width, -(-threads // device.warp)
        self.rows = self._short = device.zeros(rows * width, np.float64)
        self._fold = None
        if rows > self.MOST_ROWS:
            size = self.MOST_ROWS * width
            self._short = device.zeros(size, np.float64)
            args = self.rows, rows * width, self._short, size
            self._fold = device.launcher(static_kernel(device, fold), size, *args)

    def total(self) -> Floats:
        if self._fold:
            self._fold()
        with np.errstate(all="ignore"):
            total: Floats = self._device.read(self._short).reshape(-1, self._width).sum(axis=0)
        return total
