"""Smooth particle-mesh Ewald's reciprocal part, after `spreading`: unpack, convolve, gather, finish.

Points along x are adjacent in memory, as the sorted atoms are.
"""

import math
from typing import Any

from numba import float64, int32

from ....base.constants import COULOMB_CONSTANT
from ....forces.pme import ORDER, SPLINE
from ..control_block import CLOCK, FRONT, LAST, REOPEN, STAGE_BITS
from ..intrinsics.primitives import (
    device,
    floor,
    floor_index,
    like,
    load4,
    skip,
    store4,
    thread_index,
    warp_size,
    where,
)
from ..records import (
    MESH_SUMS,
    Atoms,
    Box,
    Doubles,
    Lists,
    Longs,
    MeshArrays,
    Reals,
    Space,
    Stepping,
    Tilt,
    Vector,
)
from .clock import halves_to_finish, mark_stale
from .motion import move
from .space import (
    add_scaled,
    buffer,
    combine,
    divided,
    dot,
    fractional,
    put,
    space_of,
    stale_distance2,
    sum_over_lanes,
    times,
)
from .tensors import add_symmetric, put_symmetric

LANES = 8  # for each atom in `gather`: the power of two that holds ORDER
_PIECES = tuple(map(tuple, SPLINE.tolist()))


@device
def weight(piece: Any, t: float) -> Any:
    """The B-spline's weight of one point, and its derivative."""
    a, b, c, d, e = piece
    value = (((like(t, e) * t + like(t, d)) * t + like(t, c)) * t + like(t, b)) * t + like(t, a)
    return value, ((like(t, 4 * e) * t + like(t, 3 * d)) * t + like(t, 2 * c)) * t + like(t, b)


@device
def weights(t: float) -> Any:
    """All five weights and derivatives, written out since a loop over a tuple compiles to branches."""
    a, b, c = weight(_PIECES[0], t), weight(_PIECES[1], t), weight(_PIECES[2], t)
    d, e = weight(_PIECES[3], t), weight(_PIECES[4], t)
    return (a[0], b[0], c[0], d[0], e[0]), (a[1], b[1], c[1], d[1], e[1])


@device
def kth(five: Any, k: int) -> Any:
    return where(
        k < 2, where(k == 0, five[0], five[1]), where(k == 2, five[2], where(k == 3, five[3], five[4]))
    )


@device
def dot5(a: Any, b: Any) -> Any:
    return dot(a, b) + a[3] * b[3] + a[4] * b[4]


@device
def picked(values: Reals, at: Any) -> Any:
    return values[at[0]], values[at[1]], values[at[2]], values[at[3]], values[at[4]]


@device
def gradient(by_fractions: Vector, space: Space, tilt: Tilt | None) -> Any:
    if tilt is None:
        return times(by_fractions, space.inverse_lengths)
    return combine(by_fractions, tilt.reciprocal)


@device
def locate(fraction: float, points: int) -> Any:
    u = (fraction - floor(fraction)) * like(fraction, points)
    first = max(int32(0), min(floor_index(u), int32(points - 1)))
    return first, u - like(u, first)


@device
def wrapped(point: int, points: int) -> Any:
    return where(int32(point) >= points, int32(point - points), int32(point))


@device
def row_starts(first: int, ny: int, nx: int) -> Any:
    b, c = wrapped(first + 1, ny), wrapped(first + 2, ny)
    d, e = wrapped(first + 3, ny), wrapped(first + 4, ny)
    return int32(first * nx), int32(b * nx), int32(c * nx), int32(d * nx), int32(e * nx)


@device
def place(atom: int, atoms: Atoms, space: Space, mesh: MeshArrays, control: Longs, parity: int) -> Any:
    x = load4(buffer(atoms, control[FRONT] + min(control[CLOCK + parity] >> STAGE_BITS, control[LAST])), atom)
    x = add_scaled(x, like(x[0], 1), space.origin)  # the mesh is fixed to the box
    u, shape = fractional(x, space.inverse_lengths, space.tilt), mesh.shape
    return locate(u[0], shape[0]), locate(u[1], shape[1]), locate(u[2], shape[2])


def unpack(mesh: MeshArrays) -> None:
    point = thread_index()
    if point < mesh.shape[0] * mesh.shape[1] * mesh.shape[2]:
        mesh.values[point] = like(mesh.alpha, mesh.units[point]) / mesh.units_per_charge
        mesh.units[point] = 0


@device
def signed(index: int, points: int, model: float) -> Any:
    return like(model, index - points * (2 * index >= points))


def convolve(box: Box, mesh: MeshArrays, measuring: int, sums: Doubles) -> None:
    """Multiply the spectrum by the influence function. If `measuring`, sum each warp's virial and energy."""
    wave, (nx, ny, nz), space = thread_index(), mesh.shape, space_of(box)
    stored, inverse, zero = nx // 2 + 1, space.inverse_lengths, like(mesh.alpha, 0)
    energy, m, softness = zero, (zero, zero, zero), zero
    if wave < nz * ny * stored:
        row, i = divided(wave, stored)
        k, j = divided(row, ny)
        m = gradient((signed(i, nx, zero), signed(j, ny, zero), signed(k, nz, zero)), space, space.tilt)
        m2 = dot(m, m)
        exponent = like(m2, math.pi**2) * m2 / (mesh.alpha * mesh.alpha)
        influence = like(m2, 0)
        if wave > 0:
            modulus = mesh.moduli[i] * mesh.moduli[nx + j] * mesh.moduli[nx + ny + k]
            per_volume = like(m2, COULOMB_CONSTANT / math.pi) * inverse[0] * inverse[1] * inverse[2]
            influence = per_volume * math.exp(-exponent) / (m2 * modulus)
            softness = like(m2, -2) * (like(m2, 1) + exponent) / m2
        re, im = mesh.spectrum[2 * wave], mesh.spectrum[2 * wave + 1]
        mesh.spectrum[2 * wave], mesh.spectrum[2 * wave + 1] = influence * re, influence * im
        # Each wave stands for its mirror image too, except in the planes that hold both.
        energy = influence * (re * re + im * im) * like(m2, 0.5 if i == 0 or 2 * i == nx else 1.0)
    if measuring:
        at, writes = MESH_SUMS * (wave // warp_size()), wave % warp_size() == 0 and wave < nz * ny * stored
        virial = add_symmetric(((energy, energy, energy), (zero, zero, zero)), energy * softness, m, m)
        put_symmetric(sums, at, virial, like(zero, 1), writes)
        total = sum_over_lanes(float64(energy), warp_size())
        if writes:
            sums[at + MESH_SUMS - 1] = total


def gather(
    atoms: Atoms, box: Box, mesh: MeshArrays, control: Longs, parity: int, forces: Reals, adding: int
) -> None:
    """Interpolate the forces. An atom's lanes share its points along x. Forces are by slot."""
    owner, lane = divided(thread_index(), LANES)
    atom, space = int32(min(owner, atoms.n - 1)), space_of(box)
    x, y, z = place(atom, atoms, space, mesh, control, parity)
    (nx, ny, nz), (values, slopes) = mesh.shape, weights(y[1])
    rows = row_starts(y[0], ny, nx)
    fx = fy = fz = like(mesh.alpha, 0)
    if lane < ORDER:
        column, along_z = wrapped(x[0] + lane, nx), weights(z[1])
        for k in range(ORDER):
            at = picked(skip(mesh.values, int32(wrapped(z[0] + k, nz) * ny * nx + column)), rows)
            wz, value, slope = (kth(along_z[0], k), kth(along_z[1], k)), dot5(values, at), dot5(slopes, at)
            fx, fy, fz = fx + wz[0] * value, fy + wz[0] * slope, fz + wz[1] * value
        wx = weights(x[1])
        fx, fy, fz = fx * kth(wx[1], lane), fy * kth(wx[0], lane), fz * kth(wx[0], lane)
    q = -mesh.charges[atoms.ids[atom]]
    fx = sum_over_lanes(fx, LANES) * q * like(q, nx)
    fy = sum_over_lanes(fy, LANES) * q * like(q, ny)
    fz = sum_over_lanes(fz, LANES) * q * like(q, nz)
    fx, fy, fz = gradient((fx, fy, fz), space, space.tilt)
    if lane == 0 and owner < atoms.n:
        if adding:
            before = load4(forces, atom)
            fx, fy, fz = fx + before[0], fy + before[1], fz + before[2]
        store4(forces, atom, (fx, fy, fz, like(q, 0)))


def finish(
    atoms: Atoms, box: Box, lists: Lists, how: Stepping, control: Longs, parity: int,
    forces: Reals, moving: int,
) -> None:  # fmt: skip
    """Add the mesh's force to that which `step` has left where the atom's next position goes."""
    atom, halves = thread_index(), halves_to_finish(control, parity)
    phase, one = halves[0], like(how.drift_time, 1)
    if phase < 0 or atom >= atoms.n:
        return
    back, kept = buffer(atoms, control[FRONT] + phase + 1), control[CLOCK + parity] & REOPEN == REOPEN
    own = load4(back, atom)
    force = (own[0], own[1], own[2]) if kept else add_scaled(own, one, load4(forces, atom))
    if not moving:
        put(back, atom, force, like(one, 0))
        return
    x = load4(buffer(atoms, control[FRONT] + phase), atom)
    state = x, load4(atoms.velocities, atom), load4(atoms.origins, atom)
    if move(atom, state, force, halves, back, atoms, space_of(box), how, control) > stale_distance2(
        lists, box
    ):
        mark_stale(control, phase)
