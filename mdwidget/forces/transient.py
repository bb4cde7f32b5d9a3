"""Transient terms exert their force like any other, but are no part of the model.

They get no checkbox and no curve, and are left out of scripts, saved files and rewinds.
"""

from collections.abc import Iterable

from .interaction import Interaction

DRAG_SPRING = "mdwidget:hand"  # the tether with which the widget pulls an atom
TOO_FAST_KT = 10.0  # a pulled atom is damped above this kinetic energy, which heat gives one in 6,000


def is_transient(name: str) -> bool:
    return name == DRAG_SPRING


def persistent(terms: Iterable[Interaction]) -> list[Interaction]:
    return [term for term in terms if not is_transient(term.name)]
