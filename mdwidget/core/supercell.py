"""Terms that take every periodic image, in a box that is less than twice their cutoff.

The engines see only an atom's nearest image. So the host evaluates such a term on enough copies of the box,
on the CPU and in double precision.
"""

from __future__ import annotations

import math
import threading
from collections.abc import Callable

import numpy as np

from ..backends.choice import engine_class
from ..backends.engine import Engine
from ..base.checks import Floats
from ..compiler.bind import assemble
from ..forces.interaction import Interaction
from ..forces.parts import HostPart, HostResult, Parts
from ..model.box import Cell, cell_of
from ..model.system import System

MOST_COPIES, MOST_ATOMS, MOST_NEIGHBOURS = 20_000, 4_000_000, 5_000
PartsIn = Callable[[System, Floats | None], Parts]


def in_any_box(term: Interaction, parts_in: PartsIn, system: System, box: Floats | None) -> Parts:
    """What `parts_in` gives, unless the box is too small for that."""
    parts = parts_in(system, box)
    if not term.TAKES_IMAGES or box is None:
        return parts
    cell, reach = cell_of(box, system.dimensions), max(cutoff or 0.0 for cutoff in parts.cutoffs)
    if reach <= cell.longest_cutoff:
        return parts
    supercell = _Supercell(term.name, parts_in, system, reach, cell)
    return Parts(host=(HostPart(supercell.evaluate, True),), constant=parts.constant)


class _Supercell:
    def __init__(self, name: str, parts_in: PartsIn, system: System, reach: float, cell: Cell) -> None:
        self._name, self._parts_in, self._system, self._reach = name, parts_in, system, reach
        self._engines: dict[int, Engine] = {}  # by the number of copies
        self._lock = threading.Lock()
        self._loaded(system.positions, cell)

    def _loaded(self, positions: Floats, cell: Cell) -> Engine:
        counts = np.maximum(
            np.ceil(2 * self._reach * np.linalg.norm(cell.reciprocal, axis=1) * (1 + 1e-9)), 1
        )
        if counts.prod() > MOST_COPIES or counts.prod() * len(positions) > MOST_ATOMS:
            raise ValueError(
                f"the cutoff of {self._name}, {self._reach:g} nm, spans {counts.prod():,.0f} copies of "
                f"the box, and there may be {MOST_COPIES:,} with {MOST_ATOMS:,} atoms: check its units"
            )
        ball = math.pi * self._reach**2 * (4 / 3 * self._reach if self._system.dimensions == 3 else 1)
        if (neighbours := len(positions) * ball / cell.heights[cell.periodic].prod()) > MOST_NEIGHBOURS:
            raise ValueError(
                f"the cutoff of {self._name}, {self._reach:g} nm, gives each atom {neighbours:,.0f} "
                f"neighbours, and in so small a box there may be {MOST_NEIGHBOURS:,}: give it in nm, and not "
                "in angstrom"
            )
        corners = np.einsum("ac,ab->cb", np.indices(counts.astype(int).tolist()).reshape(3, -1), cell.vectors)
        copies, small = (corners[:, None] + positions).reshape(-1, 3), self._system
        box = counts[:, None] * cell.vectors + np.diag(~cell.periodic)
        if is_new := (engine := self._engines.get(len(corners))) is None:
            own = {
                key: np.tile(getattr(small, key), len(corners))
                for key in ("elements", "charge", "sigma", "epsilon")
            }
            mass = np.tile(np.where(small.mass > 0, small.mass, 1.0), len(corners))
            large = System(copies, box, dimensions=small.dimensions, mass=mass, **own)
            engine = engine_class("cpu")(large, large.inverse_mass, large.dimensions, "double", 0)
        assert engine
        engine.load(copies, np.zeros_like(copies), cell_of(box, small.dimensions))
        if is_new:
            program, arguments = assemble({self._name: self._parts_in(engine.system, box)}, engine.system)
            engine.install(program, engine.compile(program), arguments)
            self._engines[len(corners)] = engine
        return engine

    def evaluate(self, positions: Floats, cell: Cell, with_virial: bool) -> HostResult:
        """Only a measurement reads the energy, and that asks for the virial too."""
        energy, virial = math.nan, np.full((3, 3), np.nan)
        if not (np.isfinite(positions).all() and np.isfinite(cell.vectors).all()):
            return HostResult(energy, np.full_like(positions, np.nan), virial)
        with self._lock:
            engine = self._loaded(positions, cell)
            forces = engine.forces().reshape(-1, *positions.shape)
            if with_virial:
                totals = engine.measure()
                energy, virial = float(totals.energies[0]) / len(forces), totals.virial / len(forces)
        return HostResult(energy, forces.mean(axis=0), virial)
