"""The atoms' arrays on the device, and their way to and from the host."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from ...compiler.program import Arguments
from ...physics.checks import Floats
from .records import Atoms, Field, Space

if TYPE_CHECKING:
    from .device import Device, Kernel


def static_kernel(device: Device, function: Callable[..., None]) -> Kernel:
    """One that does not depend on the tuple."""
    return device.kernel(function.__name__, lambda: function)


def as_vector(values: Floats) -> tuple[float, float, float]:
    return float(values[0]), float(values[1]), float(values[2])


class State:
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
        self.lengths: Floats = np.zeros(3)
        self.origin: Floats = np.zeros(3)
        self.extent: Floats = np.zeros(3)  # of the atoms when they were loaded
        self._saved = [device.zeros(array.size, array.dtype) for array in self._moving()]
        self._saved_origins = device.zeros(4 * n, device.real)
        self._saved_space = self.lengths, self.origin

    def _moving(self) -> tuple[Any, ...]:
        atoms, size = self.atoms, 4 * self.count
        front = atoms.positions[self.front * size : (self.front + 1) * size]
        return front, atoms.velocities, atoms.slots, atoms.images, atoms.ids

    @property
    def space(self) -> Space:
        inverse = np.divide(1, self.lengths, out=np.zeros(3), where=self.lengths > 0)
        return Space(as_vector(self.lengths), as_vector(inverse), as_vector(self.origin))

    def load(self, positions: Floats, velocities: Floats, lengths: Floats) -> None:
        self.lengths = np.array(lengths)
        # Measured from a typical atom, a small cluster keeps its digits wherever it is.
        typical = np.partition(positions, self.count // 2, axis=0)[self.count // 2]
        self.origin = typical - np.rint(typical * self.space.inverse_lengths) * lengths
        images = np.rint((positions - self.origin) * self.space.inverse_lengths)
        wrapped = positions - self.origin - images * lengths
        self.extent = np.ptp(wrapped, axis=0)
        order, velocities = np.arange(self.count), velocities * self._free
        with np.errstate(over="ignore", invalid="ignore"):  # too large a number explodes at the first step
            rows = (
                np.column_stack([wrapped, np.zeros(self.count)]),
                np.column_stack([velocities, self._inverse_mass]),
            )
            for array, values in zip(self._moving(), (*rows, order, images, order), strict=True):
                self.device.write(array, values)

    def _by_id(self, rows: Any) -> Floats:
        slots = self.device.read(self.atoms.slots)
        return self.device.read(rows).reshape(-1, 4)[slots, :3].astype(np.float64)

    def positions(self) -> Floats:
        images = self.device.read(self.atoms.images).reshape(-1, 3)
        unwrapped: Floats = self._by_id(self._moving()[0]) + images * self.lengths + self.origin
        return unwrapped

    def velocities(self) -> Floats:
        return self._by_id(self.atoms.velocities)

    def checkpoint(self) -> None:
        self.device.copy(self._saved_origins, self.atoms.origins)
        self._saved_space = self.lengths, self.origin
        for saved, array in zip(self._saved, self._moving(), strict=True):
            self.device.copy(saved, array)

    def restore(self, *, at_origins: bool = False) -> None:
        """`at_origins` puts the atoms where they were when the checkpoint's neighbour list was built."""
        self.lengths, self.origin = self._saved_space
        for saved, array in zip(self._saved, self._moving(), strict=True):
            self.device.copy(array, saved)
        if at_origins:
            self.device.copy(self._moving()[0], self._saved_origins)

    def set_columns(self, columns: Floats) -> None:
        padded = np.zeros((self.count, 5))
        padded[:, : columns.shape[1]] = columns
        self.device.write(self.atoms.first_columns, padded[:, 0])
        self.device.write(self.atoms.other_columns, padded[:, 1:])


def upload_field(device: Device, arguments: Arguments, n_atoms: int) -> Field:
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
    with np.errstate(over="ignore"):
        return Field(
            device.upload(arguments.constants, device.real),
            device.upload(arguments.table, device.real),
            device.upload(np.append(0, np.cumsum(np.bincount(owners, minlength=n_atoms))), np.int32),
            device.upload(table[np.argsort(owners, kind="stable")], np.int32),
            device.upload(values, device.real),
            device.zeros(4 * n_atoms * bool(arguments.meshes), device.real),
        )
