"""The interface that every backend implements."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..base import memory
from ..base.checks import Floats, Indices
from ..compiler.hessian import Curvature
from ..compiler.program import Arguments, Program, StageArguments
from ..compiler.stages import stage_facts
from ..compiler.step import Step, StepProgram, compile_step, step_facts
from ..forces.parts import HostPart, Parts
from ..integrate import variables
from ..integrate.integrators import VelocityVerlet
from ..model.box import Cell, cell_of
from ..model.system import System
from .descent import DescentVectors
from .observer import Observer

# An atom this far (nm) from where it was when the neighbour list was built has exploded, as has one at NaN.
RUNAWAY_DISTANCE = 1e6
MOST_ROWS = 256  # atoms in one call of `rows` or `set_rows`
_MOST_WATCHED = 2**17  # positions
# What kernels take from outside their own package, and so belongs in the keys of their cache.
SHARED_FACTS = RUNAWAY_DISTANCE, variables.NAMES, variables.MOST_PASSES, step_facts(), stage_facts()


@dataclass(frozen=True)
class Kernels:
    """A program compiled for one backend."""

    code: Any  # with the `step` and the `tilted` that it is for
    seconds: float
    cached: bool


@dataclass(frozen=True)
class Measurement:
    energies: Floats  # one per name of the program
    virial: Floats  # (3, 3), of all but the external rows
    impulse: Floats  # (3, 3): the virial of the jumps at plain cutoffs
    jump: float  # what the pairs inside plain cutoffs would lose on leaving them
    kinetic: float
    work_ahead: float  # by how much the time alone will change the energy in the next half step
    variables: Floats  # of the stages, if there are any


class Clock(NamedTuple):
    """The time at one step, and the time step from there on."""

    step: int
    time: float
    dt: float

    def at(self, steps: Any) -> Any:
        return self.time + (steps - self.step) * self.dt


@dataclass(frozen=True, eq=False)
class Watch:
    """Atoms whose positions are copied out at every `period`th step, while the steps go on."""

    atoms: Indices
    period: int

    def due(self, step: int, steps: int) -> range:
        """Among so many steps after this one."""
        return range(step + self.period - step % self.period, step + steps + 1, self.period)

    @property
    def room(self) -> int:
        """The most frames of one call of an engine."""
        return max(_MOST_WATCHED // len(self.atoms), 1)


class Advanced(NamedTuple):
    steps: int
    heat: float  # the kinetic energy that the moves' friction and noise added
    work: float = 0.0  # of the time, from half a step after the start to half a step after the end
    watched: Floats | None = None  # (frames, atoms, 3), at any image and from any origin


def tensor_of(sums: Floats) -> Floats:
    """The symmetric matrix of xx, yy, zz, xy, xz and yz."""
    return np.asarray(sums)[[[0, 3, 4], [3, 1, 5], [4, 5, 2]]]


def same_layout(given: Any, own: dict[str, Any]) -> bool:
    """Whether arrays from a file are finite, and have the names, shapes and types of an engine's own."""

    def fits(array: Any, model: Any) -> bool:
        alike = isinstance(array, np.ndarray) and (array.shape, array.dtype) == (model.shape, model.dtype)
        return alike and bool(np.isfinite(array).all())

    return isinstance(given, dict) and given.keys() == own.keys() and all(fits(given[k], own[k]) for k in own)


class Exploded(Exception):  # noqa: N818 (a signal between layers; users see UnstableError)
    """Atoms ran away. The engine's state is unusable until `restore` or `load`."""


class Derivatives(ABC):
    """Second derivatives of all but the Ewald mesh, at one configuration, in arrays of the module `xp`."""

    xp: Any
    solves_on_device = False  # whether `xp` is a device's, and has sparse products and an eigensolver

    @abstractmethod
    def jvp(self, direction: Any) -> Any:
        """(N, 3): the change of the forces along a displacement."""

    @abstractmethod
    def hessian(self) -> Any:
        """SciPy's compressed sparse rows, (3N, 3N). An entry may come in several pieces."""

    def free_bytes(self) -> int:
        """The free memory where the arrays of `xp` live."""
        return memory.free_bytes()

    def hessian_on_device(self) -> Any:
        return self.hessian()

    def sparse_on_device(self, matrix: Any) -> Any:
        return matrix

    def dense_hessian(self) -> Any:
        return self.hessian().toarray(order="C")


class Engine(ABC):
    """Positions, velocities and neighbour lists on one device. One thread at a time, except `compile`.

    The same calls give the same bits, however the steps are divided among calls to `advance`, and
    whatever is read in between. An engine sorts and wraps atoms as it likes; the arrays that it
    takes and returns are float64, unwrapped, and in the System's order.

    `inverse_mass` is zero for an atom that never moves. In two dimensions nothing moves along z.
    """

    def __init__(
        self, system: System, inverse_mass: Floats, dimensions: int, precision: str, seed: int
    ) -> None:
        self.system, self.inverse_mass, self.dimensions = system, inverse_mass, dimensions
        self.precision, self.seed = precision, seed
        self.derivative_precision = precision
        self.time = self.dt = 0.0  # for the energies that depend on the time
        self.shears = False  # whether steps may tilt the box
        # What `compile` gets ready for. Another kind of step or box is compiled for when it comes.
        self.expected = compile_step(VelocityVerlet().moves()).program, cell_of(system.box, dimensions).tilted

    @staticmethod  # noqa: B027 (the CPU's list shrinks to fit)
    def check_room(system: System, reach: float, parts: Parts, precision: str) -> None:
        """Raise MemoryError, with an estimate, if such an engine would not fit. Allocates nothing."""

    @abstractmethod
    def compile_for(self, program: Program, step: StepProgram, tilted: bool) -> Kernels:
        """Compile or fetch from the cache. Touches no state, so any thread may call it at any time."""

    def compile(self, program: Program) -> Kernels:
        return self.compile_for(program, *self.expected)

    def expects(self, kernels: Kernels) -> bool:
        """Whether they are for the kind of step and of box that `compile` gets ready for."""
        return (kernels.code.step, kernels.code.tilted) == self.expected

    @abstractmethod
    def install(self, program: Program, kernels: Kernels, arguments: Arguments) -> None:
        """Use these forces from now on. Called after the first `load`."""

    @abstractmethod
    def update_stages(self, arguments: StageArguments) -> None:
        """Replace the variables and the table of the installed stages."""

    @abstractmethod
    def set_time(self, time: float, dt: float) -> None: ...

    @abstractmethod
    def load(self, positions: Floats, velocities: Floats, cell: Cell) -> None:
        """Replace the state. To take steps from, it must satisfy the constraints, with sites in place."""

    @abstractmethod
    def positions(self) -> Floats: ...

    @abstractmethod
    def velocities(self) -> Floats: ...

    @abstractmethod
    def rows(self, name: str, atoms: Indices) -> Floats:
        """A few atoms' "positions" or "velocities", with the bits that the whole array has."""

    @abstractmethod
    def set_rows(self, name: str, atoms: Indices, values: Floats) -> None:
        """Replace those of a few distinct atoms. A velocity is zero along any axis that is not free."""

    def translate(self, shift: Floats) -> bool:
        """Move all atoms alike by a little, if that is cheaper than loading them. Says whether it has."""
        return False

    def copy_positions(self) -> Floats:
        """An array that holds the present positions after `finish_copies`, whatever steps come between."""
        return self.positions()

    def finish_copies(self) -> None:  # noqa: B027
        """Wait for what `copy_positions` has started."""

    @abstractmethod
    def advance(
        self,
        steps: int,
        step: Step,
        first_draw: int,
        variables: Floats | None = None,
        clock: Clock | None = None,
        watch: Watch | None = None,
    ) -> Advanced:
        """Take whole steps, numbered from `first_draw`; fewer if a global operation halts.

        Those operations work on `variables`, whose cell the engine fills in. Without a clock the time stands
        still. A watch needs steps that strain nothing. Raises Exploded, and never crashes or hangs, when
        atoms run away.
        """

    @property
    @abstractmethod
    def cell(self) -> Cell:
        """The one that was loaded, as the steps have strained it."""

    @abstractmethod
    def measure(self) -> Measurement:
        """Sums over the present state, accumulated in double precision. They may be infinite or NaN."""

    def _add_other_energies(
        self, energies: Floats, program: Program, variables: Floats, hosts: Sequence[tuple[int, HostPart]]
    ) -> Floats:
        """Add those of the stages and of the host's parts, each at its slot. Returns the latter's virial."""
        virial = np.zeros((3, 3))
        for slot, place in program.stages.energies if program.stages else ():
            energies[slot] += variables[place]
        for slot, host in hosts:
            result = host.evaluate(self.positions(), self.cell, True)
            energies[slot], virial = energies[slot] + result.energy, virial + result.virial
        return virial

    @abstractmethod
    def forces(self) -> Floats:
        """A virtual site's is added to its parents', and is in its own row too."""

    @abstractmethod
    def derivatives(self, curvature: Curvature, program: Program, arguments: Arguments) -> Derivatives:
        """Of the installed forces, good until the state or the forces next change."""

    @abstractmethod
    def descent_vectors(self, count: int, scale: Floats) -> DescentVectors:
        """So many vectors of zeros, for a minimiser."""

    @abstractmethod
    def observer(self) -> Observer:
        """For analyses. It follows the state as that changes."""

    @abstractmethod
    def kinetic_energy(self) -> float:
        """As in `measure`, but without evaluating any force."""

    @abstractmethod
    def checkpoint(self) -> None:
        """Remember positions, velocities and box, cheaply and without changing the trajectory."""

    @abstractmethod
    def restore(self) -> None:
        """Go back to the last checkpoint."""

    def export(self) -> dict[str, Any]:
        """Take a checkpoint, and give it as NumPy arrays. A release may change their layout."""
        return {}

    def resume(self, arrays: dict[str, Any]) -> bool:
        """After `load` and `install` of the same state, take up an `export` so as to go on bit for bit.

        The arrays come from a file. If their names, shapes, types or indices do not fit, nothing changes
        and the answer is False.
        """
        return False
