"""Each atom's share of the potential energy, worked out on the host while the atoms move on."""

import time
from collections.abc import Callable, Mapping

import numpy as np

from ...base.checks import Floats, Indices
from ...forces.evaluation import pair_energies, row_energies
from ...forces.parts import Parts
from ...forces.transient import is_transient
from ...model.box import cell_of
from ...model.neighbours import pairs_within, row_vectors
from ...model.system import System
from ...simulation import Simulation
from ..runtime.worker import Worker

MOST_ATOMS = 32_768
_MOST_ATOMS_WITHOUT_CUTOFF = 2000
_REST = 6  # times as long as the last evaluation took, which leaves a single core to the atoms
_SHORTEST_REST = 0.1  # seconds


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

    every = Parts.join(parts[name] for name in parts if not is_transient(name))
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
    all_pairs = any("cutoff" not in part.values for part in _parts(simulation).pair)
    return simulation.system.n_atoms <= (_MOST_ATOMS_WITHOUT_CUTOFF if all_pairs else MOST_ATOMS)


def has_mesh(simulation: Simulation) -> bool:
    return bool(_parts(simulation).mesh)


class EnergyWatch:
    """The latest energies of one simulation. A thread renews them for as long as they are read."""

    def __init__(
        self, simulation: Simulation, on_new: Callable[[], None], on_error: Callable[[Exception], None]
    ) -> None:
        self.simulation, self._on_new = simulation, on_new
        self._worker = Worker("mdwidget-energies", self._turn, on_error)
        self._latest: Floats | None = None
        self._of: tuple[int, int] | None = None  # their step and revision
        self._wanted = False
        self._rest_until = 0.0

    def read(self) -> Floats | None:
        if self._of != (self.simulation.step, self.simulation.revision):
            self._wanted = True
            self._worker.wake()
        return self._latest

    def close(self) -> None:
        self._worker.close()

    def _turn(self) -> float | None:
        if not self._wanted:
            return None
        if (rest := self._rest_until - time.perf_counter()) > 0:
            return rest
        sim = self.simulation
        with sim.lock:
            self._wanted = False
            if not affordable(sim):
                return None
            of, parts = (sim.step, sim.revision), sim.context.forcefield.parts
            positions, box = np.asarray(sim.positions), sim.box
        started = time.thread_time()
        self._latest, self._of = atom_energies(parts, sim.system, positions, box), of
        self._rest_until = time.perf_counter() + max(_SHORTEST_REST, _REST * (time.thread_time() - started))
        self._on_new()
        return None
