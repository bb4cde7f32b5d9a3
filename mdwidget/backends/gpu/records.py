"""What kernels take. Their annotations give both the compiled signature and the order of launch arguments.

In a kernel `float` is the simulation's precision and `int` has 32 bits. A slot is an atom's place
in the sorted arrays, and its id is its index in the System.
"""

from typing import Annotated, Any, NamedTuple

Reals = Annotated[Any, "real"]
Doubles = Annotated[Any, "float64"]
Ints = Annotated[Any, "int32"]
Longs = Annotated[Any, "int64"]
Vector = tuple[float, float, float]
Cell = tuple[int, int, int]

# The control block, through which kernels steer one another with no word from the host. A run of
# n steps has the phases 0 to n: phase p finishes step p with the forces at its end, and starts the next.
PHASE = 0  # two places, in turn: a launch reads one and writes the other
STALE = 2  # two places, by the phase's parity: a phase that needs a new neighbour list
BUILT = 4  # the phase for which the list was last built
NEEDED = 5  # the longest column of the list that did not fit
EXPLODED = 6  # the phase that runaway atoms keep from starting
LAST = 7
FRONT = 8  # which half of `positions` phase 0 reads
FIRST_DRAW = 9
SEED = 10
REBUILDS = 11
BARRIER = 12  # two counters
CONTROL_SIZE = 14
NEVER = 2**40

CELL_GROUP = 256  # cells that one warp adds up


class Atoms(NamedTuple):
    n: int
    positions: Reals  # two halves of rows (x, y, z, first column): a step reads one and writes the other
    velocities: Reals  # rows (x, y, z, inverse mass)
    origins: Reals  # rows: the positions when the list was built
    properties: Reals  # rows: the other four columns
    heat: Reals
    ids: Ints
    slots: Ints  # by id
    images: Ints  # by id, three each
    first_columns: Reals  # by id
    other_columns: Reals  # rows by id


class Space(NamedTuple):
    """Positions are stored from `origin`, within half a length of it. An open direction has length 0."""

    lengths: Vector
    inverse_lengths: Vector
    origin: Vector


class Lists(NamedTuple):
    """Each of an atom's threads has a column of rows of four neighbours, padded with the atom itself."""

    entries: Ints
    counts: Ints  # rows in each thread's column
    capacity: int
    lane_bits: int  # an atom has 2**lane_bits threads
    radius: float
    stale_distance2: float
    skipped_starts: Ints  # by id
    skipped_ids: Ints


class Grid(NamedTuple):
    """Cells tile all space, and repeat every `bins` cells, so that a sparse system needs no more of them."""

    cells_per_length: Vector
    bins: Cell
    filled: Ints
    group_filled: Ints
    starts: Ints
    cell_of: Ints
    rank: Ints
    members: Ints


class Field(NamedTuple):
    constants: Reals
    table: Reals
    row_starts: Ints  # by id
    rows: Ints  # two rows each: the ids; and (kind, this atom's place, where its values start, atoms)
    values: Reals
    mesh_forces: Reals  # rows by slot


class MeshArrays(NamedTuple):
    shape: Cell
    alpha: float
    charges: Reals  # by id
    spline: Reals
    moduli: Reals  # along x, then y, then z
    units_per_charge: float
    units: Longs  # charges are added as integers, whose sum does not depend on the order of the threads
    values: Reals  # the charge at each point, and later the potential
    spectrum: Reals  # real and imaginary parts in turn


class SparseRows(NamedTuple):
    starts: Longs  # by id: how many 3x3 blocks the atoms before it have
    row_starts: Ints
    columns: Ints
    values: Reals


class Stepping(NamedTuple):
    dt: float
    damping: float
    noise: float  # sqrt((1 - damping^2) kT)
    z_freedom: float  # 0 in two dimensions
