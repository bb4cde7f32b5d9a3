"""Spread the charges on an Ewald mesh, as integers, whose sum does not depend on the order of the threads.

Atomic additions to the device's memory are slow. So a block first sums its atoms, which the sort has left
side by side, on a patch of the mesh in its shared memory. An atom outside the patch goes straight on.
"""

from typing import Any

from numba import int32, int64

from ....forces.pme import ORDER
from ..intrinsics.primitives import (
    atomic_add,
    atomic_max,
    device,
    floor_index,
    gpu,
    like,
    modulo,
    place_in_block,
    shared_ints,
    skip,
    store4,
)
from ..records import Atoms, Box, Ints, Longs, MeshArrays
from .mesh import kth, place, row_starts, weights, wrapped
from .space import divided, space_of

BLOCK = 192
ATOMS_PER_BLOCK = BLOCK // ORDER
_LENGTH, _WIDTH, _HEIGHT = 32, 16, 12  # of the patch
_ROW = _LENGTH + ORDER  # so that neighbouring atoms' rows fall in different banks
_POINTS = _ROW * _WIDTH * _HEIGHT
_patch = shared_ints(_POINTS + 8)  # and then how far the atoms reach: down each axis, and up y and z


@device
def offset(point: int, reference: int, points: int) -> Any:
    """To the nearest image."""
    apart = int32(point - reference)
    return int32(apart + points * (int32(2 * apart < -points) - int32(2 * apart > points)))


@device
def add_to_mesh(x: Any, y: Any, z: Any, lane: int, share: float, mesh: MeshArrays) -> None:
    (nx, ny, nz), along_y, along_z = mesh.shape, weights(y[1])[0], weights(z[1])[0]
    rows, column = row_starts(y[0], ny, nx), wrapped(x[0] + lane, nx)
    for k in range(ORDER):
        plane, in_plane = int32(wrapped(z[0] + k, nz) * ny * nx + column), share * kth(along_z, k)
        for j in range(ORDER):
            atomic_add(mesh.units, int32(plane + kth(rows, j)), int64(in_plane * kth(along_y, j)))


@device
def add_to_patch(corner: Ints, y: Any, z: Any, share: float) -> None:
    along_y, along_z = weights(y[1])[0], weights(z[1])[0]
    for k in range(ORDER):
        in_plane = share * kth(along_z, k)
        for j in range(ORDER):
            units = floor_index(in_plane * kth(along_y, j) + like(share, 0.5))
            atomic_add(corner, (k * _WIDTH + j) * _ROW, units)


@device
def add_patch_to_mesh(patch: Ints, low: Any, rows: int, layers: int, thread: int, mesh: MeshArrays) -> None:
    (nx, ny, nz), (layer, lane) = mesh.shape, divided(thread, _LENGTH)
    column = modulo(int32(low[0] + lane), nx)
    while layer < layers:
        plane = skip(mesh.units, int32(modulo(int32(low[2] + layer), nz) * ny * nx + column))
        row, at = modulo(low[1], ny), int32(layer * _WIDTH * _ROW + lane)
        end = int32(at + rows * _ROW)
        while at < end:
            if patch[at] != 0:
                atomic_add(plane, int32(row * nx), int64(patch[at]) << mesh.patch_shift)
            row, at = wrapped(row + 1, ny), int32(at + _ROW)
        layer = int32(layer + BLOCK // _LENGTH)


def spread(atoms: Atoms, box: Box, mesh: MeshArrays, control: Longs, parity: int) -> None:
    """A thread for each atom and each of its points along x."""
    (block, thread, _), space, shape, patch = place_in_block(), space_of(box), mesh.shape, _patch()
    (member, lane), first, reach = (
        divided(int32(thread), ORDER),
        int32(block * ATOMS_PER_BLOCK),
        skip(patch, _POINTS),
    )
    atom = int32(min(first + member, atoms.n - 1))
    (x, y, z), (x0, y0, z0) = (
        place(atom, atoms, space, mesh, control, parity),
        place(first, atoms, space, mesh, control, parity),
    )
    share, row = mesh.charges[atoms.ids[atom]] * kth(weights(x[1])[0], lane), int32(thread)
    i, j, k = offset(x[0], x0[0], shape[0]), offset(y[0], y0[0], shape[1]), offset(z[0], z0[0], shape[2])
    while row < _POINTS // 4 + 2:
        store4(patch, row, (int32(0), int32(0), int32(0), int32(0)))
        row = int32(row + BLOCK)
    gpu.syncthreads()
    atomic_max(reach, lane, kth((int32(-i), int32(-j), int32(-k), j, k), lane))
    gpu.syncthreads()
    if (member < ATOMS_PER_BLOCK) & (first + member < atoms.n):
        i, j, k = int32(i + reach[0]), int32(j + reach[1]), int32(k + reach[2])
        if (i + ORDER <= _LENGTH) & (j + ORDER <= _WIDTH) & (k + ORDER <= _HEIGHT) & (mesh.patch_shift > 0):
            corner = skip(patch, int32((k * _WIDTH + j) * _ROW + i + lane))
            add_to_patch(corner, y, z, share * mesh.patch_units_per_charge)
        else:
            add_to_mesh(x, y, z, lane, share * mesh.units_per_charge, mesh)
    gpu.syncthreads()
    low = int32(x0[0] - reach[0]), int32(y0[0] - reach[1]), int32(z0[0] - reach[2])
    rows, layers = min(reach[1] + reach[3] + ORDER, _WIDTH), min(reach[2] + reach[4] + ORDER, _HEIGHT)
    add_patch_to_mesh(patch, low, int32(rows), int32(layers), int32(thread), mesh)
