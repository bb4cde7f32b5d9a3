"""The plan for large systems, and for any with a mesh or constraints."""

from __future__ import annotations

import functools
import math
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ....compiler.step import READS_STRESS, STRAINS
from ....model.box import cell_of
from ....model.system import System
from .. import memory
from ..control_block import LAST, OPERATIONS, REBUILDS
from ..kernels import fused, neighbours, sorting, whole_sort
from ..records import CELL_GROUP, Bins, Stepping
from ..state import DeviceState, as_vector, static_kernel
from . import turns
from .base import FAR, Launches, Plan

if TYPE_CHECKING:
    from ....base.checks import Floats
    from ..device import Device, Kernel, Launch


class Graph(Plan):
    """Rounds of one rebuild and several steps, replayed as a CUDA graph or, if portable, launch by launch.

    The device decides what each launch does: a rebuild or a global operation that is not due returns at once,
    and so does a step that waits for either. So the order of the launches affects speed only.
    """

    STEP_KERNEL: ClassVar[Any] = fused.step
    LIST_KERNEL: ClassVar[Any] = neighbours.build_from_cells
    FEWEST_STEPS = 2  # the shortest round
    CELLS_PER_RADIUS = (4, 2, 2)
    # With few neighbours, starting on a row of cells costs more than the atoms that a narrow row leaves out.
    FEW_NEIGHBOURS, WIDE_CELLS_PER_RADIUS = 200, (8, 1, 1)
    WAVES = 0.5  # threads to ask for, as a share of those that the device holds at once
    THINNEST_SKIN = 0.16
    LONGEST_ROUND, MEMORY = 32, 500  # steps
    LONG_LIFE = 16  # steps, from which a round with a mesh has four of them; else each step has its own
    LAUNCHES_PER_GRAPH, TURNS_PER_GRAPH = 48, 8

    def __init__(self, state: DeviceState, system: System) -> None:
        super().__init__(state, system)
        self._rebuild_kernels = functools.cache(
            functools.partial(self.rebuild_kernels, self.device, state.count)
        )
        first = cell_of(system.box, system.dimensions)
        self._first_sides = first.heights[first.periodic]
        self._most_cells = max(4 * state.count, CELL_GROUP)
        # Launches are padded to whole blocks, and one start lies beyond the last cell.
        groups = self._most_cells // CELL_GROUP + 1 + self.device.block // self.device.warp
        sizes = groups * CELL_GROUP, groups, groups * CELL_GROUP, *(state.count,) * 3
        self._cell_arrays = [self.device.zeros(size, np.int32) for size in sizes]
        self._list_lifetime = 8.0  # steps between recent rebuilds
        self._recent = np.zeros(2)  # steps, and rebuilds among them

    def use(self, launches: Launches, reach: float) -> None:
        # While the device is not full, launches cost more than neighbours do, unless those have many terms.
        roomy = 4 * self.state.count < self.device.threads
        self.skin_share = (0.26 if launches.terms < 5 else 0.2) if roomy else self.THINNEST_SKIN
        if launches.step.any_has(STRAINS):  # its kernel reads the box from memory, so neighbours cost more
            self.skin_share = min(self.skin_share, 0.22)
        super().use(launches, reach)
        few = self._has_few_neighbours(self._first_sides)
        waves = self.WAVES / 2 if few else self.WAVES  # short columns are largely padding
        lanes = np.clip(waves * self.device.threads / self.state.count, 1, self.device.warp)
        if launches.arms:  # one thread looks through all of an atom's columns
            lanes = min(lanes, 1 if few else 4)
        self._allocate(int(lanes).bit_length() - 1, max(self.lists.capacity, 1))

    def _has_few_neighbours(self, sides: Floats) -> bool:
        return 0 < memory.neighbours(self.state.count, sides, self.lists.radius) < self.FEW_NEIGHBOURS

    @classmethod
    def rebuild_kernels(cls, device: Device, n_atoms: int, tilted: bool) -> list[Kernel]:
        """Those of the sort, and the list's."""
        sorts: tuple[Any, ...] = sorting.count_cells, sorting.find_starts, sorting.fill_cells, sorting.reorder
        # A block of that size fits on a multiprocessor, however many registers its threads take.
        if device.cooperative and not device.portable and n_atoms <= device.block * device.processors:
            sorts = (whole_sort.sort,)
        return [static_kernel(device, stage, tilted) for stage in (*sorts, cls.LIST_KERNEL)]

    def _cell_sides(self) -> Floats:
        cell = self.state.cell
        few = self._has_few_neighbours(self.state.extent[cell.periodic])
        per_radius = self.WIDE_CELLS_PER_RADIUS if few and not cell.tilted else self.CELLS_PER_RADIUS
        return np.array([(self.lists.radius or 1.0) / cells for cells in per_radius])

    def _bins(self) -> Bins:
        """For the box as it was loaded. They follow it from there."""
        cell, extent, side = self.state.cell, self.state.extent, self._cell_sides()
        # In open space, leave room for the atoms to spread before they share bins.
        wanted = np.where(cell.periodic, extent / side, 2 * extent / side + 16 * (side < FAR))
        bins = cells = np.clip(np.floor(wanted), 1, 2**20)
        while bins.prod() > self._most_cells:
            bins = np.where(np.arange(3) == np.argmax(bins * side), np.ceil(bins / 2), bins)
        across = as_vector(np.where(cell.periodic, cells // bins * bins, 1 / side))
        return Bins(across, (int(bins[0]), int(bins[1]), int(bins[2])), *self._cell_arrays)

    def _sorting(self, bins: Bins, parity: int) -> list[Launch]:
        state, launcher, when = self.state, self.device.launcher, (self.control, parity)
        atoms, n = state.atoms, state.count
        first, *others, _ = self._rebuild_kernels(state.cell.tilted)
        launches = [launcher(first, n, atoms, state.box, bins, *when, cooperative=not others)]
        if others:
            groups = math.prod(bins.bins) // CELL_GROUP + 1
            launches.append(launcher(others[0], groups * self.device.warp, bins, *when))
            launches += [launcher(kernel, n, atoms, bins, *when) for kernel in others[1:]]
        return launches

    def _staging(self, parity: int) -> list[Launch]:
        state, field, kernel = self.state, self.launches.field, self.launches.stages
        if kernel is None:
            return []
        block = min(self.device.block, kernel.most_threads)
        arguments = state.atoms, state.box, field.stages, field.virials, self.control, parity
        return [self.device.launcher(kernel, block, *arguments, block=block)]

    def _beside_meshes(self, forces: list[Launch], parity: int) -> list[Launch]:
        use, when = self.launches, (self.control, parity)
        measuring = use.step.any_has(READS_STRESS)
        of_meshes = [each for mesh in use.meshes for each in mesh.launches(*when, measuring=measuring)]
        return self.device.beside(of_meshes, forces) if of_meshes else forces

    def _moving(self, how: Stepping, stresses: Any, parity: int) -> list[Launch]:
        """What moves the atoms of a system with constraints or sites, once it has their whole forces."""
        use, lists, when = self.launches, self.lists, (self.control, parity)
        moving = use.rattle.launches(use.step.moves, lists, how, *when) if use.rattle else []
        if not use.sites:
            return moving
        spreading = use.sites.spreading(stresses, use.step.any_has(READS_STRESS), *when)
        return [spreading, *moving, use.sites.placing(lists, self.control, 1 - parity)]

    def _bind_steps(self, how: Stepping, arguments: tuple[Any, ...]) -> None:
        state, lists, use, device = self.state, self.lists, self.launches, self.device
        bins, build, threads = self._bins(), self._rebuild_kernels(state.cell.tilted)[-1], self.step_threads
        if use.meshes:
            device.leave_shared_memory(use.kernel)
        for parity in (0, 1):
            when = self.control, parity
            listing = device.launcher(build, threads, state.atoms, state.box, lists, bins, *when)
            self._rebuilds.append([*self._sorting(bins, parity), listing])
            padded = threads + device.block * use.runs_stages
            width = min(self.BLOCK_WITH_PASSES, device.block) if use.passes and not use.runs_stages else 0
            step, reopen = (
                device.launcher(use.kernel, padded, *arguments, parity, only, block=width) for only in (0, 1)
            )
            moving = self._moving(how, arguments[5], parity)
            if use.meshes:
                moving.insert(0, use.meshes[0].finishing(use.step.moves, lists, how, *when, not use.rattle))
            forces = self._staging(parity) + self._beside_meshes([step], parity)
            self._steps.append(self.before_forces(-1, parity) + forces + moving)
            self._reopenings.append([reopen, *moving])

    def _takes_turns(self, control: list[int], phases: int) -> bool:
        """An FFT cannot return at once, so with a mesh a waiting step is costly."""
        is_short = min(self._list_lifetime, phases) < self.LONG_LIFE
        return bool(self.launches.meshes and (control[OPERATIONS] or is_short))

    def _launch(self, control: list[int], phases: int) -> int:
        # A fresh list may well not fit, so try it before queueing much behind it.
        phases = min(phases, 2 if self.stale else self.limit.steps)
        if self._takes_turns(control, phases):
            return self._launch_in_turn(control, phases)
        self._launch_rounds(self._round(control, phases), phases)
        return 0

    def _round(self, control: list[int], phases: int) -> turns.Round:
        """With no operations: a little longer than a list's usual life, so that most rebuilds are due."""
        if control[OPERATIONS]:
            whole = turns.best_round(
                tuple(control[OPERATIONS:]), max(round(self._list_lifetime), 1), len(self._operations[0])
            )
            groups = min(math.ceil(whole.groups * phases / whole.phases), whole.groups)
            return turns.Round(whole.pairs, groups, whole.phases * groups / whole.groups)
        groups = 2 if self.launches.meshes else math.ceil(min(1.1 * self._list_lifetime, phases) / 2)
        return turns.Round(1, groups, min(self._list_lifetime, 2 * groups))

    def _launch_rounds(self, kind: turns.Round, phases: int) -> None:
        group = (self._steps[0] + self._steps[1]) * kind.pairs + self._operations[0]
        one_round, rounds = self._rebuilds[0] + group * kind.groups, math.ceil(phases / kind.phases)
        # Even one round goes as a graph: an interrupt between two of its launches would scramble the atoms.
        per_graph = math.ceil(self.LAUNCHES_PER_GRAPH / len(one_round))
        per_graph = per_graph if rounds >= per_graph else 1
        for _ in range(math.ceil(rounds / per_graph)):
            self._replay(
                (kind.pairs, kind.groups, per_graph), functools.partial(one_round.__mul__, per_graph)
            )

    def _launch_in_turn(self, control: list[int], phases: int) -> int:
        """Exactly what the clock will ask for, with a chance to rebuild before all forces."""
        parity = 0
        for batch in turns.batches(control, phases, self.TURNS_PER_GRAPH):
            self._replay((batch, parity), functools.partial(self._launches_of, batch, parity))
            parity = (parity + len(batch) - batch.count(turns.OPERATION)) % 2
        return parity

    def _launches_of(self, batch: str, parity: int) -> list[Launch]:
        launches = []
        for turn in batch:
            if turn == turns.OPERATION:
                launches += self._operations[parity]
            else:
                launches += (
                    self._reopenings[parity]
                    if turn == turns.REOPENING
                    else self._rebuilds[parity] + self._steps[parity]
                )
                parity = 1 - parity
        return launches

    def run(self, control: NDArray[np.int64], how: Stepping) -> NDArray[np.int64]:
        control = super().run(control, how)
        if not control[LAST]:
            return control
        # A short run has too few rebuilds to go by, so it counts together with those before it.
        steps, rebuilds = self._recent = (
            self._recent * math.exp(-control[LAST] / self.MEMORY) + control[[LAST, REBUILDS]]
        )
        if steps >= self.LONGEST_ROUND:
            self._list_lifetime = min(float(steps / max(rebuilds, 1)), self.LONGEST_ROUND)
        return control
