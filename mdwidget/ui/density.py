"""The density of a periodic system, and a way to change it that leaves molecules in shape."""

import numpy as np

from ..physics.box import side_lengths
from ..physics.checks import Floats
from ..physics.listed import Bond
from ..physics.units import AVOGADRO
from ..simulation import downhill
from ..simulation.simulation import Simulation


def unit(sim: Simulation) -> str:
    return "g/cm^3" if sim.system.dimensions == 3 else "atoms/nm^2"


def density(sim: Simulation) -> float:
    system = sim.system
    amount = float(system.mass.sum()) / AVOGADRO * 1e21 if system.dimensions == 3 else system.n_atoms
    return amount / sim._state.volume


def densest(sim: Simulation) -> float:
    """Where the shortest side is twice the longest cutoff."""
    assert sim.box is not None
    cutoff, dimensions = sim._state.forcefield.longest_cutoff[0], sim.system.dimensions
    side = float(np.diag(sim.box)[:dimensions].min())
    return density(sim) * (side / (2.0001 * cutoff)) ** dimensions if cutoff else np.inf


def set_density(sim: Simulation, wanted: float) -> None:
    """Scale the box and the molecules' centres, and ease overlaps apart. On failure nothing changes."""
    with sim.lock:
        state, box, dimensions = sim._state, sim.box, sim.system.dimensions
        assert box is not None
        factor = (density(sim) / wanted) ** (1 / dimensions)
        positions, velocities = state.array("positions"), state.array("velocities")
        arms = _from_centres(sim, positions, side_lengths(box, dimensions))
        sim.box = np.diag(box)[:dimensions] * factor
        try:
            # Loaded straight after the box, so that the ledger books all of it as the box's work.
            state.load((positions - arms) * factor + arms, velocities)
            downhill.relax(state, sim.step)
        except ValueError:
            sim.box = box
            state.load(positions, velocities)
            raise


def _from_centres(sim: Simulation, positions: Floats, lengths: Floats) -> Floats:
    """Each atom's place in its molecule. Zero in a network that joins its own images: that must stretch."""
    n = len(positions)
    rows = [t.indices for t in sim.interactions if isinstance(t, Bond) and t.name in sim.enabled]
    if not rows:
        return np.zeros_like(positions)
    from scipy.sparse import coo_array  # slow to import
    from scipy.sparse.csgraph import breadth_first_order, connected_components

    i, j = np.concatenate(rows).T
    count, molecule = connected_components(coo_array((np.ones(len(i)), (i, j)), (n, n)), directed=False)
    lengths = np.where(lengths > 0, lengths, 1.0)
    whole = positions.copy()
    if np.rint((whole[i] - whole[j]) / lengths).any():
        # One tree for all molecules: an extra node holds the first atom of each.
        firsts = np.unique(molecule, return_index=True)[1]
        ends = np.append(i, np.full(count, n)), np.append(j, firsts)
        tree = coo_array((np.ones(len(ends[0])), ends), (n + 1, n + 1))
        order, parents = breadth_first_order(tree, n, directed=False)
        for atom in order[1 + count :]:
            whole[atom] -= lengths * np.rint((whole[atom] - whole[parents[atom]]) / lengths)
    mass = sim.system.mass
    centres = np.stack([np.bincount(molecule, mass * x) / np.bincount(molecule, mass) for x in whole.T], 1)
    endless = np.isin(molecule, molecule[i[np.rint((whole[i] - whole[j]) / lengths).any(axis=1)]])
    return np.where(endless[:, None], 0.0, whole - centres[molecule])
