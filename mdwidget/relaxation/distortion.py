"""Which molecules have lost the shape that they started with, in a way that no descent would undo.

A force field does not say which hand a carbon has, and nothing downhill unhooks a ring from the box.
"""

from __future__ import annotations

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..base.checks import Floats, Indices
from ..expr.evaluate import evaluate
from ..forces.parts import ListedPart, Parts
from ..forces.stiffness import OVERSTRETCHED, Springs, measure
from ..model.box import cell_of
from ..model.molecules import molecules
from ..model.neighbours import row_vectors
from ..model.system import System

Mask: TypeAlias = NDArray[np.bool_]

# In kT beyond what the start has: in one bond or angle, and in all the torsions about one bond.
_STRAINED, _TWISTED = 25.0, 15.0
_TORN = 2.0  # times a bond's length at the start
_FAR = 0.6  # of half the box
_SLACK = 0.1  # of its stiffness at the start: a bond with less has broken, as Morse's does
_PYRAMID = 0.3  # the least volume that three unit arms span at a centre with a hand; 0.77 if tetrahedral
_NETWORK = 2  # springs per atom, beyond which a molecule has only one shape
_TURN = np.linspace(-np.pi, np.pi, 24, endpoint=False)[:, None]


class Molecules:
    """The molecules that the enabled bonds and the constraints make. Masks have an entry per molecule.

    Attributes:
        label: each atom's molecule.
        start: the starting positions in the present box, with each molecule whole.
        strained: whether the molecule is far more strained than heat would make it.
    """

    @classmethod
    def of(
        cls, system: System, parts: dict[str, Parts], positions: Floats, box: Floats | None, kT: float
    ) -> Molecules | None:
        """None without bonded terms."""
        bonded = Parts.join(parts.values()).bonded("bond", "angle", "torsion")
        return cls(system, bonded, positions, box, kT) if bonded and np.isfinite(positions).all() else None

    def __init__(
        self, system: System, parts: list[ListedPart], positions: Floats, box: Floats | None, kT: float
    ) -> None:
        self.system, self.positions, self.cell = system, positions, cell_of(box, system.dimensions)
        self._box, self._kT = box, kT
        self._flexing = [part for part in parts if part.geometry != "torsion"]
        self._torsions = [part for part in parts if part.geometry == "torsion"]
        self._at_start, self._now = self._springs(system.positions, system.box), self._springs(positions, box)
        holding = [
            now.indices[now.stiffness > _SLACK * then.stiffness]
            for now, then in zip(self._now, self._at_start, strict=True)
            if now.indices.shape[1] == 2
        ]
        constraints = system.constraints[:, :2].astype(np.int32)
        arms, self._far_arms = self._loose_arms(constraints)
        links = np.concatenate([*holding, constraints, *[arms] * bool(len(self._far_arms))])
        self.links = np.unique(np.sort(links, axis=1), axis=0)
        self.label, whole, endless = molecules(
            system.positions, self.links, cell_of(system.box, system.dimensions)
        )
        self.sizes = np.bincount(self.label)
        self.endless = np.bincount(self.label, endless) > 0
        self.start, self.unwrapping = self._in_box(whole), self._stretched(whole - system.positions)
        self._link_counts = np.bincount(self.label[self.links[:, 0]], minlength=len(self.sizes))
        unsound = (rows.indices[rows.strain > OVERSTRETCHED * kT] for rows in self._at_start)
        self._sound = ~self._holding(*unsound)  # or else the start is no shape to go back to
        self.strained = self._sound & (self._holding(*self._over(self._now)) | self._twisted())

    def lost(self) -> Mask:
        """The molecules that are strained, and torn, mirrored or isomerised too."""
        if not self.strained.any():
            return self.strained
        changed = self.torn() | self._inverted(self.positions) | self._flipped(self.positions)
        return self.strained & (changed | (self._link_counts > _NETWORK * self.sizes))

    def torn(self) -> Mask:
        return self._holding(
            self._far_arms,
            *(
                now.indices[(now.length > _TORN * then.length) & (now.strain > OVERSTRETCHED * self._kT)]
                for now, then in zip(self._now, self._at_start, strict=True)
                if now.indices.shape[1] == 2
            ),
        )

    def misshapen(self, eased: Floats) -> Mask:
        """The molecules that easing has left caught, as by a chain through a ring, or has mirrored."""
        over = self._over(self._springs(eased, self._box))
        bonds, angles = (self._holding(*(rows for rows in over if rows.shape[1] == n)) for n in (2, 3))
        has_ring = self._link_counts >= self.sizes  # a chain's angles straighten out by themselves
        inverted = self._inverted(eased) & (self.strained | ~self._inverted(self.positions))
        return self._sound & (bonds | (angles & has_ring) | inverted | (self._flipped(eased) & self.strained))

    def centres(self, positions: Floats) -> Floats:
        """Of mass."""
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
        code = np.array([self.system.n_atoms, 1], np.int64)
        arms = arms[~np.isin(np.sort(arms, axis=1) @ code, np.sort(bonds, axis=1) @ code)]
        lengths = np.linalg.norm(row_vectors(arms, self.positions, self.cell)[0], axis=1)
        return arms, arms[lengths > _FAR * self.cell.longest_cutoff]

    def _stretched(self, points: Floats) -> Floats:
        """From the starting box to the present one."""
        if self._box is None or self.system.box is None or np.array_equal(self._box, self.system.box):
            return points
        return np.asarray(points @ np.linalg.solve(self.system.box, self._box))

    def _in_box(self, whole: Floats) -> Floats:
        """A molecule keeps its size, unless it joins its own images. Fixed atoms stay where they are."""
        anchors = np.where(self.endless[self.label, None], whole, self.centres(whole)[self.label])
        start, fixed = whole + self._stretched(anchors) - anchors, self.system.fixed
        offsets, counts = (
            np.zeros((len(self.sizes), 3)),
            np.bincount(self.label[fixed], minlength=len(self.sizes)),
        )
        np.add.at(offsets, self.label[fixed], self.cell.nearest_image(self.positions[fixed] - start[fixed]))
        start += (offsets / np.maximum(counts, 1)[:, None])[self.label]
        start[fixed] = self.positions[fixed]
        return start

    def _springs(self, positions: Floats, box: Floats | None) -> list[Springs]:
        return [measure("", part, positions, box) for part in self._flexing]

    def _over(self, measured: list[Springs]) -> list[Indices]:
        pairs = zip(measured, self._at_start, strict=True)
        return [now.indices[now.strain > then.strain + _STRAINED * self._kT] for now, then in pairs]

    def _holding(self, *row_sets: Indices) -> Mask:
        """The molecules that hold all the atoms of one of these rows."""
        found = np.zeros(len(self.sizes), bool)
        for rows in row_sets:
            labels = self.label[rows]
            found[labels[(labels == labels[:, :1]).all(axis=1), 0]] = True
        return found

    def _inverted(self, positions: Floats) -> Mask:
        """Whether some centre of angles, not a flat one, has the other hand."""
        angles = [rows.indices for rows in self._at_start if rows.indices.shape[1] == 3]
        if not angles:
            return self._holding()
        arms = np.unique(
            np.concatenate([rows[:, end] for rows in angles for end in ([1, 0], [1, 2])]), axis=0
        )
        loose = arms[
            np.not_equal(*self.label[arms].T), 0
        ]  # an arm that no bond holds may swing to either side
        arms = arms[~np.isin(arms[:, 0], loose)]
        _, first, count = np.unique(arms[:, 0], return_index=True, return_counts=True)
        first = first[count >= 3]
        rows = np.column_stack([arms[first, 0], arms[first[:, None] + np.arange(3), 1]])

        def volumes(points: Floats) -> Floats:
            vectors = self.cell.nearest_image(points[rows[:, 1:]] - points[rows[:, :1]])
            lengths = np.maximum(np.linalg.norm(vectors, axis=2).prod(axis=1), 1e-30)
            return np.asarray(np.linalg.det(vectors) / lengths)

        then = volumes(self.start)
        return self._holding(rows[(np.abs(then) > _PYRAMID) & (then * volumes(positions) < 0)])

    def _dihedrals(self, rows: Indices, positions: Floats) -> Floats:
        a, b, c = row_vectors(rows, positions, self.cell)
        first, second = np.cross(a, b), np.cross(b, c)
        sine = np.linalg.norm(b, axis=1) * (a * second).sum(axis=1)
        return np.asarray(np.arctan2(sine, (first * second).sum(axis=1)))

    def _about_bonds(self, turns: list[Floats]) -> tuple[Indices, Floats]:
        """The torsions' rows, and for each the energy about its middle bond after each of these turns.

        `turns` has an array for each term, of shape (turns, rows) or (turns, 1), counted from the start.
        """
        energies = []
        for part, turn in zip(self._torsions, turns, strict=True):
            then = self._dihedrals(part.indices, self.start)
            phi = (then + turn + np.pi) % (2 * np.pi) - np.pi
            with np.errstate(all="ignore"):
                after, before = (evaluate(part.energy, {**part.values, "phi": x}) for x in (phi, then))
                energies.append(np.zeros(phi.shape) + after - before)
        rows = np.concatenate([part.indices for part in self._torsions])
        axis = np.unique(np.sort(rows[:, 1:3], axis=1), axis=0, return_inverse=True)[1].ravel()
        return rows, np.array([np.bincount(axis, energy)[axis] for energy in np.hstack(energies)])

    def _turns(self, positions: Floats) -> list[Floats]:
        return [
            (self._dihedrals(part.indices, positions) - self._dihedrals(part.indices, self.start))[None]
            for part in self._torsions
        ]

    def _twisted(self) -> Mask:
        if not self._torsions:
            return self._holding()
        rows, energies = self._about_bonds(self._turns(self.positions))
        return self._holding(rows[energies[0] > _TWISTED * self._kT])

    def _flipped(self, positions: Floats) -> Mask:
        """Whether a bond that heat cannot turn, such as a peptide bond, has gone between trans and cis."""
        if not self._torsions:
            return self._holding()
        rows, energies = self._about_bonds([_TURN] * len(self._torsions))
        either_way = np.minimum(*(half.max(axis=0) for half in np.split(energies, 2)))
        turned = np.cos(np.hstack(self._turns(positions))[0]) < 0
        return self._holding(rows[turned & (either_way > _TWISTED * self._kT)])
