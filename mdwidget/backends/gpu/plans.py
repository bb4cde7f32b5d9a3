"""The two ways to launch steps, neither of which comes back to the host between them."""

from __future__ import annotations

import functools
import math
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ...model.box import Cell, cell_of
from ...model.system import System
from . import memory
from .constraints import Rattle
from .control_block import BUILT, CONTROL_SIZE, EXPLODED, LAST, NEEDED, NEVER, PHASE, REBUILDS, STALE
from .kernels import fused, neighbours, sorting
from .launch_limit import LaunchLimit
from .mesh import Mesh, with_meshes
from .records import CELL_GROUP, ForceArrays, Grid, GridTilt, Lists, Stepping
from .state import DeviceState, as_matrix, as_vector, static_kernel

if TYPE_CHECKING:
    from .device import Device, Kernel, Launch

_EVERYWHERE = 1e15  # nm; its square still fits in single precision
_FAR = 1e3  # nm
_WORTH_RELEASING = 2**26  # bytes


class Plan(ABC):
    """Owns the neighbour list, and knows when it must be built anew."""

    STEP_KERNEL: ClassVar[Any]  # read it from the class, where it is not a bound method
    FEWEST_STEPS: ClassVar[int]  # in a launch: few enough for any tuple on any card
    skin_share: float  # of the longest cutoff
    SKIN_WITH_MESH = 0.16  # such a tuple has hundreds of costly pairs for each atom

    def __init__(self, state: DeviceState, system: System) -> None:
        self.state, self.device = state, state.device
        self.control = self.device.zeros(CONTROL_SIZE, np.int64)
        skipped = [self.device.upload(array, np.int32) for array in system.excluded_partners]
        self.lists = Lists(None, None, 0, 0, -1.0, 0.0, *skipped)
        self.stale, self.terms = True, 1
        self.limit = LaunchLimit(self.FEWEST_STEPS)
        self.meshes: list[Mesh] = []  # only the graph plan runs them
        self.rattle: Rattle | None = None  # likewise

    def set_reach(self, reach: float, kernel: Kernel) -> None:
        skin = (self.SKIN_WITH_MESH if self.meshes else self.skin_share) * reach
        radius = min(reach + skin, _EVERYWHERE)
        allowed = skin / 2 if 0 < reach < math.inf else _FAR
        self.stale |= radius != self.lists.radius
        self.lists = self.lists._replace(radius=radius, stale_distance2=allowed**2)
        self.kernel = kernel
        self.limit.reset()

    def _allocate(self, lane_bits: int, capacity: int) -> None:
        if (lane_bits, capacity) == (self.lists.lane_bits, self.lists.capacity):
            return
        threads = self.state.count << lane_bits
        held = memory.ROW_BYTES * self.lists.capacity * (self.state.count << self.lists.lane_bits)
        memory.check(self.device, self.state.count, 0, memory.ROW_BYTES * threads * (capacity + 1), held)
        self.stale = True
        counts = self.device.zeros(threads, np.int32)
        # By way of a list of one row, so that the old list and the new never take up memory together.
        for rows in (1, capacity):
            entries = self.device.zeros(4 * threads * rows, np.int32)
            self.lists = self.lists._replace(
                entries=entries, counts=counts, capacity=rows, lane_bits=lane_bits
            )
            self._unbind()
            if held > _WORTH_RELEASING:
                self.device.release()

    def steps_before_sorting(self, draw: int) -> float:
        """How many steps after the one with this number the host must sort the atoms."""
        return math.inf

    def most_steps(self, draw: int) -> float:
        """How many steps one call of `run` may take, from the one with this number."""
        return math.inf

    def _unbind(self) -> None:  # noqa: B027 (only a plan that keeps launches has any to drop)
        """Let go of all that refers to an earlier list."""

    @abstractmethod
    def run(self, control: NDArray[np.int64], field: ForceArrays, how: Stepping) -> NDArray[np.int64]:
        """Run the phases that `control` asks for, and return the control block as they leave it."""


class Resident(Plan):
    """Many steps in one cooperative launch. The list has room for every pair, so it cannot overflow."""

    STEP_KERNEL = fused.run_resident
    FEWEST_STEPS = 16
    ATOMS_PER_PROCESSOR = 40
    SMALLEST_BLOCK = 256
    FEWEST_SORTED = 1000  # atoms: a multiprocessor reads all of a smaller system anyway
    SORT_EVERY, FIRST_SORT = 4096, 256  # steps
    skin_share = 0.3

    @classmethod
    def suits(cls, device: Device, n_atoms: int) -> bool:
        return device.cooperative and n_atoms <= cls.ATOMS_PER_PROCESSOR * device.processors

    def set_reach(self, reach: float, kernel: Kernel) -> None:
        super().set_reach(reach, kernel)
        n, warp, processors = self.state.count, self.device.warp, self.device.processors
        lane_bits = min(warp, processors * (kernel.most_threads // warp * warp) // n).bit_length() - 1
        self._allocate(lane_bits, math.ceil(n / (4 << lane_bits)))
        evenly = math.ceil((n << lane_bits) / (processors * warp)) * warp
        self._block = min(max(evenly, self.SMALLEST_BLOCK), kernel.most_threads)

    def steps_before_sorting(self, draw: int) -> float:
        """Sorts come at fixed steps, so that the order does not depend on how a run is divided."""
        if self.state.count < self.FEWEST_SORTED or not 0 < self.lists.radius < _FAR:
            return math.inf
        return (self.FIRST_SORT - draw) % self.SORT_EVERY

    def most_steps(self, draw: int) -> float:
        return min(self.limit.steps, 1 + self.steps_before_sorting(draw + 1))

    def run(self, control: NDArray[np.int64], field: ForceArrays, how: Stepping) -> NDArray[np.int64]:
        state, device = self.state, self.device
        control[STALE] = 0 if self.stale else -1
        device.write(self.control, control)
        args = state.atoms, state.space, self.lists, field, how, self.control
        threads = state.count << self.lists.lane_bits
        self.limit.start()
        device.launcher(self.kernel, threads, *args, block=self._block, cooperative=True)()
        self.stale = False
        control = device.read(self.control)
        if control[EXPLODED] == NEVER:  # or it has stopped early
            self.limit.finish(int(control[LAST]))
        return control


class Graph(Plan):
    """Rounds of one rebuild and several steps, replayed as a CUDA graph or, if portable, launch by launch.

    The device decides what each launch does: a rebuild that is not due returns at once, and so does a
    step whose list is stale. So the length of a round affects speed only, and is fitted as the run goes.
    """

    STEP_KERNEL = fused.step
    FEWEST_STEPS = 2  # the shortest round
    CELLS_PER_RADIUS = (4, 2, 2)
    # With few neighbours, starting on a row of cells costs more than the atoms that a narrow row leaves out.
    FEW_NEIGHBOURS, WIDE_CELLS_PER_RADIUS = 200, (8, 1, 1)
    WAVES = 0.5  # threads to ask for, as a share of those that the device holds at once
    THINNEST_SKIN = 0.16
    LONGEST_ROUND = 32
    LONG_LIFE = 16  # steps, from which a round with a mesh has four of them
    LAUNCHES_PER_GRAPH = 48

    def __init__(self, state: DeviceState, system: System) -> None:
        super().__init__(state, system)
        self._stages = functools.cache(functools.partial(self.stages, self.device))
        self._first_cell = cell_of(system.box, system.dimensions)
        self._most_cells = max(4 * state.count, CELL_GROUP)
        # Launches are padded to whole blocks, and one start lies beyond the last cell.
        groups = self._most_cells // CELL_GROUP + 1 + self.device.block // self.device.warp
        sizes = groups * CELL_GROUP, groups, groups * CELL_GROUP, *(state.count,) * 3
        self._cell_arrays = [self.device.zeros(size, np.int32) for size in sizes]
        self._list_lifetime = 8.0  # steps between recent rebuilds
        self._unbind()

    def _unbind(self) -> None:
        self._bound: tuple[Any, ...] = ()
        self._alive: tuple[Any, ...] = ()
        self._rebuild: list[Launch] = []
        self._two_steps: list[Launch] = []
        self._graphs: dict[tuple[int, int], Launch] = {}

    def set_reach(self, reach: float, kernel: Kernel) -> None:
        # While the device is not full, launches cost more than neighbours do, unless those have many terms.
        roomy = 4 * self.state.count < self.device.threads
        self.skin_share = (0.26 if self.terms < 5 else 0.2) if roomy else self.THINNEST_SKIN
        super().set_reach(reach, kernel)
        few = self._has_few_neighbours(self._first_cell)
        waves = self.WAVES / 2 if few else self.WAVES  # short columns are largely padding
        lanes = np.clip(waves * self.device.threads / self.state.count, 1, self.device.warp)
        self._allocate(int(lanes).bit_length() - 1, max(self.lists.capacity, 1))

    def _has_few_neighbours(self, cell: Cell) -> bool:
        return 0 < memory.neighbours(self.state.count, cell, self.lists.radius) < self.FEW_NEIGHBOURS

    @staticmethod
    def stages(device: Device, tilted: bool) -> list[Kernel]:
        """The kernels of a rebuild."""
        sorts = sorting.count_cells, sorting.find_starts, sorting.fill_cells, sorting.reorder
        return [static_kernel(device, stage, tilted) for stage in (*sorts, neighbours.build_from_cells)]

    def _grid(self) -> Grid:
        cell = self.state.cell
        lengths, periodic, tilt = cell.heights, cell.periodic, None
        few = self._has_few_neighbours(cell)
        per_radius = self.WIDE_CELLS_PER_RADIUS if few and not cell.tilted else self.CELLS_PER_RADIUS
        side = (self.lists.radius or 1.0) / np.array(per_radius)
        # In open space, leave room for the atoms to spread before they share bins.
        wanted = np.where(periodic, lengths / side, 2 * self.state.extent / side + 16 * (side < _FAR))
        bins = cells = np.clip(np.floor(wanted), 1, 2**20)
        while bins.prod() > self._most_cells:
            bins = np.where(np.arange(3) == np.argmax(bins * side), np.ceil(bins / 2), bins)
        per_length = np.where(periodic, cells // bins * bins / np.where(periodic, lengths, 1), 1 / side)
        if cell.tilted:
            across = per_length * np.where(periodic, lengths, 1)
            axes = (cell.reciprocal + np.diag(~periodic)) * across[:, None]
            shear = (cell.vectors / across[:, None]) @ (cell.planes * across[:, None]).T
            tilt = GridTilt(as_matrix(axes), as_vector(shear[np.tril_indices(3, -1)]))
        return Grid(
            as_vector(per_length), (int(bins[0]), int(bins[1]), int(bins[2])), tilt, *self._cell_arrays
        )

    def _bind(self, field: ForceArrays, how: Stepping) -> None:
        """A graph holds its arguments' values and addresses, so any change of them drops it."""
        state, lists, control, launcher = self.state, self.lists, self.control, self.device.launcher
        atoms, space, n = state.atoms, state.space, state.count
        bound = id(self.kernel.function), id(lists), id(field), space, how, tuple(state.extent)
        if bound == self._bound:
            return
        self._alive = lists, field  # so that no other object takes their ids
        grid = self._grid()
        count, starts, fill, reorder, build = self._stages(state.cell.tilted)
        groups = math.prod(grid.bins) // CELL_GROUP + 1
        self._rebuild = [
            launcher(count, n, atoms, grid, control),
            launcher(starts, groups * self.device.warp, grid, control),
            launcher(fill, n, atoms, grid, control),
            launcher(reorder, n, atoms, grid, control),
            launcher(build, n << lists.lane_bits, atoms, space, lists, grid, control),
        ]
        args = atoms, space, lists, field, how, control
        self._two_steps = []
        if self.meshes:
            self.device.leave_shared_memory(self.kernel)
        for parity in (0, 1):
            step = launcher(self.kernel, n << lists.lane_bits, *args, parity)
            self._two_steps += with_meshes(step, self.meshes, lists, how, control, parity, not self.rattle)
            self._two_steps += self.rattle.launches(lists, how, control, parity) if self.rattle else []
        self._bound, self._graphs = bound, {}

    def _launch(self, phases: int) -> None:
        """Rounds a little longer than a list's usual life, so that most start with a rebuild that is due."""
        # An FFT cannot return at once, so with a mesh a waiting step is costly and rounds are short.
        pairs = math.ceil(min(1.1 * self._list_lifetime, phases) / 2)
        if self.meshes:
            pairs = 2 if min(self._list_lifetime, phases) >= self.LONG_LIFE else 1
        one_round = self._rebuild + self._two_steps * pairs
        rounds = math.ceil(phases / min(self._list_lifetime, 2 * pairs))
        per_graph = math.ceil(self.LAUNCHES_PER_GRAPH / len(one_round))
        # Even one round goes as a graph: an interrupt between two of its launches would scramble the atoms.
        key = pairs, per_graph if rounds >= per_graph else 1
        if key not in self._graphs:
            self._graphs[key] = self.device.capture(one_round * key[1])
        for _ in range(math.ceil(rounds / key[1])):
            self._graphs[key]()

    def run(self, control: NDArray[np.int64], field: ForceArrays, how: Stepping) -> NDArray[np.int64]:
        control[STALE : BUILT + 1] = 0 if self.stale else -1, -1, -1
        self.device.write(self.control, control)
        while control[PHASE] <= control[LAST] and control[EXPLODED] == NEVER:
            self._bind(field, how)
            first = int(control[PHASE])
            left = int(control[LAST]) + 1 - first
            # A fresh list may well not fit, so try it before queueing much behind it.
            phases = min(left, 2 if self.stale else self.limit.steps)
            # A driver may send all that is queued to the card as one, so the limit is on all of it.
            self.limit.start()
            self._launch(phases)
            control = self.device.read(self.control)
            self.limit.finish(int(control[PHASE]) - first)
            self.stale = bool(control[NEEDED])
            if self.stale:
                self._allocate(self.lists.lane_bits, int(1.25 * control[NEEDED]) + 1)
                control[NEEDED], control[BUILT] = 0, -1
                self.device.write(self.control, control)
        if control[LAST] >= self.LONGEST_ROUND:
            lifetime = float(control[LAST] / max(control[REBUILDS], 1))
            self._list_lifetime = min(lifetime, self.LONGEST_ROUND)
        return control
