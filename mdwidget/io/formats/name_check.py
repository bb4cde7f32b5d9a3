"""Names with two meanings, told apart by the distance to the nearest atoms.

CA is a carbon if it is bonded, and calcium if not. DCA is a Drude particle if it sits on the atom CA.
"""

import numpy as np

from ...base.checks import Floats, Indices
from ...model.box import cell_of
from ...model.elements import VIRTUAL, element
from ...model.neighbours import nearest_atoms
from ...model.system import System
from . import element_names
from .content import Content

# In nm. No metal or noble gas comes as close to another atom as C, H, N and O do when bonded.
_DRUDE, _SAME_PLACE, _BOND_TO_HYDROGEN, _BOND, _NO_BOND = 0.06, 0.07, 0.125, 0.16, 0.19
_TUNGSTEN_OXYGEN, _TUNGSTEN_BOND = 0.235, 0.28  # a hydrogen bond is longer than either


def correct_by_distance(content: Content, system: System) -> None:
    """Correct the content's elements in place. `system` has its positions and box."""
    _find_water(content, system)
    suspects = {
        (name, label)
        for name, label in set(zip(content.names, content.elements, strict=True))
        if (label == "D" and len(name) > 1) or _has_two_meanings(content, name, label)
    }
    if not suspects or len(system) < 2:
        return
    distances, nearest = _neighbours(system, 4)
    names, labels = np.array(content.names), np.array(content.elements, object)
    heavy = ~np.isin(labels, ("H", "D"))
    bonded = (distances > _SAME_PLACE) & (distances < np.where(heavy[nearest], _BOND, _BOND_TO_HYDROGEN))
    bonded &= names[nearest] != names[:, None]  # a crystal of one element may be in other units
    for name, label in suspects:
        atoms = np.flatnonzero((names == name) & (np.array(content.elements) == label))
        if label == "D":
            on_parent = (names[nearest[atoms]] == name[1:]) & (distances[atoms] < _DRUDE)
            labels[atoms[on_parent.any(axis=1)]] = VIRTUAL
            continue
        one, two = element_names.readings(name)
        if label == two and bonded[atoms].any(axis=1).all():
            labels[atoms] = one
            content.doubtful.add(name)
        elif label == one and name in content.doubtful and distances[atoms].min() > _NO_BOND:
            labels[atoms] = two
    content.elements = labels.tolist()


def _neighbours(system: System, count: int) -> tuple[Floats, Indices]:
    cell = cell_of(system.box, system.dimensions)
    distances, nearest = nearest_atoms(min(len(system), count + 1), system.positions, cell)
    return distances[:, 1:], nearest[:, 1:]


def _find_water(content: Content, system: System) -> None:
    """Correct a hydrate's W1 to water's oxygen. Unlike tungsten, it binds no nonmetal but hydrogen."""
    labelled = enumerate(zip(content.names, content.elements, strict=True))
    atoms = [k for k, (name, label) in labelled if label == "W" and name in content.doubtful]
    if not atoms or "O" not in content.elements:
        return
    distances, nearest = _neighbours(system, 8)
    limits = {
        x: _TUNGSTEN_BOND for x in set(content.elements) - {"H", "D"} if (e := element(x)) and not e.metal
    }
    limits |= dict.fromkeys(("O", "N", "F"), _TUNGSTEN_OXYGEN)
    if not (distances < np.array([limits.get(x, 0.0) for x in content.elements])[nearest])[atoms].any():
        labels = np.array(content.elements, object)
        labels[atoms] = "O"
        content.elements = labels.tolist()


def _has_two_meanings(content: Content, name: str, label: str) -> bool:
    one, two = element_names.readings(name)
    found = element(two or "")
    if one not in ("C", "H", "N", "O") or not found or not (found.metal or two in ("He", "Ne")):
        return False
    like_a_name = name.isupper() or (one == "H" and name != two)
    return label in (one, two) and (name in content.doubtful or (like_a_name and content.names_only))
