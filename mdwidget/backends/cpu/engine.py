"""The CPU engine: owns the arrays that the kernels work on, and decides when they run."""

from __future__ import annotations

import ctypes
import math
import weakref
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ...base.checks import Floats, Indices
from ...compiler.hessian import Curvature
from ...compiler.program import Arguments, Program, StageArguments
from ...compiler.step import READS_IMPULSE, READS_STRESS, Step, StepProgram
from ...forces.parts import Parts
from ...integrate.variables import CELL_SIZE, SIZE
from ...model.box import Cell, cell_of
from ...model.constraints import trees_of
from ...model.system import System
from ..cell_values import cell_from, values_of
from ..engine import Advanced, Clock, Derivatives, Engine, Exploded, Kernels, Measurement, Watch, tensor_of
from ..observer import Observer
from . import memory, native
from .clusters import lay_out
from .code import Code, Compiler, compile_program
from .descent import CpuVectors
from .field import CpuField
from .native import SIGNATURE
from .observer import CpuObserver
from .resuming import fits
from .state import (
    BINS_PER_RADIUS,
    FIELDS,
    FIRST_ENERGY,
    JUMP,
    LANES,
    LEAST,
    MEASURED,
    ROW,
    STRAINED,
    TENSOR,
    TILE,
)
from .threads.slices import Slice, round_up
from .threads.team import Team, slices_for

SKIN = 0.12  # as a fraction of the longest cutoff
LEAST_RADIUS = 1e-9  # nm
FOLD_DISTANCE = 1.0  # nm: stands in for the skin where the list never goes out of date
# Past both limits the list is not kept, but made again in pieces at every step.
MOST_GROUPS, MOST_GROUPS_PER_ATOM = 2**23, 128
CONSTRAINT_TOLERANCE = {"single": 3e-8, "double": 1e-12}  # as a share of the distance

_UNSTRAINED = np.vstack([np.eye(3, ROW), np.eye(1, ROW)])
_SET_BITS = np.argsort(1 - (np.arange(256)[:, None] >> np.arange(LANES) & 1), axis=1, kind="stable")


def _most_groups(n_atoms: int) -> int:
    return max(MOST_GROUPS, MOST_GROUPS_PER_ATOM * n_atoms)


def _from_the_loop(engine: CpuEngine, method: Callable[[CpuEngine], None], *_: object) -> None:
    """How the compiled loop calls the host. No exception can pass through it."""
    try:
        method(engine)
        if engine._team and engine._code:
            engine._team.start_workers(engine._code.named["serve"])  # they leave during a long call
        engine._state.exploded = 0
    except BaseException as failure:
        engine._failure = failure


class CpuEngine(Engine):
    """Runs eight-lane vector kernels, and for a large system a team of threads.

    Sorting happens as soon as it is due, and forces only when they are needed. Forces follow from the
    sorted state alone, so reading them changes nothing.
    """

    HAS_THREADS = True
    COMPILER: ClassVar[Compiler] = native.compiled  # read it from the class, where it is not a bound method

    def __init__(
        self, system: System, inverse_mass: Floats, dimensions: int, precision: str, seed: int
    ) -> None:
        super().__init__(system, inverse_mass, dimensions, precision, seed)
        self.derivative_precision = "double"
        self._real = np.dtype(np.float32 if precision == "single" else np.float64)
        self._n = n = system.n_atoms
        leader = Slice(self._real, 0, n)
        self._allocate, self._fill = leader.allocate, leader.fill
        self._state, self._address, self._arrays = leader.state, leader.address, leader.arrays
        s = self._state
        s.n_atoms, s.padded, s.most_cells = n, round_up(n), max(n, 64)
        self._code: Code | None = None
        self._cell = cell_of(system.box, dimensions)
        self._step: Step | None = None  # whose numbers the state has
        self._watch: Watch | None = None  # likewise
        self._failure: BaseException | None = None
        self._call_host, self._call_fit = (
            SIGNATURE(partial(_from_the_loop, weakref.proxy(self), method))
            for method in (CpuEngine._add_from_host, CpuEngine._fit_meshes)
        )
        s.fit_meshes = ctypes.cast(self._call_fit, ctypes.c_void_p).value
        self._reach = math.nan
        self._list_bytes = self._mesh_bytes = 0  # as estimated
        self._forces_are_current = False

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
        for name in ("origin", "next_origin", "lengths", "period", "bin_counts"):
            self._allocate(name, ROW)
        for name, count in (("sorted_box", 2), ("stretch", 4), ("frames", 7)):
            self._allocate(name, count, ROW)
        for name, size in (("variables", SIZE), ("real_cell", CELL_SIZE), ("sorted_cell", CELL_SIZE)):
            self._allocate(name, size)
        self._allocate("host_virial", 3, 3)
        self._allocate("bin_starts", BINS_PER_RADIUS * (s.most_cells + 1))
        self._fill("set_bits", _SET_BITS)
        self._fill("skipped_starts", system.excluded_partners[0])
        self._fill("skipped", system.excluded_partners[1])
        count = slices_for(n) if self.HAS_THREADS else 1
        self._team = Team(leader, self._real, count) if count > 1 else None
        self._slices = self._team.slices if self._team else [leader]
        if len(system.constraints):
            lay_out(system.constraint_clusters, leader, self._slices)
            s.tolerance = CONSTRAINT_TOLERANCE[precision]
        self._field = CpuField(leader, self._team.slices if self._team else [], system)
        for part in self._slices:
            part.allocate_list(n, _most_groups(n) // len(self._slices))
        self._fill("slices", np.array([part.address for part in self._slices]))
        s.leader, s.n_slices, s.search_x = leader.address, len(self._slices), s.home_x

        self._free = np.zeros((n, 3), bool)
        self._free[inverse_mass > 0, :dimensions] = True
        self._arrays["given_weight"][:n, :3] = self._free * inverse_mass[:, None]
        np.divide(1, inverse_mass[:, None], out=self._arrays["given_mass"][:n, :3], where=self._free)

    @staticmethod
    def check_room(system: System, reach: float, parts: Parts, precision: str) -> None:
        n, cell = system.n_atoms, cell_of(system.box, system.dimensions)
        for_list = memory.list_bytes(system, cell, (1 + SKIN) * reach, _most_groups(n))
        memory.check(n, memory.state_bytes(n, precision), for_list)

    def _check_room_for(self, arguments: Arguments) -> None:
        """Raise MemoryError if the list or the meshes of these forces would not fit."""
        radius = (1 + SKIN) * arguments.reach
        for_list = memory.list_bytes(self.system, self._cell, radius, _most_groups(self._n))
        for_list = max(for_list, self._list_bytes)  # the list never shrinks
        for_mesh = memory.mesh_bytes(sum(math.prod(part.shape) for part in arguments.meshes), self.precision)
        memory.check(self._n, 0, for_list - self._list_bytes, max(for_mesh - self._mesh_bytes, 0))
        self._list_bytes, self._mesh_bytes = for_list, for_mesh

    def _run(self, kernel: str) -> None:
        assert self._code, "forces are installed first"
        named, team = self._code.named, self._team
        if team and kernel in ("sort", "forces", "advance"):
            team.start_workers(named["serve"])
        named[kernel].call(self._address, 0, 0)
        if self._state.list_overflowed:
            for part in self._slices:
                part.grow_list()
            self._state.list_overflowed = 0

    def compile_for(self, program: Program, step: StepProgram, tilted: bool) -> Kernels:
        constrained, sliced = self._state.n_kinds > 0, self._team is not None
        sites = self.system.placed_sites
        facts = self.precision, tilted, constrained, sliced, sites.kind if sites else 0
        return compile_program(program, step, *facts, type(self).COMPILER)

    def _use(self, code: Code) -> None:
        s, self._code, self._step = self._state, code, None
        s.pair_force = s.pair_energies = s.skipped_force = s.triplets = s.stages = s.add_noise = 0
        for name in code.named.keys() & FIELDS.keys():
            setattr(s, name, code.named[name].address)

    def _use_step(self, step: Step) -> None:
        s, program = self._state, step.program
        assert self._code
        if program is not self._code.step:
            self._use(self.compile_for(self._program, program, self._cell.tilted).code)
        self._fill("move_constants", step.constants)
        s.n_moving = len(step.shifts.atoms) if step.shifts else 0
        if step.shifts:
            s.shift_digit = np.spacing(self._real.type(2))
            self._fill("moving_atoms", step.shifts.atoms)
            self._fill("shifts", np.pad(step.shifts.vectors, ((0, 0), (0, ROW - 3))))
        stages = list(zip(self._code.operations, step.periods, program.operations, strict=True))
        table = [(kernel.address if kernel else 0, period, each.flags) for kernel, period, each in stages]
        self._fill("operations", np.array(table, np.int64))
        stress = math.gcd(*(period for _, period, each in stages if each.flags & READS_STRESS))
        if stress:
            self._forces_are_current = False  # they must come with the virial
        if stress and s.n_kinds and not s.n_trees:
            trees = trees_of(self.system.constraints, self.system.virtual_sites, self._n)
            for name, values in zip(("tree_starts", "tree_members", "tree_parents"), trees, strict=True):
                self._fill(name, values)
            for name in ("offsets", "centre_velocities"):
                self._allocate(name, self._n, ROW)
            self._allocate("in_tree", self._n)[trees.members] = self.inverse_mass[trees.members] > 0
            s.n_trees = len(trees.starts) - 1
        s.drift_time, s.n_operations, s.stress_period, self._step = step.drift_time, len(table), stress, step

    def install(self, program: Program, kernels: Kernels, arguments: Arguments) -> None:
        s = self._state
        self._check_room_for(arguments)
        if kernels.code.tilted != self._cell.tilted:
            kernels = self.compile_for(program, kernels.code.step, self._cell.tilted)
        same_box = self._code is not None and self._code.tilted == self._cell.tilted
        self._installed, self._program = (program, kernels, arguments), program
        self._use(kernels.code)
        self._field.install(program, kernels.code, arguments, keep=same_box)
        self._field.set_time(self.time, self.dt)
        self._forces_are_current = False
        if arguments.reach != self._reach:
            self._reach = reach = arguments.reach
            s.radius = max((1 + SKIN) * reach, LEAST_RADIUS) if reach else math.inf
            s.skin = s.radius - reach if s.radius < math.inf else FOLD_DISTANCE
            self._sort()

    def update_stages(self, arguments: StageArguments) -> None:
        program, kernels, installed = self._installed
        self._installed = program, kernels, replace(installed, stages=arguments)
        self._field.update_stages(arguments)
        self._field.set_time(self.time, self.dt)
        self._forces_are_current = False

    def set_time(self, time: float, dt: float) -> None:
        self._forces_are_current &= time == self.time or self._field.timetable is None
        self.time, self.dt = time, dt
        self._field.set_time(time, dt)

    def _sort(self) -> None:
        self._state.list_is_whole = self._forces_are_current = False
        if self._code and not self._state.exploded:
            self._run("sort")

    @property
    def cell(self) -> Cell:
        return self._cell

    def _set_cell(self, values: Floats, tilted: bool) -> None:
        self._arrays["variables"][:CELL_SIZE] = self._arrays["real_cell"][:] = values
        self._cell = cell_from(values, tilted)

    def _start_from(self, anchor: Floats, origin: Floats, cell: Floats, tilted: bool) -> None:
        """Put the atoms in the System's order, with nothing moved since the last sort."""
        a, n = self._arrays, self._n
        self._set_cell(cell, tilted)
        a["anchor"][:n, :3], a["stretch"][:] = anchor, _UNSTRAINED
        a["origin"][:3] = a["next_origin"][:3] = origin
        a["order"][:n] = a["rank"][:n] = np.arange(n)
        a["moved"][:] = a["velocity"][:] = 0
        a["mass"][:], a["sorted_cell"][:] = a["given_mass"], cell
        self._state.exploded = 0
        if self._code and self._code.tilted != tilted:
            self.install(*self._installed)

    def load(self, positions: Floats, velocities: Floats, cell: Cell) -> None:
        # Measured from a typical atom, a small cluster keeps its digits wherever it is.
        middle = self._n // 2
        self._start_from(
            positions, np.partition(positions, middle, axis=0)[middle], values_of(cell), cell.tilted
        )
        with np.errstate(over="ignore"):
            self._arrays["velocity"][: self._n, :3] = np.where(self._free, velocities, 0)
        self._sort()

    def _unsorted(self, field: str, atoms: Indices | slice = slice(None)) -> Floats:
        places = self._arrays["rank"][: self._n][atoms]
        return self._arrays[field].take(places, axis=0)[:, :3].astype(np.float64)

    def positions(self, atoms: Indices | slice = slice(None)) -> Floats:
        anchor, stretch = self._arrays["anchor"][: self._n][atoms, :3], self._arrays["stretch"]
        if stretch.flat[STRAINED]:  # einsum, because a matrix product would wake BLAS's threads
            anchor = np.einsum("ia,ab->ib", anchor, stretch[:3, :3])
        unwrapped: Floats = anchor + self._unsorted("moved", atoms)
        return unwrapped

    def rows(self, name: str, atoms: Indices) -> Floats:
        return self.positions(atoms) if name == "positions" else self._unsorted("velocity", atoms)

    def set_rows(self, name: str, atoms: Indices, values: Floats) -> None:
        a, places = self._arrays, self._arrays["rank"][atoms]
        if name == "velocities":
            with np.errstate(over="ignore"):
                a["velocity"][places, :3] = values
            return
        moved = values - a["anchor"][atoms, :3]
        if self._state.exploded or a["stretch"].flat[STRAINED] or np.abs(moved).max() > self._state.skin:
            # Folded here, not by the sort, so that the other atoms keep the very bits that they read as.
            a["anchor"][: self._n, :3] = self.positions()
            a["anchor"][atoms, :3], a["next_origin"][:3] = values, a["next_origin"][:3] @ a["stretch"][:3, :3]
            a["moved"][:], a["stretch"][:] = 0, _UNSTRAINED
            self._sort()
        else:
            a["moved"][places, :3], self._forces_are_current = moved, False
            self._run("place")  # which sorts only if the list no longer holds

    def translate(self, shift: Floats) -> bool:
        a = self._arrays
        if self._state.exploded or a["stretch"].flat[STRAINED]:
            return False
        a["anchor"][: self._n, :3] += shift
        a["next_origin"][:3] += shift
        self._sort()  # as `restore` will repeat it
        return True

    def velocities(self) -> Floats:
        return self._unsorted("velocity")

    def _update_forces(self) -> None:
        s = self._state
        if not self._forces_are_current and not s.exploded:
            s.with_virial, s.with_impulse = s.stress_period > 0, self._steps_need_impulse
            self._fit_meshes()
            self._run("forces")
            self._add_from_host()
            if s.n_sites:
                self._run("spread_sites")
            self._forces_are_current = True

    @property
    def _steps_need_impulse(self) -> bool:
        return (
            self._step is not None and self._step.program.any_has(READS_IMPULSE) and self._program.has_jumps
        )

    def _fit_meshes(self) -> None:
        for _, mesh in self._field.meshes:
            mesh.fit(self._arrays["variables"], self._cell.tilted)

    def _add_from_host(self) -> None:
        a, n = self._arrays, self._n
        virial = a["host_virial"] if self._state.with_virial else None
        if virial is not None:
            virial[:] = 0
            self._cell = cell_from(a["variables"], self._cell.tilted)  # a strain comes with a virial
        for _, host in self._field.hosts:
            result = host.evaluate(self.positions(), self._cell, virial is not None)
            with np.errstate(over="ignore"):
                a["force"][:n, :3] += result.forces.take(a["order"][:n], axis=0)
            if virial is not None:
                virial += result.virial

    def forces(self) -> Floats:
        self._update_forces()
        return np.full((self._n, 3), np.nan) if self._state.exploded else self._unsorted("force")

    def advance(
        self,
        steps: int,
        step: Step,
        first_draw: int,
        variables: Floats | None = None,
        clock: Clock | None = None,
        watch: Watch | None = None,
    ) -> Advanced:
        s, own, field = self._state, self._arrays["variables"], self._field
        if step is not self._step:
            self._use_step(step)
        self._update_forces()
        if variables is not None:
            own[CELL_SIZE:] = variables[CELL_SIZE:]
        s.steps_left, s.draw, s.first_draw, s.seed = steps, first_draw, first_draw, self.seed
        s.with_impulse, s.heat, s.work_done, s.timetable_width = self._steps_need_impulse, 0.0, 0.0, 0
        if clock and field.timetable:
            self._fill(
                "timetable", field.timetable.rows(clock.at(first_draw + np.arange(steps + 1)), clock.dt)
            )
            s.timetable_width = self._arrays["timetable"].shape[1]
        self._start_watch(watch, first_draw, steps)
        try:
            s.add_from_host = ctypes.cast(self._call_host, ctypes.c_void_p).value if field.hosts else 0
            while s.steps_left > 0 and not s.exploded:
                self._run("advance")
        finally:
            s.add_from_host = 0
        failure, self._failure = self._failure, None
        if s.exploded:
            raise failure or Exploded
        if variables is not None:
            variables[:] = own
        if s.stress_period:
            self._cell = cell_from(own, self._cell.tilted)
        if clock:
            self.time, self.dt = clock.at(s.draw), clock.dt
            field.set_time(self.time, self.dt)
        watched = self._arrays["watched"][: s.watched_frames, :, :3].copy() if watch else None
        return Advanced(int(s.draw - first_draw), float(s.heat), float(s.work_done), watched)

    def _start_watch(self, watch: Watch | None, first_draw: int, steps: int) -> None:
        s = self._state
        s.watched_frames, s.next_watch = 0, -1
        if watch:
            if watch is not self._watch:
                self._fill("watched_atoms", watch.atoms)
                self._allocate("watched", watch.room, len(watch.atoms), ROW)
                s.n_watched, s.watch_period, self._watch = len(watch.atoms), watch.period, watch
            due = watch.due(first_draw, steps)
            assert len(due) <= watch.room
            s.next_watch = due.start

    def measure(self) -> Measurement:
        s, sums = self._state, self._arrays["sums"]
        sums[:, MEASURED:] = self._arrays["work"][:] = np.nan if s.exploded else 0
        if not s.exploded:
            self._fit_meshes()
            # Listed kernels always add forces: send those to an array that is free between steps.
            force = s.force
            try:
                s.force, s.measuring, s.with_virial, s.with_impulse = s.noise, 1, 1, self._program.has_jumps
                self._run("forces")
            finally:
                s.force, s.measuring = force, 0
        with np.errstate(all="ignore"):
            totals = sums.sum(axis=(0, 2))
            virial, impulse = (tensor_of(totals[start:]) for start in (MEASURED, MEASURED + TENSOR))
            for slot, column in self._program.atom_energies:
                totals[FIRST_ENERGY + slot] += self._field.column(column).sum(dtype=np.float64)
        energies, variables = totals[FIRST_ENERGY:], self._arrays["stage_variables"].copy()
        virial += self._add_other_energies(energies, self._program, variables, self._field.hosts)
        jump, work = float(totals[JUMP]), float(self._arrays["work"].sum())
        return Measurement(energies, virial, impulse, jump, self.kinetic_energy(), work, variables)

    def derivatives(self, curvature: Curvature, program: Program, arguments: Arguments) -> Derivatives:
        from .derivatives import CpuDerivatives

        return CpuDerivatives(curvature, program, arguments, self.system, self.positions(), self._cell)

    def descent_vectors(self, count: int, scale: Floats) -> CpuVectors:
        return CpuVectors(self._arrays, count, scale)

    def observer(self) -> Observer:
        return CpuObserver(self)

    def kinetic_energy(self) -> float:
        self._run("sum_kinetic")
        return float(self._state.kinetic)

    def _snapshot(self) -> dict[str, NDArray[Any]]:
        names = "anchor", "origin", "sorted_cell", "stretch", "moved", "velocity", "rank"
        cell = self._arrays["variables"][:CELL_SIZE].copy()
        return {name: self._arrays[name].copy() for name in names} | {"cell": cell}

    def checkpoint(self) -> None:
        self._checkpoint, self._checkpoint_is_tilted = self._snapshot(), self._cell.tilted

    def export(self) -> dict[str, Any]:
        self.checkpoint()
        return self._checkpoint

    def resume(self, arrays: dict[str, Any]) -> bool:
        if not fits(arrays, self._snapshot(), self._n, self._cell):
            return False
        self._checkpoint, self._checkpoint_is_tilted = arrays, self._cell.tilted
        self.restore()
        return True

    def restore(self) -> None:
        """Repeats the checkpoint's last sort, so the trajectory from here repeats too, bit for bit."""
        s, a, saved, n = self._state, self._arrays, self._checkpoint, self._n
        tilted = self._checkpoint_is_tilted
        self._start_from(saved["anchor"][:n, :3], saved["origin"][:3], saved["sorted_cell"], tilted)
        self._sort()
        for name in ("moved", "velocity"):
            a[name][a["rank"][:n]] = saved[name][saved["rank"][:n]]
        a["stretch"][:] = saved["stretch"]
        self._set_cell(saved["cell"], tilted)
        if s.radius < math.inf:
            s.slack = s.skin - s.radius * (1 - a["stretch"].flat[LEAST])
        self._forces_are_current = False
        if self._code and not s.exploded:
            self._run("place")
