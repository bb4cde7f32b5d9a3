"""What a frame says about a crystal: each atom's structure, and whether only the defects show."""

from typing import Any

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

    def defects(self, sim: Simulation) -> Mask | None:
        crystal = self.latest.read(sim)
        return crystal and crystal.defects()

    def hidden(self, sim: Simulation) -> str:
        """What the legend says while only the defects show."""
        if (crystal := self.latest.read(sim)) is None:
            return _WAITING
        return (
            "No crystal to hide" if crystal.host is None else f"Perfect {STRUCTURES[crystal.host]} is hidden"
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
