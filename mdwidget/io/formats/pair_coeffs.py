"""Sigma and epsilon from the Pair Coeffs or PairIJ Coeffs of LAMMPS data."""

import itertools
import math
import re
import statistics
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ...base.constants import BOLTZMANN
from ...model.elements import NOBLE_GASES, element
from .content import Content, PairCoeffs, listing
from .file_units import LAMMPS_UNITS
from .parsing import numbers

# The styles whose energy is 4 epsilon ((sigma/r)^12 - (sigma/r)^6), with those two as first coefficients.
_TWELVE_SIX = re.compile(
    r"lj/(cut|charmm|charmmfsw|long|gromacs|smooth|sf|mdf|spline)(?!.*/(soft|sphere))(/.*)?"
)
_USUAL_DEPTH = 65.0  # K, of a nonmetal other than hydrogen
_LEEWAY = 4.0  # the factor by which a depth may differ from the usual; kcal/mol and eV differ by 23
_REMEDY = "Give sigma= and epsilon= to the term, in nm and kJ/mol"


def parse(rows: list[list[str]], style: str, n_types: int, notes: list[str]) -> PairCoeffs | None:
    """The values in the file's units. A row starts with one type, or in PairIJ Coeffs with two."""
    values, styles = {}, set()
    for row in rows:
        own, words = style, row[n_types:]
        if words and words[0][0].isalpha():  # pair_style hybrid
            own, words = words[0].lower(), words[1:]
        own = own or _unstated_style(words)
        styles.add(own)
        if not _TWELVE_SIX.fullmatch(own) or len(words) < 2:
            cause = f"of the style {own}" if own else "of no stated style ('Pair Coeffs # lj/cut' states one)"
            notes.append(f"its Pair Coeffs were not read: they are {cause}. {_REMEDY}")
            return None
        epsilon, sigma = numbers(words[:2], "Pair Coeffs").tolist()
        if not (0 <= epsilon < math.inf and 0 <= sigma < math.inf):
            raise ValueError(f"Pair Coeffs has epsilon {epsilon:g} and sigma {sigma:g}: give 0 or more")
        values[row[0], row[n_types - 1]] = sigma, epsilon
    return PairCoeffs(values, arithmetic=all("charmm" in name for name in styles))


def _unstated_style(words: list[str]) -> str:
    """Two numbers are epsilon and sigma. CHARMM adds a like pair, for atoms three bonds apart."""
    if len(words) == 4:
        _, sigma, _, sigma14 = numbers(words, "Pair Coeffs")
        return "lj/charmm" if abs(sigma14 - sigma) <= 0.3 * sigma else ""
    return "lj/cut" if len(words) == 2 else ""


def units_of_depths(coeffs: PairCoeffs, elements: Mapping[str, str]) -> str | None:
    """Whichever of kcal/mol ("real") and eV ("metal") gives the nonmetals wells of a usual depth."""
    ratios = [
        epsilon / BOLTZMANN / NOBLE_GASES.get(found.symbol, (0, _USUAL_DEPTH))[1]
        for (kind, other), (_, epsilon) in coeffs.values.items()
        if kind == other and epsilon and (found := element(elements.get(kind, "")))
        if found.number > 1 and not found.metal
    ]
    ratio = statistics.median(ratios or [0])
    fitting = (x for x in ("real", "metal") if 1 / _LEEWAY < ratio * LAMMPS_UNITS[x].energy < _LEEWAY)
    return next(fitting, None)


def converted(coeffs: PairCoeffs, units: str) -> PairCoeffs:
    length, _, energy = LAMMPS_UNITS[units]
    values = {pair: (sigma * length, epsilon * energy) for pair, (sigma, epsilon) in coeffs.values.items()}
    return coeffs._replace(values=values)


def atom_parameters(content: Content, labels: Sequence[str]) -> dict[str, Any]:
    """System's sigma= and epsilon=. A System mixes them by Lorentz and Berthelot, and the file may not."""
    if content.pair_coeffs is None:
        return {}
    values, arithmetic = content.pair_coeffs
    label_of = dict(zip(content.types, labels, strict=True))
    if missing := {kind for kind in label_of if (kind, kind) not in values}:
        raise ValueError(f"Pair Coeffs has no line for the types {listing(missing)}: add them")
    sigma, epsilon = np.array([values[kind, kind] for kind in content.types]).T
    unlike, spread = [], 0.0
    for a, b in itertools.combinations(label_of, 2):
        (size_a, depth_a), (size_b, depth_b) = values[a, a], values[b, b]
        mixed = (size_a + size_b) / 2, math.sqrt(depth_a * depth_b)
        if given := values.get((a, b)) or values.get((b, a)):
            if (given[1] or mixed[1]) and not np.allclose(given, mixed, rtol=1e-4, atol=0):
                unlike.append(f"{a} with {b}")
        elif mixed[1] and size_a * size_b and not arithmetic:
            spread = max(spread, mixed[0] / math.sqrt(size_a * size_b) - 1)
    if spread > 1e-4:
        content.notes.append(
            "it does not say how its Pair Coeffs mix. A System takes the arithmetic mean of sigma, up to "
            f"{spread:.2%} above LAMMPS's default, the geometric. For that, give the term sigma by species"
        )
    if unlike:
        content.unmixable = (
            f"its PairIJ Coeffs of {listing(unlike)} follow no Lorentz-Berthelot mixing, so the atoms cannot "
            f"carry them. {_remedy(values, label_of)}"
        )
        content.notes.append(content.unmixable)
    return {"sigma": sigma, "epsilon": epsilon}


def _remedy(values: Mapping[tuple[str, str], tuple[float, float]], label_of: Mapping[str, str]) -> str:
    if len(set(label_of.values())) < len(label_of) or len(label_of) > 6:
        return f"{_REMEDY}, by pair of species; elements= can give each type a label of its own"
    used = {(label_of[a], label_of[b]): pair for (a, b), pair in values.items() if {a, b} <= label_of.keys()}
    sigma, epsilon = ({key: float(f"{pair[k]:.8g}") for key, pair in used.items()} for k in (0, 1))
    return f"Use md.LennardJones(sigma={sigma}, epsilon={epsilon})"
