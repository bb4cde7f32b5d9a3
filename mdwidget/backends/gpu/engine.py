"""The GPU engine: the state, a launch plan, and the kernels of the present tuple."""

from __future__ import annotations

import bisect
import functools
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ...base.checks import Floats, Indices
from ...compiler.hessian import Curvature
from ...compiler.program import Arguments, Program, StageArguments
from ...compiler.stages import WORK_AT
from ...compiler.step import MOST_CONSTANTS, READS_STRESS, STRAINS, Step, StepProgram
from ...forces.parts import Parts
from ...integrate.variables import CELL_SIZE
from ...model.box import Cell, cell_of
from ...model.system import System
from ..engine import Advanced, Clock, Derivatives, Engine, Exploded, Kernels, Measurement, Watch, tensor_of
from ..observer import Observer
from ..unchanged import same_array
from . import memory, toolchain
from .constraints import rattle_for
from .control_block import (
    CLOCK,
    EXPLODED,
    HALTED,
    LAST,
    NEVER,
    PAUSE,
    REOPEN,
    STAGES,
    TICKS,
    WATCHED_FRAME,
    WATCHED_PHASE,
    new_control,
)
from .descent import GpuVectors
from .field import DeviceField, upload_field
from .groups import DeviceGroups
from .installed import is_portable
from .kernels import many_body, measuring, stages, triplets
from .kernels import motion as state_kernels
from .machine_code import entry_of
from .mesh import finish_kernel, mesh_kernels
from .operations import OperationKernels, Operations, operation_kernels
from .plans import Graph, HalfList, Launches, Lockstep, Plan, Resident, Tiled
from .records import CELL_ROW, SHRINKAGE, STEP_SUMS, TENSOR, Stepping
from .sites import DeviceSites
from .stages import updated
from .state import DeviceState, Sums, static_kernel
from .toolchain import StepFacts
from .transfers import Transfers
from .watching import Watcher

if TYPE_CHECKING:
    from .device import Device, Kernel


class _Code(NamedTuple):
    """A program's kernels for one kind of step and of box."""

    step: StepProgram
    tilted: bool
    stepping: Kernel
    measure: Kernel
    operations: OperationKernels | None
    measure_stages: Kernel | None
    stages_before_step: Kernel | None
    passes: tuple[Kernel, ...]
    arms: tuple[Kernel, int] | None
    measure_pairs: Kernel | None


def open_device(precision: str) -> Device:
    from .tuned_device import device_class  # it needs CuPy, which the simulator's stand-in does not

    return device_class(is_portable())(precision)


def _ask_host(
    field: DeviceField, state: DeviceState, operations: Operations, step: StepProgram, front: int
) -> None:
    """In the middle of a run, when only the device knows what the steps have made of the cell."""
    if step.any_has(STRAINS):
        state.follow(state.device.read(operations.variables)[:CELL_SIZE], state.cell.tilted)
    field.send_host_forces(state, front, step.any_has(READS_STRESS))


class GpuEngine(Engine):
    def __init__(
        self, system: System, inverse_mass: Floats, dimensions: int, precision: str, seed: int
    ) -> None:
        super().__init__(system, inverse_mass, dimensions, precision, seed)
        device = self._device = open_device(precision)
        self._state = DeviceState(device, inverse_mass, dimensions)
        self._transfers = Transfers(self._state)
        self._rattle = rattle_for(self._state, system, inverse_mass)
        self._sites = DeviceSites(self._state, system.placed_sites) if system.placed_sites else None
        self._fits_resident = Resident.suits(device, system.n_atoms) and not self._rattle
        self._code: _Code | None = None
        self._uploaded: DeviceField | None = None
        self._operations = Operations(self._state, system, self._sites)
        self.plan: Plan = (Resident if self._fits_resident else Graph)(self._state, system)
        self._forces = device.zeros(4 * system.n_atoms, device.real)
        self._motion_sums = Sums(device, system.n_atoms, 2)
        summing = static_kernel(device, state_kernels.sum_motion)
        self._sum_motion = device.launcher(summing, system.n_atoms, self._state.atoms, self._motion_sums.rows)
        self._assign_columns = static_kernel(device, state_kernels.assign_columns)
        self._watcher = Watcher(device, system.n_atoms)
        self._kinetic: float | None = None
        self._groups = DeviceGroups(device, system.n_atoms)
        self._how = Stepping(
            0.0, (0.0,) * MOST_CONSTANTS, 1.0, self._watcher.arrays_for(None), self._groups.start(None)
        )

    @staticmethod
    def check_room(system: System, reach: float, parts: Parts, precision: str) -> None:
        device, n, cell = open_device(precision), system.n_atoms, cell_of(system.box, system.dimensions)
        for_list = memory.list_bytes(n, cell, (1 + Graph.THINNEST_SKIN) * reach)
        has_others = parts.many_body or parts.triplet or parts.host
        if not has_others and HalfList.takes(device, system, bool(parts.mesh)):
            for_list = HalfList.list_bytes(n, cell, reach)
        for_state = memory.state_bytes(n, device) + memory.topology_bytes(system, device)
        rows = [
            (*part.indices.shape, sum(map(np.ndim, part.values.values())))
            for part in parts.listed + parts.compound
        ]
        memory.check(device, n, for_state, for_list, for_terms=memory.term_bytes(rows, parts.mesh, device))

    def _plan_for(self, program: Program) -> type[Plan]:
        if program.host_slots:
            return Lockstep
        if Tiled.takes(self._device, self.system, program, self._rattle):
            return Tiled
        if program.passes or program.triplets:
            return Graph
        if self._fits_resident and not program.mesh_slots:
            return Resident
        takes = program.pair_force and HalfList.takes(self._device, self.system, bool(program.mesh_slots))
        return HalfList if takes else Graph

    def _step_facts(self, program: Program, step: StepProgram) -> StepFacts:
        """One block can wait for another only where a launch can be cooperative."""
        runs_stages = program.stages is not None and self._plan_for(program) is not HalfList
        return StepFacts.of(step, runs_stages and self._device.cooperative)

    def compile_for(self, program: Program, step: StepProgram, tilted: bool) -> Kernels:
        start, device, plan = time.perf_counter(), self._device, self._plan_for(program)

        def own(function: toolchain.Function, facts: StepFacts = StepFacts()) -> Kernel:
            key = entry_of(function), self._rattle is not None, program.source, len(program.columns), facts
            return device.kernel(key, self._linker(function, program, facts), tilted)

        def operations() -> OperationKernels | None:
            constrained = bool(len(self.system.constraints))
            return (
                operation_kernels(
                    device, step, program, self.system.n_atoms, tilted, constrained, own, plan.IMPULSE_KERNEL
                )
                if step.operations
                else None
            )

        # These too compile here, not while the simulation waits for its first step.
        if program.mesh_slots:
            mesh_kernels(device, tilted)
        if issubclass(plan, Graph):
            plan.rebuild_kernels(device, self.system.n_atoms, tilted)
        if plan is HalfList:
            HalfList.compile_moves(self._state, self._rattle, self._sites is not None, step.moves, tilted)
        elif program.mesh_slots:
            finish_kernel(device, step.moves, tilted)
        if self._rattle and plan not in (Tiled, HalfList):
            self._rattle.kernels(step.moves, tilted)
        if self._sites:
            self._sites.compile(tilted)
        facts = self._step_facts(program, step)
        jobs: list[Callable[[], Any]] = [
            lambda: own(plan.STEP_KERNEL, facts),
            lambda: own(measuring.measure, StepFacts(takes_pairs=not plan.PAIR_KERNEL)),
            operations,
            lambda: own(stages.measure) if program.stages else None,
            lambda: own(stages.before_step) if program.stages and not facts.runs_stages else None,
            lambda: tuple(
                own(many_body.fill_columns, StepFacts(pass_number=k)) for k in range(len(program.passes))
            ),
            lambda: (own(triplets.run_arms), len(program.triplets.numbers)) if program.triplets else None,
            lambda: own(plan.PAIR_KERNEL) if plan.PAIR_KERNEL else None,
        ]
        with ThreadPoolExecutor() as threads:
            code = _Code(step, tilted, *threads.map(lambda job: job(), jobs))
        return Kernels(code, time.perf_counter() - start, code.stepping.cached and code.measure.cached)

    def _linker(self, kernel: toolchain.Function, program: Program, step: StepFacts) -> toolchain.Link:
        arguments = program, step, self.precision, self._rattle is not None, self._device.portable
        return functools.partial(toolchain.link_program, kernel, *arguments)

    def install(self, program: Program, kernels: Kernels, arguments: Arguments) -> None:
        if type(self.plan) is not self._plan_for(program):
            self.plan = self._plan_for(program)(self._state, self.system)
        self._program, self._reach = program, arguments.reach
        earlier, self._uploaded = (
            self._uploaded,
            upload_field(self._state, program, arguments, self._uploaded),
        )
        _, self._field, self._meshes, self._mesh_sums = self._uploaded
        if not (earlier and same_array(earlier.arguments.columns, arguments.columns)):
            self._state.set_columns(arguments.columns)
            self._refresh_columns()
        self.set_time(self.time, self.dt)
        self._use(kernels.code, kernels.code.step)

    def update_stages(self, arguments: StageArguments) -> None:
        assert self._uploaded and self._code
        if (new := updated(self._device, self._field.stages, arguments)) is not self._field.stages:
            self._field = self._field._replace(stages=new)
            self._uploaded = self._uploaded._replace(arrays=self._field)
            self._use(self._code, self._code.step)

    def set_time(self, time: float, dt: float) -> None:
        self.time, self.dt = time, dt
        if self._uploaded:
            self._uploaded.send_times(self._device, np.array([time]), dt)

    def _use(self, code: _Code, step: StepProgram) -> None:
        """Use this code or, if it is for another kind of step or of box, the like."""
        if (code.step, code.tilted) != (step, self._state.cell.tilted):
            code = self.compile_for(self._program, step, self._state.cell.tilted).code
        assert self._uploaded
        operations, terms = code.operations and (self._operations, code.operations), len(self._program.names)
        forces = self._field, self._meshes, self._mesh_sums
        staging = self._step_facts(self._program, step).runs_stages, code.stages_before_step, code.passes
        ask_host = functools.partial(_ask_host, self._uploaded, self._state, self._operations, step)
        launches = Launches(
            step,
            code.stepping,
            *forces,
            self._rattle,
            operations,
            terms,
            *staging,
            ask_host,
            self._sites,
            code.arms,
        )
        self.plan.use(launches, self._reach)
        self._threads = self.system.n_atoms << self.plan.atom_lists.lane_bits
        threads = self._threads + (self.plan.pair_threads if isinstance(self.plan, HalfList) else 0)
        self._sums = Sums(self._device, threads, STEP_SUMS + 1 + toolchain.energy_count(self._program))
        self._code = code

    def _refresh_columns(self) -> None:
        state = self._state
        self._device.launcher(self._assign_columns, state.count, state.atoms, state.front)()

    def _atoms_replaced(self) -> None:
        if self._code and self._code.tilted != self._state.cell.tilted:
            self._use(self._code, self.expected[0])
        self._refresh_columns()
        self.plan.stale, self._kinetic = True, None

    def load(self, positions: Floats, velocities: Floats, cell: Cell) -> None:
        self._state.load(positions, velocities, cell)
        self.plan.limit.reset()
        self._atoms_replaced()

    def checkpoint(self) -> None:
        self._update_list()
        self._state.checkpoint()

    def restore(self) -> None:
        if self._uploaded and self._program.triplets:  # an interrupt may have come between two launches
            self._device.copy(units := self._field.arm_units, self._device.zeros(units.size, np.int64))
        self._repeat_rebuild()
        self._state.restore()
        self._refresh_columns()

    def _repeat_rebuild(self) -> None:
        """Repeat the checkpoint's last list build, so that the trajectory from there repeats bit for bit."""
        self._state.restore(at_build=True)
        self._sum_motion()  # drops the heat of the abandoned steps
        self._atoms_replaced()
        self._update_list()

    def export(self) -> dict[str, Any]:
        self.checkpoint()
        return self._state.export()

    def resume(self, arrays: dict[str, Any]) -> bool:
        state = self._state
        if not state.accept(arrays):
            return False
        self._repeat_rebuild()
        # Another card or plan sorts the atoms otherwise, or has a thinner skin. Then the list does not fit.
        same_order = np.array_equal(self._device.read(state.atoms.ids), arrays["ids"])
        moved = state.cell.nearest_image((arrays["positions"] - arrays["origins"]).reshape(-1, 4)[:, :3])
        left = self.plan.lists.half_skin - arrays["box"][SHRINKAGE] * self.plan.lists.radius / 2
        within_skin = np.linalg.norm(moved, axis=1).max() <= 1.005 * left
        state.restore()
        self._refresh_columns()
        if not (same_order and within_skin):
            self.plan.stale = True
            self.checkpoint()
        return True

    def positions(self) -> Floats:
        return self._state.positions(self._state.front)

    def velocities(self) -> Floats:
        return self._state.velocities()

    def rows(self, name: str, atoms: Indices) -> Floats:
        return self._transfers.rows(name, atoms)

    def set_rows(self, name: str, atoms: Indices, values: Floats) -> None:
        self._transfers.set_rows(name, atoms, values)
        if name == "velocities":
            self._kinetic = None
        else:
            # Even after a short move. Or else the list, and so the bits, would depend on whether something
            # had been measured since an earlier, longer one.
            self.plan.stale = True
            self.plan.limit.reset()

    def translate(self, shift: Floats) -> bool:
        self._transfers.translate(shift)
        self.plan.stale = True
        return True

    def copy_positions(self) -> Floats:
        return self._transfers.copy_positions()

    def finish_copies(self) -> None:
        self._device.wait()

    @property
    def cell(self) -> Cell:
        return self._state.cell

    def _run(
        self,
        steps: int,
        step: Step | None = None,
        first_draw: int = 0,
        ticks: bool = False,
        due: range = range(0),
    ) -> tuple[int, bool]:
        """Returns the steps taken, and whether an operation has halted. `due` are a watch's steps."""
        control = new_control(steps, step, self._state.front, first_draw, self.seed)
        frame = bisect.bisect_right(due, first_draw)
        watched = due[frame] - first_draw if frame < len(due) else steps + 1
        control[[TICKS, WATCHED_PHASE, WATCHED_FRAME]] = ticks, watched, frame
        if step and not (step.program.moves.starts_with_forces or self.plan.stale or control[PAUSE] < STAGES):
            control[CLOCK] = REOPEN  # the first forces would go unused
        control = self.plan.run(control, self._how)
        self._state.front = (self._state.front + int(control[LAST])) % 2
        if control[EXPLODED] != NEVER:
            raise Exploded
        return int(control[LAST]), bool(control[HALTED])

    def _collect_motion(self) -> tuple[float, float]:
        self._sum_motion()
        kinetic, heat = self._motion_sums.total()
        return float(kinetic), float(heat)

    def advance(
        self,
        steps: int,
        step: Step,
        first_draw: int,
        variables: Floats | None = None,
        clock: Clock | None = None,
        watch: Watch | None = None,
    ) -> Advanced:
        state, device = self._state, self._device
        assert self._code and self._uploaded, "forces are installed first"
        if step.program is not self._code.step:
            self._use(self._code, step.program)
        numbers = step.drift_time, tuple(step.constants.tolist()), float(self.dimensions == 3)
        self._how = Stepping(*numbers, self._watcher.arrays_for(watch), self._groups.start(step.shifts))
        due, ticks = (
            watch.due(first_draw, steps) if watch else range(0),
            bool(self._uploaded.arguments.timetable),
        )
        assert not watch or len(due) <= watch.room
        self._uploaded.collect_work(device)  # that of steps which were rolled back, or which took no time
        if variables is not None:
            variables[:CELL_SIZE] = state.cell_values
            device.write(self._operations.variables, variables)
        draw, end, halted = first_draw, first_draw + steps, False
        while draw < end and not halted:
            if self.plan.steps_before_sorting(draw) == 0:
                state.sort(self.plan.lists.radius)
                self._atoms_replaced()
            most = int(min(end - draw, self.plan.most_steps(draw)))
            if clock and ticks:
                self._uploaded.send_times(device, clock.at(draw + np.arange(most + 1)), clock.dt)
            taken, halted = self._run(most, step, draw, bool(clock) and ticks, due)
            draw += taken
            if clock:
                self.set_time(clock.at(draw), clock.dt)
        self._kinetic, heat = self._collect_motion() if step.program.moves.has_noise else (None, 0.0)
        if variables is not None:
            variables[:] = device.read(self._operations.variables)
            if step.program.any_has(STRAINS):
                state.follow(variables[:CELL_SIZE].copy(), state.cell.tilted)
        watched = self._watcher.read(bisect.bisect_right(due, draw)) if watch else None
        work = self._uploaded.collect_work(device) + self._groups.work(self._how.moving)
        return Advanced(draw - first_draw, heat, work, watched)

    def kinetic_energy(self) -> float:
        if self._kinetic is None:
            self._kinetic, _ = self._collect_motion()
        return self._kinetic

    def _update_list(self) -> None:
        if self.plan.stale:
            self._run(0)

    def evaluate(self, with_forces: bool = True) -> None:
        """Launch the measurement, and leave its results on the device."""
        self._update_list()
        for mesh in self._meshes:
            mesh.measure(self.plan.control)
        state, field = self._state, self._field
        assert self._code and self._uploaded, "forces are installed first"
        if kernel := self._code.measure_stages:
            block, where = (
                min(self._device.block, kernel.most_threads),
                (state.atoms, state.box, field.stages),
            )
            self._device.launcher(kernel, block, *where, field.virials, state.front, block=block)()
        for launch in self.plan.before_forces(state.front, 0):
            launch()
        if self._program.host_slots:
            self._uploaded.send_host_forces(state, state.front, with_virial=False)
        args = state.atoms, state.box, self.plan.atom_lists, self._field, state.front, self._forces
        self._device.launcher(self._code.measure, self._threads, *args, self._sums.rows)()
        if (kernel := self._code.measure_pairs) and isinstance(self.plan, HalfList):
            rows = self._sums.rows_after(self._threads)
            self.plan.measure_pairs(kernel, self._field, rows, self._forces if with_forces else None)

    def measure(self) -> Measurement:
        self.evaluate(with_forces=False)
        with np.errstate(all="ignore"):
            sums = self._sums.total()
            virial, energies = tensor_of(sums), sums[STEP_SUMS + 1 :][: len(self._program.names)]
            for slot, mesh in zip(self._program.mesh_slots, self._meshes, strict=True):
                energy, own = mesh.energy_and_virial()
                energies[slot], virial = energies[slot] + energy, virial + own
            program, variables = self._program, np.zeros(0)
            work = float(sums[-1]) if program.rows_are_driven else 0.0
            if program.stages:
                variables = self._device.read(self._field.stages.variables)
                rows = self._device.read(self._field.virials).reshape(-1, TENSOR)[CELL_ROW:]
                virial, work = virial + tensor_of(rows.sum(axis=0)), work + variables[WORK_AT]
        assert self._uploaded
        hosts = list(zip(program.host_slots, self._uploaded.arguments.hosts, strict=True))
        virial += self._add_other_energies(energies, program, variables, hosts)
        impulse, jump = tensor_of(sums[6:]), float(sums[STEP_SUMS])
        return Measurement(energies, virial, impulse, jump, self.kinetic_energy(), work, variables)

    def forces(self) -> Floats:
        self.evaluate()
        forces: Floats = self._device.read(self._forces).reshape(-1, 4)[:, :3].astype(np.float64)
        sites = self.system.placed_sites
        with np.errstate(all="ignore"):
            return sites.spread(forces, self.positions(), self.cell) if sites else forces

    def derivatives(self, curvature: Curvature, program: Program, arguments: Arguments) -> Derivatives:
        from .derivatives import GpuDerivatives

        self._update_list()
        return GpuDerivatives(curvature, self._state, self.plan, self._field)

    def descent_vectors(self, count: int, scale: Floats) -> GpuVectors:
        return GpuVectors(self._state, count, scale)

    def observer(self) -> Observer:
        from .observer import GpuObserver

        return GpuObserver(self, self._state)
