"""The CPU engine: owns the arrays that the kernels work on, and decides when they run."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...base.checks import Floats
from ...compiler.hessian import Curvature
from ...compiler.program import Arguments, Program
from ...model.box import Cell, cell_of
from ...model.system import System
from ..engine import Derivatives, Engine, Exploded, Kernels, Measurement, Motion
from ..observer import Observer
from . import memory
from .clusters import lay_out
from .code import Code, compile_program
from .frames import frames_of
from .observer import CpuObserver
from .resuming import fits
from .state import BINS_PER_RADIUS, FIELDS, FIRST_ENERGY, JUMP, LANES, ROW, TILE, VIRIAL
from .threads.slices import Slice, round_up
from .threads.team import Team, slices_for

SKIN = 0.12  # as a fraction of the longest cutoff
LEAST_RADIUS = 1e-9  # nm
FOLD_DISTANCE = 1.0  # nm: stands in for the skin where the list never goes out of date
# Past both limits the list is not kept, but made again in pieces at every step.
MOST_GROUPS, MOST_GROUPS_PER_ATOM = 2**23, 128
CONSTRAINT_TOLERANCE = {"single": 3e-8, "double": 1e-12}  # as a share of the distance

_SET_BITS = np.argsort(1 - (np.arange(256)[:, None] >> np.arange(LANES) & 1), axis=1, kind="stable")


def _most_groups(n_atoms: int) -> int:
    return max(MOST_GROUPS, MOST_GROUPS_PER_ATOM * n_atoms)


class CpuEngine(Engine):
    """Runs eight-lane vector kernels, and for a large system a team of threads.

    Sorting happens as soon as it is due, and forces only when they are needed. Forces follow from the
    sorted state alone, so reading them changes nothing.
    """

    def __init__(
        self, system: System, inverse_mass: Floats, dimensions: int, precision: str, seed: int
    ) -> None:
        super().__init__(system, inverse_mass, dimensions, precision, seed)
        self.derivative_precision = "double"
        self._real = np.dtype(np.float32 if precision == "single" else np.float64)
        self._n = n = system.n_atoms
        leader = Slice(self._real, 0, n)
        self._allocate = leader.allocate
        self._state, self._address, self._arrays = leader.state, leader.address, leader.arrays
        s = self._state
        s.n_atoms, s.padded, s.most_cells = n, round_up(n), max(n, 64)
        self._code: Code | None = None
        self._loaded_cell = cell_of(system.box, dimensions)
        self._resized_cell: Cell | None = None
        self._reach = math.nan
        self._list_bytes = self._mesh_bytes = 0  # as estimated
        self._forces_are_current = False
        self._listed_arrays: list[NDArray[Any]] = []
        self._meshes: list[tuple[int, Any]] = []

        rows = s.padded + LANES
        for name in (
            *("anchor", "given_weight", "given_mass", "spare_home", "spare_velocity"),
            *("home", "moved", "position", "velocity", "force", "noise", "weight", "mass"),
        ):
            self._allocate(name, rows, ROW)
        for name in ("order", "rank", "bin_of"):
            self._allocate(name, rows)
        for name in ("home_x", "home_y", "home_z"):
            self._allocate(name, rows + TILE)
        for name in ("origin", "next_origin", "lengths", "stretch", "sorted_lengths", "period", "bin_counts"):
            self._allocate(name, ROW)
        for name in ("box", "sorted_box"):
            self._allocate(name, 2, ROW)
        for name in ("cell", "tilted_box", "frames"):
            self._allocate(name, 7, ROW)
        if len(system.constraints):
            for name, values in lay_out(system.constraint_clusters).items():
                self._fill(name, values)
            s.n_batches, s.tolerance = len(self._arrays["batches"]), CONSTRAINT_TOLERANCE[precision]
        self._allocate("bin_starts", BINS_PER_RADIUS * (s.most_cells + 1))
        self._fill("set_bits", _SET_BITS)
        self._fill("skipped_starts", system.excluded_partners[0])
        self._fill("skipped", system.excluded_partners[1])
        count = slices_for(n)
        self._team = Team(leader, self._real, count) if count > 1 else None
        self._slices = self._team.slices if self._team else [leader]
        for part in self._slices:
            part.allocate_list(n, _most_groups(n) // len(self._slices))
        self._fill("slices", np.array([part.address for part in self._slices]))
        s.leader, s.n_slices, s.search_x = leader.address, len(self._slices), s.home_x

        self._free = np.zeros((n, 3), bool)
        self._free[inverse_mass > 0, :dimensions] = True
        self._arrays["given_weight"][:n, :3] = self._free * inverse_mass[:, None]
        np.divide(1, inverse_mass[:, None], out=self._arrays["given_mass"][:n, :3], where=self._free)

    @staticmethod
    def check_room(system: System, reach: float, precision: str) -> None:
        n, cell = system.n_atoms, cell_of(system.box, system.dimensions)
        for_list = memory.list_bytes(system, cell, (1 + SKIN) * reach, _most_groups(n))
        memory.check(n, memory.state_bytes(n, precision), for_list)

    def _check_room_for(self, arguments: Arguments) -> None:
        """Raise MemoryError if the list or the meshes of these forces would not fit."""
        radius = (1 + SKIN) * arguments.reach
        for_list = memory.list_bytes(self.system, self._loaded_cell, radius, _most_groups(self._n))
        for_list = max(for_list, self._list_bytes)  # the list never shrinks
        for_mesh = memory.mesh_bytes(sum(math.prod(part.shape) for part in arguments.meshes), self.precision)
        memory.check(self._n, 0, for_list - self._list_bytes, max(for_mesh - self._mesh_bytes, 0))
        self._list_bytes, self._mesh_bytes = for_list, for_mesh

    def _fill(self, field: str, values: NDArray[Any]) -> None:
        with np.errstate(over="ignore"):
            self._allocate(field, *values.shape)[...] = values

    def _run(self, kernel: str) -> None:
        assert self._code, "forces are installed first"
        named, team = self._code.named, self._team
        if team and kernel in ("sort", "evaluate", "advance"):
            team.start_workers(named["serve"])
            kernel = kernel if kernel == "sort" else f"team_{kernel}"
        named[kernel].call(self._address, 0, 0)
        if self._state.list_overflowed:
            for part in self._slices:
                part.grow_list()
            self._state.list_overflowed = 0

    def compile(self, program: Program) -> Kernels:
        if program.mesh_slots:
            from .mesh import warm_up  # only a mesh needs Numba and SciPy at run time

            warm_up(self._real)
        constrained, sliced = self._state.n_batches > 0, self._team is not None
        return compile_program(program, self.precision, self._loaded_cell.tilted, constrained, sliced)

    def install(self, program: Program, kernels: Kernels, arguments: Arguments) -> None:
        s, n = self._state, self._n
        self._check_room_for(arguments)
        if kernels.code.tilted != self._loaded_cell.tilted:
            kernels = self.compile(program)
        self._installed = program, kernels, arguments
        self._code = code = kernels.code
        s.pair_force = s.pair_energies = 0
        for name in code.named.keys() & FIELDS.keys():
            setattr(s, name, code.named[name].address)
        self._fill("constants", arguments.constants)
        self._fill("table", arguments.table if arguments.table.size else np.zeros(1))
        s.table_last = self._arrays["table"].size - 1
        members = self._slices if self._team else []
        sums = self._allocate("sums", 1 + len(members), FIRST_ENERGY + len(program.names), LANES)
        for member, own in zip(members, sums[1:], strict=True):
            member.state.sums, member.arrays["sums"] = own.ctypes.data, own
        self._install_rows(program, code, arguments)
        self._meshes = []
        for slot, part in zip(program.mesh_slots, arguments.meshes, strict=True):
            from .mesh import Mesh

            self._meshes.append((slot, Mesh(part, self._real)))

        s.column_sets = -(-len(program.columns) // ROW)
        given = self._allocate("given_columns", s.column_sets, s.padded + LANES, ROW)
        for k in range(len(program.columns)):
            given[k // ROW, :n, k % ROW] = arguments.columns[:, k]
        self._allocate("columns", *given.shape)[:, :n] = given[:, self._arrays["order"][:n]]

        self._forces_are_current = False
        if arguments.reach != self._reach:
            self._reach = reach = arguments.reach
            s.radius = max((1 + SKIN) * reach, LEAST_RADIUS) if reach else math.inf
            s.skin = s.radius - reach if s.radius < math.inf else FOLD_DISTANCE
            self._sort()

    def _install_rows(self, program: Program, code: Code, arguments: Arguments) -> None:
        entries, arrays = [], []
        for listed, function, rows in zip(program.listed, code.listed, arguments.rows, strict=True):
            count = len(rows.indices)
            padded = np.minimum(np.arange(round_up(count)), count - 1)
            indices = np.ascontiguousarray(rows.indices[padded].T, np.int32)
            values = np.ascontiguousarray(rows.values[padded].T, self._real)
            arrays += [indices, values]
            entries.append((function.address, indices.ctypes.data, values.ctypes.data, count, listed.slot))
        self._fill("listed", np.array(entries, np.int64))
        self._listed_arrays, self._state.n_listed = arrays, len(entries)

    def _sort(self) -> None:
        self._state.list_is_whole = self._forces_are_current = False
        if self._code and not self._state.exploded:
            self._run("sort")

    def _set_shape(self, cell: Cell) -> Floats:
        """Set the cell, which from here on only changes its size, and return its `lengths`."""
        self._loaded_cell, self._loaded_lengths = cell, cell.heights
        if cell.tilted:
            self._loaded_lengths, self._arrays["frames"][:, :3] = frames_of(cell)
        if self._code and self._code.tilted != cell.tilted:
            self.install(*self._installed)
        return self._loaded_lengths

    def _set_lengths(self, lengths: Floats) -> None:
        a, self._resized_cell = self._arrays, None
        a["lengths"][:3] = lengths
        heights = self._cell.heights if self._loaded_cell.tilted else lengths
        a["box"][:, :3] = heights, [1 / side if side else 0 for side in heights.tolist()]
        if self._loaded_cell.tilted or self._state.n_batches:
            a["cell"][:3, :3], a["cell"][3:6, :3] = self._cell.vectors, self._cell.planes
            a["tilted_box"][:] = a["cell"]

    @property
    def _cell(self) -> Cell:
        """The cell, made from `lengths` alone, so that a checkpoint brings back the same bits."""
        if self._resized_cell is None:
            lengths = self._arrays["lengths"][:3]
            if self._loaded_cell.tilted:
                self._resized_cell = self._loaded_cell.scaled(lengths[0] / self._loaded_lengths[0])
            else:
                inverses = [1 / side if side else 0.0 for side in lengths.tolist()]
                self._resized_cell = Cell(np.diag(lengths), np.diag(inverses))
        return self._resized_cell

    def _start_from(self, anchor: Floats, origin: Floats, lengths: Floats) -> None:
        """Put the atoms in the System's order, with nothing moved since the last sort."""
        a, n = self._arrays, self._n
        a["anchor"][:n, :3], a["stretch"][:] = anchor, 1
        a["origin"][:3] = a["next_origin"][:3] = origin
        a["order"][:n] = a["rank"][:n] = np.arange(n)
        a["moved"][:] = a["velocity"][:] = 0
        a["mass"][:], a["sorted_lengths"][:3] = a["given_mass"], lengths
        self._set_lengths(lengths)
        self._state.exploded = 0

    def load(self, positions: Floats, velocities: Floats, cell: Cell) -> None:
        lengths = self._set_shape(cell)
        # Measured from a typical atom, a small cluster keeps its digits wherever it is.
        middle = self._n // 2
        self._start_from(positions, np.partition(positions, middle, axis=0)[middle], lengths)
        with np.errstate(over="ignore"):
            self._arrays["velocity"][: self._n, :3] = np.where(self._free, velocities, 0)
        self._sort()

    def _unsorted(self, field: str) -> Floats:
        return self._arrays[field].take(self._arrays["rank"][: self._n], axis=0)[:, :3].astype(np.float64)

    def positions(self) -> Floats:
        a = self._arrays
        unwrapped: Floats = a["anchor"][: self._n, :3] * a["stretch"][:3] + self._unsorted("moved")
        return unwrapped

    def velocities(self) -> Floats:
        return self._unsorted("velocity")

    def _update_forces(self) -> None:
        if not self._forces_are_current and not self._state.exploded:
            self._run("evaluate")
            a, n = self._arrays, self._n
            for _, mesh in self._meshes:
                a["force"][:n, :3] += mesh.forces(self.positions(), self._cell).take(a["order"][:n], axis=0)
            self._forces_are_current = True

    def _step_with_meshes(self) -> None:
        """The FFT is SciPy's, so the step comes back to Python around its forces."""
        s = self._state
        self._run("drift")
        self._forces_are_current = False
        self._run("place")
        self._update_forces()
        self._run("kick")
        s.steps_left, s.draw = s.steps_left - 1, s.draw + 1

    def forces(self) -> Floats:
        self._update_forces()
        return np.full((self._n, 3), np.nan) if self._state.exploded else self._unsorted("force")

    def advance(self, steps: int, motion: Motion, first_draw: int) -> float:
        s = self._state
        self._update_forces()
        s.dt, s.damping = motion.dt, motion.damping
        s.noise_scale = math.sqrt((1 - motion.damping**2) * motion.thermal_energy)
        s.steps_left, s.draw, s.seed, s.heat = steps, first_draw, self.seed, 0.0
        while s.steps_left > 0 and not s.exploded:
            if self._meshes:
                self._step_with_meshes()
            else:
                self._run("advance")
        if s.exploded:
            raise Exploded
        return float(s.heat)

    def measure(self) -> Measurement:
        s, sums = self._state, self._arrays["sums"]
        sums.fill(np.nan if s.exploded else 0)
        if not s.exploded:
            # Listed kernels always add forces: send those to an array that is free between steps.
            force = s.force
            try:
                s.force, s.measuring = s.noise, 1
                self._run("evaluate")
            finally:
                s.force, s.measuring = force, 0
        totals = [sum(lanes) for lanes in sums.sum(axis=0).tolist()]
        for slot, mesh in self._meshes:
            energy, virial = mesh.energy_and_virial(self.positions(), self._cell)
            totals[FIRST_ENERGY + slot] += energy
            totals[VIRIAL] += virial
        energies = np.array(totals[FIRST_ENERGY:])
        return Measurement(energies, totals[VIRIAL], totals[JUMP], self.kinetic_energy())

    def derivatives(self, curvature: Curvature, program: Program, arguments: Arguments) -> Derivatives:
        from .derivatives import CpuDerivatives

        return CpuDerivatives(curvature, program, arguments, self.system, self.positions(), self._cell)

    def observer(self) -> Observer:
        return CpuObserver(self)

    def kinetic_energy(self) -> float:
        self._run("sum_kinetic")
        return float(self._state.kinetic)

    def scale(self, velocity_factor: float, length_factor: float) -> None:
        a = self._arrays
        if velocity_factor != 1:
            a["velocity"] *= self._real.type(velocity_factor)
        if length_factor != 1:
            factors = np.where(np.arange(ROW) < self.dimensions, length_factor, 1.0)
            a["stretch"] *= factors
            a["moved"][:, : self.dimensions] *= self._real.type(length_factor)
            self._set_lengths((a["lengths"] * factors)[:3])
            self._place()

    def _place(self) -> None:
        """Follow a change of `stretch` or `moved`. The list stays unless the skin is used up."""
        s = self._state
        if s.radius < math.inf:
            s.slack = s.radius * min(self._arrays["stretch"][:3].tolist()) - self._reach
        self._forces_are_current = False
        if self._code and not s.exploded:
            self._run("place")

    def _snapshot(self) -> dict[str, NDArray[Any]]:
        names = "anchor", "origin", "sorted_lengths", "lengths", "stretch", "moved", "velocity", "rank"
        return {name: self._arrays[name].copy() for name in names}

    def checkpoint(self) -> None:
        self._checkpoint, self._checkpoint_cell = self._snapshot(), self._loaded_cell

    def export(self) -> dict[str, Any]:
        self.checkpoint()
        return self._checkpoint | {"vectors": self._loaded_cell.vectors, "planes": self._loaded_cell.planes}

    def resume(self, arrays: dict[str, Any]) -> bool:
        now = self._snapshot() | {"vectors": self._cell.vectors, "planes": self._cell.planes}
        if not fits(arrays, now, self._n):
            return False
        self._checkpoint, self._checkpoint_cell = arrays, Cell(arrays["vectors"], arrays["planes"])
        self.restore()
        return True

    def restore(self) -> None:
        """Repeats the checkpoint's last sort, so the trajectory from here repeats too, bit for bit."""
        a, saved, n = self._arrays, self._checkpoint, self._n
        self._set_shape(self._checkpoint_cell)
        self._start_from(saved["anchor"][:n, :3], saved["origin"][:3], saved["sorted_lengths"][:3])
        self._sort()
        for name in ("moved", "velocity"):
            a[name][a["rank"][:n]] = saved[name][saved["rank"][:n]]
        a["stretch"][:] = saved["stretch"]
        self._set_lengths(saved["lengths"][:3])
        self._place()
