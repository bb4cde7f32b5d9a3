"""Between the atoms and a mesh, in smooth PME (Essmann et al., J. Chem. Phys. 103, 8577, 1995).

`s` is a slice's state and `m` a mesh's. Each slice lists its atoms by plane. Each then fills planes of its
own from all those lists in order, so no two threads write to one point and every sum has a fixed order.
"""

from typing import Any

from ....forces.pme import ORDER
from ....integrate.variables import PLANES
from ..simd.access import call, load, load_row, state_at, store
from ..simd.vectors import floor, lane, larger, row_of_totals, smaller, transformed, widen
from ..state import LANES, ROW, TO_FORCE, TO_MESH
from ..threads.jobs import own_share, run_job
from .convolution import transform_planes


def mesh_forces(s: Any) -> None:
    """Add every mesh's forces; or, when `measuring`, its energy and virial."""
    for k in range(s.n_meshes):
        s.mesh = s.meshes[k]
        fitted, is_stale = state_at(s, s.mesh).fitted_cell, False
        for word in range(PLANES):
            is_stale |= fitted[word] != s.variables[word]
        if is_stale:
            s.exploded = 1  # unless the host gets to its end
            call(s.fit_meshes, s, 0, 0)
            if s.exploded:
                return
        run_job(s, s.list_charges)
        run_job(s, s.spread_charges)
        run_job(s, s.convolve)
        if not s.measuring:
            run_job(s, s.restore_planes)
            run_job(s, s.interpolate)


def _locate(s: Any, m: Any, origin: Any, i: int) -> Any:
    """The first mesh point that a sorted atom touches, and how far past it the atom is."""
    periods = transformed(origin + widen(load_row(s.position, ROW * i)), m.mesh_frames, TO_MESH)
    shape = load_row(m.mesh_shape, 0)
    place = (periods - floor(periods)) * shape
    point = smaller(larger(floor(place), 0.0), shape - 1.0)  # NaN must not become an index
    return point, place - point


def list_charges(s: Any) -> None:
    """A counting sort of this slice's atoms by their first plane."""
    m = state_at(s, s.mesh)
    starts, points, fractions, charges = m.plane_starts, m.first_points, m.fractions, m.charges
    own, origin = s.number * m.starts_size, transformed(load_row(s.origin, 0), s.stretch, 0)
    for k in range(m.ny + 2):
        starts[own + k] = 0
    starts[own + 1] = starts[own] = s.first_atom
    for i in range(s.first_atom, s.end_atom):
        point, fraction = _locate(s, m, origin, i)
        starts[own + int(lane(point, 1)) + 2] += 1
    for k in range(m.ny):
        starts[own + k + 2] += starts[own + k + 1]
    for i in range(s.first_atom, s.end_atom):
        point, fraction = _locate(s, m, origin, i)
        plane = own + int(lane(point, 1)) + 1
        at = ROW * starts[plane]
        starts[plane] += 1
        store(points, at, point)
        store(fractions, at, fraction)
        points[at + 3], fractions[at + 3] = i, charges[s.order[i]]


def _spline(coefficients: Any, t: float) -> Any:
    """The weights of the points along one axis, and their slopes, by Horner's rule. Other lanes are zero."""
    slope = load(coefficients, 0)
    value = slope * t + load(coefficients, LANES)
    for k in range(2, ORDER):
        slope, value = slope * t + value, value * t + load(coefficients, LANES * k)
    return value, slope


def spread_charges(s: Any) -> None:
    """Fill this slice's planes, and transform them while they are in its cache."""
    m = state_at(s, s.mesh)
    mesh, starts, points, fractions, spline = m.points, m.plane_starts, m.first_points, m.fractions, m.spline
    width, plane_size = m.width, m.plane_size
    first, end = own_share(s, m.ny)
    for k in range(first * plane_size, end * plane_size):
        mesh[k] = 0
    for plane in range(first - ORDER + 1, end if end > first else -ORDER):
        low, high = larger(first - plane, 0), smaller(end - plane, ORDER)
        for own in range(plane % m.ny, s.n_slices * m.starts_size, m.starts_size):
            for at in range(ROW * starts[own], ROW * starts[own + 1], ROW):
                x, _ = _spline(spline, fractions[at])
                y, _ = _spline(spline, fractions[at + 1])
                z, _ = _spline(spline, fractions[at + 2])
                corner, charged = points[at + 2] * width + points[at], x * fractions[at + 3]
                for j in range(low, high):
                    in_plane, row = charged * lane(y, j), (plane + j) * plane_size + corner
                    for k in range(ORDER):
                        store(mesh, row + k * width, load(mesh, row + k * width) + in_plane * lane(z, k))
    transform_planes(s, m, first, end)


def interpolate(s: Any) -> None:
    """Add the forces on this slice's atoms, from the potential on the mesh."""
    m, force = state_at(s, s.mesh), s.force
    mesh, points, fractions, spline, frames = m.points, m.first_points, m.fractions, m.spline, m.mesh_frames
    ny, width, plane_size = m.ny, m.width, m.plane_size
    for at in range(ROW * s.first_atom, ROW * s.end_atom, ROW):
        x, x_slope = _spline(spline, fractions[at])
        y, y_slope = _spline(spline, fractions[at + 1])
        z, z_slope = _spline(spline, fractions[at + 2])
        potential = along_y = along_z = zero = x * 0.0
        for j in range(ORDER):
            plane = points[at + 1] + j
            row = (plane - ny * (plane >= ny)) * plane_size + points[at + 2] * width + points[at]
            value = slope = zero
            for k in range(ORDER):
                own = load(mesh, row + k * width)
                value, slope = value + own * lane(z, k), slope + own * lane(z_slope, k)
            potential, along_y = potential + value * lane(y, j), along_y + value * lane(y_slope, j)
            along_z = along_z + slope * lane(y, j)
        gradient = widen(row_of_totals(potential * x_slope, along_y * x, along_z * x))
        atom = ROW * points[at + 3]
        store(
            force, atom, load_row(force, atom) + transformed(gradient, frames, TO_FORCE) * fractions[at + 3]
        )
