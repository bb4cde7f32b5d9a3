"""The numbers for each atom that are too dear to work out for every frame.

Each function takes the simulation under its lock, and gives the work that is left, which needs no lock.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...base.checks import Floats, Indices
from ...core.per_atom import PerAtom, without_shares
from ...forces.parts import Parts
from ...model.box import cell_of, volume
from ...model.crystal_structure import OTHER, STRUCTURES, Codes, crystal_volume, structures, surfaces
from ...model.residues import Mask
from ...simulation import Simulation
from ...units import GPa

_MOST_PAIRS = 5e7  # 400 MB
_DENSITY = 100  # atoms per nm^3, about as in water or a metal
_MOST_ATOMS_WITHOUT_CUTOFF = 2000


class Stresses(NamedTuple):
    tensors: Floats  # (N, dimensions, dimensions)
    unit: str


def _shear(tensors: Floats) -> Floats:
    """Von Mises's, which under a pull along one axis equals that stress."""
    size = tensors.shape[1]
    deviator = tensors - np.einsum("aii->a", tensors)[:, None, None] * np.eye(size) / size
    return np.asarray(np.sqrt(size / (size - 1) * np.einsum("aij,aij->a", deviator, deviator)))


def _along(axis: int) -> Callable[[Floats], Floats]:
    return lambda tensors: tensors[:, axis, axis]


# Each one's title, and its values from the tensors.
OF_STRESS: dict[str, tuple[str, Callable[[Floats], Floats]]] = {
    "pressure": ("Pressure", lambda tensors: -np.einsum("aii->a", tensors) / tensors.shape[1]),
    "shear stress": ("Von Mises stress", _shear),
    **{f"stress along {name}": (f"Tension along {name}", _along(k)) for k, name in enumerate("xyz")},
}


def affordable(sim: Simulation) -> bool:
    """Whether there are few enough pairs to evaluate them while the widget plays."""
    cutoffs, count = Parts.join(sim.context.forcefield.parts.values()).cutoffs, sim.system.n_atoms
    if None in cutoffs:
        return count <= _MOST_ATOMS_WITHOUT_CUTOFF
    neighbours = 4 / 3 * np.pi * max([c or 0.0 for c in cutoffs], default=0.0) ** 3 * _DENSITY
    return count * neighbours / 2 <= _MOST_PAIRS


def left_out(sim: Simulation) -> list[str]:
    """The labels of the terms that have no share for each atom."""
    return [sim.context.forcefield.named(name).label for name in without_shares(sim.context)]


def _per_atom(sim: Simulation, *, constraints: bool) -> PerAtom:
    skipped = without_shares(sim.context)
    names = [name for name in sim.context.forcefield.persistent()[1] if name not in skipped]
    return PerAtom(sim.context, names, constraints=constraints)


def energies(sim: Simulation) -> Callable[[], Floats | None]:
    return _per_atom(sim, constraints=False).energies if affordable(sim) else lambda: None


def stresses(sim: Simulation) -> Callable[[], Stresses | None]:
    """Over the volume of an atom in the crystal, or else in the box. With neither they stay energies."""
    if not affordable(sim):
        return lambda: None
    state, positions, box = _per_atom(sim, constraints=True), np.array(sim.positions), sim.box
    size = sim.system.dimensions

    def work() -> Stresses:
        tensors = state.stresses(kinetic=True)[:, :size, :size]
        each = crystal_volume(positions, cell_of(box)) if size == 3 else None
        each = each or (None if box is None else volume(box) / len(positions))
        if each is None:
            return Stresses(tensors, f"× {'volume' if size == 3 else 'area'} (kJ/mol)")
        return (
            Stresses(tensors / (each * GPa), "(GPa)")
            if size == 3
            else Stresses(tensors / each, "(kJ/mol/nm²)")
        )

    return work


class Crystal(NamedTuple):
    codes: Codes
    counts: Indices  # by structure
    surface: Mask

    @property
    def host(self) -> int | None:
        """The commonest crystal structure, if there is any."""
        return 1 + int(np.argmax(self.counts[1:])) if self.counts[OTHER] < len(self.codes) else None


def crystal(sim: Simulation) -> Callable[[], Crystal]:
    positions, cell = np.array(sim.positions), cell_of(sim.box)

    def work() -> Crystal:
        codes = structures(positions, cell)
        return Crystal(codes, np.bincount(codes, minlength=len(STRUCTURES)), surfaces(positions, cell, codes))

    return work
