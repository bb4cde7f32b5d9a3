"""The density of a periodic system, and a way to change it that leaves molecules in shape."""

import numpy as np

from ...base.checks import Floats
from ...base.constants import AVOGADRO
from ...forces.listed import Bond
from ...model.box import Cell, cell_of
from ...model.molecules import molecules
from ...simulation import Simulation


def unit(sim: Simulation) -> str:
    return "g/cm^3" if sim.system.dimensions == 3 else "atoms/nm^2"


def density(sim: Simulation) -> float:
    system = sim.system
    amount = float(system.mass.sum()) / AVOGADRO * 1e21 if system.dimensions == 3 else system.n_atoms
    return amount / sim.context.volume


def densest(sim: Simulation) -> float:
    """The highest density at which the longest cutoff still fits the box."""
    assert sim.box is not None
    cutoff, dimensions = sim.context.forcefield.longest_cutoff[0], sim.system.dimensions
    room = cell_of(sim.box, dimensions).longest_cutoff
    return density(sim) * (room / (1.00005 * cutoff)) ** dimensions if cutoff else np.inf


def set_density(sim: Simulation, wanted: float) -> None:
    """Scale the box and the molecules' centres, and ease overlaps apart. On failure nothing changes."""
    with sim.lock, sim.stepper.transaction(moves_atoms=True):
        state, box, dimensions = sim.context, sim.box, sim.system.dimensions
        assert box is not None
        factor = (density(sim) / wanted) ** (1 / dimensions)
        positions, velocities = state.array("positions"), state.array("velocities")
        offsets = _from_centres(sim, positions, cell_of(box, dimensions))
        sim.box = box[:dimensions, :dimensions] * factor
        load = state.constrain if state.rigid else state.load
        # Loaded straight after the box, so that the ledger books all of it as the box's work.
        load((positions - offsets) * factor + offsets, velocities)
        sim.stepper.relax()


def _from_centres(sim: Simulation, positions: Floats, cell: Cell) -> Floats:
    """Each atom's place in its molecule. Zero in a network that joins its own images: that must stretch."""
    rows = [t.indices for t in sim.interactions if isinstance(t, Bond) and t.name in sim.enabled]
    links = np.concatenate([*rows, sim.system.constrained_pairs, sim.system.site_pairs])
    if not len(links):
        return np.zeros_like(positions)
    (label, whole, endless), mass = molecules(positions, links, cell), sim.system.mass
    centres = np.stack([np.bincount(label, mass * x) / np.bincount(label, mass) for x in whole.T], 1)
    return np.where(endless[:, None], 0.0, whole - centres[label])
