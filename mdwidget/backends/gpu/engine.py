"""The GPU engine: the state, a launch plan, and the kernels of the present tuple."""

from __future__ import annotations

import functools
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ...base.checks import Floats, Indices
from ...compiler.hessian import Curvature
from ...compiler.program import Arguments, Program
from ...compiler.step import MOST_CONSTANTS, STRAINS, Step, StepProgram
from ...integrate.variables import CELL_SIZE
from ...model.box import Cell, cell_of
from ...model.system import System
from ..engine import Derivatives, Engine, Exploded, Kernels, Measurement, tensor_of
from ..observer import Observer
from ..unchanged import same_array
from . import memory, toolchain
from .constraints import rattle_for
from .control_block import CLOCK, EXPLODED, HALTED, LAST, NEVER, PAUSE, REOPEN, STAGES, new_control
from .descent import GpuVectors
from .field import DeviceField, upload_field
from .helpers import HELPERS
from .installed import is_portable
from .kernels import measuring
from .kernels import motion as state_kernels
from .mesh import finish_kernel, mesh_kernels
from .operations import OperationKernels, Operations, operation_kernels
from .plans import Graph, Launches, Plan, Resident
from .records import SHRINKAGE, STEP_SUMS, Stepping
from .state import DeviceState, Sums, static_kernel
from .toolchain import StepFacts
from .transfers import Transfers

if TYPE_CHECKING:
    from .device import Device, Kernel


class _Code(NamedTuple):
    """A program's kernels for one kind of step and of box."""

    step: StepProgram
    tilted: bool
    stepping: Kernel
    measure: Kernel
    operations: OperationKernels | None


def open_device(precision: str) -> Device:
    from .tuned_device import device_class  # it needs CuPy, which the simulator's stand-in does not

    return device_class(is_portable())(precision)


class GpuEngine(Engine):
    def __init__(
        self, system: System, inverse_mass: Floats, dimensions: int, precision: str, seed: int
    ) -> None:
        super().__init__(system, inverse_mass, dimensions, precision, seed)
        device = self._device = open_device(precision)
        self._state = DeviceState(device, inverse_mass, dimensions)
        self._transfers = Transfers(self._state)
        self._rattle = rattle_for(self._state, system.constraints, inverse_mass)
        self._fits_resident = Resident.suits(device, system.n_atoms) and not self._rattle
        self._code: _Code | None = None
        self._uploaded: DeviceField | None = None
        self._operations = Operations(self._state, system)
        self.plan: Plan = (Resident if self._fits_resident else Graph)(self._state, system)
        self._forces = device.zeros(4 * system.n_atoms, device.real)
        self._motion_sums = Sums(device, system.n_atoms, 2)
        summing = static_kernel(device, state_kernels.sum_motion)
        self._sum_motion = device.launcher(summing, system.n_atoms, self._state.atoms, self._motion_sums.rows)
        self._assign_columns = static_kernel(device, state_kernels.assign_columns)
        self._kinetic: float | None = None
        self._how = Stepping(0.0, (0.0,) * MOST_CONSTANTS, 1.0)

    @staticmethod
    def check_room(system: System, reach: float, precision: str) -> None:
        device, n, cell = open_device(precision), system.n_atoms, cell_of(system.box, system.dimensions)
        for_list = memory.list_bytes(n, cell, (1 + Graph.THINNEST_SKIN) * reach)
        memory.check(device, n, memory.state_bytes(n, device), for_list)

    def _plan_for(self, program: Program) -> type[Plan]:
        return Resident if self._fits_resident and not program.mesh_slots else Graph

    def compile_for(self, program: Program, step: StepProgram, tilted: bool) -> Kernels:
        start, device, plan = time.perf_counter(), self._device, self._plan_for(program)

        def own(function: toolchain.Function, facts: StepFacts = StepFacts()) -> Kernel:
            key = function.__name__, self._rattle is not None, program.source, facts
            return device.kernel(key, self._linker(function, program, facts), tilted, in_helper=True)

        def operations() -> OperationKernels | None:
            constrained = self._rattle is not None
            return (
                operation_kernels(device, step, program, tilted, constrained, own)
                if step.operations
                else None
            )

        # These too compile here, not while the simulation waits for its first step.
        if program.mesh_slots:
            mesh_kernels(device, tilted)
            finish_kernel(device, step.moves, tilted)
        if plan is Graph:
            Graph.stages(device, tilted)
        if self._rattle:
            self._rattle.kernels(step.moves, tilted)
        jobs: list[Callable[[], Any]] = [
            lambda: own(plan.STEP_KERNEL, StepFacts.of(step)),
            lambda: own(measuring.measure),
            operations,
        ]
        with ThreadPoolExecutor() as threads:
            code = _Code(step, tilted, *(threads.map if HELPERS.ready else map)(lambda job: job(), jobs))
        return Kernels(code, time.perf_counter() - start, code.stepping.cached and code.measure.cached)

    def _linker(self, kernel: toolchain.Function, program: Program, step: StepFacts) -> toolchain.Link:
        arguments = program, step, self.precision, self._rattle is not None, self._device.portable
        return functools.partial(toolchain.link_program, kernel, *arguments)

    def expect_changes(self, program: Program) -> None:
        step, tilted = self.expected
        kernels = (
            (self._plan_for(program).STEP_KERNEL, StepFacts.of(step)),
            (measuring.measure, StepFacts()),
        )
        links = (self._linker(kernel, program, facts) for kernel, facts in kernels)
        target = self.precision, self._device.architecture, tilted
        HELPERS.start([toolchain.Job(link, *target).for_helper() for link in links])

    def install(self, program: Program, kernels: Kernels, arguments: Arguments) -> None:
        if type(self.plan) is not self._plan_for(program):
            self.plan = self._plan_for(program)(self._state, self.system)
        self._program, self._reach = program, arguments.reach
        earlier, self._uploaded = self._uploaded, upload_field(self._state, arguments, self._uploaded)
        _, self._field, self._meshes, self._mesh_sums = self._uploaded
        if not (earlier and same_array(earlier.arguments.columns, arguments.columns)):
            self._state.set_columns(arguments.columns)
            self._refresh_columns()
        self._use(kernels.code, kernels.code.step)

    def _use(self, code: _Code, step: StepProgram) -> None:
        """Use this code or, if it is for another kind of step or of box, the like."""
        if (code.step, code.tilted) != (step, self._state.cell.tilted):
            code = self.compile_for(self._program, step, self._state.cell.tilted).code
        operations, terms = code.operations and (self._operations, code.operations), len(self._program.names)
        forces = self._field, self._meshes, self._mesh_sums
        self.plan.use(Launches(step, code.stepping, *forces, self._rattle, operations, terms), self._reach)
        self._threads = self.system.n_atoms << self.plan.lists.lane_bits
        self._sums = Sums(self._device, self._threads, STEP_SUMS + 1 + max(terms, 1))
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
        return self._state.positions()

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

    def copy_positions(self) -> Floats:
        return self._transfers.copy_positions()

    def finish_copies(self) -> None:
        self._device.wait()

    @property
    def cell(self) -> Cell:
        return self._state.cell

    def _run(self, steps: int, step: Step | None = None, first_draw: int = 0) -> tuple[int, bool]:
        """Returns the steps taken, and whether an operation has halted."""
        control = new_control(steps, step, self._state.front, first_draw, self.seed)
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
        self, steps: int, step: Step, first_draw: int, variables: Floats | None = None
    ) -> tuple[int, float]:
        state, device = self._state, self._device
        assert self._code, "forces are installed first"
        if step.program is not self._code.step:
            self._use(self._code, step.program)
        self._how = Stepping(step.drift_time, tuple(step.constants.tolist()), float(self.dimensions == 3))
        if variables is not None:
            variables[:CELL_SIZE] = state.cell_values
            device.write(self._operations.variables, variables)
        draw, end, halted = first_draw, first_draw + steps, False
        while draw < end and not halted:
            if self.plan.steps_before_sorting(draw) == 0:
                state.sort(self.plan.lists.radius)
                self._atoms_replaced()
            taken, halted = self._run(int(min(end - draw, self.plan.most_steps(draw))), step, draw)
            draw += taken
        self._kinetic, heat = self._collect_motion() if step.program.moves.has_noise else (None, 0.0)
        if variables is not None:
            variables[:] = device.read(self._operations.variables)
            if step.program.any_has(STRAINS):
                state.follow(variables[:CELL_SIZE].copy(), state.cell.tilted)
        return draw - first_draw, heat

    def kinetic_energy(self) -> float:
        if self._kinetic is None:
            self._kinetic, _ = self._collect_motion()
        return self._kinetic

    def _update_list(self) -> None:
        if self.plan.stale:
            self._run(0)

    def evaluate(self) -> None:
        """Launch the measurement, and leave its results on the device."""
        self._update_list()
        for mesh in self._meshes:
            mesh.measure(self.plan.control)
        state = self._state
        assert self._code, "forces are installed first"
        args = state.atoms, state.box, self.plan.lists, self._field, state.front, self._forces
        self._device.launcher(self._code.measure, self._threads, *args, self._sums.rows)()

    def measure(self) -> Measurement:
        self.evaluate()
        with np.errstate(all="ignore"):
            sums = self._sums.total()
            virial, energies = tensor_of(sums), sums[STEP_SUMS + 1 :][: len(self._program.names)]
            for slot, mesh in zip(self._program.mesh_slots, self._meshes, strict=True):
                energy, own = mesh.energy_and_virial()
                energies[slot], virial = energies[slot] + energy, virial + own
        return Measurement(
            energies, virial, tensor_of(sums[6:]), float(sums[STEP_SUMS]), self.kinetic_energy()
        )

    def forces(self) -> Floats:
        self.evaluate()
        return self._device.read(self._forces).reshape(-1, 4)[:, :3].astype(np.float64)

    def derivatives(self, curvature: Curvature, program: Program, arguments: Arguments) -> Derivatives:
        from .derivatives import GpuDerivatives

        self._update_list()
        return GpuDerivatives(curvature, self._state, self.plan, self._field)

    def descent_vectors(self, count: int, scale: Floats) -> GpuVectors:
        return GpuVectors(self._state, count, scale)

    def observer(self) -> Observer:
        from .observer import GpuObserver

        return GpuObserver(self._state)
