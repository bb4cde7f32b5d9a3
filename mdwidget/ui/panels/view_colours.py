"""What the view's colours and arrows stand for. The other half is scene/appearance.ts."""

import functools
import math
import time
from typing import Any

import numpy as np

from ...base.checks import Floats, Indices
from ...model.backbone import backbone_of
from ...plotting import style
from ...simulation import Simulation
from ..physics import atom_energies
from ..physics.changes import listed
from ..runtime.session import Session
from ..runtime.worker import Worker
from ..transport.layout import Layout

QUANTITIES = ("speed", "charge", "energy")
_REST = 6  # times as long as the last per-atom energies took, which leaves a single core to the atoms
_SHORTEST_REST = 0.1  # seconds


def _round_up(value: float) -> float:
    power = 10.0 ** math.floor(math.log10(value))
    return next(digit * power for digit in (1, 1.5, 2, 3, 4, 5, 6, 8, 10) if digit * power >= value)


class _Scale:
    """A range with round ends, which holds still until the values outgrow it or shrink well inside it."""

    def __init__(self) -> None:
        self.low, self.high = 0.0, 0.0

    def fit(self, low: float, high: float, *, may_shrink: bool) -> None:
        span, wanted = self.high - self.low, max(high - low, 1e-3 * abs(low), 1e-6)
        inside = self.low - 0.1 * span <= low and high <= self.high + 0.1 * span
        if not span or not inside or (may_shrink and wanted < 0.3 * span):
            unit = _round_up(wanted / 8)
            self.low = unit * math.floor(low / unit)
            self.high = max(unit * math.ceil(high / unit), self.low + unit)


class _AtomEnergies:
    """The latest per-atom energies of one simulation. A thread renews them for as long as they are read."""

    def __init__(self, session: Session, simulation: Simulation) -> None:
        self._session, self.simulation = session, simulation
        failed = functools.partial(session.alert.show_error, "The atoms' energies could not be worked out.")
        self.worker = Worker("mdwidget-energies", self._renew, failed)
        self._latest: Floats | None = None
        self._of: tuple[int, int] | None = None  # their step and revision
        self._wanted, self._rest_until = False, 0.0

    def read(self) -> Floats | None:
        if self._of != (self.simulation.step, self.simulation.revision):
            self._wanted = True
            self.worker.wake()
        return self._latest

    def _renew(self) -> float | None:
        if not self._wanted:
            return None
        if (rest := self._rest_until - time.perf_counter()) > 0:
            return rest
        sim = self.simulation
        with sim.lock:
            self._wanted = False
            if not atom_energies.affordable(sim):
                return None
            of, field = (sim.step, sim.revision), sim.context.forcefield
            positions, box, now = np.asarray(sim.positions), sim.box, sim.context.parts
        started, parts = time.thread_time(), {name: now[name] for name in field.persistent()[1]}
        self._latest, self._of = atom_energies.atom_energies(parts, sim.system, positions, box), of
        self._rest_until = time.perf_counter() + max(_SHORTEST_REST, _REST * (time.thread_time() - started))
        if not self._session.playing:
            self._session.request_frame()
        return None


class Quantities:
    """Speeds, charges and energies as shades, and forces as arrows, on scales that both branches share."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self._scales: dict[str, _Scale] = {}
        self._energies: dict[bool, _AtomEnergies] = {}  # by whether it is the branch's

    def rescale(self) -> None:
        self._scales = {}

    def follow(self) -> None:
        if self.session.branch is None and True in self._energies:
            self._energies.pop(True).worker.close()

    def close(self) -> None:
        for energies in list(self._energies.values()):
            energies.worker.close()

    def _range(self, key: str, sim: Simulation, low: float, high: float) -> tuple[float, float]:
        """The colour scale's limits. They only widen for two branches, or for a few fluctuating atoms."""
        scale = self._scales.setdefault(key, _Scale())
        scale.fit(low, high, may_shrink=self.session.branch is None and sim.system.n_atoms > 20)
        return scale.low, scale.high

    def shades(
        self, quantity: str, sim: Simulation, layout: Layout
    ) -> tuple[dict[str, Any], dict[str, bytes]]:
        """The colour bar, and the place along it from 0 to 255 of each atom and each residue.

        A residue has the sum of its atoms' charges, and the mean of their speeds or energies.
        """
        colours: tuple[str, ...] = style.SEQUENTIAL_COLOURS
        atoms, rows = layout.atoms, backbone_of(sim.system).rows
        if quantity == "charge":
            values, title, colours = sim.system.charge, "Charge (e)", style.DIVERGING_COLOURS
            high = float(np.abs(values).max()) or 1.0
            low = -high
        elif quantity == "speed":
            values, title = np.asarray(sim.velocities), "Speed (nm/ps)"
            values = np.sqrt(np.einsum("ai,ai->a", values, values))
            low, high = self._range("speed", sim, 0.0, np.quantile(values[atoms], 0.98))
        else:
            if not atom_energies.affordable(sim):
                return {"title": "Too many atoms to colour by energy"}, {}
            if (energies := self._energies_of(sim).read()) is None:
                return {"title": "Working out the energies"}, {}
            values, left_out = _finite(energies), listed(atom_energies.left_out(sim))
            title = f"Potential energy{f', less {left_out}' * bool(left_out)} (kJ/mol)"
            low, high = self._range("energy", sim, *np.quantile(values[atoms], [0.02, 0.98]))
        found = {"shades": values[atoms]}
        if len(layout.residues):
            counts = 1 if quantity == "charge" else np.bincount(rows + 1)[1:]
            found["residue_shades"] = (np.bincount(rows + 1, values)[1:] / counts)[layout.residues]
        buffers = {
            name: np.rint(255 * np.clip((each - low) / (high - low), 0, 1)).astype(np.uint8).tobytes()
            for name, each in found.items()
        }
        return {"title": title, "low": low, "high": high, "colours": colours}, buffers

    def _energies_of(self, sim: Simulation) -> _AtomEnergies:
        is_branch = sim is not self.session.simulation
        if is_branch not in self._energies or self._energies[is_branch].simulation is not sim:
            self._energies[is_branch] = _AtomEnergies(self.session, sim)
        return self._energies[is_branch]

    def forces(self, sim: Simulation, atoms: Indices) -> tuple[float, bytes]:
        """The force of a full-length arrow, and each force in 127ths of it. A stronger one is cut short."""
        forces = _finite(sim.forces()[atoms])
        sizes = np.linalg.norm(forces, axis=1, keepdims=True)
        _, full = self._range("force", sim, 0.0, float(np.quantile(sizes, 0.95)))
        return full, np.rint(127 * forces / np.maximum(sizes, full)).astype(np.int8).tobytes()


def _finite(values: Floats) -> Floats:
    """The values with NaN and infinity replaced, which atoms on top of each other give."""
    bounded: Floats = np.clip(np.nan_to_num(values), -1e30, 1e30)
    return bounded
