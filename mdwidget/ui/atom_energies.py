"""Each atom's share of the potential energy, worked out on the host while the atoms move on."""

import time
from collections.abc import Callable, Mapping

import numpy as np

from ..base.checks import Floats, Indices
from ..expr.evaluate import evaluate
from ..forces.fading import faded
from ..forces.geometry import GEOMETRIES
from ..forces.pair import values_for_pairs
from ..forces.parts import ListedPart, MeshPart, PairPart, Part
from ..model.box import cell_of
from ..model.neighbours import pairs_within, row_vectors
from ..model.system import System
from ..simulation import Simulation
from .session import HAND
from .worker import Worker

MOST_ATOMS = 32_768
_MOST_ATOMS_WITHOUT_CUTOFF = 2000
_REST = 6  # times as long as the last evaluation took, which leaves a single core to the atoms
_SHORTEST_REST = 0.1  # seconds


def atom_energies(
    parts: Mapping[str, list[Part]], system: System, positions: Floats, box: Floats | None
) -> Floats:
    """In kJ/mol. The energy of a pair, bond, angle or torsion is shared equally among its atoms.

    Constants, such as tail and self terms, belong to no atom. Of an Ewald sum only the direct part counts.
    """
    cell, total = cell_of(box, system.dimensions), np.zeros(system.n_atoms)

    def share(rows: Indices, energy: Floats) -> None:
        each = np.broadcast_to(energy, len(rows)) / rows.shape[1]
        for column in rows.T:
            total[:] += np.bincount(column, each, system.n_atoms)

    every = [part for name in parts if name != HAND for part in parts[name]]
    if pair_parts := [part for part in every if isinstance(part, PairPart)]:
        reach = max(float(np.max(part.values.get("cutoff", np.inf))) for part in pair_parts)
        pairs = pairs_within(reach, positions, cell, system)
        r = np.linalg.norm(row_vectors(pairs, positions, cell)[0], axis=1)
        for pair in pair_parts:
            values = values_for_pairs(pair.energy, pair.values, system, pairs)
            energy = evaluate(pair.energy, {**values, "r": r})
            share(pairs, np.where(r < values.get("cutoff", np.inf), energy, 0.0))
    for part in every:
        # An "excluded" part only takes back what the Ewald mesh counted.
        if isinstance(part, ListedPart) and part.role != "excluded" and len(part.indices):
            geometry = GEOMETRIES[part.geometry]
            vectors = np.hstack(row_vectors(part.indices, positions, cell))
            known = dict(zip(geometry.components, vectors.T, strict=True))
            for name, helper in geometry.helpers.items():
                known[name] = evaluate(helper, known)
            coordinates = {name: evaluate(graph, known) for name, graph in geometry.coordinates.items()}
            rows = faded(part)
            share(part.indices, evaluate(rows.energy, {**rows.values, **coordinates}))
    return total


def _parts(simulation: Simulation) -> list[Part]:
    return [part for parts in simulation._state.forcefield.parts.values() for part in parts]


def affordable(simulation: Simulation) -> bool:
    all_pairs = any(isinstance(p, PairPart) and "cutoff" not in p.values for p in _parts(simulation))
    return simulation.system.n_atoms <= (_MOST_ATOMS_WITHOUT_CUTOFF if all_pairs else MOST_ATOMS)


def has_mesh(simulation: Simulation) -> bool:
    return any(isinstance(part, MeshPart) for part in _parts(simulation))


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
            of, parts = (sim.step, sim.revision), sim._state.forcefield.parts
            positions, box = np.asarray(sim.positions), sim.box
        started = time.thread_time()
        self._latest, self._of = atom_energies(parts, sim.system, positions, box), of
        self._rest_until = time.perf_counter() + max(_SHORTEST_REST, _REST * (time.thread_time() - started))
        self._on_new()
        return None
