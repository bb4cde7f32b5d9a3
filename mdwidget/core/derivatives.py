"""The part of a Simulation that differentiates the forces. Nothing here changes the simulation."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np

from ..base import checks
from ..base.interrupts import HeldInterrupt
from ..derivatives.hessian import SecondOrder, to_host
from ..derivatives.modes import Modes, solve
from .readings import Readings


class Derivatives(Readings):
    _second: tuple[int, SecondOrder] | None = None

    def _second_order(self) -> SecondOrder:
        """Kept while nothing changes, since an iterative solver asks again and again. Hold the lock."""
        now = self._state.changes
        if self._second is None or self._second[0] != now:
            with HeldInterrupt():
                self._second = now, SecondOrder(self._state)
        return self._second[1]

    def jvp(self, direction: Any) -> Any:
        """(N, 3) in kJ/mol/nm^2: how the forces change as the atoms move along `direction`, also (N, 3).

        It is minus the Hessian times the direction. On a GPU, a CuPy array in gives a CuPy array out.
        Constraints play no part in it.
        """
        n = self.system.n_atoms
        stays = self.backend != "cpu" and hasattr(direction, "__cuda_array_interface__")
        if not stays or direction.shape != (n, 3) or direction.dtype.kind != "f":
            direction = checks.finite_array("direction", direction)
            if self.system.dimensions == 2 and direction.shape == (n, 2):
                direction = np.pad(direction, ((0, 0), (0, 1)))
            direction = checks.vectors("direction", direction, n)
        with self._lock:
            change = self._second_order().jvp(direction)
        return change if stays else to_host(change).astype(np.float64, copy=False)

    def hessian(self, *, sparse: bool = False, device: bool = False) -> Any:
        """(3N, 3N) in kJ/mol/nm^2: the energy's second derivatives, with atom i's x, y and z from 3i on.

        A NumPy array, or with `sparse` a SciPy CSR matrix. On a GPU, `device` gives CuPy's counterpart.
        Constraints play no part in it.
        """
        sparse, device = checks.flag("sparse", sparse), checks.flag("device", device)
        with self._lock:
            second = self._second_order()
            if not sparse:
                second.check_dense_fits(on_host=not device, copies=1 if second.xp is np or device else 1.5)
            matrix = second.sparse(device) if sparse else second.dense()
        if device and second.xp is not np:
            return matrix
        matrix = to_host(matrix).astype(np.float64, copy=False)
        if sparse:
            matrix.sum_duplicates()
        return matrix

    def normal_modes(self, count: int | None = None) -> Modes:
        """The vibrations about the present positions: all, or the lowest `count` from the sparse Hessian.

        Warns if the structure is not at a minimum.
        """
        count = None if count is None else checks.whole_number("count", count, at_least=1)
        self._refuse_constraints("normal_modes")
        with self._lock:
            state = self._state
            with HeldInterrupt():
                forces, precision = state.engine.forces(), state.engine.derivative_precision
            modes, troubles = solve(self._second_order(), state.mobility, forces, count, precision)
        for trouble in troubles:
            warnings.warn(trouble, RuntimeWarning, stacklevel=2)
        return modes
