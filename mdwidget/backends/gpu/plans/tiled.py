"""The plan for a many-body tuple in open space, such as a protein in implicit solvent."""

from __future__ import annotations

import functools
import math
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ....base.checks import Indices
from ....compiler.bind import skipped_pairs
from ....compiler.program import Program
from ....model.system import System
from ..constraints import Rattle, unconstrained
from ..control_block import LAST
from ..kernels import tiles
from ..records import MOST_TILED_PASSES, Stepping, Tiles
from ..state import DeviceState, static_kernel
from .base import FAR, Launches, Plan
from .resident import Resident

if TYPE_CHECKING:
    from ..device import Device


class Tiled(Resident):
    """As the resident plan, but its steps take every pair once and need no list."""

    STEP_KERNEL = tiles.run
    FEWEST_STEPS = 4
    MOST_ATOMS, MOST_ATOMS_WITH_CUTOFF = 20_000, 5_000
    WIDEST_BLOCK = 512
    MOST_JOBS = 8  # for each thread that has no tile, or else all threads share them

    @classmethod
    def takes(cls, device: Device, system: System, program: Program, rattle: Rattle | None) -> bool:
        most = cls.MOST_ATOMS_WITH_CUTOFF if program.has_cutoff else cls.MOST_ATOMS
        fits = device.cooperative and system.box is None and system.n_atoms <= most
        fits &= not program.has_cutoff or bool(len(system.bonds))  # a metal's is short enough for a list
        others = program.triplets or len(system.sites) or (rattle and rattle.has_large_clusters)
        return fits and 0 < len(program.passes) <= MOST_TILED_PASSES and not others

    def __init__(self, state: DeviceState, system: System) -> None:
        super().__init__(state, system)
        self._skipped = skipped_pairs(system)
        self._slots = np.zeros(0, np.int32)  # that the tiles were made for
        self._tiles: Tiles | None = None
        self._layout: tuple[Any, ...] = (
            None,
            0,
            0,
        )  # likewise: the listed rows, the compound rows and the block
        self._unconstrained = unconstrained(state, system)
        self._listing = static_kernel(self.device, tiles.list_all)

    def use(self, launches: Launches, reach: float) -> None:
        Plan.use(self, launches, reach)
        device, n = self.device, self.state.count
        self._allocate(device.warp.bit_length() - 1, math.ceil(n / (4 * device.warp)))
        self._block = min(launches.kernel.most_threads, self.WIDEST_BLOCK) // device.warp * device.warp
        self._rattle = launches.rattle or self._unconstrained
        layout = launches.field.rows, launches.field.compounds.size, self._block
        if layout[0] is not self._layout[0] or layout[1:] != self._layout[1:]:
            self._tiles, self._layout = None, layout

    def steps_before_sorting(self, draw: int) -> float:
        return math.inf

    def _bind_steps(self, how: Stepping, arguments: tuple[Any, ...]) -> None:
        self._tiles = self._tiles or self._lay_out()
        own, threads = (
            (self._tiles, self._rattle.small, self._rattle.small_threads),
            self._block * self.device.processors,
        )
        launcher, kernel = self.device.launcher, self.launches.kernel
        self._steps = [
            [launcher(kernel, threads, *arguments, parity, *own, block=self._block, cooperative=True)]
            for parity in (0, 1)
        ]

    def _lay_out(self) -> Tiles:
        device, n, width = self.device, self.state.count, self.device.warp
        blocks, threads = math.ceil(n / width), self._block * device.processors
        table, masks = _tiles_and_masks(self._slots[self._skipped], n, width)
        most = width.bit_length() - 3  # a part takes four turns at a time
        split_bits = int(np.clip(math.floor(math.log2(threads / width / len(table))), 0, most))
        # As few warps as take the parts in the same number of rounds, so that the last round is full too.
        parts = len(table) << split_bits
        rounds = math.ceil(parts / (threads // width))
        warps = min(math.ceil(parts / rounds / device.processors) * device.processors, parts)
        lane_bits = int(np.clip(math.floor(math.log2(threads / n)), 0, width.bit_length() - 1))
        size, (n_rows, first_compound, jobs, owners) = (blocks << split_bits) * blocks * width, self._jobs()
        slots = np.where(owners < 0, n, self._slots[owners])
        order = np.argsort(slots, kind="stable")
        upload = functools.partial(device.upload, dtype=np.int32)
        return Tiles(
            n=len(table),
            split_bits=split_bits,
            warps=warps,
            first_with_jobs=warps if len(jobs) < self.MOST_JOBS * (threads - warps * width) else 0,
            lane_bits=lane_bits,
            stride=blocks * width,
            size=size,
            n_rows=n_rows,
            first_compound=first_compound,
            n_jobs=len(jobs),
            tiles=upload(table),
            masks=upload(masks),
            jobs=upload(jobs),
            places=upload(np.argsort(order)),
            share_starts=upload(np.searchsorted(slots[order], np.arange(n + 1))),
            partial=device.zeros(4 * size, device.real),
            shares=device.zeros(4 * len(jobs), device.real),
        )

    def _jobs(self) -> tuple[int, int, Any, Any]:
        """The listed rows' entries by kind, and from the next warp on the compound rows'; and their atoms."""
        field, read, n = self.launches.field, self.device.read, self.state.count
        owners, of_compounds = (
            np.repeat(np.arange(n), np.diff(starts)) if len(starts := read(each)) > n else np.zeros(0, int)
            for each in (field.row_starts, field.compound_starts)
        )
        by_kind = np.argsort(read(field.rows)[4::8], kind="stable")
        padding = np.full(-len(by_kind) % self.device.warp, -1)
        jobs, atoms = (np.concatenate([own, padding, of_compounds]) for own in (by_kind, owners[by_kind]))
        return len(by_kind), len(by_kind) + len(padding), jobs, atoms

    def run(self, control: NDArray[np.int64], how: Stepping) -> NDArray[np.int64]:
        state, was_stale = self.state, self.stale
        if (was_stale or self._tiles is None) and not np.array_equal(
            slots := self.device.read(state.atoms.slots), self._slots
        ):
            self._slots, self._tiles = slots, None
            self._unbind()
        if control[LAST]:
            control = super().run(control, how)
            self.stale = was_stale or self.lists.half_skin != FAR
        else:
            threads = state.count << self.lists.lane_bits
            self.device.launcher(self._listing, threads, state.atoms, state.box, self.lists, state.front)()
            self.stale = False
        return control


def _tiles_and_masks(skipped: Indices, n: int, width: int) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
    """As `Tiles` has them, for these skipped pairs of slots."""
    blocks, lanes = math.ceil(n / width), np.arange(width)
    first, second = np.triu_indices(blocks)
    (low_block, high_block), (low, high) = np.divmod(np.sort(skipped, axis=1).T, width)
    number = np.searchsorted(first * blocks + second, low_block * blocks + high_block)
    masked = np.union1d(number, np.flatnonzero((first == second) | (second == blocks - 1)))
    one = first[masked, None, None] * width + lanes[:, None]
    other = second[masked, None, None] * width + (lanes[:, None] ^ lanes)
    bits = np.uint32(1) << lanes.astype(np.uint32)
    masks = np.zeros((len(masked), width, 2), np.uint32)
    masks[..., 0] = (((one < other) & (other < n)) * bits).sum(axis=2)
    np.bitwise_or.at(masks[..., 1], (np.searchsorted(masked, number), low), bits[low ^ high])
    masks[..., 0] &= ~masks[..., 1]
    table = np.column_stack([first, second, np.full((len(first), 2), -1)])
    table[masked, 2] = 2 * width * np.arange(len(masked))
    masked_first = np.argsort(table[:, 2] < 0, kind="stable")  # so the slower are spread evenly
    return table[masked_first], masks.view(np.int32)
