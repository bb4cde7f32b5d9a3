"""Sorting atoms into bins, and the half list. These loops are compiled by Numba.

Space is cut along y and z into pencils at least one list radius wide, and each pencil along x into
fine bins, so an atom's candidates are a few runs of consecutive atoms. The grid always repeats. Where
space is open, or too empty to cover with O(N) bins, distant regions share bins: that only adds
candidates, which the true distance then rejects.

In a tilted cell the grid's axes measure distance across each pair of faces, so no two atoms are farther
apart along one than they are in space. Distances are tested in the frame where the cell stands upright.
"""

import math
from typing import Any

from ..engine import RUNAWAY_DISTANCE
from .state import BINS_PER_RADIUS, LANES, ROW, SKEW, TILTED, TILTS, UPRIGHT
from .vectors import (
    below,
    count_bits,
    count_from,
    floor,
    image_of_row,
    lane,
    larger,
    load,
    load_bytes,
    load_row,
    nearest_image,
    repeat,
    smaller,
    store,
    total,
    transformed,
    widen,
)

_FARTHEST = 1e18  # nm: squared distances stay finite in single precision


def sort(s: Any) -> None:
    """Fold `moved` into `anchor` and sort. The order depends on the positions alone."""
    n, rank, order, anchor, moved, velocity = s.n_atoms, s.rank, s.order, s.anchor, s.moved, s.velocity
    spare_home, spare_velocity = s.spare_home, s.spare_velocity
    stretch, lengths = load_row(s.stretch, 0), load_row(s.lengths, 0)
    inverse = lengths / larger(lengths * lengths, 1e-300)
    origin = load_row(s.next_origin, 0) * stretch
    zero = pull = lengths * 0.0
    low, high = zero + math.inf, zero - math.inf
    most_pull = 4 * s.skin
    for atom in range(n):
        at, was = ROW * atom, ROW * rank[atom]
        step = widen(load_row(moved, was))
        unwrapped = load_row(anchor, at) * stretch + step
        apart = unwrapped - origin
        wrapped = image_of_row(apart, s.cell) if TILTED else nearest_image(apart, lengths, inverse)
        if not (total(step * step) < RUNAWAY_DISTANCE**2 and total(wrapped * wrapped) < _FARTHEST**2):
            s.exploded = 1
            return
        store(anchor, at, unwrapped)
        store(spare_home, at, wrapped)
        store(spare_velocity, at, load_row(velocity, was))
        low, high = smaller(low, wrapped), larger(high, wrapped)
        pull = pull + smaller(larger(wrapped, -most_pull), most_pull)
    store(s.origin, 0, origin)
    store(s.next_origin, 0, origin + pull / n)  # follows a drifting cluster, whatever has left it
    store(s.stretch, 0, zero + 1.0)
    store(s.sorted_lengths, 0, lengths)
    store(s.sorted_box, 0, load(s.box, 0))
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
    shape = load_row(counts, 0)
    frequency = (zero + 1.0) / load_row(period, 0)

    bin_of, starts = s.bin_of, s.bin_starts
    nx, ny = counts[0], counts[1]
    n_bins = int(nx * ny * counts[2])
    for index in range(n_bins + 2):
        starts[index] = 0
    for atom in range(n):
        point = widen(load_row(spare_home, ROW * atom))
        turns = (transformed(point, s.frames, SKEW) if TILTED else point) * frequency
        cell = smaller(floor((turns - floor(turns)) * shape), shape - 1.0)
        index = int((lane(cell, 2) * ny + lane(cell, 1)) * nx + lane(cell, 0))
        bin_of[atom] = index
        starts[index + 2] += 1
    running = 0
    for index in range(n_bins + 2):
        running += starts[index]
        starts[index] = running
    for atom in range(n):
        index = bin_of[atom] + 1
        place = starts[index]
        starts[index] = place + 1
        rank[atom], order[place] = place, atom

    set_size = ROW * (s.padded + LANES)
    for i in range(n):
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
        if s.column_sets > 0:
            store(s.columns, at, load_row(s.given_columns, given))
        if s.column_sets > 1:
            store(s.columns, set_size + at, load_row(s.given_columns, set_size + given))
    if radius < math.inf:
        s.list_is_whole = 0


def search(s: Any) -> None:
    """List the later neighbours of each atom from `next_atom` on, until the list is full."""
    xs, ys, zs, starts, order, rank = s.home_x, s.home_y, s.home_z, s.bin_starts, s.order, s.rank
    neighbours, owners, set_bits = s.neighbours, s.owners, s.set_bits
    chunk_starts, chunk_ends, pencil_bins, centres = (
        s.chunk_starts,
        s.chunk_ends,
        s.pencil_bins,
        s.pencil_centres,
    )
    skipped, skipped_starts, box = s.skipped, s.skipped_starts, s.sorted_box
    nx, ny, nz = int(s.bin_counts[0]), int(s.bin_counts[1]), int(s.bin_counts[2])
    period = load_row(s.period, 0)
    frequency = (period * 0.0 + 1.0) / period
    widths = period / load_row(s.bin_counts, 0)
    bins_per_length, radius2 = nx / s.period[0], s.radius * s.radius
    padding = count_from(ROW * s.padded, ROW)
    groups = pencil_end = n_pencils = 0
    if TILTED:
        b_along_x, c_along_x, c_along_y = s.frames[TILTS], s.frames[TILTS + 1], s.frames[TILTS + 2]
        layer = box[2] if box[2] > 0 else math.inf
        reaches_next_layer = 2 * s.radius > smaller(layer, box[1])

    i = s.next_atom
    while i < s.n_atoms:
        atom = order[i]
        if i >= pencil_end:
            # The distinct pencils that touch this one and do not come before it.
            pencil = s.bin_of[atom] // nx
            pencil_end, n_pencils = starts[(pencil + 1) * nx], 0
            for k in range(smaller(ny, 3) * smaller(nz, 3)):
                y = (pencil % ny + ny - 1 + k % smaller(ny, 3)) % ny
                z = (pencil // ny + nz - 1 + k // smaller(ny, 3)) % nz
                if z * ny + y >= pencil:
                    pencil_bins[n_pencils] = (z * ny + y) * nx
                    centres[ROW * n_pencils + 1] = (y + 0.5) * lane(widths, 1)
                    centres[ROW * n_pencils + 2] = (z + 0.5) * lane(widths, 2)
                    n_pencils += 1

        # Cut the runs of candidates into chunks of eight first, so that one loop can test them all.
        home = widen(load_row(s.home, ROW * i))
        if TILTED:
            home = transformed(home, s.frames, SKEW)
        turns = home * frequency
        x = smaller(lane(turns - floor(turns), 0), 1.0) * nx
        chunks = 0
        for k in range(n_pencils):
            offset = nearest_image(home - load_row(centres, ROW * k), period, frequency)
            gap = larger(larger(offset, offset * -1.0) - widths * 0.5, 0.0)
            gap = gap * gap
            room = radius2 - lane(gap, 1) - lane(gap, 2)
            if TILTED:  # gaps along skew axes do not add as squares
                room = radius2 if larger(lane(gap, 1), lane(gap, 2)) < radius2 else 0.0
            half = smaller(math.sqrt(larger(room, 0.0)) * bins_per_length, nx)
            low = int(x - half + nx) - nx
            high = int(x + half) + 1 if room > 0 else low
            left, right = larger(low, 0), smaller(high, nx)
            base, wraps = pencil_bins[k], low < 0 or high > nx
            while True:
                first, last = larger(i + 1, starts[base + left]), starts[base + right]
                while True:
                    store(chunk_starts, chunks, count_from(first, LANES))
                    store(chunk_ends, chunks, repeat(last))
                    chunks += (larger(smaller(last - first, LANES * LANES), 0) + LANES - 1) >> 3
                    first += LANES * LANES
                    if first >= last:
                        break
                if not wraps:
                    break
                wraps = False
                left, right = (larger(low + nx, right), nx) if low < 0 else (0, smaller(high - nx, left))
        if groups + chunks + 1 > s.capacity:
            break

        # An atom at NaN is nobody's neighbour.
        for k in range(skipped_starts[atom], skipped_starts[atom + 1]):
            xs[rank[skipped[k]]] = math.nan
        xi, yi, zi = xs[i], ys[i], zs[i]
        lx, ly, lz, ix, iy, iz = box[0], box[1], box[2], box[ROW], box[ROW + 1], box[ROW + 2]
        end = LANES * groups
        for k in range(chunks):
            j = chunk_starts[k]
            if TILTED:
                z_apart = load(zs, j) - zi
                dz = nearest_image(z_apart, lz, iz)
                y_apart = load(ys, j) - yi + (dz - z_apart) * c_along_y
                dy = nearest_image(y_apart, ly, iy)
                x_apart = load(xs, j) - xi + (dz - z_apart) * c_along_x + (dy - y_apart) * b_along_x
                dx = nearest_image(x_apart, lx, ix)
                near = below(dx * dx + dy * dy + dz * dz, radius2)
                if reaches_next_layer:  # where a nearer image may lie: keep all that could have one
                    next_y, next_z = larger(dy, dy * -1.0) - ly, larger(dz, dz * -1.0) - layer
                    least = smaller(next_y * next_y + dz * dz, next_z * next_z)
                    near |= below(least + dx * 0.0, radius2)  # dx is NaN for a skipped atom
            else:
                dx = nearest_image(load(xs, j) - xi, lx, ix)
                dy = nearest_image(load(ys, j) - yi, ly, iy)
                dz = nearest_image(load(zs, j) - zi, lz, iz)
                near = below(dx * dx + dy * dy + dz * dz, radius2)
            near &= (1 << smaller(chunk_ends[k] - j, LANES)) - 1
            store(neighbours, end, (load_bytes(set_bits, LANES * near) + j) * ROW)
            end += count_bits(near)
        store(neighbours, end, padding)
        for k in range(skipped_starts[atom], skipped_starts[atom + 1]):
            other = rank[skipped[k]]
            if TILTED:
                xs[other] = lane(transformed(load_row(s.home, ROW * other), s.frames, UPRIGHT), 0)
            else:
                xs[other] = s.home[ROW * other]

        filled = (end + LANES - 1) >> 3
        while True:
            store(owners, groups, count_from(ROW * i, 0))
            groups += LANES
            if groups >= filled:
                break
        groups = filled
        i += 1
    s.next_atom, s.groups = i, groups
