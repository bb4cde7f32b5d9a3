"""A minimiser's vectors: each has three numbers for each atom, by id. See `backends.descent`."""

import math

from numba import float64

from ..intrinsics.primitives import exchange, like, load4, store4, thread_index, warp_size
from ..records import Atoms, Doubles, Reals
from .space import sum_over_lanes


def combine(size: int, count: int, vectors: Reals, weights: Doubles, target: int) -> None:
    at = thread_index()
    if at < size:
        total = float64(0)
        for k in range(count):
            if weights[k] != 0:
                total += weights[k] * vectors[k * size + at]
        vectors[target * size + at] = total


def to_velocities(atoms: Atoms, vector: Reals, scales: Reals, times: float) -> None:
    atom = thread_index()
    if atom < atoms.n:
        identity, inverse_mass = atoms.ids[atom], load4(atoms.velocities, atom)[3]
        by, at = times / scales[identity], 3 * identity
        store4(
            atoms.velocities, atom, (by * vector[at], by * vector[at + 1], by * vector[at + 2], inverse_mass)
        )


def from_velocities(atoms: Atoms, vector: Reals, scales: Reals) -> None:
    atom = thread_index()
    if atom < atoms.n:
        identity, v = atoms.ids[atom], load4(atoms.velocities, atom)
        by, at = like(v[3], -1) / (v[3] * scales[identity]) if v[3] > 0 else like(v[3], 0), 3 * identity
        vector[at], vector[at + 1], vector[at + 2] = by * v[0], by * v[1], by * v[2]


def dot_products(
    size: int,
    count: int,
    vectors: Reals,
    target: int,
    scales: Reals,
    is_gradient: int,
    pieces: int,
    sums: Doubles,
) -> None:
    """A warp for each piece of each vector's product with the target; and of its largest move or force."""
    warp, lane = thread_index() // warp_size(), thread_index() % warp_size()
    k, piece, total, largest = warp // pieces, warp % pieces, float64(0), float64(0)
    for at in range(piece * warp_size() + lane, size if k <= count else 0, pieces * warp_size()):
        own = float64(vectors[target * size + at])
        if k < count:
            total += own * vectors[k * size + at]
        else:
            own = abs(own) * scales[at // 3] if is_gradient else abs(own) / scales[at // 3]
            largest = max(largest, own) if own < math.inf else math.inf
    total, mask = sum_over_lanes(total, warp_size()), warp_size() // 2
    while mask > 0:
        largest, mask = max(largest, exchange(largest, mask)), mask // 2
    if lane == 0 and k <= count:
        sums[warp] = total + largest
