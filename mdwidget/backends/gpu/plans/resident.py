"""The plan for small systems."""

from __future__ import annotations

import functools
import math
from typing import TYPE_CHECKING, Any, ClassVar

from ..control_block import NEVER, OPERATIONS, PAUSE, PERIODS
from ..kernels import resident
from ..records import Stepping
from .base import FAR, Launches, Plan

if TYPE_CHECKING:
    from ..device import Device


class Resident(Plan):
    """Many steps in one cooperative launch. The list has room for every pair, so it cannot overflow.

    A launch ends where a global operation is due. Launches and operations then take turns, in a CUDA graph.
    """

    STEP_KERNEL: ClassVar[Any] = resident.run
    FEWEST_STEPS = 16
    ATOMS_PER_PROCESSOR = 40
    SMALLEST_BLOCK = 256
    FEWEST_SORTED = 1000  # atoms: a multiprocessor reads all of a smaller system anyway
    SORT_EVERY, FIRST_SORT = 8192, 256  # steps
    TURNS_PER_GRAPH = 16, 2  # both even, so that a graph ends on the parity that it began with
    skin_share = 0.25

    @classmethod
    def suits(cls, device: Device, n_atoms: int) -> bool:
        return device.cooperative and n_atoms <= cls.ATOMS_PER_PROCESSOR * device.processors

    def use(self, launches: Launches, reach: float) -> None:
        super().use(launches, reach)
        kernel = launches.kernel
        self._spare_blocks = int(launches.runs_stages and self.device.processors > 1)
        n, warp, processors = self.state.count, self.device.warp, self.device.processors - self._spare_blocks
        lane_bits = min(warp, processors * (kernel.most_threads // warp * warp) // n).bit_length() - 1
        self._allocate(lane_bits, math.ceil(n / (4 << lane_bits)))
        evenly = math.ceil((n << lane_bits) / (processors * warp)) * warp
        self._block = min(max(evenly, self.SMALLEST_BLOCK), kernel.most_threads)

    def steps_before_sorting(self, draw: int) -> float:
        """Sorts come at fixed steps, so that the order does not depend on how a run is divided."""
        if self.state.count < self.FEWEST_SORTED or not 0 < self.lists.radius < FAR:
            return math.inf
        return (self.FIRST_SORT - draw) % self.SORT_EVERY

    def most_steps(self, draw: int) -> float:
        return min(self.limit.steps, 1 + self.steps_before_sorting(draw + 1))

    def _bind_steps(self, how: Stepping, arguments: tuple[Any, ...]) -> None:
        kernel, threads = self.launches.kernel, self.state.count << self.lists.lane_bits
        threads += self._block * self._spare_blocks
        self._steps = [
            [self.device.launcher(kernel, threads, *arguments, parity, block=self._block, cooperative=True)]
            for parity in (0, 1)
        ]

    def _launch(self, control: list[int], phases: int) -> int:
        if control[PAUSE] == NEVER:
            self._steps[0][0]()
            return 1
        periods = control[PERIODS : PERIODS + control[OPERATIONS]]
        flags = (operation.routine is not None for operation in self.launches.step.operations)
        turns = 1 + sum(
            math.ceil((phases - 1) / period) for period, own in zip(periods, flags, strict=True) if own
        )
        two = [*self._steps[0], *self._operations[1], *self._steps[1], *self._operations[0]]
        while turns > 0:
            count = self.TURNS_PER_GRAPH[turns < self.TURNS_PER_GRAPH[0]]
            self._replay(count, functools.partial(two.__mul__, count // 2))
            turns -= count
        return 0
