"""Where the step's kernels copy a watch's atoms to."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ...base.checks import Floats
from ..engine import Watch
from .records import Watched

if TYPE_CHECKING:
    from .device import Device


class Watcher:
    def __init__(self, device: Device, n_atoms: int) -> None:
        self._device, self._n_atoms = device, n_atoms
        self._watch: Watch | None = None
        self._nothing = self._arrays = Watched(
            0, 0, 0, device.zeros(1, np.int32), device.zeros(1, device.real)
        )

    def arrays_for(self, watch: Watch | None) -> Watched:
        if watch and watch is not self._watch:
            device, count, places = self._device, len(watch.atoms), np.full(self._n_atoms, -1)
            places[watch.atoms] = np.arange(count)
            arrays = device.upload(places, np.int32), device.zeros(4 * count * watch.room, device.real)
            period = min(watch.period, 2**31 - 1)
            self._watch, self._arrays = watch, Watched(self._arrays.serial + 1, period, count, *arrays)
        return self._arrays if watch else self._nothing

    def read(self, frames: int) -> Floats:
        count = self._arrays.atoms
        rows = self._device.read(self._arrays.frames[: 4 * count * frames]) if frames else np.zeros(0)
        return rows.reshape(frames, count, 4)[:, :, :3].astype(np.float64)
