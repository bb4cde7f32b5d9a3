"""The settings of a many-body term, which may differ with the species of one, two or three atoms."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from ..base import checks
from ..expr.graph import Real, as_real, substitute, symbol, weighted_sum
from ..expr.spline import Table, entry
from ..model.system import System
from .interaction import Interaction

Key: TypeAlias = str | tuple[str, ...]
# For keys of each length, the atoms that they are about. The letter "a" is an atom by itself.
Roles: TypeAlias = Mapping[int, str]

ARMS = "_ij", "_ik"  # what an argument ends in, to have its parameter's value for that arm
NUDGE = "nudged by"
SPECIES = {"a": symbol("species"), **{atom: symbol(f"species {atom}") for atom in "ijk"}}
MOST_SPECIES = 32
_EXAMPLES = {1: "'Si'", 2: "('Si', 'C')", 3: "('Si', 'C', 'C')"}


def names_in(key: Key) -> tuple[str, ...]:
    return (key,) if isinstance(key, str) else key


def stem_of(name: str) -> str:
    """The parameter that an argument stands for."""
    return name[:-3] if name.endswith(ARMS) and len(name) > 3 else name


def cleaned(what: str, given: Any, clean: Callable[[str, Any], Any]) -> Any:
    """One value, or a dict of them by species."""
    if not isinstance(given, Mapping):
        return clean(what, given)
    for key in given:
        if not (isinstance(key, str | tuple) and all(isinstance(name, str) for name in names_in(key))):
            raise TypeError(
                f"{what} has the key {key!r}: give elements, as in {' or '.join(_EXAMPLES.values())}"
            )
    if len(widths := {len(names_in(key)) for key in given}) != 1 or not widths <= _EXAMPLES.keys():
        raise ValueError(
            f"{what} has the keys {[*given][:4]}: give all for one, for two or for three elements"
        )
    return {
        names_in(key)[0] if len(names_in(key)) == 1 else key: clean(f"{what} for {key}", x)
        for key, x in given.items()
    }


def clean_parameters(term: Interaction) -> None:
    for key, parameter in term.traced.parameters.items():
        number = partial(checks.number, above=0 if parameter.positive else None)
        term.settings[key] = cleaned(f"{key} of {term.name}", term.settings[key], number)


def clean_elements(term: Interaction) -> None:
    if (given := term.settings["elements"]) is not None:
        names = tuple(given) if isinstance(given, list | tuple) else (given,)
        if not names or not all(isinstance(name, str) for name in names):
            raise TypeError(f"elements of {term.name} is {given!r:.60}: give symbols, as in ['Cu', 'Ni']")
        term.settings["elements"] = names


def closest(element: str, known: Iterable[str]) -> str | None:
    """The first name such as "Si(B)" or "Si1" for that element."""
    return next((name for name in known if re.match(rf"{re.escape(element)}(?![a-z])", name)), None)


def check_elements(what: str, known: Collection[str] | None, present: Iterable[str]) -> None:
    """That the atoms are of the elements that a potential was made for."""
    if known is None or not (others := [name for name in present if name not in known]):
        return
    like = closest(others[0], known)
    remedy = f"give the atoms their elements, as in system.replace(elements={min(known)!r}), or " * (not like)
    raise ValueError(
        f"{what} is for {', '.join(known)}, but there are atoms of {', '.join(others[:8])}: take another "
        f"potential, or {remedy}make this one with elements={ {others[0]: like or min(known)} }"
    )


def choices(what: str, given: Mapping[Key, Any], system: System, unordered: bool = False) -> list[Key]:
    """The key for each combination of the system's species. A pair stands for its reverse too, if that lacks.

    If `unordered`, so does a triple for the one with its last two swapped.
    """
    names, width, found = system.species[0], len(names_in(next(iter(given)))), []
    if len(names) > MOST_SPECIES:
        raise ValueError(
            f"{what} is given by species, of which there may be {MOST_SPECIES}, not {len(names)}"
        )
    for key in itertools.product(names, repeat=width):
        keys: list[Key] = [key if width > 1 else key[0]]
        keys += [(*key[:-2], key[-1], key[-2])] if width == 2 or (width == 3 and unordered) else []
        if not (known := [each for each in keys if each in given]):
            elements = sorted({name for each in given for name in names_in(each)})
            if {*key} <= {*elements}:
                raise ValueError(
                    f"{what} has no value for {keys[0]!r}: give it one, or take a potential that has these "
                    "elements together"
                )
            raise ValueError(
                f"{what} has no value for {keys[0]!r}: it is for {', '.join(elements)}, and the atoms are "
                f"{', '.join(names)}. Give it one, or the atoms their elements, as in "
                f"system.replace(elements={elements[0]!r})"
            )
        found.append(known[0])
    return found


def place_among(what: str, given: Mapping[Key, Any], roles: Roles, system: System) -> Real:
    """The place of some atoms' species in the `choices`."""
    width, count = len(names_in(next(iter(given)))), len(system.species[0])
    if width not in roles:
        arm = ". For each arm's own, end two arguments' names in _ij and _ik" * (width == 2 and 3 in roles)
        keys = " or ".join(_EXAMPLES[each] for each in roles)
        raise ValueError(
            f"{what} cannot go by keys such as {next(iter(given))!r}: give ones like {keys}{arm}"
        )
    atoms = enumerate(reversed(roles[width]))
    return weighted_sum((SPECIES[atom], count**k) for k, atom in atoms) if count > 1 else as_real(0.0)


class Binding:
    """Writes a term's settings into its graphs, for one system, and collects the `values` that they need.

    A setting that is `nudged` moves with the symbol NUDGE: all its values, or the one for the given key.
    """

    def __init__(
        self,
        term: Interaction,
        system: System,
        nudged: tuple[str, Key | None] | None,
        unordered: bool = False,
    ) -> None:
        self._term, self._system, self._nudged, self._unordered = term, system, nudged, unordered
        cutoff = term.settings["cutoff"]
        if isinstance(cutoff, dict):
            cutoff = max(cutoff[key] for key in choices(f"cutoff of {term.name}", cutoff, system))
        self.values: dict[str, Any] = {"cutoff": cutoff} | ({NUDGE: 0.0} if nudged else {})

    def bound(self, graph: Real, roles: Roles) -> Real:
        known, meanings = {*self._term.traced.parameters, "cutoff"}, {}
        for name in sorted(graph.symbols):
            if name in known:
                meanings[name] = self._setting(name, roles)
            elif stem_of(name) in known:
                meanings[name] = self._setting(stem_of(name), {1: name[-1], 2: name[-2:]})
        return substitute(graph, meanings)

    def _setting(self, key: str, roles: Roles) -> Real:
        given = self._term.settings[key]
        value = self._looked_up(key, key, given, roles)
        if not self._nudged or self._nudged[0] != key:
            return value
        if (chosen := self._nudged[1]) is None:
            return value + symbol(NUDGE)
        shares = {each: float(each == chosen) for each in given}
        return value + symbol(NUDGE) * self._looked_up("chosen species", key, shares, roles)

    def _looked_up(self, name: str, key: str, given: Any, roles: Roles) -> Real:
        if isinstance(given, dict):
            what = f"{key} of {self._term.name}"
            place = place_among(what, given, roles, self._system)
            numbers = np.array([given[each] for each in choices(what, given, self._system, self._unordered)])
            if numbers.min() < numbers.max():
                self.values[f"{name} by species"] = Table(numbers)
                return entry(symbol(f"{name} by species"), place)
            given = float(numbers[0])
        self.values[name] = given
        return symbol(name)
