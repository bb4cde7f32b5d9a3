"""Sorting atoms into the bins that `neighbours` describes."""

import math
from typing import Any

from ....integrate.variables import CELL_SIZE, HEIGHTS, PLANES, RECIPROCAL, VECTORS
from ...engine import RUNAWAY_DISTANCE
from ..simd.access import call, load, load_row, state_at, store
from ..simd.vectors import (
    floor,
    image_of_row,
    lane,
    larger,
    nearest_image,
    repeat,
    smaller,
    total,
    transformed,
    widen,
)
from ..state import BINS_PER_RADIUS, LANES, LEAST, ROW, SKEW, TILTED, TILTS, UPRIGHT
from ..threads.jobs import run_job

_FARTHEST = 1e18  # nm: squared distances stay finite in single precision


def fit_frames(s: Any) -> None:
    """Set `lengths` and, for a tilted cell, `frames`."""
    cell, frames = s.variables, s.frames
    store(s.lengths, 0, load_row(cell, HEIGHTS))
    if TILTED:
        for k in range(3):
            reciprocal, height = load_row(cell, RECIPROCAL + ROW * k), cell[HEIGHTS + k]
            s.lengths[k] = 1 / math.sqrt(total(reciprocal * reciprocal)) if height else 0.0
            for a in range(3):
                frames[SKEW + ROW * a + k] = lane(reciprocal, a) * s.lengths[k] if height else 1.0 * (a == k)
                frames[UPRIGHT + ROW * a + k] = (
                    cell[PLANES + ROW * k + a] * height if height else 1.0 * (a == k)
                )
        b = transformed(load_row(cell, VECTORS + ROW), frames, UPRIGHT)
        c = transformed(load_row(cell, VECTORS + 2 * ROW), frames, UPRIGHT)
        per_layer = 1 / lane(c, 2) if cell[HEIGHTS + 2] else 0.0
        frames[TILTS] = lane(b, 0) / lane(b, 1)
        frames[TILTS + 1], frames[TILTS + 2] = lane(c, 0) * per_layer, lane(c, 1) * per_layer


def fold(s: Any) -> None:
    """Fold `moved` into `anchor`, and set aside in the System's order what the sort will move."""
    rank, anchor, moved, velocity = s.rank, s.anchor, s.moved, s.velocity
    spare_home, spare_velocity = s.spare_home, s.spare_velocity
    stretch, lengths = s.stretch, load_row(s.lengths, 0)
    inverse = lengths / larger(lengths * lengths, 1e-300)
    origin = transformed(load_row(s.next_origin, 0), stretch, 0)
    zero = pull = lengths * 0.0
    low, high = zero + math.inf, zero - math.inf
    most_pull = 4 * s.skin
    for atom in range(s.first_atom, s.end_atom):
        at, was = ROW * atom, ROW * rank[atom]
        step = widen(load_row(moved, was))
        unwrapped = transformed(load_row(anchor, at), stretch, 0) + step
        apart = unwrapped - origin
        wrapped = image_of_row(apart, s.variables) if TILTED else nearest_image(apart, lengths, inverse)
        if not (total(step * step) < RUNAWAY_DISTANCE**2 and total(wrapped * wrapped) < _FARTHEST**2):
            state_at(s, s.leader).exploded = 1
            return
        store(anchor, at, unwrapped)
        store(spare_home, at, wrapped)
        store(spare_velocity, at, load_row(velocity, was))
        low, high = smaller(low, wrapped), larger(high, wrapped)
        pull = pull + smaller(larger(wrapped, -most_pull), most_pull)
    store(s.extent, 0, low)
    store(s.extent, ROW, high)
    store(s.extent, 2 * ROW, pull)


def sort(s: Any) -> None:
    """A counting sort by bin, whose order depends on the positions alone. A team shares three passes."""
    call(s.fit_frames, s, 0, 0)
    run_job(s, s.fold)
    if s.exploded:
        return
    n, rank, order, lengths = s.n_atoms, s.rank, s.order, load_row(s.lengths, 0)
    origin = transformed(load_row(s.next_origin, 0), s.stretch, 0)
    zero = pull = lengths * 0.0
    low, high = zero + math.inf, zero - math.inf
    for k in range(s.n_slices):
        extent = state_at(s, s.slices[k]).extent
        low, high = smaller(low, load_row(extent, 0)), larger(high, load_row(extent, ROW))
        pull = pull + load_row(extent, 2 * ROW)
    store(s.origin, 0, origin)
    store(s.next_origin, 0, origin + pull / n)  # follows a drifting cluster, whatever has left it
    for k in range(4 * ROW):
        s.stretch[k] = 1.0 if k == LEAST or (k < LEAST and k % (ROW + 1) == 0) else 0.0
    for k in range(0, CELL_SIZE, LANES):
        store(s.sorted_cell, k, load(s.variables, k))
    store(s.sorted_box, 0, load(s.variables, HEIGHTS))
    s.slack = s.skin
    s.sorts += 1

    # The grid's period is a whole fraction of each periodic side. `counts` first holds the divisors.
    period, counts, radius = s.period, s.bin_counts, s.radius
    store(period, 0, smaller(high - low + radius, _FARTHEST))
    store(counts, 0, zero + 1.0)
    for axis in range(3):
        if s.lengths[axis] > 0:
            period[axis] = s.lengths[axis]
    sides = load_row(period, 0)
    while True:
        store(period, 0, sides / load_row(counts, 0))
        cells = larger(load_row(period, 0) / radius, 1.0)
        if lane(cells, 0) * lane(cells, 1) * lane(cells, 2) <= s.most_cells:
            break
        axis = 0 if period[0] > period[1] else 1
        axis = axis if period[axis] > period[2] else 2
        # Each axis grows differently, lest a lattice fold onto itself.
        counts[axis] += 1 + lane(floor(repeat(counts[axis] / (2 + axis))), 0)
    store(counts, 0, floor(cells))
    counts[0] = larger(int(BINS_PER_RADIUS * period[0] / radius), 1)
    run_job(s, s.assign_bins)

    bin_of, starts = s.bin_of, s.bin_starts
    n_bins = int(counts[0] * counts[1] * counts[2])
    for index in range(n_bins + 2):
        starts[index] = 0
    for atom in range(n):
        starts[bin_of[atom] + 2] += 1
    running = 0
    for index in range(n_bins + 2):
        running += starts[index]
        starts[index] = running
    for atom in range(n):
        index = bin_of[atom] + 1
        place = starts[index]
        starts[index] = place + 1
        rank[atom], order[place] = place, atom
    run_job(s, s.arrange)
    if radius < math.inf:
        s.list_is_whole = 0


def assign_bins(s: Any) -> None:
    spare_home, bin_of, shape = s.spare_home, s.bin_of, load_row(s.bin_counts, 0)
    frequency = (shape * 0.0 + 1.0) / load_row(s.period, 0)
    nx, ny = lane(shape, 0), lane(shape, 1)
    for atom in range(s.first_atom, s.end_atom):
        point = widen(load_row(spare_home, ROW * atom))
        periods = (transformed(point, s.frames, SKEW) if TILTED else point) * frequency
        cell = smaller(floor((periods - floor(periods)) * shape), shape - 1.0)
        bin_of[atom] = int((lane(cell, 2) * ny + lane(cell, 1)) * nx + lane(cell, 0))


def arrange(s: Any) -> None:
    """Fill the sorted rows."""
    order, moved, velocity = s.order, s.moved, s.velocity
    spare_home, spare_velocity = s.spare_home, s.spare_velocity
    set_size, zero = ROW * (s.padded + LANES), load_row(s.stretch, 0) * 0.0
    for i in range(s.first_atom, s.end_atom):
        at, given = ROW * i, ROW * order[i]
        home = load_row(spare_home, given)
        store(s.home, at, home)
        store(s.position, at, home)
        upright = transformed(home, s.frames, UPRIGHT) if TILTED else widen(home)
        s.home_x[i], s.home_y[i], s.home_z[i] = lane(upright, 0), lane(upright, 1), lane(upright, 2)
        store(moved, at, zero)
        store(velocity, at, load_row(spare_velocity, given))
        store(s.weight, at, load_row(s.given_weight, given))
        store(s.mass, at, load_row(s.given_mass, given))
        for start in range(0, s.column_sets * set_size, set_size):
            store(s.columns, start + at, load_row(s.given_columns, start + given))
