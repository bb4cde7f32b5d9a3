"""The View drawer, and how each frame is to be drawn. The other half is scene/appearance.ts."""

import functools
import math
import time
from collections.abc import Mapping
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from ... import presets
from ...base.checks import Floats, Indices
from ...importers import elastic
from ...plotting import style
from ...simulation import Simulation
from ..controls.drag import Drag
from ..jupyter import widgets
from ..jupyter.layout import button, note, row
from ..physics import atom_energies
from ..physics.changes import listed
from ..runtime.session import Feature, Session
from ..runtime.worker import Worker
from ..transport import geometry
from ..transport.frames import Frame

_COLOURINGS = ("Element", "Speed", "Charge", "Energy")
_SIZES = (0.2, 1.2)  # of an atom's usual radius
_BALL_AND_STICK = 0.6
_OPEN_STRUCTURE = 0.4  # lets the sticks between heavy atoms show
_REST = 6  # times as long as the last per-atom energies took, which leaves a single core to the atoms
_SHORTEST_REST = 0.1  # seconds
_HELP = (
    "Drag an atom to pull it, or the background to move the view. With the view focused: arrow keys turn, "
    "+ and - zoom, Home recentres, N picks an atom, and Enter takes hold of it for the arrow keys."
)
_MEASURING = " Click atoms, or press N and then M, to plot their distance, angle or torsion."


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


class View(Feature):
    name = "view"
    title = "View"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        sim = session.simulation
        hints = presets.about(session.preset).view if session.preset else None
        self._bounds = hints.bounds if hints else None
        balls = _OPEN_STRUCTURE if elastic.about(sim) else _BALL_AND_STICK
        molecular = balls if len(geometry.bonds(sim)) else 1.0
        self._settings: dict[str, Any] = {
            "colour": "Element",
            "size": min(hints.atom_scale if hints else 1.0, molecular),
            "forces": False,
            "bonds": True,
            "walls": True,
            "flat": sim.system.dimensions == 2,
        }
        self._scales: dict[str, _Scale] = {}
        self._recentred = 0
        # By branch, with the terms and ticks that they are of. Each hill makes a new force field of the same.
        self._bonds: WeakKeyDictionary[Simulation, tuple[object, Indices]] = WeakKeyDictionary()
        self._energies: dict[bool, _AtomEnergies] = {}  # by whether it is the branch's
        self._drag = Drag(session)

    def build(self) -> widgets.Widget:
        def checkbox(key: str, label: str, tooltip: str) -> widgets.Checkbox:
            return self._bound(key, widgets.Checkbox(description=label, tooltip=tooltip, indent=False))

        colour = widgets.Dropdown(options=_COLOURINGS, description="Colour by")
        size = widgets.FloatSlider(
            description="Atom size", min=_SIZES[0], max=_SIZES[1], step=0.05, readout_format=".0%"
        )
        flat = checkbox("flat", "Flat view", "Look along z, with no perspective")
        flat.disabled = self.session.simulation.system.dimensions == 2
        recentre = button("Recentre", "crosshairs", "Back to the opening view", self._recentre)
        first = row(self._bound("colour", colour), self._bound("size", size), recentre)
        second = row(
            checkbox("forces", "Force arrows", "The total force on each atom"),
            checkbox("bonds", "Show bonds", "A stick for each bond and constraint"),
            checkbox("walls", "Show box and walls", "The periodic box, walls and containers"),
            flat,
        )
        hint = _HELP if self.session.shows("drag") else "Drag to move the view, and scroll to zoom."
        hint += _MEASURING * all(map(self.session.shows, ("measure", "plots", "observables")))
        return widgets.VBox([first, second, widgets.HTML(note(hint))]).add_class("mdw-view")

    def _bound(self, key: str, control: widgets.Widget) -> widgets.Widget:
        def changed(change: Mapping[str, Any]) -> None:
            self._settings, self._scales = {**self._settings, key: change["new"]}, {}
            self.session.request_frame()

        control.value = self._settings[key]
        control.observe(changed, "value")
        return control

    def _recentre(self) -> None:
        self._recentred += 1
        self.session.request_frame()

    def receive(self, message: Mapping[str, Any]) -> None:
        if self.session.shows("drag"):
            self._drag.receive(message)

    def follow(self) -> None:
        self._drag.follow(playing=self.session.playing)
        if self.session.branch is None and True in self._energies:
            self._energies.pop(True).worker.close()

    def close(self) -> None:
        self._drag.close()
        for energies in list(self._energies.values()):
            energies.worker.close()

    def extend(self, frame: Frame, fresh: bool) -> None:
        self.extend_branch(frame, self.session.simulation, fresh)

    def extend_branch(self, frame: Frame, sim: Simulation, fresh: bool) -> None:
        """Every frame is complete, since a view draws only the newest."""
        settings, atoms = self._settings, geometry.drawn_atoms(sim)
        data: dict[str, Any] = {key: settings[key] for key in ("size", "flat")}
        data |= {"recentred": self._recentred, "drag": self.session.shows("drag"), "bounds": self._bounds}
        data |= {"walls": geometry.walls(sim), "outlined": settings["walls"]}
        buffers: dict[str, bytes] = {}
        if not isinstance(atoms, slice):
            buffers |= geometry.kinds_and_radii(sim, atoms) | {"ids": atoms.astype("<u4").tobytes()}
        if settings["bonds"] and (bonds := self._bond_buffer(sim, atoms)):
            buffers["bonds"] = bonds
        if settings["colour"] != "Element":
            data["bar"], buffers["shades"] = self._shades(settings["colour"], sim, atoms)
        if settings["forces"]:
            data["force"], buffers["forces"] = self._forces(sim, atoms)
        frame.attach(self.name, data, **buffers)

    def _bond_buffer(self, sim: Simulation, atoms: Indices | slice) -> bytes:
        terms = sim.interactions, sim.enabled
        if sim not in self._bonds or self._bonds[sim][0] != terms:
            self._bonds[sim] = terms, geometry.bonds(sim)
        return geometry.among(self._bonds[sim][1], atoms, sim.system.n_atoms).astype("<u2").tobytes()

    def _range(self, key: str, sim: Simulation, low: float, high: float) -> tuple[float, float]:
        """The colour scale's limits. They only widen for two branches, or for a few fluctuating atoms."""
        scale = self._scales.setdefault(key, _Scale())
        scale.fit(low, high, may_shrink=self.session.branch is None and sim.system.n_atoms > 20)
        return scale.low, scale.high

    def _shades(
        self, colouring: str, sim: Simulation, atoms: Indices | slice
    ) -> tuple[dict[str, Any], bytes]:
        """The colour bar, and each atom's place along it from 0 to 255."""
        colours: tuple[str, ...] = style.SEQUENTIAL_COLOURS
        if colouring == "Charge":
            values, title, colours = sim.system.charge[atoms], "Charge (e)", style.DIVERGING_COLOURS
            high = float(np.abs(sim.system.charge).max()) or 1.0
            low = -high
        elif colouring == "Speed":
            values, title = np.linalg.norm(np.asarray(sim.velocities)[atoms], axis=1), "Speed (nm/ps)"
            low, high = self._range("speed", sim, 0.0, np.quantile(values, 0.98))
        else:
            if not atom_energies.affordable(sim):
                return {"title": "Too many atoms to colour by energy"}, b""
            if (energies := self._energies_of(sim).read()) is None:
                return {"title": "Working out the energies"}, b""
            values = _finite(energies[atoms])
            left_out = listed(atom_energies.left_out(sim))
            title = f"Potential energy{f', less {left_out}' * bool(left_out)} (kJ/mol)"
            low, high = self._range("energy", sim, *np.quantile(values, [0.02, 0.98]))
        shades = np.rint(255 * np.clip((values - low) / (high - low), 0, 1)).astype(np.uint8)
        return {"title": title, "low": low, "high": high, "colours": colours}, shades.tobytes()

    def _energies_of(self, sim: Simulation) -> _AtomEnergies:
        is_branch = sim is not self.session.simulation
        if is_branch not in self._energies or self._energies[is_branch].simulation is not sim:
            self._energies[is_branch] = _AtomEnergies(self.session, sim)
        return self._energies[is_branch]

    def _forces(self, sim: Simulation, atoms: Indices | slice) -> tuple[float, bytes]:
        """The force of a full-length arrow, and each force in 127ths of it. A stronger one is cut short."""
        forces = _finite(sim.forces()[atoms])
        sizes = np.linalg.norm(forces, axis=1, keepdims=True)
        _, full = self._range("force", sim, 0.0, float(np.quantile(sizes, 0.95)))
        return full, np.rint(127 * forces / np.maximum(sizes, full)).astype(np.int8).tobytes()


def _finite(values: Floats) -> Floats:
    """The values with NaN and infinity replaced, which atoms on top of each other give."""
    bounded: Floats = np.clip(np.nan_to_num(values), -1e30, 1e30)
    return bounded
