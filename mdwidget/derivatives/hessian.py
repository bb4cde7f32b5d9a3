"""The second derivatives of the energy, dense or sparse, with the shares of meshes and stages."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..backends.mesh_curvature import MeshCurvature
from ..base.interrupts import HeldInterrupt
from ..base.memory import free_bytes
from ..core.context import Context
from .differences import ForceDifferences
from .sites import chain_rule


def to_host(array: Any) -> Any:
    return array.get() if hasattr(array, "get") else array


class HessianCache:
    """Keeps a context's Hessian while nothing changes, since an iterative solver asks again and again."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._kept: tuple[int, Hessian] | None = None

    def get(self) -> Hessian:
        """Hold the simulation's lock."""
        if self._kept is None or self._kept[0] != self._context.changes:
            with HeldInterrupt():
                self._kept = (
                    self._context.changes,
                    (WithSites if self._context.system.placed_sites else Hessian)(self._context),
                )
        return self._kept[1]


class Hessian:
    """The Hessian of a context, valid until its positions or forces change. Results stay on the device."""

    def __init__(self, context: Context) -> None:
        engine, field = context.engine, context.forcefield
        self._local = engine.derivatives(field.curvature(engine), field.program, field.arguments)
        self.xp, self._size = self._local.xp, 3 * context.system.n_atoms
        self.solves_on_device = self._local.solves_on_device
        self._item_bytes = 4 if engine.derivative_precision == "single" else 8
        positions, cell = context.array("positions"), context.cell
        self._meshes = [MeshCurvature(self.xp, part, positions, cell) for part in field.arguments.meshes]
        self._others = ForceDifferences.of(context)

    @property
    def is_dense(self) -> bool:
        """With an Ewald mesh no entry of the Hessian is zero."""
        return bool(self._meshes)

    def jvp(self, direction: Any) -> Any:
        direction = self.xp.asarray(direction)
        change = self._local.jvp(direction)
        for mesh in self._meshes:
            change += mesh.jvp(direction)
        if self._others:
            change += self.xp.asarray(self._others.jvp(to_host(direction).astype(np.float64)), change.dtype)
        return change

    def check_dense_fits(
        self, on_host: bool, copies: float, remedy: str = "sim.hessian(sparse=True)"
    ) -> None:
        """`copies` is how many such matrices the caller will need at once."""
        free = min(self._local.free_bytes(), free_bytes()) if on_host else self._local.free_bytes()
        needed = copies * self._size**2 * (8 if on_host else self._item_bytes)
        if needed > 0.8 * free:
            remedy = "sim.jvp, since Ewald couples every pair" if self.is_dense else remedy
            raise MemoryError(
                f"a dense Hessian of {self._size // 3:,} atoms needs {needed / 1e9:,.1f} GB, and "
                f"{free / 1e9:,.1f} GB are free: use {remedy}"
            )

    def matrix(self, sparse: bool, on_device: bool) -> Any:
        """As `Simulation.hessian` returns it."""
        on_cpu = self.xp is np
        if not sparse:
            self.check_dense_fits(on_host=not on_device, copies=1 if on_cpu or on_device else 1.5)
        matrix = self.sparse(on_device) if sparse else self.dense()
        if on_device and not on_cpu:
            return matrix
        matrix = to_host(matrix).astype(np.float64, copy=False)
        if sparse:
            matrix.sum_duplicates()
        return matrix

    def dense(self) -> Any:
        matrix = self._local.dense_hessian()
        for mesh in self._meshes:
            mesh.add_hessian(matrix)
        if self._others:
            others = self._others.hessian().tocoo()
            rows, columns = self.xp.asarray(others.row), self.xp.asarray(others.col)
            matrix[rows, columns] += self.xp.asarray(others.data, matrix.dtype)
        return matrix

    def sparse(self, on_device: bool) -> Any:
        """A CSR matrix, which may hold an entry in several pieces and in any order."""
        from scipy.sparse import csr_matrix

        if self.is_dense:
            self.check_dense_fits(on_host=True, copies=4)
            matrix = csr_matrix(to_host(self.dense()))
        elif self._others:
            local = self._local.hessian()
            matrix = (local + self._others.hessian()).astype(local.dtype)
        else:
            return self._local.hessian_on_device() if on_device else self._local.hessian()
        return self._local.sparse_on_device(matrix) if on_device else matrix


class WithSites(Hessian):
    """The virtual sites follow their parents, so their own rows and columns are zero."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        assert context.system.placed_sites
        state = context.array("positions"), context.cell, context.engine.forces()
        self._jacobian, self._bending = chain_rule(context.system.placed_sites, *state)

    def jvp(self, direction: Any) -> Any:
        flat = to_host(direction).ravel()
        free = super().jvp((self._jacobian @ flat).reshape(-1, 3))
        change = self._jacobian.T @ to_host(free).ravel() - self._bending @ flat
        return self.xp.asarray(change.reshape(-1, 3), free.dtype)

    def dense(self) -> Any:
        free, back = super().dense(), self._jacobian.T
        return self.xp.asarray(np.asarray(back @ (back @ to_host(free)).T + self._bending), free.dtype)

    def sparse(self, on_device: bool) -> Any:
        if self.is_dense:
            return super().sparse(on_device)
        free = super().sparse(on_device=False)
        matrix = (self._jacobian.T @ free @ self._jacobian + self._bending).tocsr().astype(free.dtype)
        return self._local.sparse_on_device(matrix) if on_device else matrix
