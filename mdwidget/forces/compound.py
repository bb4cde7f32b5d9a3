"""Rows of any width, whose energy takes several distances, angles and dihedrals among their atoms.

A coordinate's symbol names its kind and its atoms' places in the row, from 1: distance_1_2, angle_1_2_3 or
dihedral_1_2_3_4; and x_1_2 is the x of the second atom less that of the first. So the geometry follows
from the energy's symbols.
"""

import functools
import itertools
import re
from collections.abc import Iterable, Sequence

from ..expr.graph import ONE, ZERO, Real, substitute, symbol
from .geometry import GEOMETRIES, Geometry

COMPOUND = "compound"
MOST_ARMS = 24  # vectors between a row's atoms
KINDS = {"distance": ("bond", "r"), "angle": ("angle", "theta"), "dihedral": ("torsion", "phi")}
_COORDINATE = re.compile(r"(distance|angle|dihedral|[xyz])((?:_\d+){2,4})(_degeneracy)?")


def coordinate(kind: str, places: Sequence[int]) -> Real:
    """`places` count from 0."""
    return symbol("_".join([kind, *(str(place + 1) for place in places)]))


def coordinates_in(symbols: Iterable[str]) -> dict[str, str]:
    """Those that are coordinates, each with its kind."""
    return {name: found[1] for name in sorted(symbols) if (found := _COORDINATE.fullmatch(name))}


def geometry_of(name: str, energy: Real) -> Geometry:
    return _compound(tuple(coordinates_in(energy.symbols))) if name == COMPOUND else GEOMETRIES[name]


@functools.lru_cache(maxsize=32)
def _compound(names: tuple[str, ...]) -> Geometry:
    """The plain geometries side by side, on vectors that they share."""
    stems = dict.fromkeys(name.removesuffix("_degeneracy") for name in names or ["x_1_2"])
    rows = {stem: [int(place) - 1 for place in stem.split("_")[1:]] for stem in stems}
    links = tuple(sorted({(min(arm), max(arm)) for row in rows.values() for arm in itertools.pairwise(row)}))
    if len(links) > MOST_ARMS:
        raise ValueError(
            f"an energy takes {len(links)} vectors between atoms, and may {MOST_ARMS}: split it up"
        )
    components = Geometry(0, {}, {}, {}, links).components
    coordinates, gradients, helpers = {}, {}, dict[str, Real]()
    for stem, row in rows.items():
        kind = stem.partition("_")[0]
        arms = [
            (links.index((min(arm), max(arm))), 1 if arm[0] < arm[1] else -1)
            for arm in itertools.pairwise(row)
        ]
        inputs = [(3 * link + axis, sign) for link, sign in arms for axis in range(3)]
        shape, main = (GEOMETRIES[KINDS[kind][0]], KINDS[kind][1]) if kind in KINDS else (_along(kind), kind)
        named = {
            key: stem if key == main else f"{stem}_{key}" for key in (*shape.helpers, *shape.coordinates)
        }
        own = {
            key: sign * symbol(components[k]) for key, (k, sign) in zip(shape.components, inputs, strict=True)
        }
        own |= {key: symbol(name) for key, name in named.items()}
        helpers |= {named[key]: substitute(graph, own) for key, graph in shape.helpers.items()}
        for key, graph in shape.coordinates.items():
            slopes = [ZERO] * len(components)
            for (k, sign), slope in zip(inputs, shape.gradients[key], strict=True):
                slopes[k] += sign * substitute(slope, own)
            coordinates[named[key]], gradients[named[key]] = substitute(graph, own), tuple(slopes)
    return Geometry(1 + max(max(link) for link in links), coordinates, gradients, helpers, links)


def _along(axis: str) -> Geometry:
    return Geometry(
        2, {axis: symbol(f"a{axis}")}, {axis: tuple(ONE if x == axis else ZERO for x in "xyz")}, {}
    )
