"""From the charges on a mesh to their potential, by FFTs of eight lines at a time.

The mesh is planes along y, of rows along z, of points along x. Along z, two real lines are transformed as one
complex line. Eight of the waves along z, up to half the points, then make a group: the lanes of the lines
along x and y. The spectrum is twice the charges' own. An inverse transform is a forward one with the real and
imaginary parts exchanged before and after. A transform leaves wave k at `places[k]`.
"""

from typing import Any

from ....forces.pme import ORDER
from ..simd.access import add_widened, call, load, state_at, store
from ..simd.fft import gather_block, load_point, scatter_block, store_block, transposed
from ..simd.vectors import larger, repeat, widen
from ..state import FIRST_ENERGY, LANES, MEASURED, PASS_WORDS, POINT, ROW, TO_MESH
from ..threads.jobs import own_share

_X, _Y, _Z = 0, 1, 2
_SECOND = LANES * POINT  # from the points of the first eight real lines to those of the second eight


def _transform(m: Any, axis: int, line: int) -> None:
    for k in range(m.first_passes[axis], m.first_passes[axis + 1]):
        call(m.fft_passes[PASS_WORDS * k], m, line, k)


def transform_planes(s: Any, m: Any, first: int, end: int) -> None:
    """Along z and x, from the mesh to the spectrum."""
    mesh, lines, ahead, behind = m.points, m.lines, m.z_places, m.mirror_places
    nx, nz, width, line = m.nx, m.nz, m.width, m.scratch + s.number * m.scratch_size
    for y in range(first, end):
        plane, spectrum = y * m.plane_size, y * m.n_groups * m.line_size
        for k in range(plane, plane + (ORDER - 1) * width, LANES):
            store(mesh, k, load(mesh, k) + load(mesh, k + nz * width))
        for k in range(plane, plane + nz * width, width):
            store(mesh, k, load(mesh, k) + load(mesh, k + nx))
        for x in range(0, nx, POINT):
            for z in range(nz):
                store(lines, line + POINT * z, load_point(mesh, plane + z * width + x))
            _transform(m, _Z, line)
            for group in range(m.n_groups):
                at, waves = spectrum + group * m.line_size + POINT * x, LANES * group
                one, other = gather_block(lines, line, ahead, waves), gather_block(lines, line, behind, waves)
                store_block(lines, at, transposed(one + other))
                store_block(lines, at + _SECOND + LANES, transposed(other - one))
                one = gather_block(lines, line + LANES, ahead, waves)
                other = gather_block(lines, line + LANES, behind, waves)
                store_block(lines, at + LANES, transposed(one - other))
                store_block(lines, at + _SECOND, transposed(one + other))
        for group in range(m.n_groups):
            _transform(m, _X, spectrum + group * m.line_size)


def _add_sums(s: Any, m: Any, column: int, line: int) -> None:
    """The virial, as `forces.pme` gives it, of a line of waves along y; and its energy if `measuring`."""
    lines, frames, group = m.lines, m.mesh_frames, column // m.nx
    kx, kz = m.x_waves[column % m.nx], load(m.z_waves, LANES * group)
    energy = xx = yy = zz = xy = xz = yz = repeat(0.0)
    for k in range(m.ny):
        at, ky = line + m.y_places[k], m.y_waves[k]
        real, imaginary = widen(load(lines, at)), widen(load(lines, at + LANES))
        own = (real * real + imaginary * imaginary) * load(m.influence, LANES * (column * m.ny + k))
        own = own * load(m.wave_weights, LANES * group)
        x, y = _wave(frames, TO_MESH, kx, ky, kz), _wave(frames, TO_MESH + ROW, kx, ky, kz)
        z = _wave(frames, TO_MESH + 2 * ROW, kx, ky, kz)
        weight = (own / larger(x * x + y * y + z * z, 1e-300) + own * m.sharpness) * -2.0
        energy = energy + own
        xx, yy, zz = xx + weight * x * x, yy + weight * y * y, zz + weight * z * z
        xy, xz, yz = xy + weight * x * y, xz + weight * x * z, yz + weight * y * z
    sums, virial = s.sums, LANES * MEASURED * s.measuring
    add_widened(sums, virial, xx + energy)
    add_widened(sums, virial + LANES, yy + energy)
    add_widened(sums, virial + 2 * LANES, zz + energy)
    add_widened(sums, virial + 3 * LANES, xy)
    add_widened(sums, virial + 4 * LANES, xz)
    add_widened(sums, virial + 5 * LANES, yz)
    if s.measuring:
        add_widened(sums, LANES * (FIRST_ENERGY + m.slot), energy)


def _wave(frames: Any, row: int, kx: float, ky: float, kz: Any) -> Any:
    """One component of eight wave vectors."""
    return kz * frames[row + 2] + (kx * frames[row] + ky * frames[row + 1])


def convolve(s: Any) -> None:
    """Along y: transform, multiply by the influence function, and transform back."""
    m = state_at(s, s.mesh)
    lines, influence, places, ny = m.lines, m.influence, m.y_places, m.ny
    line, stride = m.scratch + s.number * m.scratch_size, m.n_groups * m.line_size
    back = line + POINT * ny
    first, end = own_share(s, m.n_groups * m.nx)
    for column in range(first, end):
        start = column // m.nx * m.line_size + m.x_places[column % m.nx]
        for y in range(ny):
            store(lines, line + POINT * y, load_point(lines, start + y * stride))
        _transform(m, _Y, line)
        if s.with_virial:
            _add_sums(s, m, column, line)
        if s.measuring:
            continue
        for k in range(ny):
            factor, at = load(influence, LANES * (column * ny + k)), line + places[k]
            store(lines, back + POINT * k, load(lines, at + LANES) * factor)
            store(lines, back + POINT * k + LANES, load(lines, at) * factor)
        _transform(m, _Y, back)
        for y in range(ny):
            store(lines, start + y * stride, load_point(lines, back + places[y]))


def restore_planes(s: Any) -> None:
    """Along x and z, from the spectrum to the mesh. Real and imaginary parts are exchanged until the end."""
    m = state_at(s, s.mesh)
    mesh, lines, x_places, z_places = m.points, m.lines, m.x_places, m.z_places
    nx, nz, width, line_size, ahead, behind = m.nx, m.nz, m.width, m.line_size, m.z_inputs, m.mirror_inputs
    along_x = m.scratch + s.number * m.scratch_size
    line = along_x + m.n_groups * line_size
    first, end = own_share(s, m.ny)
    for y in range(first, end):
        plane, spectrum = y * m.plane_size, y * m.n_groups * line_size
        for at in range(0, m.n_groups * line_size, line_size):
            for x in range(nx):
                store(lines, along_x + at + POINT * x, load_point(lines, spectrum + at + x_places[x]))
            _transform(m, _X, along_x + at)
        for x in range(0, nx, POINT):
            for group in range(m.n_groups):
                at, waves = along_x + group * line_size, LANES * group
                one = transposed(gather_block(lines, at, x_places, x))
                other = transposed(gather_block(lines, at + LANES, x_places, x + LANES))
                scatter_block(lines, line, behind, waves, other - one)
                scatter_block(lines, line, ahead, waves, other + one)
                one = transposed(gather_block(lines, at + LANES, x_places, x))
                other = transposed(gather_block(lines, at, x_places, x + LANES))
                scatter_block(lines, line + LANES, behind, waves, one + other)
                scatter_block(lines, line + LANES, ahead, waves, one - other)
            _transform(m, _Z, line)
            for z in range(nz):
                store(mesh, plane + z * width + x, load(lines, line + z_places[z] + LANES))
                store(mesh, plane + z * width + x + LANES, load(lines, line + z_places[z]))
        for k in range(plane, plane + nz * width, width):
            store(mesh, k + nx, load(mesh, k))
        for k in range(plane, plane + (ORDER - 1) * width, LANES):
            store(mesh, k + nz * width, load(mesh, k))
