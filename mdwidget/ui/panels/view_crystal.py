"""What a frame says about a crystal: each atom's structure, and which of them are hidden."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...model.backbone import backbone_of
from ...model.crystal_structure import OTHER, STRUCTURES
from ...model.residues import Mask
from ...model.system import System
from ...plotting.style import STRUCTURE_COLOURS
from ...simulation import Simulation
from ..physics import atom_values
from ..runtime.latest import Latest
from ..runtime.session import Session
from ..transport.layout import Layout

STRUCTURE = "crystal structure"  # the colouring
_WAITING = "Finding the crystal structure"


def may_be_crystal(system: System) -> bool:
    return system.dimensions == 3 and not len(backbone_of(system))


class CrystalView:
    def __init__(self, session: Session) -> None:
        self.latest = Latest(session, "structures", atom_values.crystal)

    def kept(self, sim: Simulation, settings: Mapping[str, Any]) -> Mask | None:
        """The atoms that the `defects` and `interior` settings leave, or None for all."""
        if not (settings["defects"] or settings["interior"]) or (crystal := self.latest.read(sim)) is None:
            return None
        kept = ~crystal.surface if settings["interior"] else np.ones(len(crystal.codes), bool)
        return kept & (crystal.codes != crystal.host) if settings["defects"] and crystal.host else kept

    def hidden(self, sim: Simulation, settings: Mapping[str, Any]) -> str:
        """What the legend says of those that are not kept."""
        if (crystal := self.latest.read(sim)) is None:
            return _WAITING
        hidden = [f"perfect {STRUCTURES[crystal.host]}"] if settings["defects"] and crystal.host else []
        hidden += ["surfaces"] * bool(settings["interior"] and crystal.surface.any())
        return (
            f"Hidden: {' and '.join(hidden)}"
            if hidden
            else f"No {'crystal' if settings['defects'] else 'surface'} to hide"
        )

    def colours(self, sim: Simulation, layout: Layout) -> tuple[dict[str, Any], dict[str, bytes]]:
        """The key, which counts all atoms, and each drawn atom's place in it."""
        if (crystal := self.latest.read(sim)) is None:
            return {"bar": {"title": _WAITING}}, {}
        key = [
            {
                "label": f"{name} {count:,}" if count or name == STRUCTURES[OTHER] else "",
                "colour": STRUCTURE_COLOURS[name],
            }
            for name, count in zip(STRUCTURES, crystal.counts.tolist(), strict=True)
        ]
        places = (crystal.codes[layout.atoms] + len(key) - 1) % len(key)  # "other" comes last
        return {"key": [*key[1:], key[OTHER]]}, {"shades": places.tobytes()}
