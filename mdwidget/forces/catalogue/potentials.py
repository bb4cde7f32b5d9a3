"""The terms of a covalent potential, from its constants for each triple of elements, as LAMMPS lists them.

The entry (i, j, k) is for an atom i with the neighbours j and k, and (i, j, j) also for the bond from i to j.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np

from ...expr.graph import Real
from ...expr.math import minimum
from ...model.system import System
from ..by_species import MOST_SPECIES, check_elements, names_in
from ..decorators import triplet
from ..interaction import Interaction, Parameter
from ..tabulated import Tabulated
from ..two_functions import BondOrder
from . import covalent

Terms: TypeAlias = tuple[Interaction, ...]
Constants: TypeAlias = dict[str, float]
Entries: TypeAlias = Mapping[tuple[str, ...], Constants]
Elements: TypeAlias = Mapping[str, str] | Iterable[str] | System | None

_ROUNDING = 1e-3  # two constants that should be one may differ by this share
_NO_REACH = 1e-3  # nm, the cutoff of atoms that do not interact
_LENGTH = Parameter(unit="nm", positive=True)


def labelled(what: str, own: Mapping[str, str], elements: Elements) -> dict[str, str]:
    """A potential's name for each label that atoms may have. `own` is that unless `elements` says more."""
    if isinstance(elements, Mapping):
        if not all(isinstance(name, str) for name in elements.values()):
            raise TypeError("elements must map the atoms' labels to names, as in {'Si': 'Si(C)'}")
        for name in elements.values():
            if name not in own:
                raise ValueError(f"{what} has no {name!r}: map the atoms' labels to {' or '.join(own)}")
        own = {**own, **{str(label): own[name] for label, name in elements.items()}}
    elif elements is not None:
        given = elements.species[0] if isinstance(elements, System) else elements
        labels = [given] if isinstance(given, str) or not isinstance(given, Iterable) else list(given)
        if not labels or not all(isinstance(label, str) for label in labels):
            raise TypeError(f"elements is {elements!r:.60}: give symbols, or a dict such as {{'A': 'Cu'}}")
        check_elements(what, own, labels)
        own = {str(label): own[label] for label in labels}
    if len(own) > MOST_SPECIES:
        raise ValueError(f"{what} may have {MOST_SPECIES} elements, not {len(own)}: list some in elements=")
    return dict(own)


def by_label(values: Mapping[Any, Any], labels: Mapping[str, str]) -> Any:
    """With the atoms' labels for the potential's names; or the one number, if all have the same."""
    by_names = {names_in(key): value for key, value in values.items()}
    keys = list(itertools.product(labels, repeat=len(next(iter(by_names)))))
    found = {key: by_names[names] for key in keys if (names := tuple(labels[x] for x in key)) in by_names}
    first = next(iter(found.values()))
    if len(found) == len(keys) and all(np.array_equal(first, each) for each in found.values()):
        return first
    return {key[0] if len(key) == 1 else key: value for key, value in found.items()}


def settings(table: Entries, labels: Mapping[str, str], *keys: str) -> dict[str, Any]:
    """Some of its columns, or else all, as a term takes them."""
    keys = keys or tuple(next(iter(table.values())))
    return {key: by_label({names: row[key] for names, row in table.items()}, labels) for key in keys}


def _whatever_the_order(table: Entries, strength: str) -> dict[tuple[str, ...], Constants]:
    """With the mean of the two entries whose last two elements are swapped, which must nearly agree."""
    means = {}
    for names, row in table.items():
        swapped = (*names[:-2], names[-1], names[-2])
        other = table.get(swapped, row)
        unequal = [key for key in row if not math.isclose(row[key], other[key], rel_tol=_ROUNDING)]
        if unequal and (row[strength] or other[strength]):
            one, two = (" ".join((*each, each[-1])[:3]) for each in (names, swapped))
            raise ValueError(
                f"the entries {one} and {two} differ in their {unequal[0]}, and LAMMPS takes either one, as "
                "the atoms are numbered. Make them agree, or list only the other elements in elements="
            )
        means[names] = {key: (row[key] + other[key]) / 2 for key in row}
    return means


@triplet(label="Three-body")
def ShortenedTriplet(
    rij: Real,
    rik: Real,
    cos_theta: Real,
    strength: Real = Parameter(unit="kJ/mol"),
    cos_theta0: Real = Parameter(slider=(-1.0, 1.0)),
    decay_ij: Real = _LENGTH,
    decay_ik: Real = _LENGTH,
    end_ij: Real = _LENGTH,
    end_ik: Real = _LENGTH,
) -> Real:
    """The price of an angle that is not the tetrahedron's, cut off before it has faded to nothing."""
    arms = minimum(rij, end_ij - 1e-6), minimum(rik, end_ik - 1e-6)
    whole = covalent.StillingerWeberTriplet.function
    return whole(*arms, cos_theta, end_ij, end_ik, strength, cos_theta0, decay_ij, decay_ik)


def _shortened_pair(bonds: Entries, labels: Mapping[str, str]) -> Interaction:
    r, energies = np.linspace(0.02, max(bond["end"] for bond in bonds.values()), 10_000), {}
    for names, bond in bonds.items():
        constants: Any = (bond[key] for key in ("end", "A", "B", "size", "p", "q"))
        energies[names] = covalent.StillingerWeberPair.function(np.minimum(r, bond["end"] - 1e-6), *constants)
    own: dict[str, Any] = settings(bonds, labels, "cutoff") | {"elements": [*labels], "truncation": "plain"}
    return Tabulated(r, by_label(energies, labels), name="two_body", label="Two-body", **own)


def stillinger_weber(entries: Entries, labels: Mapping[str, str]) -> Terms:
    """An entry has epsilon, sigma, a, lambda, gamma, cos_theta0, A, B, p, q and tol."""
    bonds, arms, angles = {}, {}, {}
    for names, x in entries.items():
        angles[names] = {"strength": x["lambda"] * x["epsilon"], "cos_theta0": x["cos_theta0"]}
        if names[1] == names[2]:
            end = x["a"] * x["sigma"]
            # With a tolerance, LAMMPS stops where the exponentials have fallen to it.
            early = min(x["gamma"], 1) * x["sigma"] / math.log(min(x["tol"], 0.01)) if x["tol"] else 0.0
            reach = {"end": max(end, _NO_REACH), "cutoff": max(end + early, _NO_REACH)}
            shape = {"B": x["B"], "size": x["sigma"] or _NO_REACH, "p": x["p"], "q": x["q"]}
            bonds[names[:2]] = {"A": x["A"] * x["epsilon"] * (end > 0), **shape, **reach}
            arms[names[:2]] = {"decay": max(x["gamma"] * x["sigma"], 1e-20), **reach}
    bonds = _whatever_the_order(bonds, "A")
    three = settings(_whatever_the_order(angles, "strength"), labels) | settings(arms, labels)
    three |= {"name": "three_body", "elements": [*labels]}
    if any(arm["cutoff"] < arm["end"] for arm in arms.values()):
        return _shortened_pair(bonds, labels), ShortenedTriplet(**three)
    two: dict[str, Any] = settings(bonds, labels) | {"name": "two_body", "elements": [*labels]}
    del two["end"], three["end"]
    return covalent.StillingerWeberPair(**two), covalent.StillingerWeberTriplet(**three)


def _fading(names: tuple[str, ...], x: Constants, cutoff: float) -> Constants:
    """R and D. Where D is 0 the functions stop with a step, which is left to the cutoff."""
    if x["D"]:
        return {"R": x["R"], "D": x["D"]}
    if 0 < x["R"] < cutoff:
        raise ValueError(
            f"the entry {' '.join(names)} has D = 0, and a shorter R than another for {names[0]} and "
            f"{names[-1]}. Give it a small D, such as 0.01"
        )
    return {"R": x["R"] + 2 * _NO_REACH, "D": _NO_REACH}


def tersoff(entries: Entries, labels: Mapping[str, str]) -> Terms:
    """An entry has m, gamma, lambda3, c, d, cos_theta0, n, beta, lambda2, B, R, D, lambda1 and A."""
    bonds = {names[:2]: x for names, x in entries.items() if names[1] == names[2]}
    # Each end of a bond has half of its attraction, with a B of its own.
    shared = {names: x | {"B": (x["B"] + bonds.get(names[::-1], x)["B"]) / 2} for names, x in bonds.items()}
    terms = []
    for kind, name, keys in (
        (covalent.TersoffRepulsion, "repulsion", ("A", "lambda1", "R", "D")),
        (covalent.TersoffAttraction, "attraction", ("B", "lambda2", "R", "D")),
    ):
        own = _whatever_the_order({ij: {key: x[key] for key in keys} for ij, x in shared.items()}, keys[0])
        ends = {names: max(x["R"] + x["D"], _NO_REACH) for names, x in own.items()}
        own = {ij: x | _fading(ij, x, ends[ij]) | {"cutoff": ends[ij]} for ij, x in own.items()}
        terms.append(kind(name=name, elements=[*labels], **settings(own, labels)))

    reach = dict.fromkeys(bonds, _NO_REACH)
    for (i, _, k), x in entries.items():
        reach[i, k] = max(reach.get((i, k), 0.0), x["R"] + x["D"])
    # Files have zeros for the constants that have no effect.
    angles = {ijk: x | _fading(ijk, x, reach[ijk[::2]]) | {"d": x["d"] or 1.0} for ijk, x in entries.items()}
    bonds = {names: x | {"n": x["n"] or 1.0} for names, x in bonds.items()}
    order = BondOrder(
        covalent.tersoff_environment,
        covalent.tersoff_weakening,
        by_label(reach, labels),
        elements=[*labels],
        **settings(angles, labels, "gamma", "c", "d", "cos_theta0", "lambda3", "m", "R", "D"),
        **settings(bonds, labels, "B", "lambda2", "beta", "n"),
    )
    return (*terms, order)
