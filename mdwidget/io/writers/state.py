"""The positions that go into a structure file: molecules whole, in a box that the format can state."""

from typing import NamedTuple

import numpy as np

from ...base.checks import Floats, Indices
from ...model.box import cell_of, fractional
from ...model.molecules import molecules
from ...model.residues import backbone_links, virtual
from ...model.system import System
from ..trajectory.format import upright

FAR_REMEDY = "pass wrap=True if there is a box, or write .cif or .xyz"


class State(NamedTuple):
    step: int
    time: float
    positions: Floats
    velocities: Floats
    box: Floats | None

    def upright(self) -> "State":
        """Rotated so that the box's first vector lies along x, and its second in the xy plane."""
        if self.box is None:
            return self
        positions, box = upright(self.positions, self.box)
        return self._replace(positions=positions, velocities=upright(self.velocities, self.box)[0], box=box)

    def whole(self, system: System, wrap: bool) -> "State":
        """Each molecule's first atom stays where it is, or with `wrap` its middle goes into the box."""
        if self.box is None:
            return self
        positions = self.positions
        label: Indices = np.arange(system.n_atoms, dtype=np.int32)
        if len(links := _links(system)):
            label, whole, endless = molecules(positions, links, cell_of(self.box, system.dimensions))
            positions = np.where(endless[:, None], positions, whole)
            label = np.where(endless, label.max() + 1 + np.arange(len(label)), label)
        if wrap:
            sums = np.column_stack([np.bincount(label, column)[label] for column in positions.T])
            positions = (
                positions - np.floor(fractional(sums / np.bincount(label)[label, None], self.box)) @ self.box
            )
        return self._replace(positions=positions)


def _links(system: System) -> Indices:
    """With those of virtual sites, and those of standard residues that a structure file leaves unsaid."""
    kinds, lone = system.residue_kinds, np.ones(system.n_atoms, bool)
    lone[system.links] = False
    standard, sites = kinds.protein | kinds.nucleic | kinds.water, virtual(system)
    loose = lone & (standard | sites)
    before = np.flatnonzero((loose[1:] | loose[:-1]) & (np.diff(system.residue_indices) == 0))
    return np.vstack([system.links, np.column_stack([before, before + 1]), backbone_links(system)])
