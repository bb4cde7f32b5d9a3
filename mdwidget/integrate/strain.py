"""The equations of a homogeneous strain: of the box, of the engine's cell, and of the clusters in it."""

from functools import reduce
from typing import Any

from ..expr.math import minimum, sqrt, where
from .matrices import IDENTITY, Matrix, contract, cross, dot, inverse, matrix, plus, product, transposed
from .operations import Variables

MOST_TILT = 0.55  # as a share of the vector that it is along. A reduced cell has at most a half.
_LARGEST_STRAIN = 10.0


def volume(v: Variables) -> Any:
    a, b, c = v.matrix("box")
    return abs(dot(cross(a, b), c))


def virial_work(v: Variables, strain: Matrix) -> Any:
    """The change of the potential energy, to first order in the strain."""
    return -contract(plus(v.matrix("virial"), v.matrix("field_virial")), strain)


def deform(v: Variables, strain: Matrix, dimensions: int) -> None:
    """Take x to x . (1 + strain), and V to V / (1 + strain). The work but that of the virial is counted.

    The host is called once a cell's vector leaves the range from `shortest` to `longest`, once a height is
    `least_height` or less, or once the cell could be reduced. If the strain is absurd, it is `failed`.
    """
    sound = contract(strain, strain) < _LARGEST_STRAIN**2
    v["failed"] += ~sound
    v.halt(~sound)
    strain = matrix(lambda a, b: where(sound, strain[a][b], 0.0))
    stretch, before = plus(IDENTITY, strain), volume(v)
    slowing = plus(inverse(stretch), IDENTITY, -1.0)
    v.set_matrix("strain", strain)
    v.set_matrix("slowing", slowing)
    v["velocity_factor"] = 1.0
    # Gershgorin's bound on the symmetric part.
    spreads = [sum(abs(strain[a][b] + strain[b][a]) / 2 for b in range(3) if b != a) for a in range(3)]
    v["least_stretch"] = reduce(minimum, (stretch[a][a] - spreads[a] for a in range(dimensions)))

    v.set_matrix("box", product(v.matrix("box"), stretch))
    for point in ("origin", "centre"):
        v.set_vector(point, [dot(v.vector(point), column) for column in transposed(stretch)])
    _set_cell(v, product(v.matrix("vectors"), stretch), dimensions)
    gained = plus(slowing, product(slowing, transposed(slowing)), 0.5)
    v["work"] += contract(v.matrix("motion"), gained) + v["tail_energy"] * (1 / volume(v) - 1 / before)


def _set_cell(v: Variables, vectors: Matrix, dimensions: int) -> None:
    """By Gram-Schmidt orthogonalisation, as `model.box.Cell` describes it."""
    uprights: list[list[Any]] = []
    planes, heights = matrix(lambda a, b: 0.0), [0.0] * 3
    for k, vector in enumerate(vectors[:dimensions]):
        tilts = [dot(vector, plane) for plane in planes[:k]]
        uprights.append([vector[a] - dot(tilts, [upright[a] for upright in uprights]) for a in range(3)])
        square, length = dot(uprights[k], uprights[k]), sqrt(dot(vector, vector))
        planes[k], heights[k] = [entry / square for entry in uprights[k]], sqrt(square)
        v.halt((length < v.vector("shortest")[k]) | (length > v.vector("longest")[k]))
        v.halt(heights[k] <= v["least_height"])
        for tilt in tilts:
            v.halt(abs(tilt) > MOST_TILT)
    closed = transposed(inverse([*vectors[:dimensions], *IDENTITY[dimensions:]]))
    v.set_matrix("vectors", vectors)
    v.set_matrix("planes", planes)
    v.set_matrix("reciprocal", matrix(lambda a, b: closed[a][b] * (a < dimensions)))
    v.set_vector("heights", heights)
    v.set_vector(
        "inverse_heights", [1 / height if k < dimensions else 0.0 for k, height in enumerate(heights)]
    )
