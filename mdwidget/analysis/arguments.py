"""Checks of the arguments that the analyses share."""

import difflib
import re
from typing import Any

import numpy as np

from ..base import checks
from ..model import selection
from ..model.system import System
from ..simulation import Simulation


def check_simulation(sim: object) -> Simulation:
    if not isinstance(sim, Simulation):
        raise TypeError(f"sim is a {type(sim).__name__}: give a Simulation, such as explorer.simulation")
    return sim


def optional_number(what: str, value: object, *, above: float | None = None) -> float | None:
    return None if value is None else checks.number(what, value, above=above)


def atoms_of(system: System, element: object) -> Any:
    """The indices of an element's atoms or of a selection, or for None of all but virtual sites."""
    if element is None:
        return system.without_sites()[0]
    names, species = system.species
    if isinstance(element, str) and is_selection(system, element):
        return selection.required("the atoms to analyse", system, element)
    return np.flatnonzero(species == names.index(checks.one_of("element", element, names)))


def is_selection(system: System, text: str) -> bool:
    """A single word is an element, unless it is a keyword of selections or nearly one."""
    is_keyword = len(text) > 2 and difflib.get_close_matches(text, selection.KEYWORDS, cutoff=0.8)
    return text not in system.species[0] and bool(is_keyword or re.search(r"[\s(<>=]", text))


def massive_atoms_of(system: System, element: object) -> Any:
    if not len(atoms := np.setdiff1d(atoms_of(system, element), system.sites)):
        raise ValueError(f"every atom of {element!r} is a virtual site, which has no mass: choose real atoms")
    return atoms


def moving_atoms_of(system: System, element: object) -> Any:
    atoms = np.setdiff1d(massive_atoms_of(system, element), np.flatnonzero(system.inverse_mass == 0))
    if not len(atoms):
        which = "atom" if element is None else f"atom of {element!r}"
        raise ValueError(f"every {which} is fixed, so there is no motion to measure: choose atoms that move")
    return atoms


def element_pair(system: System, pair: object) -> tuple[str, str]:
    names = system.species[0]
    if not isinstance(pair, tuple | list) or len(pair) != 2:
        raise TypeError(f"pair is {pair!r}: give two elements or selections, as in {(names[0], names[-1])}")
    first, second = (
        each
        if isinstance(each, str) and is_selection(system, each)
        else checks.one_of("element", each, names)
        for each in pair
    )
    return first, second
