"""Rewords an UnstableError in terms of the widget's controls, with no Python in it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ...core.stability import UnstableError
from ...forces.transient import is_transient
from ...simulation import Simulation
from .changes import Change, femtoseconds, listed


class _Cause(NamedTuple):
    pattern: str  # matches the UnstableError's message
    plain: str
    kinds: tuple[str, ...] = ()  # the changes that it explains, beside those of the term that it names
    otherwise: str = ""  # what is still true after any other change
    always: bool = False  # it is true whatever was changed


_COLLAPSE = r"falling into each other: (?P<term>.+) pulls ever harder"
_CAUSES = (
    _Cause(
        r"into each other: (?P<term>.+) pulls ever harder as they close in, and (?P<off>.+) is off\.",
        "The atoms fell into each other: {term} pulls them together, and only {off} held them apart.",
        always=True,
    ),
    _Cause(
        _COLLAPSE,
        "The atoms fell into each other: {term} pulls ever harder as they close in, and no repulsion "
        "holds them apart.",
        otherwise="The atoms fell into each other, pulled by {term}.",
    ),
    _Cause(
        r"apart\), and (?P<term>.+) throws them apart",
        "Two atoms came to overlap, and {term} threw them apart faster than the time step can follow.",
        ("step", "temperature", "density", "pressure", "deformation", "speed", "thermostat"),
    ),
    _Cause(
        r"too long for (?P<term>.+): the bond .* Try (?P<dt>\S+) ps",
        "A bond of {term} vibrates too fast for the time step. It needs about {dt}.",
        ("step", "thermostat"),
    ),
    _Cause(
        r"natural length, at \S+ nm, and (?P<term>.+) snaps it back",
        "A bond was stretched far beyond its length, and {term} snapped it back too violently.",
        ("deformation",),
    ),
    _Cause(
        r"fall in line, where the force of (?P<term>.+) has no limit",
        "Three atoms fell in line, where the force of {term} has no limit. Keep the bonds and angles on "
        "with it, or untick {term} first.",
        ("ticks",),
    ),
    _Cause(
        r"The energy of (?P<term>.+) is not a number",
        "The formula of {term} has no value here: it may divide by zero, or take the root or the "
        "logarithm of something negative.",
        ("ticks", "parameters", "density", "pressure", "temperature", "drag", "deformation", "speed"),
    ),
    _Cause(
        r"spread round the periodic box, so their centre jumps, and the energy of (?P<term>.+) with it",
        "The atoms that {term} acts on have spread round the periodic box, so their centre jumps, and its "
        "energy with it. Untick it, or bias atoms that stay together.",
        always=True,
    ),
    _Cause(
        r"The time step of (?P<dt>\S+) ps is probably too long",
        "A time step of {dt} is too long for these forces and speeds: atoms jumped too far in one "
        "step, and gained energy from nowhere.",
        ("step", "temperature", "deformation", "speed", "thermostat"),
    ),
    _Cause(
        r"barostat would shrink the box .* cutoff of (?P<term>.+) \(",
        "The pressure squeezed the box until it was too small for the range of {term}.",
        ("pressure", "ticks", "parameters"),
        "A side of the box became too short for the range of {term}.",
    ),
    _Cause(
        r"deformation would shrink the box .* cutoff of (?P<term>.+) \(",
        "The box became too thin for the range of {term}: it must be twice as wide as the cutoff.",
        always=True,
    ),
    _Cause(
        r"would shrink the box .* longest constraint",
        "The box became too thin for its molecules.",
        always=True,
    ),
    _Cause(r"deformation has stretched", "The box has been stretched as far as it can go.", always=True),
    _Cause(r"deformation has crushed", "The box has been pressed flat.", always=True),
    _Cause(r"barostat has stretched the box too far", "The box grew too large for the terms.", always=True),
    _Cause(
        r"barostat has stretched the box to ",
        "The atoms pushed harder than the pressure outside, so the box kept growing.",
        ("pressure", "ticks", "parameters", "temperature"),
    ),
    _Cause(
        r"barostat has crushed",
        "Nothing holds out against the pressure, so the box shrank without end.",
        ("pressure", "ticks", "parameters"),
    ),
)
_DRIFTING = "With that coupling, only a solid keeps its box in shape."


def in_plain_words(error: UnstableError, simulation: Simulation, changes: Sequence[Change] = ()) -> str:
    """Why the run blew up: the user's `changes`, then the engine's diagnosis as far as it fits them."""
    labels = {term.name: term.label for term in simulation.interactions}
    before = f"It ran well until you {listed([change.words for change in changes])}. " * bool(changes)
    for cause in _CAUSES:
        if found := re.search(cause.pattern, str(error)):
            term, dt = found.groupdict().get("term", ""), found.groupdict().get("dt")
            fits = not changes or any(c.kind in cause.kinds or (term and c.term == term) for c in changes)
            fits = fits or cause.always
            label = "your pull" if is_transient(term) else labels.get(term, "a term")
            words = {"term": label, "dt": dt and femtoseconds(float(dt))}
            words["off"] = labels.get(found.groupdict().get("off", ""), "a term")
            if is_box_limit(error) and any(change.kind == "coupling" for change in changes):
                return f"{before}{(cause.otherwise or cause.plain).format(**words)} {_DRIFTING}"
            return (before + (cause.plain if fits else cause.otherwise).format(**words)).strip()
    return before.strip() or "The atoms gained energy from nowhere."


def warning_in_plain_words(warning: str, simulation: Simulation) -> str:
    """What the engine warns of while a run goes on."""
    known = any(re.search(cause.pattern, warning) for cause in _CAUSES)
    return in_plain_words(UnstableError(warning), simulation) if known else warning


def is_box_limit(error: UnstableError) -> bool:
    """Whether the box went as far as it can. The atoms may then be in good order."""
    return re.match("The (barostat|deformation) (would|has) ", str(error)) is not None


def is_collapse(error: UnstableError) -> bool:
    return re.search(_COLLAPSE, str(error)) is not None


def suggested_step(error: UnstableError, dt: float) -> float | None:
    """A shorter time step in ps, if the error blames the time step."""
    if found := re.search(r"Try ([\d.e+-]+) ps", str(error)):
        return float(found[1])
    return float(f"{dt / 2:.2g}") if "Try half of it" in str(error) else None
