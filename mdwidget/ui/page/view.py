"""What a page draws: the widget's opening frame, and how it follows the atoms, the ticks and the sliders."""

from __future__ import annotations

from typing import Any

import numpy as np

from ... import presets
from ...backends.wasm.images import Blobs
from ...model.backbone import backbone_of
from ...model.molecules import spanning_forest
from ...simulation import Simulation
from ..controls.hiding import shown_atoms
from ..panels.view_options import ViewOptions, usual_colour, usual_size
from ..panels.view_solute import RunningStructure, focus
from ..physics import residue_colours
from ..transport import geometry
from ..transport.frames import Frame, FrameEncoder
from ..transport.layout import Drawn, Visible
from .sliders import PageTerm

_UNMOVED = dict.fromkeys("xyz", 0.0)


def _placing(sim: Simulation, drawn: Drawn, blobs: Blobs) -> dict[str, Any]:
    """As `Placing` in page/placing.ts: molecules around a solute stay whole, and other atoms go alone."""
    system, atoms = sim.system, drawn.layout.atoms
    solute, leaders = backbone_of(system).solute, np.arange(len(atoms))
    offsets = np.zeros((len(atoms), 3))
    if solute.any():
        label = spanning_forest(system.n_atoms, system.links)[0]
        _, firsts, own = np.unique(label[atoms], return_index=True, return_inverse=True)
        leaders = np.where(np.isin(label, label[solute])[atoms], -1, firsts[own])
        offsets = drawn.positions - drawn.shift - drawn.unwrapped[atoms]
    arrays: dict[str, Any] = {"atoms": atoms, "leaders": leaders, "solute": np.flatnonzero(solute[atoms])}
    numbers = {key: blobs.number(values.astype("<i4").tobytes()) for key, values in arrays.items()}
    box = [] if sim.box is None else np.stack([sim.box, np.linalg.inv(sim.box).T], axis=1).tolist()
    return numbers | {
        "offsets": blobs.number(offsets.astype("<f8").tobytes()),
        "box": box[: system.dimensions],
    }


def opening(sim: Simulation, options: ViewOptions, may_drag: bool, blobs: Blobs) -> dict[str, Any]:
    """As `View` in page/description.ts. Hold the simulation's lock."""
    system, preset = sim.system, sim.stepper.preset
    hints = presets.about(preset.name).view if preset else None
    options, encoder = options.completed(sim, hints), FrameEncoder(sim)
    encoder.visible = Visible(system, shown_atoms(sim, options.hide or "", water=bool(options.water)))
    found: dict[str, Any] = {}

    def extend(frame: Frame) -> None:
        layout, always = frame.drawn.layout, geometry.bonds(sim, ())
        size = usual_size(sim, hints.atom_scale if hints else 1.0, len(geometry.bonds(sim)) > 0)
        data: dict[str, Any] = {"style": options.style, "size": size, "flat": system.dimensions == 2}
        data |= {"recentred": 0, "drag": may_drag, "bounds": hints and hints.bounds, "outlined": True}
        buffers = {}
        if len(backbone_of(system)):
            buffers["structure"] = RunningStructure(system).codes(frame, sim.box)[layout.residues].tobytes()
            data |= {"focus": ball} if (ball := focus(frame.drawn, with_rotation=True)) else {}
        if (colour := usual_colour(system, str(options.style))) != "element":
            legend, own = residue_colours.colours(system, colour)
            data |= legend
            buffers["residue_shades"] = (
                buffers["structure"] if own is None else own[layout.residues].tobytes()
            )
        frame.attach("view", data, **buffers)
        weights = np.array([system.n_atoms, 1])
        added = [geometry.bonds(sim, [term["name"]]) for term in frame.header["terms"]]
        sticks = [always, *(pairs[~np.isin(pairs @ weights, always @ weights)] for pairs in added)]
        found["bonds"], *found["bondsOfTerms"] = (blobs.number(layout.pairs(pairs)) for pairs in sticks)
        found["placing"] = _placing(sim, frame.drawn, blobs)

    state = encoder.opening(extend)
    state["buffers"][1], state["header"]["markers"] = b"", []  # the plots start afresh
    state["header"]["layoutSerial"] = 0  # so that the same state gives the same file
    state["atoms"]["fixed"] = blobs.number(state["atoms"]["fixed"])
    return state | found | {"buffers": [blobs.number(each) for each in state["buffers"]]}


def wall(own: PageTerm) -> dict[str, Any] | None:
    """Its shape now, and at both ends of each slider."""
    if not (shape := geometry.wall_of(own.term, _UNMOVED)):
        return None
    ends = [[own.changed({each: x}, False) for x in (each.low, each.high)] for each in own.sliders]
    return {"shape": shape, "ends": [[geometry.wall_of(term, _UNMOVED) for term in both] for both in ends]}
