"""A step's global operations on the device, and the launches that run whichever of them is due."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ...compiler.program import Program
from ...compiler.step import READS_IMPULSE, READS_STRESS, STRAINS, StepProgram
from ...integrate.variables import SIZE, SUMS_SIZE
from ...model.constraints import trees_of
from ...model.system import System
from . import toolchain
from .kernels import coupling, measuring, operations, scaling, sums
from .machine_code import entry_of
from .records import MESH_SUMS, STEP_SUMS, TENSOR, Centres, ForceArrays, Lists, Stress
from .sites import DeviceSites
from .state import DeviceState, static_kernel

if TYPE_CHECKING:
    from .device import Device, Kernel, Launch

_MOST_WARPS, _ATOMS_PER_WARP = 256, 512  # that share the sums; but a large system has one for so many atoms


class OperationKernels(NamedTuple):
    find_centres: Kernel | None
    external_forces: Kernel | None
    impulses: Kernel | None
    in_turn: tuple[Kernel, ...]  # the sums, the equations and the scaling; or one for all three


def _warps(device: Device, n_atoms: int) -> int:
    warps, per_block = max(_MOST_WARPS, n_atoms // _ATOMS_PER_WARP), device.block // device.warp
    return math.ceil(min(math.ceil(n_atoms / device.warp), warps) / per_block) * per_block


def operation_kernels(
    device: Device, step: StepProgram, program: Program, n_atoms: int, tilted: bool, constrained: bool,
    with_program: Callable[[toolchain.Function], Kernel], impulses: toolchain.Function,
) -> OperationKernels:  # fmt: skip
    """`with_program` compiles a kernel that calls the program's forces."""
    stress, strains = step.any_has(READS_STRESS), step.any_has(STRAINS)

    def linked(kernel: toolchain.Function, tilted: bool = False) -> Kernel:
        facts = toolchain.StepFacts(box_changes=strains, needs_virial=stress)
        link = functools.partial(toolchain.link_operations, kernel, step.source, facts, device.portable)
        return device.kernel((entry_of(kernel), step.source), link, tilted)

    in_turn: tuple[Kernel, ...]
    # A block of that size fits on a multiprocessor, however many registers its threads take.
    if (
        device.cooperative
        and not device.portable
        and _warps(device, n_atoms) * device.warp <= device.block * device.processors
    ):
        in_turn = (linked(coupling.whole_operation, tilted),)
    else:
        in_turn = (
            static_kernel(device, sums.stress if stress else sums.kinetic),
            linked(operations.run),
            static_kernel(device, scaling.strain, tilted)
            if strains
            else static_kernel(device, scaling.velocities),
        )
    return OperationKernels(
        static_kernel(device, sums.find_centres, tilted) if stress and constrained else None,
        with_program(measuring.external_forces)
        if stress and any(each.atoms == 1 for each in program.listed)
        else None,
        with_program(impulses) if step.any_has(READS_IMPULSE) and program.has_jumps else None,
        in_turn,
    )


class Operations:
    """The arrays that outlast a toggle. The rest are made when the launches are."""

    def __init__(self, state: DeviceState, system: System, sites: DeviceSites | None) -> None:
        self._state, self._system, self._sites = state, system, sites
        self.variables = state.device.zeros(SIZE, np.float64)

    @functools.cached_property
    def _centres(self) -> Centres:
        device, system = self._state.device, self._system
        trees = trees_of(system.constraints, system.virtual_sites, system.n_atoms)
        rows = (device.zeros(4 * self._state.count, device.real) for _ in range(2))
        return Centres(len(trees.starts) - 1, *(device.upload(each, np.int32) for each in trees), *rows)

    def launches(
        self, step: StepProgram, kernels: OperationKernels, threads: int, lists: Lists, field: ForceArrays,
        meshes: tuple[Any, int], control: Any,
    ) -> tuple[Any, list[list[Launch]]]:  # fmt: skip
        """Where the step's `threads` leave the virial, and the launches by parity. `meshes` are sums."""
        state, device, n = self._state, self._state.device, self._state.count
        launcher, atoms, box = device.launcher, state.atoms, state.box
        warps = _warps(device, n)
        partial = device.zeros(SUMS_SIZE * warps, np.float64)
        rows = math.ceil(threads / device.warp) * step.any_has(READS_STRESS)
        outer = device.zeros(12 * n * bool(kernels.external_forces), device.real)
        mesh_sums, mesh_size = meshes
        stress = Stress(
            device.zeros(STEP_SUMS * rows, np.float64),
            rows,
            mesh_sums,
            mesh_size // MESH_SUMS,
            field.virials,
            field.virials.size // TENSOR,
            outer,
            int(outer.size > 1),
        )
        centres = (
            self._centres
            if kernels.find_centres
            else Centres(0, atoms.ids, atoms.ids, atoms.ids, outer, outer)
        )
        read = (stress, centres) if step.any_has(READS_STRESS) else ()
        equations = partial, warps, self.variables, box.values

        def for_parity(parity: int) -> list[Launch]:
            when, launches = (control, parity), []
            if kernels.find_centres:
                launches.append(launcher(kernels.find_centres, centres.trees, atoms, box, centres, *when))
            if kernels.external_forces:
                launches.append(launcher(kernels.external_forces, n, atoms, box, field, outer, *when))
            if kernels.impulses:
                args = atoms, box, lists, field, stress.of_steps
                launches.append(launcher(kernels.impulses, threads, *args, *when))
            at_build = state.origins_at_build() if step.any_has(STRAINS) else outer
            if len(kernels.in_turn) == 1:
                arguments = atoms, box, lists, stress, centres, at_build, partial, warps, self.variables
                return [*launches, launcher(kernels.in_turn[0], warps * device.warp, *arguments, *when)]
            add_up, run, scale = kernels.in_turn
            launches.append(launcher(add_up, warps * device.warp, atoms, *read, partial, warps, *when))
            block = min(device.block, run.most_threads // device.warp * device.warp)
            launches.append(launcher(run, block, *equations, *when, block=block))
            if step.any_has(STRAINS):
                straining = atoms, box, lists, centres, at_build, self.variables
                return [*launches, launcher(scale, n, *straining, *when)]
            return [*launches, launcher(scale, n, atoms, self.variables, control)]

        sites = self._sites if step.any_has(STRAINS) else None
        both = [for_parity(k) + ([sites.placing(lists, control, k)] if sites else []) for k in (0, 1)]
        return stress.of_steps, both
