"""The GPU engine: the state, a launch plan, and the kernels of the present tuple."""

from __future__ import annotations

import functools
import math
import time
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

import numpy as np

from ...base.checks import Floats
from ...compiler.hessian import Curvature
from ...compiler.program import Arguments, Program
from ...model.box import Cell, cell_of
from ...model.system import System
from ..engine import Derivatives, Engine, Exploded, Kernels, Measurement, Motion
from ..observer import Observer
from . import memory, toolchain
from .constraints import rattle_for
from .control_block import CONTROL_SIZE, EXPLODED, NEVER, SEED
from .helpers import HELPERS
from .installed import is_portable
from .kernels import fused
from .kernels import motion as state_kernels
from .mesh import Mesh, mesh_kernels
from .plans import Graph, Plan, Resident
from .records import Stepping
from .state import DeviceState, Sums, as_vector, static_kernel, upload_forces

if TYPE_CHECKING:
    from .device import Device, Kernel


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
        self._rattle = rattle_for(self._state, system.constraints, inverse_mass)
        self._fits_resident = Resident.suits(device, system.n_atoms) and not self._rattle
        self._tilted = cell_of(system.box, dimensions).tilted  # the kind of box that the kernels are for
        self._installed: tuple[Kernels, float] | None = None  # and their reach
        self.plan: Plan = (Resident if self._fits_resident else Graph)(self._state, system)
        self._forces = device.zeros(4 * system.n_atoms, device.real)
        self._motion_sums = Sums(device, system.n_atoms, 2)
        summing = static_kernel(device, state_kernels.sum_motion)
        self._sum_motion = device.launcher(summing, system.n_atoms, self._state.atoms, self._motion_sums.rows)
        self._assign_columns = static_kernel(device, state_kernels.assign_columns)
        self._kinetic: float | None = None
        self._how = Stepping(0.0, 1.0, 0.0, 1.0)

    @staticmethod
    def check_room(system: System, reach: float, precision: str) -> None:
        device, n, cell = open_device(precision), system.n_atoms, cell_of(system.box, system.dimensions)
        for_list = memory.list_bytes(n, cell, (1 + Graph.THINNEST_SKIN) * reach)
        memory.check(device, n, memory.state_bytes(n, device), for_list)

    def _plan_for(self, program: Program) -> type[Plan]:
        return Resident if self._fits_resident and not program.mesh_slots else Graph

    def compile(self, program: Program) -> Kernels:
        start = time.perf_counter()
        for_box = functools.cache(functools.partial(self._compile, program))
        cached = all(kernel.cached for kernel in for_box(self._tilted))
        return Kernels(for_box, time.perf_counter() - start, cached)

    def _compile(self, program: Program, tilted: bool) -> list[Kernel]:
        device, plan, constrained = self._device, self._plan_for(program), self._rattle is not None

        def kernel(function: toolchain.Function) -> Kernel:
            key = function.__name__, constrained, program.source
            return device.kernel(key, self._linker(function, program), tilted, in_helper=True)

        # These too compile here, not while the simulation waits for its first step.
        if program.mesh_slots:
            mesh_kernels(device, tilted)
        if plan is Graph:
            Graph.stages(device, tilted)
        if self._rattle:
            self._rattle.kernels(tilted)
        functions = plan.STEP_KERNEL, fused.measure
        if not HELPERS.ready:
            return [*map(kernel, functions)]
        with ThreadPoolExecutor() as threads:
            return [*threads.map(kernel, functions)]

    def _linker(self, kernel: toolchain.Function, program: Program) -> toolchain.Link:
        arguments = program, self.precision, self._rattle is not None, self._device.portable
        return functools.partial(toolchain.link_program, kernel, *arguments)

    def expect_changes(self, program: Program) -> None:
        target = self.precision, self._device.architecture, self._tilted
        kernels = self._plan_for(program).STEP_KERNEL, fused.measure
        HELPERS.start([toolchain.Job(self._linker(each, program), *target).for_helper() for each in kernels])

    def install(self, program: Program, kernels: Kernels, arguments: Arguments) -> None:
        if type(self.plan) is not self._plan_for(program):
            self.plan = self._plan_for(program)(self._state, self.system)
        self.plan.rattle, self._width = self._rattle, len(program.names) + 2
        self._field = upload_forces(self._device, arguments, self.system.n_atoms)
        self._mesh_slots, forces = program.mesh_slots, self._field.mesh_forces
        self.plan.meshes = [Mesh(self._state, part, forces, k > 0) for k, part in enumerate(arguments.meshes)]
        self.plan.terms = len(program.names)
        self._use(kernels, arguments.reach)
        self._state.set_columns(arguments.columns)
        self._refresh_columns()

    def _use(self, kernels: Kernels, reach: float) -> None:
        stepping, self._measure = kernels.code(self._state.cell.tilted)
        self.plan.set_reach(reach, stepping)
        self._threads = self.system.n_atoms << self.plan.lists.lane_bits
        self._sums = Sums(self._device, self._threads, self._width)
        self._installed, self._tilted = (kernels, reach), self._state.cell.tilted

    def _refresh_columns(self) -> None:
        state = self._state
        self._device.launcher(self._assign_columns, state.count, state.atoms, state.front)()

    def _atoms_replaced(self) -> None:
        if self._installed and self._tilted != self._state.cell.tilted:
            self._use(*self._installed)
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
        self._state.restore(at_origins=True)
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
        within_skin = (moved**2).sum(axis=1).max() <= 1.01 * self.plan.lists.stale_distance2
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

    def _run(self, steps: int, first_draw: int) -> None:
        control = np.zeros(CONTROL_SIZE, np.int64)
        control[EXPLODED:SEED] = NEVER, steps, self._state.front, first_draw
        control.view(np.uint64)[SEED] = self.seed
        control = self.plan.run(control, self._field, self._how)
        self._state.front = (self._state.front + steps) % 2
        if control[EXPLODED] != NEVER:
            raise Exploded

    def _collect_motion(self) -> tuple[float, float]:
        self._sum_motion()
        kinetic, heat = self._motion_sums.total()
        return float(kinetic), float(heat)

    def advance(self, steps: int, motion: Motion, first_draw: int) -> float:
        damping = float(self._device.real(motion.damping))  # the noise must balance it as rounded
        noise = math.sqrt((1 - damping**2) * motion.thermal_energy)
        self._how = Stepping(float(motion.dt), damping, noise, float(self.dimensions == 3))
        draw, end = first_draw, first_draw + steps
        while draw < end:
            if self.plan.steps_before_sorting(draw) == 0:
                self._state.sort(self.plan.lists.radius)
                self._atoms_replaced()
            stretch = int(min(end - draw, self.plan.most_steps(draw)))
            self._run(stretch, draw)
            draw += stretch
        self._kinetic, heat = self._collect_motion()
        return heat

    def kinetic_energy(self) -> float:
        if self._kinetic is None:
            self._kinetic, _ = self._collect_motion()
        return self._kinetic

    def _update_list(self) -> None:
        if self.plan.stale:
            self._run(0, 0)

    def _evaluate(self) -> None:
        self._update_list()
        for mesh in self.plan.meshes:
            mesh.measure(self.plan.control)
        state = self._state
        args = state.atoms, state.space, self.plan.lists, self._field, state.front, self._forces
        self._device.launcher(self._measure, self._threads, *args, self._sums.rows)()

    def measure(self) -> Measurement:
        self._evaluate()
        with np.errstate(all="ignore"):
            sums = self._sums.total()
            for slot, mesh in zip(self._mesh_slots, self.plan.meshes, strict=True):
                sums[[slot, -2]] += mesh.energy_and_virial()
        return Measurement(sums[:-2], float(sums[-2]), float(sums[-1]), self.kinetic_energy())

    def forces(self) -> Floats:
        self._evaluate()
        return self._device.read(self._forces).reshape(-1, 4)[:, :3].astype(np.float64)

    def derivatives(self, curvature: Curvature, program: Program, arguments: Arguments) -> Derivatives:
        from .derivatives import GpuDerivatives

        self._update_list()
        return GpuDerivatives(curvature, self._state, self.plan, self._field)

    def observer(self) -> Observer:
        from .observer import GpuObserver

        return GpuObserver(self._state)

    def scale(self, velocity_factor: float, length_factor: float) -> None:
        state, stretch = self._state, np.where(np.arange(3) < self.dimensions, length_factor, 1.0)
        kernel = static_kernel(self._device, state_kernels.scale_state)
        args = state.atoms, state.front, float(velocity_factor), as_vector(stretch)
        self._device.launcher(kernel, state.count, *args)()
        if length_factor != 1:
            state.set_space(state.cell.scaled(length_factor), state.origin * stretch)
        self.plan.stale |= length_factor != 1
        self._kinetic = None
