"""Each atom's share of the potential energy and of the virial, on the host and in double precision.

The conventions are those of LAMMPS's `pe/atom` and `stress/atom`: a pair or a row is shared equally among
its atoms, and an embedding energy stays with its own atom.
"""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..base.checks import Floats, Indices
from ..compiler.many_body import ENERGY, expand
from ..expr.autodiff import derivative
from ..expr.evaluate import evaluate
from ..expr.graph import Real, is_zero
from ..forces import pme
from ..forces.arrays import of_pair
from ..forces.compound import geometry_of
from ..forces.fading import faded
from ..forces.pair import values_for_pairs
from ..forces.parts import ConstantPart, ListedPart, ManyBodyPart, MeshPart, PairPart, Parts, TripletPart
from ..model.box import Cell
from ..model.neighbours import close_pairs
from ..model.periodic_images import PeriodicImages
from ..model.system import System
from .triplet_shares import Arms

COMPONENTS = ((0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2))
_BATCH = 1 << 15  # rows


@dataclass(frozen=True)
class _Batch:
    """Pairs, with the vectors from the first atom to the second, and whether each is excluded or special."""

    atoms: Indices
    vectors: Floats
    r: Floats
    skipped: Any

    def where(self, kept: Any) -> "_Batch":
        return self if kept.all() else _Batch(*(each[kept] for each in vars(self).values()))


class AtomShares:
    """`energies` (N,), and if wanted `virials` (6, N) in the order of COMPONENTS; both in kJ/mol."""

    def __init__(self, system: System, positions: Floats, cell: Cell, *, with_virials: bool) -> None:
        self._system, self._positions, self._cell = system, positions, cell
        self._with_virials = with_virials
        self.energies = np.zeros(system.n_atoms)
        self.virials = np.zeros((len(COMPONENTS), system.n_atoms * with_virials))
        self._reach = 0.0

    def add(self, parts: Parts) -> "AtomShares":
        """Call it once. Stages and calculators have no shares, and must be left out."""
        assert not (parts.staged or parts.host)
        self._reach = max((cutoff or np.inf for cutoff in parts.cutoffs), default=0.0)
        self._add_pairs(parts.pair)
        for rows in (*parts.listed, *parts.compound):
            self._add_rows(rows)
        for many_body in parts.many_body:
            self._add_many_body(many_body)
        for triplet in parts.triplet:
            self._add_triplets(triplet)
        for mesh in parts.mesh:
            self._add_mesh(mesh)
        for constant in parts.constant:
            self._add_constant(constant)
        return self

    def share_virial(self, rows: Indices, arms: Floats, forces: Floats) -> None:
        """Of the `forces` on the heads of the `arms`, both (rows, arms, 3), equally within each row."""
        for total, (a, b) in zip(self.virials, COMPONENTS, strict=True):
            _share(total, rows, np.einsum("nk,nk->n", arms[..., a], forces[..., b]))

    @functools.cached_property
    def _found(self) -> tuple[PeriodicImages, list[Indices]]:
        images = PeriodicImages(self._positions, self._cell, self._reach)
        return images, images.pairs()

    def _separations(self) -> Iterator[tuple[Indices, Floats]]:
        if np.isfinite(self._reach):
            images, pieces = self._found
            yield from map(images.separations, pieces)
            return
        pairs = close_pairs(np.inf, self._positions, self._cell)
        for rows in _batches(len(pairs)):
            first, second = pairs[rows].T
            yield pairs[rows], self._cell.nearest_image(self._positions[second] - self._positions[first])

    def _pairs(self, cutoff: Any, *, with_skipped: bool = False) -> Iterator[_Batch]:
        system = self._system
        as_one_number = np.array([system.n_atoms, 1], dtype=np.int64)
        listed = np.sort(np.concatenate([system.exclusions, system.special]) @ as_one_number)
        for atoms, vectors in self._separations():
            r, skipped = np.sqrt(np.einsum("ni,ni->n", vectors, vectors)), np.zeros(len(atoms), bool)
            if len(listed):
                numbers = atoms @ as_one_number
                skipped = listed.take(np.searchsorted(listed, numbers), mode="clip") == numbers
            yield _Batch(atoms, vectors, r, skipped).where((r < np.max(cutoff)) & (with_skipped | ~skipped))

    def _share_central(self, pairs: _Batch, slopes: Floats) -> None:
        """The virial of pair energies with these derivatives by r."""
        forces = (
            pairs.vectors * np.divide(-slopes, pairs.r, np.zeros_like(pairs.r), where=pairs.r > 0)[:, None]
        )
        self.share_virial(pairs.atoms, pairs.vectors[:, None], forces[:, None])

    def _add_pairs(self, parts: tuple[PairPart, ...]) -> None:
        slopes = [derivative(part.energy, "r") for part in parts]
        for pairs in self._pairs(self._reach) if parts else ():
            energy, slope = np.zeros((2, len(pairs.r)))
            for part, by_r in zip(parts, slopes, strict=True):
                values = values_for_pairs(part.energy, part.values, self._system, pairs.atoms) | {
                    "r": pairs.r
                }
                inside = pairs.r < values.get("cutoff", np.inf)
                energy += np.where(inside, evaluate(part.energy, values), 0.0)
                if self._with_virials:
                    slope += np.where(inside, evaluate(by_r, values), 0.0)
            _share(self.energies, pairs.atoms, energy)
            if self._with_virials:
                self._share_central(pairs, slope)

    def _add_rows(self, part: ListedPart) -> None:
        if not len(part.indices):
            return
        part, ends = faded(part), self._positions[part.indices]
        if part.geometry == "external":  # which is no part of the virial
            place = dict(zip("xyz", ends[:, 0].T, strict=True))
            _share(self.energies, part.indices, evaluate(part.energy, {**part.values, **place}))
            return
        geometry = geometry_of(part.geometry, part.energy)
        tails, heads = np.array(geometry.arms).T
        arms = self._cell.nearest_image(ends[:, heads] - ends[:, tails])
        known = dict(zip(geometry.components, arms.reshape(len(arms), -1).T, strict=True))
        for name, graph in (*geometry.helpers.items(), *geometry.coordinates.items()):
            known[name] = evaluate(graph, known)
        values = {**part.values, **{name: known[name] for name in geometry.coordinates}}
        _share(self.energies, part.indices, evaluate(part.energy, values))
        if self._with_virials:
            forces = np.zeros((len(geometry.components), len(arms)))
            for name in sorted(geometry.coordinates.keys() & part.energy.symbols):
                slope = evaluate(derivative(part.energy, name), values)
                for force, gradient in zip(forces, geometry.gradients[name], strict=True):
                    force -= slope * evaluate(gradient, known)
            self.share_virial(part.indices, arms, forces.T.reshape(arms.shape))

    def _add_many_body(self, part: ManyBodyPart) -> None:
        expansion, arrays = expand(part.stages, part.energy, list(part.given)), dict(part.given)
        cutoff = part.values.get("cutoff", np.inf)

        def of_pairs(graph: Real, atoms: Indices, r: Floats) -> Floats:
            ends = {
                end.name: array[column]
                for name, array in arrays.items()
                for end, column in zip(of_pair(name), atoms.T, strict=True)
                if end.name in graph.symbols
            }
            return np.broadcast_to(evaluate(graph, {**part.values, **ends, "r": r}), len(r))

        for each in expansion.passes:
            sums = [(array, np.zeros(len(self.energies))) for array in each if array.is_sum]
            for pairs in self._pairs(cutoff, with_skipped=True) if sums else ():
                for array, total in sums:
                    own = pairs.where(array.with_skipped | ~pairs.skipped)
                    for atoms in (own.atoms, own.atoms[:, ::-1]):
                        np.add.at(total, atoms[:, 0], of_pairs(array.graph, atoms, own.r))
            arrays |= {array.name: total for array, total in sums}
            for array in each:
                if not array.is_sum:
                    found = evaluate(array.graph, {**part.values, **arrays})
                    arrays[array.name] = np.broadcast_to(found, len(self.energies))
            if ENERGY in arrays and not self._with_virials:
                break
        self.energies += arrays[ENERGY]
        if self._with_virials:
            slopes = [derivative(graph, "r") for graph in (expansion.of_neighbours, expansion.of_skipped)]
            for pairs in self._pairs(cutoff, with_skipped=True):
                for skipped, slope in enumerate(slopes):
                    if not is_zero(slope) and len((own := pairs.where(pairs.skipped == skipped)).r):
                        self._share_central(own, of_pairs(slope, own.atoms, own.r))

    def _add_triplets(self, part: TripletPart) -> None:
        batches = list(self._pairs(part.values["cutoff"]))
        if not batches:
            return
        atoms, vectors = (np.concatenate([getattr(b, key) for b in batches]) for key in ("atoms", "vectors"))
        for rows in Arms(atoms, vectors, self._system.species[1]).rows(part, with_forces=self._with_virials):
            _share(self.energies, rows.atoms, rows.energies)
            if rows.forces is not None:
                self.share_virial(rows.atoms, rows.arms, rows.forces)

    def _add_mesh(self, part: MeshPart) -> None:
        shares = pme.atom_shares(part.alpha, part.shape, part.charges, self._positions, self._cell)
        self.energies += next(shares)
        if self._with_virials:
            self.virials += list(shares)

    def _add_constant(self, part: ConstantPart) -> None:
        """A self energy goes by the squares of the charges, and a tail is the same for all."""
        count, dimensions = len(self.energies), self._system.dimensions
        if part.energy:
            squares = self._system.charge**2 if self._system.charge.any() else np.ones(count)
            self.energies += part.energy * squares / squares.sum()
        if self._cell.periodic.any():
            volume = np.prod(self._cell.heights[:dimensions])
            self.energies += part.energy_volume / volume / count
            self.virials[:dimensions] += part.virial_volume / volume / count / dimensions


def _batches(count: int) -> Iterator[slice]:
    return (slice(start, start + _BATCH) for start in range(0, count, _BATCH))


def _share(total: Floats, rows: Indices, values: Any) -> None:
    each = np.broadcast_to(values, len(rows)) / rows.shape[1]
    for column in rows.T:
        np.add.at(total, column, each)
