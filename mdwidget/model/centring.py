"""A protein or a nucleic acid made whole and centred, with the other molecules wrapped around it."""

import numpy as np

from ..base.checks import Floats, Indices
from .backbone import backbone_of
from .box import Cell, cell_of, fractional, wrapped
from .molecules import molecules, spanning_forest, summed_to_roots
from .neighbours import close_pairs
from .residues import HYDROGENS, SITES, Mask, labelled
from .system import System

# All in nm.
_TOUCHING = 0.45  # between heavy atoms
_SLACK = 0.5  # a bond that has grown by this much is broken
_UNBOUND = 1.0  # a ligand this far from the atom that it touched has left


class Centring:
    """Places the `shown` atoms of a system that has a backbone. No configuration depends on an earlier one.

    Chains that touch in the System stay together, and their ligands stay with them for as long as they are
    bound. In a box it is the largest such complex that holds still.
    """

    def __init__(self, system: System, shown: Indices | slice = slice(None)) -> None:
        solute = backbone_of(system).solute
        self._shown = shown
        if system.box is None:
            self._anchor = np.flatnonzero(solute)
            self._home = system.positions[solute].mean(axis=0)
            return
        cell, links = cell_of(system.box), _links(system)
        label, whole, endless = molecules(system.positions, links, cell)
        polymer = np.isin(label, label[solute])
        links = links[(polymer | ~endless)[links[:, 0]]]  # a surface or a crystal is wrapped atom by atom
        reaches = _lengths(system.positions, links, cell) + _SLACK
        contacts = _contacts(system, label, whole, polymer, cell)
        reaches = np.append(reaches, np.where(polymer[contacts].all(axis=1), np.inf, _UNBOUND))
        links = np.concatenate([links, contacts])
        complexes, parents = spanning_forest(system.n_atoms, links)
        anchor = solute & (complexes == np.bincount(complexes[solute]).argmax())
        reach = np.full(system.n_atoms, np.inf)
        for child, parent in (links.T, links.T[::-1]):
            in_tree = parents[child] == parent
            reach[child[in_tree]] = reaches[in_tree]

        # From here on, only molecules that show or hold still matter, so hidden water costs nothing.
        kept = np.isin(complexes, np.append(complexes[shown], complexes[anchor]))
        places = np.cumsum(kept) - 1
        self._kept, self._shown, self._anchor = np.flatnonzero(kept), places[shown], places[anchor]
        self._parents, self._reach_squared = places[parents[kept]], reach[kept] ** 2
        whole = molecules(system.positions, links, cell).whole
        centre = whole[anchor].mean(axis=0)
        self._unwrapping = fractional(centre - system.positions[anchor].mean(axis=0), system.box)
        # Several complexes are centred as a group. The nudge settles those that are just half a box apart.
        away = _centres(whole, complexes)[solute] - centre
        away = cell.nearest_image(away - 1e-3 * cell.vectors.sum(axis=0)) + 1e-3 * cell.vectors.sum(axis=0)
        self._home = 0.5 - fractional(np.where(anchor[solute, None], 0, away).mean(axis=0), system.box)

    def place(self, positions: Floats, box: Floats | None) -> tuple[Floats, Floats]:
        """Where the shown atoms are drawn, and the shift that they all get beside whole box vectors."""
        if box is None:
            shift = self._home - positions[self._anchor].mean(axis=0)
            return positions[self._shown] + shift, shift
        positions = positions[self._kept]
        steps = positions - positions[self._parents]
        nearest = cell_of(box).nearest_image(steps)
        broken = np.einsum("ai,ai->a", nearest, nearest) > self._reach_squared
        parents = np.where(broken, np.arange(len(positions)), self._parents)
        crossings, roots = summed_to_roots(np.where(broken[:, None], 0, steps - nearest), parents)
        whole, held = positions - crossings, roots[self._anchor]
        intact = (held == held[0]).all()
        if intact:
            centre = whole[self._anchor].mean(axis=0)
        else:  # it has flown apart, and only the unwrapped positions still have a mean that moves smoothly
            centre = positions[self._anchor].mean(axis=0) + self._unwrapping @ box
        shift = self._home @ box - centre
        centres = _centres(whole, roots)[self._shown] + shift
        wrapping = wrapped(centres, box) - centres
        if intact:
            wrapping[roots[self._shown] == held[0]] = 0
        return whole[self._shown] + shift + wrapping, shift


def as_displayed(system: System, positions: Floats, box: Floats | None) -> Floats:
    """All atoms in the box, if there is one: around the solute, or else each wrapped by itself."""
    if box is None or not len(backbone_of(system)):
        return wrapped(positions, box)
    return Centring(system).place(positions, box)[0]


def _lengths(positions: Floats, pairs: Indices, cell: Cell) -> Floats:
    return np.asarray(
        np.linalg.norm(cell.nearest_image(positions[pairs[:, 0]] - positions[pairs[:, 1]]), axis=1)
    )


def _centres(positions: Floats, groups: Indices) -> Floats:
    """For each atom, the mean position of its group."""
    sums = np.column_stack([np.bincount(groups, along) for along in positions.T])
    return np.asarray(sums[groups] / np.bincount(groups)[groups, None])


def _links(system: System) -> Indices:
    """The bonds and constraints. Where a file gave none, residues and backbones are held together instead."""
    backbone, residues = backbone_of(system), system.residue_indices
    firsts = np.unique(residues, return_index=True)[1][residues]
    loose = np.bincount(system.links.ravel(), minlength=system.n_atoms) == 0
    within = np.column_stack([np.arange(system.n_atoms), firsts])[
        loose & (firsts != np.arange(system.n_atoms))
    ]
    along = np.column_stack([np.roll(backbone.trace, 1), backbone.trace])[backbone.joined]
    return np.concatenate([system.links, within, along]).astype(np.int32)


def _contacts(system: System, label: Indices, whole: Floats, polymer: Mask, cell: Cell) -> Indices:
    """One pair of touching atoms for each chain or ligand that is to stay with another chain."""
    atoms = np.flatnonzero(~system.residue_kinds.water & ~labelled(system, "elements", HYDROGENS | SITES))
    if len(np.unique(label[atoms])) < 2:
        return np.empty((0, 2), np.int32)
    pairs = atoms[close_pairs(_TOUCHING, whole[atoms], cell)]
    pairs = pairs[(label[pairs[:, 0]] != label[pairs[:, 1]]) & polymer[pairs].any(axis=1)]
    # Chains come first, and as the System has them: a contact with an image may be a crystal's.
    through_a_face = _lengths(whole, pairs, cell_of(None)) > 2 * _TOUCHING
    pairs = pairs[np.lexsort([_lengths(whole, pairs, cell), through_a_face, ~polymer[pairs].all(axis=1)])]
    pairs = pairs[np.sort(np.unique(np.sort(label[pairs], axis=1), axis=0, return_index=True)[1])]
    group, chosen = np.arange(label.max() + 1), []
    for pair in pairs:  # Kruskal's algorithm, but a ligand joins nothing to anything else
        ends = group[label[pair]]
        if ends[0] != ends[1] and all(
            polymer[a] or np.sum(group == g) == 1 for a, g in zip(pair, ends, strict=True)
        ):
            group[group == ends[1]] = ends[0]
            chosen.append(pair)
    return np.array(chosen, np.int32).reshape(-1, 2)
