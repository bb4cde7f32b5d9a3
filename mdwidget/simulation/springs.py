"""How stiff and how strained the bonded terms are, worked out on the host."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..calculus.dual import derivative
from ..calculus.evaluate import evaluate
from ..physics.box import minimum_image
from ..physics.checks import Floats, Indices
from ..physics.geometry import GEOMETRIES
from ..physics.parts import ListedPart, Part

_SHORTEST_ARM = 0.05  # nm


class Springs(NamedTuple):
    """The rows of one term."""

    name: str
    indices: Indices
    stiffness: Floats  # kJ/mol/nm^2
    strain: Floats  # kJ/mol: what letting go would set free
    length: Floats  # of the row's shortest vector


def springs(parts: dict[str, list[Part]], positions: Floats, box: Floats | None) -> Iterator[Springs]:
    """Rows that stand for pair terms, as special pairs do, are no springs."""
    for name in parts:
        for part in parts[name]:
            if isinstance(part, ListedPart) and not part.role and len(part.indices):
                with np.errstate(all="ignore"):
                    rows = _measure(name, part, positions, box)
                yield rows


def _measure(name: str, part: ListedPart, positions: Floats, box: Floats | None) -> Springs:
    geometry, vectors = GEOMETRIES[part.geometry], positions[part.indices]
    if geometry.atoms > 1:
        vectors = minimum_image(np.diff(vectors, axis=1), box)
    shape = dict(zip(geometry.components, vectors.reshape(len(vectors), -1).T, strict=True))
    for key, helper in geometry.helpers.items():
        shape[key] = evaluate(helper, shape)
    values = {**part.values, **{key: evaluate(node, shape) for key, node in geometry.coordinates.items()}}
    curvature, slope2 = np.zeros((2, len(vectors)))
    for key in geometry.coordinates:
        slope = derivative(part.energy, key)
        slope2 += evaluate(slope, values) ** 2
        curvature += np.abs(evaluate(derivative(slope, key), values))
    strain = np.fmin(np.abs(evaluate(part.energy, values)), slope2 / (2 * curvature))
    length = np.linalg.norm(vectors, axis=2).min(axis=1)
    stiffness = curvature / np.maximum(length, _SHORTEST_ARM) ** 2 if geometry.atoms > 2 else curvature
    return Springs(name, part.indices, np.nan_to_num(stiffness, posinf=0.0), np.nan_to_num(strain), length)


def stiffness_per_atom(parts: dict[str, list[Part]], positions: Floats, box: Floats | None) -> Floats:
    total = np.zeros(len(positions))
    for rows in springs(parts, positions, box):
        np.add.at(total, rows.indices, rows.stiffness[:, None])
    return total
