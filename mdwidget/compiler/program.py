"""A tuple of interactions, split into its structure, which is compiled, and its numbers, which are not."""

from __future__ import annotations

from dataclasses import dataclass

from ..base.checks import Floats, Indices
from ..expr.graph import Real
from ..forces.geometry import Geometry
from ..forces.parts import HostPart, MeshPart
from ..forces.stages import Sums
from .ir import Routine
from .many_body import AtomPass
from .stages import StageProgram
from .timetable import Timetable
from .triplets import ArmRoutines

MOST_COLUMNS = 29


@dataclass(frozen=True, eq=False)
class ListedRoutine:
    """The energy of one row of atoms, which counts towards `names[slot]` of the program.

    Inputs are ax, ay, az, bx, ... : the minimum-image vectors from each atom of the row to the
    next, or for a single atom its unwrapped position. Outputs are "energy", then "gradient_ax" and
    so on, the energy's derivative by each input. The force on the row's k-th atom is gradient k
    minus gradient k - 1, and the virial is minus the sum of gradient times vector. On a single atom
    the force is minus the gradient, and there is no virial. One that depends on the time gives its
    "work" too. A compound geometry names its own vectors, and says which atoms they join.
    """

    routine: Routine
    geometry: Geometry
    slot: int

    @property
    def atoms(self) -> int:
        return self.geometry.atoms


@dataclass(frozen=True, eq=False)
class Program:
    """Straight-line code for exactly one set of terms. Equal `source` means equal code.

    The pair routines take "r2", which must be above zero, and "<column>_i" and "<column>_j" for
    some of `columns`. The force on atom i is force_over_r * (x_i - x_j). They give zero beyond a
    cutoff, but a term without one gives something at any distance. Both are None with no pair term.
    "impulse_over_r" is the force that the jump at a plain cutoff stands for, spread over a shell inside it.
    """

    names: tuple[str, ...]  # sorted, so that the order of clicks does not matter
    columns: tuple[str, ...]  # the properties that differ between atoms, and the arrays that passes fill
    pair_force: Routine | None  # outputs "force_over_r"
    pair_energies: Routine | None  # outputs "force_over_r", "jump", "impulse_over_r", and "energy_<slot>"
    listed: tuple[ListedRoutine, ...]
    mesh_slots: tuple[int, ...]  # for each Ewald mesh, the name that its energy counts towards
    constants: tuple[Real, ...]
    source: str
    stages: StageProgram | None = None
    passes: tuple[AtomPass, ...] = ()  # that fill columns, before the forces
    host_slots: tuple[int, ...] = ()  # as for the meshes
    timed_constants: int | None = None  # how many a Timetable has; None if nothing depends on the time
    triplets: ArmRoutines | None = None
    compounds: tuple[ListedRoutine, ...] = ()
    skipped_force: Routine | None = None  # as `pair_force`, for the excluded and special pairs
    atom_energies: tuple[tuple[int, int], ...] = ()  # each slot whose energy is the sum of a column, and that
    has_cutoff: bool = True  # whether every term that takes neighbours does

    @property
    def rows_are_driven(self) -> bool:
        return any("work" in each.routine.outputs for each in self.listed)

    @property
    def has_jumps(self) -> bool:
        routine = self.pair_energies
        return routine is not None and routine.steps[routine.outputs["impulse_over_r"]].op != "literal"


@dataclass(frozen=True, eq=False)
class Rows:
    indices: Indices  # (rows, atoms), into the System; there is at least one row
    values: Floats  # (rows, parameters)
    is_stress: bool = (
        True  # whether a barostat counts their virial: not a uniform field's, nor a lone spring's
    )


@dataclass(frozen=True, eq=False)
class StageArguments:
    sums: tuple[Sums, ...]  # for their rows, in the order of the StageProgram's
    variables: Floats
    table: Floats


@dataclass(frozen=True, eq=False)
class Arguments:
    """The numbers that go with a Program."""

    constants: Floats  # may be empty, as may `table`
    table: Floats  # values by pair of species, and tabulated functions
    columns: Floats  # (atoms, columns), in the System's order
    rows: tuple[Rows, ...]  # one per listed routine
    meshes: tuple[MeshPart, ...]
    reach: float  # the longest cutoff: 0 with no pair term, infinite if a term has none
    stages: StageArguments | None = None
    hosts: tuple[HostPart, ...] = ()
    timetable: Timetable | None = None  # it overrides the first constants
    compounds: tuple[Rows, ...] = ()  # one per compound routine
