"""The View drawer, and how each frame is to be drawn. The other half is scene/appearance.ts."""

import functools
from collections.abc import Mapping
from typing import Any
from weakref import WeakKeyDictionary

from ... import presets
from ...base.checks import Indices
from ...forces.listed import Bond
from ...model.backbone import backbone_of
from ...plotting import cartoon
from ...simulation import Simulation
from ..controls.drag import Drag
from ..controls.hiding import Hiding
from ..controls.slicing import SliceControls
from ..jupyter import widgets
from ..jupyter.layout import button, note, row
from ..physics import residue_colours
from ..runtime.session import Feature, Session
from ..transport import geometry
from ..transport.frames import Frame
from .view_colours import QUANTITIES, Quantities, quantities_of
from .view_crystal import STRUCTURE, CrystalView, may_be_crystal
from .view_options import ViewOptions, usual_colour, usual_size
from .view_solute import Contacts, RunningStructure, focus

_SIZES = (0.2, 1.2)  # of an atom's usual radius
_MOST_FRAMED = 1000  # atoms that tell the camera where all are, while only some are drawn
_HELP = (
    "Drag an atom to pull it, or the background to move the view. With the view focused: arrow keys turn, "
    "+ and - zoom, Home recentres, N picks an atom, and Enter takes hold of it for the arrow keys."
)
_MEASURING = " Click atoms, or press N and then M, to plot their distance, angle or torsion."


class View(Feature):
    name = "view"
    title = "View"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        sim = session.simulation
        self._hints = hints = presets.about(session.preset).view if session.preset else None
        self._bounds = hints.bounds if hints else None
        self._has_solute = len(backbone_of(sim.system)) > 0
        # By branch, with the bond terms and ticks that they are of.
        self._bonds: WeakKeyDictionary[Simulation, tuple[object, Indices]] = WeakKeyDictionary()
        self._is_bonded = len(self._bonds_of(sim)) > 0
        self._settings: dict[str, Any] = {
            "size": usual_size(sim, hints.atom_scale if hints else 1.0, self._is_bonded),
            "forces": False,
            "bonds": True,
            "walls": True,
            "flat": sim.system.dimensions == 2,
        }
        self._recentred = 0
        self._quantities = Quantities(session)
        self._crystal = CrystalView(session)
        self._structures: WeakKeyDictionary[Simulation, RunningStructure] = WeakKeyDictionary()
        self._residue_colours = functools.cache(functools.partial(residue_colours.colours, sim.system))
        self._contacts: Contacts | None = None
        self._drag = Drag(session)

    def open_with(self, options: ViewOptions) -> None:
        """Call it once, before the first frame."""
        options = options.completed(self.session.simulation, self._hints)
        self._settings |= {"style": options.style, "colour": options.colour, "contacts": options.contacts}
        self._settings |= {"defects": options.defects, "interior": not options.surfaces}
        self.session.encoder.filter.kept = lambda sim: self._crystal.kept(sim, self._settings)
        self._hiding = Hiding(self.session, options.hide or "", water=bool(options.water))

    @property
    def chosen(self) -> dict[str, Any]:
        """The style and what is hidden, as keywords of `md.explore`."""
        return {"style": self._settings["style"], **self._hiding.chosen}

    def build(self) -> widgets.Widget:
        def checkbox(key: str, label: str, tooltip: str) -> widgets.Checkbox:
            return self._bound(key, widgets.Checkbox(description=label, tooltip=tooltip, indent=False))

        def menu(key: str, label: str, *offered: str) -> widgets.Dropdown:
            labels = [option.capitalize() for option in dict.fromkeys([*offered, self._settings[key]])]
            control = widgets.Dropdown(
                options=labels, value=self._settings[key].capitalize(), description=label
            )
            control.observe(lambda change: self._set(key, change["new"].lower()), "value")
            return control

        system = self.session.simulation.system
        styles = cartoon.STYLES if self._has_solute else (cartoon.BALLS, cartoon.STICKS)
        of_atoms = *[STRUCTURE] * may_be_crystal(system), *quantities_of(system)
        colour = menu("colour", "Colour by", "element", *residue_colours.offered(system), *of_atoms)

        def restyled(change: Mapping[str, Any]) -> None:
            """A style brings its usual colours, unless the user has chosen others."""
            if colour.value.lower() == usual_colour(system, change["old"].lower()):
                colour.value = usual_colour(system, change["new"].lower()).capitalize()

        first = [colour]
        if self._has_solute or self._is_bonded:
            first.insert(0, menu("style", "Style", *styles))
            first[0].observe(restyled, "value")
        size = widgets.FloatSlider(
            description="Atom size", min=_SIZES[0], max=_SIZES[1], step=0.05, readout_format=".0%"
        )
        recentre = button("Recentre", "crosshairs", "Back to the opening view", self._recentre)
        hiding, errors = self._hiding.build()
        if self._has_solute or self._settings["contacts"] or Contacts(self.session.encoder.visible).possible:
            label = "Hydrogen bonds" + " and salt bridges" * self._has_solute
            hiding.append(checkbox("contacts", label, "As dashed lines, among the atoms that show"))
        if may_be_crystal(system):
            tooltip = "Leave out the atoms of the commonest crystal structure, so that its defects show"
            hiding.append(checkbox("defects", "Hide perfect crystal", tooltip))
            hiding.append(
                checkbox("interior", "Hide surfaces", "Peel off the outermost atoms, to see inside")
            )
        slicing = row(*SliceControls(self.session).widgets)
        flat = checkbox("flat", "Flat view", "Look along z, with no perspective")
        flat.disabled = system.dimensions == 2
        last = row(
            checkbox("forces", "Force arrows", "The total force on each atom"),
            checkbox("bonds", "Show bonds", "A stick for each bond and constraint"),
            checkbox("walls", "Show box and walls", "The periodic box, walls and containers"),
            flat,
        )
        hint = _HELP if self.session.shows("drag") else "Drag to move the view, and scroll to zoom."
        hint += _MEASURING * all(map(self.session.shows, ("measure", "plots", "observables")))
        rows = [row(*first, self._bound("size", size), recentre), row(*hiding), errors, slicing, last]
        return widgets.VBox([*rows, widgets.HTML(note(hint))]).add_class("mdw-view")

    def _bound(self, key: str, control: widgets.Widget) -> widgets.Widget:
        control.value = self._settings[key]
        control.observe(lambda change: self._set(key, change["new"]), "value")
        return control

    def _set(self, key: str, value: object) -> None:
        self._settings = {**self._settings, key: value}
        self._quantities.rescale()
        self.session.request_frame()

    def _recentre(self) -> None:
        self._recentred += 1
        self.session.request_frame()

    def receive(self, message: Mapping[str, Any]) -> None:
        if self.session.shows("drag"):
            self._drag.receive(message)

    def follow(self) -> None:
        self._drag.follow(playing=self.session.playing)
        self._quantities.follow()
        self._crystal.latest.follow()

    def close(self) -> None:
        self._drag.close()
        self._quantities.close()
        self._crystal.latest.close()

    def extend(self, frame: Frame, fresh: bool) -> None:
        self.extend_branch(frame, self.session.simulation, fresh)

    def extend_branch(self, frame: Frame, sim: Simulation, fresh: bool) -> None:
        """Every frame is complete but for its layout, since a view draws only the newest."""
        settings, drawn, layout = self._settings, frame.drawn, frame.drawn.layout
        data: dict[str, Any] = {key: settings[key] for key in ("style", "size", "flat")}
        data |= {"recentred": self._recentred, "drag": self.session.shows("drag"), "bounds": self._bounds}
        data |= {"walls": geometry.walls(sim, drawn.shift), "outlined": settings["walls"]}
        buffers: dict[str, bytes] = {}
        if settings["bonds"] and (bonds := layout.pairs(self._bonds_of(sim))):
            buffers["bonds"] = bonds
        if self._has_solute:
            if sim not in self._structures:
                self._structures[sim] = RunningStructure(sim.system)
            buffers["structure"] = self._structures[sim].codes(frame, sim.box)[layout.residues].tobytes()
            if ball := focus(drawn, with_rotation=fresh):
                data["focus"] = ball
        if settings["defects"] or settings["interior"]:
            data["hiding"] = self._crystal.hidden(sim, settings)
        if sim.box is None and len(drawn.positions) < len(drawn.whole):
            buffers["whole"] = drawn.whole[:: 1 + len(drawn.whole) // _MOST_FRAMED].astype("<f4").tobytes()
        if settings["colour"] == STRUCTURE:
            legend, shades = self._crystal.colours(sim, layout)
            data, buffers = data | legend, buffers | shades
        elif settings["colour"] in QUANTITIES:
            data["bar"], shades = self._quantities.shades(settings["colour"], sim, layout)
            buffers |= shades
        elif settings["colour"] != "element":
            legend, own = self._residue_colours(settings["colour"])
            data |= legend
            buffers["residue_shades"] = (
                buffers["structure"] if own is None else own[layout.residues].tobytes()
            )
        if settings["contacts"]:
            if self._contacts is None or self._contacts.visible is not layout.visible:
                self._contacts = Contacts(layout.visible)
            data["contacts"], lines = self._contacts.lines(drawn, sim.box)
            buffers |= lines
        if settings["forces"]:
            data["force"], buffers["forces"] = self._quantities.forces(sim, layout.atoms)
        frame.attach(self.name, data, **buffers)

    def _bonds_of(self, sim: Simulation) -> Indices:
        terms = [(term, term.name in sim.enabled) for term in sim.interactions if isinstance(term, Bond)]
        if sim not in self._bonds or self._bonds[sim][0] != terms:
            self._bonds[sim] = terms, geometry.bonds(sim)
        return self._bonds[sim][1]
