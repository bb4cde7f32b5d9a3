"""The atoms' arrays on the device, and their transfer to and from the host."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from ...base.checks import Floats
from ...compiler.step import Moves
from ...integrate.variables import (
    CELL_SIZE,
    HEIGHTS,
    INVERSE_HEIGHTS,
    ORIGIN,
    PLANES,
    RECIPROCAL,
    ROW,
    VECTORS,
)
from ...model.box import Cell, cell_of
from ..cell_values import are_near, are_of_lattice, cell_from, values_of
from ..engine import same_layout
from . import toolchain
from .kernels.motion import fold
from .machine_code import entry_of
from .records import (
    AT_BUILD,
    SHRINKAGE,
    STRAIN_COUNT,
    Atoms,
    Box,
    Matrix,
    Space,
    Tilt,
)

if TYPE_CHECKING:
    from .device import Device, Kernel


def static_kernel(device: Device, function: Callable[..., None], tilted: bool = False) -> Kernel:
    """Compile, or fetch from the cache, a kernel that calls no generated code."""
    return device.kernel(entry_of(function), lambda: toolchain.link_static(function, device.portable), tilted)


def moving_kernel(device: Device, function: Callable[..., None], moves: Moves, tilted: bool) -> Kernel:
    """Likewise one that calls an integrator's moves, and no forces."""
    link = functools.partial(toolchain.link_moves, function, moves, device.precision, device.portable)
    return device.kernel((entry_of(function), moves.source), link, tilted)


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
            fours=1,
            **{name: device.zeros(width * n, device.real) for name, width in reals.items()},
            **{name: device.zeros(width * n, np.int32) for name, width in integers.items()},
        )
        self.front = 0
        self._box, self._saved_box = (device.zeros(AT_BUILD + CELL_SIZE, device.real) for _ in range(2))
        self.follow(values_of(cell_of(None)), False)
        self.extent: Floats = np.zeros(
            3
        )  # when the atoms were loaded: of the box, or where that is open of them
        self._saved = [device.zeros(array.size, array.dtype) for array in self._moving()]
        self._saved_origins = device.zeros(4 * n, device.real)
        self._at_build: list[Any] = []  # the origins before any strain, and the checkpoint's
        self._saved_space = self.cell_values, False, self.extent

    @property
    def front_positions(self) -> Any:
        """The buffer that holds the present positions."""
        return self._buffer(self.front)

    def _buffer(self, which: int) -> Any:
        return self.atoms.positions[4 * self.count * which : 4 * self.count * (which + 1)]

    def _moving(self) -> tuple[Any, ...]:
        atoms = self.atoms
        return self.front_positions, atoms.velocities, atoms.slots, atoms.images, atoms.ids

    def follow(self, cell_values: Floats, tilted: bool) -> None:
        """Take note of the cell that the device has."""
        self.cell_values, self.cell = cell_values, cell_from(cell_values, tilted)
        rows, tilt = cell_values.reshape(-1, ROW), None
        if tilted:
            matrices = (as_matrix(rows[start // ROW :]) for start in (VECTORS, PLANES, RECIPROCAL))
            tilt = Tilt(next(matrices), next(matrices), next(matrices), self.cell.longest_cutoff)
        lengths, inverse, origin = (
            as_vector(rows[start // ROW]) for start in (HEIGHTS, INVERSE_HEIGHTS, ORIGIN)
        )
        self.origin, self.box = np.array(origin), Box(self._box, Space(lengths, inverse, origin, tilt))

    def origins_at_build(self) -> Any:
        self._at_build = self._at_build or [
            self.device.zeros(4 * self.count, self.device.real) for _ in range(2)
        ]
        return self._at_build[0]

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
        return np.rint(separations * self.cell_values[INVERSE_HEIGHTS : INVERSE_HEIGHTS + 3])

    def wrapped(self, positions: Floats) -> tuple[Floats, Floats]:
        """As they are stored: from the origin and within the box, and the counts of box crossings."""
        apart = positions - self.origin
        images = self._images(apart)
        return apart - self.shifts(images), images

    def unwrapped(self, stored: Floats, images: Any) -> Floats:
        positions: Floats = stored + self.shifts(images) + self.origin
        return positions

    def load(self, positions: Floats, velocities: Floats, cell: Cell) -> None:
        # Measured from a typical atom, a small cluster keeps its digits wherever it is.
        typical = np.partition(positions, self.count // 2, axis=0)[self.count // 2]
        self.follow(values_of(cell, cell.nearest_image(typical)), cell.tilted)
        self.device.write(self._box, np.append(self.cell_values, np.zeros(AT_BUILD - CELL_SIZE)))
        wrapped, images = self.wrapped(positions)
        self.extent = np.where(cell.periodic, cell.heights, np.ptp(wrapped, axis=0))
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
        # One whole number for each atom, which ends in its slot, sorts several times faster than three keys.
        cells = np.floor(np.clip(x[:, :3] / side * (16, 1, 1), -(2**12), 2**12 - 1)).astype(np.int64) + 2**12
        order = np.sort(cells @ (1, 2**13, 2**26) * self.count + np.arange(self.count)) % self.count
        moving, names = (
            self.device.read(velocities).reshape(-1, 4).take(order, 0),
            self.device.read(ids)[order],
        )
        places = np.empty_like(names)
        places[names] = np.arange(self.count)
        for array, values in (
            (positions, x.take(order, 0)),
            (velocities, moving),
            (ids, names),
            (slots, places),
        ):
            self.device.write(array, values)

    def _by_id(self, rows: Any) -> Floats:
        slots = self.device.read(self.atoms.slots)
        return self.device.read(rows).reshape(-1, 4)[slots, :3].astype(np.float64)

    def positions(self, front: int) -> Floats:
        """Those in this buffer, which must be the one that was written last."""
        images = self.device.read(self.atoms.images).reshape(-1, 3)
        return self.unwrapped(self._by_id(self._buffer(front)), images)

    def velocities(self) -> Floats:
        return self._by_id(self.atoms.velocities)

    def _with_saved(self) -> list[tuple[Any, Any]]:
        """Each array of the state, with the checkpoint's."""
        own, saved = (
            (*self._moving(), self.atoms.origins, self._box),
            (*self._saved, self._saved_origins, self._saved_box),
        )
        return [*zip((*own, *self._at_build[:1]), (*saved, *self._at_build[1:]), strict=True)]

    def checkpoint(self) -> None:
        self._saved_space = self.cell_values, self.cell.tilted, self.extent
        for array, saved in self._with_saved():
            self.device.copy(saved, array)

    def restore(self, *, at_build: bool = False) -> None:
        """`at_build` puts the atoms and the box where they were when the checkpoint's list was built."""
        values, tilted, self.extent = self._saved_space
        self.follow(values, tilted)
        for array, saved in self._with_saved():
            self.device.copy(array, saved)
        if at_build:
            box = self.device.read(self._box)
            if box[STRAIN_COUNT]:
                self.device.write(self._box, box[AT_BUILD:])
            self.device.copy(
                self.front_positions, self._at_build[1] if box[STRAIN_COUNT] else self._saved_origins
            )

    def export(self) -> dict[str, Any]:
        """The checkpoint, with all that decides how its atoms are sorted and how their images round."""
        values, _, extent = self._saved_space
        arrays = {name: self.device.read(array) for name, array in self._saved_by_name().items()}
        at_build = self.device.read(self._at_build[1]) if arrays["box"][STRAIN_COUNT] else arrays["origins"]
        return dict(arrays, cell=values, extent=extent, origins_at_build=at_build)

    def _saved_by_name(self) -> dict[str, Any]:
        names = "positions", "velocities", "slots", "images", "ids", "origins", "box"
        return dict(zip(names, (*self._saved, self._saved_origins, self._saved_box), strict=True))

    def accept(self, arrays: dict[str, Any]) -> bool:
        """Make an `export` the checkpoint, if it is one of these atoms in this box."""
        if not same_layout(arrays, self.export()):
            return False
        ids, values, box, masses = arrays["ids"], arrays["cell"], arrays["box"], arrays["velocities"][3::4]
        fits = (
            np.array_equal(np.sort(ids), np.arange(self.count))
            and np.array_equal(arrays["slots"], np.argsort(ids))
            and np.array_equal(masses, self._inverse_mass[ids].astype(masses.dtype))
            and are_of_lattice(values, self.cell)
            and np.array_equal(box[:CELL_SIZE], values.astype(box.dtype))
            and (are_near(box[AT_BUILD:], values) if box[STRAIN_COUNT] else not box[SHRINKAGE])
        )
        if fits:
            for name, array in self._saved_by_name().items():
                self.device.write(array, arrays[name])
            if box[STRAIN_COUNT]:
                self.origins_at_build()
                self.device.write(self._at_build[1], arrays["origins_at_build"])
            self._saved_space = values, self.cell.tilted, arrays["extent"]
        return bool(fits)

    def set_columns(self, columns: Floats) -> None:
        """More columns than ever make new `atoms`. Launches that read none may keep the old."""
        fours, device = max(self.atoms.fours, (columns.shape[1] + 2) // 4), self.device
        if fours > self.atoms.fours:
            own, given = (device.zeros(4 * fours * self.count, device.real) for _ in range(2))
            self.atoms = self.atoms._replace(fours=fours, properties=own, other_columns=given)
        padded = np.pad(columns, ((0, 0), (0, 1 + 4 * fours - columns.shape[1])))
        device.write(self.atoms.first_columns, padded[:, 0])
        device.write(self.atoms.other_columns, padded[:, 1:].reshape(-1, fours, 4).swapaxes(0, 1))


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

    def rows_after(self, threads: int) -> Any:
        """For a second launch, after one of so many threads."""
        return self.rows[-(-threads // self._device.warp) * self._width :]

    def total(self) -> Floats:
        if self._fold:
            self._fold()
        with np.errstate(all="ignore"):
            total: Floats = self._device.read(self._short).reshape(-1, self._width).sum(axis=0)
        return total
