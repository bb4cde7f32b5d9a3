"""The periodic table, from gemmi: masses in amu and radii in nm."""

import functools
from typing import NamedTuple

VIRTUAL = "X"  # the label of a site that is no atom, such as the fourth point of TIP4P water

# gemmi has a metallic radius, or a stand-in, where no van der Waals radius is agreed on.
_LEAST_SHELL = 0.05  # nm beyond the covalent radius


class Element(NamedTuple):
    symbol: str
    number: int
    mass: float
    covalent_radius: float
    vdw_radius: float
    metal: bool


@functools.cache
def table() -> dict[str, Element]:
    """Hydrogen to oganesson in order, then deuterium as "D"."""
    import gemmi

    found = {}
    for entry in (*map(gemmi.Element, range(1, 119)), gemmi.Element("D")):
        covalent = entry.covalent_r / 10
        vdw = max(entry.vdw_r / 10, covalent + _LEAST_SHELL)
        found[entry.name] = Element(
            entry.name, entry.atomic_number, entry.weight, round(covalent, 4), round(vdw, 4), entry.is_metal
        )
    return found


def element(symbol: str) -> Element | None:
    """None for a label that is no element's symbol. Case matters."""
    return table().get(symbol)


def sigma(symbol: str) -> float:
    """The Lennard-Jones diameter whose well lies at twice the van der Waals radius; 0.34 for other labels."""
    if symbol == VIRTUAL:
        return 0.0
    found = element(symbol)
    return round(2 * found.vdw_radius / 2 ** (1 / 6), 4) if found else 0.34
