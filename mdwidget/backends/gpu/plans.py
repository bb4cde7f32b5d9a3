"""The two ways to launch steps, neither of which comes back to the host between them."""

from __future__ import annotations

import functools
import math
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ...physics.system import System
from . import records
from .constraints import Rattle
from .kernels import neighbours, sorting
from .mesh import Mesh
from .records import CELL_GROUP, Field, Grid, Lists, Slant, Stepping
from .state import State, as_matrix, as_vector, static_kernel

if TYPE_CHECKING:
    from .device import Device, Kernel, Launch

_EVERYWHERE = 1e15  # nm; its square still fits in single precision
_FAR = 1e3  # nm
_MOST_ROWS = 2**31 - 1


class Plan(ABC):
    """Owns the neighbour list, and knows when it must be built anew."""

    kernel_name: ClassVar[str]
    skin_share: float  # of the longest cutoff

    def __init__(self, state: State, system: System) -> None:
        self.state, self.device = state, state.device
        self.control = self.device.zeros(records.CONTROL_SIZE, np.int64)
        skipped = [self.device.upload(array, np.int32) for array in system._skipped]
        self.lists = Lists(None, None, 0, 0, -1.0, 0.0, *skipped)
        self.stale = True
        self.meshes: list[Mesh] = []  # only the graph plan runs them
        self.rattle: Rattle | None = None  # likewise

    def set_reach(self, reach: float, kernel: Kernel) -> None:
        skin = self.skin_share * reach
        radius = min(reach + skin, _EVERYWHERE)
        allowed = skin / 2 if 0 < reach < math.inf else _FAR
        self.stale |= radius != self.lists.radius
        self.lists = self.lists._replace(radius=radius, stale_distance2=allowed**2)
        self.kernel = kernel

    def _allocate(self, lane_bits: int, capacity: int) -> None:
        if (lane_bits, capacity) == (self.lists.lane_bits, self.lists.capacity):
            return
        threads = self.state.count << lane_bits
        if threads * (capacity + 1) > _MOST_ROWS:
            raise MemoryError("the neighbour list would exceed 32 GB: use fewer atoms or a shorter cutoff")
        entries, counts = (
            self.device.zeros(4 * threads * capacity, np.int32),
            self.device.zeros(threads, np.int32),
        )
        self.lists = self.lists._replace(
            entries=entries, counts=counts, capacity=capacity, lane_bits=lane_bits
        )
        self.stale = True

    @abstractmethod
    def run(self, control: NDArray[np.int64], field: Field, how: Stepping) -> NDArray[np.int64]:
        """Run the phases that `control` asks for, and return what became of it."""


class Resident(Plan):
    """All steps in one cooperative launch. The list has room for every pair, so it cannot overflow."""

    kernel_name = "run_resident"
    ATOMS_PER_PROCESSOR = 40
    SMALLEST_BLOCK = 256
    skin_share = 0.3

    @classmethod
    def suits(cls, device: Device, n_atoms: int) -> bool:
        has_acquire_loads = device.capability >= (7, 0)
        return (
            device.cooperative
            and has_acquire_loads
            and n_atoms <= cls.ATOMS_PER_PROCESSOR * device.processors
        )

    def set_reach(self, reach: float, kernel: Kernel) -> None:
        super().set_reach(reach, kernel)
        n, warp, processors = self.state.count, self.device.warp, self.device.processors
        lane_bits = min(warp, processors * (kernel.most_threads // warp * warp) // n).bit_length() - 1
        self._allocate(lane_bits, math.ceil(n / (4 << lane_bits)))
        evenly = math.ceil((n << lane_bits) / (processors * warp)) * warp
        self._block = min(max(evenly, self.SMALLEST_BLOCK), kernel.most_threads)

    def run(self, control: NDArray[np.int64], field: Field, how: Stepping) -> NDArray[np.int64]:
        state, device = self.state, self.device
        control[records.STALE] = 0 if self.stale else -1
        device.write(self.control, control)
        args = state.atoms, state.space, self.lists, field, how, self.control
        threads = state.count << self.lists.lane_bits
        device.launcher(self.kernel, threads, *args, block=self._block, cooperative=True)()
        self.stale = False
        return device.read(self.control)


class Graph(Plan):
    """Rounds of one rebuild and several steps, replayed as a CUDA graph.

    The device decides what each launch does: a rebuild that is not due returns at once, and so does a
    step whose list is stale. So the length of a round affects speed only, and is fitted as the run goes.
    """

    kernel_name = "step"
    CELLS_PER_RADIUS = (4, 2, 2)
    WAVES = 0.5  # threads to ask for, as a share of those that the device holds at once
    LONGEST_ROUND = 32
    LAUNCHES_PER_GRAPH = 48

    def __init__(self, state: State, system: System) -> None:
        super().__init__(state, system)
        self._stages = functools.cache(functools.partial(self.stages, self.device))
        self._most_cells = max(4 * state.count, CELL_GROUP)
        # Launches are padded to whole blocks, and one start lies beyond the last cell.
        groups = self._most_cells // CELL_GROUP + 1 + self.device.block // self.device.warp
        sizes = groups * CELL_GROUP, groups, groups * CELL_GROUP, *(state.count,) * 3
        self._cell_arrays = [self.device.zeros(size, np.int32) for size in sizes]
        # While the device is not full, launches cost more than neighbours do.
        self.skin_share = 0.26 if 4 * state.count < self.device.threads else 0.16
        self._life = 8.0  # steps between rebuilds, of late
        self._bound: tuple[Any, ...] = ()
        self._graphs: dict[tuple[int, int], Launch] = {}

    def set_reach(self, reach: float, kernel: Kernel) -> None:
        super().set_reach(reach, kernel)
        lanes = np.clip(self.WAVES * self.device.threads / self.state.count, 2, self.device.warp)
        self._allocate(int(lanes).bit_length() - 1, max(self.lists.capacity, 1))

    @staticmethod
    def stages(device: Device, tilted: bool) -> list[Kernel]:
        """The kernels of a rebuild."""
        sorts = sorting.count_cells, sorting.find_starts, sorting.fill_cells, sorting.reorder
        return [static_kernel(device, stage, tilted) for stage in (*sorts, neighbours.build_from_cells)]

    def _grid(self) -> Grid:
        cell = self.state.cell
        lengths, periodic, slant = cell.heights, cell.periodic, None
        side = (self.lists.radius or 1.0) / np.array(self.CELLS_PER_RADIUS)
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
            slant = Slant(as_matrix(axes), as_vector(shear[np.tril_indices(3, -1)]))
        return Grid(
            as_vector(per_length), (int(bins[0]), int(bins[1]), int(bins[2])), slant, *self._cell_arrays
        )

    def _bind(self, field: Field, how: Stepping) -> None:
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
            launcher(build, n, atoms, space, lists, grid, control),
        ]
        args = atoms, space, lists, field, how, control
        self._two_steps: list[Launch] = []
        for turn in (0, 1):
            self._two_steps += [launch for mesh in self.meshes for launch in mesh.launches(control, turn)]
            self._two_steps.append(launcher(self.kernel, n << lists.lane_bits, *args, turn))
            self._two_steps += self.rattle.launches(lists, how, control, turn) if self.rattle else []
        self._bound, self._graphs = bound, {}

    def _launch(self, phases: int) -> None:
        """Rounds a little longer than a list's usual life, so that most start with a rebuild that is due."""
        # An FFT cannot return at once, so with a mesh a waiting step is dear and rounds are short.
        pairs = 1 if self.meshes else math.ceil(min(1.1 * self._life, phases) / 2)
        one_round = self._rebuild + self._two_steps * pairs
        rounds = math.ceil(phases / min(self._life, 2 * pairs))
        per_graph = math.ceil(self.LAUNCHES_PER_GRAPH / len(one_round))
        # Even one round goes as a graph: an interrupt between two of its launches would scramble the atoms.
        key = pairs, per_graph if rounds >= per_graph else 1
        if key not in self._graphs:
            self._graphs[key] = self.device.capture(one_round * key[1])
        for _ in range(math.ceil(rounds / key[1])):
            self._graphs[key]()

    def run(self, control: NDArray[np.int64], field: Field, how: Stepping) -> NDArray[np.int64]:
        control[records.STALE : records.BUILT + 1] = 0 if self.stale else -1, -1, -1
        self.device.write(self.control, control)
        while control[records.PHASE] <= control[records.LAST] and control[records.EXPLODED] == records.NEVER:
            self._bind(field, how)
            left = int(control[records.LAST] + 1 - control[records.PHASE])
            # A fresh list may well not fit, so try it before queueing much behind it.
            phases = min(left, 2) if self.stale else left
            self._launch(phases)
            control = self.device.read(self.control)
            self.stale = bool(control[records.NEEDED])
            if self.stale:
                self._allocate(self.lists.lane_bits, int(1.25 * control[records.NEEDED]) + 1)
                control[records.NEEDED], control[records.BUILT] = 0, -1
                self.device.write(self.control, control)
        if control[records.LAST] >= self.LONGEST_ROUND:
            self._life = min(
                float(control[records.LAST] / max(control[records.REBUILDS], 1)), self.LONGEST_ROUND
            )
        return control
