"""Transfers that do not go through the whole state: a few atoms each way, and frames while steps go on."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from ...base.checks import Floats, Indices
from ..engine import MOST_ROWS
from .kernels import transfers as kernels
from .kernels.transfers import ENTRY, POSITIONS, VELOCITIES
from .state import DeviceState, static_kernel

if TYPE_CHECKING:
    from .device import Launch

_WHICH = {"positions": POSITIONS, "velocities": VELOCITIES}


class Transfers:
    """Its kernels compile, and its room for a frame is allocated, when they are first needed."""

    def __init__(self, state: DeviceState) -> None:
        self._state, self._device = state, state.device
        self._most = min(MOST_ROWS, state.count)
        self._message = self._device.zeros(1 + ENTRY * self._most, np.float64)
        self._cell = self._device.zeros(12, np.float64)
        self._cell_sent: Floats | None = None
        self._frame: Any = None
        self._launches: dict[tuple[object, ...], Launch] = {}

    def _launch(
        self, kernel: Callable[..., None], threads: int, *args: Any, variant: int = 0, tilted: bool = False
    ) -> None:
        """The arguments of a kernel's `variant` are the same each time, as far as it reads them."""
        state, device = self._state, self._device
        if (key := (kernel, state.front, variant, tilted)) not in self._launches:
            compiled = static_kernel(device, kernel, tilted)
            self._launches[key] = device.launcher(compiled, threads, state.atoms, state.front, *args)
        self._launches[key]()

    def copy_positions(self) -> Floats:
        state, device = self._state, self._device
        if self._frame is None:
            self._frame = device.zeros(3 * state.count, np.float64)
        if state.cell_values is not self._cell_sent:
            device.write(self._cell, np.vstack([state.shifts(np.eye(3)), state.origin]))
            self._cell_sent = state.cell_values
        self._launch(kernels.unwrap, state.count, self._cell, self._frame)
        return device.start_read(self._frame).reshape(-1, 3)

    def translate(self, shift: Floats) -> None:
        self._device.write(self._message, shift)
        tilted = self._state.cell.tilted
        self._launch(kernels.translate, self._state.count, self._state.box, self._message, tilted=tilted)

    def _send(self, kernel: Callable[..., None], name: str, atoms: Indices, *columns: Floats) -> None:
        message = np.zeros(1 + ENTRY * len(atoms))
        entries = message[1:].reshape(-1, ENTRY)
        message[0], entries[:, 0] = len(atoms), atoms
        for k, values in enumerate(columns):
            entries[:, 1 + 3 * k : 4 + 3 * k] = values
        self._device.write(self._message, message)
        self._launch(kernel, self._most, _WHICH[name], self._message, variant=_WHICH[name])

    def rows(self, name: str, atoms: Indices) -> Floats:
        self._send(kernels.read_rows, name, atoms)
        entries = self._device.read(self._message[: 1 + ENTRY * len(atoms)])[1:].reshape(-1, ENTRY)
        rows: Floats = np.asarray(entries[:, 1:4])
        return self._state.unwrapped(rows, entries[:, 4:]) if name == "positions" else rows

    def set_rows(self, name: str, atoms: Indices, values: Floats) -> None:
        columns = self._state.wrapped(values) if name == "positions" else (values,)
        self._send(kernels.write_rows, name, atoms, *columns)
