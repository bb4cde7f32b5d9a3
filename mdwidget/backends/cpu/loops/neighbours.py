"""The half neighbour list, in which each pair appears once.

Space is cut along y and z into pencils at least one list radius wide, and each pencil along x into
fine bins, so an atom's candidates are a few runs of consecutive atoms. The grid always repeats. Where
space is open, or too empty to cover with O(N) bins, distant regions share bins: that only adds
candidates, which the true distance then rejects.

In a tilted cell the grid's axes measure distance across each pair of faces, so no two atoms are farther
apart along one than they are in space. Distances are tested in the frame where the cell stands upright.
"""

import math
from typing import Any

from ..simd.access import call, load, load_bytes, load_row, store
from ..simd.vectors import (
    below,
    count_bits,
    count_from,
    floor,
    lane,
    larger,
    nearest_image,
    repeat,
    smaller,
    transformed,
    widen,
)
from ..state import LANES, ROW, SKEW, TILTED, TILTS, UPRIGHT


def search(s: Any) -> None:
    """List half the neighbours of each atom from `next_atom` on, until the list is full."""
    xs, ys, zs, starts, order, rank = s.search_x, s.home_y, s.home_z, s.bin_starts, s.order, s.rank
    neighbours, owners, set_bits = s.neighbours, s.owners, s.set_bits
    chunk_starts, chunk_ends = s.chunk_starts, s.chunk_ends
    pencil_bins, centres = s.pencil_bins, s.pencil_centres
    skipped, skipped_starts, box = s.skipped, s.skipped_starts, s.sorted_box
    nx, ny, nz = int(s.bin_counts[0]), int(s.bin_counts[1]), int(s.bin_counts[2])
    period = load_row(s.period, 0)
    frequency = (period * 0.0 + 1.0) / period
    widths = period / load_row(s.bin_counts, 0)
    bins_per_length, radius2 = nx / s.period[0], s.radius * s.radius
    padding = count_from(ROW * s.padded, ROW)
    groups = pencil = pencil_end = n_pencils = 0
    if TILTED:
        b_along_x, c_along_x, c_along_y = s.frames[TILTS], s.frames[TILTS + 1], s.frames[TILTS + 2]
        layer = box[2] if box[2] > 0 else math.inf
        reaches_next_layer = 2 * s.radius > smaller(layer, box[1])

    i = s.next_atom
    while i < s.end_atom:
        atom = order[i]
        if i >= pencil_end:
            # The distinct pencils that touch this one and lie ahead of it. Round a ring of three or more,
            # one is always ahead, so that every slice has the same work.
            pencil = s.bin_of[atom] // nx
            pencil_end, n_pencils = starts[(pencil + 1) * nx], 0
            own_y, own_z = pencil % ny, pencil // ny
            for k in range(smaller(ny, 3) * smaller(nz, 3)):
                step_y, step_z = k % smaller(ny, 3) - 1, k // smaller(ny, 3) - 1
                y, z = (own_y + ny + step_y) % ny, (own_z + nz + step_z) % nz
                if 3 * (step_z if nz > 2 else z - own_z) + (step_y if ny > 2 else y - own_y) >= 0:
                    if s.is_slice:
                        s.touch_from, s.touch_to = starts[(z * ny + y) * nx], starts[(z * ny + y + 1) * nx]
                        call(s.touch, s, 0, 0)
                    pencil_bins[n_pencils] = (z * ny + y) * nx
                    centres[ROW * n_pencils + 1] = (y + 0.5) * lane(widths, 1)
                    centres[ROW * n_pencils + 2] = (z + 0.5) * lane(widths, 2)
                    n_pencils += 1

        # Cut the runs of candidates into chunks of eight first, so that one loop can test them all.
        home = widen(load_row(s.home, ROW * i))
        if TILTED:
            home = transformed(home, s.frames, SKEW)
        periods = home * frequency
        x = smaller(lane(periods - floor(periods), 0), 1.0) * nx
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
            earliest = i + 1 if base == pencil * nx else 0
            while True:
                first, last = larger(earliest, starts[base + left]), starts[base + right]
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
