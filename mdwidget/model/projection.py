"""Project positions, velocities and forces onto the constraints, on the host.

Each is a linear system for the Lagrange multipliers, as in SHAKE (Ryckaert, Ciccotti and Berendsen,
J. Comput. Phys. 23, 327, 1977), but solved for all at once: in reverse Cuthill-McKee order its matrix
is banded.
"""

import itertools
from functools import cached_property

import numpy as np
from scipy.linalg import cho_solve_banded, cholesky_banded
from scipy.sparse import csr_array, diags_array, tril
from scipy.sparse.csgraph import connected_components, reverse_cuthill_mckee

from ..base.checks import Floats, Indices
from .box import Cell
from .constraints import ConstraintError

_TOLERANCE = 1e-11  # of a distance
_MOST_ROUNDS = 100
_SLACK = 1e-12  # added to the matrix's diagonal, as a share of it, so that constraints may repeat others
_DEPENDENT = 1e-7  # a pivot below this share of the diagonal is that of such a constraint


class Projection:
    """An atom is displaced in proportion to its `weight`: its inverse mass, and zero if it is fixed."""

    def __init__(self, constraints: Floats, weight: Floats, dimensions: int) -> None:
        pairs = constraints[:, :2].astype(np.int32)
        live = weight[pairs].any(axis=1)  # between two fixed atoms there is nothing to hold
        self.pairs, self.lengths = pairs[live], constraints[live, 2]
        self._weight, self._dimensions = weight, dimensions
        order = reverse_cuthill_mckee(self._coupling(), symmetric_mode=True)
        self.pairs, self.lengths = self.pairs[order], self.lengths[order]
        self._difference = self._incidence()
        self._onto_atoms = self._difference.T.tocsr()
        self._diagonal = weight[self.pairs].sum(axis=1)
        self._links = tril(self._coupling(), -1, format="coo")

    def _incidence(self) -> csr_array:
        """Times a value per atom, it gives each pair's difference."""
        count = len(self.pairs)
        entries = np.tile([1.0, -1.0], count), self.pairs.ravel().copy(), 2 * np.arange(count + 1)
        return csr_array(entries, shape=(count, len(self._weight)))

    def _coupling(self) -> csr_array:
        across = self._incidence()
        return csr_array(across @ diags_array(self._weight) @ across.T)

    def _factor(self, along: Floats, slack: Floats | float = _SLACK) -> Floats:
        rows, columns = self._links.row, self._links.col
        band = np.zeros((1 + (rows - columns).max(initial=0), len(along)), order="F")
        band[0] = self._diagonal * (1 + slack)
        band[rows - columns, columns] = self._links.data * _dots(along.take(rows, 0), along.take(columns, 0))
        return np.asarray(cholesky_banded(band, overwrite_ab=True, lower=True, check_finite=False))

    def _multipliers(self, along: Floats, stretch: Floats, slack: Floats | float = _SLACK) -> Floats:
        return np.asarray(cho_solve_banded((self._factor(along, slack), True), -stretch, check_finite=False))

    def _forces_of(self, along: Floats, lambdas: Floats) -> Floats:
        return np.asarray(self._onto_atoms @ (along * lambdas[:, None]))

    def _reaction(self, rates: Floats, positions: Floats, cell: Cell) -> Floats:
        """The constraint forces that cancel these velocities or accelerations along the constraints."""
        along, _ = self._directions(positions, cell)
        return self._forces_of(along, self._multipliers(along, _dots(along, self._difference @ rates)))

    def _directions(self, positions: Floats, cell: Cell) -> tuple[Floats, Floats]:
        return _unit(cell.nearest_image(self._difference @ positions))

    def _dependent(self, along: Floats) -> Indices:
        return np.flatnonzero(self._factor(along)[0] ** 2 < _DEPENDENT * self._diagonal).astype(np.int32)

    @cached_property
    def count(self) -> int:
        """How many degrees of freedom are removed. A constraint that others imply removes none."""
        anywhere = np.random.default_rng(0).normal(size=(len(self._weight), self._dimensions))
        return len(self.pairs) - len(self._dependent(_unit(self._difference @ anywhere)[0]))

    @cached_property
    def cluster(self) -> Indices:
        """A label per atom, shared by those that constraints join."""
        return np.asarray(connected_components(self._onto_atoms @ self._difference, directed=False)[1])

    def positions(self, positions: Floats, cell: Cell) -> Floats:
        """The nearby positions that satisfy the constraints. A free cluster keeps its centre of mass."""
        if self.lengths.max() >= cell.longest_cutoff:
            row = int(self.lengths.argmax())
            raise ConstraintError(
                f"{self._name(row)} is half the box or more: use a larger box, as from system.replicate"
            )
        start, moves = cell.nearest_image(self._difference @ positions), np.zeros_like(positions)
        for _ in range(_MOST_ROUNDS):
            along, distances = _unit(start + self._difference @ moves)
            misses = np.abs(distances / self.lengths - 1)
            if misses.max() <= _TOLERANCE:
                return positions + moves
            # Newton's method, damped while far off: near a straight line it would leap.
            damping = _SLACK + 0.01 * np.minimum(misses, 1) ** 2
            lambdas = self._multipliers(along, distances - self.lengths, damping)
            moves += self._weight[:, None] * self._forces_of(along, lambdas)
        row = int(misses.argmax())
        raise ConstraintError(
            f"{self._name(row)} cannot be met: the atoms get no nearer to it than {distances[row]:.4g} nm. "
            "Check that the distances of their molecule fit together and suit any fixed atoms, and start "
            "from positions near its shape"
        )

    def velocities(self, velocities: Floats, positions: Floats, cell: Cell) -> Floats:
        """The velocities less their components along the constraints."""
        return velocities + self._weight[:, None] * self._reaction(velocities, positions, cell)

    def covariances(self, positions: Floats, cell: Cell) -> Floats:
        """(N, 3, 3): the covariance of each atom's thermal velocity, over kT. For a free atom, 1/m."""
        order = np.argsort(self.cluster, kind="stable")
        rank = np.empty_like(order)  # within its cluster. Clusters are independent, so one solve serves all.
        rank[order] = np.arange(len(order)) - np.searchsorted(self.cluster[order], self.cluster[order])
        along, _ = self._directions(positions, cell)
        factor, result = self._factor(along), np.zeros((len(rank), 3, 3))
        for place, axis in itertools.product(range(rank.max() + 1), range(self._dimensions)):
            atoms, kick = rank == place, np.zeros_like(positions)
            kick[atoms, axis] = self._weight[atoms]
            stretch = _dots(along, self._difference @ kick)
            lambdas = cho_solve_banded((factor, True), -stretch, check_finite=False)
            result[atoms, axis] = (kick + self._weight[:, None] * self._forces_of(along, lambdas))[atoms]
        return result

    def forces(self, forces: Floats, positions: Floats, cell: Cell) -> Floats:
        """The forces plus the constraint forces, for atoms at rest. One that is not finite stays so."""
        accelerations = self._weight[:, None] * np.where(np.isfinite(forces), forces, 0.0)
        return forces + self._reaction(accelerations, positions, cell)

    def virial(self, forces: Floats, velocities: Floats, positions: Floats, cell: Cell) -> Floats:
        """(3, 3): that of the constraint forces that balance these and the centrifugal ones."""
        along, virials = self.virials(forces, velocities, positions, cell)
        return np.asarray(np.einsum("c,ca,cb->ab", virials, along, along))

    def virials(
        self, forces: Floats, velocities: Floats, positions: Floats, cell: Cell
    ) -> tuple[Floats, Floats]:
        """The direction of each of the `pairs`, and its length times its force."""
        along, distances = self._directions(positions, cell)
        relative = self._difference @ velocities
        centrifugal = (_dots(relative, relative) - _dots(relative, along) ** 2) / self.lengths
        stretch = _dots(along, self._difference @ (self._weight[:, None] * forces)) + centrifugal
        return along, self._multipliers(along, stretch) * distances

    def diagnosis(self, velocities: Floats, positions: Floats, cell: Cell, dt: float) -> str | None:
        """Why a step from here may fail to keep the constraints."""
        dependent = self._dependent(self._directions(positions, cell)[0])
        if len(self.pairs) - len(dependent) < self.count:
            return (
                f"Constraints cannot hold atoms exactly in a line or a plane, as {self._name(dependent[0])} "
                "tries to. Hold that angle with an angle or torsion term instead."
            )
        angles = np.linalg.norm(self._difference @ velocities, axis=1) * dt / self.lengths
        if angles.max() > 0.5:
            return (
                f"The time step of {dt:g} ps is too long for {self._name(int(angles.argmax()))}, which turns "
                f"by {angles.max():.2g} radians in it. Try {0.1 * dt / angles.max():.1g} ps, or slower atoms."
            )
        return None

    def _name(self, row: int) -> str:
        i, j = self.pairs[row]
        return f"the constraint of {self.lengths[row]:g} nm between atoms {i} and {j}"


def _dots(a: Floats, b: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", a, b))


def _unit(vectors: Floats) -> tuple[Floats, Floats]:
    """Directions and lengths. Two atoms on one spot part along x."""
    lengths = np.sqrt(_dots(vectors, vectors))
    along = vectors / np.where(lengths > 0, lengths, 1.0)[:, None]
    along[lengths == 0, 0] = 1.0
    return along, lengths
