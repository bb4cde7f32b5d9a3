"""What an UnstableError says, for somebody who has controls before them and no Python."""

import re

from ..simulation.simulation import Simulation
from ..simulation.stability import UnstableError
from .frames import HAND

# A telling part of each of the engine's explanations, and its plain form.
_CAUSES = {
    r"falling into each other: (?P<term>.+) pulls ever harder": (
        "The atoms fell into each other: {term} pulls ever harder as they close in, and no repulsion "
        "holds them apart."
    ),
    r"apart\), and (?P<term>.+) throws them apart": (
        "Two atoms came to overlap, and {term} threw them apart faster than the time step can follow."
    ),
    r"too long for (?P<term>.+): the bond .* Try (?P<dt>\S+) ps": (
        "A bond of {term} vibrates too fast for the time step. Try {dt} ps, or a softer bond."
    ),
    r"natural length, at \S+ nm, and (?P<term>.+) snaps it back": (
        "A bond was stretched far beyond its length, and {term} snapped it back too violently."
    ),
    r"fall in line, where the force of (?P<term>.+) has no limit": (
        "Three atoms fell in line, where the force of {term} has no limit. Keep the bonds and angles on "
        "with it, or untick {term} first."
    ),
    r"The energy of (?P<term>.+) is not a number": (
        "The formula of {term} has no value here: it may divide by zero, or take the root or the "
        "logarithm of something negative."
    ),
    r"The time step of (?P<dt>\S+) ps is probably too long": (
        "The time step of {dt} ps is too long for these forces and speeds: atoms jumped too far in one "
        "step, and gained energy from nowhere."
    ),
    r"barostat would shrink the box .* cutoff of (?P<term>.+) \(": (
        "The pressure squeezed the box until it was too small for the range of {term}."
    ),
    r"barostat has stretched": "The atoms pushed harder than the pressure outside, so the box kept growing.",
    r"barostat has crushed": "Nothing holds out against the pressure, so the box shrank without end.",
}


def in_plain_words(error: UnstableError, simulation: Simulation) -> str:
    labels = {term.name: term.label for term in simulation.interactions} | {HAND: "your pull"}
    for pattern, text in _CAUSES.items():
        if found := re.search(pattern, str(error)):
            parts = found.groupdict()
            return text.format(**parts | {"term": labels.get(parts.get("term", ""), "a term")})
    return "The atoms gained energy from nowhere."
