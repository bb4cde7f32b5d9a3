"""Potentials for metals and semiconductors, each a tuple of terms, with constants as commonly quoted."""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Mapping
from typing import Any

from ... import units
from ...base import checks
from ...model.system import System
from ..by_species import names_in
from ..two_functions import Embedding
from . import metallic, potentials
from .potentials import Constants, Terms


def _table(columns: Mapping[str, float], **rows: tuple[float, ...]) -> dict[str, Constants]:
    """In our units, from rows in those of the `columns`."""
    return {
        name: {key: x * unit for (key, unit), x in zip(columns.items(), row, strict=True)}
        for name, row in rows.items()
    }


_EV, _ANGSTROM = units.eV, units.angstrom
# Where the functions start to fade and where they end, over r0. The paper sums five shells of neighbours.
# Three are quicker and give a stacking fault its price, but are too few where the density falls slowly.
_THREE_SHELLS, _FIVE_SHELLS = (math.sqrt(3), 2.0), (2.26, 2.42)
METALS = _table(  # Cleri and Rosato, Phys. Rev. B 48, 22 (1993)
    {"A": _EV, "xi": _EV, "p": 1, "q": 1, "r0": _ANGSTROM, "start": 1, "end": 1},
    Cu=(0.0855, 1.224, 10.960, 2.278, 2.556, *_THREE_SHELLS),
    Ag=(0.1028, 1.178, 10.928, 3.139, 2.889, *_THREE_SHELLS),
    Au=(0.2061, 1.790, 10.229, 4.036, 2.884, *_THREE_SHELLS),
    Ni=(0.0376, 1.070, 16.999, 1.189, 2.491, *_FIVE_SHELLS),
    Pd=(0.1746, 1.718, 10.867, 3.742, 2.749, *_THREE_SHELLS),
    Pt=(0.2975, 2.695, 10.612, 4.004, 2.775, *_THREE_SHELLS),
    Rh=(0.0629, 1.660, 18.450, 1.867, 2.689, *_THREE_SHELLS),
    Ir=(0.1156, 2.289, 16.980, 2.691, 2.715, *_THREE_SHELLS),
    Al=(0.1221, 1.316, 8.612, 2.516, 2.864, *_THREE_SHELLS),
    Pb=(0.0980, 0.914, 9.576, 3.648, 3.500, *_THREE_SHELLS),
)
_FCC_SHELLS = 12, 6, 24, 12, 24, 8, 48, 6, 36, 24  # the nth is at r0 times the root of n

_SHAPE = {
    "a": 1.8,
    "gamma": 1.2,
    "cos_theta0": -1 / 3,
    "A": 7.049556277,
    "B": 0.6022245584,
    "p": 4.0,
    "q": 0.0,
}
TETRAHEDRAL = {
    name: row | _SHAPE
    for name, row in _table(
        {"epsilon": _EV, "sigma": _ANGSTROM, "lambda_": 1},
        Si=(2.1683, 2.0951, 21.0),  # Stillinger and Weber, Phys. Rev. B 31, 5262 (1985)
        Ge=(1.93, 2.181, 31.0),  # Ding and Andersen, Phys. Rev. B 34, 6987 (1986)
        mW=(6.189 * units.kcal_per_mol / _EV, 2.3925, 23.15),  # Molinero and Moore, JPC B 113, 4008 (2009)
    ).items()
}

SEMICONDUCTORS = _table(  # Tersoff, Phys. Rev. B 39, 5566 (1989)
    {"A": _EV, "B": _EV, "lambda_": 1 / _ANGSTROM, "mu": 1 / _ANGSTROM}
    | {"beta": 1, "n": 1, "c": 1, "d": 1, "h": 1, "R": _ANGSTROM, "S": _ANGSTROM, "chi": 1},
    Si=(1830.8, 471.18, 2.4799, 1.7322, 1.1e-6, 0.78734, 100390, 16.217, -0.59825, 2.7, 3.0, 1),
    C=(1393.6, 346.74, 3.4879, 2.2119, 1.5724e-7, 0.72751, 38049, 4.3484, -0.57058, 1.8, 2.1, 1),
    Ge=(1769.0, 419.23, 2.4451, 1.7047, 9.0166e-7, 0.75627, 106430, 15.652, -0.43884, 2.8, 3.1, 1),
)
_CHI = {("C", "Si"): 0.9776, ("Ge", "Si"): 1.00061}
_SIGNED, _POSITIVE = {"cos_theta0", "h"}, {"r0", "xi", "end", "sigma", "a", "n", "d", "R", "S"}


def _labels(
    model: str, table: Mapping[str, Constants], names: tuple[Any, ...], elements: Mapping[str, str] | None
) -> dict[str, str]:
    """The model's element for each label of the atoms. With none named, that is the table's first."""
    if len(names) == 1 and isinstance(names[0], System | list | tuple):
        names = tuple(names[0].species[0] if isinstance(names[0], System) else names[0])
    if not isinstance(elements, Mapping | None):
        raise TypeError(f"elements must map the atoms' labels to the model's, as in {{'A': {min(table)!r}}}")
    given = dict(elements or {})
    names = tuple(given.get(name, name) for name in names) + tuple(given.values()) or (next(iter(table)),)
    for name in names:
        if not isinstance(name, str) or name not in table:
            raise ValueError(
                f"md.{model} has no constants for {name!r:.40}: it has {', '.join(table)}. For other "
                "elements, give md.read_potential a file"
            )
    own = {name: name for name in names} | ({"O": "mW"} if "mW" in names else {})
    return potentials.labelled(f"md.{model}", own, given)


def _mixed(
    model: str,
    table: Mapping[str, Constants],
    labels: Mapping[str, str],
    changes: Mapping[str, Any],
    geometric: Collection[str],
    of_atom: Collection[str] = (),
) -> dict[tuple[str, ...], Constants]:
    """The constants of each pair: the means of its elements', but for `changes` by element or by pair.

    Those `of_atom` are the first element's.
    """
    rows = {name: dict(table[name]) for name in labels.values()}
    by_pair: dict[tuple[str, ...], Constants] = {ij: {} for ij in itertools.product(rows, repeat=2)}
    for key, given in changes.items():
        if key not in (known := next(iter(rows.values()))):
            raise TypeError(f"md.{model} has no constant {key!r}: {checks.suggest(key, known)}")
        limits = {"above": 0} if key in _POSITIVE else {} if key in _SIGNED else {"at_least": 0}
        for which, value in (given if isinstance(given, Mapping) else dict.fromkeys(rows, given)).items():
            number = checks.number(f"{key} of md.{model}", value, **limits)
            if which in rows:
                rows[which][key] = number
            elif which in by_pair and key not in of_atom:
                by_pair[which][key] = by_pair[names_in(which)[::-1]][key] = number
            else:
                pairs = ", or pairs of them" * (key not in of_atom)
                raise ValueError(f"{key} of md.{model} has the key {which!r}: give {', '.join(rows)}{pairs}")

    def mean(key: str, one: float, other: float) -> float:
        return one if key in of_atom else math.sqrt(one * other) if key in geometric else (one + other) / 2

    return {
        (i, j): {key: mean(key, x, rows[j][key]) for key, x in rows[i].items()} | own
        for (i, j), own in by_pair.items()
    }


def _check_rising(model: str, pairs: potentials.Entries, low: str, high: str) -> None:
    for names, x in pairs.items():
        if x[low] >= x[high]:
            raise ValueError(
                f"{low} {x[low]:g} of md.{model} is not below its {high} {x[high]:g}, for {names}: lower it"
            )


def EmbeddedAtom(*names: Any, elements: Mapping[str, str] | None = None, **constants: Any) -> Terms:
    """The terms "pair" and "embedding" of a metal, in the second-moment form of Cleri and Rosato.

    An atom's energy is `sum A exp(-p x) - sqrt(sum xi^2 exp(-2 q x))`, where `x = r / r0 - 1`. The pair term
    has as much of it as a pair potential can, so without the embedding the crystal keeps its size.

    Args:
        *names: of Cu (the default), Ag, Au, Ni, Pd, Pt, Rh, Ir, Al and Pb; or a System, for its elements.
            Unlike pairs take the means of the constants, which is only a rough model of an alloy.
        elements: the element that some labels of the atoms stand for, as in {"A": "Cu"}.
        **constants: `A` and `xi` in kJ/mol, `p`, `q`, `r0` in nm, and the multiples of r0 at which the
            functions `start` to fade and `end`. Each is a number, or a dict by elements or their pairs.
    """
    labels = _labels("EmbeddedAtom", METALS, names, elements)
    pairs = _mixed("EmbeddedAtom", METALS, labels, constants, {"A", "xi"})
    _check_rising("EmbeddedAtom", pairs, "start", "end")
    shapes = {
        ij: {
            "q": x["q"],
            "r0": x["r0"],
            "reach": x["end"] * x["r0"],
            "fade": (x["end"] - x["start"]) * x["r0"],
        }
        for ij, x in pairs.items()
    }
    band = {}  # the root of the density in each element's own crystal
    for name in dict.fromkeys(labels.values()):
        x, shape = pairs[name, name], dict[str, Any](shapes[name, name], share=1.0)
        shells = (n * metallic.density(x["r0"] * k**0.5, **shape) for k, n in enumerate(_FCC_SHELLS, 1))
        band[name] = x["xi"] * math.sqrt(sum(shells))
        if not band[name]:
            raise ValueError(f"end {x['end']:g} of md.EmbeddedAtom leaves no neighbours: give more than 1")
    rows: potentials.Entries = {
        (i, j): shapes[i, j]
        | {"repulsion": 2 * x["A"], "attraction": x["xi"] ** 2 * (1 / band[i] + 1 / band[j]) / 2}
        | {"p": x["p"], "share": (x["xi"] / band[i]) ** 2, "cutoff": shapes[i, j]["reach"]}
        for (i, j), x in pairs.items()
    }
    of_pair = potentials.settings(rows, labels, "repulsion", "attraction", "p", "q", "r0", "fade", "cutoff")
    return (
        metallic.SecondMomentPair(name="pair", elements=[*labels], **of_pair),
        Embedding(
            metallic.density,
            metallic.embedding,
            max(shape["reach"] for shape in shapes.values()),
            elements=[*labels],
            band=potentials.by_label(band, labels),
            **potentials.settings(rows, labels, "share", "q", "r0", "reach", "fade"),
        ),
    )


def StillingerWeber(*names: Any, elements: Mapping[str, str] | None = None, **constants: Any) -> Terms:
    """The terms "two_body" and "three_body" of Stillinger and Weber's potential for tetrahedral materials.

    Args:
        *names: of Si (the default), Ge and mW; or a System, for its elements. Molinero and Moore's mW is
            water with one particle for a molecule, labelled "O" or "mW": give it a mass of 18.015.
        elements: the element that some labels of the atoms stand for, as in {"A": "Si"}.
        **constants: `epsilon` in kJ/mol, `sigma` in nm, `a`, `lambda_`, `gamma`, `cos_theta0`, `A`, `B`, `p`
            and `q`. Each is a number, or a dict by elements or their pairs. Unlike pairs take the geometric
            means of `epsilon` and `lambda_`, and the arithmetic means of the others.
    """
    labels = _labels("StillingerWeber", TETRAHEDRAL, names, elements)
    pairs = _mixed("StillingerWeber", TETRAHEDRAL, labels, constants, {"epsilon", "lambda_"}, {"cos_theta0"})
    entries: dict[tuple[str, ...], Constants] = {}
    for i, j, k in itertools.product(dict.fromkeys(labels.values()), repeat=3):
        epsilon, lambda_ = (math.sqrt(pairs[i, j][key] * pairs[i, k][key]) for key in ("epsilon", "lambda_"))
        entries[i, j, k] = pairs[i, j] | {"epsilon": epsilon, "lambda": lambda_, "tol": 0.0}
    return potentials.stillinger_weber(entries, labels)


def Tersoff(*names: Any, elements: Mapping[str, str] | None = None, **constants: Any) -> Terms:
    """The terms "repulsion", "attraction" and "bond_order" of Tersoff's potential of 1989, with its mixing.

    Args:
        *names: of Si (the default), C and Ge; or a System, for its elements.
        elements: the element that some labels of the atoms stand for, as in {"A": "Si"}.
        **constants: `A` and `B` in kJ/mol, `lambda_` and `mu` in 1/nm, `R` and `S` in nm, between which the
            functions fade, `beta`, `n`, `c`, `d`, `h` and `chi`. Each is a number, or a dict by elements or
            their pairs. The paper has no `chi` for carbon with germanium, which need one.
    """
    labels = _labels("Tersoff", SEMICONDUCTORS, names, elements)
    present, chi = {*labels.values()}, constants.get("chi", {})
    unlike = {ij: x for ij, x in _CHI.items() if present.issuperset(ij)}
    chi = (
        unlike | dict(chi)
        if isinstance(chi, Mapping)
        else dict.fromkeys(itertools.permutations(present, 2), chi)
    )
    if {"C", "Ge"} <= present and not {("C", "Ge"), ("Ge", "C")} & chi.keys():
        raise ValueError("Tersoff published no chi for C with Ge: give one, as in chi={('C', 'Ge'): 1.0}")
    of_atom = {"beta", "n", "c", "d", "h"}
    pairs = _mixed("Tersoff", SEMICONDUCTORS, labels, constants | {"chi": chi}, {*"ABRS"}, of_atom)
    _check_rising("Tersoff", pairs, "R", "S")
    entries: dict[tuple[str, ...], Constants] = {}
    for i, j, k in itertools.product(dict.fromkeys(labels.values()), repeat=3):
        x, arm = pairs[i, j], pairs[i, k]
        entries[i, j, k] = x | {"B": x["chi"] * x["B"], "lambda1": x["lambda_"], "lambda2": x["mu"]}
        entries[i, j, k] |= {"m": 3.0, "gamma": 1.0, "lambda3": 0.0, "cos_theta0": x["h"]}
        entries[i, j, k] |= {"R": (arm["S"] + arm["R"]) / 2, "D": (arm["S"] - arm["R"]) / 2}
    return potentials.tersoff(entries, labels)
