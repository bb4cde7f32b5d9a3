"""The periodic table, from gemmi: masses in amu and radii in nm."""

import functools
import re
import string
from collections.abc import Sequence
from typing import NamedTuple

from ..base.constants import BOLTZMANN

VIRTUAL = "X"  # the label of a site that is no atom, such as the fourth point of TIP4P water

# gemmi has a metallic radius, or a stand-in, where no van der Waals radius is agreed on.
_LEAST_SHELL = 0.05  # nm beyond the covalent radius

# Commonly quoted Lennard-Jones parameters: sigma in nm, and epsilon in K.
NOBLE_GASES = {
    "He": (0.256, 10.2), "Ne": (0.275, 35.6), "Ar": (0.34, 120), "Kr": (0.365, 164), "Xe": (0.398, 232),
}  # fmt: skip
_ARGON = {"mass": 39.95, "sigma": 0.34, "epsilon": 0.996}  # also for labels that name no element
_NO_ATOM = {"mass": 1.0, "sigma": 0.0, "epsilon": 0.0}
_ATOM_NAME = re.compile(r"[HCNO]([A-Z]\d*|\d+)")
_ION = re.compile(r"([A-Za-z]{1,2})(?:\d?[+-]|[+-]\d|\+\+|--)")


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


def symbols_of(labels: Sequence[str]) -> list[str | None]:
    """The element that each of a system's distinct labels names, as "Na" or "Na+" does, or else None.

    In a model mixture of "A", "B", "C" and so on, B is no boron.
    """
    letters = set()
    for letter in string.ascii_uppercase:
        if letter not in labels:
            break
        letters.add(letter)
    bare = [ion[1] if (ion := _ION.fullmatch(label)) else label for label in labels]
    return [symbol if symbol not in letters and _is_symbol(symbol) else None for symbol in bare]


def _is_symbol(text: str) -> bool:
    return text == "Ar" or (len(text) <= 2 and element(text) is not None)  # argon alone needs no gemmi


def _is_atom_name(label: str) -> bool:
    """Whether it is a name such as "HW1" or "CA", which may be an alpha carbon as well as calcium."""
    miscased = len(label) == 2 and label != label.capitalize() and _is_symbol(label.capitalize())
    return miscased or bool(_ATOM_NAME.fullmatch(label))


def default_values(key: str, labels: Sequence[str]) -> list[float]:
    """The mass, sigma or epsilon that each of a system's distinct labels has unless it is given one."""
    values = []
    for label, symbol in zip(labels, symbols_of(labels), strict=True):
        if key == "mass" and symbol is None and _is_atom_name(label):
            raise ValueError(
                f"{label!r} is no element's symbol, and so has no mass: give elements= symbols such as "
                "'O' or 'Cu', with their case, and names= the atoms' names; or else pass mass="
            )
        values.append((_NO_ATOM if label == VIRTUAL else _properties(symbol))[key])
    return values


def _properties(symbol: str | None) -> dict[str, float]:
    if symbol is None or symbol == "Ar":
        return _ARGON
    size, depth = NOBLE_GASES.get(symbol, (sigma(symbol), 0.0))
    return {"mass": table()[symbol].mass, "sigma": size, "epsilon": depth * BOLTZMANN}


def lacking_epsilon(labels: Sequence[str]) -> list[str]:
    """The labels with no default epsilon: of the elements, only the noble gases have a usual one."""
    pairs = zip(labels, symbols_of(labels), strict=True)
    return [
        label for label, symbol in pairs if symbol not in NOBLE_GASES and (symbol or _is_atom_name(label))
    ]
