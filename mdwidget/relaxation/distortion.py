"""Which molecules are distorted in a way that no minimisation would undo.

A force field does not say which chirality a carbon has, and no descent unhooks a ring from the periodic box.
"""

from __future__ import annotations

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..base.checks import Floats, Indices
from ..forces.evaluation import energies_at, row_coordinates
from ..forces.parts import ListedPart, Parts
from ..forces.stiffness import OVERSTRETCHED, HarmonicFit, harmonic_fit
from ..model.box import cell_of
from ..model.molecules import molecules
from ..model.neighbours import row_vectors
from ..model.system import System
from ..model.topology import listed

Mask: TypeAlias = NDArray[np.bool_]

# In kT beyond what the start has: in one bond or angle, and in all the torsions about one bond.
_STRAINED, _TWISTED = 25.0, 15.0
_TORN = 2.0  # times a bond's length at the start
_FAR = 0.6  # of half the box
_SLACK = 0.1  # of its stiffness at the start: a bond with less has broken, as Morse's does
_PYRAMID = 0.3  # the least volume that three unit arms span at a chiral centre; 0.77 if tetrahedral
_NETWORK = 2  # bonds per atom, beyond which a molecule has only one conformation
_FULL_ROTATION = np.linspace(-np.pi, np.pi, 24, endpoint=False)[:, None]


class Distortion:
    """The molecules of the enabled bonds and the constraints, compared with their start.

    Masks have an entry per molecule.

    Attributes:
        label: each atom's molecule.
        start: the starting positions in the present box, with each molecule whole.
        strained: whether the molecule is far more strained than heat would make it.
    """

    @classmethod
    def of(
        cls, system: System, parts: dict[str, Parts], positions: Floats, box: Floats | None, kT: float
    ) -> Distortion | None:
        """The distortion at these positions. None if there is no bonded term, or they are not finite."""
        bonded = Parts.join(parts.values()).bonded("bond", "angle", "torsion")
        return cls(system, bonded, positions, box, kT) if bonded and np.isfinite(positions).all() else None

    def __init__(
        self, system: System, parts: list[ListedPart], positions: Floats, box: Floats | None, kT: float
    ) -> None:
        self.system, self.positions, self.cell = system, positions, cell_of(box, system.dimensions)
        self._box, self._kT = box, kT
        self._bonds_and_angles = [part for part in parts if part.geometry != "torsion"]
        self._torsions = [part for part in parts if part.geometry == "torsion"]
        self._at_start, self._now = self._fits(system.positions, system.box), self._fits(positions, box)
        intact = [
            now.indices[now.stiffness > _SLACK * then.stiffness]
            for now, then in zip(self._now, self._at_start, strict=True)
            if now.indices.shape[1] == 2
        ]
        constraints = system.constrained_pairs
        arms, self._far_arms = self._loose_arms(constraints)
        links = np.concatenate([*intact, constraints, system.site_pairs, *[arms] * bool(len(self._far_arms))])
        self.links = np.unique(np.sort(links, axis=1), axis=0)
        starting_cell = cell_of(system.box, system.dimensions)
        self.label, whole, endless = molecules(system.positions, self.links, starting_cell)
        self.sizes = np.bincount(self.label)
        self.endless = np.bincount(self.label, endless) > 0
        self.start, self.unwrapping = self._in_box(whole), self._scaled(whole - system.positions)
        self._start_dihedrals = self._dihedrals(self.start)
        self._link_counts = np.bincount(self.label[self.links[:, 0]], minlength=len(self.sizes))
        broken = (rows.indices[rows.strain > OVERSTRETCHED * kT] for rows in self._at_start)
        self._valid_start = ~self._containing(*broken)  # else there is nothing to return to
        overstrained = self._containing(*self._overstrained(self._now))
        self.strained = self._valid_start & (overstrained | self._twisted())

    def changed(self) -> Mask:
        """The molecules that are strained, and torn, mirrored or isomerised too."""
        if not self.strained.any():
            return self.strained
        changed = self.torn() | self._inverted(self.positions) | self._flipped(self.positions)
        return self.strained & (changed | (self._link_counts > _NETWORK * self.sizes))

    def torn(self) -> Mask:
        """The molecules with a bond that is pulled far apart."""
        rows = (
            now.indices[(now.length > _TORN * then.length) & (now.strain > OVERSTRETCHED * self._kT)]
            for now, then in zip(self._now, self._at_start, strict=True)
            if now.indices.shape[1] == 2
        )
        return self._containing(self._far_arms, *rows)

    def misshapen(self, relaxed: Floats) -> Mask:
        """The molecules that are still caught at these positions, as a threaded ring is, or are mirrored."""
        over = self._overstrained(self._fits(relaxed, self._box))
        bonds, angles = (self._containing(*(rows for rows in over if rows.shape[1] == n)) for n in (2, 3))
        has_ring = self._link_counts >= self.sizes  # a chain's angles straighten out by themselves
        inverted = self._inverted(relaxed) & (self.strained | ~self._inverted(self.positions))
        isomerised = self._flipped(relaxed) & self.strained
        return self._valid_start & (bonds | (angles & has_ring) | inverted | isomerised)

    def centres(self, positions: Floats) -> Floats:
        """Each molecule's centre of mass."""
        mass = self.system.mass
        moments = np.stack([np.bincount(self.label, mass * x) for x in positions.T], axis=1)
        return moments / np.bincount(self.label, mass)[:, None]

    def _loose_arms(self, constraints: Indices) -> tuple[Indices, Indices]:
        """The arms of angles that no bond lies along, and those of them that reach far across the box.

        Such an arm flips between images, and each flip makes energy. So then the angles must join molecules.
        """
        rows = [now.indices for now in self._now]
        arms = np.concatenate(
            [constraints[:0], *(x[:, k : k + 2] for x in rows if x.shape[1] == 3 for k in (0, 1))]
        )
        bonds = np.concatenate([constraints, *(x for x in rows if x.shape[1] == 2)])
        arms = arms[~listed(arms, bonds)]
        lengths = np.linalg.norm(row_vectors(arms, self.positions, self.cell)[0], axis=1)
        return arms, arms[lengths > _FAR * self.cell.longest_cutoff]

    def _scaled(self, points: Floats) -> Floats:
        """From the starting box to the present one."""
        if self._box is None or self.system.box is None or np.array_equal(self._box, self.system.box):
            return points
        return np.asarray(points @ np.linalg.solve(self.system.box, self._box))

    def _in_box(self, whole: Floats) -> Floats:
        """The starting positions, carried into the present box.

        A molecule keeps its size, unless it joins its own images. Fixed atoms stay where they are.
        """
        anchors = np.where(self.endless[self.label, None], whole, self.centres(whole)[self.label])
        start, fixed = whole + self._scaled(anchors) - anchors, self.system.fixed
        offsets = np.zeros((len(self.sizes), 3))
        counts = np.bincount(self.label[fixed], minlength=len(self.sizes))
        np.add.at(offsets, self.label[fixed], self.cell.nearest_image(self.positions[fixed] - start[fixed]))
        start += (offsets / np.maximum(counts, 1)[:, None])[self.label]
        start[fixed] = self.positions[fixed]
        return start

    def _fits(self, positions: Floats, box: Floats | None) -> list[HarmonicFit]:
        return [harmonic_fit("", part, positions, box) for part in self._bonds_and_angles]

    def _overstrained(self, measured: list[HarmonicFit]) -> list[Indices]:
        pairs = zip(measured, self._at_start, strict=True)
        return [now.indices[now.strain > then.strain + _STRAINED * self._kT] for now, then in pairs]

    def _containing(self, *row_sets: Indices) -> Mask:
        """The molecules that hold all the atoms of one of these rows."""
        found = np.zeros(len(self.sizes), bool)
        for rows in row_sets:
            labels = self.label[rows]
            found[labels[(labels == labels[:, :1]).all(axis=1), 0]] = True
        return found

    def _inverted(self, positions: Floats) -> Mask:
        """Whether some centre of angles, not a flat one, has the opposite chirality."""
        angles = [rows.indices for rows in self._at_start if rows.indices.shape[1] == 3]
        if not angles:
            return self._containing()
        triples = np.concatenate(angles)
        arms = np.unique(np.concatenate([triples[:, [1, 0]], triples[:, [1, 2]]]), axis=0)
        loose = arms[np.not_equal(*self.label[arms].T), 0]  # an arm with no bond may swing to either side
        arms = arms[~np.isin(arms[:, 0], loose)]
        _, first, count = np.unique(arms[:, 0], return_index=True, return_counts=True)
        first = first[count >= 3]
        rows = np.column_stack([arms[first, 0], arms[first[:, None] + np.arange(3), 1]])

        def volumes(points: Floats) -> Floats:
            vectors = self.cell.nearest_image(points[rows[:, 1:]] - points[rows[:, :1]])
            lengths = np.maximum(np.linalg.norm(vectors, axis=2).prod(axis=1), 1e-30)
            return np.asarray(np.linalg.det(vectors) / lengths)

        then = volumes(self.start)
        return self._containing(rows[(np.abs(then) > _PYRAMID) & (then * volumes(positions) < 0)])

    def _dihedrals(self, positions: Floats) -> list[Floats]:
        return [row_coordinates(part, positions, self.cell)["phi"] for part in self._torsions]

    def _rotations(self, positions: Floats) -> list[Floats]:
        """For each torsion term, (1, rows): the change of its dihedral angles since the start."""
        pairs = zip(self._dihedrals(positions), self._start_dihedrals, strict=True)
        return [(now - then)[None] for now, then in pairs]

    def _about_bonds(self, rotations: list[Floats]) -> tuple[Indices, Floats]:
        """The torsions' rows, and for each the energy about its middle bond after each of these rotations.

        `rotations` has an array for each term, of shape (k, rows) or (k, 1), counted from the start.
        """
        energies = []
        for part, then, rotation in zip(self._torsions, self._start_dihedrals, rotations, strict=True):
            phi = (then + rotation + np.pi) % (2 * np.pi) - np.pi
            with np.errstate(all="ignore"):
                change = energies_at(part, phi=phi) - energies_at(part, phi=then)
            energies.append(np.broadcast_to(change, phi.shape))
        rows = np.concatenate([part.indices for part in self._torsions])
        axis = np.unique(np.sort(rows[:, 1:3], axis=1), axis=0, return_inverse=True)[1].ravel()
        return rows, np.array([np.bincount(axis, energy)[axis] for energy in np.hstack(energies)])

    def _twisted(self) -> Mask:
        if not self._torsions:
            return self._containing()
        rows, energies = self._about_bonds(self._rotations(self.positions))
        return self._containing(rows[energies[0] > _TWISTED * self._kT])

    def _flipped(self, positions: Floats) -> Mask:
        """Whether a bond that heat cannot rotate, such as a peptide bond, has gone between trans and cis."""
        if not self._torsions:
            return self._containing()
        rows, energies = self._about_bonds([_FULL_ROTATION] * len(self._torsions))
        barrier = np.minimum(*(half.max(axis=0) for half in np.split(energies, 2)))
        flipped = np.cos(np.hstack(self._rotations(positions))[0]) < 0
        return self._containing(rows[flipped & (barrier > _TWISTED * self._kT)])
