"""The arrays of groups that move at a set velocity."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ...integrate.motion import Shifts
from .records import Moving

if TYPE_CHECKING:
    from .device import Device


class DeviceGroups:
    def __init__(self, device: Device, n_atoms: int) -> None:
        self._device, self._n_atoms = device, n_atoms
        self._shifts: Shifts | None = None
        arrays = (device.zeros(1, kind) for kind in (np.int32, np.float64, np.float64))
        self._nothing = self._arrays = Moving(0, float(np.finfo(device.real).eps), *arrays)

    def start(self, shifts: Shifts | None) -> Moving:
        """The arrays for the next steps, with no work done yet."""
        if shifts is None:
            return self._nothing
        device, count = self._device, len(shifts.atoms)
        if shifts is not self._shifts:
            places = np.full(self._n_atoms, -1)
            places[shifts.atoms] = np.arange(count)
            arrays = (
                device.upload(places, np.int32),
                device.upload(np.append(shifts.vectors, 0.0), np.float64),  # no array may be empty
                device.zeros(count + 1, np.float64),
            )
            self._shifts, self._arrays = (
                shifts,
                Moving(self._arrays.serial + 1, self._arrays.epsilon, *arrays),
            )
        else:
            device.write(self._arrays.work, np.zeros(count + 1))
        return self._arrays

    def work(self, arrays: Moving) -> float:
        """Since `start` gave these arrays."""
        return 0.0 if arrays is self._nothing else float(self._device.read(arrays.work).sum())
