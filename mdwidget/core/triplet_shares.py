"""The energies and forces of a TripletPart on the host, row by row, for sharing among the rows' atoms."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ..base.checks import Floats, Indices
from ..expr.autodiff import derivative
from ..expr.evaluate import evaluate
from ..expr.graph import Real, is_zero, symbol, weighted_sum
from ..forces.parts import TripletPart

_BATCH = 1 << 15  # triplets


class Rows(NamedTuple):
    """Atoms i, j and perhaps k. `forces` act on the heads of the `arms` from i; both are (rows, arms, 3)."""

    atoms: Indices
    energies: Any
    arms: Floats
    forces: Floats | None


class Arms:
    """Each pair of neighbours from both ends, in the order of the atoms that they start from."""

    def __init__(self, pairs: Indices, vectors: Floats, species: Indices) -> None:
        atoms, vectors = np.concatenate([pairs, pairs[:, ::-1]]), np.concatenate([vectors, -vectors])
        order = np.argsort(atoms[:, 0], kind="stable")
        self._atoms, self._vectors, self._species = atoms[order], vectors[order], species[atoms[order]]
        self._lengths = np.linalg.norm(self._vectors, axis=1)
        self._along = self._vectors / self._lengths[:, None]

    def rows(self, part: TripletPart, *, with_forces: bool) -> Iterator[Rows]:
        """A bond's energy is its pair's. The forces that act through its sums are the triplets'."""
        if not is_zero(part.energy):
            for j, k in self._couples(both_ways=False):
                values = self._values(part, j, k)
                forces = self._forces(part.energy, values, j, k) if with_forces else None
                yield self._triplets(j, k, evaluate(part.energy, values), forces)
        if is_zero(part.bond):
            return
        sums = {name: np.zeros(len(self._lengths)) for name in part.sums}
        for j, k in self._couples(both_ways=True):
            values = self._values(part, j, k)
            for name, total in sums.items():
                total[j] += evaluate(part.sums[name], values)
        values = self._values(part, slice(None)) | sums

        def slope(name: str) -> Floats:
            return np.broadcast_to(evaluate(derivative(part.bond, name), values), len(self._lengths))

        forces = (-slope("rij")[:, None] * self._along)[:, None] if with_forces else None
        yield Rows(self._atoms, evaluate(part.bond, values), self._vectors[:, None], forces)
        if with_forces:
            slopes = {f"slope by {name}": slope(name) for name in sums}
            through = weighted_sum((symbol(f"slope by {name}") * x, 1.0) for name, x in part.sums.items())
            for j, k in self._couples(both_ways=True):
                own = self._values(part, j, k) | {name: each[j] for name, each in slopes.items()}
                yield self._triplets(j, k, 0.0, self._forces(through, own, j, k))

    def _couples(self, *, both_ways: bool) -> Iterator[tuple[Any, Any]]:
        """Each two arms of one atom. No arm is twice among the first of a batch."""
        centres = self._atoms[:, 0]
        for apart in range(1, np.bincount(centres, minlength=1).max()):
            every = np.flatnonzero(centres[apart:] == centres[:-apart])
            for j in np.array_split(every, 1 + len(every) // _BATCH):
                yield from [(j, j + apart), (j + apart, j)][: 1 + both_ways]

    def _values(self, part: TripletPart, j: Any, k: Any = None) -> dict[str, Any]:
        i_species, j_species = self._species[j].T
        values = {**part.values, "rij": self._lengths[j], "species i": i_species, "species j": j_species}
        if k is not None:
            cosines = np.einsum("ni,ni->n", self._along[j], self._along[k])
            values |= {"rik": self._lengths[k], "cos_theta": cosines, "species k": self._species[k, 1]}
        return values

    def _forces(self, energy: Real, values: dict[str, Any], j: Any, k: Any) -> Floats:
        by_j, by_k, by_cosine = (
            np.reshape(evaluate(derivative(energy, name), values), (-1, 1))
            for name in ("rij", "rik", "cos_theta")
        )
        cosines, forces = values["cos_theta"][:, None], []
        for own, other, slope in ((j, k, by_j), (k, j, by_k)):
            turning = (self._along[other] - cosines * self._along[own]) / self._lengths[own, None]
            forces.append(-slope * self._along[own] - by_cosine * turning)
        return np.stack(forces, axis=1)

    def _triplets(self, j: Any, k: Any, energies: Any, forces: Floats | None) -> Rows:
        arms = np.stack([self._vectors[j], self._vectors[k]], axis=1)
        return Rows(np.column_stack([self._atoms[j], self._atoms[k, 1]]), energies, arms, forces)
