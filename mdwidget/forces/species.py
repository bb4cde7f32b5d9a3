"""Parameters given per pair of species, as in {("A", "A"): 1.0, ("A", "B"): 0.8, ("B", "B"): 0.88}.

An atom's species is its entry in the System's `elements`.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..base import checks
from ..base.checks import Floats
from ..model.system import System

MOST_SPECIES = 256
BySpecies = dict[tuple[str, str], float]


def clean_by_species(what: str, given: Mapping[Any, Any], **limits: float | None) -> BySpecies:
    values: BySpecies = {}
    for key, value in given.items():
        if not (isinstance(key, tuple) and len(key) == 2 and all(isinstance(name, str) for name in key)):
            raise TypeError(f"{what} has the key {key!r}: give pairs of species, as in {{('A', 'B'): 0.8}}")
        number = checks.number(f"{what} for {key}", value, **limits)
        if values.setdefault((min(key), max(key)), number) != number:
            raise ValueError(f"{what} differs between {key} and {key[::-1]}: give that pair once")
    return values


def as_table(what: str, values: BySpecies, system: System) -> Floats:
    """A row and a column for each of the system's species. Pairs of other species do no harm."""
    names = system.species[0]
    if len(names) > MOST_SPECIES:
        raise ValueError(
            f"{what} is given by species, of which there may be {MOST_SPECIES}, not {len(names)}"
        )
    table = np.empty((len(names), len(names)))
    for i, j in zip(*np.triu_indices(len(names)), strict=True):
        pair = names[i], names[j]
        if pair not in values:
            raise ValueError(
                f"{what} has no value for {pair}: give one for each pair of the elements {names}, or take a "
                "potential that has these elements together"
            )
        table[i, j] = table[j, i] = values[pair]
    return table
