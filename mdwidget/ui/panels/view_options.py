"""What the view opens with: the choice of `md.explore`, or else of the preset, or what suits the atoms."""

from dataclasses import asdict, dataclass, fields

import numpy as np

from ...base import checks
from ...importers import elastic
from ...model.backbone import backbone_of
from ...model.system import System
from ...plotting import cartoon
from ...simulation import Simulation
from ..controls.hiding import shown_atoms
from ..physics import residue_colours
from .view_colours import QUANTITIES, quantities_of
from .view_crystal import STRUCTURE, may_be_crystal

COLOURINGS = ("element", STRUCTURE, *QUANTITIES, *residue_colours.SCHEMES)
_BALL_AND_STICK = 0.6
_OPEN_STRUCTURE = 0.4  # lets the sticks between heavy atoms show


def usual_size(sim: Simulation, most: float, is_bonded: bool) -> float:
    """Of a ball, as a share of the atom's radius."""
    is_open = elastic.about(sim) and not len(backbone_of(sim.system))
    return min(most, (_OPEN_STRUCTURE if is_open else _BALL_AND_STICK) if is_bonded else 1.0)


def usual_colour(system: System, style: str) -> str:
    return "element" if style in (cartoon.STICKS, cartoon.BALLS) else residue_colours.offered(system)[0]


@dataclass(frozen=True)
class ViewOptions:
    """None leaves it open. `md.explore` describes them."""

    style: str | None = None
    colour: str | None = None
    hide: str | None = None
    water: bool | None = None
    contacts: bool | None = None
    defects: bool | None = None
    surfaces: bool | None = None

    def check(self, sim: Simulation) -> None:
        for key, known, for_any in (
            ("style", cartoon.STYLES, (cartoon.STICKS, cartoon.BALLS)),
            ("colour", COLOURINGS, ("element", STRUCTURE, *QUANTITIES)),
        ):
            if (value := getattr(self, key)) is None or checks.one_of(key, value, known) in for_any:
                continue
            if not len(backbone_of(sim.system)):
                raise ValueError(
                    f"{key}={value!r} needs a protein or a nucleic acid, and the System has none by its atom "
                    f"and residue names: choose from {', '.join(for_any)}"
                )
        for key in ("water", "contacts", "defects", "surfaces"):
            if getattr(self, key) is not None:
                checks.flag(key, getattr(self, key))
        for key, value in (("colour", STRUCTURE), ("defects", True), ("surfaces", False)):
            if getattr(self, key) == value and not may_be_crystal(sim.system):
                raise ValueError(
                    f"{key}={value!r} needs three dimensions, and no protein or nucleic acid: leave it out"
                )
        if self.colour in QUANTITIES:
            checks.one_of("colour", self.colour, quantities_of(sim.system))
        if not isinstance(self.hide, str | None):
            raise TypeError(
                f"hide is a {type(self.hide).__name__}: give a selection, such as 'resname NA CL'"
            )
        if self.hide or self.water is not None:
            try:
                shown_atoms(sim, self.hide or "", water=self.water is not False)
            except ValueError as error:
                raise ValueError(f"{'hide' if self.hide else 'water'}: {error}") from None

    def completed(self, sim: Simulation, hints: object = None) -> "ViewOptions":
        """With none left open. A preset's `hints` may have any of these fields."""
        chosen = {
            key: getattr(hints, key, None) if value is None else value for key, value in asdict(self).items()
        }
        chosen = {key: value for key, value in chosen.items() if value is not None}
        style = chosen.get("style") or cartoon.opening_style(sim.system)
        hiding = chosen.get("hide") or ""
        # Whoever hides the solute wants to see the water.
        solute = backbone_of(sim.system).solute
        usual = {
            "style": style,
            "colour": usual_colour(sim.system, style),
            "hide": "",
            "water": not np.any(solute & shown_atoms(sim, hiding, water=True)),
            "contacts": False,
            "defects": False,
            "surfaces": True,
        }
        return ViewOptions(**usual | chosen)  # type: ignore[arg-type]


OPTIONS = tuple(field.name for field in fields(ViewOptions))
