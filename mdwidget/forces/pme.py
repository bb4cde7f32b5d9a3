"""The mesh of the smooth particle-mesh Ewald method, as both backends use it.

The mesh lies along the cell's vectors. A charge at u = shape * (cell.reciprocal @ position) gives the
point floor(u) + k the weight SPLINE[k](u - floor(u)), a polynomial.
With S(m) the discrete Fourier transform of those charges and m the wave vectors,

    energy = sum over m != 0 of k exp(-pi^2 m^2 / alpha^2) |S(m)|^2 / (2 pi V m^2 modulus(m))

and each of those terms adds itself times delta_ab - 2 (1 / m^2 + pi^2 / alpha^2) m_a m_b to the virial.
"""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.polynomial import Polynomial

from ..base.checks import Floats, Indices
from ..base.constants import COULOMB_CONSTANT
from ..model.box import Cell

ORDER = 5
MOST_POINTS = 2**27


def _spline_piece(k: int) -> Floats:
    x = Polynomial([ORDER - 1 - k, 1])
    terms = [(-1) ** j * math.comb(ORDER, j) * (x - j) ** (ORDER - 1) for j in range(ORDER - k)]
    return np.asarray(np.sum([term.coef for term in terms], axis=0) / math.factorial(ORDER - 1))


SPLINE = np.array([_spline_piece(k) for k in range(ORDER)])  # coefficients, from the constant up


def moduli(points: int) -> Floats:
    """The B-spline moduli: by how much the spline damps the square of each wave along one axis."""
    squares: Floats = np.abs(np.fft.fft(SPLINE[:, 0], points)) ** 2
    if points % 2 == 0:  # a spline of odd order cannot carry the shortest wave at all
        squares[points // 2] = squares[points // 2 - 1]
    return squares


def influence(alpha: float, shape: tuple[int, int, int], cell: Cell) -> tuple[Floats, Floats]:
    """For each wave of a real FFT: the influence function (a unit charge wave's potential), and m^2."""
    half = shape[2] // 2 + 1
    waves = [np.fft.fftfreq(n, 1 / n) for n in shape]
    metric = cell.reciprocal @ cell.reciprocal.T
    along = [metric[axis, axis] * waves[axis] ** 2 for axis in range(3)]
    waves2 = along[0][:, None, None] + along[1][:, None] + along[2][:half]
    sharpness = (math.pi / alpha) ** 2
    if cell.tilted:
        i, j, k = waves[0][:, None, None], waves[1][:, None], waves[2][:half]
        waves2 += 2 * (metric[0, 1] * i * j + (metric[0, 2] * i + metric[1, 2] * j) * k)
        common, factors = np.exp(-sharpness * waves2), [1 / moduli(n) for n in shape]
    else:  # the Gaussian is a product over the axes, which is much quicker
        common, factors = 1.0, [np.exp(-sharpness * m2) / moduli(len(m2)) for m2 in along]
    damping = common * factors[0][:, None, None] * factors[1][:, None] * factors[2][:half]
    damping[0, 0, 0], waves2[0, 0, 0] = 0, 1
    return damping * (COULOMB_CONSTANT / (math.pi * cell.heights.prod())) / waves2, waves2


def atom_shares(
    alpha: float, shape: tuple[int, int, int], charges: Floats, positions: Floats, cell: Cell
) -> Iterator[Floats]:
    """Each atom's share of the energy, and then of the virial's xx, yy, zz, xy, xz and yz.

    A share is half the atom's charge times what the waves' terms give at its place.
    """
    u = np.einsum("ni,ki->kn", positions, np.array(shape)[:, None] * cell.reciprocal)
    weights = np.polynomial.polynomial.polyval(u - np.floor(u), SPLINE.T)  # by point, axis and atom
    places = (np.floor(u).astype(np.int64) + np.arange(ORDER)[:, None, None]) % np.array(shape)[:, None]

    def stencil() -> Iterator[tuple[Indices, Floats]]:
        for i, j in itertools.product(range(ORDER), repeat=2):
            row = (places[i, 0] * shape[1] + places[j, 1]) * shape[2]
            yield (
                (row + places[:, 2]).ravel(),
                (charges * weights[i, 0] * weights[j, 1] * weights[:, 2]).ravel(),
            )

    def shares(spectrum: Any) -> Floats:
        potential = np.fft.irfftn(spectrum, shape, (0, 1, 2), norm="forward").ravel()
        total = np.sum(
            [(potential[at] * own).reshape(ORDER, -1).sum(axis=0) for at, own in stencil()], axis=0
        )
        return np.asarray(total / 2)

    mesh, (of_waves, waves2) = np.zeros(math.prod(shape)), influence(alpha, shape, cell)
    for at, own in stencil():
        np.add.at(mesh, at, own)
    spectrum = np.fft.rfftn(mesh.reshape(shape)) * of_waves
    yield shares(spectrum)
    numbers = np.ix_(*(np.fft.fftfreq(n, 1 / n)[:kept] for n, kept in zip(shape, waves2.shape, strict=True)))
    m = [sum(number * cell.reciprocal[k, axis] for k, number in enumerate(numbers)) for axis in range(3)]
    for a, b in ((0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2)):
        yield shares(spectrum * ((a == b) - 2 * (1 / waves2 + (math.pi / alpha) ** 2) * m[a] * m[b]))


def mesh_shape(alpha: float, tolerance: float, cell: Cell) -> tuple[int, int, int]:
    """The mesh points along each axis that meet the tolerance, by the usual estimate for order five."""
    from scipy.fft import next_fast_len

    wanted = np.ceil(2 * alpha * np.linalg.norm(cell.vectors, axis=1) / (3 * tolerance ** (1 / ORDER)))
    if wanted.prod() > MOST_POINTS:
        raise ValueError(
            f"the Ewald mesh would have {wanted.prod():.2g} points, and {MOST_POINTS:.2g} is the most: "
            "use a longer cutoff, a looser tolerance or a smaller box"
        )
    x, y, z = (next_fast_len(max(int(points), 2 * ORDER), real=True) for points in wanted)
    return x, y, z
