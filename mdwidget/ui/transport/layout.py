"""Which atoms a frame holds, and what they are. The other half is frontend/src/scene/layout.ts."""

import functools
import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...base.checks import Floats, Indices
from ...model.backbone import backbone_of
from ...model.box import wrapped
from ...model.centring import Centring
from ...model.residues import Mask
from ...model.system import System
from ...plotting import cartoon, style
from . import geometry
from .slicing import Slice

_SERIALS = itertools.count()
_LABELS = ("names", "residue_names", "insertion_codes", "chains")


class Layout:
    """The drawn atoms, in order. A view is told of them only when they change."""

    def __init__(self, visible: "Visible", atoms: Indices, sliced: dict[str, Any] | None = None) -> None:
        system = visible.system
        self.serial, self.atoms, self.visible = next(_SERIALS), atoms, visible
        symbols, kinds = system.species
        colours = style.element_colours(symbols)
        self.data: dict[str, Any] = {
            # Those that are hidden are left out of the legend.
            "elements": [
                {"symbol": symbols[kind], "colour": colours[symbols[kind]]} for kind in visible.kinds
            ],
            "hidden": visible.hidden,
            "slice": sliced,
        }
        self.buffers = {
            "kinds": np.searchsorted(visible.kinds, kinds[atoms]).astype("<u2").tobytes(),
            "radii": style.display_radii(system.sigma[atoms]).astype("<f4").tobytes(),
        }
        if len(atoms) < system.n_atoms:
            self.buffers["ids"] = atoms.astype("<u4").tobytes()
        self.residues: Indices = np.empty(0, np.int32)  # of the backbone, those that are drawn
        if visible.polymer:
            self.residues, buffers = visible.polymer.among(atoms)
            self.buffers |= buffers
        if visible.is_named:
            self._add_labels(system)

    def _add_labels(self, system: System) -> None:
        self.data["labels"] = {}
        for key in (*_LABELS, "residue_ids"):
            table, codes = system.distinct(key) if key in _LABELS else (None, system.residue_ids)
            used, places = np.unique(codes[self.atoms], return_inverse=True)
            self.data["labels"][key] = used.tolist() if table is None else [table[code] for code in used]
            self.buffers[key] = places.astype("<u2").tobytes()

    def places(self, atoms: Indices) -> Indices:
        """Of these atoms among the drawn ones, or -1."""
        return atoms if len(self.atoms) == self.visible.system.n_atoms else self._places[atoms]

    def pairs(self, pairs: Indices) -> bytes:
        """Those whose atoms are both drawn, as uint16 places."""
        places = self.places(pairs)
        return places[(places >= 0).all(axis=1)].astype("<u2").tobytes()

    @functools.cached_property
    def _places(self) -> Indices:
        places = np.full(self.visible.system.n_atoms, -1, np.int32)
        places[self.atoms] = np.arange(len(self.atoms))
        return places


@dataclass(frozen=True)
class Drawn:
    """One configuration, as a view is to draw it."""

    layout: Layout
    positions: Floats  # of the drawn atoms
    shift: Floats  # which centres a solute
    unwrapped: Floats  # the positions of all atoms, as the simulation has them
    whole: Floats  # of the atoms that are not hidden, whether drawn or not


class Visible:
    """The atoms that are not hidden. It never changes, so both branches of a comparison can share it."""

    def __init__(self, system: System, shown: Mask) -> None:
        self.system, self.mask = system, shown
        self.atoms = np.flatnonzero(shown).astype(np.int32)
        self.hidden = int(cartoon.real_atoms(system).sum()) - len(self.atoms)
        self.kinds = np.unique(system.species[1][shown])
        has_solute = len(backbone_of(system)) > 0
        self.polymer = cartoon.Polymer(system) if has_solute else None
        self._centring = Centring(system, self.atoms) if has_solute else None
        # Where every residue is the same, as in pure water, a name would tell nothing.
        self.is_named = has_solute or len(set(system.residue_names)) > 1
        self._layout = Layout(self, self.atoms) if len(self.atoms) <= geometry.MOST_DRAWN_ATOMS else None

    def draw(
        self, unwrapped: Floats, box: Floats | None, part: Slice, wanted: Mask | None, last: Layout | None
    ) -> Drawn:
        """The `wanted` atoms in this slice. If they are those of the `last` layout, that serves again."""
        if self._centring:
            whole, shift = self._centring.place(unwrapped, box)
        else:
            whole, shift = unwrapped if self.mask.all() else unwrapped[self.atoms], np.zeros(3)
        atoms, positions, sliced = self.atoms, whole, None
        if wanted is not None:
            atoms, positions = atoms[wanted[atoms]], positions[wanted[atoms]]
        solute = backbone_of(self.system).solute[atoms] if self._centring else None
        if cut := part.cut(positions, box, self.system.dimensions, solute):
            atoms, positions, sliced = atoms[cut[0]], positions[cut[0]], cut[1]
        if atoms is self.atoms and self._layout:
            layout = self._layout
        elif (
            last
            and last.visible is self
            and last.data["slice"] == sliced
            and np.array_equal(last.atoms, atoms)
        ):
            layout = last
        else:
            layout = Layout(self, atoms, sliced)
        return Drawn(
            layout, positions if self._centring else wrapped(positions, box), shift, unwrapped, whole
        )
