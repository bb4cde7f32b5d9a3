"""The reciprocal part of the Ewald sum, around two FFTs: spread, unpack, convolve, gather."""

import math
from typing import Any

from numba import float64, int32, int64

from ....physics.mesh import ORDER
from ....physics.units import COULOMB_CONSTANT
from ..records import FRONT, LAST, PHASE, Atoms, Doubles, Longs, MeshArrays, Reals, Space, Tilt, Vector
from .primitives import WARP, atomic_add, device, floor_index, like, load4, modulo, store4, thread_index
from .space import add_scaled, combine, dot, half, project, sum_over_lanes


@device
def weight(spline: Reals, k: int, t: float) -> Any:
    """The weight of the k-th point, and its slope."""
    value = slope = like(t, 0)
    for power in range(ORDER):
        slope = slope * t + value
        value = value * t + spline[ORDER * k + ORDER - 1 - power]
    return value, slope


@device
def fractions(x: Vector, space: Space, tilt: Tilt | None) -> Any:
    if tilt is None:
        inverse = space.inverse_lengths
        return x[0] * inverse[0], x[1] * inverse[1], x[2] * inverse[2]
    return project(x, tilt.reciprocal)


@device
def gradient(by_fractions: Vector, space: Space, tilt: Tilt | None) -> Any:
    if tilt is None:
        return fractions(by_fractions, space, tilt)
    return combine(by_fractions, tilt.reciprocal)


@device
def locate(fraction: float, points: int) -> Any:
    u = fraction * like(fraction, points)
    first = floor_index(u)
    return modulo(first, points), u - like(u, first)


@device
def wrapped(point: int, points: int) -> Any:
    return int32(point - points * (point >= points))


@device
def place(atom: int, atoms: Atoms, space: Space, mesh: MeshArrays, control: Longs, turn: int) -> Any:
    x = load4(half(atoms, control[FRONT] + min(control[PHASE + turn], control[LAST])), atom)
    x = add_scaled(x, like(x[0], 1), space.origin)  # the mesh is fixed to the box
    u, shape = fractions(x, space, space.tilt), mesh.shape
    return locate(u[0], shape[0]), locate(u[1], shape[1]), locate(u[2], shape[2])


def spread(atoms: Atoms, space: Space, mesh: MeshArrays, control: Longs, turn: int) -> None:
    """A thread for each atom and each of its points along y and z."""
    atom, j, k = thread_index() // ORDER**2, thread_index() // ORDER % ORDER, thread_index() % ORDER
    if atom >= atoms.n:
        return
    x, y, z = place(atom, atoms, space, mesh, control, turn)
    share = mesh.charges[atoms.ids[atom]] * weight(mesh.spline, j, y[1])[0] * weight(mesh.spline, k, z[1])[0]
    within_plane = wrapped(y[0] + j, mesh.shape[1]) * mesh.shape[2] + wrapped(z[0] + k, mesh.shape[2])
    for i in range(ORDER):
        point = wrapped(x[0] + i, mesh.shape[0]) * mesh.shape[1] * mesh.shape[2] + within_plane
        units = share * weight(mesh.spline, i, x[1])[0] * mesh.units_per_charge
        atomic_add(mesh.units, point, int64(units))


def unpack(mesh: MeshArrays) -> None:
    point = thread_index()
    if point < mesh.shape[0] * mesh.shape[1] * mesh.shape[2]:
        mesh.values[point] = like(mesh.alpha, mesh.units[point]) / mesh.units_per_charge
        mesh.units[point] = 0


@device
def wave2(index: int, points: int, inverse_length: float) -> Any:
    m = like(inverse_length, min(index, points - index)) * inverse_length
    return m * m


@device
def signed(index: int, points: int, model: float) -> Any:
    return like(model, index - points * (2 * index >= points))


@device
def wave_vector2(i: int, j: int, k: int, shape: Any, space: Space, tilt: Tilt | None) -> Any:
    inverse = space.inverse_lengths
    if tilt is None:
        return (
            wave2(i, shape[0], inverse[0]) + wave2(j, shape[1], inverse[1]) + wave2(k, shape[2], inverse[2])
        )
    turns = signed(i, shape[0], inverse[0]), signed(j, shape[1], inverse[0]), signed(k, shape[2], inverse[0])
    m = combine(turns, tilt.reciprocal)
    return dot(m, m)


def convolve(space: Space, mesh: MeshArrays, measuring: int, sums: Doubles) -> None:
    """From the waves of charge to those of the potential; when `measuring`, each warp's energy and virial."""
    wave, (nx, ny, nz), inverse = thread_index(), mesh.shape, space.inverse_lengths
    stored = nz // 2 + 1
    energy = virial = like(mesh.alpha, 0)
    if wave < nx * ny * stored:
        i, j, k = wave // (ny * stored), wave // stored % ny, wave % stored
        m2 = wave_vector2(i, j, k, mesh.shape, space, space.tilt)
        exponent = like(m2, math.pi**2) * m2 / (mesh.alpha * mesh.alpha)
        influence = like(m2, 0)
        if wave > 0:
            modulus = mesh.moduli[i] * mesh.moduli[nx + j] * mesh.moduli[nx + ny + k]
            per_volume = like(m2, COULOMB_CONSTANT / math.pi) * inverse[0] * inverse[1] * inverse[2]
            influence = per_volume * math.exp(-exponent) / (m2 * modulus)
        re, im = mesh.spectrum[2 * wave], mesh.spectrum[2 * wave + 1]
        mesh.spectrum[2 * wave], mesh.spectrum[2 * wave + 1] = influence * re, influence * im
        # Each wave stands for its mirror image too, except in the planes that hold both.
        energy = influence * (re * re + im * im) * like(m2, 0.5 if k == 0 or 2 * k == nz else 1.0)
        virial = energy * (like(m2, 1) - exponent - exponent)
    if measuring:
        totals = sum_over_lanes(float64(energy), WARP), sum_over_lanes(float64(virial), WARP)
        if wave % WARP == 0 and wave < nx * ny * stored:
            sums[2 * (wave // WARP)], sums[2 * (wave // WARP) + 1] = totals


def gather(
    atoms: Atoms, space: Space, mesh: MeshArrays, control: Longs, turn: int, forces: Reals, adding: int
) -> None:
    """A warp for each atom, whose lanes share the rows of points along x. Forces are by slot."""
    atom, lane = int32(min(thread_index() // WARP, atoms.n - 1)), thread_index() % WARP
    x, y, z = place(atom, atoms, space, mesh, control, turn)
    (nx, ny, nz), fx = mesh.shape, like(mesh.alpha, 0)
    fy = fz = fx
    for row in range(lane, ORDER**2, WARP):
        j, k = row // ORDER, row % ORDER
        wy, wz = weight(mesh.spline, j, y[1]), weight(mesh.spline, k, z[1])
        within_plane = wrapped(y[0] + j, ny) * nz + wrapped(z[0] + k, nz)
        for i in range(ORDER):
            wx, at = weight(mesh.spline, i, x[1]), mesh.values[wrapped(x[0] + i, nx) * ny * nz + within_plane]
            fx += wx[1] * wy[0] * wz[0] * at
            fy += wx[0] * wy[1] * wz[0] * at
            fz += wx[0] * wy[0] * wz[1] * at
    q = -mesh.charges[atoms.ids[atom]]
    fx = sum_over_lanes(fx, WARP) * q * like(q, nx)
    fy = sum_over_lanes(fy, WARP) * q * like(q, ny)
    fz = sum_over_lanes(fz, WARP) * q * like(q, nz)
    fx, fy, fz = gradient((fx, fy, fz), space, space.tilt)
    if lane == 0 and thread_index() // WARP < atoms.n:
        if adding:
            before = load4(forces, atom)
            fx, fy, fz = fx + before[0], fy + before[1], fz + before[2]
        store4(forces, atom, (fx, fy, fz, like(q, 0)))
