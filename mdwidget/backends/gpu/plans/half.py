"""The plan for dense molecular systems, such as a protein in water."""

from __future__ import annotations

import functools
import math
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from ....compiler.step import Moves
from ....model.box import Cell, cell_of
from ....model.system import System
from .. import memory
from ..constraints import Rattle, unconstrained
from ..control_block import CONTROL_SIZE, NEEDED, STALE, new_control
from ..kernels import force_sums, half_list, half_pairs, neighbours
from ..kernels.rattle import move_small
from ..records import OCTET, ForceArrays, ForceSums, ListedRows, Lists, Stepping
from ..state import DeviceState, moving_kernel, static_kernel
from .base import Launches, Plan
from .graph import Graph

if TYPE_CHECKING:
    from ....base.checks import Floats
    from ..device import Device, Kernel


class HalfList(Graph):
    """Eight neighbouring atoms share a list that has each pair once, and the forces are added atomically.

    Such a list is cheap to build and soon stale, so every step has its chance to rebuild.
    """

    STEP_KERNEL = half_pairs.step
    IMPULSE_KERNEL = half_pairs.impulses
    PAIR_KERNEL = half_pairs.measure
    LIST_KERNEL = half_list.build
    PRECISIONS: ClassVar[tuple[str, ...]] = ("single",)  # an octet in double precision outgrows the registers
    FEWEST_ATOMS, MOST_ATOMS = 200, 2 ** (31 - OCTET)
    LEAST_DENSITY = 25.0  # atoms per nm^3: a quarter of water's, and above any model of beads
    SKIN_WITH_MESH, skin_share = 0.18, 0.24
    WAVES = 0.75
    BLOCK = 128
    LARGE = 0.25  # atoms, for each thread that the device holds at once
    CELLS_PER_OCTET = 8

    @classmethod
    def takes(cls, device: Device, system: System, has_mesh: bool) -> bool:
        """For a tuple that has pairs, and neither passes nor arms."""
        cell, n = cell_of(system.box, system.dimensions), system.n_atoms
        if not (has_mesh or len(system.bonds) or len(system.constraints)):
            return False
        fits = device.cooperative and device.precision in cls.PRECISIONS and bool(cell.periodic.all())
        return fits and max(cls.FEWEST_ATOMS, cls.LEAST_DENSITY * cell.heights.prod()) <= n <= cls.MOST_ATOMS

    @classmethod
    def list_bytes(cls, n_atoms: int, cell: Cell, reach: float) -> int:
        """With the forces' sums. The first octets have all of their neighbours, and each has as much room."""
        side = float(OCTET * cell.heights.prod() / n_atoms) ** (1 / 3)
        return (
            memory.list_bytes(n_atoms, cell, (1 + cls.skin_share) * reach + side * 0.6) // OCTET
            + 24 * n_atoms
        )

    def __init__(self, state: DeviceState, system: System) -> None:
        super().__init__(state, system)
        self._octets = math.ceil(state.count / OCTET)
        self._sums = self.device.zeros(3 * state.count, np.float64)
        self._unconstrained = functools.cache(functools.partial(unconstrained, state, system))
        self._rows: Any = None  # that `_listed` was made from
        self._listed = ListedRows(0, 0, None)

    @classmethod
    def _takes_apart(cls, state: DeviceState, rattle: Rattle | None, has_sites: bool) -> bool:
        """Whether the forces are taken before the move, which for many atoms reads them in a better order."""
        is_large = state.count > cls.LARGE * state.device.threads
        return is_large or has_sites or bool(rattle and rattle.has_large_clusters)

    @classmethod
    def compile_moves(
        cls, state: DeviceState, rattle: Rattle | None, has_sites: bool, moves: Moves, tilted: bool
    ) -> Kernel:
        """The kernel that takes the forces, which may move the atoms too."""
        if not cls._takes_apart(state, rattle, has_sites):
            return moving_kernel(state.device, force_sums.take_and_move, moves, tilted)
        if rattle:
            rattle.kernels(moves, tilted)
        else:
            moving_kernel(state.device, move_small, moves, tilted)
        return static_kernel(state.device, force_sums.take)

    def use(self, launches: Launches, reach: float) -> None:
        Plan.use(self, launches, reach)
        device, field = self.device, launches.field
        warps = np.clip(self.WAVES * device.threads / (device.warp * self._octets), 1, 8)
        self._allocate(int(warps * device.warp).bit_length() - 1, max(self.lists.capacity, 1))
        if field.rows is not self._rows:
            kinds, places = device.read(field.rows)[: field.rows.size // 8 * 8].reshape(-1, 8).T[4:6]
            rows = np.flatnonzero(places == 0)
            rows = rows[np.argsort(-kinds[rows], kind="stable")]
            self._rows, self._listed = field.rows, ListedRows(len(rows), 0, device.upload(rows, np.int32))
        by_atom = self.state.count * (launches.stages is not None or field.compound_starts.size > 1)
        self._row_threads = self._whole_blocks(self._listed.n_rows + by_atom)
        self._listed = self._listed._replace(first_thread=self.pair_threads)

    def _whole_blocks(self, threads: int) -> int:
        return math.ceil(threads / self.device.block) * self.device.block

    def _list_shape(self, lane_bits: int) -> tuple[int, int]:
        return self._octets, self.device.warp

    @property
    def pair_threads(self) -> int:
        return self._whole_blocks(self._octets << self.lists.lane_bits)

    @property
    def step_threads(self) -> int:
        return self.pair_threads + self._row_threads

    @property
    def atom_lists(self) -> Lists:
        return self.lists._replace(lane_bits=2)

    def _cell_sides(self) -> Floats:
        """Rows of cells are as wide as an octet is long."""
        side = float(OCTET * self.state.extent.prod() / self.state.count) ** (1 / 3)
        return np.array([side / self.CELLS_PER_OCTET, side, side])

    def _bind_steps(self, how: Stepping, arguments: tuple[Any, ...]) -> None:
        state, device, lists, use = self.state, self.device, self.lists, self.launches
        atoms, box, tilted, stresses = state.atoms, state.box, state.cell.tilted, arguments[5]
        bins, launcher, block = self._bins(), device.launcher, min(self.BLOCK, device.block)
        build = self._rebuild_kernels(tilted)[-1]
        taking = self.compile_moves(state, use.rattle, use.sites is not None, use.step.moves, tilted)
        pending = ForceSums(self._sums, int(bool(use.meshes)), use.field.mesh_forces)
        rattle = use.rattle or self._unconstrained()
        if use.meshes:
            device.leave_shared_memory(use.kernel)
        for parity in (0, 1):
            when = self.control, parity
            given = atoms, box, lists, use.field, self._listed, self._sums, stresses, *when
            forces = [
                launcher(build, self._octets * device.warp, atoms, box, lists, bins, *when, block=block),
                *self._staging(parity),
                launcher(use.kernel, self.step_threads, *given, 0, block=block),
            ]
            if self._takes_apart(state, use.rattle, use.sites is not None):
                moving = [launcher(taking, state.count, atoms, pending, *when)]
                moving += self._moving(how, stresses, parity) or rattle.launches(
                    use.step.moves, lists, how, *when
                )
            else:
                own = atoms, box, lists, rattle.small, how, pending
                moving = [launcher(taking, rattle.small_threads, *own, *when, block=block)]
            self._rebuilds.append(self._sorting(bins, parity))
            self._steps.append(self._beside_meshes(forces, parity) + moving)
            self._reopenings.append([launcher(use.kernel, 1, *given, 1, block=device.warp), *moving])

    def _takes_turns(self, control: list[int], phases: int) -> bool:
        return True

    def measure_pairs(self, kernel: Kernel, field: ForceArrays, rows: Any, forces: Any) -> None:
        """Leave their sums in these rows, and add their forces to `forces` unless that is None."""
        state, device, with_forces = self.state, self.device, forces is not None
        own = device.zeros(3 * state.count, np.float64) if with_forces else self._sums
        arguments = state.atoms, state.box, self.lists, field, state.front, own, int(with_forces), rows
        device.launcher(kernel, self.pair_threads, *arguments)()
        if with_forces:
            device.launcher(
                static_kernel(device, force_sums.add_by_id), state.count, state.atoms, own, forces
            )()

    def full_lists(self) -> Lists:
        """From the positions and cells of the last build, with copies of all else that building writes."""
        state, device, n = self.state, self.device, self.state.count
        values, control = (
            device.zeros(state.box.values.size, device.real),
            device.zeros(CONTROL_SIZE, np.int64),
        )
        atoms = state.atoms._replace(positions=state.atoms.origins, origins=device.zeros(4 * n, device.real))
        build, due = (
            static_kernel(device, neighbours.build_from_cells, state.cell.tilted),
            new_control(0, None, 0, 0, 0),
        )
        lists, needed, due[STALE] = self.lists._replace(lane_bits=0, counts=device.zeros(n, np.int32)), 1, 0
        while needed:
            memory.check(device, n, 0, memory.ROW_BYTES * n * needed)
            lists = lists._replace(entries=device.zeros(4 * n * needed, np.int32), capacity=needed)
            device.copy(values, state.box.values)
            device.write(control, due)
            device.launcher(
                build, n, atoms, state.box._replace(values=values), lists, self._bins(), control, 0
            )()
            needed = int(device.read(control)[NEEDED])
        return lists
