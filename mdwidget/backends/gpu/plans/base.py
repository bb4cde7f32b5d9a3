"""What the plans share: the neighbour list, and the loop that launches until the clock has run out."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....compiler.step import STRAINS, StepProgram
from ....model.system import System
from .. import memory
from ..constraints import Rattle
from ..control_block import BUILT, CLOCK, CONTROL_SIZE, EXPLODED, LAST, NEEDED, NEVER, STAGE_BITS, STALE
from ..kernels import measuring
from ..launch_limit import LaunchLimit
from ..mesh import Mesh
from ..operations import OperationKernels, Operations
from ..records import ARM_STRIDE, Arms, ForceArrays, Lists, Stepping
from ..sites import DeviceSites
from ..state import DeviceState

if TYPE_CHECKING:
    from ..device import Kernel, Launch

_EVERYWHERE = 1e15  # nm; its square still fits in single precision
FAR = 1e3  # nm
_WORTH_RELEASING = 2**26  # bytes
_SCRATCH_FOR_ARMS = 2**28  # bytes, in single precision


class Launches(NamedTuple):
    """What a plan is to launch for one tuple and one kind of step."""

    step: StepProgram
    kernel: Kernel
    field: ForceArrays
    meshes: list[Mesh]  # only the graph plan runs them
    mesh_sums: tuple[Any, int]
    rattle: Rattle | None  # likewise
    operations: tuple[Operations, OperationKernels] | None
    terms: int
    runs_stages: bool  # whether `kernel` does, in one more block
    stages: Kernel | None  # or else this one does, before it
    passes: tuple[Kernel, ...]  # one for each of the program's, and only in the graph plan
    ask_host: Callable[[int], None]  # for its forces at the positions in this buffer
    sites: DeviceSites | None  # only with `rattle`
    arms: tuple[Kernel, int] | None = None  # with how many numbers an arm has; only in the graph plan


class Plan(ABC):
    """Owns the neighbour list, and knows when it must be built anew."""

    STEP_KERNEL: ClassVar[Any]  # read it from the class, where it is not a bound method
    IMPULSE_KERNEL: ClassVar[Any] = measuring.impulses
    PAIR_KERNEL: ClassVar[Any] = None  # that measures the pairs, if they are not in each atom's own list
    FEWEST_STEPS: ClassVar[int]  # in a launch: few enough for any tuple on any card
    skin_share: float  # of the longest cutoff
    SKIN_WITH_MESH = 0.16  # such a tuple has hundreds of costly pairs for each atom
    SKIN_WITH_PASSES = 0.12  # and this one goes through them several times
    BLOCK_WITH_PASSES = 128  # their few long warps spread more evenly over the multiprocessors
    WAVES_OF_ARMS = 0.25  # threads with scratch for arms, as a share of those that the device holds at once

    def __init__(self, state: DeviceState, system: System) -> None:
        self.state, self.device = state, state.device
        self.control = self.device.zeros(CONTROL_SIZE, np.int64)
        skipped = [self.device.upload(array, np.int32) for array in system.excluded_partners]
        self.lists = Lists(None, None, 0, 0, -1.0, 0.0, *skipped)
        self._no_stresses = self.device.zeros(1, np.float64)
        self._arms: Arms | None = None
        self.stale = True
        self.limit = LaunchLimit(self.FEWEST_STEPS)
        self._unbind()

    def use(self, launches: Launches, reach: float) -> None:
        share = self.SKIN_WITH_PASSES if launches.passes else self.skin_share
        skin = (self.SKIN_WITH_MESH if launches.meshes else share) * reach
        radius = min(reach + skin, _EVERYWHERE)
        self.stale |= radius != self.lists.radius
        self.lists = self.lists._replace(radius=radius, half_skin=skin / 2 if 0 < reach < math.inf else FAR)
        self.launches = launches
        self.limit.reset()
        self._unbind()

    @property
    def step_threads(self) -> int:
        return self.state.count << self.lists.lane_bits

    @property
    def atom_lists(self) -> Lists:
        """For a kernel whose threads share atoms, and that takes pairs unless there is a PAIR_KERNEL."""
        return self.lists

    def full_lists(self) -> Lists:
        """With each atom's neighbours. The plan's own list must not be stale."""
        return self.lists

    def _list_shape(self, lane_bits: int) -> tuple[int, int]:
        """How many columns the list has, and how many entries are a row of one."""
        return self.state.count << lane_bits, 4

    def _allocate(self, lane_bits: int, capacity: int) -> None:
        if (lane_bits, capacity) == (self.lists.lane_bits, self.lists.capacity):
            return
        columns, width = self._list_shape(lane_bits)
        held = 4 * self.lists.capacity * math.prod(self._list_shape(self.lists.lane_bits))
        memory.check(self.device, self.state.count, 0, 4 * width * columns * (capacity + 1), held)
        self.stale = True
        counts = self.device.zeros(columns, np.int32)
        # By way of a list of one row, so that the old list and the new never take up memory together.
        for rows in (1, capacity):
            entries = self.device.zeros(width * columns * rows, np.int32)
            self.lists = self.lists._replace(
                entries=entries, counts=counts, capacity=rows, lane_bits=lane_bits
            )
            self._unbind()
            if held > _WORTH_RELEASING:
                self.device.release()

    def before_forces(self, which: int, parity: int) -> list[Launch]:
        """The passes and the arms, for the positions in buffer `which`, or with -1 for the next step's."""
        device, use, n = self.device, self.launches, self.state.count
        arguments = self.state.atoms, self.state.box, self.lists, use.field, which, self.control, parity
        block = min(self.BLOCK_WITH_PASSES, device.block)
        launches = [
            device.launcher(each, n << self.lists.lane_bits, *arguments, block=block) for each in use.passes
        ]
        if use.arms:
            (kernel, numbers), capacity = use.arms, 4 * self.lists.capacity << self.lists.lane_bits
            fitting = _SCRATCH_FOR_ARMS // (4 * (numbers + 1) * capacity)  # few, if another term reaches far
            threads = min(n, int(self.WAVES_OF_ARMS * device.threads), max(fitting, ARM_STRIDE))
            size = math.ceil(threads / ARM_STRIDE) * ARM_STRIDE * capacity
            if not self._arms or (self._arms.capacity, self._arms.scratch.size) != (capacity, size * numbers):
                self._arms = None  # so that the old and the new never take up memory together
                self._arms = Arms(
                    threads, capacity, device.zeros(size * numbers, device.real), device.zeros(size, np.int32)
                )
            launches.append(device.launcher(kernel, threads, *arguments, self._arms, block=block))
        return launches

    def steps_before_sorting(self, draw: int) -> float:
        """How many steps after the one with this number the host must sort the atoms."""
        return math.inf

    def most_steps(self, draw: int) -> float:
        """How many steps one call of `run` may take, from the one with this number."""
        return math.inf

    def _unbind(self) -> None:
        """Let go of all that refers to an earlier list, tuple or step."""
        self._bound: object = None
        self._graphs: dict[Hashable, Launch] = {}
        self._steps: list[list[Launch]] = []  # by parity, like the next
        self._operations: list[list[Launch]] = [[], []]
        self._rebuilds: list[list[Launch]] = []
        self._reopenings: list[list[Launch]] = []

    def _bind(self, how: Stepping) -> None:
        """A graph holds its arguments' values and addresses, so any change of them drops it."""
        state, stresses = self.state, self._no_stresses
        bound = (
            how,
            tuple(state.extent),
            state.cell.tilted if self.launches.step.any_has(STRAINS) else state.box.loaded,
        )
        if bound != self._bound:
            self._unbind()
            if self.launches.operations:
                (operations, kernels), use = self.launches.operations, self.launches
                needs = self.step_threads, self.lists, use.field, use.mesh_sums, self.control
                stresses, self._operations = operations.launches(use.step, kernels, *needs)
            arguments = self.state.atoms, self.state.box, self.lists, self.launches.field, how, stresses
            self._bind_steps(how, (*arguments, self.control))
            self._bound = bound

    def _replay(self, key: Hashable, launches: Callable[[], list[Launch]]) -> None:
        if key not in self._graphs:
            self._graphs[key] = self.device.capture(launches())
        self._graphs[key]()

    @abstractmethod
    def _bind_steps(self, how: Stepping, arguments: tuple[Any, ...]) -> None:
        """`arguments` are the first of the step's kernel."""

    @abstractmethod
    def _launch(self, control: list[int], phases: int) -> int:
        """Launch what about so many phases take, from parity 0. Returns the parity that comes next."""

    def run(self, control: NDArray[np.int64], how: Stepping) -> NDArray[np.int64]:
        """Run the phases that `control` asks for, and return the control block as they leave it."""
        control[STALE] = 0 if self.stale else -1
        self.device.write(self.control, control)
        while (first := int(control[CLOCK]) >> STAGE_BITS) <= control[LAST] and control[EXPLODED] == NEVER:
            self._bind(how)
            # A driver may send all that is queued to the card as one, so the limit is on all of it.
            self.limit.start()
            parity = self._launch(control.tolist(), int(control[LAST]) + 1 - first)
            control = self.device.read(self.control)
            control[CLOCK] = control[CLOCK + parity]
            if control[EXPLODED] == NEVER:  # or it has stopped early
                self.limit.finish(min(int(control[CLOCK]) >> STAGE_BITS, int(control[LAST])) - first)
            self.stale = bool(control[NEEDED])
            if self.stale:
                self._allocate(self.lists.lane_bits, int(1.25 * control[NEEDED]) + 1)
                control[NEEDED], control[BUILT] = 0, -1
            if self.stale or (parity and control[CLOCK] >> STAGE_BITS <= control[LAST]):
                self.device.write(self.control, control)
        return control
