"""The harmonic approximation of each bonded or external row: its stiffness and its strain, on the host."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..base.checks import Floats, Indices
from ..expr.autodiff import derivative
from ..expr.evaluate import evaluate
from ..model.box import cell_of
from ..model.neighbours import row_vectors
from ..model.system import System
from ..model.topology import listed
from .evaluation import row_coordinates
from .geometry import GEOMETRIES
from .parts import ListedPart, Parts

OVERSTRETCHED = 100.0  # kT
_SHORTEST_ARM = 0.05  # nm


class HarmonicFit(NamedTuple):
    """For each row of one term, the parabola with its slope and curvature."""

    name: str
    indices: Indices
    stiffness: Floats  # kJ/mol/nm^2
    strain: Floats  # kJ/mol: the energy above the parabola's minimum
    length: Floats  # of the row's shortest vector
    excess: Floats  # of a bond: by how much it is too long, by Newton's method


def harmonic_fits(
    parts: Mapping[str, Parts], positions: Floats, box: Floats | None, geometries: Iterable[str] = GEOMETRIES
) -> Iterator[HarmonicFit]:
    for name in parts:
        for part in parts[name].bonded(*geometries):
            yield harmonic_fit(name, part, positions, box)


@np.errstate(all="ignore")
def harmonic_fit(name: str, part: ListedPart, positions: Floats, box: Floats | None) -> HarmonicFit:
    geometry, cell = GEOMETRIES[part.geometry], cell_of(box)
    vectors = np.stack(row_vectors(part.indices, positions, cell), axis=1)
    values = {**part.values, **row_coordinates(part, positions, cell)}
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
    return HarmonicFit(name, part.indices, stiffness, np.nan_to_num(strain), length, excess)


def unconstrained(bond: HarmonicFit, system: System) -> NDArray[np.bool_]:
    return np.asarray(~listed(bond.indices, system.constrained_pairs))


def squared_frequencies(bond: HarmonicFit, system: System) -> Floats:
    """Each bond's angular frequency squared, in 1/ps^2; zero if it is constrained."""
    squares: Floats = bond.stiffness * system.inverse_mass[bond.indices].sum(axis=1)
    return np.where(unconstrained(bond, system), squares, 0.0)


def stiffness_per_atom(parts: dict[str, Parts], positions: Floats, box: Floats | None) -> Floats:
    total = np.zeros(len(positions))
    for rows in harmonic_fits(parts, positions, box):
        np.add.at(total, rows.indices, rows.stiffness[:, None])
    return total
