"""Each atom's share of the potential energy, computed on the host."""

from collections.abc import Mapping

import numpy as np

from ...base.checks import Floats, Indices
from ...forces.evaluation import pair_energies, row_energies
from ...forces.parts import Parts
from ...model.box import cell_of
from ...model.neighbours import pairs_within, row_vectors
from ...model.system import System
from ...simulation import Simulation

MOST_ATOMS = 32_768
_MOST_ATOMS_WITHOUT_CUTOFF = 2000


def atom_energies(
    parts: Mapping[str, Parts], system: System, positions: Floats, box: Floats | None
) -> Floats:
    """In kJ/mol. The energy of a pair, bond, angle or torsion is shared equally among its atoms.

    Constants, such as tail and self terms, belong to no atom. Of an Ewald sum only the direct part counts.
    """
    cell, total = cell_of(box, system.dimensions), np.zeros(system.n_atoms)

    def share(rows: Indices, energy: Floats) -> None:
        each = np.broadcast_to(energy, len(rows)) / rows.shape[1]
        for column in rows.T:
            total[:] += np.bincount(column, each, system.n_atoms)

    every = Parts.join(parts.values())
    if every.pair:
        reach = max(float(np.max(part.values.get("cutoff", np.inf))) for part in every.pair)
        pairs = pairs_within(reach, positions, cell, system)
        r = np.linalg.norm(row_vectors(pairs, positions, cell)[0], axis=1)
        for pair in every.pair:
            share(pairs, pair_energies(pair, system, pairs, r))
    for part in every.listed:
        if part.role != "excluded" and len(part.indices):  # which only takes back what the Ewald mesh counted
            share(part.indices, row_energies(part, positions, cell))
    return total


def _parts(simulation: Simulation) -> Parts:
    return Parts.join(simulation.context.forcefield.parts.values())


def affordable(simulation: Simulation) -> bool:
    """Whether there are few enough pairs to evaluate them while the widget plays."""
    all_pairs = any("cutoff" not in part.values for part in _parts(simulation).pair)
    return simulation.system.n_atoms <= (_MOST_ATOMS_WITHOUT_CUTOFF if all_pairs else MOST_ATOMS)


def left_out(simulation: Simulation) -> list[str]:
    """What has no share for each atom: a mesh, a calculator, and whatever has stages or triplets."""
    field = simulation.context.forcefield
    labels = [field.named(name).label for name, parts in field.parts.items() if parts.collective]
    return ["the Ewald mesh"] * bool(_parts(simulation).mesh) + labels
