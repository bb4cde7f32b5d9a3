"""All pairs of a many-body tuple in open space, each once, with many steps in one cooperative launch.

A tile is the pairs between two warps' worth of consecutive slots. At its turn k a lane takes its own atom of
the one, and atom lane ^ k of the other. Each tile leaves its sums in rows of its own, which are then added
in a fixed order. A `stage` is the number of a pass, or FORCES.
"""

import math
from typing import Any

from numba import int32

from ..control_block import BARRIER, CLOCK, EXPLODED, FRONT, LAST, PAUSE, REOPEN, STAGE_BITS, STAGES, TICKS
from ..intrinsics.primitives import (
    block_count,
    converge,
    device,
    exchange,
    gpu,
    grid_vote,
    load4,
    place_in_block,
    skip,
    store4,
    thread_index,
    warp_size,
    where,
)
from ..records import (
    MOST_TILED_PASSES,
    Atoms,
    Box,
    Doubles,
    ForceArrays,
    Lists,
    Longs,
    SmallClusters,
    Stepping,
    Tiles,
)
from .clock import halves_at
from .columns import pair_constants, properties_of
from .compound import compound_share
from .externals import (
    HAS_COMPOUNDS,
    HAS_ROWS,
    HAS_SKIPPED_FORCE,
    HAS_STAGES,
    PASSES,
    ROWS_ARE_DRIVEN,
    TERMS,
    WIDTHS,
    atom_values,
    listed_row,
    neighbour_sums,
    pair_force,
    real,
    skipped_force,
    skipped_sums,
)
from .four_sums import either, no_sums, only_if, plus
from .listed import add_share, row_constants, row_vectors
from .neighbours import build_from_all
from .rattle import move_cluster
from .space import add_scaled, buffer, length2, minus, put, sum_over_lanes
from .stages import run_stages
from .tensors import no_tensor

FORCES = MOST_TILED_PASSES
_AT_ONCE = 5  # rows that a thread fetches before it adds any; twice as many of one number


@device
def from_lane(terms: Any, turn: int, width: int) -> Any:
    """The first `width` terms of the lane that has this one's second atom."""
    zero = real(0)
    return (
        exchange(terms[0], turn) if width > 0 else zero,
        exchange(terms[1], turn) if width > 1 else zero,
        exchange(terms[2], turn) if width > 2 else zero,
        exchange(terms[3], turn) if width > 3 else zero,
    )


@device
def take_turn(
    sums: Any, stage: int, masked: bool, turn: int, me: Any, front: Any, atoms: Atoms, field: ForceArrays
) -> Any:
    """Add a pair to the sums of the lane's first atom and of its second.

    In a `masked` tile it evaluates both routines, which the assembler finds to have most in common.
    """
    x, mine, second, plain, skipped = me
    other, bit = int32(second ^ turn), int32(1 << turn)
    other, is_plain, is_skipped = (
        min(other, int32(atoms.n - 1)) if masked else other,
        plain & bit != 0,
        skipped & bit != 0,
    )
    y, constants = load4(front, other), pair_constants(field)
    d, theirs = minus(x, y), properties_of(other, y, atoms)
    if stage == FORCES:
        over_r = pair_force(length2(d), mine, theirs, constants, field.table)
        if masked:
            over_r = where(is_plain, over_r, real(0))
            if HAS_SKIPPED_FORCE:
                apart = skipped_force(length2(d), mine, theirs, constants, field.table)
                over_r = where(is_skipped, apart, over_r)
        own = over_r * d[0], over_r * d[1], over_r * d[2], real(0)
        back = from_lane(own, turn, 3)
        return plus(sums[0], own), plus(sums[1], (-back[0], -back[1], -back[2], real(0)))
    own, back = neighbour_sums(stage, length2(d), mine, theirs, constants, field.table)
    if masked:
        both = skipped_sums(stage, length2(d), mine, theirs, constants, field.table)
        own = either(is_skipped, both[0], only_if(is_plain, own))
        back = either(is_skipped, both[1], only_if(is_plain, back))
    return plus(sums[0], own), plus(sums[1], from_lane(back, turn, WIDTHS[min(stage, FORCES - 1)]))


@device
def take_turns(
    stage: int, masked: bool, turn: int, end: int, me: Any, front: Any, atoms: Atoms, field: ForceArrays
) -> Any:
    """Several at a time, which hide each other's waits."""
    sums = no_sums(), no_sums()
    while turn < end:
        converge()
        sums = take_turn(sums, stage, masked, turn, me, front, atoms, field)
        sums = take_turn(sums, stage, masked, int32(turn + 1), me, front, atoms, field)
        if not masked:
            sums = take_turn(sums, stage, masked, int32(turn + 2), me, front, atoms, field)
            sums = take_turn(sums, stage, masked, int32(turn + 3), me, front, atoms, field)
        turn = int32(turn + (2 if masked else 4))
    return sums


@device
def is_narrow(stage: int) -> bool:
    """Whether its rows hold one number."""
    return stage != FORCES and WIDTHS[min(stage, FORCES - 1)] == 1


@device
def leave(stage: int, sums: Any, row: int, tiles: Tiles) -> None:
    if is_narrow(stage):
        tiles.partial[row] = sums[0]
    else:
        store4(tiles.partial, row, sums)


@device
def tile_of(unit: int, tiles: Tiles) -> Any:
    return load4(tiles.tiles, min(int32(unit >> tiles.split_bits), int32(tiles.n - 1)))


@device
def sum_tile(
    stage: int, unit: int, tile: Any, lane: int, front: Any, atoms: Atoms, field: ForceArrays, tiles: Tiles
) -> None:
    """One of the tile's 2**split_bits parts, which share out its turns."""
    first, second, masks_at, _ = tile
    part, turns = int32(unit & ((1 << tiles.split_bits) - 1)), int32(warp_size() >> tiles.split_bits)
    one, other, start = (
        int32(first * warp_size() + lane),
        int32(second * warp_size() + lane),
        int32(part * turns),
    )
    atom, end = min(one, int32(atoms.n - 1)), int32(start + turns)
    x = load4(front, atom)
    mine = properties_of(atom, x, atoms)
    if masks_at >= 0:
        masks = skip(tiles.masks, masks_at + 2 * lane)
        sums = take_turns(stage, True, start, end, (x, mine, other, masks[0], masks[1]), front, atoms, field)
    else:
        sums = take_turns(stage, False, start, end, (x, mine, other, end, end), front, atoms, field)
    own = plus(sums[0], sums[1]) if first == second else sums[0]
    leave(stage, own, int32(((second << tiles.split_bits) + part) * tiles.stride + one), tiles)
    if first != second:
        leave(stage, sums[1], int32(((first << tiles.split_bits) + part) * tiles.stride + other), tiles)


@device
def row_share(
    job: int, tick: int, front: Any, atoms: Atoms, box: Box, field: ForceArrays, tiles: Tiles
) -> None:
    """One atom's share of one row. The jobs are sorted by the rows' kinds, so a warp takes one branch."""
    force, work = (real(0), real(0), real(0)), real(0)
    if HAS_ROWS:  # noqa: SIM102
        if job < tiles.n_rows:
            row = tiles.jobs[job]
            kind, place, values_at, size = load4(field.rows, 2 * row + 1)
            a, b, c = row_vectors(load4(field.rows, 2 * row), size, front, atoms, box.loaded)
            _, result = listed_row(
                kind, a, b, c, field.values, values_at, row_constants(tick, field), field.table
            )
            if ROWS_ARE_DRIVEN:
                work = where(place == 0, result[4], work)
            put(tiles.shares, tiles.places[job], add_share(force, place, size, result), work)
    if HAS_COMPOUNDS:  # noqa: SIM102
        if (job >= tiles.first_compound) & (job < tiles.n_jobs):
            sums, unused = (force, no_tensor(work)), gpu.local.array(TERMS, real)
            row, identity = job - tiles.first_compound, tiles.jobs[job]
            force = compound_share(sums, row, identity, front, unused, atoms, box.loaded, field)[0]
            put(tiles.shares, tiles.places[job], force, real(0))


@device
def add_rows(sums: Any, rows: Any, first: int, end: int, step: int) -> Any:
    while first < end:
        for k in range(_AT_ONCE):
            at = int32(first + k * step)
            sums = plus(sums, only_if(at < end, load4(rows, where(at < end, at, first))))
        first = int32(first + _AT_ONCE * step)
    return sums


@device
def add_numbers(rows: Any, first: int, end: int, step: int) -> Any:
    total = real(0)
    while first < end:
        for k in range(2 * _AT_ONCE):
            at = int32(first + k * step)
            total += where(at < end, rows[where(at < end, at, first)], real(0))
        first = int32(first + 2 * _AT_ONCE * step)
    return total, real(0), real(0), real(0)


@device
def finish_atom(
    stage: int,
    thread: int,
    halves: Any,
    back: Any,
    front: Any,
    atoms: Atoms,
    field: ForceArrays,
    how: Stepping,
    tiles: Tiles,
) -> None:
    """An atom's threads add up its rows. The first fills its columns, or leaves its force as `step` does."""
    lanes, atom = int32(1 << tiles.lane_bits), min(int32(thread >> tiles.lane_bits), int32(atoms.n - 1))
    lane, width = (
        int32(thread & (lanes - 1)),
        3 + int32(ROWS_ARE_DRIVEN) if stage == FORCES else WIDTHS[min(stage, FORCES - 1)],
    )
    mine, identity = properties_of(atom, load4(front, atom), atoms), atoms.ids[atom]
    first, end = tiles.share_starts[atom], tiles.share_starts[atom + 1]
    row, step = int32(lane * tiles.stride + atom), int32(lanes * tiles.stride)
    if is_narrow(stage):
        sums = add_numbers(tiles.partial, row, tiles.size, step)
    else:
        sums = add_rows(no_sums(), tiles.partial, row, tiles.size, step)
    if stage == FORCES:
        sums = add_rows(sums, tiles.shares, int32(first + lane), end, lanes)
    zero = real(0)
    totals = (
        sum_over_lanes(sums[0], lanes) if width > 0 else zero,
        sum_over_lanes(sums[1], lanes) if width > 1 else zero,
        sum_over_lanes(sums[2], lanes) if width > 2 else zero,
        sum_over_lanes(sums[3], lanes) if width > 3 else zero,
    )
    if (lane != 0) | (thread >= atoms.n << tiles.lane_bits):
        return
    if stage != FORCES:
        atom_values(
            stage, mine, totals, skip(atoms.properties, 4 * atom), 4 * atoms.n, field.constants, field.table
        )
        return
    force = totals[0], totals[1], totals[2]
    if HAS_STAGES:  # noqa: SIM102
        if field.stages.is_member[identity]:
            force = add_scaled(force, real(1), load4(field.stages.forces, identity))
    if ROWS_ARE_DRIVEN:  # noqa: SIM102
        if halves[1]:
            field.work[atom] += totals[3]
    put(back, atom, (force[0], force[1], force[2] * how.z_freedom), zero)


@device
def barrier(control: Longs, count: int) -> Any:
    grid_vote(skip(control, BARRIER + (count & 1)), count // 2 + 1, False, 0)
    return int32(count + 1)


@device
def place_in_grid() -> Any:
    """The warp, the lane and how many warps there are. Consecutive warps are on different multiprocessors."""
    block, thread, width = place_in_block()
    warp = thread // warp_size() * block_count() + block_count() - 1 - block
    return int32(warp), int32(thread % warp_size()), int32(width // warp_size() * block_count())


@device
def run_stage(
    stage: int, barriers: int, tile: Any, halves: Any, which: int, atoms: Atoms, box: Box, field: ForceArrays,
    how: Stepping, tiles: Tiles, control: Longs,
) -> Any:  # fmt: skip
    """The first stage has the listed rows too, on the warps from `tiles.first_with_jobs`."""
    (warp, lane, warps), front, units = (
        place_in_grid(),
        buffer(atoms, which),
        int32(tiles.n << tiles.split_bits),
    )
    unit = warp if warp < tiles.warps else units
    while unit < units:
        coming = tile_of(int32(unit + tiles.warps), tiles)  # fetched ahead, as the first was
        sum_tile(stage, unit, tile, lane, front, atoms, field, tiles)
        unit, tile = int32(unit + tiles.warps), coming
    spare = int32(warps - tiles.first_with_jobs)
    if stage == 0 and warp >= tiles.first_with_jobs:
        job = int32((warps - 1 - warp) * warp_size() + lane)
        while job < tiles.n_jobs:
            row_share(job, halves[0] * control[TICKS], front, atoms, box, field, tiles)
            job = int32(job + spare * warp_size())
    barriers, unit = barrier(control, barriers), warp
    while unit * warp_size() < atoms.n << tiles.lane_bits:
        thread = int32(unit * warp_size() + lane)
        finish_atom(stage, thread, halves, buffer(atoms, which + 1), front, atoms, field, how, tiles)
        unit = int32(unit + warps)
    return barrier(control, barriers)


def run(
    atoms: Atoms, box: Box, lists: Lists, field: ForceArrays, how: Stepping, stresses: Doubles,
    control: Longs, parity: int, tiles: Tiles, small: SmallClusters, moving_threads: int,
) -> None:  # fmt: skip
    """Every step up to the next pause, as `resident.run` takes them."""
    (warp, lane, warps), clock, pause, last = (
        place_in_grid(),
        control[CLOCK + parity],
        control[PAUSE],
        control[LAST],
    )
    first, closing, _ = halves_at(clock, pause, last)
    ready = (clock != pause) & (first <= last) & (first < control[EXPLODED])
    if (warp == 0) & (lane == 0):
        control[CLOCK + 1 - parity] = min(pause, STAGES * (last + 1)) if ready else clock
    if not ready:
        return
    count, done = int32(min(last, pause >> STAGE_BITS) - first), int32(0)
    which, is_kept = int32(control[FRONT] + first), clock & REOPEN == REOPEN
    tile = tile_of(warp, tiles)
    for k in range(count + 1):
        halves = first + k, closing, k < count
        if not is_kept:
            if HAS_STAGES:  # noqa: SIM102
                if place_in_block()[0] == 0:
                    tick = int32(halves[0] * control[TICKS])
                    run_stages(
                        buffer(atoms, which), tick, closing, False, atoms, box, field.stages, field.virials
                    )
            done = run_stage(0, done, tile, halves, which, atoms, box, field, how, tiles, control)
            if PASSES > 1:
                done = run_stage(1, done, tile, halves, which, atoms, box, field, how, tiles, control)
            if PASSES > 2:
                done = run_stage(2, done, tile, halves, which, atoms, box, field, how, tiles, control)
            done = run_stage(FORCES, done, tile, halves, which, atoms, box, field, how, tiles, control)
        unit = warp
        while unit * warp_size() < moving_threads:
            move_cluster(
                int32(unit * warp_size() + lane),
                halves,
                real(math.inf),
                atoms,
                box.loaded,
                small,
                how,
                control,
            )
            unit = int32(unit + warps)
        which, closing, is_kept = int32(which + 1), True, False
        if k < count:
            done = barrier(control, done)
            if control[EXPLODED] <= first + k + 1:
                return


def list_all(atoms: Atoms, box: Box, lists: Lists, which: int) -> None:
    """The neighbour list, which only measurements read."""
    build_from_all(thread_index(), buffer(atoms, which), atoms, box.loaded, lists)
