"""The stages of a tuple, which one block runs in double precision. It leaves forces for the atoms' threads.

A tile is a warp's worth of one sum's rows. Every sum is taken in an order that no launch's shape changes.
"""

from typing import Any

from numba import float64, int32

from ....compiler.stages import CELL_VIRIAL_AT, MOST_SUMS, TIMES_AT, WORK_AT
from ....forces.stages import Domain
from ....integrate.variables import PLANES, ROW, VECTORS
from ..control_block import CLOCK, FRONT, REOPEN, STAGE_BITS, TICKS
from ..intrinsics.primitives import device, exchange, gpu, like, load4, place_in_block, warp_size
from ..records import CELL_ROW, FIRST_WARP_ROW, TENSOR, VIRIAL_ROWS, Atoms, Box, Doubles, Longs, Stages
from .clock import step_is_ready
from .externals import stage_gradient, stage_scalars, stage_sums
from .space import add_scaled, buffer, layers_away, minus, put, sum_over_lanes, vector_at, vector_over_lanes
from .tensors import add_symmetric, no_tensor, put_symmetric

_CHAIN, _AROUND = int(Domain.CHAIN), int(Domain.AROUND)


@device
def wide_position(identity: int, front: Any, atoms: Atoms) -> Any:
    x = load4(front, atoms.slots[identity])
    return float64(x[0]), float64(x[1]), float64(x[2])


@device
def link_of(row: int, domain: int, centre: int, front: Any, atoms: Atoms, stages: Stages) -> Any:
    """A row's point; or in a chain, what it adds to the point before. Padding gives zero."""
    atom, other, variables = stages.links[2 * row], stages.links[2 * row + 1], stages.variables
    tail = d = float64(0), float64(0), float64(0)
    if atom >= 0:
        if domain == _AROUND:
            tail = variables[centre], variables[centre + 1], variables[centre + 2]
        d = minus(
            wide_position(atom, front, atoms), tail if other < 0 else wide_position(other, front, atoms)
        )
        for at in range(2 * ROW, -ROW, -ROW):
            boxes = layers_away(d, vector_at(variables, PLANES + at))
            d = add_scaled(d, -boxes, vector_at(variables, VECTORS + at))
    return add_scaled(tail, float64(1), d)


@device
def running_vector(v: Any, lane: int) -> Any:
    """The sum over this lane and those before it."""
    through, total, bit = v, v, 1
    while bit < warp_size():
        partner = exchange(total[0], bit), exchange(total[1], bit), exchange(total[2], bit)
        through = add_scaled(through, float64((lane & bit) != 0), partner)
        total, bit = add_scaled(total, float64(1), partner), 2 * bit
    return through


@device
def span_tile(tile: int, lane: int, front: Any, atoms: Atoms, stages: Stages) -> None:
    """The vector that a chain's tile adds up to, for the tiles after it."""
    domain, _, _, centre = load4(stages.sums, 2 * stages.kinds[tile])
    if domain == _CHAIN:
        link = link_of(tile * warp_size() + lane, domain, centre, front, atoms, stages)
        span = vector_over_lanes(link, warp_size())
        if lane == 0:
            put(stages.spans, tile, span, float64(0))


@device
def sum_tile(tile: int, lane: int, front: Any, atoms: Atoms, stages: Stages) -> None:
    """A sum that has no other tile goes straight to its variables."""
    kind, row, one = stages.kinds[tile], tile * warp_size() + lane, float64(1)
    (domain, first, count, centre), shape = load4(stages.sums, 2 * kind), load4(stages.sums, 2 * kind + 1)
    point, terms = link_of(row, domain, centre, front, atoms, stages), gpu.local.array(MOST_SUMS, float64)
    if domain == _CHAIN:
        before = float64(0), float64(0), float64(0)
        for earlier in range(shape[0] + lane, tile, warp_size()):
            before = add_scaled(before, one, load4(stages.spans, earlier))
        point = add_scaled(running_vector(point, lane), one, vector_over_lanes(before, warp_size()))
    put(stages.points, row, point, one)
    at = shape[2] + (row - shape[0] * warp_size()) * shape[3]
    stage_sums(kind, point[0], point[1], point[2], stages.values, at, stages.variables, terms)
    for k in range(count):
        total = sum_over_lanes(terms[k] if stages.links[2 * row] >= 0 else float64(0), warp_size())
        if lane == 0 and shape[1] - shape[0] == 1:
            stages.variables[first + k] = total
        elif lane == 0:
            stages.partial[tile * MOST_SUMS + k] = total


@device
def fold_tiles(kind: int, k: int, stages: Stages) -> None:
    (_, first, count, _), (start, end, _, _) = load4(stages.sums, 2 * kind), load4(stages.sums, 2 * kind + 1)
    if k < count and end - start > 1:
        total = float64(0)
        for tile in range(start, end):
            total += stages.partial[tile * MOST_SUMS + k]
        stages.variables[first + k] = total


@device
def pull_member(member: int, virial: Any, stages: Stages) -> Any:
    """An atom's force, from every row that it is in. Returns the virial with theirs added."""
    force = float64(0), float64(0), float64(0)
    for entry in range(stages.member_starts[member], stages.member_starts[member + 1]):
        kind, row, at, sign = load4(stages.entries, entry)
        point = load4(stages.points, row)
        gradient = stage_gradient(kind, point[0], point[1], point[2], stages.values, at, stages.variables)
        force = add_scaled(force, float64(-sign), gradient)
        virial = add_symmetric(virial, float64(-1 if sign > 0 else 0), point, gradient)
    model = stages.forces[0]  # only for its type
    narrow = like(model, force[0]), like(model, force[1]), like(model, force[2])
    put(stages.forces, stages.members[member], narrow, like(model, 0))
    return virial


@device
def fetch_ahead(thread: int, front: Any, atoms: Atoms, stages: Stages) -> None:
    """Bring the start of each array into the cache at once. The stages would go through them one by one."""
    ints = stages.levels[min(8 * thread, stages.n_ints - 1)] | atoms.slots[min(8 * thread, atoms.n - 1)]
    reals = stages.variables[min(4 * thread, stages.n_doubles - 1)] + front[min(8 * thread, 4 * atoms.n - 1)]
    if ints == -(2**31) and reals == 0:  # never, but it keeps the loads
        stages.spans[0] = 0


@device
def run_stages(
    front: Any, tick: int, counts_work: bool, with_virial: bool,
    atoms: Atoms, box: Box, stages: Stages, virials: Doubles,
) -> None:  # fmt: skip
    """All of a block's threads call it. `tick` is the row of the times."""
    (_, thread, width), variables = place_in_block(), stages.variables
    warp, lane, warps = int32(thread // warp_size()), int32(thread % warp_size()), width // warp_size()
    if warp < 2:
        for k in range(thread, TIMES_AT + 3, min(width, 2 * warp_size())):
            variables[k] = float64(box.values[k]) if k < TIMES_AT else stages.times[3 * tick + k - TIMES_AT]
    else:
        fetch_ahead(thread - 2 * warp_size(), front, atoms, stages)
    gpu.syncthreads()
    for level in range(stages.n_levels):
        first_tile, end_tile, first_kind, end_kind = load4(stages.levels, level)
        has_long_sum = end_tile - first_tile > end_kind - first_kind
        if has_long_sum and stages.has_chains:
            for tile in range(first_tile + warp, end_tile, warps):
                span_tile(tile, lane, front, atoms, stages)
            gpu.syncthreads()
        for tile in range(first_tile + warp, end_tile, warps):
            sum_tile(tile, lane, front, atoms, stages)
        gpu.syncthreads()
        if has_long_sum:
            for job in range(first_kind * MOST_SUMS + thread, end_kind * MOST_SUMS, width):
                fold_tiles(job // MOST_SUMS, job % MOST_SUMS, stages)
            gpu.syncthreads()
        if thread == 0:
            stage_scalars(level, variables, stages.table)
        gpu.syncthreads()
    virial = no_tensor(float64(0))
    for member in range(thread, stages.n_members, width):
        virial = pull_member(member, virial, stages)
    if counts_work and thread == 0:
        stages.work[0] += variables[WORK_AT]
    if with_virial:
        put_symmetric(virials, TENSOR * (FIRST_WARP_ROW + warp), virial, float64(1), lane == 0)
        for k in range(thread, TENSOR, width):
            virials[TENSOR * CELL_ROW + k] = variables[CELL_VIRIAL_AT + k]
        for k in range(TENSOR * (FIRST_WARP_ROW + warps) + thread, TENSOR * VIRIAL_ROWS, width):
            virials[k] = 0


def before_step(
    atoms: Atoms, box: Box, stages: Stages, virials: Doubles, control: Longs, parity: int
) -> None:
    """Where the step's kernel cannot run them itself. It does nothing if that kernel is going to wait."""
    clock = control[CLOCK + parity]
    if step_is_ready(control, parity) and clock & REOPEN != REOPEN:
        phase = clock >> STAGE_BITS
        front, closes = buffer(atoms, control[FRONT] + phase), (clock & REOPEN == 0) & (phase > 0)
        run_stages(front, int32(phase * control[TICKS]), closes, True, atoms, box, stages, virials)


def measure(atoms: Atoms, box: Box, stages: Stages, virials: Doubles, which: int) -> None:
    run_stages(buffer(atoms, which), int32(0), False, True, atoms, box, stages, virials)
