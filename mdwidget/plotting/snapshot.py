"""A py3Dmol view of the atoms as they are now, which works offline and stays in a saved notebook."""

import base64
import functools
import gzip
import itertools
import json
from collections.abc import Sequence
from importlib import resources
from typing import Any, TypeAlias

import numpy as np
import py3Dmol

from ..base.checks import Floats, Indices
from ..base.interrupts import HeldInterrupt
from ..core.stepper import Stepper
from ..model.backbone import backbone_of
from ..model.box import wrapped
from ..model.centring import Centring
from ..model.system import System
from . import cartoon
from .style import display_radii, element_colours

_ANGSTROM_PER_NM = 10.0
_MOST_ATOMS = 200_000  # about 5 MB of notebook
_BOX_COLOUR = "#8a8f98"
_CAMERA_Z = 150.0  # where 3Dmol.js's camera stands
_HALF_FIELD = np.radians(10.0)  # half its vertical field of view
_OBLIQUE = (0.1513, -0.2227, -0.035, 0.9624)  # a quaternion that shows three faces of the box
_FACE_ON = (0.0, 0.0, 0.0, 1.0)
State: TypeAlias = tuple[Floats, Floats | None]  # unwrapped positions in nm, and the box

# py3Dmol fetches 3Dmol.js unless $3Dmolpromise is set. It is set even if another view has set it, because
# offline that view's promise never settles. The arguments hide any module loader from the library.
_LOADER = """<script>
window.mdwidgetSnapshotLibrary ??= (async () => {
  const packed = Uint8Array.from(atob("%s"), (character) => character.charCodeAt(0));
  const source = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
  new Function("module", "exports", "define", await new Response(source).text()).call(window);
})();
window.$3Dmolpromise = window.mdwidgetSnapshotLibrary;
</script>
"""


class _OfflineView(py3Dmol.view):  # type: ignore[misc]
    """A view that carries its own 3Dmol.js, so that it does not depend on any other cell."""

    def __init__(self) -> None:
        super().__init__(js="")
        self.startjs: str = _loader() + self.startjs.replace(
            "3Dmol.js failed to load for some reason.  Please check your browser console for error messages.",
            "To see this snapshot, trust the notebook or run the cell again.",
        )

    def _repr_html_(self) -> str:
        # py3Dmol's own method stores the page twice, and leaves a line of repr() under it.
        return str(self.write_html())


def snapshot(stepper: Stepper) -> py3Dmol.view:
    """The atoms at true size in their box, or a solute as the widget opens. Lengths are in ångströms."""
    system = stepper.context.system
    if len(atoms := stored_atoms(system)) > _MOST_ATOMS:
        raise ValueError(
            f"a snapshot stores every atom in the notebook, and {len(atoms):,} is more than its limit"
            f" of {_MOST_ATOMS:,}: use a smaller system, or plot part of np.asarray(sim.positions)"
        )
    with stepper.lock, HeldInterrupt():
        positions, box = stepper.context.array("positions"), stepper.context.box
    if not len(backbone_of(system)):
        return scene(system, atoms, as_drawn(positions[None, atoms], box), box)
    frames, molecule = solute(system, atoms, [(positions, box)])
    view = scene(system, atoms, frames, None)
    view.startjs += f"{script()}\nmdwidgetReplay.dress(viewer_UNIQUEID, {as_script(molecule)})(0);\n"
    return view


def stored_atoms(system: System) -> Indices:
    return np.flatnonzero(cartoon.opening_atoms(system)).astype(np.int32)


def solute(system: System, atoms: Indices, states: Sequence[State]) -> tuple[Floats, dict[str, Any]]:
    """Frames of these atoms in ångströms, whole and centred, and what scene/saved.ts needs."""
    centring, steady = Centring(system, atoms), cartoon.SteadyStructure(system)
    frames = np.array(
        [centring.place(x, box)[0] - (0 if box is None else box.sum(axis=0) / 2) for x, box in states]
    )
    residues, buffers = cartoon.Polymer(system).among(atoms)
    buffers["structure"] = np.array([steady.update(*state)[residues] for state in states]).tobytes()
    bonds = system.bonds if len(system.bonds) else system.links
    buffers["bonds"] = (
        np.searchsorted(atoms, bonds[np.isin(bonds, atoms).all(axis=1)]).astype("<i4").tobytes()
    )
    columns = system.names, system.residue_names, system.residue_ids.tolist(), system.chains
    return frames * _ANGSTROM_PER_NM, {
        "style": cartoon.opening_style(system),
        "buffers": {key: base64.b64encode(buffer).decode() for key, buffer in buffers.items()},
        "colours": list(cartoon.STRUCTURE_COLOURS.values()),
        "labels": [[column[atom] for column in columns] for atom in atoms.tolist()],
    }


def script() -> str:
    """It defines `mdwidgetReplay`, from frontend/src/replay.ts."""
    return (resources.files("mdwidget") / "static" / "replay.js").read_text(encoding="utf-8")


def as_script(data: dict[str, Any]) -> str:
    """JSON that no name in it can break out of, inside a <script>."""
    return json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")


def as_drawn(positions: Floats, box: Floats | None) -> Floats:
    """The positions wrapped into the box, in ångströms."""
    return wrapped(positions, box) * _ANGSTROM_PER_NM


def scene(system: System, atoms: Indices, frames: Floats, box: Floats | None) -> py3Dmol.view:
    """A view of the first of these frames of the atoms, with a camera that takes in all of them."""
    radii = display_radii(system.sigma[atoms]) * _ANGSTROM_PER_NM
    view = _OfflineView()
    _add_atoms(view, frames[0], [system.elements[atom] for atom in atoms.tolist()], radii)
    if box is None:
        in_solute = backbone_of(system).solute[atoms]  # ions may be anywhere in the box
        points = (frames[:, in_solute] if in_solute.any() else frames).reshape(-1, 3)
    else:
        points = _add_box(view, box[: system.dimensions] * _ANGSTROM_PER_NM)
    rotation = _OBLIQUE if system.dimensions == 3 else _FACE_ON
    _fit_camera(
        view, points, radii.max(), cartoon.broadside(points) if len(backbone_of(system)) else rotation
    )
    return view


@functools.cache
def _loader() -> str:
    library = (resources.files("mdwidget") / "static" / "3Dmol-min.js").read_bytes()
    return _LOADER % base64.b64encode(gzip.compress(library, mtime=0)).decode()


def _add_atoms(view: _OfflineView, positions: Floats, elements: Sequence[str], radii: Floats) -> None:
    # An element is the user's text, and this ends up inside a <script>.
    symbols = [element if element.isalnum() else "X" for element in elements]
    rows = (f"{symbol} {x:.3f} {y:.3f} {z:.3f}" for symbol, (x, y, z) in zip(symbols, positions, strict=True))
    view.addModel("\n".join([str(len(symbols)), "", *rows, ""]), "xyz", {"assignBonds": False})

    # One pass over the atoms: setStyle() with lists of indices would take quadratic time in the browser.
    kinds: dict[tuple[str, float], int] = {}
    kind_of_atom = [kinds.setdefault(kind, len(kinds)) for kind in zip(elements, radii.round(4), strict=True)]
    colours = element_colours(elements)
    spheres = [{"color": colours[symbol], "radius": radius} for symbol, radius in kinds]
    view.startjs += (
        f"const spheres = {json.dumps(spheres)}, kinds = {json.dumps(kind_of_atom, separators=(',', ':'))};\n"
        "viewer_UNIQUEID.selectedAtoms({}).forEach((a, i) => a.style = {sphere: {...spheres[kinds[i]]}});\n"
    )


def _add_box(view: _OfflineView, box: Floats) -> Floats:
    """Draw the edges that two or three vectors span, and return the corners."""
    steps = np.array(list(itertools.product((0, 1), repeat=len(box))))
    corners: Floats = steps @ box
    points = [dict(zip("xyz", corner, strict=True)) for corner in corners.tolist()]
    radius = float(np.linalg.norm(corners[-1])) / 500
    for i, j in itertools.combinations(range(len(steps)), 2):
        if np.abs(steps[i] - steps[j]).sum() == 1:
            view.addCylinder({"start": points[i], "end": points[j], "radius": radius, "color": _BOX_COLOUR})
    return corners


def _fit_camera(view: _OfflineView, points: Floats, margin: float, rotation: Sequence[float]) -> None:
    """Fit the points in the view. 3Dmol.js's zoomTo() would cut off the box and the outermost spheres."""
    centre = (points.min(axis=0) + points.max(axis=0)) / 2
    reach = float(np.linalg.norm(points - centre, axis=1).max() + margin)
    view.setSlab(-20 * reach, 20 * reach)
    view.setView([*(-centre).tolist(), _CAMERA_Z - reach / np.sin(_HALF_FIELD), *rotation])
