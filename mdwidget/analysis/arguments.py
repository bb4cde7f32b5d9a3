"""Checks of the arguments that the analyses share."""

from typing import Any

import numpy as np

from ..base import checks
from ..model.system import System
from ..simulation import Simulation


def check_simulation(sim: object) -> Simulation:
    if not isinstance(sim, Simulation):
        raise TypeError(f"sim is a {type(sim).__name__}: give a Simulation, such as explorer.simulation")
    return sim


def optional_number(what: str, value: object, *, above: float | None = None) -> float | None:
    return None if value is None else checks.number(what, value, above=above)


def atoms_of(system: System, element: object) -> Any:
    """The indices of an element's atoms, or of all atoms for None."""
    if element is None:
        return np.arange(system.n_atoms)
    names, species = system.species
    return np.flatnonzero(species == names.index(checks.one_of("element", element, names)))


def moving_atoms_of(system: System, element: object) -> Any:
    atoms = np.setdiff1d(atoms_of(system, element), np.flatnonzero(system.inverse_mass == 0))
    if not len(atoms):
        which = "atom" if element is None else f"atom of {element!r}"
        raise ValueError(f"every {which} is fixed, so there is no motion to measure: choose atoms that move")
    return atoms


def element_pair(system: System, pair: object) -> tuple[str, str]:
    names = system.species[0]
    if not isinstance(pair, tuple | list) or len(pair) != 2:
        raise TypeError(f"pair is {pair!r}: give two elements, as in {(names[0], names[-1])}")
    return checks.one_of("element", pair[0], names), checks.one_of("element", pair[1], names)
