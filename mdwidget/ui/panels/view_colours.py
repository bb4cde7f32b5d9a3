"""What the view's colours and arrows stand for. The other half is scene/appearance.ts."""

import math
from typing import Any

import numpy as np

from ...base.checks import Floats, Indices
from ...model.backbone import backbone_of
from ...model.system import System
from ...plotting import style
from ...simulation import Simulation
from ..physics import atom_values
from ..physics.atom_values import OF_STRESS
from ..physics.changes import listed
from ..runtime.latest import Latest
from ..runtime.session import Session
from ..transport.layout import Layout

QUANTITIES = ("speed", "charge", "energy", *OF_STRESS)


def quantities_of(system: System) -> tuple[str, ...]:
    return tuple(each for each in QUANTITIES if system.dimensions == 3 or each != "stress along z")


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


class Quantities:
    """Numbers of each atom as shades, and forces as arrows, on scales that both branches share."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self._scales: dict[str, _Scale] = {}
        self._energies = Latest(session, "energies", atom_values.energies)
        self._stresses = Latest(session, "stresses", atom_values.stresses)

    def rescale(self) -> None:
        self._scales = {}

    def follow(self) -> None:
        self._energies.follow()
        self._stresses.follow()

    def close(self) -> None:
        self._energies.close()
        self._stresses.close()

    def _range(self, key: str, sim: Simulation, low: float, high: float) -> tuple[float, float]:
        """The colour scale's limits. They only widen for two branches, or for a few fluctuating atoms."""
        scale = self._scales.setdefault(key, _Scale())
        scale.fit(low, high, may_shrink=self.session.branch is None and sim.system.n_atoms > 20)
        return scale.low, scale.high

    def shades(
        self, quantity: str, sim: Simulation, layout: Layout
    ) -> tuple[dict[str, Any], dict[str, bytes]]:
        """The colour bar, and the place along it from 0 to 255 of each atom and each residue.

        A residue has the sum of its atoms' charges, and the mean of anything else.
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
            low, high = self._range("speed", sim, 0.0, *_quantiles(values[atoms], 0.98))
        else:
            noun = "energy" if quantity == "energy" else "stress"
            if not atom_values.affordable(sim):
                return {"title": f"Too many atoms to colour by {noun}"}, {}
            if (shares := self._shares(quantity, sim)) is None:
                return {"title": f"Working out each atom's {noun}"}, {}
            values, title = shares
            low, high = self._range(quantity, sim, *_quantiles(values[atoms], 0.02, 0.98))
        found = {"shades": values[atoms]}
        if len(layout.residues):
            counts = 1 if quantity == "charge" else np.bincount(rows + 1)[1:]
            found["residue_shades"] = (np.bincount(rows + 1, values)[1:] / counts)[layout.residues]
        buffers = {
            name: np.rint(255 * np.clip((each - low) / (high - low), 0, 1)).astype(np.uint8).tobytes()
            for name, each in found.items()
        }
        return {"title": title, "low": low, "high": high, "colours": colours}, buffers

    def _shares(self, quantity: str, sim: Simulation) -> tuple[Floats, str] | None:
        """The latest energies or stresses, and their title."""
        less = f", less {listed(left_out)}" if (left_out := atom_values.left_out(sim)) else ""
        if quantity == "energy":
            energies = self._energies.read(sim)
            return None if energies is None else (_finite(energies), f"Potential energy{less} (kJ/mol)")
        stresses, (name, measure) = self._stresses.read(sim), OF_STRESS[quantity]
        return stresses and (measure(_finite(stresses.tensors)), f"{name}{less} {stresses.unit}")

    def forces(self, sim: Simulation, atoms: Indices) -> tuple[float, bytes]:
        """The force of a full-length arrow, and each force in 127ths of it. A stronger one is cut short."""
        forces = _finite(sim.forces()[atoms])
        sizes = np.linalg.norm(forces, axis=1, keepdims=True)
        _, full = self._range("force", sim, 0.0, *_quantiles(sizes, 0.95))
        return full, np.rint(127 * forces / np.maximum(sizes, full)).astype(np.int8).tobytes()


def _quantiles(values: Floats, *shares: float) -> list[float]:
    return list(np.quantile(values, shares).tolist()) if len(values) else [0.0] * len(shares)


def _finite(values: Floats) -> Floats:
    """The values with NaN and infinity replaced, which atoms on top of each other give."""
    bounded: Floats = np.clip(np.nan_to_num(values), -1e30, 1e30)
    return bounded
