"""How stiff and how strained the bonded terms are, worked out on the host."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..base.checks import Floats, Indices
from ..expr.autodiff import derivative
from ..expr.evaluate import evaluate
from ..model.box import minimum_image
from ..model.system import System
from .geometry import GEOMETRIES
from .parts import ListedPart, Part

OVERSTRETCHED = 100.0  # kT
_SHORTEST_ARM = 0.05  # nm


class Springs(NamedTuple):
    """The rows of one term."""

    name: str
    indices: Indices
    stiffness: Floats  # kJ/mol/nm^2
    strain: Floats  # kJ/mol: what letting go would set free
    length: Floats  # of the row's shortest vector
    excess: Floats  # of a bond: by how much it is too long, by Newton's method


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
    curvature, slope2, slopes = np.zeros((3, len(vectors)))
    for key in geometry.coordinates:
        slope = derivative(part.energy, key)
        slopes[:] = evaluate(slope, values)
        slope2 += slopes**2
        curvature += np.abs(evaluate(derivative(slope, key), values))
    strain = np.fmin(np.abs(evaluate(part.energy, values)), slope2 / (2 * curvature))
    length = np.linalg.norm(vectors, axis=2).min(axis=1)
    stiffness = curvature / np.maximum(length, _SHORTEST_ARM) ** 2 if geometry.atoms > 2 else curvature
    stiffness, excess = np.nan_to_num(stiffness, posinf=0.0), np.nan_to_num(slopes / curvature)
    return Springs(name, part.indices, stiffness, np.nan_to_num(strain), length, excess)


def bonds(parts: dict[str, list[Part]], positions: Floats, box: Floats | None) -> list[Springs]:
    chosen: dict[str, list[Part]] = {
        name: [part for part in parts[name] if isinstance(part, ListedPart) and part.geometry == "bond"]
        for name in parts
    }
    return list(springs(chosen, positions, box))


def unconstrained(bond: Springs, system: System) -> NDArray[np.bool_]:
    as_one_number = np.array([system.n_atoms, 1], dtype=np.int64)
    held = system.constraints[:, :2].astype(np.int64) @ as_one_number
    return ~np.isin(np.sort(bond.indices, axis=1) @ as_one_number, held)


def squared_frequencies(bond: Springs, system: System) -> Floats:
    """Angular, in 1/ps^2. Zero for a bond that is constrained."""
    squares: Floats = bond.stiffness * system._inverse_mass[bond.indices].sum(axis=1)
    return np.where(unconstrained(bond, system), squares, 0.0)


def stiffness_per_atom(parts: dict[str, list[Part]], positions: Floats, box: Floats | None) -> Floats:
    total = np.zeros(len(positions))
    for rows in springs(parts, positions, box):
        np.add.at(total, rows.indices, rows.stiffness[:, None])
    return total
