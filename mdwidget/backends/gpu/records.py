"""The kernels' arguments. Annotations give both the compiled signature and the order of launch arguments.

In a kernel `float` is the simulation's precision and `int` has 32 bits. A slot is an atom's place in the
sorted arrays, and its id is its index in the System. A row is four numbers, and a link is one constraint.

A field that may be None is so in a rectangular box, and a kernel is compiled for one kind of box or the
other. Numba drops the branch that the kind rules out, provided that `is None` tests a function's argument.
"""

from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from ...compiler.step import MOST_CONSTANTS
from ...integrate.variables import CELL_SIZE

Reals = Annotated[Any, "real"]
Doubles = Annotated[Any, "float64"]
Ints = Annotated[Any, "int32"]
Longs = Annotated[Any, "int64"]
Vector = tuple[float, float, float]
Matrix = tuple[Vector, Vector, Vector]
Cell = tuple[int, int, int]
REAL_NAMES = {"single": "float32", "double": "float64"}
FIRST_CONSTANTS, MOST_TILED_PASSES = 24, 3
if TYPE_CHECKING:
    FirstConstants = tuple[float, ...]
    MoveConstants = tuple[float, ...]
else:
    MoveConstants = tuple[(float,) * MOST_CONSTANTS]
    FirstConstants = tuple[(float,) * FIRST_CONSTANTS]

ARM_STRIDE = 64
OCTET = 8
CELL_GROUP = 256  # cells that one warp adds up
STEP_SUMS, MESH_SUMS = 12, 7  # in a warp's row: a symmetric virial, and then a symmetric impulse or an energy
# `ForceArrays.virials` has symmetric tensors: the host's, the stages' through the cell, and their warps'.
TENSOR, HOST_ROW, CELL_ROW, FIRST_WARP_ROW, VIRIAL_ROWS = 6, 0, 1, 2, 34
# In `Box.values`, after the cell. Since the list was built: by what share a distance may have shrunk; the
# number of strains, up to 2; and after the first the cell that the list was built in.
SHRINKAGE, STRAIN_COUNT, AT_BUILD = CELL_SIZE, CELL_SIZE + 1, CELL_SIZE + 4


class Atoms(NamedTuple):
    n: int
    positions: Reals  # two buffers of rows (x, y, z, first column): a step reads one and writes the other
    velocities: Reals  # rows (x, y, z, inverse mass)
    origins: Reals  # rows: the positions when the list was built
    fours: int
    properties: Reals  # so many times, a row for each slot: the other columns
    heat: Reals
    ids: Ints
    slots: Ints  # by id
    images: Ints  # by id, three each
    first_columns: Reals  # by id
    other_columns: Reals  # likewise by id


class Tilt(NamedTuple):
    """As in `model.box.Cell`."""

    vectors: Matrix
    planes: Matrix
    reciprocal: Matrix
    longest_cutoff: float


class Space(NamedTuple):
    """Positions are stored from `origin`, as their nearest image to it. An open direction has length 0."""

    lengths: Vector  # the heights of a tilted box
    inverse_lengths: Vector
    origin: Vector
    tilt: Tilt | None


class Box(NamedTuple):
    """The cell lives in the device's memory, where steps can change it. A kernel reads it into a Space."""

    values: Reals  # as the first of a step's variables
    loaded: Space  # the same while no step changes it. As arguments, it takes neither loads nor registers.


class Lists(NamedTuple):
    """Each of an atom's threads has a column of rows of four neighbours, padded with the atom itself.

    In a half list an octet takes the atom's place. It has one count of entries, and rows as wide as a warp.
    """

    entries: Ints
    counts: Ints  # rows in each thread's column
    capacity: int
    lane_bits: int  # an atom has 2**lane_bits threads
    radius: float
    half_skin: float
    skipped_starts: Ints  # by id
    skipped_ids: Ints


class GridTilt(NamedTuple):
    """The cells of a tilted box are tilted like it."""

    reciprocal: Matrix  # x . reciprocal[k] counts cells along the box's vector k
    shear: Vector  # in cells: how far a step along vector 1 goes along 0; one along 2, along 0 and along 1


class Grid(NamedTuple):
    """What a kernel makes of the Bins in the present box."""

    cells_per_length: Vector
    bins: Cell
    tilt: GridTilt | None
    starts: Ints


class Bins(NamedTuple):
    """Cells tile all space, and repeat every `bins` cells, so that a sparse system needs no more of them."""

    cells_across: Vector  # the box or, along an open direction, a nm
    bins: Cell
    filled: Ints
    group_filled: Ints
    starts: Ints
    cell_of: Ints
    rank: Ints
    members: Ints


class Stages(NamedTuple):
    """As in `compiler.stages`. A kind is one of its sums, and a member is an atom that they pull."""

    n_levels: int
    n_members: int
    has_chains: int
    n_ints: int  # from `levels` on, which the next six follow in memory
    n_doubles: int  # likewise from `variables` on, with `values`
    levels: Ints  # rows: the range of tiles, and that of kinds
    # Two rows each: (domain, first variable, how many, centre) and (range of tiles, first value, width).
    sums: Ints
    kinds: Ints  # by tile
    links: Ints  # two ids for each row of a tile, as in `forces.stages.Sums`; -1 is padding
    members: Ints
    member_starts: Ints
    entries: Ints  # rows: the kind, the row, its first value, and -1 at a pair's tail or else 1
    is_member: Ints  # by id
    values: Doubles
    variables: Doubles
    table: Doubles
    times: Doubles  # three for each phase
    work: Doubles
    points: Doubles  # scratch, like the next two
    spans: Doubles
    partial: Doubles
    forces: Reals  # rows by id


class ForceArrays(NamedTuple):
    constants: Reals
    table: Reals
    row_starts: Ints  # by id
    # Two rows each: the ids, or one and `Rows.is_stress`; and (kind, this atom's place, first value, atoms).
    rows: Ints
    values: Reals
    mesh_forces: Reals  # rows by slot
    first_constants: FirstConstants  # as arguments, they take neither a load nor a register
    stages: Stages
    host_forces: Reals  # rows by id
    virials: Doubles
    timetable: Reals  # for each phase, the constants that listed rows read
    work: Doubles  # by slot
    compound_starts: Ints  # by id
    compounds: Ints  # rows: the kind, its first value, where its ends begin, and how many vectors
    compound_ends: Ints  # the ids of each vector's tail and head
    compound_values: Reals
    arm_units: Longs  # x, y and z, each by slot: the forces on the tips of arms, in fixed point
    arm_totals: Reals  # likewise of each atom's own arms: the force on it, the virial, and the energies


class Arms(NamedTuple):
    """The scratch of `kernels.triplets`, in which ARM_STRIDE threads interleave."""

    threads: int
    capacity: int  # arms
    scratch: Reals
    tips: Ints


class Tiles(NamedTuple):
    """As in `kernels.tiles`. A job is one atom's share of one listed or compound row."""

    n: int
    split_bits: int
    warps: int  # that take tiles
    first_with_jobs: int  # the warps from this one on take the jobs
    lane_bits: int  # so many threads add up an atom's rows
    stride: int  # the atoms, rounded up to whole warps
    size: int  # the rows of `partial`
    n_rows: int  # the first jobs, which are entries of `ForceArrays.rows`
    first_compound: int  # from here on they are the atoms of `ForceArrays.compounds`
    n_jobs: int
    tiles: Ints  # rows: the two warps of slots, and where its masks are, or -1 if it takes every pair
    masks: Ints  # two for each lane: the turns at which it has a plain pair, and a skipped one
    jobs: Ints
    places: Ints  # by job, in `shares`
    share_starts: Ints  # by slot
    partial: Reals  # `stride` rows for each warp of slots that an atom meets, and each part
    shares: Reals  # rows: a force and the work


class ListedRows(NamedTuple):
    """What `kernels.half_pairs.step` takes after the pairs: listed rows, and then perhaps each atom."""

    n_rows: int
    first_thread: int
    rows: Ints  # one of each row's entries in `ForceArrays.rows`, by kind


class ForceSums(NamedTuple):
    """The forces that `kernels.force_sums` takes."""

    sums: Doubles  # x, y and z, each by slot
    has_mesh: int
    mesh_forces: Reals


class SiteArrays(NamedTuple):
    n: int
    n_parents: int
    width: int
    weights: Reals  # so many for each site
    atoms: Ints  # rows: the ids of the site and of its parents
    parents: Ints  # each id once
    starts: Ints  # by parent
    entries: Ints  # three times a site's row, plus which of its parents this is


class MeshArrays(NamedTuple):
    shape: Cell
    alpha: float
    charges: Reals  # by id
    moduli: Reals  # along x, then y, then z
    units_per_charge: float
    patch_units_per_charge: float
    patch_shift: int  # the bits by which a patch's units are coarser, or 0 if they would be too coarse
    units: Longs
    values: Reals  # the charge at each point, and later the potential
    spectrum: Reals  # real and imaginary parts, interleaved


class SparseRows(NamedTuple):
    starts: Longs  # by id: how many 3x3 blocks the atoms before it have
    row_starts: Ints
    columns: Ints
    values: Reals


class Watched(NamedTuple):
    serial: int  # first, so that two of them compare unequal before their arrays are compared
    period: int  # zero with no watch
    atoms: int
    places: Ints  # by id: in a frame, or -1
    frames: Reals  # rows


class Moving(NamedTuple):
    serial: int  # as in Watched
    epsilon: float  # the last digit of 1
    places: Ints  # by id: among the atoms that move at a set velocity, or -1
    shifts: Doubles  # three for each of those
    work: Doubles


class Stepping(NamedTuple):
    drift_time: float
    constants: MoveConstants
    z_freedom: float  # 0 in two dimensions
    watch: Watched
    moving: Moving


class Centres(NamedTuple):
    """Clusters of constrained atoms, as in `model.constraints.Trees`, and what `find_centres` finds."""

    trees: int
    starts: Ints
    members: Ints
    parents: Ints
    offsets: Reals  # rows by id: from the centre of mass, and 1; or zeros for an atom in no cluster
    velocities: Reals  # rows by id: of the centre of mass


class Stress(NamedTuple):
    """What the last evaluation of the forces has left."""

    of_steps: Doubles
    step_rows: int
    of_meshes: Doubles
    mesh_rows: int
    of_others: Doubles  # `ForceArrays.virials`
    other_rows: int
    external: (
        Reals  # three rows by slot: the unwrapped position, and the external force that is stress or is not
    )
    has_external: int


class SmallClusters(NamedTuple):
    """Clusters of up to three constraints, padded to three and to four atoms; and the atoms with none."""

    n: int
    members: Ints  # four each; -1 is padding
    signs: Reals  # a row for each member: 1 where it is a constraint's first atom, -1 where its second
    ends: Ints  # two rows each: the constraints' first atoms, and their second
    couplings: Reals  # a row for each constraint: sum(sign * sign / mass) with each of the three; its length
    free_count: int
    free: Ints
    tolerance: float


class LargeClusters(NamedTuple):
    """A cluster's constraints come in batches, within which they share no atom."""

    member_starts: Ints
    members: Ints
    batch_starts: Ints  # by cluster
    link_starts: Ints  # by batch
    links: Ints  # rows: the two atoms' places in `members`, and their ids
    lengths: Reals
    bonds: Reals  # scratch, rows by link: the separation when the step began, and the length
    work: Reals  # scratch, rows by member: a velocity, and the inverse mass
    tolerance: float
